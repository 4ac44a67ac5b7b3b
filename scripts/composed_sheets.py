"""Made-up sheets that teach the score what the real sets do not. No figure is measured on them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.classify.training import train
from latticedb.demo.sheet import compose_sheet
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.images.copies import turned
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.raster.ink import stroke_width
from latticedb.spotting.sheets import Page
from latticedb.spotting.spotter import Spotter
from scripts.drawing_sets import Case, as_scan, spotter_of

_SKETCHERS = 16  # each has classes and examples of their own
_SKETCHES_EACH = 2
_CLASSES_EACH = 5
_EXAMPLES_EACH = 1, 1, 3, 8  # of a class, for one sketcher after another
_ONE_HAND = 16  # drawings of a class; so many files in a row are mostly by one hand
# In pixels.
_SYMBOL = 100  # the usual length of a sketched symbol
_CELL = 260  # the length of wire that each gets
_ROW = 220  # the distance between wires
_PEN = 3
_BOX_MARGIN = 6

# Shapes of a few lines, which chance imitates best. Each is a list of paths in a unit square.
_ANGLES = np.linspace(0, 2 * np.pi, 48)
_PLAIN_SHAPES = {
    "box": [[(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]],
    "bar": [[(0, 0.35), (1, 0.35), (1, 0.65), (0, 0.65), (0, 0.35)]],
    "ring": [np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2 + 0.5],
    "wedge": [[(0, 0), (1, 0.5), (0, 1), (0, 0)]],
    "plates": [
        [(0.35, 0), (0.35, 1)],
        [(0.65, 0), (0.65, 1)],
        [(0, 0.5), (0.35, 0.5)],
        [(0.65, 0.5), (1, 0.5)],
    ],
}
_PLAIN_SIZES = 26, 40, 60, 90  # pixels; each has a sheet
_PLAIN_COPIES = 6  # of each shape on a sheet
_COPY_SCALES = 0.96, 1.04  # the range of a copy's width and height, as shares of the size
_CLUTTER_COLUMNS = 6  # the room for the table and the text, as that of so many copies
_SIZE_PER_PEN = 45  # pixels of a shape's size for each pixel that is added to its pen
_FONT_HEIGHT = 28  # pixels; about that of a line of OpenCV's text at scale 1


def ruled_sheets() -> Iterator[tuple[Spotter, Case]]:
    """Loose examples at any size and angle. On two sheets, half of the symbols have no example."""
    for seed, names in enumerate((SYMBOLS, SYMBOLS[::2], SYMBOLS[1::2]), 5):
        examples = Pictures(tuple(names), tuple(names), tuple(map(draw_symbol, names)))
        sheet, truth = compose_sheet(seed=seed)
        case = Case("", Page(sheet), [hit for hit in truth if hit.label in names], [])
        yield Spotter(train(examples, TrainOptions())), case


def cluttered_sheets() -> Iterator[tuple[Spotter, Case]]:
    """Plain shapes beside tables and text, clean and scanned, with cut and with loose examples."""
    for seed, size in enumerate(_PLAIN_SIZES):
        case = _cluttered(size, np.random.default_rng(seed))
        firsts = case.truth[::_PLAIN_COPIES]
        names = tuple(hit.label for hit in firsts)
        loose = tuple(
            np.pad(case.page.part(hit.box).pixels, 8, constant_values=255) for hit in firsts
        )
        yield Spotter(train(Pictures(names, names, loose), TrainOptions())), case
        cut = spotter_of([(case.page, hit) for hit in firsts])
        yield cut, case
        yield cut, as_scan(case)


def _cluttered(size: int, rng: np.random.Generator) -> Case:
    """A row of copies of each shape, then a table, then a line of text. Most copies are wired."""
    pitch = 5 * size // 2  # pixels from one copy, or one row, to the next
    height = pitch * (len(_PLAIN_SHAPES) + 1)
    width = pitch * (_PLAIN_COPIES + _CLUTTER_COLUMNS)
    sheet = np.full((height, width), 255, np.uint8)
    pen = 1 + size // _SIZE_PER_PEN
    truth = []
    for row, (name, paths) in enumerate(_PLAIN_SHAPES.items()):
        top = size + row * pitch
        for column in range(_PLAIN_COPIES):
            left = size + column * pitch
            extent = size * rng.uniform(*_COPY_SCALES, 2)
            lines = [np.rint(path * extent + (left, top)).astype(np.int32) for path in paths]
            cv2.polylines(sheet, lines, False, (0,), pen, cv2.LINE_AA)
            truth.append(Hit(name, *Box.around(np.vstack(lines), pen + 4)))
            if column % 3:  # Every third copy has no wire, and the first of those is the example.
                middle = top + size // 2
                cv2.line(sheet, (left - size, middle), (left, middle), (0,), pen)
        left = size + _PLAIN_COPIES * pitch
        _draw_table(sheet, left, top, size, pen, rng)
        _draw_letters(sheet, left + 2 * pitch, top + size, size, rng)
    return Case("", Page(sheet), truth, [])


def _draw_table(
    sheet: Grey, left: int, top: int, size: int, pen: int, rng: np.random.Generator
) -> None:
    """A table of 4 × 4 uneven cells, which resemble boxes and bars of this size."""
    across = left + np.cumsum([0, *rng.uniform(0.3, 1.2, 4) * size]).astype(int)
    down = top + np.cumsum([0, *rng.uniform(0.25, 0.6, 4) * size]).astype(int)
    for x, y in zip(across.tolist(), down.tolist(), strict=True):
        cv2.line(sheet, (x, down[0]), (x, down[-1]), (0,), pen)
        cv2.line(sheet, (left, y), (across[-1], y), (0,), pen)


def _draw_letters(sheet: Grey, left: int, bottom: int, size: int, rng: np.random.Generator) -> None:
    """A line of random letters, up to `size` pixels tall, most of which enclose some paper."""
    words = "".join(rng.choice([*"ABDEHOPTUado0489  "], 14))
    scale = size * rng.uniform(0.4, 1) / _FONT_HEIGHT
    cv2.putText(sheet, words, (left, bottom), cv2.FONT_HERSHEY_SIMPLEX, scale, (0,), 1, cv2.LINE_AA)


def sketches(data: Path) -> Iterator[tuple[Spotter, Case]]:
    """The hand-drawn symbols of the set "circuit", joined by wavering wires and labelled."""
    # An earth has one lead, and so cannot stand in a wire.
    folders = sorted((data / "symbols" / "circuit" / "train").iterdir())
    folders = [one for one in folders if not one.name.startswith("gnd")]
    for seed in range(_SKETCHERS):
        rng = np.random.default_rng(seed)
        hand = {}
        for at in rng.permutation(len(folders))[:_CLASSES_EACH]:
            # Shorter names come first, so that 9 precedes 10.
            paths = sorted(folders[at].iterdir(), key=lambda path: (len(path.name), path.name))
            first = rng.integers(len(paths) - _ONE_HAND)
            hand[folders[at].name] = paths[first : first + _ONE_HAND]
        count = _EXAMPLES_EACH[seed % len(_EXAMPLES_EACH)]
        legend = _sketch({name: paths[:count] for name, paths in hand.items()}, rng)
        spotter = spotter_of([(legend.page, hit) for hit in legend.truth])
        for at in range(1, _SKETCHES_EACH + 1):
            # Examples come from the start of a hand's drawings, and each sketch takes two others
            # from the end.
            yield spotter, _sketch({name: own[-at::-3][:2] for name, own in hand.items()}, rng)


def _sketch(drawings: Mapping[str, Sequence[Path]], rng: np.random.Generator) -> Case:
    """A ladder of wires, with one rung for each class."""
    columns = max(map(len, drawings.values()))
    sheet = np.full((_ROW * (len(drawings) + 1), _CELL * (columns + 1)), 255, np.uint8)
    truth = []
    rungs = []
    for row, (name, paths) in enumerate(drawings.items(), 1):
        # The ends of the rung's wires from left to right, in pairs. Every position is jittered.
        ends = [rng.normal((_CELL / 4, row * _ROW), 10)]
        for column, path in enumerate(paths, 1):
            symbol = _without_leads(255 - read_image(path))
            symbol = turned(symbol, 0, _SYMBOL * rng.uniform(0.8, 1.2) / max(symbol.shape))
            height, width = symbol.shape
            x, y = rng.normal((column * _CELL - width / 2, row * _ROW - height / 2), 8).astype(int)
            sheet[y : y + height, x : x + width] = symbol
            corners = np.array([[x, y], [x + width, y + height]])
            truth.append(Hit(name, *Box.around(corners, 2 * _BOX_MARGIN)))
            ends += [np.array([x, y + height / 2]), np.array([x + width, y + height / 2])]
            label = f"{name[0].upper()}{rng.integers(1, 200)}"
            font = cv2.FONT_HERSHEY_SCRIPT_SIMPLEX
            cv2.putText(sheet, label, (x, y - 35), font, rng.uniform(0.8, 1.4), (0,), 2)
        ends.append(rng.normal((sheet.shape[1] - _CELL / 4, row * _ROW), 10))
        for start, end in zip(ends[::2], ends[1::2], strict=True):
            _draw_wavering(sheet, start, end, rng)
        rungs.append((ends[0], ends[-1]))
    for upper, lower in pairwise(rungs):
        for start, end in zip(upper, lower, strict=True):
            _draw_wavering(sheet, start, end, rng)
    return Case("", Page(sheet), truth, [])


def _without_leads(symbol: Grey) -> Grey:
    """Cropped to the columns whose ink spans more than a line's width."""
    ink = symbol < 128
    rows = np.arange(len(ink))[:, None]
    # For each column, the distance from its highest ink to its lowest.
    spans = (rows * ink).max(axis=0) - np.where(ink, rows, len(ink)).min(axis=0)
    body = np.flatnonzero(spans > min(3 * stroke_width(ink.view(np.uint8)), spans.max() / 2))
    symbol = symbol[:, body[0] : body[-1] + 1]
    _, y, _, height = cv2.boundingRect((symbol < 128).view(np.uint8))
    return symbol[y : y + height]


def _draw_wavering(
    sheet: Grey, start: np.ndarray, end: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw a wire that three random sine waves bend by a few pixels. Its ends stay in place."""
    along = np.linspace(0, 1, 40)[:, None]
    waves = np.sin(np.pi * along * [1, 2, 3]) @ rng.normal(0, 2, (3, 2))
    points = start + along * (end - start) + waves
    cv2.polylines(sheet, [np.rint(points).astype(np.int32)], False, (0,), _PEN, cv2.LINE_AA)
