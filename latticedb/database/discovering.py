"""Finding the symbols of a set of sheets with no example, and storing them as a classifier."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.blas import one_blas_thread
from latticedb.database.building import Builder
from latticedb.database.handover import LatticeData
from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError
from latticedb.messages import Notify, some
from latticedb.options import DISCOVERED, File, as_list, check_counts

if TYPE_CHECKING:
    from latticedb.database.client import Client
    from latticedb.spotting.discovery.search import DiscoveredClass
    from latticedb.spotting.reports import Spotted
    from latticedb.spotting.sheets import Sheet

_MOST_CLASSES = 300  # Each adds to the time of every search, and one picture holds their lattice.


@dataclass(frozen=True)
class Discovered:
    """A class, how many of it `spot` counts on the sheets, and the box of its example."""

    label: str
    count: int
    sheet: str
    x0: int
    y0: int
    x1: int
    y1: int
    variant_of: str | None
    """The first class of the same figure, if this is another variant of it."""


@one_blas_thread()
def discover(
    self: OpenStore,
    name: str,
    sheets: File | Sequence[File],
    *,
    limit: int = DISCOVERED,
    legend: Sequence[int] | str | None = None,
    pictures: File | None = None,
    replace: bool = False,
    discard: bool = False,
) -> list[Discovered]:
    """Find the figures that sheets repeat, and store the likeliest as a classifier for `spot`.

    The likeliest class comes first. If nothing repeats, the list is empty and nothing is stored.

    Args:
        sheets: Images, TIFF or PDF files, or folders of them.
        limit: The most classes to store.
        legend: The box of a legend table that names them: (x0, y0, x1, y1) or
            "[SHEET:]x0,y0,x1,y1".
        pictures: A folder for figures.png, a sheet of thumbnails with counts, and lattice.svg,
            the lattice of figures and their variants.
        replace: Overwrite a lattice of that name, and pictures that LatticeDB cannot tell are its
            own. The lattice's added examples and reviews are kept.
        discard: Give up those of them that make no sense in the new lattice, instead of refusing.
    """
    classes, _ = find_classes(self._client, name, sheets, limit, legend, pictures, replace, discard)
    return classes


def find_classes(
    client: Client,
    name: str,
    sheets: File | Sequence[File],
    limit: int = DISCOVERED,
    legend: Sequence[int] | str | None = None,
    pictures: File | None = None,
    replace: bool = False,
    discard: bool = False,
) -> tuple[list[Discovered], dict[Sheet, Spotted]]:
    """The body of `discover`. It also returns each sheet's hits, so the explorer need not search.

    Those hits include the doubtful ones, and no review has been applied to them.
    """
    check_counts(1, limit=limit)
    if limit > _MOST_CLASSES:
        raise InputError(f"The limit is at most {_MOST_CLASSES} classes, not {limit:,}.")
    from latticedb.database.reviews import reviewer
    from latticedb.formats.stamps import with_stamp
    from latticedb.spotting.discovery.search import Discovery, totals
    from latticedb.spotting.sheets import list_sheets

    client.head_to_replace(name, replace)
    sources = as_list(sheets)
    outputs = client.outputs(replace, sources)
    folder = None if pictures is None else Path(pictures)
    if folder is not None:
        outputs.prepare([folder / "figures.png", folder / "lattice.svg"], folder)

    discovery = Discovery(list_sheets(sources), legend, client.progress, client.notify)
    classes, content, found = discovery.train_and_spot(discovery.classes(limit))
    if content is None:
        client.notify(
            "No symbol repeats on these sheets, so no classifier was stored. To count a symbol "
            "that is drawn once, box an example of it and train on that."
        )
        return [], {}
    Builder(client, on_demand=True).store(name, LatticeData(content), replace, discard)
    # The stored classifier may have taken over examples that people added to an older one.
    stored = client.classifier(name, 0).content
    if len(stored.examples) != len(content.examples):
        found = discovery.spot(stored)
    review = reviewer(client, name)
    counts = totals(review(sheet, one) for sheet, one in found.items())

    if legend is not None:
        _report_legend_mismatches(discovery.rows, classes, client.notify)
    if folder is not None:
        from latticedb.spotting.discovery.pictures import lattice_of_figures, thumbnails

        outputs.write(folder / "figures.png", with_stamp(thumbnails(classes, counts)))
        outputs.write(folder / "lattice.svg", with_stamp(lattice_of_figures(classes, counts)))
    return _results(classes, counts), found


def _report_legend_mismatches(
    rows: Sequence[DiscoveredClass], classes: Sequence[DiscoveredClass], notify: Notify
) -> None:
    """Report the legend's rows that were found nowhere, and the classes that it does not name."""
    found = {one.row_name for one in classes}
    if absent := [row.label for row in rows if row.label not in found]:
        notify(f"In the legend, but found nowhere: {some(absent, len(absent))}.")
    if unnamed := [one.label for one in classes if one.row_name is None]:
        notify(f"Found, but not in the legend: {some(unnamed, len(unnamed))}.")


def _results(classes: Sequence[DiscoveredClass], counts: Counter[str]) -> list[Discovered]:
    """The classes as `discover` returns them. A family is the variants of one figure."""
    first_of_family: dict[int | None, str] = {}
    results = []
    for one in classes:
        example = one.crops[0]
        variant_of = first_of_family.get(one.family)
        if one.family is not None:
            first_of_family.setdefault(one.family, one.label)
        results.append(
            Discovered(one.label, counts[one.label], example.sheet.name, *example.box, variant_of)
        )
    return results
