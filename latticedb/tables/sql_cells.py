"""SQL that parses a table's cells as `classify` does, whether they are typed or still text.

The same text has to run in SQLite and in DuckDB, so it uses plain string functions and no regular
expressions. A column is parsed in *steps*. Each step becomes a common table expression, and maps
new aliases to expressions over the aliases of the step before. The last step gives the column's
value, which is null if it is missing, and a flag that is 1 for a cell which cannot be read.

In this module, `cell` and `trimmed` are SQL expressions: the first for a cell as it stands, and the
second for its text without spaces around it, which is null for a missing value.
"""

import re
import sys
from collections.abc import Collection, Iterable
from decimal import Decimal
from math import floor, isfinite, isnan
from typing import TypeAlias

from latticedb.formats.numbers import is_plain
from latticedb.formats.values import ColumnNotation
from latticedb.scaling.columns import UNSEEN, Column, TimeUnit, parse_dates, spellings, time_unit

Step: TypeAlias = dict[str, str]

UNREADABLE = "_bad"
"""The suffix of the alias that flags a column's unreadable cells."""

_DIGITS = "'0123456789'"
_BETWEEN_DIGITS = "' /.,:+-abcdefghijklmnopqrstuvwxyz'"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A CSV loader may turn a column of these words into Booleans. An engine then prints those as "true"
# and "false", or as 1 and 0.
_BOOLEAN_WORDS = {"true": {"true", "yes", "y", "t"}, "false": {"false", "no", "n", "f"}}
_BOOLEAN_DIGITS = {"true": "1", "false": "0"}
# The most characters in a whole number with just one thousands separator.
_MAX_ONCE_GROUPED_LENGTH = len("999,999")
# The orders in which a date's runs of digits may give its year, month and day. In "dy" and "y" the
# month is written as a name.
_DATE_ORDERS = ("ymd", "dmy", "mdy", "my", "dy", "y")
# The letters for the runs that follow a date: hour, minute ("m" is the month) and second.
_TIME_ORDER = "his"
_CLOCK_RUNS = len(_TIME_ORDER)
_DATE_RUNS = len("ymd") + _CLOCK_RUNS


def identifier(name: str) -> str:
    """Return a quoted identifier."""
    return '"' + name.replace('"', '""') + '"'


def text(value: str) -> str:
    """Return a string literal."""
    return "'" + value.replace("'", "''") + "'"


