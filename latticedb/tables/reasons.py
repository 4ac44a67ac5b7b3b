"""A row's score taken apart: the rules that it meets, with their points and their examples."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.answer import VALUE, Explanation, Reason, Rule
from latticedb.messages import counted
from latticedb.scaling.columns import Column
from latticedb.tables.model import RuleModel
from latticedb.tables.rules import NO_CONDITION

RULES = "rules"
"""What `decided_by` says."""


class Reasoner:
    """Explains a model's answers. It needs no examples, since the model has their counts."""

    def __init__(self, model: RuleModel, columns: Sequence[Column]) -> None:
        self._model = model
        self._columns = columns
        self._keys = model.classes or (VALUE,)
        self._conditions: dict[int, tuple[str, ...]] = {}
        self._reasons: dict[tuple[int, int], Reason] = {}

    def explain(self, features: Floats) -> Explanation:
        """For one row. The explanation has no path, which needs the lattice."""
        model = self._model
        answer = self.answer(features)
        about = self.about(answer)
        ranked = self.ranked(model.rules.met(features[None])[0], answer)
        met = f"the {counted(len(ranked), 'rule')} that it meets"
        return Explanation(
            RULES,
            (),
            (),
            f"Decided by {met}." if len(ranked) else "It meets no rule, so the base decides.",
            self._strongest(ranked, answer) if model.classes else None,
            base=self.by_class(model.base),
            base_rates=self.by_class(model.overall / model.examples),
            about=self._keys[about],
            reasons=tuple(self.reason(rule, about) for rule in self._by_size(ranked, about)),
            columns=self._by_column(ranked, about),
        )

    def answer(self, features: Floats) -> int:
        """Return the code of one row's class. In regression it is 0, for the only score."""
        return int(self._model.favoured(self._model.probabilities(features[None])[0]))

    def about(self, answer: int) -> int:
        """Return the class whose points an explanation shows: usually the answer.

        Of two classes it is the rarer, which has all the points, since users ask about its risk.
        """
        model = self._model
        if len(model.classes) == 2:
            return int(np.abs(model.points).sum(axis=0).argmax()) if len(model.rules) else answer
        return answer

    def ranked(self, met: Bools, answer: int) -> Ints:
        """Return the rules met, in the order in which a path takes them.

        The rule that speaks most for the answer comes first. The others follow by the size of their
        `leads`, whether for the answer or against it.
        """
        rules = np.flatnonzero(met)
        leads = self.leads[rules, answer]
        sizes = np.abs(leads)
        if self._model.classes and len(rules) and leads.max() > 0:
            sizes[leads.argmax()] = np.inf
        return rules[np.argsort(-sizes, kind="stable")]

    def _by_size(self, rules: Ints, about: int) -> list[int]:
        """The rules as a reader sees them: by the size of their points for the class `about`."""
        sizes = np.abs(self._model.points[rules, about])
        return [int(rule) for rule in rules[np.argsort(-sizes, kind="stable")]]

    @cached_property
    def leads(self) -> Floats:
        """Rules × classes: how many more points a class gets than the others do on average."""
        points = self._model.points
        if points.shape[1] == 1:
            return points
        others = (points.sum(axis=1, keepdims=True) - points) / (points.shape[1] - 1)
        return np.asarray(points - others)

    def reason(self, rule: int, about: int) -> Reason:
        """The rule, with what its examples say of the class `about`, or of the number."""
        if (rule, about) not in self._reasons:  # the rows of a batch share most of their reasons
            self._reasons[rule, about] = self._reason(rule, about)
        return self._reasons[rule, about]

    def _reason(self, rule: int, about: int) -> Reason:
        model = self._model
        support = int(model.supports[rule])
        total = float(model.totals[rule, about])
        overall = float(model.overall[about])
        others = model.examples - support
        return Reason(
            self.conditions(rule),
            self.by_class(model.points[rule]),
            support,
            total / support if support else None,
            (overall - total) / others if others else None,
            self.precision(total, support, about) if model.classes else None,
        )

    def conditions(self, rule: int) -> tuple[str, ...]:
        if rule not in self._conditions:
            self._conditions[rule] = self._model.rules.names(rule, self._columns)
        return self._conditions[rule]

    def precision(self, agreeing: float, support: int, label: int) -> float:
        """Estimate a rule's precision on new rows, if `agreeing` of its examples have the label."""
        base_rate = self._model.overall[label] / self._model.examples
        return round(float(self._model.shrinkage.precision(int(agreeing), support, base_rate)), 4)

    def by_class(self, values: Floats) -> dict[str, float]:
        return dict(zip(self._keys, values.tolist(), strict=True))

    def _strongest(self, ranked: Ints, answer: int) -> Rule:
        """Return the rule that speaks most for the answer or, if none does, the empty rule."""
        model = self._model
        conditions: tuple[str, ...] = ()
        support = model.examples
        agreeing = int(model.overall[answer])
        if len(ranked) and self.leads[ranked[0], answer] > 0:
            conditions = self.conditions(int(ranked[0]))
            support = int(model.supports[ranked[0]])
            agreeing = int(model.totals[ranked[0], answer])
        precision = self.precision(agreeing, support, answer)
        return Rule(conditions, model.classes[answer], support, agreeing, precision=precision)

    def column_shares(self, rules: Ints) -> Floats:
        """Rules × columns: each rule is shared out equally among its conditions."""
        features = self._model.rules.features[rules]
        tested = features != NO_CONDITION
        shares = np.zeros((len(rules), len(self._columns)))
        places = np.nonzero(tested)[0]
        np.add.at(shares, (places, features[tested]), 1 / tested.sum(axis=1)[places])
        return shares

    def _by_column(self, rules: Ints, about: int) -> dict[str, dict[str, float]]:
        """Return the points that these rules give through each column, the largest first."""
        shares = self.column_shares(rules)
        # Shares such as thirds need more decimals than points do. This only removes rounding noise.
        points = np.round(shares.T @ self._model.points[rules], self._model.decimals + 6) + 0.0
        order = np.argsort(-np.abs(points[:, about]), kind="stable")
        used = order[shares.sum(axis=0)[order] > 0]
        return {self._columns[at].name: self.by_class(points[at]) for at in used.tolist()}
