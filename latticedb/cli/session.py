"""One run of a command: its store, its results on stdout, and its messages on stderr."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from latticedb.cli.output import Format, chunks, json_text, record_text
from latticedb.cli.reporter import Reporter
from latticedb.words import counted

if TYPE_CHECKING:
    from latticedb.database import Database
    from latticedb.database.results import Info


class Session:
    def __init__(self, store: str | None, format: Format) -> None:
        self.format = format
        self._store = store
        self._reporter = Reporter()
        self.tell = self._reporter.tell
        self._opened = ExitStack()

    @cached_property
    def db(self) -> Database:
        from latticedb.compiled import announcing
        from latticedb.database import connect

        self._opened.enter_context(announcing(self.tell))
        db = connect(self._store, progress=self._reporter.progress, notify=self.tell)
        return self._opened.enter_context(db)

    def close(self) -> None:
        self._reporter.clear()
        self._opened.close()

    def print(self, text: str = "") -> None:
        self._write(f"{text}\n")

    def rows(self, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
        """JSON shows every key of a row, and the other formats these columns."""
        for text in chunks(self.format, columns, rows):
            self._write(text)

    def record(self, values: Mapping[str, Any]) -> None:
        if self.format is Format.CSV:
            self.rows([*values], [values])
        else:
            self.print(json_text(values) if self.format is Format.JSON else record_text(values))

    def changed(self, info: Info) -> None:
        """The lattice as a command has left it."""
        if self.format is not Format.TABLE:
            self.record(asdict(info))
            return
        sizes = {"object": info.objects, "attribute": info.attributes}
        sizes |= {"concept": info.concepts, "edge": info.edges}
        told = ", ".join(counted(count, noun) for noun, count in sizes.items())
        state = "complete" if info.complete else "grows on demand"
        iceberg = f"an iceberg of support {info.min_support:,} or more, " * bool(info.min_support)
        self.print(f"{info.name}: {told} ({iceberg}{state})")

    def _write(self, text: str) -> None:
        self._reporter.clear()
        print(text, end="", flush=True)