def number(value: float) -> str:
    """Return a floating-point literal. Without an exponent it would be a DECIMAL."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def threshold(column: Column, cut: float) -> str:
    """Return a cut as a literal that can be compared with the value from `column_steps`.

    A date is a number such as 20240131, and a time of day is its seconds since midnight.
    """
    if column.time_unit in {"D", "s"}:
        return re.sub(r"\D", "", column.format(cut))
    return str(floor(cut)) if column.time_unit else number(cut)


def column_steps(
    column: Column, notation: ColumnNotation, alias: str, codes: Collection[int]
) -> list[Step]:
    """Return the steps that parse a column of the table `input` into `alias` and its flag.

    A category becomes its code if that is among `codes`, and UNSEEN otherwise.
    """
    cell = f"input.{identifier(column.name)}"
    trimmed = _null_if_missing(f"TRIM(CAST({cell} AS VARCHAR))", notation)
    if column.categories is not None:
        return _category_steps(column, notation, trimmed, alias, codes)
    if column.time_unit == "clock":
        return _clock_steps(trimmed, alias)
    if column.time_unit:
        return _date_steps(trimmed, alias, notation, with_time=column.time_unit == "s")
    return _number_steps(cell, trimmed, alias, column.name, notation)


def _category_steps(
    column: Column, notation: ColumnNotation, trimmed: str, alias: str, codes: Collection[int]
) -> list[Step]:
    """Return steps that match a cell by its spelling or, for a number or a date, by its value."""
    assert column.categories is not None
    cases = _spelling_cases(alias, column.categories, codes)
    steps: list[Step] = [{}]
    if notation.kind in {"number", "date"}:
        unit: TimeUnit | None = None
        if notation.kind == "date":
            unit = "clock" if time_unit(column.categories) == "clock" else "s"
        parsed = Column(column.name, time_unit=unit)
        steps = column_steps(parsed, notation, f"{alias}_value", ())
        for code in sorted(codes):
            if value := _category_value(column.categories[code], parsed):
                cases.append(f"WHEN {alias}_value = {value} THEN {code}")
    # The first step takes the cell's text, and the others carry it along.
    steps = [step | {alias: alias if at else trimmed} for at, step in enumerate(steps)]
    to_code = "CASE " + "\n      ".join(cases) + f"\n      ELSE {UNSEEN:.0f} END"
    return [*steps, {alias: to_code, alias + UNREADABLE: "0"}]


def _category_value(category: str, column: Column) -> str | None:
    """Return a literal for the value that `column_steps` would parse from this category's name.

    There is none for a word, or for a number with more digits than a float holds exactly.
    """
    if column.time_unit:
        [moment] = parse_dates([category], column.time_unit).tolist()
        return None if isnan(moment) else threshold(column, moment)
    is_exact = is_plain(category) and len(category) <= sys.float_info.dig
    return number(float(category)) if is_exact and isfinite(float(category)) else None


def _in_list(values: Iterable[str]) -> str:
    return f"IN ({', '.join(map(text, sorted(set(values))))})"


def _null_if_missing(cell: str, notation: ColumnNotation) -> str:
    exact, any_case = notation.missing_spellings()
    tests = [f"{cell} {_in_list(exact)}"]
    if any_case:
        tests.append(f"LOWER({cell}) {_in_list(any_case)}")
    return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {cell} END"


def _without(cell: str, parts: Iterable[str]) -> str:
    for part in parts:
        cell = f"REPLACE({cell}, {text(part)}, '')"
    return cell


def _spelling_cases(cell: str, categories: tuple[str, ...], codes: Collection[int]) -> list[str]:
    """Return WHEN clauses from a cell's text to its code: exact spellings first, then variants."""
    cases = [f"WHEN {cell} IS NULL THEN NULL"]
    cases += [f"WHEN {cell} = {text(categories[code])} THEN {code}" for code in sorted(codes)]
    variants_by_code = {code: _spelling_variants(categories[code]) for code in sorted(codes)}
    read_as = spellings(set().union(*variants_by_code.values()), categories)
    is_boolean = len(categories) <= 2 and all(_boolean(name) for name in categories)
    for code, variants in variants_by_code.items():
        name = categories[code]
        # Variants count only if none could be another category, as with both `red` and `Red`.
        is_unambiguous = all(read_as[variant] == name for variant in variants)
        if is_unambiguous and _is_unique_ignoring_case(name, categories):
            if is_boolean:
                variants |= {_boolean(name), _BOOLEAN_DIGITS[_boolean(name)]}
            lowered = ", ".join(f"LOWER({text(variant)})" for variant in sorted(variants))
            cases.append(f"WHEN LOWER({cell}) IN ({lowered}) THEN {code}")
    return cases


def _is_unique_ignoring_case(name: str, categories: tuple[str, ...]) -> bool:
    return sum(other.casefold() == name.casefold() for other in categories) == 1


def _boolean(name: str) -> str:
    """Return "true" or "false" if a loader could take the word for that, and "" otherwise."""
    return next((value for value, words in _BOOLEAN_WORDS.items() if name.lower() in words), "")


def _spelling_variants(name: str) -> set[str]:
    """Return other ways to write a category.

    For a number these are the ways in which engines print it. Text may differ in case, and may end
    with a full stop.
    """
    if is_plain(name):
        forms = {name, format(Decimal(name).normalize(), "f"), repr(float(name))}
        return forms | {form.replace(".", ",") for form in forms if re.search(r"\.\d\d?$", form)}
    stem = name.removesuffix(".")
    # SQLite changes the case of ASCII letters alone.
    cased = {stem.lower()} if stem.isascii() else {stem, stem.lower(), stem.upper()}
    return cased | {f"{form}." for form in cased}


def _number_steps(
    cell: str, trimmed: str, alias: str, name: str, notation: ColumnNotation
) -> list[Step]:
    """Return steps that strip a number's units, then its thousands separators, and then cast it.

    A cell that is a plain number already is cast at once instead, into the alias `direct`, since
    some engines round a number on its way to text.
    """
    direct = f"{alias}_typed"
    # This is "e-2" for a percentage that stands for a fraction, and is appended to the digits.
    exponent = f"{alias}_share"
    is_castable = _plain_number_test(f"CAST({cell} AS VARCHAR)")
    if notation.decimal == ",":
        # With a decimal comma the text "1.250" means 1250, so only a typed number may be cast.
        is_castable += f" AND LOWER(TYPEOF({cell})) NOT IN ('text', 'varchar')"
    is_percentage = f"{alias} LIKE '%!%%' ESCAPE '!'" if notation.scales_percent(name) else "1 = 0"
    is_readable = f"{direct} IS NOT NULL OR {alias} IS NULL OR {_plain_number_test(alias)}"
    return [
        {
            alias: trimmed,
            direct: f"CASE WHEN {is_castable} THEN CAST({cell} AS DOUBLE PRECISION) END",
        },
        {
            alias: _without_units(alias, notation.unit),
            direct: direct,
            exponent: f"CASE WHEN {is_percentage} THEN 'e-2' ELSE '' END",
        },
        {alias: f"{_without_grouping(alias, notation.decimal)} || {exponent}", direct: direct},
        {
            alias: f"CASE WHEN {direct} IS NOT NULL THEN {direct} WHEN {_plain_number_test(alias)} "
            f"THEN CAST({alias} AS DOUBLE PRECISION) END",
            alias + UNREADABLE: f"CASE WHEN {is_readable} THEN 0 ELSE 1 END",
        },
    ]


