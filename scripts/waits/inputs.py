"""The survey's input files, made from a seed at three sizes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from latticedb.demo.plan import draw_plan
from latticedb.demo.sheet import compose_sheet
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.images.copies import noisy_copy

_ROWS_IN_A_GROUP = 10


def made_table(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Eight numbers and two categories, of four classes that overlap."""
    classes = rng.integers(4, size=rows)
    numbers = rng.normal(size=(rows, 8)) + 1.5 * ((classes[:, None] + 1) >> np.arange(8) % 3 & 1)
    table = pd.DataFrame(numbers.round(2), columns=[f"x{at}" for at in range(8)])
    for name in ("colour", "shape"):
        table[name] = np.array([*"abcdefg"])[classes + rng.integers(4, size=rows)]
    return table.assign(**{"class": np.array(["north", "east", "south", "west"])[classes]})


class Size(NamedTuple):
    objects: int
    attributes: int
    rows: int
    queries: int
    examples: int  # of each symbol
    drawings: int
    sheet: tuple[int, int]  # symbols down and across


SIZES = {
    "small": Size(20, 12, 200, 6, 1, 1, (5, 8)),
    "large": Size(2_000, 50, 20_000, 1_000, 10, 50, (10, 16)),
    "tenfold": Size(20_000, 50, 200_000, 10_000, 100, 500, (32, 50)),
}


def write_inputs(size: Size, seed: int) -> None:
    """Write every input into the current folder."""
    rng = np.random.default_rng(seed)
    _write_contexts(size, rng)
    _write_tables(size, rng)
    _write_drawings(size, rng, seed)


def _write_contexts(size: Size, rng: np.random.Generator) -> None:
    crosses = rng.random((size.objects + 1, size.attributes)) < 6 / size.attributes
    context = pd.DataFrame(crosses.astype(int)).add_prefix("a")
    context.insert(0, "id", [*(f"o{at}" for at in range(size.objects)), "extra"])
    context[:-1].to_csv("context.csv", index=False)
    context[-1:].to_csv("object.csv", index=False)
    context.to_csv("changed.csv", index=False)


def _write_tables(size: Size, rng: np.random.Generator) -> None:
    table = made_table(size.rows, rng)
    table.to_csv("table.csv", index=False)
    made_table(size.queries, rng).to_csv("queries.csv", index=False)
    made_table(1, rng).to_csv("row.csv", index=False)
    price = 100 + 10 * table.x0 + 5 * table.x1 * table.x2 + rng.normal(size=size.rows)
    table.assign(price=price.round(2)).to_csv("prices.csv", index=False)
    visits = np.arange(size.rows)
    table.assign(visit=visits // _ROWS_IN_A_GROUP).to_csv("visits.csv", index=False)


def _write_drawings(size: Size, rng: np.random.Generator, seed: int) -> None:
    Path("plan.pdf").write_bytes(draw_plan()[0])
    sheet, truth = compose_sheet(rows=size.sheet[0], columns=size.sheet[1], seed=seed)
    boxes = [("sheet.png", hit.label, *hit.box) for hit in truth]
    columns = ["sheet", "class", "x0", "y0", "x1", "y1"]
    pd.DataFrame(boxes, columns=columns).to_csv("boxes.csv", index=False)
    pictures = {"sheet.png": sheet}
    models = {name: draw_symbol(name) for name in SYMBOLS}
    for name, model in models.items():
        for at in range(size.examples):
            pictures[f"legend/{name}/{at}.png"] = noisy_copy(model, rng) if at else model
    for at, name in enumerate(rng.choice(SYMBOLS, size.drawings)):
        pictures[f"drawings/{at}.png"] = noisy_copy(models[name], rng)
    for path, pixels in pictures.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(png_bytes(pixels))
