"""Columns whose cells say yes or no, and tables made of them."""

import numpy as np
import pandas as pd

from latticedb.arrays import Bools
from latticedb.fca.context import Context
from latticedb.formats.numbers import is_plain

_YES = {"1", "true", "yes", "x", "×", "✓", "✔"}
_NO = {"0", "false", "no"}
# Such marks are also codes for other things, so they count only beside their own opposite.
_PAIRS = [
    ("y", "n"),
    ("t", "f"),
    ("x", "."),
    ("+", "-"),
    ("ja", "nein"),
    ("wahr", "falsch"),
    ("oui", "non"),
    ("vrai", "faux"),
]
_MOST_SPELLINGS = 100
_VOCABULARIES = [(_YES, _NO), *(({yes}, {no}) for yes, no in _PAIRS)]


def cross_column(cells: pd.Series) -> Bools | None:
    """Where the column has a cross, or None if any cell is neither a yes, a no nor empty."""
    codes, values = pd.factorize(cells)
    if len(values) > _MOST_SPELLINGS:
        return None
    marks = list(map(_mark, values.tolist()))
    for yes, no in _VOCABULARIES:
        if all(not mark or mark in yes or mark in no for mark in marks):
            # The code of a gap is -1, which picks the last entry.
            crosses: Bools = np.array([*(mark in yes for mark in marks), False])[codes]
            return crosses
    return None


def cross_table(frame: pd.DataFrame) -> Context | None:
    """The context of a table indexed by object name, or None if a column is many-valued."""
    matrix = np.empty(frame.shape, bool)
    for at, (_, cells) in enumerate(frame.items()):
        if (crosses := cross_column(cells)) is None:
            return None
        matrix[:, at] = crosses
    return Context(matrix, frame.index, frame.columns)


def _mark(value: object) -> str:
    text = str(value).strip().casefold()
    return repr(float(text)).removesuffix(".0") if is_plain(text) else text