def _without_units(cell: str, unit: str) -> str:
    """Strip units, spaces and apostrophes. An accountant's (12) becomes -12."""
    units = dict.fromkeys([*filter(None, re.split("([$€£¥])", unit)), *"$€£¥%"])
    signed = f"REPLACE(REPLACE({cell}, '−', '-'), '(', '-')"
    return _without(signed, [*units, ")", " ", "\xa0", "\u202f", "'"])


def _without_grouping(cell: str, decimal: str) -> str:
    """Strip thousands separators, and make the decimal mark a point.

    `decimal` is the column's usual mark. A cell such as 1.234,5 shows its own, which then counts.
    """
    group = "," if decimal == "." else "."
    unsigned = f"LTRIM({cell}, '+-')"
    is_grouped = (
        f"{cell} LIKE '%{group}%{decimal}%' OR {cell} LIKE '%{group}%{group}%' "
        f"OR ({unsigned} LIKE '%_{group}___' AND {unsigned} NOT LIKE '0%' "
        f"AND LENGTH({unsigned}) <= {_MAX_ONCE_GROUPED_LENGTH})"
    )
    return (
        f"REPLACE(CASE WHEN {is_grouped} THEN {_without(cell, group)}\n      "
        f"WHEN {cell} LIKE '%{decimal}%{group}%' THEN {_without(cell, decimal)} "
        f"ELSE {cell} END, ',', '.')"
    )


def _plain_number_test(cell: str) -> str:
    """Return a test for signed digits with at most one point, and then perhaps an exponent."""
    after_digits = f"LTRIM(LTRIM({cell}, '+-'), '0123456789.')"
    has_digits = f"SUBSTR(LTRIM({cell}, '+-.'), 1, 1) BETWEEN '0' AND '9'"
    return (
        f"({has_digits} AND {cell} NOT LIKE '%.%.%' AND ({after_digits} = '' OR "
        f"LOWER(RTRIM({after_digits}, {_DIGITS})) IN ('e', 'e+', 'e-') AND "
        f"{cell} <> RTRIM({cell}, {_DIGITS})))"
    )


def _digit_runs(trimmed: str, alias: str, count: int) -> list[Step]:
    """Return steps that split off a cell's first `count` runs of digits, one in each step.

    They leave the text in lower case in `alias`, and the runs in `alias_1`, `alias_2` and so on. A
    run that the cell does not have is null.
    """
    rest = f"{alias}_rest"
    steps = [
        {alias: f"LOWER({trimmed})"},
        {alias: alias, rest: f"LTRIM({alias}, {_BETWEEN_DIGITS})"},
    ]
    for place in range(1, count + 1):
        after = f"LTRIM({rest}, {_DIGITS})"
        step = {name: name for name in steps[-1]}
        run = f"SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH({after}))"
        step[f"{alias}_{place}"] = f"NULLIF({run}, '')"
        step[rest] = f"LTRIM({after}, {_BETWEEN_DIGITS})"
        steps.append(step)
    return steps


def _hour(cell: str, hour: str) -> str:
    """Return the hour on the 24-hour clock, whether or not the cell says am or pm."""
    return (
        f"CASE WHEN {cell} LIKE '%:%pm%' THEN {hour} % 12 + 12 "
        f"WHEN {cell} LIKE '%:%am%' THEN {hour} % 12 ELSE {hour} END"
    )


def _runs_as_numbers(alias: str, count: int) -> list[str]:
    return [f"CAST({alias}_{place} AS BIGINT)" for place in range(1, count + 1)]


def _final_step(alias: str, value: str, is_readable: str) -> Step:
    return {
        alias: f"CASE WHEN {is_readable} THEN {value} END",
        alias + UNREADABLE: f"CASE WHEN {alias} IS NULL OR ({is_readable}) THEN 0 ELSE 1 END",
    }


