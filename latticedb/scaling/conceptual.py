"""Conceptual scaling: choosing attributes for a many-valued table, and applying them to rows.

Ganter and Wille, Formal Concept Analysis: Mathematical Foundations (1999), section 1.3.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from latticedb.arrays import Bools, Floats
from latticedb.content import Attribute
from latticedb.errors import InputError, LimitError
from latticedb.messages import counted
from latticedb.scaling.columns import (
    NOT_A_DATE,
    TimeUnit,
    category_name,
    format_value,
    parse_dates,
    parse_numbers,
    spellings,
    time_unit,
)

MAX_SCALED_ATTRIBUTES = 10_000
"""More than this come from a column of names or raw measurements, which nobody means to scale."""
BINS = 4
"""Bins of a numeric column, unless asked otherwise: its quartiles."""
FEW_VALUES = 10
"""Up to this many whole numbers are more likely codes or counts than measurements."""

_NAMES_IN_NOTE = 4
"""A note on how a column was scaled lists its attributes in full if there are no more than this."""

CrossReader: TypeAlias = Callable[[pd.Series], Bools | None]
"""Reads a column of yes/no marks, and gives None for any other column."""


class ScaleKind(StrEnum):
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    INTERORDINAL = "interordinal"
    BINS = "bins"
    YES_NO = "yes-no"
    IGNORE = "ignore"


GRADED = (ScaleKind.ORDINAL, ScaleKind.INTERORDINAL, ScaleKind.BINS)
"""The scales that compare a value with thresholds, which are called *levels*."""


@dataclass(frozen=True)
class Spec:
    """What a user asks for, as `KIND[:DETAIL]` or `COLUMN=KIND[:DETAIL]`.

    The detail is a `count` of levels, or the `levels` themselves: numbers or categories.
    """

    kind: ScaleKind
    count: int | None = None
    levels: tuple[str, ...] = ()


class LevelOrigin(StrEnum):
    """Where a graded column's levels come from."""

    LISTED = "listed"
    """The user gave them, so they say nothing of any row."""
    ROWS = "rows"
    """They are values of rows. The column's values are kept, to replace a level whose row goes."""
    UNRECORDED = "unrecorded"
    """Format 1 kept neither the origin nor the values."""


@dataclass(frozen=True)
class ScaledColumn:
    """How one column is scaled.

    For ordered categories, `order` lists them from the lowest, and their ranks serve as numbers.
    """

    name: str
    kind: ScaleKind
    order: tuple[str, ...] = ()
    origin: LevelOrigin = LevelOrigin.UNRECORDED
    time_unit: TimeUnit | None = None
    """Of a graded column of dates."""


@dataclass(frozen=True)
class Term:
    """The test that one attribute makes of its column: a category, or bounds.

    Bounds are inclusive, except that a bin excludes its `high`.
    """

    name: str
    column: str
    category: str | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Scales:
    """The recipe that turns a table's rows into a context's. Term i decides attribute i."""

    columns: tuple[ScaledColumn, ...]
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
        return [c.name for c in self.columns if c.kind in GRADED and c.origin is LevelOrigin.ROWS]

    def categories(self, column: ScaledColumn) -> list[str]:
        own = (term.category for term in self.terms if term.column == column.name)
        return [*column.order, *filter(None, own)]

    def apply(self, frame: pd.DataFrame, crosses: CrossReader) -> "Scaled":
        """Scale these rows. An unseen category becomes a new, last attribute."""
        cells = {column.name: _cells(frame, column.name) for column in self.columns}
        terms = list(self.terms)
        known = set(self.terms)
        for column in self.columns:
            if column.kind is ScaleKind.NOMINAL:
                own = categories(cells[column.name], self.categories(column))
                cells[column.name] = own
                terms += [term for term in nominal_terms(own) if term not in known]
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
    """Rows that have been scaled.

    `incidence` is rows × `scales.attributes`, and `values` is rows × `scales.measured`. `notes`
    tell the user how each column was read, if the scales have just been chosen or changed.
    """

    scales: Scales
    incidence: Bools
    values: Floats
    notes: tuple[str, ...] = ()


