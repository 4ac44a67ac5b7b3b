"""The sets of drawings that spotting is fitted and measured on, laid out as docs/data.md says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Grey, Pixels
from latticedb.classify.training import train
from latticedb.formats.images import labelled_pictures, read_image
from latticedb.formats.samples import Pictures
from latticedb.images.copies import kanungo, turned
from latticedb.options import TrainOptions
from latticedb.spotting.box_tables import read_boxes
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.examples import cut_example
from latticedb.spotting.raster.colours import has_dark_paper
from latticedb.spotting.sheets import Page, open_page
from latticedb.spotting.spotter import Spotter

# The names of the sets, by their kind of sheet: vector PDF files, images, generated, and sketched.
VECTOR = "kicad", "odrive", "lettered", "factory"
PICTURES = "feedwater", "garage", "printed", "firealarm", "doors"
GENERATED = "floorplan", "pid"
"""Their examples are loose images."""
SKETCHES = "hand", "hand-10"
"""Both have the same sheets. The second takes its examples from legend-10.csv."""
SETS = *VECTOR, *PICTURES, *GENERATED, *SKETCHES

_OWN_EXAMPLES = "printed", "doors"  # each of their sheets is by another hand
_SKEW = 2.0  # degrees, as of a sheet laid carelessly on a scanner
_DARK_CUT = 0.72  # of the paper's brightness; a scanner that cut at mid-grey would erase grey lines
_SIDE_PER_MARGIN = 50  # a scan's longer side over the margin that keeps its turned corners in view
_PAPER_STEP = 9  # pixels between those whose median is the paper's brightness


class Case(NamedTuple):
    """A sheet with its truth, and the boxes in which a hit counts neither way."""

    name: str
    page: Page
    truth: list[Hit]
    ignored: list[Hit]

    def heeds(self, box: Box) -> bool:
        """Whether a hit with this box is scored."""
        return not any(zone.box.holds_centre(box) for zone in self.ignored)


def as_drawn(case: Case) -> Case:
    return case


def as_png(case: Case) -> Case:
    """Without its strokes and its text."""
    return case._replace(page=Page(case.page.colours))


def as_scan(case: Case) -> Case:
    """Skewed, cut to black and white, and speckled by Kanungo's model."""
    sheet = case.page.pixels
    if has_dark_paper(sheet):  # A screenshot would be printed dark on white first.
        sheet = 255 - sheet
    height, width = sheet.shape
    margin = max(sheet.shape) // _SIDE_PER_MARGIN
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), _SKEW, 1)
    turn[:, 2] += margin

    def moved(hit: Hit) -> Hit:
        corners = np.array([[x, y, 1] for x in (hit.x0, hit.x1) for y in (hit.y0, hit.y1)])
        # Boxes measure from a pixel's corner, and `Box.around` from its middle.
        return Hit(hit.label, *Box.around(corners @ turn.T - 0.5, 0))

    paper = float(np.median(sheet[::_PAPER_STEP, ::_PAPER_STEP]))
    size = width + 2 * margin, height + 2 * margin
    skewed = cv2.warpAffine(sheet, turn, size, borderValue=(paper,))
    cut = np.where(skewed < _DARK_CUT * paper, np.uint8(0), np.uint8(255))
    page = Page(kanungo(cut, np.random.default_rng(0)))
    return Case(case.name, page, [*map(moved, case.truth)], [*map(moved, case.ignored)])


Form = Callable[[Case], Case]
"""A way in which a sheet may reach a user: as it was drawn, as a PNG, or as a scan."""


