"""Callbacks for progress and notices, and helpers that put counts and values into messages."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

from latticedb.wording import worded

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with the stage's name, the units done so far, and their total if it is known."""


Notify: TypeAlias = Callable[[str], object]
"""Called with a line about what was assumed, passed over or waited for."""


DISCARD = "--discard"
"""The option that lets a command delete people's own work, such as reviews and corrections."""

_QUOTED_CHARACTERS = 40
"""A quoted value is cut to this length, so that its message stays on a line or two."""


def silent(stage: str, done: int, total: int | None) -> None:
    """A `Progress` callback that reports nothing."""


def to_stderr(message: str) -> None:
    """Print a notice to standard error. This is the default `Notify`."""
    print(worded(message), file=sys.stderr)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def float_text(value: float) -> str:
    """Return the shortest text that reads back as the value.

    2.0 is written as "2", because one missing value turns a column of integers into floats.
    """
    return repr(float(value)).removesuffix(".0")


def quoted(item: object) -> str:
    """A piece of a file, short enough for a message and free of control characters."""
    return repr(
        f"{item[:_QUOTED_CHARACTERS]}…"
        if isinstance(item, str) and len(item) > _QUOTED_CHARACTERS
        else item
    )


def some(items: Sequence[object], most: int = 5, show: Callable[[object], str] = quoted) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