def fit_scales(frame: pd.DataFrame, specs: Iterable[str], crosses: CrossReader) -> Scaled:
    """Choose a scale for each column, by `specs` or else by its cells, and scale the rows."""
    declared = {str(name) for name, dtype in frame.dtypes.items() if dtype == "category"}
    frame = frame.astype("str").rename(columns=str)
    asked = parse_specs(specs, list(frame.columns))
    columns = []
    terms = []
    notes = []
    for name, cells in frame.items():
        spec = asked.get(name) or _choose(cells, asked.get(None), crosses, name in declared)
        if spec.kind is ScaleKind.IGNORE:
            notes.append(f"{name}: ignored")
            continue
        unit = _time_unit([*cells.dropna().unique(), *spec.levels]) if spec.kind in GRADED else None
        order = () if unit or _numeric_levels(spec) else spec.levels
        origin = LevelOrigin.LISTED if spec.levels else LevelOrigin.ROWS
        column = ScaledColumn(name, spec.kind, order, origin, unit)
        its_terms = _terms(column, spec, cells)
        columns.append(column)
        terms += its_terms
        notes.append(_note(column, its_terms, cells))
    scaled = Scales(tuple(columns), tuple(terms)).apply(frame, crosses)
    return replace(scaled, notes=tuple(notes))


def parse_specs(texts: Iterable[str], columns: Sequence[str]) -> dict[str | None, Spec]:
    """The spec of each column that has one, and under None the one for all others."""
    specs: dict[str | None, Spec] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        # A column's name may hold "=" or ":" itself.
        column = max((c for c in columns if text.startswith(f"{c}=")), key=len, default=None)
        if column is None and "=" in text.partition(":")[0]:
            raise InputError(
                f"--scale {text}: there is no column {text.partition('=')[0]!r}. "
                f"The columns are {', '.join(columns)}."
            )
        if column in specs:
            whose = "the whole table" if column is None else f"column {column!r}"
            raise InputError(f"--scale is given twice for {whose}: keep one.")
        specs[column] = _parse(text if column is None else text[len(column) + 1 :])
    return specs


def _parse(text: str) -> Spec:
    word, _, detail = (part.strip() for part in text.partition(":"))
    if word not in list(ScaleKind):
        raise InputError(f"There is no scale {word!r}: choose from {', '.join(ScaleKind)}.")
    kind = ScaleKind(word)
    if not detail:
        return Spec(kind)
    if kind not in GRADED:
        raise InputError(f"The {kind} scale takes no detail: leave out ':{detail}'.")
    if detail.isdecimal():
        if not 2 <= int(detail) <= MAX_SCALED_ATTRIBUTES:
            raise InputError(
                f"{text}: ask for 2 to {MAX_SCALED_ATTRIBUTES:,} levels, "
                f"or list the cuts, as in {kind}:{detail},"
            )
        return Spec(kind, count=int(detail))
    levels = tuple(filter(None, map(str.strip, detail.split(","))))
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{text}: list each level once, as in {kind}:1,5,10.")
    return Spec(kind, levels=levels)


