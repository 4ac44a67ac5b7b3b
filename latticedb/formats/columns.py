"""Finding a table's columns: by name, the one that holds the class, and those that hold ids.

An id column only tells rows apart, so a classifier must not learn from it. `_is_id` has the rules.
"""

import re
from collections.abc import Collection

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.names import column_key
from latticedb.formats.table_files.grid import ROW_NAMES
from latticedb.formats.values import kind_of, missing_among
from latticedb.messages import quoted, some

_LABEL_HEADERS = ["class", "label", "target"]
_ID_HEADERS = ["id", column_key(ROW_NAMES), "unnamed:0"]
# These headers also stand above measurements and categories, so such a column is an id only if its
# values are distinct.
_LIKELY_ID_HEADER = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|name)|id[\s_.-].*|no\.?|nr\.?|#|index|row|key|title|objects?)"
    r"|.*[a-z](Id|ID|Name)"
)
# Headers above codes, such as `invoice no`.
_CODE_HEADER = re.compile(
    r"(.*[\s_.-])?(number|num|no|nr|code|ref|reference|serial|ticket|invoice|order|account|phone"
    r"|barcode|isbn|sku|rownames?|seq|idx)(s?[\s_.-]?(number|num|no|nr|#))?\.?|.*nummer|s/?n",
    re.IGNORECASE,
)
# Headers that say what a row is, such as `patient`.
_ENTITY_HEADER = re.compile(
    r"column 1|case|sample|record|rec|obs|observation|instance|item|subject|patient|participant"
    r"|respondent|customer|client|person|student|employee|user|entry|line|specimen|transaction",
    re.IGNORECASE,
)
# Headers of quantities that may well take the values 1, 2, 3 and so on.
_MEASUREMENT_HEADER = re.compile(
    r"[a-z]\d*|\d+|.*\(.+\)|(.*[\s_.-])?(age|dose|dosage|size|length|width|height|depth|weight|mass"
    r"|year|month|week|day|hour|minute|second|time|step|level|score|value|amount|count|price|income"
    r"|temp|temperature|speed|distance|load|pressure|concentration|feature)s?([\s_.-].*|\d+)?",
    re.IGNORECASE,
)
_MANY_ROWS = 20
"""With fewer rows, categories may well differ in every one, or a feature run 1, 2, 3."""
_MIN_COUNTER_ROWS = 8
"""Rows from which a column that counts them is an id, if its header suggests one."""
_MIN_DISTINCT_IDS = 0.9
"""The least fraction of distinct values among ids. One may recur where a row was entered twice."""
_MIN_DISTINCT_CODES = 0.7
"""The same for long codes under a header such as `ticket`, which a family may share."""
_SHORT_CODE_CHARACTERS = 3
"""A code of up to this length may well be a category, such as an area code."""
_SAMPLE_ROWS = 200
"""Cells that are looked at to tell a column's kind, so that a long table takes no longer."""
NO_ID = "none"
"""What the user gives as the id column to have the rows numbered, and no column taken for an id."""


def find_column(names: Collection[str], wanted: str) -> str | None:
    """The column of that name, however it is spelt. Without a header, `3` is `column 3`."""
    if wanted in names:
        return wanted
    keys = {column_key(wanted), column_key(f"column {wanted}")}
    alike = [name for name in names if column_key(name) in keys]
    return alike[0] if len(alike) == 1 else None


def require_column(names: Collection[str], wanted: str) -> str:
    """As `find_column`, but raise an error that lists the columns if there is no match."""
    if (name := find_column(names, wanted)) is None:
        raise InputError(f"It has no column {quoted(wanted)}. Choose from {some([*names], 30)}.")
    return name


def named_label(names: Collection[str]) -> str | None:
    """Return the column called `class`, `label` or `target`, if there is one."""
    return _first_of(names, _LABEL_HEADERS)


def named_id(names: Collection[str]) -> str | None:
    """Return the column called `id`, or that of the row names, if there is one."""
    return _first_of(names, _ID_HEADERS)


def id_columns(cells: pd.DataFrame) -> list[str]:
    """The columns that tell rows apart and nothing else."""
    found = [name for name, column in cells.items() if _is_id(name, column)]
    # A table's only column, if it has no header, is all that there is to learn from.
    return [] if found == ["column 1"] == list(cells) else found


