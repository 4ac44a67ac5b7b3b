"""What an attribute says about the value that it was made from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    """A column of the context. `low` and `high` bound its feature; None is an open end."""

    name: str
    feature: str | None = None
    low: float | None = None
    high: float | None = None
