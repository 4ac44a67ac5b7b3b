"""Spotting on whole sheets, with the same default settings for every set.

    python -m scripts.benchmark_spotting DATA [proposals] [accuracy] [baseline] [a0]
        [--sets NAME...] [--development]

DATA is laid out as docs/data.md says. Times are CPU seconds on one thread, compile time apart.
Choose settings with --development, which reads only the first few sheets of each set.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from latticedb import connect
from latticedb.arrays import Grey
from latticedb.classify.training import train
from latticedb.content import Content
from latticedb.formats.images import labelled_pictures, read_image
from latticedb.formats.samples import Pictures
from latticedb.images.copies import kanungo
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import Box, Hit, overlaps
from latticedb.spotting.examples import read_boxes
from latticedb.spotting.ink import dark_on_light, ink_mask
from latticedb.spotting.pieces import find_pieces
from latticedb.spotting.pyramid import levels_of
from latticedb.spotting.scoring import LEAST_OVERLAP, Score, score_hits
from latticedb.spotting.search import find_matches, without_text
from latticedb.spotting.spotter import Spotter, legend_of
from scripts.template_matching import TemplateMatcher, at_best_thresholds

DEVELOPMENT = {"floorplan": 4, "pid": 1}
"""How many sheets, in order of name, may be studied. The rest are held out."""
ANGLE_STEPS = {"floorplan": 15, "pid": 90}
"""Only the baseline is told that piping symbols stand square to the sheet."""
SKEW = 2.0  # degrees, as of a sheet laid carelessly on a scanner
A0 = (9933, 14043)  # pixels at 300 dpi

Boxes = dict[str, list[Hit]]
Damage = Callable[[Grey, np.random.Generator], Grey]


def grey_scan(sheet: Grey, rng: np.random.Generator) -> Grey:
    """A scanner's blur and grain, and dust on one pixel in 500."""
    grey = cv2.GaussianBlur(sheet, (0, 0), 0.8) + 12 * rng.standard_normal(sheet.shape, np.float32)
    dust = rng.random(sheet.shape, np.float32)
    grey[dust < 0.001], grey[dust > 0.999] = 0, 255
    return np.asarray(grey.clip(0, 255), np.uint8)


CONDITIONS: dict[str, Damage | None] = {
    "clean": None,
    "grey scan, 2°": grey_scan,
    "Kanungo, 2°": kanungo,
}


def skewed(sheet: Grey, truth: list[Hit]) -> tuple[Grey, list[Hit]]:
    """Each true box becomes the box around its turned corners."""
    height, width = sheet.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), SKEW, 1)
    paper = float(np.median(sheet[::9, ::9]))
    boxes = []
    for hit in truth:
        corners = np.array([[x, y, 1] for x in (hit.x0, hit.x1) for y in (hit.y0, hit.y1)])
        boxes.append(Hit(hit.label, *Box.around(corners @ turn.T - 0.5, 0)))
    return np.asarray(cv2.warpAffine(sheet, turn, (width, height), borderValue=(paper,))), boxes


@dataclass
class SheetSet:
    data: Path
    name: str
    development_only: bool

    @property
    def training(self) -> Path:
        return self.data / "symbols" / self.name / "train"

    @cached_property
    def examples(self) -> Pictures:
        return labelled_pictures(self.training, None, print)

    @cached_property
    def content(self) -> Content:
        return train(self.examples, TrainOptions())

    @cached_property
    def truth(self) -> Boxes:
        boxes = sorted(read_boxes(self.data / "sheets" / self.name / "boxes.csv").items())
        return dict(boxes[: DEVELOPMENT[self.name]] if self.development_only else boxes)

    def sheets(self, damage: Damage | None = None) -> Iterator[tuple[str, Grey, list[Hit]]]:
        for seed, (name, truth) in enumerate(self.truth.items()):
            sheet = read_image(self.data / "sheets" / self.name / name)
            if damage:
                sheet, truth = skewed(sheet, truth)
                sheet = damage(sheet, np.random.default_rng(seed))
            yield name, sheet, truth

    def run(
        self, spot: Callable[[Grey], list[Hit]], damage: Damage | None = None
    ) -> tuple[Boxes, Boxes, float]:
        """The hits, the truth, and the seconds a sheet."""
        hits, truth, seconds = {}, {}, 0.0
        for name, sheet, true in self.sheets(damage):
            start = time.process_time()
            hits[name], truth[name] = spot(sheet), true
            seconds += time.process_time() - start
        return hits, truth, seconds / len(hits)

    def warm_spotter(self) -> Spotter:
        spotter = Spotter(self.content)
        spotter.spot(next(self.sheets())[1])
        return spotter

    def report(self, what: str, hits: Boxes, truth: Boxes, seconds: float) -> None:
        held_out = list(truth)[DEVELOPMENT[self.name] :]
        unseen = score_hits(*({name: side[name] for name in held_out} for side in (hits, truth)))
        print(
            f"{self.name:10} {what:24} all {_told(score_hits(hits, truth).total)}"
            f"   held out {_told(unseen.total)}   {seconds:.1f} s a sheet",
            flush=True,
        )


