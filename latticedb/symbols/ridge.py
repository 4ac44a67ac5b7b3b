"""Kernel ridge regression onto the classes, with exact scores for rows that are left out."""

import numpy as np
from scipy import linalg

from latticedb.arrays import Floats, Ints

_PENALTY = 0.03


class Ridge:
    """A shape's class scores are its likeness to each row, times `weights`."""

    def __init__(self, likeness: Floats, classes: Ints) -> None:
        self._targets = np.eye(classes.max() + 1)[classes]
        self._inverse = linalg.inv(likeness + _PENALTY * np.eye(len(classes)), assume_a="pos")
        self.weights: Floats = self._inverse @ self._targets

    def scores_without(self, groups: Ints) -> Floats:
        """Each row's scores, had its whole group been left out of the fit."""
        scores = self._targets.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            scores[rows] -= np.linalg.solve(self._inverse[np.ix_(rows, rows)], self.weights[rows])
        return scores
