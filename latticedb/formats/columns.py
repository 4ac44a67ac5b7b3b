"""Which column of a table holds the class, and which only tell rows apart."""

import re
from collections.abc import Collection

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.grid import ROW_NAMES
from latticedb.formats.names import column_key
from latticedb.formats.values import gaps_among, is_numeric
from latticedb.messages import quoted, some

_LABEL_HEADERS = ["class", "label", "target"]
_ID_HEADERS = ["id", column_key(ROW_NAMES), "unnamed:0"]
# These also head measurements and categories, so their values have to differ too.
_LIKELY_ID = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|name)|id[\s_.-].*|no\.?|nr\.?|#|index|row|key|title|objects?)"
    r"|.*[a-z](Id|ID|Name)"
)
_NUMBERING = re.compile(r"(.*[\s_.-])?(number|num|no|nr|code)\.?", re.IGNORECASE)
_COUNTED = re.compile(
    r"column 1|case|sample|record|obs|observation|instance|item|subject|patient", re.IGNORECASE
)
# With fewer rows, a column of categories may well differ in every one, and a feature run 1, 2, 3.
_MANY_ROWS, _SHORT_COUNT, _LONG_COUNT = 20, 8, 100
_DISTINCT_SHARE = 0.9


def find_column(names: Collection[str], wanted: str) -> str | None:
    """The column of that name, however it is spelt. Without a header, `3` is `column 3`."""
    if wanted in names:
        return wanted
    keys = {column_key(wanted), column_key(f"column {wanted}")}
    alike = [name for name in names if column_key(name) in keys]
    return alike[0] if len(alike) == 1 else None


def require_column(names: Collection[str], wanted: str) -> str:
    if (name := find_column(names, wanted)) is None:
        raise InputError(f"It has no column {quoted(wanted)}. Choose from {some([*names], 30)}.")
    return name


def named_label(names: Collection[str]) -> str | None:
    return _first_of(names, _LABEL_HEADERS)


def named_id(names: Collection[str]) -> str | None:
    return _first_of(names, _ID_HEADERS)


def id_columns(cells: pd.DataFrame) -> list[str]:
    """The columns that tell rows apart and nothing else, the best one for naming rows first."""
    found = [name for name, column in cells.items() if _is_id(name, column)]
    first = cells.columns[:1].tolist()
    if first and first[0] not in found and cells.shape[1] > 1 and _counts_rows(cells[first[0]]):
        found = first + found
    return sorted(found, key=lambda name: name != named_id(found))


def holds_names(column: pd.Series, share: float = _DISTINCT_SHARE) -> bool:
    """Whether the column is text that differs in at least that share of the rows."""
    return _differs(column, share) and not is_numeric(column.unique().tolist())


def _first_of(names: Collection[str], keys: list[str]) -> str | None:
    return next((name for key in keys for name in names if column_key(name) == key), None)


def _is_id(name: str, column: pd.Series) -> bool:
    if column_key(name) in _ID_HEADERS:
        return True
    suspect = _LIKELY_ID.fullmatch(name) or _NUMBERING.fullmatch(name)
    if (not suspect and is_numeric(column.iloc[:200].tolist())) or not _differs(column):
        return False
    if _LIKELY_ID.fullmatch(name) and not column.str.fullmatch(r"-?\d*[.,]\d+").any():
        return True
    return len(column) >= _MANY_ROWS and (
        holds_names(column) or bool(_NUMBERING.fullmatch(name) and column.str.isdigit().all())
    )


def _differs(column: pd.Series, share: float = _DISTINCT_SHARE) -> bool:
    values, least = set(column.unique().tolist()), share * len(column)
    return len(values) >= least and len(values - gaps_among(values)) >= least


def _counts_rows(column: pd.Series) -> bool:
    cells = column.tolist()
    name = str(column.name)
    least = _SHORT_COUNT if _COUNTED.fullmatch(name) or _NUMBERING.fullmatch(name) else _LONG_COUNT
    return len(cells) >= least and any(
        all(cell == str(number) for number, cell in enumerate(cells, start)) for start in (0, 1)
    )
