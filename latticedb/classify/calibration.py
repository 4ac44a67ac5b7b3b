"""From counts and scores to probabilities, fitted on rows that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import softmax

_FOLDS = 5
# Folds are held out until they come to so many rows, and of one fold at most so many.
_ENOUGH_ROWS, _MOST_ROWS = 2000, 4000
# Added to a share before its logarithm, over all classes: what no walk reached is not impossible.
_FLOOR = 0.002
# Nats for each squared unit by which a blend's weight leaves its default. Few rows move it little.
_PULL = 2.0
# Newton's method takes at most so many steps, and stops at one that gains fewer nats than this.
_NEWTON_STEPS, _SETTLED = 12, 0.01
# Where nothing was held out, a rule is shrunk by one object, and so many for each unit of noise.
_OBJECTS_BY_NOISE = 20.0
# No rule is certain, and three decimals must not say so.
_SUREST = 0.999


def folds(classes: Ints, seed: int) -> Iterator[tuple[Bools, Bools]]:
    """The rows to learn from and those held out, stratified. A class's only row is never held."""
    random = np.random.default_rng(abs(seed))
    fold_of = np.argsort(np.lexsort([random.permutation(len(classes)), classes])) % _FOLDS
    fold_of[np.bincount(classes)[classes] == 1] = -1
    done = 0
    for fold in range(_FOLDS):
        held = fold_of == fold
        held[random.permutation(np.flatnonzero(held))[_MOST_ROWS:]] = False
        if held.any() and done < _ENOUGH_ROWS:
            yield ~held, held
        done += int(held.sum())


def tempered(shares: Floats, prior: Floats, objects: int) -> Floats:
    """No surer than so many objects can show, all of them right: Laplace's rule of succession."""
    top, surest = shares.max(axis=1), (objects + 1) / (objects + 2)
    over = top > surest
    back = np.zeros(len(shares))
    back[over] = (top[over] - surest) / (top[over] - prior[shares[over].argmax(axis=1)])
    return np.asarray(shares + back[:, None] * (prior - shares))


class Trial(NamedTuple):
    """A rule's counts, its class's share of all objects, and its precision on rows held out."""

    agreeing: float
    support: float
    base: float
    precision: float


@dataclass(frozen=True)
class Shrinkage:
    """A rule that was chosen for its counts does worse than they say.

    Its precision is an m-estimate (Cestnik, 1990) with m = `objects`, of whose lead over the
    class's share of all objects only the part `trust` is believed.
    """

    objects: float
    trust: float

    @classmethod
    def for_noise(cls, noise: float, prior: Floats) -> Self:
        """Without trials. Trust is gone once neighbours agree no more than strangers do."""
        chance = 1 - float(prior @ prior)
        return cls(1 + _OBJECTS_BY_NOISE * noise, 1 - min(noise / chance, 1) ** 4 if chance else 1)

    @classmethod
    def fit(cls, trials: Sequence[Trial]) -> Self | None:
        """The likeliest on a grid."""
        if not trials:
            return None
        rows, counts = np.unique(np.array(trials), axis=0, return_counts=True)
        agreeing, support, base, found = rows.T
        objects, trusts = np.geomspace(0.5, 256, 19), np.linspace(0, 1, 51)
        leads = (agreeing - support * base) / (support + objects[:, None])
        stated = np.clip(base + trusts[:, None, None] * leads, 1e-9, 1 - 1e-9)
        fits = (found * np.log(stated) + (1 - found) * np.log1p(-stated)) @ counts
        trust, size = np.unravel_index(fits.argmax(), fits.shape)
        return cls(round(float(objects[size]), 2), round(float(trusts[trust]), 2))

    def precision(self, agreeing: Ints | int, support: Ints | int, base: Floats | float) -> Floats:
        lead = (agreeing - support * base) / (support + self.objects)
        return np.minimum(base + self.trust * lead, _SUREST)


@dataclass(frozen=True)
class Blend:
    """The weights of a logistic regression on some shares, a scorecard's scores and the prior."""

    shares: float = 1.0
    scores: float = 0.0
    prior: float = 0.0

    @staticmethod
    def terms(shares: Floats, scores: Floats, prior: Floats) -> Floats:
        """Queries × classes × the three terms."""
        logs = np.log(shares + _FLOOR / len(prior))
        return np.stack(np.broadcast_arrays(logs, scores, np.log(prior)), axis=2)

    @classmethod
    def fit(cls, terms: Floats, classes: Ints) -> Self:
        """Newton's method. Neither shares nor scores may count against their class."""
        default, own = np.array([1.0, 0.0, 0.0]), terms[np.arange(len(classes)), classes]

        def loss(weights: Floats) -> float:
            logits = np.logaddexp.reduce(terms @ weights, axis=1)
            return float(np.sum(logits - own @ weights) + _PULL * np.sum((weights - default) ** 2))

        weights, least = default, np.array([0, 0, -np.inf])
        for _ in range(_NEWTON_STEPS):
            shares = softmax(terms @ weights)[:, :, None]
            means = np.sum(shares * terms, axis=1)
            slope = np.sum(means - own, axis=0) + 2 * _PULL * (weights - default)
            spread = (np.sqrt(shares) * (terms - means[:, None])).reshape(-1, 3)
            free = (weights > least) | (slope < 0)
            step = np.zeros(3)
            curvature = spread.T @ spread + 2 * _PULL * np.eye(3)
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
            tried = (np.maximum(weights - step / 2**half, least) for half in range(_NEWTON_STEPS))
            enough = loss(weights) - _SETTLED
            if (better := next((each for each in tried if loss(each) < enough), None)) is None:
                break
            weights = better
        return cls(*np.round(weights, 3).tolist())

    def probabilities(self, terms: Floats) -> Floats:
        # Not a matrix product, whose rounding would depend on the size of the batch.
        return softmax(np.sum(terms * [self.shares, self.scores, self.prior], axis=2))
