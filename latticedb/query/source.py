"""A read query's rows as a table, for those whose data is in Neo4j already."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from latticedb.errors import InputError, QueryError
from latticedb.formats.limits import check_table
from latticedb.messages import Notify, quoted
from latticedb.options import Shape, TableOptions
from latticedb.query.guard import read_only
from latticedb.store.location import Location

if TYPE_CHECKING:
    import pandas as pd

_PROPERTY = re.compile(r"(\w+|`[^`]*`)\.`?([^`]+)`?")
_NODE_ID = re.compile(r"(?:element)?id\((\w+)\)", re.IGNORECASE)
_ROWS_PER_FETCH = 20_000  # few round trips, and little read past a limit


def read_rows(location: Location, query: str) -> pd.DataFrame:
    """Run the query on Neo4j, in a read-only transaction that is always rolled back."""
    import neo4j
    import pandas as pd

    from latticedb.formats.tables import ORIGIN
    from latticedb.store.bolt import Bolt

    if location.embedded:
        raise InputError("The query reads from Neo4j: name the server with --from.")
    tokens = read_only(query)
    if parameters := tokens.parameters:
        raise InputError(f"A source's query takes no parameter: write out ${min(parameters)}.")
    rows: list[Any] = []
    with (
        closing(Bolt(location.address, location.login)) as bolt,
        bolt.explaining(),
        bolt.session(neo4j.READ_ACCESS, _ROWS_PER_FETCH) as session,
        closing(session.begin_transaction()) as transaction,
    ):
        try:
            result = transaction.run(str(tokens))
            names = list(result.keys())
            while records := result.fetch(_ROWS_PER_FETCH):
                rows += records
                check_table(len(rows), len(names))
        except neo4j.exceptions.Neo4jError as error:
            raise QueryError(f"The query failed: {error.message}".partition("\n")[0]) from error
    if not rows:
        raise InputError("The query returns no row. Check its labels and properties.")
    columns = zip(names, zip(*rows, strict=True), strict=True)
    frame = pd.DataFrame({name: _column(name, values) for name, values in columns})
    frame.attrs[ORIGIN] = "The query's result"
    return frame


def pairs_by_default(rows: Any, table: TableOptions, scaled: bool = False) -> TableOptions:
    """The table options, with the shape that the query's columns imply if none was chosen.

    Two columns that name things are read as object-attribute pairs, and a list as attributes.
    """
    lists = _list_columns(rows, table)
    if scaled or table.shape is Shape.TABLE:
        _refuse_lists(lists, "a table's cell holds one value")
        return table
    if lists:
        return _listed_shape(rows, table, lists)
    if table == TableOptions() and rows.shape[1] == 2 and _looks_like_pairs(rows):
        return replace(table, shape=Shape.PAIRS)
    return table


def _listed_shape(rows: Any, table: TableOptions, lists: list[str]) -> TableOptions:
    """A list holds an object's attributes, and the one other column, if any, its name."""
    if table.shape is not None:
        return table
    others = [name for name in _free_columns(rows, table) if name not in lists]
    most_others = 1 if table.id is None else 0
    if len(lists) > 1 or len(others) > most_others:
        raise InputError(
            f"With the list {quoted(lists[0])}, the query may return just one other column, which "
            "names the objects. Join all attributes into one list with +, or name the other "
            "columns with --label or --ignore."
        )
    if not others:
        return replace(table, shape=Shape.BASKETS)
    comes_first = _free_columns(rows, table) == others + lists
    return replace(table, shape=Shape.PAIRS, id=None if comes_first else others[0])


def _looks_like_pairs(rows: Any) -> bool:
    """Whether two columns name the ends of relationships. Whole numbers may be amounts instead."""
    from pandas.api.types import infer_dtype

    from latticedb.formats.columns import is_identifier_header

    first, second = (_Header.of(name) for name in rows.columns)
    kinds = [infer_dtype(column) for _, column in rows.items()]
    if kinds[1] != "integer":
        return bool(kinds[1] == "string")
    if is_identifier_header(second.name):
        return True
    if second.is_amount:
        return False
    if is_identifier_header(first.name) and not rows.iloc[:, 0].is_unique:
        return True
    of_one_node = first.variable is not None and first.variable == second.variable
    return kinds[0] == "integer" and not (first.is_amount or of_one_node)


class _Header(NamedTuple):
    """`n.age` is the property `age` of the variable `n`, and `id(n)` is its `id`."""

    variable: str | None
    name: str

    @classmethod
    def of(cls, column: str) -> _Header:
        if match := _PROPERTY.fullmatch(column):
            return cls(match[1], match[2])
        if match := _NODE_ID.fullmatch(column):
            return cls(match[1], "id")
        return cls(None, column)

    @property
    def is_amount(self) -> bool:
        from latticedb.formats.columns import may_be_measured

        return len(self.name) > 1 and may_be_measured(self.name)  # a letter is a variable here


def class_by_default(rows: Any, table: TableOptions, notify: Notify) -> TableOptions:
    """Find the class and the id by their properties' names: `n.class` counts as `class` does."""
    from latticedb.formats.columns import named_id, named_label

    _refuse_lists(_list_columns(rows, table), "a classifier learns from single values")
    free = _free_columns(rows, table)
    columns = {name: name for name in free}
    for name in free:
        columns.setdefault(_Header.of(name).name, name)
    id = named_id(columns)
    if table.id is None and id is not None and rows[columns[id]].is_unique:
        table = replace(table, id=columns[id])
    label = named_label(columns)
    if table.label is None and label is not None:
        table = replace(table, label=columns[label])
        notify(f"The class is in column {quoted(table.label)}. Choose another with --label.")
    return table


def _free_columns(rows: Any, table: TableOptions) -> list[str]:
    """The columns that no option names as the id, as the class or as ignored."""
    from latticedb.formats.columns import find_column

    named = filter(None, [table.id, table.label, *table.ignore])
    taken = {find_column(rows.columns, name) for name in named}
    return [name for name in rows.columns if name not in taken]


def _list_columns(rows: Any, table: TableOptions) -> list[str]:
    mixed = (name for name in _free_columns(rows, table) if rows[name].dtype == object)
    return [name for name in mixed if list in map(type, rows[name])]


def _refuse_lists(lists: list[str], reason: str) -> None:
    if lists:
        raise InputError(
            f"The column {quoted(lists[0])} holds lists, and {reason}. Return a column for each "
            "item that matters, as in 'red' IN n.tags AS red."
        )


def _column(name: str, values: tuple[Any, ...]) -> pd.Series:
    import pandas as pd

    kinds = set(map(type, values))
    if list in kinds:
        lists = [value if type(value) is list else [value] for value in values]
        return pd.Series([_cells(name, items) for items in lists], dtype=object)
    # Beside a null or a float, pandas would make integers floats, which round long ids.
    mixed_integers = int in kinds and len(kinds) > 1
    return pd.Series(_cells(name, values), dtype=object if mixed_integers else None)


def _cells(name: str, values: Sequence[Any]) -> list[Any]:
    temporal = set(map(type, values)) - {str, int, float, bool, type(None)}
    if not all(hasattr(kind, "to_native") for kind in temporal):
        raise InputError(
            f"The column {name!r} must hold text, numbers, truth values or dates, or lists of "
            "them. Return a property, such as n.name or collect(n.name)."
        )
    return [value.to_native() if type(value) in temporal else value for value in values]
