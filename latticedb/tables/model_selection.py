"""Model selection on held-out rows: when to stop boosting, and how many rules to keep.

Both choices minimise one cost: the held-out loss, raised a little for each doubling of the length.
So a model is the shortest that is about as good as any longer one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from latticedb.tables.folds import Draft, Fold
from latticedb.tables.losses import Loss

_MIN_ROUNDS = 40
_MAX_ROUNDS = 5000
# Boosting goes on to this many times the best number of rounds so far, plus `_MIN_ROUNDS`.
_PATIENCE = 1.25
# The held-out loss is measured each time that the rounds have grown by one part in this many.
_CHECK_DIVISOR = 6
# The numbers of rules at which a student is tried. From 7 on, each is about √2 times the last.
_STUDENT_SIZES = (0, 1, 2, 4, 7, 10, 14, 20, 28, 40, 56, 75, 100, 140, 200)
# Twice as many rules, or twice as many rounds, must lower the held-out loss by these shares.
_RULES_COST = 0.008
_ROUNDS_COST = 0.003
# Lengths are compared with this added, since a reader minds 20 rules little more than 10.
_FEW_RULES = 20
# In nats over all held-out rows. Added to a log-loss, so that one near 0 need not be halved again.
_SLACK = 10.0
# The penalty, in nats, for having as many rules as examples. Without it a small, clean table would
# get hundreds of rules to be a little surer of two or three rows.
_RULE_PER_EXAMPLE_NATS = 7.0
# That penalty takes a smaller table to be this large, since overlapping rules guard against chance.
_FEW_EXAMPLES = 300
# Twice as many rules must also gain this many nats, so that a table which a few rules settle gets
# only those.
_DOUBLING_NATS = 0.25
# This many rules are added before that doubling is counted, so that the first few cost little.
_DOUBLING_OFFSET = 4


class Boosted(NamedTuple):
    """Folds with their teachers, the best number of rounds, and the cost at that."""

    folds: Sequence[Fold]
    rounds: int
    cost: float


class ChosenSize(NamedTuple):
    """`drafts` has each fold's model. A student grew through `sizes`, and a teacher has none."""

    drafts: list[Draft]
    sizes: list[int]


def student_sizes(limit: int | None) -> list[int]:
    """The numbers of rules at which a student is tried, up to `limit`."""
    return sorted({min(size, limit or size) for size in _STUDENT_SIZES})


def boost_with_early_stopping(folds: Sequence[Fold]) -> Boosted:
    """Grow all the folds' teachers together, until the cost has not fallen for a while."""
    rounds = 0
    best_rounds = _MIN_ROUNDS
    best_cost = math.inf
    while rounds < min(_MAX_ROUNDS, _PATIENCE * best_rounds + _MIN_ROUNDS):
        more = min(max(_MIN_ROUNDS // 2, rounds // _CHECK_DIVISOR), _MAX_ROUNDS - rounds)
        rounds += more
        loss = 0.0
        for fold in folds:
            fold.booster.grow(more)
            loss += fold.validation.total_loss(fold.booster.predictions[fold.held])
        if (cost := _cost(folds, loss, rounds, _ROUNDS_COST)) < best_cost:
            best_cost = cost
            best_rounds = rounds
    return Boosted(folds, best_rounds, best_cost)


def choose_size(folds: Sequence[Fold], rounds: int, limit: int | None) -> ChosenSize:
    """Choose between the teacher and its students. None may have more than `limit` rules."""

    def loss_of(drafts: Sequence[Draft]) -> float:
        return sum(fold.held_loss(draft) for fold, draft in zip(folds, drafts, strict=True))

    teachers = [fold.teacher(rounds) for fold in folds]
    teacher_loss = loss_of(teachers)
    length = max(len(draft.rules) for draft in teachers)
    best = ChosenSize(teachers, [])
    best_cost = _size_cost(folds, teacher_loss, length)
    if limit is not None and limit < length:
        best = ChosenSize([fold.teacher(rounds, limit) for fold in folds], [])
        best_cost = _size_cost(folds, loss_of(best.drafts), limit)
    sizes = student_sizes(limit)
    growing = [fold.students(teacher, sizes) for fold, teacher in zip(folds, teachers, strict=True)]
    excess_loss = 0.0
    last_size = 0
    for place, size in enumerate(sizes):
        # Stop once no larger student could win. A student's loss in excess of the teacher's is
        # assumed to fall no faster than with the square of its size.
        best_case_costs = (
            _size_cost(folds, teacher_loss + excess_loss * (last_size / max(later, 1)) ** 2, later)
            for later in sizes[place:]
        )
        if min(best_case_costs) >= best_cost:
            break
        drafts = [next(each) for each in growing]
        loss = loss_of(drafts)
        last_size = size
        excess_loss = max(loss - teacher_loss, 0)
        if (cost := _size_cost(folds, loss, size)) < best_cost:
            best_cost = cost
            best = ChosenSize(drafts, sizes[: place + 1])
    return best


def _cost(folds: Sequence[Fold], loss: float, length: int, doubling_cost: float) -> float:
    """Return the held-out loss, raised by the share `doubling_cost` for each doubling of length."""
    slack = 0 if folds[0].validation.loss is Loss.SQUARED else _SLACK
    return float((loss + slack) * (1 + doubling_cost) ** math.log2(length + _FEW_RULES))


def _size_cost(folds: Sequence[Fold], loss: float, size: int) -> float:
    """Return the cost of a model with `size` rules and this held-out loss."""
    if folds[0].validation.loss is not Loss.SQUARED:
        loss += _RULE_PER_EXAMPLE_NATS * size / max(len(folds[0].held), _FEW_EXAMPLES)
        loss += _DOUBLING_NATS * math.log2(size + _DOUBLING_OFFSET)
    return _cost(folds, loss, size, _RULES_COST)
