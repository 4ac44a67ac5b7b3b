"""How a reader tells the user what it assumed or passed over."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

Notify: TypeAlias = Callable[[str], object]


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def quoted(item: object) -> str:
    """A piece of a file, short enough for a message and free of control characters."""
    return repr(f"{item[:40]}…" if isinstance(item, str) and len(item) > 40 else item)


def some(items: Sequence[object], most: int = 5, show: Callable[[object], str] = quoted) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