def _told(score: Score) -> str:
    return f"F1 {score.f1:.3f} ({score.right} right of {score.found} found, {score.true} true)"


def proposals(sheets: SheetSet) -> None:
    """The share of true boxes that some proposal overlaps, whatever its class."""
    legend = legend_of(sheets.content)
    recalled: dict[str, list[bool]] = {"matches": [], "pieces": []}
    counts = dict.fromkeys(recalled, 0)
    for _, sheet, truth in sheets.sheets():
        levels = levels_of(ink_mask(dark_on_light(sheet)), partial(without_text, legend))
        for way, boxes in (
            ("matches", [match.box for match in find_matches(legend, levels)]),
            ("pieces", [piece.box for piece in find_pieces(levels)]),
        ):
            shared = overlaps([true.box for true in truth], boxes)
            recalled[way].extend(shared.max(axis=1, initial=0) >= LEAST_OVERLAP)
            counts[way] += len(boxes)
    for way, count in counts.items():
        each = count / len(sheets.truth)
        print(f"{sheets.name:10} {way:24} recall {np.mean(recalled[way]):.3f}, {each:.0f} a sheet")


def accuracy(sheets: SheetSet) -> None:
    spotter = sheets.warm_spotter()
    for condition, damage in CONDITIONS.items():
        sheets.report(condition, *sheets.run(spotter.spot, damage))


def baseline(sheets: SheetSet) -> None:
    hits, truth, our_seconds = sheets.run(sheets.warm_spotter().spot)
    sheets.report("LatticeDB", hits, truth, our_seconds)
    matcher = TemplateMatcher(sheets.examples, range(0, 360, ANGLE_STEPS[sheets.name]))
    peaks, truth, seconds = sheets.run(matcher.spot)
    sheets.report("template matching", at_best_thresholds(peaks, truth), truth, seconds)
    print(f"{sheets.name:10} template matching takes {seconds / our_seconds:.1f} times as long")


def a0(sheets: SheetSet) -> None:
    """Copies of the first sheet fill an A0 page, which a new process spots and marks up."""
    _, sheet, true = next(sheets.sheets())
    (height, width), page = sheet.shape, np.full(A0, np.median(sheet), np.uint8)
    truth = []
    for y in range(0, A0[0] - height, height):
        for x in range(0, A0[1] - width, width):
            page[y : y + height, x : x + width] = sheet
            truth += [Hit(t.label, t.x0 + x, t.y0 + y, t.x1 + x, t.y1 + y) for t in true]
    # A fresh server's children inherit none of this process's memory, nor its peak.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, context) as child:
        folder = Path(name)
        cv2.imwrite(str(folder / "a0.png"), page)
        connect(folder / "store.db").train("symbols", sheets.training)
        hits, seconds, peak = child.submit(_spot_file, folder).result()
    score = score_hits({"": hits}, {"": truth}).total
    print(f"{sheets.name:10} {'A0':24} {_told(score)}   {seconds:.0f} s, peak {peak:.2f} GB")


def _spot_file(folder: Path) -> tuple[list[Hit], float, float]:
    (found,) = connect(folder / "store.db").spot("symbols", folder / "a0.png", marked=folder)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return list(found.hits), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


PARTS = {part.__name__: part for part in (proposals, accuracy, baseline, a0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--sets", nargs="+", choices=DEVELOPMENT, default=list(DEVELOPMENT))
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in arguments.sets:
            sheets = SheetSet(arguments.data, name, arguments.development)
            for part in arguments.parts or PARTS:
                PARTS[part](sheets)


if __name__ == "__main__":
    main()