def _clock_steps(trimmed: str, alias: str) -> list[Step]:
    """Return steps that parse a time of day into seconds since midnight."""
    hour, minute, second = _runs_as_numbers(alias, _CLOCK_RUNS)
    seconds = f"3600 * {_hour(alias, hour)} + 60 * {minute} + COALESCE({second}, 0)"
    is_readable = f"({alias} LIKE '_:__%' OR {alias} LIKE '__:__%') AND {minute} < 60"
    return [*_digit_runs(trimmed, alias, _CLOCK_RUNS), _final_step(alias, seconds, is_readable)]


def _date_steps(trimmed: str, alias: str, notation: ColumnNotation, with_time: bool) -> list[Step]:
    """Return steps that parse a date into a number such as 20240131, or 20240131093000."""
    steps = _digit_runs(trimmed, alias, _DATE_RUNS)
    named_month = f"{alias}_named"
    month_cases = " ".join(
        f"WHEN {alias} LIKE '%{name}%' THEN {month}" for month, name in enumerate(_MONTHS, 1)
    )
    steps[-2][named_month] = f"CASE {month_cases} END"
    steps[-1][named_month] = named_month
    order = f"{alias}_order"
    carried = {name: name for name in steps[-1]}
    steps.append(carried | {order: _order(alias, notation.date_order)})
    parts = _date_parts(alias, order, named_month)
    steps.append({alias: alias} | parts)
    steps.append(_date_value(alias, list(parts), notation.first_year, with_time))
    return steps


def _date_parts(alias: str, order: str, named_month: str) -> Step:
    """Return aliases for the year, month, day, hour, minute and second, in that order.

    Each is the run of digits that the cell's `order` assigns to it, or else a default.
    """
    runs = _runs_as_numbers(alias, _DATE_RUNS)
    defaults = {"y": "NULL", "m": named_month, "d": "1", "h": "0", "i": "0", "s": "0"}
    parts = {}
    for part, default in defaults.items():
        cases = " ".join(
            f"WHEN '{date_order}' THEN {runs[(date_order + _TIME_ORDER).index(part)]}"
            for date_order in _DATE_ORDERS
            if part in date_order + _TIME_ORDER
        )
        parts[f"{alias}_{part}"] = f"COALESCE(CASE {order} {cases} END, {default})"
    return parts


def _date_value(alias: str, parts: list[str], pivot_year: int, with_time: bool) -> Step:
    """Return the step that joins a date's parts. An offset from UTC makes the cell unreadable.

    A year of two digits lies in the hundred years that start with `pivot_year`.
    """
    year, month, day, hour, minute, second = parts
    in_century = f"{pivot_year} + ({year} + {100 - pivot_year % 100}) % 100"
    full_year = f"CASE WHEN {year} < 100 THEN {in_century} ELSE {year} END"
    value = f"10000 * {full_year} + 100 * {month} + {day}"
    if with_time:
        value = f"1000000 * ({value}) + 10000 * {_hour(alias, hour)} + 100 * {minute} + {second}"
    has_offset = (
        f"({alias} LIKE '%:%+%' OR {alias} LIKE '%:%-%') "
        f"AND {alias} NOT LIKE '%+00' AND {alias} NOT LIKE '%+00:00'"
    )
    is_readable = (
        f"{year} IS NOT NULL AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31 "
        f"AND NOT ({has_offset})"
    )
    return _final_step(alias, value, is_readable)


def _order(alias: str, known: str | None) -> str:
    """Return a CASE that says which of `_DATE_ORDERS` a cell has, or null if that is in doubt.

    `known` is the column's order, if training found one. A cell that shows its own overrules it.
    """
    first, second = _runs_as_numbers(alias, 2)
    cases = [
        f"WHEN {alias}_named IS NOT NULL THEN CASE WHEN {alias}_2 IS NULL THEN 'y' ELSE 'dy' END",
        f"WHEN LENGTH({alias}_1) = 4 THEN 'ymd'",
        f"WHEN LENGTH({alias}_2) = 4 THEN 'my'",
    ]
    if known == "ymd":
        cases.append(f"WHEN LENGTH({alias}_3) = 2 THEN 'ymd'")
    cases.append(f"WHEN {alias} LIKE '_.%' OR {alias} LIKE '__.%' THEN 'dmy'")
    if known in {"dmy", "mdy"}:
        cases.append(f"ELSE '{known}'")
    elif known is None:
        cases.append(f"WHEN {alias} LIKE '__-__-%' AND LENGTH({alias}_3) = 2 THEN NULL")
        cases.append(f"WHEN {first} > 12 OR {first} = {second} THEN 'dmy'")
        cases.append(f"WHEN {second} > 12 THEN 'mdy'")
    return "CASE " + "\n      ".join(cases) + " END"
