"""The symbol sets: our drawn symbols under Kanungo noise, and those in DATA."""

from collections.abc import Sequence
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.formats.samples import Pictures, Samples
from latticedb.formats.sources import read_labelled
from latticedb.images.copies import noisy_copy

CLASSES = SYMBOLS[:25]
# Levels of Kanungo noise, which the images of a class take in turn.
MILD = (0.5, 1.0)
MIXED = (1.0, 2.0, 3.0)
STRONG = (2.0, 3.0)


def models(classes: Sequence[str]) -> Pictures:
    """One clean drawing a class."""
    return Pictures(tuple(classes), tuple(classes), tuple(map(draw_symbol, classes)))


def noisy(classes: Sequence[str], each: int, levels: Sequence[float], seed: int) -> Pictures:
    """Turned, scaled and degraded drawings: one of every class, then another, and so on."""
    rng = np.random.default_rng(seed)
    clean = models(classes).images
    rounds = zip(range(each), cycle(levels))
    images = tuple(noisy_copy(image, rng, level) for _, level in rounds for image in clean)
    return Pictures(tuple(map(str, range(len(images)))), tuple(classes) * each, images)


@cache
def symbol_sets(data: Path | None, *names: str) -> dict[str, tuple[Samples, Samples]]:
    """Training and test images: 1,000 and 500 drawn ones, and the named sets that DATA holds."""
    sets = {"drawn": (noisy(CLASSES, 40, MIXED, seed=1), noisy(CLASSES, 20, MIXED, seed=2))}
    for name in names:
        if data and (folder := data / "symbols" / name).is_dir():
            sets[name] = read_labelled(folder / "train"), read_labelled(folder / "test")
    return sets