def _choose(cells: pd.Series, general: Spec | None, crosses: CrossReader, declared: bool) -> Spec:
    """The scale for a column that has no spec of its own.

    `general`, the spec for the whole table, is used if it can read the column. Otherwise the cells
    decide. `declared` says that the frame gave the column a categorical type.
    """
    missing = cells.isna().to_numpy()
    marks = crosses(cells)
    values = parse_numbers(cells)[~missing]
    is_dated = _time_unit(cells.dropna().unique()) is not None
    is_numeric = len(values) > 0 and not np.isnan(values).any() and not declared
    if general and general.kind in GRADED:
        are_listed = not missing.all() and cells.dropna().isin(general.levels).all()
        fits_levels = is_numeric if _numeric_levels(general) else are_listed
        if fits_levels or (is_dated and not general.levels):
            return general
    elif general and (general.kind is not ScaleKind.YES_NO or marks is not None):
        return general
    # Beside a written "no", an empty cell means "not known", and one attribute cannot say so.
    if marks is not None and not (missing.any() and (~marks & ~missing).any()):
        return Spec(ScaleKind.YES_NO)
    # With no more different values than this, each gets an attribute of its own.
    most_categories = BINS if (values % 1).any() else FEW_VALUES
    if is_numeric and len(np.unique(values)) > most_categories:
        return Spec(ScaleKind.BINS)
    if is_dated and not declared and cells.nunique() > BINS:
        return Spec(ScaleKind.BINS)
    return Spec(ScaleKind.NOMINAL)


def _time_unit(texts: Sequence[str]) -> TimeUnit | None:
    """The unit of these dates or times, or None if any text is neither."""
    unit = time_unit(texts)
    return unit if len(texts) and not np.isnan(parse_dates(texts, unit)).any() else None


def _parsed(column: ScaledColumn, cells: pd.Series) -> Floats:
    return parse_dates(cells, column.time_unit) if column.time_unit else parse_numbers(cells)


def _numeric_levels(spec: Spec) -> bool:
    return not np.isnan(parse_numbers(pd.Series(spec.levels, dtype="str"))).any()


def _terms(column: ScaledColumn, spec: Spec, cells: pd.Series) -> list[Term]:
    name = column.name
    if column.kind is ScaleKind.YES_NO:
        return [Term(name, name)]
    if column.kind is ScaleKind.NOMINAL:
        return nominal_terms(categories(cells))
    if column.kind is ScaleKind.BINS and column.order:
        raise InputError(f"Bins of {name!r} are cut at numbers: use ordinal for categories.")
    return graded_terms(column, _levels(column, spec, graded_values(column, cells)).tolist())


def graded_terms(column: ScaledColumn, levels: list[float]) -> list[Term]:
    """The attributes of an ordinal, interordinal or binned column with these sorted levels."""
    name = column.name
    if column.kind is ScaleKind.BINS:
        return [_bin(column, low, high) for low, high in pairwise([None, *levels, None])]
    texts = column.order or [format_value(level, column.time_unit) for level in levels]
    named = list(zip(levels, texts, strict=True))
    terms = [Term(f"{name}>={text}", name, low=level) for level, text in named]
    if column.kind is ScaleKind.INTERORDINAL:
        terms += [Term(f"{name}<={text}", name, high=level) for level, text in named]
    return terms


