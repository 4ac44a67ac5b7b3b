"""Knowledge distillation of a rule ensemble, by forward selection with fully corrective refits.

The *student*, a small ensemble, learns the predictions of the *teacher*, a large one, because those
are less noisy than the labels. A booster proposes rules for what the student still gets wrong, and
the student takes those that would gain most once all its *points*, the rules' weights, are
refitted. That is the criterion of F. Yang, P. Le Bodic, M. Kamp and M. Boley, "Orthogonal gradient
boosting for simpler additive rule ensembles", AISTATS 2024.

A rule's points must agree with its examples: it may raise only a class that is commoner among them
than overall, and lower only one that is rarer. Otherwise a reason would contradict its own counts.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.tables.bins import BinRule, Bins, Cells, canonical, covers
from latticedb.tables.boosting import Booster, BoosterSettings
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.points import Matrix, PointFit

# A student has few rules and each must be good, so the search for proposals tries more columns and
# thresholds than the teacher's does.
_PROPOSING = BoosterSettings(
    rate=0.5,
    condition_cost=2.0,
    row_share=1.0,
    sample_size=300.0,
    column_share=0.8,
    threshold_share=0.5,
)
# Each call of `grow` boosts for a fixed number of rounds, plus some for each rule to be added.
_PROPOSAL_ROUNDS = 20
_PROPOSAL_ROUNDS_PER_RULE = 2
# Of the proposals that were not taken, this many of the best compete again in the next call.
_KEPT_PROPOSALS = 30
# A rule's gain is divided by this for each condition. Shorter rules read better, and hold better.
_CONDITION_PENALTY = 1.15
# The L2 penalty on the points, in `PointFit`'s units. It keeps the student from imitating the
# teacher's remaining noise. If the teacher is sure of nearly every row, it would only spread over
# many rules the points that one could bear. So below `_LOW_UNCERTAINTY` it falls in proportion.
_RIDGE = 0.2
_MIN_RIDGE = 0.02
_LOW_UNCERTAINTY = 0.02
# A row's second derivative is 1 in regression and at most ¼ for classes, so the ridge is larger.
_REGRESSION_RIDGE = 1.0
# A rule that would lower the total loss by less than about this is not worth listing.
_MIN_GAIN = 1e-3
# Newton steps for the points after rules are added. The next call of `grow` refines them further.
_REFIT_STEPS = 2


class DistillationSet(NamedTuple):
    """The rows that a student learns from: first real examples, and then synthetic rows.

    `folds` makes a synthetic row from an example, by swapping in some cells of other examples.
    """

    cells: Cells
    teacher: Targets
    """The teacher's predictions."""
    centred_targets: Floats
    """Real examples × outputs: each one's true target less the mean, times its weight."""


class _Candidates(NamedTuple):
    """Proposed rules, less what the rules already taken can express of them."""

    gradients: Floats
    """Proposals × outputs: the negative gradient of the loss by each proposal's points."""
    gram: Floats
    """Proposals × proposals: the Schur complement of the taken rules in the Gram matrix."""
    output_shares: Floats
    """Proposals × outputs: about what share of a proposal's curvature each output has."""


