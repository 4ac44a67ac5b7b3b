"""Discovery on a set of sheets: from their figures to named classes with examples, and counts.

A *figure* is a set of strokes that repeats. Figures of one shape make a *family*, and each of its
*variants*, which may differ in their letters or colour, becomes a class. A sheet's *leftovers* are
the strokes that belong to no figure on it. They may still repeat from one sheet to another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from latticedb.classify import training
from latticedb.classify.pictures import working_image
from latticedb.content import Content
from latticedb.formats.disk import naming
from latticedb.formats.names import unique_names
from latticedb.formats.samples import Pictures
from latticedb.images.cleaning import cropped
from latticedb.messages import Notify, Progress
from latticedb.options import Rotation, TrainOptions
from latticedb.spotting.boxes import Box, sides
from latticedb.spotting.discovery.classes import Variant, variants_of
from latticedb.spotting.discovery.duplicates import Ink, are_duplicates, normalised_ink
from latticedb.spotting.discovery.figures import hold_centres
from latticedb.spotting.discovery.mining import LEAST_COPIES
from latticedb.spotting.discovery.naming import match_legend_rows
from latticedb.spotting.discovery.pages import Pages
from latticedb.spotting.discovery.singles import limit_leftovers, shared_figures
from latticedb.spotting.discovery.survey import SheetFigure, describe_figures, survey
from latticedb.spotting.examples import cut_example
from latticedb.spotting.identity import example_name
from latticedb.spotting.legends import locate_legend, read_legend
from latticedb.spotting.proposing.crowding import CrowdedError
from latticedb.spotting.reports import Spotted, count_hits
from latticedb.spotting.sheets import Sheet
from latticedb.spotting.spotter import Spotter

# Each sheet offers this many figures beyond the limit, since sheets rank them differently.
_EXTRA_FIGURES = 20
# Figures were mined in any rotation and mirroring, so they are counted in any. The option `copies`
# is the number of augmented images for each example, and not a figure's copies on a sheet. Spotting
# compares with the examples themselves, so a few are enough.
OPTIONS = TrainOptions(rotation=Rotation.ANY, mirror=True, copies=8)


class Crop(NamedTuple):
    """An example, and where it was cut."""

    sheet: Sheet
    box: Box
    image: bytes


@dataclass(frozen=True)
class DiscoveredClass:
    """A discovered class of symbol, with its name and its examples."""

    label: str
    crops: tuple[Crop, ...]
    family: int | None = None
    """Variants of one figure share it. A legend's row that was not mined has none."""
    traits: tuple[str, ...] = ()
    row_name: str | None = None
    """The name of its row in the legend, if it has one."""
    places: tuple[tuple[Sheet, Box], ...] = ()
    """Some of the places where it was mined."""


