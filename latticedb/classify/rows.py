"""The reader of tables, which turns rows into examples and queries, and explains odd ones."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import isnan
from typing import Self

import msgspec
import numpy as np
import pandas as pd

from latticedb.arrays import Floats
from latticedb.classify.answer import Rule
from latticedb.classify.labels import names_label
from latticedb.classify.model import Trace, TrainingSet
from latticedb.classify.neighbours import distance_test, familiar_radius
from latticedb.classify.readers import (
    UNLIKE_EVERY_EXAMPLE,
    EncodedExamples,
    EncodedQueries,
    Unfamiliarity,
)
from latticedb.classify.rules import RuleWriter
from latticedb.content import Content, Example
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.samples import Rows, Samples
from latticedb.messages import Progress, silent, some
from latticedb.options import RowOptions
from latticedb.scaling.columns import Column, categorical_mask, encode
from latticedb.scaling.scale import Scale

# Values out of range that are named for an unknown row. More would bury the farthest.
_MOST_OUTLIERS = 3
# The familiar radius is measured again once the number of examples has changed by this share.
_RADIUS_DRIFT = 0.02
# Columns that are named in a line of the training report, and in the error for a missing one.
_COLUMNS_REPORTED = 12
_COLUMNS_OFFERED = 30


@dataclass(frozen=True)
class TableSchema:
    """The columns that were learnt from.

    A later frame may spell them differently, put them in another order, and have more.
    """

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
        return encode(self.columns, frame, _places(frame, self.names))

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """The features of rows that must all be readable."""
        matrix, faults = self.encode(frame)
        if faults:
            raise InputError(f"Row {min(faults) + 1}: {faults[min(faults)]}")
        return matrix

    def extended(self, frame: pd.DataFrame) -> Self:
        """The schema with the frame's new categories added."""
        found = zip(self.columns, _places(frame, self.names), strict=True)
        return replace(self, columns=tuple(one.extended(frame.iloc[:, at]) for one, at in found))


