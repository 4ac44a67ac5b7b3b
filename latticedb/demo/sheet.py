"""A made-up sheet whose true boxes are known: symbols turned and scaled, on lines, among text."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.spotting.boxes import Hit

Draw: TypeAlias = Callable[[str, float, float], Grey]
"""Draws a class, dark on white, at a scale and an angle in degrees."""

# Sizes in pixels.
_CELL = 210  # the side of the square that each symbol gets
_MARGIN = 60
_TITLE_HEIGHT = 110  # the height of the title block
_PEN_WIDTH = 3
_NOTES = (
    "NOTES: 1. Do not scale from this drawing. 2. All joints to be proved before closing up.",
    "3. Loop 08 is fed from board DB-6; see the schedule for ratings of 10, 16 and 40 A.",
)


def _from_library(name: str, scale: float, angle: float) -> Grey:
    return draw_symbol(name, round(128 * scale), angle=angle, stroke=_PEN_WIDTH)


def compose_sheet(
    names: Sequence[str] = SYMBOLS,
    *,
    rows: int = 5,
    columns: int = 8,
    seed: int = 0,
    draw: Draw = _from_library,
) -> tuple[Grey, list[Hit]]:
    """A sheet and its true boxes. Every other row lies on a wire, and the rest at any angle."""
    rng = np.random.default_rng(seed)
    width = columns * _CELL + 2 * _MARGIN
    height = rows * _CELL + 2 * _MARGIN + _TITLE_HEIGHT
    sheet = np.full((height, width), 255, np.uint8)
    order = np.resize(rng.permutation(len(names)), (rows, columns))
    truth: list[Hit] = []
    for row in range(rows):
        y = _MARGIN + row * _CELL + _CELL // 2
        is_wired = row % 2 == 0
        for column in range(columns):
            x = _MARGIN + column * _CELL + _CELL // 2 + int(rng.integers(-12, 13))
            name = names[order[row, column]]
            angle = 180.0 * rng.integers(2) if is_wired else rng.uniform(0, 360)
            hit = _paste(sheet, draw(name, rng.uniform(0.7, 1.25), angle), name, x, y)
            tag = f"{name[:2].upper()}-{rng.integers(100, 1000)}"
            _write(sheet, tag, hit.x0, hit.y0 - 10)
            truth.append(hit)
        if is_wired:
            _draw_wire(sheet, truth[-columns:], y)
    _frame(sheet)
    return sheet, truth


def _paste(sheet: Grey, symbol: Grey, name: str, x: int, y: int) -> Hit:
    """Draw the symbol centred at (x, y), and return the box of its ink."""
    left = x - symbol.shape[1] // 2
    top = y - symbol.shape[0] // 2
    window = sheet[top : top + symbol.shape[0], left : left + symbol.shape[1]]
    np.minimum(window, symbol, out=window)
    x0, y0, width, height = cv2.boundingRect((symbol < 128).view(np.uint8))
    return Hit(name, left + x0, top + y0, left + x0 + width, top + y0 + height)


def _draw_wire(sheet: Grey, hits: Sequence[Hit], y: int) -> None:
    """Join the symbols with a line that stops where it meets their ink."""
    line = np.zeros(sheet.shape[1], dtype=bool)
    line[_MARGIN // 2 : -_MARGIN // 2] = True
    for hit in hits:
        inked = hit.x0 + np.flatnonzero(sheet[y, hit.x0 : hit.x1] < 128)
        start, end = (inked[0], inked[-1]) if len(inked) else (hit.x0, hit.x1)
        if end - start < (hit.x1 - hit.x0) / 2:  # too little ink on this row, so stop at the box
            start, end = hit.x0, hit.x1
        line[start + 1 : end] = False
    sheet[y - 1 : y - 1 + _PEN_WIDTH, line] = 0


def _frame(sheet: Grey) -> None:
    """Draw the border and the title block with its notes."""
    inset = _MARGIN // 2
    right = sheet.shape[1] - inset
    bottom = sheet.shape[0] - inset
    for number, note in enumerate(_NOTES):
        _write(sheet[:, : right - 10], note, _MARGIN, bottom - _TITLE_HEIGHT + 45 + 35 * number)
    cv2.rectangle(sheet, (inset, inset), (right, bottom), (0,), _PEN_WIDTH)
    cv2.line(
        sheet,
        (inset, bottom - _TITLE_HEIGHT),
        (right, bottom - _TITLE_HEIGHT),
        (0,),
        _PEN_WIDTH - 1,
    )


def _write(sheet: Grey, text: str, x: int, y: int) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0,), 1, cv2.LINE_AA)
