"""Fitting the points of given rules: ridge or logistic regression, by Newton's method."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats
from latticedb.tables.losses import Loss, Targets

Matrix: TypeAlias = NDArray[np.float32]
"""Single precision halves the time of the products that this work consists of."""

# In log odds. A row that is confidently and wrongly predicted has almost no curvature, so a plain
# Newton step would overshoot. Its curvature is raised until its step would be no longer than this.
_MAX_NEWTON_STEP = 3.0
# The backtracking line search tries these shares of a step, until one lowers the objective.
_STEP_SHARES = (1, 1 / 2, 1 / 4, 1 / 16)


class PointFit:
    """Fits the points of rules that are added as it goes. `met` is rules × rows.

    `ridge` is the L2 penalty, in units of the loss's second derivative. For scale, a row with a
    probability of ½ contributes ¼.
    """

    def __init__(self, targets: Targets, base: Floats, ridge: float) -> None:
        self.targets = targets
        self.ridge = ridge
        self.met: Matrix = np.empty((0, len(targets.weights)), np.float32)
        self.points: Floats = np.empty((0, len(base)))
        self._signs = np.empty_like(self.points)
        self._base = base
        self.predictions = self._predicted(self.points)

    def add(self, met: Matrix, signs: Floats | None = None) -> None:
        """Add rules with no points yet. `signs` is rules × outputs: 1 or -1 constrains a point."""
        zeros = np.zeros((len(met), len(self._base)))
        self.met = np.vstack([self.met, met])
        self.points = np.vstack([self.points, zeros])
        self._signs = np.vstack([self._signs, zeros if signs is None else signs])

    def drop_zero_rules(self) -> Bools:
        """Drop the rules whose points are all 0, and return which rules are kept."""
        kept = np.asarray(self.points.any(axis=1))
        if not kept.all():
            self.met = self.met[kept]
            self.points = self.points[kept]
            self._signs = self._signs[kept]
        return kept

    def residuals(self) -> Matrix:
        """Rows × outputs: the weighted errors, which are the loss's negative gradient."""
        targets = self.targets
        return (targets.weights[:, None] * (targets.values - self.predictions)).astype(np.float32)

    def curvatures(self) -> Matrix:
        """Rows × outputs: the weighted second derivatives of the loss."""
        targets = self.targets
        curvatures = targets.curvatures(self.predictions)
        if targets.loss is not Loss.SQUARED:
            least = np.abs(targets.values - self.predictions) / _MAX_NEWTON_STEP
            curvatures = np.maximum(curvatures, least)
        return (targets.weights[:, None] * curvatures).astype(np.float32)

    def improve(self) -> None:
        """One Newton step. Outputs are solved for separately, so the step may need shortening."""
        gradients = self.met @ self.residuals() - self.ridge * self.points
        # A point at 0 stays there if the gradient would push it to the wrong sign.
        free = (self.points != 0) | (gradients * self._signs >= 0)
        step = np.zeros_like(self.points)
        for output, roots in enumerate(np.sqrt(self.curvatures().T, order="C")):
            rules = np.flatnonzero(free[:, output])
            weighted = self.met[rules]
            weighted *= roots
            hessian = weighted @ weighted.T + self.ridge * np.eye(len(rules))
            step[rules, output] = _bounded_step(
                hessian,
                gradients[rules, output],
                self.points[rules, output],
                self._signs[rules, output],
            )
        before = self._objective(self.points, self.predictions)
        for share in _STEP_SHARES:
            points = self.points + share * step
            predictions = self._predicted(points)
            if self._objective(points, predictions) < before:
                self.points = points
                self.predictions = predictions
                return

    def _predicted(self, points: Floats) -> Floats:
        return self.targets.predictions(self._base + self.met.T @ points.astype(np.float32))

    def _objective(self, points: Floats, predictions: Floats) -> float:
        return self.targets.total_loss(predictions) + self.ridge * float(np.sum(points**2)) / 2


def _bounded_step(hessian: Floats, gradients: Floats, points: Floats, signs: Floats) -> Floats:
    """A Newton step with sign constraints, by an active-set method.

    Points that would cross to the wrong sign stop at 0, and the others are solved for again.
    """
    step = np.linalg.solve(hessian, gradients)
    stopped = np.zeros(len(points), bool)
    while (crossing := (points + step) * signs < 0).any():
        stopped |= crossing
        moving = ~stopped
        step[stopped] = -points[stopped]
        moving_rows = hessian[moving]
        left = gradients[moving] - moving_rows[:, stopped] @ step[stopped]
        step[moving] = np.linalg.solve(moving_rows[:, moving], left)
    return np.asarray(step)
