"""A model of rules at a glance: its rules, its held-out scores, and its chief columns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.bitsets import pack
from latticedb.fca.concept import concept_ids
from latticedb.messages import float_text
from latticedb.notebook import ShownAsTable
from latticedb.options import SUMMARY_RULES
from latticedb.scaling.columns import UNSEEN, Column
from latticedb.tables.classifier import rule_model
from latticedb.tables.learning import learn_rules
from latticedb.tables.model import HeldOut, HeldOutClass, RuleModel
from latticedb.tables.reasons import Reasoner

# A column with a smaller share of all the importance is not listed.
_LEAST_IMPORTANCE = 0.01


@dataclass(frozen=True)
class SummaryRule:
    """A rule, with the examples that meet it, whatever other rules say of them."""

    conditions: tuple[str, ...]
    label: str | None
    """Of the classes that it makes commoner, the one with most points. None for a number."""
    coverage: float
    """The share of the examples that meet the conditions."""
    precision: float | None
    """The share of new rows, of those that meet the conditions, expected to have the label."""
    support: int
    """How many examples meet the conditions."""
    concept: str
    """The id of the concept that has those examples as its extent."""
    points: dict[str, float]
    """For each class, or for "value"."""
    lift: float | None
    """The precision over the label's base rate, or the rule's mean over that of all examples."""
    mean: float | None
    """Of the examples that meet it: the share that have the label, or the mean of their numbers."""
    agreeing: int | None
    """How many of those examples have the label."""


@dataclass(frozen=True)
class ColumnImportance:
    """`importance` is the column's share of how far the rules move the examples' scores."""

    name: str
    importance: float


@dataclass(frozen=True)
class ClassSummary:
    """A class, how many `examples` it has, and its scores if any rows were held out."""

    label: str
    examples: int
    held_out: HeldOutClass | None


@dataclass(frozen=True)
class Summary(ShownAsTable):
    """A row's scores are `base`, plus the points of every rule that it meets.

    `rules` are those of the model's `rule_count` that move the examples' scores most.
    """

    rules: tuple[SummaryRule, ...]
    otherwise: str
    """The answer for a row that meets no rule: the commonest class, or the mean."""
    columns: tuple[ColumnImportance, ...]
    accuracy: float | None
    """As in `held_out`."""
    base: dict[str, float]
    rule_count: int
    held_out: HeldOut | None
    """None if there were too few examples to hold any out."""
    is_classifier: bool
    """False where the lattice has no model of rules, and this one was learnt to describe it."""
    examples: int
    classes: tuple[ClassSummary, ...]
    """Empty where a number is predicted."""

    def table_rows(self) -> list[dict[str, Any]]:
        """A row for each rule, with a column of points for each class that gets any."""
        scored = [key for key in self.base if any(rule.points[key] for rule in self.rules)]
        rows = []
        for rule in self.rules:
            row: dict[str, Any] = {"conditions": " and ".join(rule.conditions)}
            if rule.label is None:
                row |= {"points": next(iter(rule.points.values())), "mean": rule.mean}
            else:
                row |= {"label": rule.label, "precision": rule.precision}
                row |= {f"points({key})": rule.points[key] for key in scored}
            row |= {"lift": rule.lift, "coverage": rule.coverage, "support": rule.support}
            rows.append(row)
        return rows

    def table_notes(self) -> list[str]:
        base = ", ".join(f"{key} {float_text(points)}" for key, points in self.base.items())
        notes = [f"{len(self.rules):,} of {self.rule_count:,} rules. Base: {base}."]
        if self.held_out:
            scores = asdict(self.held_out)
            rows = scores.pop("rows")
            del scores["classes"]
            shown = [f"{name} {score:.4g}" for name, score in scores.items() if score is not None]
            notes.append(f"On {rows:,} rows held out: {', '.join(shown).replace('_', ' ')}.")
        return notes


def summarise(content: Content, most: int = SUMMARY_RULES) -> Summary:
    """Summarise the lattice's rule model by its `most` most important rules.

    If the lattice has no such model, a small one is learnt on its attributes, to describe it.
    """
    recipe = Recipe.of(content) if "model" in content.recipe else None
    if recipe and (model := rule_model(recipe)):
        return _Summariser(content, model, recipe.reader.columns, is_stored=True).summary(most)
    labelled = content.real & (content.codes >= 0)
    if not labelled.any():
        raise InputError("This lattice has no classes. Build it with --label, or train it.")
    # Each attribute becomes a categorical column with a single category, whose code is 0. An object
    # without the attribute gets UNSEEN, which no condition can name. So a rule asks only for
    # attributes, never for their absence, and it picks out a concept.
    model = learn_rules(
        np.where(content.incidence[labelled], 0, UNSEEN),
        np.ones(len(content.attributes), bool),
        content.codes[labelled],
        content.classes,
        max_rules=most,
        negatable=False,
    )
    columns = [Column(each.feature or each.name) for each in content.attributes]
    return _Summariser(content, model, columns, is_stored=False).summary(most)


class _Summariser:
    """Builds the `Summary` of one model.

    If the model `is_stored` with the lattice, then each of its rules is one of the lattice's
    attributes. Otherwise each of its columns is.
    """

    def __init__(
        self, content: Content, model: RuleModel, columns: Sequence[Column], *, is_stored: bool
    ) -> None:
        self._content = content
        self._model = model
        self._columns = columns
        self._is_stored = is_stored
        self._reasoner = Reasoner(model, columns)

    def summary(self, most: int) -> Summary:
        model = self._model
        coverages = model.supports / model.examples
        # A rule's importance is the standard deviation, over the examples, of what it adds to their
        # scores: its points for those that meet it, and 0 for the others.
        deviations = np.linalg.norm(model.points, axis=1) * np.sqrt(coverages * (1 - coverages))
        shown = np.argsort(-deviations, kind="stable")[:most]
        otherwise = (
            model.classes[model.base.argmax()] if model.classes else float_text(model.base[0])
        )
        return Summary(
            rules=tuple(map(self._rule, shown.tolist())),
            otherwise=otherwise,
            columns=self._importances(deviations),
            accuracy=model.held_out.accuracy if model.held_out else None,
            base=self._reasoner.by_class(model.base),
            rule_count=len(model.rules),
            held_out=model.held_out,
            is_classifier=self._is_stored,
            examples=model.examples,
            classes=tuple(map(self._class, range(len(model.classes)))),
        )

    def _class(self, code: int) -> ClassSummary:
        model = self._model
        scores = model.held_out.classes if model.held_out else ()
        return ClassSummary(
            model.classes[code], round(model.overall[code]), scores[code] if scores else None
        )

    def _attributes(self, rule: int) -> Ints:
        """Return the indices of the lattice's attributes that together state the rule."""
        if self._is_stored:
            return np.array([rule])
        return np.array([each.feature for each in self._model.rules.conditions(rule)])

    def _conditions(self, rule: int) -> tuple[str, ...]:
        if self._is_stored:
            return self._reasoner.conditions(rule)
        return tuple(self._content.context.attributes[at] for at in self._attributes(rule))

    def _concept(self, rule: int) -> str:
        """Return the id of the concept whose extent is the objects that meet the rule."""
        context = self._content.context
        chosen = np.isin(np.arange(len(context.attributes)), self._attributes(rule))
        [concept] = concept_ids(context, context.closures(pack(chosen[None])))
        return concept

    def _label(self, rule: int) -> int:
        """Return the code of the class that the rule speaks for. In regression it is 0.

        It has the most points of the classes that are at least as common among the rule's examples
        as among all. With two classes, only one has any points, and so the points alone decide.
        """
        model = self._model
        # This compares the two frequencies, cross-multiplied, since a support may be 0.
        is_commoner = model.totals[rule] * model.examples >= model.overall * model.supports[rule]
        eligible = is_commoner | (len(model.classes) <= 2)
        return int(np.where(eligible, model.points[rule], -np.inf).argmax())

    def _rule(self, rule: int) -> SummaryRule:
        model = self._model
        label = self._label(rule)
        support = int(model.supports[rule])
        # This counts the rule's examples of that class or, in regression, sums their targets.
        total = float(model.totals[rule, label])
        mean = total / support if support else None
        precision = self._reasoner.precision(total, support, label) if model.classes else None
        expected = mean if precision is None else precision
        baseline = float(model.overall[label]) / model.examples
        return SummaryRule(
            conditions=self._conditions(rule),
            label=model.classes[label] if model.classes else None,
            coverage=round(support / model.examples, 4),
            precision=precision,
            support=support,
            concept=self._concept(rule),
            points=self._reasoner.by_class(model.points[rule]),
            lift=round(expected / baseline, 3) if expected is not None and baseline > 0 else None,
            mean=mean,
            agreeing=round(total) if model.classes else None,
        )

    def _importances(self, deviations: Floats) -> tuple[ColumnImportance, ...]:
        """Share out each rule's importance among its columns, and list them from the top."""
        amounts: dict[str, float] = {}
        shares = self._reasoner.column_shares(np.arange(len(deviations)))
        for column, amount in zip(self._columns, (deviations @ shares).tolist(), strict=True):
            amounts[column.name] = amounts.get(column.name, 0) + amount
        total = sum(amounts.values())
        return tuple(
            ColumnImportance(name, round(amount / total, 3))
            for name, amount in sorted(amounts.items(), key=lambda each: -each[1])
            if amount > _LEAST_IMPORTANCE * total
        )