class Discovery:
    """The search of one set of sheets. However many there are, only a few are open at a time."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        legend: Sequence[int] | str | None,
        progress: Progress,
        notify: Notify,
    ) -> None:
        self.sheets = list(sheets)
        self._progress = progress
        self._notify = notify
        self._pages = Pages(sheets, progress)
        self._legend = None if legend is None else locate_legend(legend, sheets)
        self.rows = self._legend_rows()
        """A class for each row of the legend, with the legend's own symbols for examples."""

    def classes(self, limit: int) -> list[DiscoveredClass]:
        """The likeliest classes. Those that the legend names come first."""
        most = limit + _EXTRA_FIGURES
        usable = self._with_examples(variants_of(self._find_figures(most), most))
        names = self._rows_of([variant for variant, _ in usable])
        mined = [
            DiscoveredClass("", crops, variant.family, variant.traits, name, self._places(variant))
            for (variant, crops), name in zip(usable, names, strict=True)
        ]
        named_families = {one.family for one in mined if one.row_name}
        ordered = [
            *(one for one in mined if one.family in named_families),
            *(one for one in self.rows if one.row_name not in names),
            *(one for one in mined if one.family not in named_families),
        ]
        return with_labels(ordered[:limit])

    def train(self, classes: Sequence[DiscoveredClass]) -> Content:
        """Train a classifier on the classes' examples."""
        crops = [(one.label, crop) for one in classes for crop in one.crops]
        if self._legend and all(crop.sheet != self._legend[0] for _, crop in crops):
            # Only an example from the legend's sheet can tell `spot` to leave the legend out.
            # One is enough, so only the first class that has a row gets that row's symbol.
            symbols = {row.row_name: row.crops[0] for row in self.rows}
            named = [one for one in classes if one.row_name]
            crops += [(one.label, symbols[one.row_name]) for one in named[:1]]
        names = [example_name(crop.sheet.short_name, crop.box) for _, crop in crops]
        pictures = Pictures(
            unique_names(names, lambda _: None),
            tuple(label for label, _ in crops),
            tuple(crop.image for _, crop in crops),
        )
        return training.train(pictures, OPTIONS, self._progress)

    def spot(self, content: Content) -> dict[Sheet, Spotted]:
        """What `spot` finds on each sheet, with the doubtful hits."""
        spotter = Spotter(content)
        found = {}
        for _, sheet in self._pages.each("Counting"):
            hits = spotter.spot(
                self._pages[sheet],
                doubtful=True,
                progress=self._progress,
                findings=self._pages.findings(sheet),
            )
            found[sheet] = Spotted(sheet.name, *self._pages[sheet].shape[::-1], tuple(hits))
        return {sheet: found[sheet] for sheet in self.sheets if sheet in found}

    def train_and_spot(
        self, classes: list[DiscoveredClass]
    ) -> tuple[list[DiscoveredClass], Content | None, dict[Sheet, Spotted]]:
        """Train on the classes and spot them, until none is weak or fits in too many places.

        A dropped class leaves its hits to the others, which can show that one of them only repeats
        a likelier class. So the classes are judged again after every count.

        Returns the classes that remain, their classifier if there are any, and its hits.
        """
        while classes:
            content = self.train(classes)
            try:
                found = self.spot(content)
            except CrowdedError as error:
                self._notify(f"Passed over {error.label}, which fits in too many places to count.")
                at = [one.label for one in classes].index(error.label)
                classes = classes[:at] + classes[at + 1 :]
                continue
            kept = with_labels(drop_weak_classes(classes, found))
            if kept == classes:
                return classes, content, found
            classes = kept
        return [], None, {}

    def _find_figures(self, most: int) -> list[SheetFigure]:
        """Find the `most` likeliest figures of each sheet, and those that repeat across sheets."""
        pages = self._pages
        sheet_figures = []
        leftovers = {}
        for number, sheet in pages.each("Finding repeated figures"):
            own, rest = survey(pages[sheet], number, most, self._legend_on(sheet))
            sheet_figures += own
            leftovers[number] = limit_leftovers(rest, len(self.sheets))
            if pages[sheet].notice:
                self._notify(f"{sheet.name}: {pages[sheet].notice}")
        if len(pages.unreadable) == len(self.sheets):
            raise next(iter(pages.unreadable.values()))
        for error in pages.unreadable.values():
            self._notify(f"Passed over a sheet that cannot be read. {error}")
        if shared := shared_figures(leftovers, _EXTRA_FIGURES):
            for number, sheet in pages.each("Comparing the sheets", sorted(shared)):
                sheet_figures += describe_figures(
                    shared[number], pages[sheet], number, leftovers[number]
                )
        return sheet_figures

    def _places(self, variant: Variant) -> tuple[tuple[Sheet, Box], ...]:
        return tuple((self.sheets[copy.sheet], copy.box) for copy in variant.copies)

    def _legend_on(self, sheet: Sheet) -> Box | None:
        return self._legend[1] if self._legend and self._legend[0] == sheet else None

    def _legend_rows(self) -> list[DiscoveredClass]:
        if self._legend is None:
            return []
        sheet, area = self._legend
        page = self._pages[sheet]
        with naming(sheet.name):  # An error's message then says which sheet it is about.
            return [
                DiscoveredClass(
                    row.name,
                    tuple(Crop(sheet, box, cut_example(page, box, area)) for box in row.symbols),
                    row_name=row.name,
                )
                for row in read_legend(page, area, self._notify, sheet)
            ]

    def _rows_of(self, variants: Sequence[Variant]) -> list[str | None]:
        """Return each variant's row in the legend, or None, by spotting the legend's symbols."""
        if not self.rows:
            return [None] * len(variants)
        spotter = Spotter(self.train(self.rows))
        places: dict[int, dict[int, list[Box]]] = defaultdict(dict)
        for at, variant in enumerate(variants):
            example = variant.examples[0]
            others = [one for one in variant.copies if one.sheet == example.sheet]
            places[example.sheet][at] = [*dict.fromkeys(one.box for one in (example, *others))]
        rows: dict[int, str] = {}
        for number, sheet in self._pages.each("Matching the legend", sorted(places)):
            rows |= match_legend_rows(self._pages[sheet], spotter, places[number])
        return [rows.get(at) for at in range(len(variants))]

    def _with_examples(self, variants: Sequence[Variant]) -> list[tuple[Variant, tuple[Crop, ...]]]:
        """The variants that have a usable example, and repeat no likelier one of another family."""
        wanted = {(copy.sheet, copy.box) for variant in variants for copy in variant.examples}
        numbers = sorted({number for number, _ in wanted})
        crops = {}
        for number, sheet in self._pages.each("Cutting examples", numbers):
            for box in (box for on, box in wanted if on == number):
                # An example that remembers the legend keeps the legend's symbols out of the count.
                image = cut_example(self._pages[sheet], box, self._legend_on(sheet))
                if cropped(working_image(image)) is not None:
                    crops[number, box] = Crop(sheet, box, image)

        kept = []
        inks: list[tuple[int, Ink]] = []
        for variant in variants:
            own = tuple(
                crops[at] for one in variant.examples if (at := (one.sheet, one.box)) in crops
            )
            own_inks = [normalised_ink(crop.image) for crop in own]
            other_families = (ink for family, ink in inks if family != variant.family)
            if own and not any(are_duplicates(own_inks[0], ink) for ink in other_families):
                kept.append((variant, own))
                inks += [(variant.family, ink) for ink in own_inks]
        return kept


