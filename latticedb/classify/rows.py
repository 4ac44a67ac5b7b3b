"""Rows of a table as examples and as queries."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
import pandas as pd

from latticedb.arrays import Floats
from latticedb.classify.readers import Learnt, Queries
from latticedb.content import Example
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.samples import Rows, Samples
from latticedb.messages import Progress, silent, some
from latticedb.options import TrainOptions
from latticedb.scaling.columns import Column, encode

# The columns that a classifier learnt from, found again in other frames.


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


@dataclass(frozen=True)
class RowReader:
    table: Table

    @classmethod
    def fit(cls, rows: Rows, options: TrainOptions) -> tuple[Self, Learnt]:
        if not len(rows.frame.columns):
            raise InputError("The table has no column to learn from besides the class and the id.")
        return cls(Table.fit(rows.frame, options.categorical)).learn(rows)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return ()

    def choices(self) -> list[str]:
        numbers = [column.name for column in self.columns if column.categories is None]
        categories = [column.name for column in self.columns if column.categories is not None]
        kinds = {"numbers": numbers, "categories": categories}
        return [f"Read as {kind}: {some(names, 12)}." for kind, names in kinds.items() if names]

    def read(self, samples: Samples, progress: Progress) -> Queries:
        features, faults = self.table.encode(_frame(samples))
        empty = np.isnan(features).all(axis=1)
        # Adding zero makes -0.0 and 0.0 the same bytes.
        prints = [row.tobytes() for row in np.nan_to_num(features + 0.0, nan=np.inf)]
        return Queries(features, faults, np.where(empty, np.inf, 0.0), prints)

    def learn(self, samples: Samples) -> tuple[Self, Learnt]:
        reader = replace(self, table=self.table.extended(_frame(samples)))
        features = reader.table.matrix(_frame(samples))
        rows = zip(samples.names, samples.labels, reader._as_json(features), strict=True)
        examples = tuple(Example(name, label, raw=raw) for name, label, raw in rows)
        return reader, Learnt(examples, features)

    def admits(self, examples: Sequence[Example]) -> bool:
        return True

    def restore(self, examples: Sequence[Example]) -> Rows:
        cells = [msgspec.json.decode(example.raw) for example in examples]
        types = {
            each.name: float if each.categories is None else "category" for each in self.columns
        }
        frame = pd.DataFrame(cells, columns=self.table.names).astype(types)
        return Rows(tuple(e.name for e in examples), tuple(e.label for e in examples), frame)

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        return self.read(self.restore(examples), silent).fingerprints

    def _as_json(self, features: Floats) -> list[bytes]:
        """Each row as a list of its cells, in the order of the columns."""
        cells = features.astype(object)
        for place, column in enumerate(self.columns):
            if column.categories is not None:
                codes = np.nan_to_num(features[:, place], nan=-1).astype(int)
                cells[:, place] = np.array([*column.categories, None], object)[codes]
        return [msgspec.json.encode(row) for row in cells.tolist()]


def _frame(samples: Samples) -> pd.DataFrame:
    if not isinstance(samples, Rows):
        raise InputError("This classifier was trained on a table. Give it a table, not images.")
    return samples.frame
