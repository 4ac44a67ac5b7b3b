"""Estimating a rule's precision on new rows with the m-estimate (Cestnik, 1990)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats, Ints

# Where no rows were held out, m is 1 plus this many objects times the class noise.
_M_PER_UNIT_OF_NOISE = 20.0
# No rule is certain, so its precision must not be printed as 1.000.
_MAX_PRECISION = 0.999
# Trust is 1 minus this power of the relative noise. A high power keeps it near 1 until the noise
# comes close to that of random labels.
_NOISE_EXPONENT = 4
# The grid that `Shrinkage.fit` searches: m in steps of √2, and trust in steps of 0.02.
_M_GRID = np.geomspace(0.5, 256, 19)
_TRUST_GRID = np.linspace(0, 1, 51)
# Precisions are kept this far from 0 and 1, where the log-likelihood is infinite.
_EPSILON = 1e-9


class Trial(NamedTuple):
    """How one rule did in training and on held-out rows.

    It covers `support` training objects, of which `agreeing` have its class. `base` is that class's
    share of all the objects, and `precision` is the rule's precision on held-out rows.
    """

    agreeing: float
    support: float
    base: float
    precision: float


@dataclass(frozen=True)
class Shrinkage:
    """Pulls a rule's training precision towards the base rate of its class.

    A rule that was chosen for its counts does worse on new rows than they suggest. So its precision
    is first replaced by the m-estimate, with m = `objects`. The amount by which that exceeds the
    base rate is then multiplied by `trust`, which is from 0 to 1.
    """

    objects: float
    trust: float

    @classmethod
    def for_noise(cls, noise: float, prior: Floats) -> Self:
        """A shrinkage for when no rows were held out, from the class noise and the class priors.

        Trust falls to 0 when nearest neighbours differ in class as often as two random objects do.
        """
        random_noise = 1 - float(prior @ prior)
        trust = 1 - min(noise / random_noise, 1) ** _NOISE_EXPONENT if random_noise else 1
        return cls(1 + _M_PER_UNIT_OF_NOISE * noise, trust)

    @classmethod
    def fit(cls, trials: Sequence[Trial]) -> Self | None:
        """Maximise the likelihood of the held-out precisions, by a grid search."""
        if not trials:
            return None
        rows, counts = np.unique(np.array(trials), axis=0, return_counts=True)
        agreeing, support, base, observed = rows.T
        # Values of m × trials: how far the m-estimate exceeds the base rate.
        leads = (agreeing - support * base) / (support + _M_GRID[:, None])
        # Trusts × values of m × trials.
        stated = np.clip(base + _TRUST_GRID[:, None, None] * leads, _EPSILON, 1 - _EPSILON)
        log_likelihoods = (observed * np.log(stated) + (1 - observed) * np.log1p(-stated)) @ counts
        best_trust, best_m = np.unravel_index(log_likelihoods.argmax(), log_likelihoods.shape)
        return cls(round(float(_M_GRID[best_m]), 2), round(float(_TRUST_GRID[best_trust]), 2))

    def precision(self, agreeing: Ints | int, support: Ints | int, base: Floats | float) -> Floats:
        """The precision to expect of rules with these counts. The arguments are as in `Trial`."""
        lead = (agreeing - support * base) / (support + self.objects)
        return np.minimum(base + self.trust * lead, _MAX_PRECISION)
