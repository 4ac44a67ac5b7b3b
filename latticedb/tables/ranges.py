"""Each column's range of values among the examples, for finding out-of-distribution cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.scaling.columns import UNSEEN

# The quantiles that are kept of each column. unknown.py classifies a doubtful row once for each.
TYPICAL_VALUES = 16
# Rows from which the typical values are taken.
_SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class Ranges:
    """`typical` has TYPICAL_VALUES made-up rows, in which each column runs over its quantiles."""

    lows: Floats
    highs: Floats
    typical: Floats
    categorical: Bools

    @classmethod
    def of(cls, features: Floats, categorical: Bools) -> Self:
        ordered = np.sort(features[:: 1 + len(features) // _SAMPLE_SIZE], axis=0)
        filled = np.count_nonzero(~np.isnan(ordered), axis=0)
        shares = (np.arange(TYPICAL_VALUES) + 0.5) / TYPICAL_VALUES
        quantiles = np.take_along_axis(ordered, (shares[:, None] * filled).astype(int), axis=0)
        typical = np.random.default_rng(0).permuted(quantiles, axis=0)
        return cls(np.fmin.reduce(features), np.fmax.reduce(features), typical, categorical)

    def strange(self, features: Floats) -> Bools:
        """Which cells have a category that no example has, or a number far outside theirs.

        New rows often lie a little outside the examples' range, so a number counts as far only if
        it is outside by more than the width of that range.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            spans = self.highs - self.lows
            far = (features < self.lows - spans) | (features > self.highs + spans)
        return np.where(self.categorical, features == UNSEEN, far)
