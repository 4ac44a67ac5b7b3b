"""An additive rule ensemble: a base score, plus points for each rule that a row meets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.calibration import Shrinkage
from latticedb.classify.model import favoured_class, softmax
from latticedb.fca.bitsets import pack, sizes
from latticedb.messages import counted
from latticedb.tables.ranges import Ranges
from latticedb.tables.rules import RuleSet

INTERVAL_COVERAGE = 0.9
"""In regression, the share of true values that a prediction interval is meant to hold."""


@dataclass(frozen=True)
class HeldOutClass:
    """How one class did on its held-out rows, of which there were `rows`."""

    rows: int
    recall: float | None
    """The share of its rows that were given it. None if it had none."""
    precision: float | None
    """Of the rows that were given it, the share that had it. None if none was."""


@dataclass(frozen=True)
class HeldOut:
    """How models that were learnt in the same way did on rows that they had not seen.

    Each `baseline_` score is that of always answering with the base rates, or with the mean.
    Classes have an accuracy and a log-loss, and a number has a root mean squared error.
    """

    rows: int
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    rmse: float | None = None
    baseline_rmse: float | None = None
    classes: tuple[HeldOutClass, ...] = ()
    """In the order of the model's classes."""


@dataclass(frozen=True)
class Correction:
    """An added example, whose class an identical row gets. `cells` is its row as a JSON list."""

    name: str
    label: str
    cells: str


@dataclass(frozen=True, eq=False)
class RuleModel:
    """`base` has a score for each of the `classes`, and `points` a row like it for each rule.

    A regression model has no classes, and one score, which is the prediction. The model holds
    all that an answer and its reasons need, so classifying never reads the examples.
    """

    min_support: ClassVar[int] = 0

    rules: RuleSet
    classes: tuple[str, ...]
    base: Floats
    points: Floats
    decimals: int
    """The base and the points are rounded to so many, so that what is shown is what is added."""
    ranges: Ranges
    shrinkage: Shrinkage
    """Turns a rule's counts into the precision to expect on new rows."""
    interval: tuple[float, float] | None = None
    """Added to a predicted number, these give the ends of its 90% interval."""
    held_out: HeldOut | None = None
    class_weights: Floats | None = None
    """What it costs to miss a row of each class. They choose the label, and change no score."""
    corrections: tuple[Correction, ...] = ()
    learnt_from: int = 0
    """How many examples there were when the rules were learnt."""
    examples: int = 0
    overall: Floats = field(default_factory=lambda: np.zeros(0))
    """Over all the examples: how many have each class, or the sum of their numbers."""
    supports: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """How many examples meet each rule."""
    totals: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """As `overall`, for the examples that meet each rule."""

    @property
    def scale(self) -> RuleSet:
        """The lattice's attributes are the rules."""
        return self.rules

    def choices(self) -> list[str]:
        """What training chose, one line each."""
        return [f"The model has {counted(len(self.rules), 'rule')}. `summary` shows them."]

    def scores(self, features: Floats) -> Floats:
        """Rows × classes: the base, plus the points of the rules that each row meets."""
        scores = np.empty((len(features), len(self.base)))
        for block in self.rules.blocks(len(features)):
            # Whole numbers add up exactly in any order, so no score depends on its batch.
            whole = self.rules.met(features[block]) @ self._whole_points
            scores[block] = self.base + whole / 10.0**self.decimals
        return np.round(scores, self.decimals)

    @cached_property
    def _whole_points(self) -> Floats:
        return np.round(self.points * 10.0**self.decimals)

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.scores(features))

    def favoured(self, probabilities: Floats) -> Ints:
        """The class with the highest probability times class weight, for one row or for each."""
        return favoured_class(probabilities, self.class_weights)

    def without_idle_rules(self) -> Self:
        """Drop the rules whose points were rounded to 0. Call `counted` on the result."""
        active = np.flatnonzero(self.points.any(axis=1))
        rules = RuleSet.of(map(self.rules.conditions, active.tolist()))
        return replace(self, rules=rules, points=self.points[active])

    def with_class_names(self, names: Sequence[str]) -> Self:
        """The same model with these names for its `classes`, which are put in order again."""
        order = sorted(range(len(names)), key=names.__getitem__)
        new_names = dict(zip(self.classes, names, strict=True))
        held_out = self.held_out
        if held_out and held_out.classes:
            held_out = replace(held_out, classes=tuple(held_out.classes[at] for at in order))
        return replace(
            self,
            classes=tuple(names[at] for at in order),
            base=self.base[order],
            points=self.points[:, order],
            held_out=held_out,
            class_weights=None if self.class_weights is None else self.class_weights[order],
            corrections=tuple(replace(one, label=new_names[one.label]) for one in self.corrections),
            overall=self.overall[order],
            totals=self.totals[:, order],
        )

    def counted(self, features: Floats, targets: Ints | Floats) -> Self:
        """Return the model with these examples' counts. A target is a class's index, or a value."""
        overall = np.zeros(len(self.base))
        supports = np.zeros(len(self.rules), np.int64)
        totals = np.zeros(self.points.shape)
        for block in self.rules.blocks(len(features)):
            met = self.rules.extents(features[block])
            values = outcomes(targets[block], self.classes)
            overall += values.sum(axis=0)
            supports += sizes(pack(met))
            totals += met @ values
        return replace(
            self, examples=len(features), overall=overall, supports=supports, totals=totals
        )


def outcomes(targets: Ints | Floats, classes: Sequence[object]) -> Floats:
    """Rows × scores: the classes one-hot encoded or, in regression, a column of the targets."""
    if not len(classes):
        return np.asarray(targets, float)[:, None]
    return np.asarray(targets[:, None] == np.arange(len(classes)), float)
