"""Rows or images as the user gave them, each with a name and perhaps a class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from latticedb.arrays import Bools, Grey
from latticedb.formats.values import Notation

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

ImageSource: TypeAlias = Path | bytes | Grey
"""A file, the bytes of one, or pixels. Files are decoded only when needed, to bound memory."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Samples from a table. `frame` holds only the features: no class, id or ignored column."""

    names: tuple[str, ...]
    labels: tuple[str | None, ...]
    frame: pd.DataFrame
    id_column: str | None = None
    """The column that `names` came from; None where the rows are numbered from 1."""
    label_column: str | None = None
    notation: Notation = field(default_factory=Notation)
    """How `frame` was written in its source."""
    cells: pd.DataFrame | None = None
    """For queries, every column as it was written."""
    numbers: tuple[float, ...] | None = None
    """The labels as regression targets, if all are numbers and are not declared as categories."""
    groups: tuple[int, ...] | None = None
    """For an evaluation: the rows that must stay together have the same number."""
    times: tuple[int, ...] | None = None
    """For an evaluation: each row's rank in time, from 0. Rows of one time have the same."""


@dataclass(frozen=True, eq=False)
class Pictures:
    """Samples that are images. The three tuples have one entry for each image."""

    names: tuple[str, ...]
    labels: tuple[str | None, ...]
    images: tuple[ImageSource, ...]


Samples: TypeAlias = Rows | Pictures


def subset(samples: Samples, kept: Bools | slice) -> Samples:
    """Select samples by a Boolean mask or a slice."""
    names = _kept(samples.names, kept)
    labels = _kept(samples.labels, kept)
    if isinstance(samples, Rows):
        return replace(
            samples,
            names=names,
            labels=labels,
            frame=samples.frame.iloc[kept],
            cells=None if samples.cells is None else samples.cells.iloc[kept],
            numbers=samples.numbers and _kept(samples.numbers, kept),
            groups=samples.groups and _kept(samples.groups, kept),
            times=samples.times and _kept(samples.times, kept),
        )
    return Pictures(names, labels, _kept(samples.images, kept))


def batches(samples: Samples, size: int) -> list[Samples]:
    """Split the samples, in order, into parts of at most `size`."""
    if 0 < len(samples.names) <= size:
        return [samples]
    return [subset(samples, slice(at, at + size)) for at in range(0, len(samples.names), size)]


def _kept(items: Sequence[T], kept: Bools | slice) -> tuple[T, ...]:
    return tuple(items[kept] if isinstance(kept, slice) else compress(items, kept))
