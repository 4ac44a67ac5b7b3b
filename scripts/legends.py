"""Two legends with one example a class, and noisy drawings of them: line icons, and near twins."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.images.copies import kanungo, turned

# Pixels a side of an example.
_SIDE = 128
# Grey levels. Two names for one icon differ by less than this in every pixel.
_SAME_DRAWING = 128
# Degrees by which an upright drawing leans: the standard deviation.
_LEAN = 3


def icons(folder: Path, count: int, seed: int) -> dict[str, Grey]:
    """A random choice of the folder's SVG files, less those drawn as an earlier one is."""
    files = sorted(folder.glob("*.svg"))
    chosen: dict[str, Grey] = {}
    thumbnails = np.empty((count, 32, 32), np.int16)
    for at in np.random.default_rng(seed).permutation(len(files)):
        image = cv2.resize(read_image(files[at]), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        small = cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA)
        if np.all(np.abs(thumbnails[: len(chosen)] - small).max(axis=(1, 2)) >= _SAME_DRAWING / 2):
            thumbnails[len(chosen)], chosen[files[at].stem] = small, np.asarray(image, np.uint8)
        if len(chosen) == count:
            break
    return chosen


def twins() -> dict[str, Grey]:
    """Families whose members differ in a letter, an arrow, a fill or a short stroke."""
    return {name: _drawn(parts) for name, parts in _families()}


def examples(legend: dict[str, Grey]) -> Pictures:
    return Pictures(tuple(legend), tuple(legend), tuple(legend.values()))


def drawings(legend: dict[str, Grey], each: int, seed: int, *, upright: bool) -> Pictures:
    """At 60 to 130% of the size, under Kanungo noise, and at any angle unless `upright`."""
    rng, labels = np.random.default_rng(seed), tuple(legend) * each
    images = []
    for label in labels:
        angle = rng.normal(0, _LEAN) if upright else rng.uniform(0, 360)
        images.append(kanungo(turned(legend[label], angle, rng.uniform(0.6, 1.3)), rng))
    return Pictures(tuple(map(str, range(len(labels)))), labels, tuple(images))


Part = tuple[str, Sequence[int] | str]


def _families() -> Iterator[tuple[str, list[Part]]]:
    ring: Part = ("ring", (64, 64, 44))
    leads: list[Part] = [("line", (4, 64, 20, 64)), ("line", (108, 64, 124, 64))]
    for letter in "MGHNCO":
        yield f"circle {letter}", [ring, *leads, ("text", letter)]
    for letter in "EFPRB":
        yield (
            f"box {letter}",
            [("line", (16, 24, 112, 24, 112, 104, 16, 104, 16, 24)), ("text", letter)],
        )
    for word in ("PT", "FT", "PI", "FI", "TT"):
        yield (
            f"gauge {word}",
            [("ring", (64, 64, 52)), ("line", (64, 116, 64, 126)), ("text", word)],
        )
    transistor: list[Part] = [ring, ("line", (4, 64, 48, 64)), ("line", (48, 40, 48, 88))]
    transistor += [("line", (48, 54, 84, 34, 84, 4)), ("line", (48, 74, 84, 94, 84, 124))]
    yield "npn", [*transistor, ("solid", (82, 93, 66, 91, 72, 80))]
    yield "pnp", [*transistor, ("solid", (52, 76, 62, 89, 68, 78))]
    diode: list[Part] = [("line", (4, 64, 40, 64, 40, 38, 86, 64, 40, 90, 40, 64))]
    diode += [("line", (86, 64, 124, 64)), ("line", (86, 38, 86, 90))]
    yield "diode", diode
    yield "zener", [*diode, ("line", (86, 38, 77, 32)), ("line", (86, 90, 95, 96))]
    yield "tunnel", [*diode, ("line", (86, 38, 76, 38)), ("line", (86, 90, 76, 90))]
    valve: Part = ("line", (14, 36, 114, 92, 114, 36, 14, 92, 14, 36))
    left: Part = ("solid", (14, 36, 64, 64, 14, 92))
    yield "gate valve", [valve]
    yield "globe valve", [valve, ("dot", (64, 64, 9))]
    yield "check valve", [valve, left]
    yield "shut valve", [valve, left, ("solid", (114, 36, 64, 64, 114, 92))]
    buffer: list[Part] = [("line", (4, 64, 28, 64, 28, 26, 94, 64, 28, 102, 28, 64))]
    yield "buffer", [*buffer, ("line", (94, 64, 124, 64))]
    yield "inverter", [*buffer, ("ring", (100, 64, 6)), ("line", (106, 64, 124, 64))]
    socket: list[Part] = [("ring", (64, 76, 36)), ("line", (64, 40, 64, 6))]
    for ticks in (1, 2, 3):
        marks: list[Part] = [("line", (55, 10 + 9 * at, 73, 10 + 9 * at)) for at in range(ticks)]
        yield f"socket {ticks}", [*socket, *marks]


def _drawn(parts: Sequence[Part]) -> Grey:
    image, pen = np.full((_SIDE, _SIDE), 255, np.uint8), 3
    for kind, values in parts:
        if isinstance(values, str):
            font = cv2.FONT_HERSHEY_SIMPLEX
            (width, height), _ = cv2.getTextSize(values, font, 1.2, 2)
            corner = (_SIDE - width) // 2, (_SIDE + height) // 2
            cv2.putText(image, values, corner, font, 1.2, (0,), 2, cv2.LINE_AA)
        elif kind in ("ring", "dot"):
            cv2.circle(
                image, values[:2], values[2], (0,), pen if kind == "ring" else -1, cv2.LINE_AA
            )
        elif kind == "solid":
            cv2.fillPoly(image, [np.reshape(values, (-1, 2))], (0,), cv2.LINE_AA)
        else:
            cv2.polylines(image, [np.reshape(values, (-1, 2))], False, (0,), pen, cv2.LINE_AA)
    return image
