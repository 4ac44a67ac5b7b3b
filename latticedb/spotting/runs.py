"""Spotting a set of sheets, here or on workers, and writing what it delivers."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from uuid import UUID, uuid4

from joblib import Parallel, delayed, effective_n_jobs

from latticedb.content import Content
from latticedb.errors import DamagedError, InputError
from latticedb.fca.lattice import Lattice
from latticedb.formats.images import png_bytes, read_shifted
from latticedb.formats.outputs import Outputs
from latticedb.formats.stamps import with_stamp
from latticedb.messages import Notify, Progress, silent, to_stderr
from latticedb.options import By, Size
from latticedb.spotting import markup
from latticedb.spotting.areas import (
    Area,
    GivenAreas,
    GivenBox,
    areas_on_sheets,
    boxes_on_sheets,
    with_area,
)
from latticedb.spotting.boxes import Box
from latticedb.spotting.identity import legends_on
from latticedb.spotting.proposing.crowding import CrowdedError
from latticedb.spotting.reports import Spotted, checked_by, coco, total_records
from latticedb.spotting.sheets import Page, Sheet, list_sheets
from latticedb.spotting.spotter import Spotter


def spot_files(
    spotter: Spotter,
    sources: Sequence[Path | str],
    lattice: Lattice | None = None,
    *,
    exclude: Iterable[GivenBox] = (),
    area: GivenAreas = (),
    by: Iterable[By | str] = (),
    size: Size | None = None,
    doubtful: bool = False,
    marked: Path | str | None = None,
    marked_pdf: Path | str | None = None,
    coco_file: Path | str | None = None,
    outputs: Outputs | None = None,
    remote: bool = False,
    review: Callable[[Sheet, Spotted], Spotted] = lambda _, found: found,
    progress: Progress = silent,
    notify: Notify = to_stderr,
) -> list[Spotted]:
    """Spot each sheet on joblib's workers, which hold one sheet each at a time.

    A sheet that cannot be read has an `error`, and the rest are spotted. `remote` workers do not
    see our files. `review` may correct a sheet's hits, the doubtful among them, before anything is
    written. The other arguments are those of `Database.spot`.
    """
    sheets = list_sheets(sources)
    zones = boxes_on_sheets(exclude, sheets)
    areas = areas_on_sheets(area, sheets)
    fields = checked_by(by, bool(area))
    outputs = outputs or Outputs(inputs=sources)
    folder = None if marked is None else Path(marked)
    copies = {} if folder is None else _marked_copy_paths(sheets, folder)
    files = [Path(file) for file in (coco_file, marked_pdf) if file is not None]
    outputs.prepare([*copies.values(), *files], folder)

    found: Iterator[Spotted]
    if remote or min(effective_n_jobs(None), len(sheets)) > 1:
        sent = _SentClassifier(spotter.content)
        found = Parallel(return_as="generator", batch_size=1)(
            delayed(_work)(sent, sheet.name, _packed(sheet) if remote else sheet, size)
            for sheet in sheets
        )
    else:
        found = (_spot(spotter, sheet.name, sheet, size, lattice, progress) for sheet in sheets)
    results = []
    progress("Sheets", 0, len(sheets))
    for sheet, one in zip(sheets, found, strict=True):
        if one.notice:
            notify(f"{one.sheet}: {one.notice}")
        if not one.error:
            try:
                one = _finished(review(sheet, one), zones[sheet], areas[sheet], fields, doubtful)
            except DamagedError as error:  # a count without its review would be wrong
                one = replace(one, hits=(), error=f"{one.sheet}: {error}")
        results.append(one)
        progress("Sheets", len(results), len(sheets))

    read = {sheet: one for sheet, one in zip(sheets, results, strict=True) if not one.error}
    colours = markup.hit_colours(spotter.content, (hit for one in results for hit in one.hits))
    for sheet in read if copies else ():
        picture = png_bytes(markup.marked_up(sheet.read(), read[sheet].hits, colours))
        outputs.write(copies[sheet], with_stamp(picture))
    if coco_file is not None:
        document = coco([*read.values()], spotter.classes)
        outputs.write(Path(coco_file), with_stamp(json.dumps(document).encode()))
    if marked_pdf is not None and read:
        pages = [(sheet.path, sheet.index, one) for sheet, one in read.items()]
        pdf = markup.marked_pdf(pages, colours, notify)
        outputs.write(Path(marked_pdf), with_stamp(pdf))
    return results


def _finished(
    found: Spotted, zones: Sequence[Box], areas: Sequence[Area], by: Sequence[By], doubtful: bool
) -> Spotted:
    """The sheet with only the hits that were asked for, each in its area, and with their counts."""
    hits = tuple(
        with_area(hit, areas)
        for hit in found.hits
        if (doubtful or hit.counted) and not any(zone.holds_centre(hit.box) for zone in zones)
    )
    found = replace(found, hits=hits, excluded=(*found.excluded, *zones), areas=tuple(areas))
    return replace(found, counts=total_records([found], by))


@dataclass(frozen=True)
class _SentClassifier:
    """A classifier on its way to workers. By its key, each prepares it only once."""

    content: Content = field(compare=False)
    key: UUID = field(default_factory=uuid4)


@lru_cache(1)
def _spotter(sent: _SentClassifier) -> Spotter:
    return Spotter(sent.content)


def _work(
    sent: _SentClassifier, name: str, sheet: Sheet | Page | str, size: Size | None
) -> Spotted:
    return _spot(_spotter(sent), name, sheet, size)


def _packed(sheet: Sheet) -> Page | str:
    """The sheet to send to another machine, or why it cannot be read."""
    try:
        page = sheet.open()
        shifted = None
        if page.is_vector:
            shifted = partial(read_shifted, sheet.path.read_bytes(), sheet.index)
        return replace(page, image=png_bytes(page.colours), shifted=shifted)
    except InputError as error:
        return str(error)


def _spot(
    spotter: Spotter,
    name: str,
    sheet: Sheet | Page | str,
    size: Size | None,
    lattice: Lattice | None = None,
    progress: Progress = silent,
) -> Spotted:
    if isinstance(sheet, str):
        return Spotted(name, 0, 0, (), sheet)
    try:
        page = sheet.open() if isinstance(sheet, Sheet) else sheet
    except InputError as error:
        return Spotted(name, 0, 0, (), str(error))
    try:
        hits = spotter.spot(page, lattice, size=size, doubtful=True, progress=progress)
    except CrowdedError as error:
        return Spotted(name, 0, 0, (), f"{name}: {error}")
    height, width = page.shape
    legends = legends_on(spotter.content, page.digest)
    return Spotted(name, width, height, tuple(hits), notice=page.notice, excluded=legends)


def _marked_copy_paths(sheets: Sequence[Sheet], folder: Path) -> dict[Sheet, Path]:
    """A path for each sheet's marked copy, which overwrites neither another copy nor a sheet."""
    taken = {str(sheet.path.resolve()).casefold() for sheet in sheets}
    copies = {}
    for sheet in sheets:
        stem = sheet.path.stem if sheet.page is None else f"{sheet.path.stem}-page-{sheet.page}"
        copy = folder / f"{stem}-marked.png"
        number = 1
        while str(copy.resolve()).casefold() in taken:
            number += 1
            copy = folder / f"{stem}-{number}-marked.png"
        taken.add(str(copy.resolve()).casefold())
        copies[sheet] = copy
    return copies
