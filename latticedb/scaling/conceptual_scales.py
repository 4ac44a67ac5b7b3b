"""The recipe that turns rows of a many-valued table into rows of a context."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np
import pandas as pd

from latticedb.arrays import Bools, Floats
from latticedb.errors import InputError, LimitError
from latticedb.scaling.attribute import Attribute
from latticedb.scaling.conceptual_specs import GRADED, Kind
from latticedb.scaling.numbers import parse_numbers

MAX_SCALED_ATTRIBUTES = 10_000

CrossReader: TypeAlias = Callable[[pd.Series], Bools | None]
"""Reads a column of yes/no marks, and gives None for any other column."""


class Origin(StrEnum):
    """Where a graded column's levels come from."""

    LISTED = "listed"
    """The user gave them, so they say nothing of any row."""
    ROWS = "rows"
    """They are values of rows. The column's values are kept, to replace a level whose row goes."""
    UNRECORDED = "unrecorded"
    """Format 1 kept neither the origin nor the values."""


@dataclass(frozen=True)
class Column:
    """`order` lists ordered categories from the lowest; their ranks then serve as numbers."""

    name: str
    kind: Kind
    order: tuple[str, ...] = ()
    origin: Origin = Origin.UNRECORDED


@dataclass(frozen=True)
class Term:
    """An attribute's test of its column. Bounds are inclusive, but for a bin's `high`."""

    name: str
    column: str
    category: str | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Scales:
    """Term i decides attribute i."""

    columns: tuple[Column, ...]
    terms: tuple[Term, ...]

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        ranked = {column.name for column in self.columns if column.order}
        return tuple(
            Attribute(term.name, term.column)
            if term.column in ranked
            else Attribute(term.name, term.column, term.low, term.high)
            for term in self.terms
        )

    @property
    def measured(self) -> list[str]:
        """The columns whose values are kept."""
        return [c.name for c in self.columns if c.kind in GRADED and c.origin is Origin.ROWS]

    def apply(self, frame: pd.DataFrame, crosses: CrossReader) -> "Scaled":
        """Scale these rows. An unseen category becomes a new, last attribute."""
        cells = {column.name: _cells(frame, column.name) for column in self.columns}
        terms, known = [*self.terms], set(self.terms)
        for column in self.columns:
            if column.kind is Kind.NOMINAL:
                terms += [t for t in nominal_terms(cells[column.name]) if t not in known]
        _check_size(terms)
        values = {c.name: (c.kind, _values(c, cells[c.name], crosses)) for c in self.columns}
        incidence = np.empty((len(frame), len(terms)), bool)
        for place, term in enumerate(terms):
            incidence[:, place] = holds(term, *values[term.column])
        kept = [values[name][1] for name in self.measured]
        numbers = np.column_stack([np.empty((len(frame), 0)), *kept])
        return Scaled(Scales(self.columns, tuple(terms)), incidence, numbers)


@dataclass(frozen=True, eq=False)
class Scaled:
    """`incidence` is rows × `scales.attributes`, and `values` is rows × `scales.measured`.

    `notes` say how each column was read, when that was chosen.
    """

    scales: Scales
    incidence: Bools
    values: Floats
    notes: tuple[str, ...] = ()


def categories(cells: pd.Series) -> pd.Series:
    """Programs write 4 as 4.0 once a column has a gap: that is no new category."""
    return cells.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def nominal_terms(cells: pd.Series) -> list[Term]:
    names = categories(cells).dropna().drop_duplicates().sort_values()
    by_value = names.iloc[np.argsort(parse_numbers(names), kind="stable")]
    return [Term(f"{cells.name}={name}", cells.name, category=name) for name in by_value]


def graded_values(column: Column, cells: pd.Series) -> Floats:
    if column.order:
        ranks = categories(cells).map({name: rank for rank, name in enumerate(column.order)})
        values: Floats = ranks.to_numpy(dtype=float, na_value=np.nan)
        remedy = f"is not among {', '.join(column.order)}. Correct it, or list it in --scale"
    else:
        values = parse_numbers(cells)
        remedy = (
            "is not a number. Correct it, or build with the categories in order, as in "
            f"--scale {column.name}=ordinal:low,middle,high"
        )
    _refuse(cells, np.isnan(values) & cells.notna().to_numpy(), remedy)
    return values


def _cells(frame: pd.DataFrame, name: str) -> pd.Series:
    alike = [header for header in frame.columns if str(header).casefold() == name.casefold()]
    if not alike:
        raise InputError(f"The column {name!r} is missing: the lattice was built with it.")
    return frame[name if name in alike else alike[0]].astype("str").rename(name)


def _values(column: Column, cells: pd.Series, crosses: CrossReader) -> pd.Series | Floats | Bools:
    if column.kind is Kind.NOMINAL:
        return categories(cells).astype("category")
    if column.kind is not Kind.YES_NO:
        return graded_values(column, cells)
    marks = crosses(cells)
    if marks is None:
        firsts = cells.drop_duplicates()
        odd = np.array([crosses(firsts.iloc[[at]]) is None for at in range(len(firsts))])
        remedy = f"is not yes or no. Correct it, or build with --scale {column.name}=nominal"
        _refuse(firsts, odd if odd.any() else ~odd, remedy)
    return marks


def holds(term: Term, kind: Kind, values: pd.Series | Floats | Bools) -> Bools:
    if kind is Kind.YES_NO:
        return np.asarray(values, bool)
    if kind is Kind.NOMINAL:
        return np.asarray(values == term.category)
    low = -np.inf if term.low is None else term.low
    high = np.inf if term.high is None else term.high
    return np.asarray((values >= low) & (values < high if kind is Kind.BINS else values <= high))


def _refuse(cells: pd.Series, odd: Bools, remedy: str) -> None:
    if odd.any():
        at = int(odd.argmax())
        raise InputError(
            f"Object {str(cells.index[at])!r}, column {cells.name!r}: {cells.iloc[at]!r} {remedy}."
        )


def _check_size(terms: list[Term]) -> None:
    if len(terms) > MAX_SCALED_ATTRIBUTES:
        counts = pd.Series([term.column for term in terms]).value_counts()
        raise LimitError(
            f"Scaling gives {len(terms):,} attributes, and the limit is {MAX_SCALED_ATTRIBUTES:,}. "
            f"{counts.iloc[0]:,} come from {counts.index[0]!r}: "
            f"try --scale {counts.index[0]}=bins or =ignore."
        )
