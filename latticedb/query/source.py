"""A read query's rows as a table, for those whose data is in Neo4j already."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from latticedb.errors import InputError, QueryError
from latticedb.formats.limits import check_table
from latticedb.options import Shape, TableOptions
from latticedb.query.guard import read_only
from latticedb.store.location import Location

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_FETCH = 20_000  # few round trips, and little read past a limit


def read_rows(location: Location, query: str) -> pd.DataFrame:
    """In a transaction that may not write, and that is rolled back in any case."""
    import neo4j
    import pandas as pd

    from latticedb.store.bolt import Bolt

    if location.embedded:
        raise InputError("--cypher reads from Neo4j: name the server with --from (from_=).")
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
    return pd.DataFrame({name: _cells(name, values) for name, values in columns})


def pairs_by_default(rows: Any, table: TableOptions) -> TableOptions:
    """In a graph, two columns that end in names are the ends of relationships."""
    if table == TableOptions() and rows.shape[1] == 2 and rows.dtypes.iloc[1] == "str":
        return replace(table, shape=Shape.PAIRS)
    return table


def _cells(name: str, values: tuple[Any, ...]) -> list[Any]:
    kinds = set(map(type, values)) - {str, int, float, bool, type(None)}
    if not all(hasattr(kind, "to_native") for kind in kinds):  # as dates and times have
        raise InputError(
            f"The column {name!r} must hold text, numbers, truth values or dates. "
            "Return a property, such as n.name, and UNWIND a list."
        )
    return [one.to_native() if type(one) in kinds else one for one in values]
