"""The columns that a classifier learnt from, found again in other frames."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.notices import some
from latticedb.scaling.columns import Column, encode


@dataclass(frozen=True)
class Table:
    """Frames may spell and order these columns otherwise, and have more."""

    columns: tuple[Column, ...]

    @classmethod
    def fit(cls, frame: pd.DataFrame, categorical: Collection[str] = ()) -> Self:
        names = [str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise InputError("Two columns have the same name. Give each its own.")
        forced = _places(frame, list(categorical))
        return cls(
            tuple(
                Column.fit(name, frame.iloc[:, at], at in forced) for at, name in enumerate(names)
            )
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def encode(self, frame: pd.DataFrame) -> tuple[Floats, dict[int, str]]:
        """The rows' features, and what is wrong with each row that cannot be read."""
        return encode(self.columns, frame.iloc[:, _places(frame, self.names)])

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """The features of rows that must all be readable."""
        matrix, faults = self.encode(frame)
        if faults:
            raise InputError(f"Row {min(faults) + 1}: {faults[min(faults)]}")
        return matrix

    def extended(self, frame: pd.DataFrame) -> Self:
        """With the frame's new categories."""
        found = zip(self.columns, _places(frame, self.names), strict=True)
        return replace(self, columns=tuple(own.extended(frame.iloc[:, at]) for own, at in found))


def _places(frame: pd.DataFrame, wanted: Sequence[str]) -> list[int]:
    places = {str(name): place for place, name in enumerate(frame.columns)}
    found = {name: find_column(places, name) for name in wanted}
    if missing := [name for name, match in found.items() if match is None]:
        raise InputError(
            f"The table has no column {some(missing)}. Its columns are {some(list(places), 30)}."
        )
    return [places[match] for match in found.values() if match is not None]
