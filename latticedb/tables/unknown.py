"""Out-of-distribution detection: a row is *unknown* if its answer hinges on a strange value.

A value is strange if it is unlike any example's (ranges.py). In a column that the model hardly
uses, or that this row's other values overrule, it does no harm. So typical values are put in its
place, and the row is unknown only if they change the prediction.
"""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.scaling.columns import Column
from latticedb.tables.model import RuleModel

# Typical values matter if some of them move this much probability to other classes. In regression,
# they matter if they move the prediction by this share of its interval's width.
_MIN_CHANGE = 0.3
# Rows whose variants are classified at once, which bounds memory.
_ROWS_AT_ONCE = 1000
# More causes would bury the first.
_MOST_CAUSES = 3


def unknown_cells(model: RuleModel, features: Floats) -> Bools:
    """Rows × columns: the cells for which each row is unknown. Most rows have none."""
    used = np.isin(np.arange(features.shape[1]), model.rules.scale.features)
    strange = model.ranges.strange(features) & used
    # With no ordinary value in any column that the rules use, a row has nothing to go by.
    has_ordinary_value = (used & ~strange & ~np.isnan(features)).any(axis=1)
    tried = np.flatnonzero(strange.any(axis=1) & has_ordinary_value)
    for start in range(0, len(tried), _ROWS_AT_ONCE):
        rows = tried[start : start + _ROWS_AT_ONCE]
        strange[rows] &= _changes(model, features[rows], strange[rows])[:, None] > _MIN_CHANGE
    return strange | np.isnan(features).all(axis=1, keepdims=True)


def why_unknown(model: RuleModel, columns: Sequence[Column], features: Floats, cells: Bools) -> str:
    """For one row, and its `unknown_cells`: the causes that matter most."""
    if np.isnan(features).all():
        return "Unknown: the row is empty, so the answer is only a guess."
    places = np.flatnonzero(cells)
    alone = places[:, None] == np.arange(len(features))
    changes = _changes(model, np.tile(features, (len(places), 1)), alone)
    causes = []
    for at in places[np.argsort(-changes, kind="stable")][:_MOST_CAUSES]:
        column = columns[at]
        if column.categories is not None:
            causes.append(f"No example has this {column.name}.")
        else:
            value, low, high = map(
                column.format, (features[at], model.ranges.lows[at], model.ranges.highs[at])
            )
            causes.append(f"Its {column.name} is {value}; the examples have {low} to {high}.")
    return " ".join(["Unknown: the answer relies on a value unlike any example's.", *causes])


def _changes(model: RuleModel, features: Floats, replaced: Bools) -> Floats:
    """For each row, the most that typical values in the `replaced` cells change its prediction."""
    typical = model.ranges.typical
    variants = np.where(replaced[:, None], typical, features[:, None]).reshape(-1, typical.shape[1])
    shape = (len(features), len(typical), -1)
    if model.interval is None:
        moved = (
            model.probabilities(variants).reshape(shape) - model.probabilities(features)[:, None]
        )
        return np.asarray(np.abs(moved).sum(axis=2).max(axis=1) / 2)
    moved = model.scores(variants).reshape(shape) - model.scores(features)[:, None]
    width = max(model.interval[1] - model.interval[0], 10.0**-model.decimals)
    return np.asarray(np.abs(moved).max(axis=(1, 2)) / width)
