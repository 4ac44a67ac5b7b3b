"""What a user asks of conceptual scaling: `KIND[:DETAIL]`, or `COLUMN=KIND[:DETAIL]`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from latticedb.errors import InputError


class Kind(StrEnum):
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    INTERORDINAL = "interordinal"
    BINS = "bins"
    YES_NO = "yes-no"
    IGNORE = "ignore"


GRADED = (Kind.ORDINAL, Kind.INTERORDINAL, Kind.BINS)


@dataclass(frozen=True)
class Spec:
    """The detail is a `count` of levels, or the `levels` themselves: numbers or categories."""

    kind: Kind
    count: int | None = None
    levels: tuple[str, ...] = ()


def parse_specs(texts: Iterable[str], columns: Sequence[str]) -> dict[str | None, Spec]:
    """The spec of each column that has one, and under None the one for all others."""
    specs: dict[str | None, Spec] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        # A column's name may hold "=" or ":" itself.
        column = max((c for c in columns if text.startswith(f"{c}=")), key=len, default=None)
        if column is None and "=" in text.partition(":")[0]:
            raise InputError(
                f"--scale {text}: there is no column {text.partition('=')[0]!r}. "
                f"The columns are {', '.join(columns)}."
            )
        if column in specs:
            whose = "the whole table" if column is None else f"column {column!r}"
            raise InputError(f"--scale is given twice for {whose}: keep one.")
        specs[column] = _parse(text if column is None else text[len(column) + 1 :])
    return specs


def _parse(text: str) -> Spec:
    word, _, detail = (part.strip() for part in text.partition(":"))
    if word not in list(Kind):
        raise InputError(f"There is no scale {word!r}: choose from {', '.join(Kind)}.")
    kind = Kind(word)
    if not detail:
        return Spec(kind)
    if kind not in GRADED:
        raise InputError(f"The {kind} scale takes no detail: leave out ':{detail}'.")
    if detail.isdecimal():
        if not 2 <= int(detail) <= 10_000:
            raise InputError(
                f"{text}: ask for 2 to 10,000 levels, or list the cuts, as in {kind}:{detail},"
            )
        return Spec(kind, count=int(detail))
    levels = tuple(filter(None, map(str.strip, detail.split(","))))
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{text}: list each level once, as in {kind}:1,5,10.")
    return Spec(kind, levels=levels)