def naming_column(ids: pd.DataFrame) -> str | None:
    """Choose which id column names the rows: one called `id`, or the first nearly unique."""
    nearly_unique = (
        name for name, column in ids.items() if column.nunique() >= _MIN_DISTINCT_IDS * len(ids)
    )
    return named_id(ids.columns) or next(nearly_unique, None)


def refuse_counter(cells: pd.DataFrame) -> None:
    """Raise if the first column counts 1, 2, 3 and its header does not say what it is.

    It could be a dose or a serial number, and only the user knows which.
    """
    if cells.shape[1] < 2 or may_be_measured(name := cells.columns[0]):
        return
    if _counts_rows(cells[name], _MANY_ROWS):
        raise InputError(
            f"Column {quoted(name)} goes up by one in each row. If it only numbers the rows, give "
            f"--id {quoted(name)}. To learn from it, give --id {NO_ID}."
        )


def is_identifier_header(header: str) -> bool:
    """Whether whole numbers under this header would be names and not amounts."""
    patterns = (_LIKELY_ID_HEADER, _CODE_HEADER, _ENTITY_HEADER)
    return header in {"column 2", "0", "1"} or any(
        pattern.fullmatch(header) for pattern in patterns
    )


def may_be_measured(header: str) -> bool:
    """Whether the header says that whole numbers under it are amounts."""
    return _MEASUREMENT_HEADER.fullmatch(header) is not None


def holds_names(column: pd.Series, fraction: float = _MIN_DISTINCT_IDS) -> bool:
    """Whether the column is text that differs in at least that fraction of the rows."""
    return _is_mostly_distinct(column, fraction) and kind_of(column.unique().tolist()) == "text"


def _first_of(names: Collection[str], keys: list[str]) -> str | None:
    return next((name for key in keys for name in names if column_key(name) == key), None)


def _is_id(name: str, column: pd.Series) -> bool:
    """Whether a column is an id. The less its header suggests one, the more its cells must."""
    if column_key(name) in _ID_HEADERS:
        return True
    names_entity = _ENTITY_HEADER.fullmatch(name)
    names_code = _CODE_HEADER.fullmatch(name)
    has_many_rows = len(column) >= _MANY_ROWS
    if names_entity and name != "column 1" and has_many_rows:
        return _could_be_ids(column)
    if (names_entity or names_code) and _counts_rows(column, _MIN_COUNTER_ROWS):
        return True
    if _LIKELY_ID_HEADER.fullmatch(name):
        return _could_be_ids(column)
    if not has_many_rows:
        return False
    if names_code:
        is_long = column.str.len().median() > _SHORT_CODE_CHARACTERS
        return _could_be_ids(column, _MIN_DISTINCT_CODES if is_long else _MIN_DISTINCT_IDS)
    sample = column.iloc[:_SAMPLE_ROWS].tolist()
    if kind_of(sample) == "number":
        # Amounts are not padded with zeros to one length, as 0042 is.
        has_one_length = len(set(map(len, sample))) == 1
        is_padded = has_one_length and any(re.fullmatch(r"0\d{3,}", cell) for cell in sample)
        return is_padded and _is_mostly_distinct(column)
    return holds_names(column)


def _could_be_ids(column: pd.Series, fraction: float = _MIN_DISTINCT_IDS) -> bool:
    return _is_mostly_distinct(column, fraction) and not _has_amounts(column)


def _has_amounts(column: pd.Series) -> bool:
    """Whether the column holds fractions or dates, which ids are not."""
    return (
        bool(column.str.fullmatch(r"-?\d*[.,]\d+").any())
        or kind_of(column[:_SAMPLE_ROWS]) == "date"
    )


def _is_mostly_distinct(column: pd.Series, fraction: float = _MIN_DISTINCT_IDS) -> bool:
    """Whether the distinct values number at least `fraction` of the rows.

    Rows with a missing value are not counted, provided that many filled rows remain.
    """
    values = set(column.unique().tolist())
    missing = missing_among(values)
    filled = len(column) - int(column.isin(missing).sum())
    return len(values - missing) >= fraction * (filled if filled >= _MANY_ROWS else len(column))


def _counts_rows(column: pd.Series, min_rows: int) -> bool:
    """Whether the column has at least `min_rows` rows, and rises by one in each."""
    cells = column.tolist()
    if len(cells) < min_rows or not re.fullmatch("[0-9]{1,18}", cells[0]):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))
