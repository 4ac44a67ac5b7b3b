"""Where a lattice's objects came from and how they were read, so that `sync` can do so again."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from latticedb.content import Content
from latticedb.fca.context import Context
from latticedb.formats.names import column_key
from latticedb.options import TableOptions
from latticedb.serialise import from_builtins, to_builtins
from latticedb.store.notes import Notes

if TYPE_CHECKING:
    from latticedb.database.client import Client
    from latticedb.database.contexts import ContextSource

SOURCE = "source"
"""The key of the note that holds a lattice's `Source`."""
_IGNORE_SUFFIX = "=ignore"


@dataclass(frozen=True)
class Source:
    """A query, or a file if `cypher` is None, with the options by which it was read.

    It is stored with the lattice, so it holds no login and no path.
    """

    cypher: str | None = None
    address: str | None = None
    """The URI of the Neo4j that runs the query. None is the store itself."""
    table: TableOptions = field(default_factory=TableOptions)
    scale: tuple[str, ...] = ()
    share: str | None = None
    """The minimum support, if it was given as a share of the objects."""
    ignored: tuple[str, ...] = ()
    """Digests of the names of a file's ignored columns, of which the store holds nothing."""
    unscaled: tuple[str, ...] = ()
    """The same for those that were given the scale `ignore`."""

    @classmethod
    def saved_in(cls, notes: Notes) -> Source | None:
        note = notes.get(SOURCE)
        return None if note is None else from_builtins(cls, note)

    def as_note(self) -> dict[str, Any]:
        return {SOURCE: to_builtins(self if self.cypher else self._with_names_hidden())}

    def with_support(self, min_support: int | str | None) -> Source:
        is_share = isinstance(min_support, str) and min_support.strip().endswith("%")
        return replace(self, share=str(min_support) if is_share else None)

    def read(self, client: Client, given: ContextSource | None) -> Content:
        """The objects of the source `given`, or else of the query."""
        from latticedb.database.contexts import first_content
        from latticedb.query.source import pairs_by_default

        rows = client.source(given, self.cypher, self.address)
        source = self._with_names_found(rows)
        table = source.table
        if self.cypher is not None:
            table = pairs_by_default(rows, table, scaled=bool(self.scale))
        return first_content(rows, table, source.scale, client.notify)

    def _with_names_hidden(self) -> Source:
        """The source with the names of its ignored columns replaced by their digests."""
        specs = [spec for spec in self.scale if spec.endswith(_IGNORE_SUFFIX)]
        unscaled = (spec.removesuffix(_IGNORE_SUFFIX) for spec in specs)
        return replace(
            self,
            table=replace(self.table, ignore=()),
            scale=tuple(spec for spec in self.scale if spec not in specs),
            ignored=tuple(sorted({*self.ignored, *map(_digest, self.table.ignore)})),
            unscaled=tuple(sorted({*self.unscaled, *map(_digest, unscaled)})),
        )

    def _with_names_found(self, rows: ContextSource) -> Source:
        """With the ignored columns named again, by finding them in the table."""
        if not (self.ignored or self.unscaled) or isinstance(rows, Context):
            return self
        from latticedb.formats.tables import open_table

        with open_table(rows, replace(self.table, ignore=()), lambda _: None) as table:
            columns = [str(name) for name in table.cells.columns]
        ignored = (name for name in columns if _digest(name) in self.ignored)
        specs = (name + _IGNORE_SUFFIX for name in columns if _digest(name) in self.unscaled)
        return replace(
            self,
            table=replace(self.table, ignore=(*self.table.ignore, *ignored)),
            scale=(*self.scale, *specs),
        )


def _digest(column: str) -> str:
    """A digest that is the same for each spelling of a column's name.

    In a file without a header, the names "3" and "column 3" are the same column.
    """
    key = column_key(column)
    number = key.removeprefix("column")
    return blake2b((number if number.isdecimal() else key).encode(), digest_size=8).hexdigest()