def _levels(column: ScaledColumn, spec: Spec, values: Floats) -> Floats:
    """A graded column's levels: those listed, or else quantiles, or else every value."""
    if column.order:
        return np.arange(len(column.order), dtype=float)
    if spec.levels:
        return np.unique(_parsed(column, pd.Series(spec.levels)))
    values = np.sort(values[~np.isnan(values)])
    count = spec.count or (BINS if column.kind is ScaleKind.BINS else None)
    if count is None or not len(values):
        return np.unique(values)
    # Cuts are values that occur, so that names stay as short as the user's own numbers.
    starts = values[np.arange(count) * len(values) // count]
    if column.kind is not ScaleKind.BINS:
        return np.unique(starts)
    # Where most rows share the least value, the next one still gets a bin of its own.
    above = values[values > values[0]]
    return np.unique(np.maximum(starts[1:], above[0])) if len(above) else above


def _bin(column: ScaledColumn, low: float | None, high: float | None) -> Term:
    name = column.name
    shown = partial(format_value, unit=column.time_unit)
    if high is None:
        text = f"{name} is given" if low is None else f"{name}>={shown(low)}"
    else:
        text = ("" if low is None else f"{shown(low)}<=") + f"{name}<{shown(high)}"
    return Term(text, name, low=low, high=high)


def _note(column: ScaledColumn, terms: list[Term], cells: pd.Series) -> str:
    """A line that tells the user how the column was scaled."""
    names = [term.name for term in terms]
    shown = names if len(names) <= _NAMES_IN_NOTE else [*names[:2], "…", names[-1]]
    note = f"{column.name}: {column.kind}, {counted(len(names), 'attribute')}"
    if column.kind is not ScaleKind.YES_NO and names:
        note += f" ({', '.join(shown)})"
    words = cells[np.isnan(parse_numbers(cells))].dropna()
    if column.kind is ScaleKind.NOMINAL and 0 < 2 * len(words) < cells.count():
        note += f"; {words.iloc[0]!r} is not a number"
    if column.kind is not ScaleKind.YES_NO and (empty := int(cells.isna().sum())):
        note += f"; none for the {counted(empty, 'empty cell')}"
    return note


def categories(cells: pd.Series, known: Sequence[str] = ()) -> pd.Series:
    """The cells, with one spelling for each category."""
    codes, texts = pd.factorize(cells.array)  # A missing value has the code -1.
    given = [category_name(text) for text in texts]
    spelt = spellings(given, known)
    names = pd.array([spelt[name] for name in given], "str")
    return pd.Series(names.take(codes, allow_fill=True), cells.index, name=cells.name)


def nominal_terms(cells: pd.Series) -> list[Term]:
    """An attribute for each category: first the numbers by value, and then the words."""
    names = np.sort(np.asarray(cells.array.unique().dropna(), object))
    by_value = names[np.argsort(parse_numbers(names), kind="stable")]
    return [Term(f"{cells.name}={name}", cells.name, category=name) for name in by_value]


def graded_values(column: ScaledColumn, cells: pd.Series) -> Floats:
    """The cells as numbers, dates or ranks. A cell that cannot be read raises an error."""
    if column.order:
        places = {name: rank for rank, name in enumerate(column.order)}
        ranks = categories(cells, column.order).map(places)
        values: Floats = ranks.to_numpy(dtype=float, na_value=np.nan)
        remedy = f"is not among {', '.join(column.order)}. Correct it, or list it in --scale"
    elif column.time_unit:
        values = _parsed(column, cells)
        remedy = NOT_A_DATE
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


def _values(
    column: ScaledColumn, cells: pd.Series, crosses: CrossReader
) -> pd.Series | Floats | Bools:
    """The cells in the form that `holds` tests for this column's kind of scale."""
    if column.kind is ScaleKind.NOMINAL:
        return cells.astype("category")
    if column.kind is not ScaleKind.YES_NO:
        return graded_values(column, cells)
    marks = crosses(cells)
    if marks is None:
        firsts = cells.drop_duplicates()
        wrong = np.array([crosses(firsts.iloc[[at]]) is None for at in range(len(firsts))])
        remedy = f"is not yes or no. Correct it, or build with --scale {column.name}=nominal"
        _refuse(firsts, wrong if wrong.any() else ~wrong, remedy)
    return marks


def holds(term: Term, kind: ScaleKind, values: pd.Series | Floats | Bools) -> Bools:
    """Which of a column's values pass the term's test."""
    if kind is ScaleKind.YES_NO:
        return np.asarray(values, bool)
    if kind is ScaleKind.NOMINAL:
        return np.asarray(values == term.category)
    low = -np.inf if term.low is None else term.low
    high = np.inf if term.high is None else term.high
    return np.asarray(
        (values >= low) & (values < high if kind is ScaleKind.BINS else values <= high)
    )


def _refuse(cells: pd.Series, wrong: Bools, remedy: str) -> None:
    """Raise an error that names the first of the `wrong` cells, if there is one."""
    if wrong.any():
        at = int(wrong.argmax())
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
