"""Spotting on whole sheets, with the same default settings for every set.

    python -m scripts.benchmark_spotting DATA [accuracy] [scans] [baseline] [a0] [--sets NAME...]

DATA is laid out as docs/data.md says. Times are CPU seconds on one thread, compile time apart.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from latticedb import connect
from latticedb.arrays import Grey
from latticedb.classify.training import train
from latticedb.formats.images import labelled_pictures
from latticedb.formats.samples import Pictures
from latticedb.images.copies import kanungo
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.cutting import cut_examples
from latticedb.spotting.examples import read_boxes
from latticedb.spotting.scoring import Score, pair_up, score_hits
from latticedb.spotting.sheets import Page, open_page
from latticedb.spotting.spotter import Spotter
from scripts.template_matching import TemplateMatcher, at_best_thresholds

SYNTHETIC = "floorplan", "pid"
SETS = "kicad", "printed", "feedwater", "garage", "hand-10", "hand", *SYNTHETIC
SKEW = 2.0  # degrees, as of a sheet laid carelessly on a scanner
A0 = (9933, 14043)  # pixels at 300 dpi
SURE = 0.9

Boxes = dict[str, list[Hit]]
Damage = Callable[[Grey, np.random.Generator], Grey]


def grey_scan(sheet: Grey, rng: np.random.Generator) -> Grey:
    """A scanner's blur and grain, and dust on one pixel in 500."""
    grey = cv2.GaussianBlur(sheet, (0, 0), 0.8) + 12 * rng.standard_normal(sheet.shape, np.float32)
    dust = rng.random(sheet.shape, np.float32)
    grey[dust < 0.001], grey[dust > 0.999] = 0, 255
    return np.asarray(grey.clip(0, 255), np.uint8)


def dark_scan(sheet: Grey, rng: np.random.Generator) -> Grey:
    """`kanungo` cuts at mid-grey, and so erases grey lines. This scanner is set to keep them."""
    return kanungo(np.where(sheet < 0.72 * np.median(sheet[::9, ::9]), 0, 255).astype("u1"), rng)


SCANS: dict[str, Damage] = {"grey": grey_scan, "mid-grey cut": kanungo, "dark cut": dark_scan}


class Case(NamedTuple):
    """A sheet with its truth, and the boxes in which a hit counts neither way."""

    name: str
    page: Page
    truth: list[Hit]
    ignored: list[Hit]

    def scanned(self, damage: Damage, seed: int) -> "Case":
        """Skewed, on paper large enough to lose nothing. A box is that around its corners."""
        sheet = self.page.pixels
        (height, width), pad = sheet.shape, max(sheet.shape) // 50
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), SKEW, 1)
        turn[:, 2] += pad

        def turned(hit: Hit) -> Hit:
            corners = np.array([[x, y, 1] for x in (hit.x0, hit.x1) for y in (hit.y0, hit.y1)])
            return Hit(hit.label, *Box.around(corners @ turn.T - 0.5, 0))

        size, paper = (width + 2 * pad, height + 2 * pad), float(np.median(sheet[::9, ::9]))
        skewed = np.asarray(cv2.warpAffine(sheet, turn, size, borderValue=(paper,)))
        page = Page(damage(skewed, np.random.default_rng(seed)))
        return Case(self.name, page, [*map(turned, self.truth)], [*map(turned, self.ignored)])

    def heeds(self, box: Box) -> bool:
        return not any(zone.box.holds_centre(box) for zone in self.ignored)


