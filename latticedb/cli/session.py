"""One run of a command: its store, its results on stdout, and its messages on stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from latticedb.cli.output import Format, chunks, json_text, printable, record_text
from latticedb.messages import counted

if TYPE_CHECKING:
    from rich.progress import Progress

    from latticedb.database import Database
    from latticedb.database.results import Info

# Where stderr is a log, quick work reports no progress, and slow work reports it now and then.
_FIRST_REPORT_SECONDS = 0.25
_REPORT_INTERVAL_SECONDS = 5.0


def _import_driver_without_pandas() -> None:
    """The Neo4j driver imports pandas if it can, which doubles its cost. We send it no frames."""
    if "pandas" in sys.modules:
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]  # makes `import pandas` fail
    try:
        import_module("neo4j")
    finally:
        del sys.modules["pandas"]


class Session:
    """What a command works with: `db`, which opens on first use, and ways to print.

    `print`, `rows` and `record` write results to stdout. `tell` writes a message to stderr.
    """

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
        from latticedb.store.location import Location

        if not Location.of(self._store).embedded:
            _import_driver_without_pandas()
        self._opened.enter_context(announcing(self.tell))
        db = connect(self._store, progress=self._reporter.progress, notify=self.tell)
        return self._opened.enter_context(db)

    def close(self) -> None:
        self._reporter.clear()
        self._opened.close()

    def print(self, text: str = "") -> None:
        self._write(f"{text}\n")

    def rows(self, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
        """Print rows. JSON shows every key of a row, and the other formats these columns."""
        for text in chunks(self.format, columns, rows):
            self._write(text)

    def record(self, values: Mapping[str, Any]) -> None:
        """Print a single set of named values."""
        if self.format is Format.CSV:
            self.rows([*values], [values])
        else:
            self.print(json_text(values) if self.format is Format.JSON else record_text(values))

    def changed(self, info: Info) -> None:
        """Print the lattice's sizes and state after a command has changed it."""
        if self.format is not Format.TABLE:
            self.record(asdict(info))
            return
        sizes = {
            "object": info.objects,
            "attribute": info.attributes,
            "concept": info.concepts,
            "edge": info.edges,
        }
        told = ", ".join(counted(count, noun) for noun, count in sizes.items())
        state = "complete" if info.complete else "grows on demand"
        if info.min_support:
            state = f"an iceberg of support {info.min_support:,} or more, {state}"
        self.print(f"{info.name}: {told} ({state})")

    def _write(self, text: str) -> None:
        self._reporter.clear()
        print(text, end="", flush=True)


class Reporter:
    """Progress and messages on stderr: bars on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._next_report_time: float | None = None

    def tell(self, message: str) -> None:
        self.clear()
        print(printable(message), file=sys.stderr)

    def progress(self, stage: str, done: int, total: int | None) -> None:
        count = f"{done:,}" if done else ""
        if total is not None:
            count = f"{done:,} of {total:,}"
        if sys.stderr.isatty():
            self._show(stage, done, total, count)
        elif self._next_report_time is None:
            self._next_report_time = time.monotonic() + _FIRST_REPORT_SECONDS
        elif time.monotonic() >= self._next_report_time and done != total:
            self._next_report_time = time.monotonic() + _REPORT_INTERVAL_SECONDS
            self.tell(f"{stage}… {count}".rstrip())

    def clear(self) -> None:
        """Take the bars away, before anything else is written. The next report brings them back."""
        if self._bars:
            self._bars.stop()
            self._bars = None

    def _show(self, stage: str, done: int, total: int | None, count: str) -> None:
        """Update this stage's bar, and remove those of the stages that have ended."""
        bars = self._bars = self._bars or _started_bars()
        task_id = next((task.id for task in bars.tasks if task.description == stage), None)
        for task in bars.tasks:  # only a stage that encloses this one stays in view
            if task.id != task_id and (task.total is None or task.completed >= task.total):
                bars.remove_task(task.id)
        if task_id is None:
            task_id = bars.add_task(stage, total=total, count=count)
        bars.update(task_id, completed=done, total=total, count=count)


def _started_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    bars = Progress(
        "{task.description}",
        BarColumn(),
        "{task.fields[count]}",
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
