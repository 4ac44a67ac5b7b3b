"""Evaluation of spotting against true boxes: precision, recall and F1.

A hit is right if it has the class of a true box and an intersection over union of 0.5 or more with
it, as in Everingham and others, "The PASCAL Visual Object Classes (VOC) Challenge", IJCV 88, 2010.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from latticedb.content import Content
from latticedb.messages import Notify, Progress, silent, some, to_stderr
from latticedb.spotting.box_tables import boxes_by_sheet, read_boxes
from latticedb.spotting.boxes import Hit, overlaps
from latticedb.spotting.sheets import list_sheets
from latticedb.spotting.spotter import Spotter

LEAST_OVERLAP = 0.5  # intersection over union, from which a hit lies on a true box


def pair_up(hits: Sequence[Hit], truth: Sequence[Hit]) -> dict[int, int]:
    """Map the index of each right hit to that of its true box.

    Surer hits choose first, and each true box is paired at most once.
    """
    shared = overlaps([hit.box for hit in hits], [true.box for true in truth])
    labels = np.array([true.label for true in truth], dtype=object)
    pairs: dict[int, int] = {}
    for index in sorted(range(len(hits)), key=lambda index: -hits[index].confidence):
        row = np.where(labels == hits[index].label, shared[index], 0)
        if row.max(initial=0) >= LEAST_OVERLAP:
            pairs[index] = int(row.argmax())
            shared[:, pairs[index]] = 0
    return pairs


@dataclass(frozen=True)
class Score:
    """Of the `found` hits, `right` pair with one of the `true` boxes."""

    right: int
    found: int
    true: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: int, found: int, true: int) -> "Score":
        precision = right / max(found, 1)
        recall = right / max(true, 1)
        f1 = 2 * right / max(found + true, 1)
        return cls(right, found, true, precision, recall, f1)


@dataclass(frozen=True)
class SpottingReport:
    total: Score
    classes: dict[str, Score]
    sheets: dict[str, Score]


def evaluate_spotting(
    content: Content,
    sources: Iterable[Path | str],
    boxes: Path | str,
    *,
    progress: Progress = silent,
    notify: Notify = to_stderr,
) -> SpottingReport:
    """Spot the sheets in these files and folders that the table of boxes names, and score them."""
    sheets = list_sheets(sources)
    listed = read_boxes(boxes, notify=notify)
    truth = boxes_by_sheet(listed, sheets)
    if unlisted := [sheet.short_name for sheet in sheets if sheet not in truth]:
        notify(f"Passed over sheets that {boxes} does not name: {some(unlisted)}.")
    if absent := [name for name in listed if not any(s.answers_to(name) for s in truth)]:
        notify(f"Passed over the boxes on sheets that were not given: {some(absent)}.")
    spotter = Spotter(content)
    hits = {}
    if unknown := {hit.label for on in truth.values() for hit in on} - set(spotter.classes):
        notify(f"These classes have no example, and count as missed: {some(sorted(unknown))}.")
    for done, sheet in enumerate(truth):
        progress("Spotting", done, len(truth))
        hits[sheet.name] = spotter.spot(sheet.open())
    progress("Spotting", len(truth), len(truth))
    return score_hits(hits, {sheet.name: true for sheet, true in truth.items()})


def score_hits(
    hits: Mapping[str, Sequence[Hit]], truth: Mapping[str, Sequence[Hit]]
) -> SpottingReport:
    """Both map a sheet's name to its boxes. Totals are over all boxes, not means of sheets."""
    right: Counter[str] = Counter()
    sheets = {}
    for sheet in {**truth, **hits}:
        these = hits.get(sheet, ())
        true = truth.get(sheet, ())
        pairs = pair_up(these, true)
        right.update(these[index].label for index in pairs)
        sheets[sheet] = Score.of(len(pairs), len(these), len(true))
    found = Counter(hit.label for on_sheet in hits.values() for hit in on_sheet)
    wanted = Counter(box.label for on_sheet in truth.values() for box in on_sheet)
    classes = {
        name: Score.of(right[name], found[name], wanted[name]) for name in sorted(found | wanted)
    }
    return SpottingReport(Score.of(right.total(), found.total(), wanted.total()), classes, sheets)
