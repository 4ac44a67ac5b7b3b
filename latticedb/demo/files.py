"""The files that the demo and the manual work on. All of them are made up here."""

import io
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from latticedb.demo.plan import draw_plan
from latticedb.demo.sheet import compose_sheet
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.context_files.burmeister import write_burmeister
from latticedb.formats.disk import naming
from latticedb.formats.images import files_below, png_bytes
from latticedb.formats.outputs import Outputs
from latticedb.formats.spreadsheet import csv_text
from latticedb.formats.stamps import is_ours
from latticedb.images.copies import noisy_copy
from latticedb.messages import quoted

_DRAWINGS_PER_CLASS = 4
# Mean height and leaf length in centimetres, the petal counts that occur, and the soils.
_PLANTS = {
    "daisy": (14, 4, (13, 21), ("loam", "sand")),
    "poppy": (52, 11, (4, 6), ("chalk", "loam", "sand")),
    "reed": (150, 34, (0,), ("clay", "peat")),
    "willowherb": (85, 12, (4,), ("clay", "loam", "peat")),
}
_ANIMALS = {
    "bat": "flies fur nurses",
    "crocodile": "swims eggs scales",
    "dolphin": "swims nurses",
    "duck": "flies swims eggs feathers",
    "lizard": "eggs scales",
    "otter": "swims fur nurses",
    "owl": "flies eggs feathers",
    "penguin": "swims eggs feathers",
    "platypus": "swims eggs fur nurses",
}


def write_sample_files(folder: Path, outputs: Outputs | None = None) -> list[str]:
    """Write them all, or none if one is refused. Returns the symbols' names."""
    outputs = outputs or Outputs()
    files = {folder / name: content for name, content in [*_pictures(), *_tables()]}
    for subfolder in ("legend", "drawings"):
        _require_only_samples(folder / subfolder, files)
    for path, content in files.items():
        outputs.check(path, content)
    for path, content in files.items():
        with naming(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        outputs.write(path, content)
    return list(SYMBOLS)


def _require_only_samples(folder: Path, samples: Container[Path]) -> None:
    """Refuse a folder with the user's own files, since they would be learnt with the samples."""
    with naming(folder):
        for file in files_below(folder) if folder.exists() else ():
            if file not in samples and not is_ours(file):
                raise InputError(
                    f"It holds {quoted(file.name)}, which is no sample. Give --files a new folder."
                )


def _pictures() -> Iterator[tuple[str, bytes]]:
    rng = np.random.default_rng(0)
    for label in SYMBOLS:
        model = draw_symbol(label)
        yield f"legend/{label}.png", png_bytes(model)
        for number in range(1, _DRAWINGS_PER_CLASS + 1):
            yield f"drawings/{label}/{number}.png", png_bytes(noisy_copy(model, rng))
    yield "plan.pdf", draw_plan()[0]
    sheet, truth = compose_sheet()
    yield "sheet.png", png_bytes(sheet)
    boxes = (("sheet.png", hit.label, *hit.box) for hit in truth)
    yield "boxes.csv", _csv(["sheet", "class", "x0", "y0", "x1", "y1"], boxes)


def _tables() -> Iterator[tuple[str, bytes]]:
    rng = np.random.default_rng(0)
    columns = ["id", "height", "leaf", "petals", "soil", "class"]
    yield "plants.csv", _csv(columns, _plants(rng, "p", 120))
    yield "queries.csv", _csv(columns[:-1], (row[:-1] for row in _plants(rng, "q", 6)))
    traits = list(dict.fromkeys(" ".join(_ANIMALS.values()).split()))
    matrix = [[trait in has.split() for trait in traits] for has in _ANIMALS.values()]
    file = io.BytesIO()
    write_burmeister(Context(matrix, _ANIMALS, traits), file)
    yield "animals.cxt", file.getvalue()


def _plants(rng: np.random.Generator, prefix: str, count: int) -> Iterator[Sequence[object]]:
    for number in range(count):
        label = list(_PLANTS)[number % len(_PLANTS)]
        height, leaf, petals, soils = _PLANTS[label]
        sizes = np.round(rng.lognormal(np.log([height, leaf]), 0.2), 1)
        yield f"{prefix}{number + 1}", *sizes, rng.choice(petals), rng.choice(soils), label


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return csv_text([header, *rows]).encode()
