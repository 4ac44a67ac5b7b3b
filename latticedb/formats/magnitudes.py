"""Numbers in a later table that may be a hundred or a thousand times what they seem.

The examples that a lattice already has show how large a column's numbers are. They settle what a
percentage means, and they raise a doubt where another reading would fit them far better.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.formats.numbers import has_ambiguous_decimal, is_plain, parse_number
from latticedb.formats.values import ColumnNotation, is_percent_header, mark_needed
from latticedb.messages import Notify, float_text, quoted

_FAR_OFF = 10
"""A reading this many times too large or small is nearer to the examples after a factor of 100."""
_MOST_EXCESS = 2
"""The factor by which a number may lie outside the examples' range before its decimal mark is
doubted. It trades questions about real outliers against unnoticed factors of 1,000."""


def refuse_thousands(
    name: str, notation: ColumnNotation, cells: Collection[str], examples: Floats
) -> None:
    """Raise if a number such as 15.000 fits the examples better under the other decimal mark."""
    ambiguous = sorted(filter(has_ambiguous_decimal, cells))
    sizes = np.abs(examples[np.isfinite(examples)]) if ambiguous else np.empty(0)
    if not len(sizes):
        return
    extremes = np.array([sizes.min(), sizes.max()])
    for cell in ambiguous:
        number = parse_number(cell)
        if number is None or number.unit == "%" or notation.decimal not in number.readings:
            continue
        misfits = {
            mark: _factor_outside(abs(float(digits)), extremes)
            for mark, digits in number.readings.items()
        }
        if misfits[notation.decimal] > max(_MOST_EXCESS, min(misfits.values())):
            raise mark_needed(name, cell)


def with_percent_scale(
    name: str, notation: ColumnNotation, cells: Collection[str], examples: Floats, notify: Notify
) -> ColumnNotation:
    """Return the notation for a table that has a % sign where the first had none, or the reverse.

    If the first had none, 12% is read as 12 only under a header that mentions per cent, and with
    examples that are mostly 1 or more. Otherwise it is 0.12.
    """
    if notation.unit == "%":
        _refuse_bare_numbers(name, notation, [cell for cell in cells if is_plain(cell)], examples)
        return notation
    percentages = sorted(cell for cell in cells if "%" in cell and parse_number(cell))
    sizes = _sizes(examples) if percentages and not notation.unit else np.empty(0)
    if not len(sizes):
        return notation
    as_fractions = not is_percent_header(name) or bool(np.median(sizes) < 1)
    notation = replace(notation, shares=as_fractions)
    for cell in percentages:
        size = abs(float(notation.read(name, cell) or 0))
        other_reading = size * 100 if as_fractions else size / 100
        if (
            size
            and _factor_outside(size, sizes) > _FAR_OFF
            and _factor_outside(other_reading, sizes) == 1
        ):
            raise InputError(
                f"In column {quoted(name)}, {quoted(cell)} could be {size:g} or {other_reading:g}. "
                "Write it without the % sign, as the lattice's first table did."
            )
    read = notation.read(name, percentages[0])
    notify(f"In column {quoted(name)}, read {quoted(percentages[0])} as {read}.")
    return notation


def _refuse_bare_numbers(
    name: str, notation: ColumnNotation, cells: Collection[str], examples: Floats
) -> None:
    """Raise if numbers without a % sign seem to be on the wrong scale for a column of percentages.

    A program that saves a workbook's 12% without its format writes 0.12.
    """
    given = _sizes(np.array(list(map(float, cells))))
    sizes = _sizes(examples) if len(given) else given
    if not len(sizes):
        return
    size = float(np.median(given))
    as_fractions = notation.scales_percent(name)
    too_large = as_fractions and size > max(sizes.max(), _FAR_OFF * np.median(sizes))
    too_small = not as_fractions and size < 1 and _FAR_OFF * size < np.median(sizes)
    if too_large or too_small:
        shown = float_text(float(given.max()))
        raise InputError(
            f"In column {quoted(name)}, {shown} could be {shown}% or {100 * given.max():g}%. "
            "Write its numbers with the % sign, as the lattice's first table did."
        )


def _sizes(values: Floats) -> Floats:
    """Return the absolute finite values, without zeros, which are the same on every scale."""
    return np.asarray(np.abs(values[np.isfinite(values) & (values != 0)]))


def _factor_outside(size: float, sizes: Floats) -> float:
    """By what factor a size above zero lies outside these sizes. It is 1 among them."""
    return float(max(1, sizes.min() / size, size / sizes.max() if sizes.max() else np.inf))
