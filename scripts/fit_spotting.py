"""Fit the weights of latticedb/spotting/odds.py, by logistic regression.

    python -m scripts.fit_spotting DATA

It learns from composed sheets and from every other sheet of each printed set, as drawn and as a
scan, and prints the weights. The other sheets, and all the sketches, have no part in it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from latticedb.arrays import Floats
from latticedb.classify.training import train
from latticedb.demo.sheet import compose_sheet
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.formats.samples import Pictures
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import covered, overlaps, sides
from latticedb.spotting.odds import WEIGHTS
from latticedb.spotting.overlaps import settle
from latticedb.spotting.scoring import LEAST_OVERLAP
from latticedb.spotting.sheets import Page
from latticedb.spotting.spotter import Spotter
from scripts.benchmark_spotting import SETS, Case, SheetSet, dark_scan

# What the manual promises holds whether or not these few sheets put it to the test.
BOUNDS = {
    "perfect": (None, None),
    "speckled": (None, None),
    "missing, speckled": (None, None),
    "other size": (None, -25),  # a cut example keeps its size
    "odd size": (-3, 0),  # a loose one is found at any
    "writing": (-4, -2),  # writing inside a symbol does not lose it
    "extra": (None, -25),  # a shape that only contains a symbol is not counted
    "plain overrun": (None, -8),  # nor is a table's cell
    "small": (None, -15),  # nor are specks and letters, which fit anything
    "closed up": (None, -4),  # nor blots
}
_HOPELESS = -9.0  # log odds; worse matches teach nothing
_MOST_SHEETS = 4  # of a set
_SCAN, _STRANGER = 0.3, 0.05  # weights: scans are rarer, and most symbols have an example
_SHRINKAGE = 0.3  # on each squared weight, for terms of unit deviation


def cases(data: Path) -> Iterator[tuple[Spotter, Case]]:
    names = tuple(SYMBOLS)
    library = Spotter(train(Pictures(names, names, tuple(map(draw_symbol, names))), TrainOptions()))
    for seed in (5, 6):
        sheet, truth = compose_sheet(seed=seed)
        yield library, Case("", Page(sheet), truth, [])
    for sheets in (SheetSet(data, name) for name in SETS if not name.startswith("hand")):
        # Counted from the last, so that kicad's is the sheet that its legend was cut from.
        studied = [*sheets.truth][::-2][:_MOST_SHEETS]
        for spotter, own in sheets.spotters:
            yield from ((spotter, sheets.case(name)) for name in own if name in studied)


def observations(spotter: Spotter, case: Case) -> Iterator[tuple[list[float], bool, float]]:
    """Terms, whether the match is right, and its weight. Parts of true symbols are left out."""
    searched = spotter.search(case.page)
    odds, weight = searched.odds(_HOPELESS), _SCAN if searched.usual.speckled else 1.0
    matches = sorted(odds, key=lambda match: -odds[match])
    true = sides([hit.box for hit in case.truth])
    free = [one for one in matches if case.heeds(one.box) and covered(one.box, true).max() < 0.35]
    chosen = [(match, False, weight) for match in settle(free[:400])]
    for hit, shared in zip(case.truth, overlaps(true, [one.box for one in matches]), strict=True):
        here = [matches[at] for at in np.flatnonzero(shared >= LEAST_OVERLAP)]
        # The best of the wrong classes shows how a symbol without an example would fit.
        best = {match.template.label == hit.label: match for match in here[::-1]}
        chosen += [
            (one, right, weight * (1 if right else _STRANGER)) for right, one in best.items()
        ]
    for match, right, share in chosen:
        terms = searched.usual.terms(match)
        yield [terms[name] for name in WEIGHTS], right, share


def fit(terms: Floats, right: Floats, shares: Floats) -> Floats:
    penalties = _SHRINKAGE * terms.var(axis=0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = terms @ weights
        value = shares @ (np.logaddexp(0, odds) - right * odds) + penalties @ weights**2
        return value, terms.T @ (shares * (expit(odds) - right)) + 2 * penalties * weights

    bounds = [BOUNDS.get(name, (None, 0)) for name in WEIGHTS]
    return np.asarray(minimize(loss, np.array([*WEIGHTS.values()]), jac=True, bounds=bounds).x)


def main() -> None:
    rows = [
        row
        for seed, (spotter, case) in enumerate(cases(Path(sys.argv[1])))
        for sheet in (case, case.scanned(dark_scan, 100 + seed))
        for row in observations(spotter, sheet)
    ]
    for name, weight in zip(WEIGHTS, fit(*map(np.array, zip(*rows, strict=True))), strict=True):
        print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    main()
