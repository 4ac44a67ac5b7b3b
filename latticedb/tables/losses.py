"""What is to be predicted, and the loss by which predictions are judged.

A model has one *output* in regression, one for two classes (the log odds of class 1), and one for
each class if there are more. A *score* is an output before the logistic or softmax function.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import softmax

# No probability is taken as smaller than this, so that one row cannot make a loss infinite.
_LEAST_PROBABILITY = 1e-15


class Loss(IntEnum):
    SQUARED = 0
    LOGISTIC = 1
    SOFTMAX = 2


@dataclass(frozen=True, eq=False)
class Targets:
    """`values` is rows × outputs: numbers, or the probabilities of classes."""

    loss: Loss
    values: Floats
    weights: Floats

    def subset(self, rows: Bools | Ints) -> Self:
        return replace(self, values=self.values[rows], weights=self.weights[rows])

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.values / self.weights.sum())

    @cached_property
    def base(self) -> Floats:
        """The scores that predict the mean: for classes, their base rates."""
        if self.loss is Loss.SQUARED:
            return self.mean
        shares = self.mean.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.asarray(np.log(shares / (1 - shares) if self.loss is Loss.LOGISTIC else shares))

    def predictions(self, scores: Floats) -> Floats:
        """Turn rows × outputs of scores into probabilities. In regression they stay as they are."""
        if self.loss is Loss.SQUARED:
            return scores
        if self.loss is Loss.LOGISTIC:
            # This is the logistic function, in a form that cannot overflow.
            return np.asarray((1 + np.tanh(scores / 2)) / 2)
        return softmax(scores)

    def curvatures(self, predictions: Floats) -> Floats:
        """The second derivative of each row's loss by each of its scores."""
        if self.loss is Loss.SQUARED:
            return np.ones_like(predictions)
        return predictions * (1 - predictions)

    def total_loss(self, predictions: Floats) -> float:
        """Half the squared error, or the log-loss in nats, summed over the weighted rows."""
        if self.loss is Loss.SQUARED:
            return float(self.weights @ (self.values - predictions)[:, 0] ** 2 / 2)
        logs = self.values * np.log(np.maximum(predictions, _LEAST_PROBABILITY))
        if self.loss is Loss.LOGISTIC:
            logs += (1 - self.values) * np.log(np.maximum(1 - predictions, _LEAST_PROBABILITY))
        return float(-(self.weights @ logs).sum())