@dataclass
class DrawingSet:
    """One of the `SETS`, within the `data` folder."""

    data: Path
    name: str

    @property
    def maker(self) -> str:
        """Sets of one maker are left out of a fit together."""
        return self.name.removesuffix("-10")

    @property
    def forms(self) -> list[Form]:
        """The forms in which the set is tried.

        No scan is made of "lettered", since some of its classes differ in colour alone.
        """
        forms: list[Form] = [as_drawn, as_png] if self.name in VECTOR else [as_drawn]
        return forms if self.name == "lettered" else [*forms, as_scan]

    @property
    def folder(self) -> Path:
        return self.data / ("sheets" if self.name in GENERATED else "drawings") / self.maker

    @cached_property
    def truth(self) -> dict[str, list[Hit]]:
        """The true boxes on each sheet, by the sheet's name."""
        return dict(sorted(read_boxes(self.folder / "boxes.csv").items()))

    def case(self, name: str) -> Case:
        ignore = self.folder / "ignore.csv"
        ignored = read_boxes(ignore, "ignored").get(name, []) if ignore.exists() else []
        page = _opened(self.folder / ("" if self.name in GENERATED else "sheets"), name)
        return Case(name, page, self.truth[name], ignored)

    def groups(self) -> Iterator[tuple[list[tuple[Page, Hit]], list[str]]]:
        """The boxes of examples, each on its page, and the sheets to search with them."""
        suffix = self.name.removeprefix(self.maker)  # "-10" or nothing
        legend = read_boxes(self.folder / f"legend{suffix}.csv")
        folder = self.folder / ("legend-sheets" if self.name in SKETCHES else "sheets")
        pages = {name: _opened(folder, name) for name in legend}
        boxes = {name: [(pages[name], hit) for hit in hits] for name, hits in legend.items()}
        if self.name in _OWN_EXAMPLES:
            yield from ((boxes[name], [name]) for name in self.truth)
        else:
            yield [box for own in boxes.values() for box in own], [*self.truth]

    def cases_with_pictures(self) -> Iterator[tuple[Case, list[tuple[str, Pixels]]]]:
        """Each sheet with the labelled pictures of its examples, at the size of their copies."""
        if self.name in GENERATED:
            paths = sorted(self._loose_examples.glob("*/*"))
            loose = [(path.parent.name, read_image(path)) for path in paths]
            for case in map(self.case, self.truth):
                yield case, [*_at_true_sizes(loose, case.truth)]
            return
        for boxes, names in self.groups():
            crops = [(hit.label, on.part(hit.box.within(on.shape)).colours) for on, hit in boxes]
            yield from ((self.case(name), crops) for name in names)

    def spotters(self) -> Iterator[tuple[Spotter, list[str]]]:
        """Each spotter that the set's examples give, with the names of the sheets to search."""
        if self.name in GENERATED:
            examples = labelled_pictures(self._loose_examples, None, print)
            yield Spotter(train(examples, TrainOptions())), [*self.truth]
            return
        for boxes, names in self.groups():
            yield spotter_of(boxes), names

    @property
    def _loose_examples(self) -> Path:
        return self.data / "symbols" / self.name / "train"


def spotter_of(boxes: list[tuple[Page, Hit]]) -> Spotter:
    """Trained on these boxes, each cut from its page."""
    images = tuple(cut_example(page, hit.box) for page, hit in boxes)
    labels = tuple(hit.label for _, hit in boxes)
    names = tuple(map(str, range(len(images))))
    return Spotter(train(Pictures(names, labels, images), TrainOptions()))


def _at_true_sizes(loose: list[tuple[str, Grey]], truth: list[Hit]) -> Iterator[tuple[str, Pixels]]:
    """The examples of the classes on a sheet, each as long as its class's median true box."""
    for label, image in loose:
        lengths = [max(hit.x1 - hit.x0, hit.y1 - hit.y0) for hit in truth if hit.label == label]
        if lengths:
            x, y, width, height = cv2.boundingRect((image < 128).view(np.uint8))
            scale = float(np.median(lengths)) / max(width, height)
            yield label, turned(image[y : y + height, x : x + width], 0, scale)


def _opened(folder: Path, name: str) -> Page:
    """Open a sheet by its name: a file, with "#2" after it for its second page."""
    file, _, page = name.partition("#")
    return open_page(folder / file, int(page or 1) - 1)
