"""Progress and messages on stderr: bars on a terminal, and an occasional line in a log."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

from latticedb.cli.output import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_FIRST_LINE, _BETWEEN_LINES = 0.25, 5.0  # seconds


class Reporter:
    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._due: float | None = None

    def tell(self, message: str) -> None:
        self.clear()
        print(printable(message), file=sys.stderr)

    def progress(self, stage: str, done: int, total: int | None) -> None:
        count = (f"{done:,}" if done else "") if total is None else f"{done:,} of {total:,}"
        if sys.stderr.isatty():
            self._show(stage, done, total, count)
        elif self._due is None:
            self._due = time.monotonic() + _FIRST_LINE
        elif time.monotonic() >= self._due and done != total:
            self._due = time.monotonic() + _BETWEEN_LINES
            self.tell(f"{stage}… {count}".rstrip())

    def clear(self) -> None:
        """Take the bars away, before anything else is written. The next report brings them back."""
        if self._bars:
            self._bars.stop()
            self._bars = None

    def _show(self, stage: str, done: int, total: int | None, count: str) -> None:
        bars = self._bars = self._bars or _started_bars()
        own = next((task.id for task in bars.tasks if task.description == stage), None)
        for task in bars.tasks:  # only a stage that encloses this one stays in view
            if task.id != own and (task.total is None or task.completed >= task.total):
                bars.remove_task(task.id)
        if own is None:
            own = bars.add_task(stage, total=total, count=count)
        bars.update(own, completed=done, total=total, count=count)


def _started_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    bars = Progress(
        *("{task.description}", BarColumn(), "{task.fields[count]}", TimeElapsedColumn()),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
