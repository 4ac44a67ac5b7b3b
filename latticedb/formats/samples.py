"""Rows or images as the user gave them, each with a name and perhaps a class."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from latticedb.arrays import Grey

ImageSource: TypeAlias = Path | bytes | Grey
"""A file, the bytes of one, or pixels. Files are decoded only when needed, to bound memory."""


@dataclass(frozen=True, eq=False)
class Rows:
    """`frame` holds the feature columns alone: no class, id or ignored column."""

    names: tuple[str, ...]
    labels: tuple[str | None, ...]
    frame: pd.DataFrame
    id_column: str | None = None
    """The column that `names` came from; None where the rows are numbered from 1."""
    label_column: str | None = None


@dataclass(frozen=True, eq=False)
class Pictures:
    names: tuple[str, ...]
    labels: tuple[str | None, ...]
    images: tuple[ImageSource, ...]


Samples: TypeAlias = Rows | Pictures
