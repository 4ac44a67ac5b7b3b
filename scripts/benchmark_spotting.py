"""Spotting on whole sheets, with the same settings for every set.

    python -m scripts.benchmark_spotting DATA [accuracy] [baseline] [shift] [a0] [--sets NAME...]
        [--left-out LEFT_OUT.json] [--released PYTHON]

DATA is laid out as docs/data.md says. With the file that scripts/fit_spotting.py writes, each set
is scored by weights that were fitted without it. Times are CPU seconds on one thread. PYTHON is
an interpreter with an earlier version installed, which `a0` then times too.
"""

import argparse
import io
import json
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import pikepdf
from threadpoolctl import threadpool_limits

from latticedb.spotting.boxes import Hit
from latticedb.spotting.evaluation import Score, pair_up, score_hits
from latticedb.spotting.scoring.score import WEIGHTS, Terms
from latticedb.spotting.sheets import open_page
from latticedb.spotting.template_matching import SheetSearch
from scripts.drawing_sets import SETS, VECTOR, Case, DrawingSet
from scripts.measuring import cpu_seconds
from scripts.template_matching import above, best_threshold, correlation_peaks

SURE = 0.9
A0 = 3370, 2384  # points
SHIFTS = 0, 0.37, 1  # points, across and down


@dataclass
class Tally:
    """The hits and the truth of one set in one form, by sheet."""

    hits: dict[str, list[Hit]] = field(default_factory=dict)
    truth: dict[str, list[Hit]] = field(default_factory=dict)
    seconds: float = 0.0

    def add(self, case: Case, hits: list[Hit], seconds: float) -> None:
        self.hits[case.name] = [hit for hit in hits if case.heeds(hit.box)]
        self.truth[case.name] = case.truth
        self.seconds += seconds

    def __str__(self) -> str:
        counted = {name: [hit for hit in on if hit.counted] for name, on in self.hits.items()}
        sure = {name: [hit for hit in on if hit.confidence >= SURE] for name, on in counted.items()}
        right = sum(len(pair_up(on, self.truth[name])) for name, on in sure.items())
        score = score_hits(counted, self.truth).total
        listed = score_hits(self.hits, self.truth).total
        return (
            f"{_formatted(score)}  {self.seconds / len(self.hits):.2f} s a sheet; "
            f"{right} of {sum(map(len, sure.values()))} at {SURE} are right; "
            f"{listed.found - score.found} doubtful, with which {listed.right} are held"
        )


def _formatted(score: Score) -> str:
    return f"F1 {score.f1:.3f} ({score.right} right of {score.found} found, {score.true} true)"


def accuracy(drawings: DrawingSet, left_out: Mapping[str, Terms]) -> None:
    """Each sheet is searched once, and scored with the product's weights and with the others."""
    weights: dict[str, Terms] = {"as shipped": WEIGHTS}
    if drawings.maker in left_out:
        weights["left out"] = left_out[drawings.maker]
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    for spotter, names in drawings.spotters():
        for drawn in map(drawings.case, names):
            for form in drawings.forms:
                case = form(drawn)
                start = cpu_seconds()
                search = SheetSearch(spotter.bank, case.page)
                for fitted, own in weights.items():
                    hits = spotter.hits(search, weights=own)
                    tallies[form.__name__, fitted].add(case, hits, cpu_seconds() - start)
    for (form_name, fitted), tally in tallies.items():
        print(f"{drawings.name:10} {form_name:9} {fitted:10} {tally}", flush=True)


def baseline(drawings: DrawingSet) -> None:
    """Correlation, with the threshold and the sizes of loose examples chosen in hindsight."""
    tally = Tally()
    for case, examples in drawings.cases_with_pictures():
        start = cpu_seconds()
        peaks = correlation_peaks(case.page.colours, examples)
        tally.add(case, peaks, cpu_seconds() - start)
    threshold = best_threshold(tally.hits, tally.truth)
    score = score_hits(above(tally.hits, threshold), tally.truth).total
    seconds = tally.seconds / len(tally.hits)
    print(
        f"{drawings.name:10} correlation over {threshold:.3f} {_formatted(score)}  {seconds:.1f} s"
    )


def shift(drawings: DrawingSet) -> None:
    """The count on a vector set's first page, as the drawing is moved on it."""
    if drawings.name not in VECTOR:
        return
    spotter = next(drawings.spotters())[0]
    counts = []
    for points in SHIFTS:
        with pikepdf.open(_first_file(drawings)) as document:
            document.pages[0].contents_add(f"1 0 0 1 {points} {points} cm ".encode(), prepend=True)
            document.save(file := io.BytesIO())
        counts.append(len(spotter.spot(open_page(file.getvalue()))))
    print(f"{drawings.name:10} counts {counts} when moved by {SHIFTS} points", flush=True)


def a0(drawings: DrawingSet, released: Path | None) -> None:
    """The time of the whole command, on an A0 page that is filled with copies of a vector sheet."""
    if drawings.name not in ("odrive", "lettered"):
        return
    with tempfile.TemporaryDirectory() as name:
        sheet = Path(name) / "a0.pdf"
        write_a0(_first_file(drawings), sheet)
        seconds = _seconds_to_spot(Path(sys.executable), drawings, sheet)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        print(f"{drawings.name:10} A0: {seconds:.1f} s, peak {peak:.2f} GB", flush=True)
        if released:
            before = _seconds_to_spot(released, drawings, sheet)
            print(f"{drawings.name:10} released: {before:.1f} s, ratio {seconds / before:.2f}")


def _seconds_to_spot(python: Path, drawings: DrawingSet, sheet: Path) -> float:
    """The CPU time of `spot`, after a run on a small sheet has compiled what it needs."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str | Path) -> None:
            command = [python.absolute(), "-m", "latticedb", "--store", "store.db", *arguments]
            subprocess.run(command, check=True, capture_output=True, cwd=folder)

        own = drawings.folder.absolute()
        run("train", "symbols", own / "sheets", "--boxes", own / "legend.csv")
        run("spot", "symbols", _first_file(drawings).absolute())
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run("spot", "symbols", sheet, "--totals")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_a0(source: Path, target: Path) -> None:
    with pikepdf.open(source) as original, pikepdf.new() as document:
        form = document.copy_foreign(original.pages[0].as_form_xobject())
        box = pikepdf.Matrix(form.get("/Matrix", pikepdf.Matrix())).transform(
            pikepdf.Rectangle(original.pages[0].mediabox)
        )
        page = document.add_blank_page(page_size=A0)
        for x in range(0, A0[0] - int(box.width) + 1, int(box.width)):
            for y in range(0, A0[1] - int(box.height) + 1, int(box.height)):
                page.add_overlay(form, pikepdf.Rectangle(x, y, x + box.width, y + box.height))
        document.save(target)


def _first_file(drawings: DrawingSet) -> Path:
    return min((drawings.folder / "sheets").iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help="accuracy, baseline, shift, a0")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--left-out", type=Path)
    parser.add_argument("--released", type=Path)
    arguments = parser.parse_args()
    left_out = json.loads(arguments.left_out.read_text()) if arguments.left_out else {}
    parts: dict[str, Callable[[DrawingSet], None]] = {
        "accuracy": lambda drawings: accuracy(drawings, left_out),
        "baseline": baseline,
        "shift": shift,
        "a0": lambda drawings: a0(drawings, arguments.released),
    }
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in arguments.sets:
            for part in arguments.parts or parts:
                parts[part](DrawingSet(arguments.data, name))


if __name__ == "__main__":
    main()
