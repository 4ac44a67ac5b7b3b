"""Kernel ridge regression onto the classes, with exact scores for rows that are left out."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from latticedb.arrays import Floats, Ints

PENALTY = 0.002


class Ridge:
    """A shape's class scores are its likeness to each row, times `weights`."""

    def __init__(self, likeness: NDArray[np.float32], classes: Ints) -> None:
        self._targets = np.eye(classes.max() + 1)[classes]
        # One copy of the matrix becomes the root of its inverse: inverse = root @ root.T.
        matrix = np.array(likeness.T, float, order="F")
        matrix[np.diag_indices_from(matrix)] += PENALTY
        factor = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)
        self._root, _ = linalg.lapack.dtrtri(factor, overwrite_c=True)
        self.weights: Floats = self._root @ (self._root.T @ self._targets)

    def scores_without(self, groups: Ints) -> Floats:
        """Each row's scores, had its whole group been left out of the fit."""
        scores = self._targets.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            root = self._root[rows]
            scores[rows] -= np.linalg.solve(root @ root.T, self.weights[rows])
        return scores
