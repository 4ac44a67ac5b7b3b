"""Fit the weights of latticedb/spotting/scoring/score.py, by logistic regression.

    python -m scripts.fit_spotting DATA LEFT_OUT.json

It prints the weights that all the sets give. It also fits once for each set with that set left out,
and writes those weights to the file, for scripts/benchmark_spotting.py to measure with.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from latticedb.spotting.boxes import overlaps, sides
from latticedb.spotting.evaluation import LEAST_OVERLAP
from latticedb.spotting.scoring.non_maximum_suppression import conflict
from latticedb.spotting.scoring.score import WEIGHTS, Terms
from latticedb.spotting.spotter import Spotter
from latticedb.spotting.template_matching import SheetSearch
from scripts.composed_sheets import cluttered_sheets, ruled_sheets, sketches
from scripts.drawing_sets import SETS, SKETCHES, Case, DrawingSet, as_drawn

# Every other weight is a penalty of any size. These bounds keep what the manual promises, whether
# or not a few sets put it to the test.
BOUNDS = {
    "exact copy": (None, None),
    "freehand": (None, None),
    "like sure copies": (0, None),
    "other colour": (-5, 0),  # one class may be drawn in several colours
    "grey for coloured": (-20, -18),  # black among them, but not the grey of the background
    "paler": (None, -18),  # which does not pass for a black symbol either
    "in running text": (None, -6),  # a letter of a word is no symbol
    "writing that decides": (None, -3),  # nor is a box with letters that no class has
    "extra edges": (None, -5.5),  # nor is a whole table a box
    "shrunk": (-6, 0),  # a loose example is found at any size
    "odd size": (-10, 0),
}
_SOFTMAX = "softmax"  # its weight is not fitted
_FITTED = [name for name in WEIGHTS if name != _SOFTMAX]
_RIVALRY = "like a rival", "like a rival's copies"
_MOST_SHEETS = 16  # of a set, in each form
_PART = 0.7  # of a true symbol's ink; a smaller candidate on it loses whatever its score
_WRONG_CLASS = 0.3  # the weight of a wrong candidate on a true symbol, which may also lose to it
_STRANGER = 0.1  # of that weight, for the same candidate as if the symbol had no example
_USUAL_SET = 200  # symbols
_BALANCE = 0.7  # from 0, where every symbol weighs the same, to 1, where every set does
_SKETCH_SHARE = 0.25  # of a set's weight; more would make templates too lenient on ruled sheets
_SHRINKAGE = 1.0  # on each squared weight, for terms of unit deviation


class Observation(NamedTuple):
    terms: Terms
    is_right: bool
    weight: float


def observations(spotter: Spotter, case: Case) -> Iterator[Observation]:
    """Each candidate on a sheet as a weighted training row, right if it lies on a true box."""
    search = SheetSearch(spotter.bank, case.page)
    candidates = [one for one in spotter.candidates(search) if case.heeds(one.box)]
    boxes = sides([one.box for one in candidates])
    on_truth = overlaps(boxes, [hit.box for hit in case.truth]) >= LEAST_OVERLAP
    labels = np.array([hit.label for hit in case.truth])
    right = {one for one, on in zip(candidates, on_truth, strict=True) if one.label in labels[on]}
    for one in candidates:
        if one in right:
            yield Observation(one.terms, True, 1.0)
            continue
        near = (candidates[at] for at in np.flatnonzero(overlaps([one.box], boxes)[0]))
        others = [other for other in near if other is not one and conflict(one, other)]
        true = [other for other in others if other in right]
        if any(one.length < _PART * other.length for other in true):
            continue
        # At most one of a cluster of wrong candidates can become a false hit.
        weight = (_WRONG_CLASS if true else 1.0) / (1 + len(others) - len(true)) ** 0.5
        yield Observation(one.terms, False, weight)
        if true and one.terms.get("writing that decides") == 0:
            alone = one.terms | dict.fromkeys(_RIVALRY, 0.0)
            yield Observation(alone, False, _STRANGER * weight)


def balanced(searched: Sequence[tuple[Spotter, Case]], share: float) -> list[Observation]:
    """The observations of one set in one form, weighted so that no large set rules the fit."""
    factor = share * (_USUAL_SET / sum(len(case.truth) for _, case in searched)) ** _BALANCE
    every = (one for spotter, case in searched for one in observations(spotter, case))
    return [one._replace(weight=factor * one.weight) for one in every]


def of_set(drawings: DrawingSet) -> list[Observation]:
    """The observations of a sample of a set's sheets, in each of its forms."""
    sheets = [(spotter, name) for spotter, names in drawings.spotters() for name in names]
    sample = sheets[:: 1 + (len(sheets) - 1) // _MOST_SHEETS]
    cases = [(spotter, drawings.case(name)) for spotter, name in sample]
    found = []
    for form in drawings.forms:
        is_picture = form is as_drawn and not len(cases[0][1].page.strokes)
        share = (1.0 if is_picture else 0.5) * (_SKETCH_SHARE if drawings.name in SKETCHES else 1.0)
        found += balanced([(one, form(case)) for one, case in cases], share)
    return found


def fit(seen: Sequence[Observation]) -> dict[str, float]:
    """Weighted logistic regression, with an L2 penalty and within `BOUNDS`."""
    terms = np.array([[one.terms.get(name, 0.0) for name in _FITTED] for one in seen])
    right = np.array([one.is_right for one in seen])
    shares = np.array([one.weight for one in seen])
    penalties = _SHRINKAGE * terms.var(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = terms @ weights
        value = shares @ (np.logaddexp(0, log_odds) - right * log_odds) + penalties @ weights**2
        return value, terms.T @ (shares * (expit(log_odds) - right)) + 2 * penalties * weights

    bounds = [BOUNDS.get(name, (None, 0)) for name in _FITTED]
    best = minimize(loss, np.zeros(len(_FITTED)), jac=True, bounds=bounds).x
    return WEIGHTS | dict(zip(_FITTED, best.round(1).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("left_out", type=Path)
    arguments = parser.parse_args()
    seen: dict[str, list[Observation]] = defaultdict(list)
    for name in SETS:
        drawings = DrawingSet(arguments.data, name)
        seen[drawings.maker] += of_set(drawings)
    makers = [*seen]
    seen["composed"] += balanced([*ruled_sheets()], 1.0)
    seen["composed"] += balanced([*cluttered_sheets()], 1.0)
    seen["composed"] += balanced([*sketches(arguments.data)], _SKETCH_SHARE)

    def without(left_out: str) -> dict[str, float]:
        return fit([one for name, own in seen.items() if name != left_out for one in own])

    arguments.left_out.write_text(json.dumps({name: without(name) for name in makers}, indent=1))
    for name, weight in without("").items():
        print(f'    "{name}": {weight},')


if __name__ == "__main__":
    main()