@dataclass
class SheetSet:
    data: Path
    name: str

    @property
    def folder(self) -> Path:
        kind = "sheets" if self.name in SYNTHETIC else "drawings"
        return self.data / kind / self.name.removesuffix("-10")

    @cached_property
    def truth(self) -> Boxes:
        return dict(sorted(read_boxes(self.folder / "boxes.csv").items()))

    def legends(self) -> Iterator[tuple[Pictures, list[str]]]:
        """Examples, and the sheets to search with them. Each printed figure has its own."""
        sheets, legend = self.folder / "sheets", self.folder / "legend.csv"
        if self.name in SYNTHETIC:
            yield (
                labelled_pictures(self.data / "symbols" / self.name / "train", None, print),
                [*self.truth],
            )
        elif self.name == "printed":
            for name in self.truth:
                yield cut_examples(sheets / name, legend, notify=lambda _: None), [name]
        elif self.name.startswith("hand"):
            legend = legend.with_stem(self.name.replace("hand", "legend"))
            yield cut_examples(self.folder / "legend-sheets", legend), [*self.truth]
        else:
            yield cut_examples(sheets, legend), [*self.truth]

    @cached_property
    def spotters(self) -> list[tuple[Spotter, list[str]]]:
        return [(Spotter(train(one, TrainOptions())), names) for one, names in self.legends()]

    def case(self, name: str, damage: Damage | None = None) -> Case:
        ignore = self.folder / "ignore.csv"
        ignored = read_boxes(ignore).get(name, []) if ignore.exists() else []
        page = open_page(self.folder / ("" if self.name in SYNTHETIC else "sheets") / name)
        case = Case(name, page, self.truth[name], ignored)
        return case.scanned(damage, [*self.truth].index(name)) if damage else case

    def run(
        self,
        finders: Sequence[tuple[Callable[[Page], list[Hit]], list[str]]],
        damage: Damage | None = None,
    ) -> tuple[Boxes, Boxes, float]:
        """The hits, the truth, and the seconds a sheet."""
        hits, truth, seconds = {}, {}, 0.0
        for find, names in finders:
            for name in names:
                case, start = self.case(name, damage), time.process_time()
                found = find(case.page)
                seconds += time.process_time() - start
                hits[name], truth[name] = [hit for hit in found if case.heeds(hit.box)], case.truth
        return hits, truth, seconds / len(hits)

    def spot(self, what: str, damage: Damage | None = None) -> None:
        finders = [(partial(one.spot, doubtful=True), names) for one, names in self.spotters]
        hits, truth, seconds = self.run(finders, damage)
        counted = {name: [hit for hit in on if hit.counted] for name, on in hits.items()}
        score, listed = score_hits(counted, truth).total, score_hits(hits, truth).total
        pairs = {name: pair_up(on, truth[name]) for name, on in counted.items()}
        sure = [
            at in pairs[name]
            for name, on in counted.items()
            for at, hit in enumerate(on)
            if hit.confidence >= SURE
        ]
        print(
            f"{self.name:10} {what:18} {_told(score)}  {seconds:.2f} s a sheet;",
            f"{sum(sure)} of {len(sure)} at {SURE} are right;",
            f"{listed.found - score.found} doubtful, with which {listed.right} are held",
            flush=True,
        )


def _told(score: Score) -> str:
    return f"F1 {score.f1:.3f} ({score.right} right of {score.found} found, {score.true} true)"


def accuracy(sheets: SheetSet) -> None:
    spotter, names = sheets.spotters[0]
    spotter.spot(sheets.case(names[0]).page)  # to load the kernels
    sheets.spot("as drawn")


def scans(sheets: SheetSet) -> None:
    for name, damage in SCANS.items():
        sheets.spot(f"scan, {name}", damage)


def baseline(sheets: SheetSet) -> None:
    """Only the baseline is told the angles, and that kicad's second sheet is plotted larger."""

    def finder(examples: Pictures) -> Callable[[Page], list[Hit]]:
        if sheets.name in SYNTHETIC:
            matcher = TemplateMatcher(examples, range(0, 360, 90 if sheets.name == "pid" else 15))
        else:
            scales = {"kicad": (1, 1.39), "hand": (0.8, 1, 1.25)}.get(sheets.folder.name, (1,))
            matcher = TemplateMatcher(
                examples, range(0, 360, 90), scales, mirror=True, per_class=10
            )
        return lambda page: matcher.spot(page.pixels)

    peaks, truth, seconds = sheets.run([(finder(one), names) for one, names in sheets.legends()])
    score = score_hits(at_best_thresholds(peaks, truth), truth).total
    print(
        f"{sheets.name:10} template matching  {_told(score)}  {seconds:.2f} s a sheet", flush=True
    )


def a0(sheets: SheetSet) -> None:
    """Copies of the first sheet fill an A0 page, which a new process spots and marks up."""
    if sheets.name not in SYNTHETIC:
        return
    examples, names = next(sheets.legends())
    case, truth = sheets.case(names[0]), []
    sheet = case.page.pixels
    (height, width), page = sheet.shape, np.full(A0, np.median(sheet), np.uint8)
    for y in range(0, A0[0] - height, height):
        for x in range(0, A0[1] - width, width):
            page[y : y + height, x : x + width] = sheet
            truth += [Hit(t.label, t.x0 + x, t.y0 + y, t.x1 + x, t.y1 + y) for t in case.truth]
    # A fresh server's children inherit none of this process's memory, nor its peak.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, context) as child:
        folder = Path(name)
        cv2.imwrite(str(folder / "a0.png"), page)
        connect(folder / "store.db").train("symbols", examples)
        hits, seconds, peak = child.submit(_spot_file, folder).result()
    score = score_hits({"": hits}, {"": truth}).total
    print(f"{sheets.name:10} {'A0':18} {_told(score)}  {seconds:.0f} s, peak {peak:.2f} GB")


def _spot_file(folder: Path) -> tuple[list[Hit], float, float]:
    (found,) = connect(folder / "store.db").spot("symbols", folder / "a0.png", marked=folder)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return list(found.hits), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


PARTS = {part.__name__: part for part in (accuracy, scans, baseline, a0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in arguments.sets:
            sheets = SheetSet(arguments.data, name)
            for part in arguments.parts or PARTS:
                PARTS[part](sheets)


if __name__ == "__main__":
    main()
