"""How long work tells its caller where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with the stage's name, the units done so far, and their total if it is known."""


Notify: TypeAlias = Callable[[str], object]
"""Called with a line about what was assumed, passed over or waited for."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report nothing."""