class Student:
    """Grows a small ensemble, whose rules use only the given `columns`.

    `base` is each output's score for a row that meets no rule. `uncertainty` is how unsure the
    teacher is of the examples, from 0 to 1, where 1 is as unsure as the base rates alone.
    """

    def __init__(
        self,
        bins: Bins,
        distillation: DistillationSet,
        base: Floats,
        seed: int,
        columns: Ints,
        uncertainty: float,
    ) -> None:
        self.rules: list[BinRule] = []
        cells = distillation.cells
        teacher = distillation.teacher
        self._cells = cells
        self._centred_targets = distillation.centred_targets
        ridge = max(_RIDGE * min(uncertainty / _LOW_UNCERTAINTY, 1), _MIN_RIDGE)
        if teacher.loss is Loss.SQUARED:
            ridge = _REGRESSION_RIDGE
        self._fit = PointFit(teacher, base, ridge)
        self._proposer = Booster(bins, cells, teacher, seed, _PROPOSING, columns)
        self._left_over: list[BinRule] = []

    @property
    def points(self) -> Floats:
        return self._fit.points

    def grow(self, size: int) -> None:
        """Add rules until there are `size`, or until none gains anything."""
        wanted = size - len(self.rules)
        proposals = (
            self._proposals(_PROPOSAL_ROUNDS + _PROPOSAL_ROUNDS_PER_RULE * wanted) if wanted else []
        )
        if not proposals:
            return
        met = covers(proposals, self._cells).astype(np.float32)
        # A sign is positive where a rule's real examples lie above the mean, for that output.
        signs = np.sign(met[:, : len(self._centred_targets)] @ self._centred_targets)
        chosen, others = self._select(proposals, met, signs, wanted)
        self._left_over = [proposals[at] for at in others[:_KEPT_PROPOSALS]]
        self.rules += [proposals[at] for at in chosen]
        # A class that is exactly as common as overall may be lowered.
        self._fit.add(met[chosen], np.where(signs[chosen] > 0, 1.0, -1.0))
        for _ in range(_REFIT_STEPS):
            self._fit.improve()
        self.rules = list(compress(self.rules, self._fit.drop_zero_rules()))

    def _proposals(self, rounds: int) -> list[BinRule]:
        """Return the left-over proposals, and new ones boosted from the present predictions."""
        self._proposer.restart(self._fit.predictions)
        self._proposer.grow(rounds)
        found = (part for rule, _ in self._proposer.rules(rounds) for part in _with_prefixes(rule))
        taken = set(self.rules)
        return [rule for rule in dict.fromkeys([*self._left_over, *found]) if rule not in taken]

    def _select(
        self, proposals: Sequence[BinRule], met: Matrix, signs: Floats, wanted: int
    ) -> tuple[list[int], list[int]]:
        """Return the indices of the proposals to take, and of the others from the best down.

        `met` is proposals × rows, and `signs` is proposals × outputs. The best proposal is taken,
        its direction is eliminated from the others, and so on, as in the Gram-Schmidt process.
        """
        ridge = self._fit.ridge
        gradients, gram, output_shares = self._orthogonalised(met)
        penalties = _CONDITION_PENALTY ** np.array([len(rule) for rule in proposals])
        chosen: list[int] = []
        while True:
            # In exact arithmetic the diagonal is at least the ridge. This undoes rounding errors.
            norms = np.maximum(gram.diagonal(), ridge)
            allowed = np.maximum(gradients * signs, 0)
            gains = np.sum(allowed**2 / (output_shares * norms[:, None] + ridge), axis=1)
            gains /= penalties
            gains[chosen] = 0
            best = int(gains.argmax())
            if len(chosen) == wanted or gains[best] < _MIN_GAIN:
                return chosen, [at for at in np.argsort(-gains).tolist() if at not in chosen]
            chosen.append(best)
            along_best = gram[best] / norms[best]
            gradients -= np.outer(along_best, gradients[best])
            gram -= np.outer(along_best, gram[best])

    def _orthogonalised(self, met: Matrix) -> _Candidates:
        """Project the rules already taken out of the proposals, whose rows are `met`.

        Each output has a Hessian of its own. One Gram matrix stands in for them all: it weighs each
        row by its curvature summed over the outputs.
        """
        fit = self._fit
        taken = len(self.rules)
        curvatures = fit.curvatures()
        all_met = np.vstack([fit.met, met])
        gradients = (all_met @ fit.residuals()).astype(float)
        gradients[:taken] -= fit.ridge * fit.points
        gradients[:taken] *= fit.points != 0  # A point that its sign holds at 0 cannot move.
        all_met *= np.sqrt(curvatures.sum(axis=1))
        gram = all_met @ all_met.T + fit.ridge * np.eye(len(all_met))
        projections = np.linalg.solve(gram[:taken, :taken], gram[:taken, taken:])
        return _Candidates(
            gradients=gradients[taken:] - projections.T @ gradients[:taken],
            gram=gram[taken:, taken:] - projections.T @ gram[:taken, taken:],
            output_shares=(met @ curvatures + fit.ridge) / gram.diagonal()[taken:, None],
        )


def _with_prefixes(rule: BinRule) -> Iterator[BinRule]:
    """Yield the rule, and the shorter ones that its first conditions make."""
    for length in range(len(rule), 0, -1):
        yield canonical(rule[:length])