def with_labels(classes: Sequence[DiscoveredClass]) -> list[DiscoveredClass]:
    """Name each class after its legend row or, failing that, as "figure 3" or "figure 3b"."""
    sizes = Counter(one.family for one in classes)
    numbers = dict(zip(sizes, count(1)))
    seen: Counter[int | None] = Counter()
    names = []
    for one in classes:
        letter = _letters(seen[one.family]) if sizes[one.family] > 1 else ""
        seen[one.family] += 1
        names.append(one.row_name or f"figure {numbers[one.family]}{letter}")
    labels = unique_names(names, lambda _: None)
    return [replace(one, label=label) for one, label in zip(classes, labels, strict=True)]


def _letters(number: int) -> str:
    """a to z, then aa, bb and so on."""
    return chr(ord("a") + number % 26) * (number // 26 + 1)


def drop_weak_classes(
    classes: Sequence[DiscoveredClass], found: dict[Sheet, Spotted]
) -> list[DiscoveredClass]:
    """Keep the classes that `spot` finds repeatedly. A class with a legend row needs one hit.

    `classes` has the likeliest first. A hit is *taken* if it lies where a likelier class that was
    kept had been mined. The taken hits must be fewer than half of a class's hits, and fewer than
    the places where it was mined itself. Otherwise it mostly counts another class's symbols.
    """
    kept = []
    mined: dict[Sheet, list[Box]] = defaultdict(list)
    for one in classes:
        hits = taken = 0
        for sheet, spotted in found.items():
            own = [hit.box for hit in spotted.hits if hit.counted and hit.label == one.label]
            hits += len(own)
            taken += int(hold_centres(sides(own), sides(mined[sheet])).any(axis=1).sum())
        repeats = hits >= LEAST_COPIES and taken < min(hits / 2, len(one.places))
        if repeats or (hits and one.row_name):
            kept.append(one)
            for sheet, box in one.places:
                mined[sheet].append(box)
    return kept


def totals(sheets: Iterable[Spotted]) -> Counter[str]:
    """Count the hits of each class over all sheets."""
    return Counter(count_hits(hit for sheet in sheets for hit in sheet.hits))
