"""Taking out of a table's scales the values of rows that have gone."""

from itertools import groupby

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.scaling.conceptual import (
    GRADED,
    Origin,
    Scaled,
    ScaledColumn,
    ScaleKind,
    Scales,
    Term,
    graded_terms,
    holds,
)


def forget(old: Scaled, new: Scaled) -> Scaled:
    """`new` without the categories and levels that only rows of `old` had.

    Whatever attribute a row has afterwards is true of it.
    """
    crosses = dict(zip(new.scales.terms, new.incidence.T, strict=True))
    columns = {column.name: column for column in new.scales.columns}
    kept: dict[Term, Bools] = {}
    # The terms of a graded column stand together. Later categories of others may not.
    for name, run in groupby(new.scales.terms, lambda term: term.column):
        column, terms = columns[name], list(run)
        if column.kind is ScaleKind.NOMINAL:
            kept |= {term: crosses[term] for term in terms if crosses[term].any()}
        elif column.kind in GRADED and not column.order and column.origin is not Origin.LISTED:
            values = _values(column, new)
            levels = sorted(term.low for term in terms if term.low is not None)
            for term in graded_terms(column, _moved(levels, _values(column, old), values)):
                kept[term] = crosses[term] if term in crosses else holds(term, column.kind, values)
        else:
            kept |= {term: crosses[term] for term in terms}
    changed = dict.fromkeys(term.column for term in crosses if term not in kept)
    notes = [f"{name}: took the values that no row has now out of its scale." for name in changed]
    notes += [
        f"{column.name}: its values were not stored, so a cut may still equal a removed one. "
        "Build the lattice again from its table to be sure."
        for column in new.scales.columns
        if column.kind in (ScaleKind.BINS, ScaleKind.ORDINAL)
        and column.origin is Origin.UNRECORDED
        and not column.order
    ]
    return Scaled(
        Scales(new.scales.columns, tuple(kept)),
        np.column_stack([np.empty((len(new.incidence), 0), bool), *kept.values()]),
        new.values,
        tuple(notes),
    )


def _moved(levels: list[float], before: Floats, after: Floats) -> list[float]:
    """A lost level rises to the least value left below the next one, so that no row changes sides.

    If there is no such value, it goes.
    """
    left = np.unique(after[~np.isnan(after)])
    moved = np.array(levels, float)
    lost = np.isin(moved, before) & ~np.isin(moved, left)
    least = np.append(left, np.inf)[np.searchsorted(left, moved)]
    stays = ~lost | (least < np.append(moved[1:], np.inf))
    return [float(level) for level in np.where(lost, least, moved)[stays]]


def _values(column: ScaledColumn, rows: Scaled) -> Floats:
    """Where values were not kept, a row stands at the highest level that it reaches."""
    if column.origin is Origin.ROWS:
        return rows.values[:, rows.scales.measured.index(column.name)]
    lows, highs = np.full((2, len(rows.incidence)), np.nan)
    for term, has in zip(rows.scales.terms, rows.incidence.T, strict=True):
        if term.column == column.name:
            lows[has] = np.fmax(lows[has], -np.inf if term.low is None else term.low)
            highs[has] = np.fmin(highs[has], np.inf if term.high is None else term.high)
    # An interordinal scale shows which rows lie exactly on a level.
    return np.where(lows == highs, lows, np.nan) if column.kind is ScaleKind.INTERORDINAL else lows
