"""Conceptual scaling after Ganter and Wille: choosing attributes for a many-valued table."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.scaling.conceptual_scales import (
    Column,
    CrossReader,
    Origin,
    Scaled,
    Scales,
    Term,
    graded_values,
    nominal_terms,
)
from latticedb.scaling.conceptual_specs import GRADED, Kind, Spec, parse_specs
from latticedb.scaling.numbers import format_number, parse_numbers
from latticedb.words import counted

BINS = 4
# Up to this many whole numbers are more likely codes or counts than measurements.
FEW_VALUES = 10


def fit_scales(frame: pd.DataFrame, specs: Iterable[str], crosses: CrossReader) -> Scaled:
    """Choose a scale for each column, by `specs` or else by its cells, and scale the rows."""
    frame = frame.astype("str").rename(columns=str)
    asked = parse_specs(specs, list(frame.columns))
    columns, terms, notes = [], [], []
    for name, cells in frame.items():
        spec = asked.get(name) or _choose(cells, asked.get(None), crosses)
        if spec.kind is Kind.IGNORE:
            notes.append(f"{name}: ignored")
            continue
        order = () if _numeric_levels(spec) else spec.levels
        column = Column(name, spec.kind, order, Origin.LISTED if spec.levels else Origin.ROWS)
        its_terms = _terms(column, spec, cells)
        columns.append(column)
        terms += its_terms
        notes.append(_note(column, its_terms, cells))
    scaled = Scales(tuple(columns), tuple(terms)).apply(frame, crosses)
    return replace(scaled, notes=tuple(notes))


def _choose(cells: pd.Series, general: Spec | None, crosses: CrossReader) -> Spec:
    """A scale for the whole table applies to the columns that it can read."""
    gaps, marks = cells.isna().to_numpy(), crosses(cells)
    values = parse_numbers(cells)[~gaps]
    numeric = len(values) > 0 and not np.isnan(values).any()
    if general and general.kind in GRADED:
        listed = not gaps.all() and cells.dropna().isin(general.levels).all()
        if numeric if _numeric_levels(general) else listed:
            return general
    elif general and (general.kind is not Kind.YES_NO or marks is not None):
        return general
    # Beside a written "no", a gap means "not known", and one attribute could not say so.
    if marks is not None and not (gaps.any() and (~marks & ~gaps).any()):
        return Spec(Kind.YES_NO)
    if numeric and len(np.unique(values)) > (BINS if (values % 1).any() else FEW_VALUES):
        return Spec(Kind.BINS)
    return Spec(Kind.NOMINAL)


def _numeric_levels(spec: Spec) -> bool:
    return not np.isnan(parse_numbers(pd.Series(spec.levels, dtype="str"))).any()


def _terms(column: Column, spec: Spec, cells: pd.Series) -> list[Term]:
    name = column.name
    if column.kind is Kind.YES_NO:
        return [Term(name, name)]
    if column.kind is Kind.NOMINAL:
        return nominal_terms(cells)
    if column.kind is Kind.BINS and column.order:
        raise InputError(f"Bins of {name!r} are cut at numbers: use ordinal for categories.")
    return graded_terms(column, _levels(column, spec, graded_values(column, cells)).tolist())


def graded_terms(column: Column, levels: list[float]) -> list[Term]:
    name = column.name
    if column.kind is Kind.BINS:
        return [_bin(name, low, high) for low, high in pairwise([None, *levels, None])]
    named = list(zip(levels, column.order or map(format_number, levels), strict=True))
    terms = [Term(f"{name}>={text}", name, low=level) for level, text in named]
    if column.kind is Kind.INTERORDINAL:
        terms += [Term(f"{name}<={text}", name, high=level) for level, text in named]
    return terms


def _levels(column: Column, spec: Spec, values: Floats) -> Floats:
    if column.order:
        return np.arange(len(column.order), dtype=float)
    if spec.levels:
        return np.unique(parse_numbers(pd.Series(spec.levels)))
    values = np.sort(values[~np.isnan(values)])
    count = spec.count or (BINS if column.kind is Kind.BINS else None)
    if count is None or not len(values):
        return np.unique(values)
    # Cuts are values that occur, so that names stay as short as the user's own numbers.
    starts = values[np.arange(count) * len(values) // count]
    if column.kind is not Kind.BINS:
        return np.unique(starts)
    # Where most rows share the least value, the next one still gets a bin of its own.
    above = values[values > values[0]]
    return np.unique(np.maximum(starts[1:], above[0])) if len(above) else above


def _bin(name: str, low: float | None, high: float | None) -> Term:
    if high is None:
        text = f"{name} is given" if low is None else f"{name}>={format_number(low)}"
    else:
        text = ("" if low is None else f"{format_number(low)}<=") + f"{name}<{format_number(high)}"
    return Term(text, name, low=low, high=high)


def _note(column: Column, terms: list[Term], cells: pd.Series) -> str:
    names = [term.name for term in terms]
    shown = names if len(names) <= BINS else [*names[:2], "…", names[-1]]
    note = f"{column.name}: {column.kind}, {counted(len(names), 'attribute')}"
    if column.kind is not Kind.YES_NO and names:
        note += f" ({', '.join(shown)})"
    words = cells[np.isnan(parse_numbers(cells))].dropna()
    if column.kind is Kind.NOMINAL and 0 < 2 * len(words) < cells.count():
        note += f"; {words.iloc[0]!r} is not a number"
    if column.kind is not Kind.YES_NO and (gaps := int(cells.isna().sum())):
        note += f"; none for the {counted(gaps, 'empty cell')}"
    return note
