"""Erasing removed rows' values from a table's scales, whose attribute names would reveal them."""

from itertools import groupby

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.scaling.conceptual import (
    GRADED,
    LevelOrigin,
    Scaled,
    ScaledColumn,
    ScaleKind,
    Scales,
    Term,
    graded_terms,
    holds,
)


def forget(old: Scaled, new: Scaled) -> Scaled:
    """`new` without the categories and levels that only the removed rows of `old` had.

    Every attribute that a remaining row has afterwards is still true of that row.
    """
    crosses = dict(zip(new.scales.terms, new.incidence.T, strict=True))
    columns = {column.name: column for column in new.scales.columns}
    kept: dict[Term, Bools] = {}
    # A graded column's terms are adjacent, so it is handled in one run. A nominal column may come
    # in several runs, since categories that were added later are at the end.
    for name, run in groupby(new.scales.terms, lambda term: term.column):
        column = columns[name]
        terms = list(run)
        if column.kind is ScaleKind.NOMINAL:
            kept |= {term: crosses[term] for term in terms if crosses[term].any()}
        elif column.kind in GRADED and not column.order and column.origin is not LevelOrigin.LISTED:
            values = _values(column, new)
            levels = sorted(term.low for term in terms if term.low is not None)
            for term in graded_terms(
                column, _replace_lost_levels(levels, _values(column, old), values)
            ):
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
        and column.origin is LevelOrigin.UNRECORDED
        and not column.order
    ]
    return Scaled(
        Scales(new.scales.columns, tuple(kept)),
        np.column_stack([np.empty((len(new.incidence), 0), bool), *kept.values()]),
        new.values,
        tuple(notes),
    )


def _replace_lost_levels(levels: list[float], before: Floats, after: Floats) -> list[float]:
    """The sorted levels, with each value that no row has any more replaced or dropped.

    `before` and `after` are the column's values. A lost level rises to the least remaining value
    above it, so that no row changes sides. It is dropped if that would reach the next level.
    """
    remaining = np.unique(after[~np.isnan(after)])
    moved = np.array(levels, float)
    lost = np.isin(moved, before) & ~np.isin(moved, remaining)
    least = np.append(remaining, np.inf)[np.searchsorted(remaining, moved)]
    stays = ~lost | (least < np.append(moved[1:], np.inf))
    return [float(level) for level in np.where(lost, least, moved)[stays]]


def _values(column: ScaledColumn, rows: Scaled) -> Floats:
    """Each row's value in the column or, if that was not stored, the highest level it reaches."""
    if column.origin is LevelOrigin.ROWS:
        return rows.values[:, rows.scales.measured.index(column.name)]
    lows, highs = np.full((2, len(rows.incidence)), np.nan)
    for term, has in zip(rows.scales.terms, rows.incidence.T, strict=True):
        if term.column == column.name:
            lows[has] = np.fmax(lows[has], -np.inf if term.low is None else term.low)
            highs[has] = np.fmin(highs[has], np.inf if term.high is None else term.high)
    # An interordinal scale shows which rows lie exactly on a level.
    return np.where(lows == highs, lows, np.nan) if column.kind is ScaleKind.INTERORDINAL else lows