@dataclass(frozen=True)
class RowReader:
    """The `Reader` of tables. A feature is a cell: a number, a date, or the code of a category."""

    table: TableSchema
    radius: float | None = None
    """The distance past which a row is unknown. It is stored because it is slow to measure."""
    examples: int = 0
    """How many examples there were when the radius was measured."""

    @classmethod
    def fit(
        cls, samples: Samples, options: RowOptions, progress: Progress
    ) -> tuple[Self, EncodedExamples]:
        reader, encoded = cls.of_columns(samples, options).learn(samples)
        unlabelled = np.zeros(len(encoded.examples), np.int64)
        radius = familiar_radius(
            TrainingSet(encoded.features, unlabelled, 1, categorical_mask(reader.columns))
        )
        return cls(reader.table, radius if radius < np.inf else None, len(unlabelled)), encoded

    @classmethod
    def of_columns(cls, samples: Samples, options: RowOptions) -> Self:
        """A reader that knows the samples' columns. `categorical` may name the label's too."""
        frame = _frame(samples)
        if not len(frame.columns):
            raise InputError("The table has no column to learn from besides the class and the id.")
        categorical = [name for name in options.categorical if not names_label(name, samples)]
        return cls(TableSchema.fit(frame, categorical))

    @staticmethod
    def check_class_count(options: RowOptions, count: int) -> None:
        """Rows get no copies, so classes cost nothing more."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return ()

    def choices(self) -> list[str]:
        kinds: dict[str, list[str]] = {"numbers": [], "dates": [], "categories": []}
        for column in self.columns:
            ordered = "dates" if column.time_unit else "numbers"
            kinds[ordered if column.categories is None else "categories"].append(column.name)
        return [
            f"Read as {kind}: {some(names, _COLUMNS_REPORTED)}."
            for kind, names in kinds.items()
            if names
        ]

    def read(self, samples: Samples, progress: Progress) -> EncodedQueries:
        features, faults = self.table.encode(_frame(samples))
        empty = np.isnan(features).all(axis=1)
        # Equal rows must have equal bytes. Adding zero makes -0.0 into 0.0, and NaN has many forms.
        fingerprints = [row.tobytes() for row in np.nan_to_num(features + 0.0, nan=np.inf)]
        return EncodedQueries(features, faults, np.where(empty, np.inf, 0.0), fingerprints)

    def unfamiliarity(self, training: TrainingSet, borrowed: bool) -> Unfamiliarity:
        drifted = abs(len(training.classes) - self.examples) > _RADIUS_DRIFT * self.examples
        return distance_test(training, None if borrowed or drifted else self.radius)

    def why_unknown(self, training: TrainingSet, query: Floats) -> str:
        if np.isnan(query).all():
            return "Unknown: the row is empty, so the label is only a guess."
        outliers = islice(self._outliers(training, query), _MOST_OUTLIERS)
        return " ".join([UNLIKE_EVERY_EXAMPLE, *outliers])

    def rule(
        self,
        training: TrainingSet,
        scale: Scale,
        labels: Sequence[str],
        query: Floats,
        trace: Trace,
        class_number: int,
    ) -> Rule:
        return RuleWriter(training, scale, self.columns, labels).write(query, trace, class_number)

    def learn(self, samples: Samples) -> tuple[Self, EncodedExamples]:
        reader = replace(self, table=self.table.extended(_frame(samples)))
        features = reader.table.matrix(_frame(samples))
        rows = zip(samples.names, samples.labels, reader._as_json(features), strict=True)
        examples = tuple(Example(name, label, raw=raw) for name, label, raw in rows)
        return reader, EncodedExamples(examples, features)

    def admits(self, examples: Sequence[Example]) -> bool:
        return True

    def remembers(self, old: Content, new: Content) -> bool:
        """Whether a class or a value has gone. A value may live on as a category, or in a cut."""
        if set(old.classes) - set(new.classes):
            return True
        return any(len(_lost_values(old, new, at)) for at in range(len(self.columns)))

    def forget(
        self, scale: Scale, old: Content, new: Content
    ) -> tuple[Self, EncodedExamples] | None:
        """Drop the categories that only removed rows had.

        A category's code must not change if the scale tests it. So in each column, the categories
        up to the last one that is tested stay. They are the lender's.
        """
        columns = list(self.columns)
        for at, column in enumerate(columns):
            if column.categories is not None:
                lost = _lost_values(old, new, at)
                last_tested = scale.highs[scale.features == at].max(initial=-1)
                dropped = set(lost[lost > last_tested].tolist())
                kept = (name for code, name in enumerate(column.categories) if code not in dropped)
                columns[at] = replace(column, categories=tuple(kept))
        if tuple(columns) == self.columns:
            return None
        return replace(self, table=TableSchema(tuple(columns))).learn(self.restore(new.examples))

    def restore(self, examples: Sequence[Example]) -> Rows:
        cells = [msgspec.json.decode(example.raw) for example in examples]
        types = {column.name: _dtype(column) for column in self.columns}
        frame = pd.DataFrame(cells, columns=self.table.names).astype(types)
        return Rows(tuple(e.name for e in examples), tuple(e.label for e in examples), frame)

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        return self.read(self.restore(examples), silent).fingerprints

    def _outliers(self, training: TrainingSet, query: Floats) -> Iterator[str]:
        """A sentence for each value outside the examples' range, the farthest first."""
        low = np.fmin.reduce(training.features)
        high = np.fmax.reduce(training.features)
        # In standard deviations. It is negative for a value within the range.
        beyond = np.maximum(low - query, query - high) * training.weights
        for at in np.argsort(-beyond, kind="stable")[: np.count_nonzero(beyond > 0)]:
            name = self.columns[at].name
            if training.categorical[at]:
                yield f"No example has this {name}."
            else:
                value, least, most = map(self.columns[at].format, (query[at], low[at], high[at]))
                yield f"Its {name} is {value}; the examples have {least} to {most}."

    def _as_json(self, features: Floats) -> list[bytes]:
        """Each row as a list of its cells, in the order of the columns."""
        cells = features.astype(object)
        for place, column in enumerate(self.columns):
            if column.categories is not None:
                # A missing value gets the code -1, which picks the None at the end.
                codes = np.nan_to_num(features[:, place], nan=-1).astype(int)
                cells[:, place] = np.array([*column.categories, None], object)[codes]
            elif column.time_unit:
                times = features[:, place].tolist()
                cells[:, place] = [None if isnan(time) else column.format(time) for time in times]
        return [msgspec.json.encode(row) for row in cells.tolist()]


def _dtype(column: Column) -> str:
    """The pandas type in which the column's stored cells are restored."""
    if column.categories is not None:
        return "category"
    if column.time_unit == "clock":
        return "str"
    return "datetime64[s]" if column.time_unit else "float"


def _places(frame: pd.DataFrame, wanted: Sequence[str]) -> list[int]:
    """Where each wanted column stands in the frame. A missing one is an error."""
    places = {str(name): place for place, name in enumerate(frame.columns)}
    found = {name: find_column(places, name) for name in wanted}
    if missing := [name for name, match in found.items() if match is None]:
        raise InputError(
            f"The table has no column {some(missing)}. "
            f"Its columns are {some(list(places), _COLUMNS_OFFERED)}."
        )
    return [places[match] for match in found.values() if match is not None]


def _lost_values(old: Content, new: Content, feature: int) -> Floats:
    """The values of one feature that examples have in `old` and none has in `new`."""
    lost = np.setdiff1d(old.features[:, feature], new.features[:, feature])
    return np.asarray(lost[~np.isnan(lost)])


def _frame(samples: Samples) -> pd.DataFrame:
    if not isinstance(samples, Rows):
        raise InputError("This classifier was trained on a table. Give it a table, not images.")
    return samples.frame
