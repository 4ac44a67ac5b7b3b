"""The rule ensemble as a stored classifier: training it, and updating it when its examples change.

Adding a few examples changes no rule. It only refreshes the counts that explanations quote, and
records *corrections*: added rows that must get their own label although the rules disagree. After
enough growth or enough mistakes, and after any removal, the rules are learnt again.

A classifier may also *borrow* the conditions of another, the *lender*, in place of searching for
rules. It is then called a gallery, and only its points are fitted to its own examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.answer import Status
from latticedb.classify.corrections import latest_twins
from latticedb.classify.judging import status_of
from latticedb.classify.model import TrainingSet, class_weights
from latticedb.classify.readers import EncodedExamples, Reader
from latticedb.classify.recipe import Plugin, Recipe, Settings
from latticedb.classify.rows import RowReader
from latticedb.content import Content, Example
from latticedb.formats.samples import Samples
from latticedb.messages import Progress
from latticedb.options import RowOptions, RuleOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.scaling.scale import Condition, Scale
from latticedb.tables.classifier import RuleAnswerer, rule_model
from latticedb.tables.learning import learn_points, learn_rules
from latticedb.tables.model import Correction, RuleModel
from latticedb.tables.ranges import Ranges
from latticedb.tables.rules import RuleSet
from latticedb.tables.unknown import unknown_cells

# The rules are learnt again once the examples outnumber those they were learnt from by this share.
_MAX_GROWTH = 0.1
# They are also learnt again if one `add` brings a mistake for every this many examples. So a small
# table is relearnt at any mistake, and a large one, where that takes long, only after several.
_EXAMPLES_PER_MISTAKE = 5000


@dataclass(frozen=True)
class RuleReader(RowReader):
    """A reader that measures no distances between rows, since unknown.py finds the unknown ones."""

    @classmethod
    def fit(
        cls, samples: Samples, options: RowOptions, progress: Progress
    ) -> tuple[Self, EncodedExamples]:
        return cls.of_columns(samples, options).learn(samples)

    def remembers(self, old: Content, new: Content) -> bool:
        """Always true: every example has shaped the points, so a removal means relearning."""
        return True


class RulePlugin(Plugin[RuleModel]):
    """Fits and runs the model of rules, which is the default method for tables."""

    standalone = True

    def fit(
        self, settings: Settings, reader: Reader, encoded: EncodedExamples, progress: Progress
    ) -> RuleModel:
        targets, classes = _targets(encoded.examples, settings)
        options = RuleOptions.of(settings.options)
        return learn_rules(
            encoded.features,
            categorical_mask(reader.columns),
            targets,
            classes,
            class_weights=_class_weights(targets, classes, settings),
            max_rules=options.max_rules,
            seed=options.seed,
            progress=progress,
        )

    def lent(self, lender: Recipe, settings: Settings, encoded: EncodedExamples) -> Recipe:
        """Return a gallery's recipe, with one rule for each of the lender's conditions.

        A learnt rule uses only the side of a cut that helped the lender, so the gallery gets both
        sides. A lender that is itself a gallery has both already.
        """
        model = rule_model(lender)
        conditions = lender.settings.plugin.conditions(lender).conditions()
        if model and not lender.settings.borrowed:
            conditions = [
                *dict.fromkeys(side for each in conditions for side in _both_sides(each, model))
            ]
        assert isinstance(lender.reader, RowReader)
        reader = RuleReader(lender.reader.table)
        rules = RuleSet.of([condition] for condition in conditions)
        return Recipe(settings, reader, _with_own_points(rules, settings, reader, encoded))

    def updated(self, recipe: Recipe, encoded: EncodedExamples) -> RuleModel:
        """The model with the counts, the class weights and the corrections of these examples."""
        model = self.model_of(recipe)
        settings = recipe.settings
        if not encoded.examples:
            return model
        targets, classes = _targets(encoded.examples, settings)
        if settings.borrowed:
            model = _with_own_points(model.rules, settings, recipe.reader, encoded)
        elif classes != model.classes:
            return model  # It is about to be learnt again.
        else:
            ranges = Ranges.of(encoded.features, model.ranges.categorical)
            model = replace(model, ranges=ranges).counted(encoded.features, targets)
        if not classes:
            return model
        model = replace(model, class_weights=_class_weights(targets, classes, settings))
        return replace(model, corrections=_corrections(model, recipe, encoded))

    def renamed(self, recipe: Recipe, old: str, new: str) -> RuleModel:
        model = self.model_of(recipe)
        return model.with_class_names([new if name == old else name for name in model.classes])

    def admits(self, recipe: Recipe, old: Content, new: Content, added: EncodedExamples) -> bool:
        """Whether the rules may stay as they are: few examples came, and few were mistaken."""
        if recipe.settings.borrowed:
            return True
        total = len(new.examples)
        model = self.model_of(recipe)
        if total > (1 + _MAX_GROWTH) * model.learnt_from:
            return False
        labels = [str(example.label) for example in added.examples]
        if model.interval is not None:
            errors = np.array(labels, float) - model.scores(added.features)[:, 0]
            wrong = (errors < model.interval[0]) | (errors > model.interval[1])
        elif set(labels) <= set(model.classes):
            predicted = model.favoured(model.probabilities(added.features))
            wrong = np.array(model.classes, object)[predicted] != np.array(labels, object)
        else:
            return False
        wrong |= unknown_cells(model, added.features).any(axis=1)
        return bool(np.count_nonzero(wrong) * _EXAMPLES_PER_MISTAKE < total)

    def conditions(self, recipe: Recipe) -> Scale:
        return self.model_of(recipe).rules.scale

    def answerer(
        self, recipe: Recipe, content: Content | None, training: TrainingSet | None = None
    ) -> RuleAnswerer:
        return RuleAnswerer(self.model_of(recipe), recipe.reader, content)


def _targets(
    examples: Sequence[Example], settings: Settings
) -> tuple[Ints | Floats, tuple[str, ...]]:
    """Each example's class index and the class names or, in regression, its value and no names."""
    labels = [str(example.label) for example in examples]
    if settings.numeric:
        return np.array(labels, float), ()
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return np.array([places[label] for label in labels], np.int64), tuple(places)


def _class_weights(
    targets: Ints | Floats, classes: Sequence[str], settings: Settings
) -> Floats | None:
    if not classes:
        return None
    options = RuleOptions.of(settings.options)
    return class_weights(classes, targets.astype(int), options.balanced, options.weights)


def _with_own_points(
    rules: RuleSet, settings: Settings, reader: Reader, encoded: EncodedExamples
) -> RuleModel:
    targets, classes = _targets(encoded.examples, settings)
    return learn_points(rules, encoded.features, categorical_mask(reader.columns), targets, classes)


def _both_sides(condition: Condition, model: RuleModel) -> list[Condition]:
    """The conditions on either side of each cut that this one makes."""
    cuts = [cut for cut in (condition.low, condition.high) if np.isfinite(cut)]
    if not cuts or model.ranges.categorical[condition.feature]:
        return [condition._replace(negated=False), condition._replace(negated=True)]
    feature = condition.feature
    return [
        side for cut in cuts for side in (Condition(feature, high=cut), Condition(feature, cut))
    ]


def _corrections(
    model: RuleModel, recipe: Recipe, encoded: EncodedExamples
) -> tuple[Correction, ...]:
    """The added examples whose own rows the rules would not accept as their class."""
    groups = list(latest_twins(recipe, encoded.examples).values())
    features = encoded.features[[duplicates[0] for duplicates in groups]]
    probabilities = model.probabilities(features)
    overruling = []
    for duplicates, row, best in zip(
        groups, probabilities, model.favoured(probabilities), strict=True
    ):
        examples = [encoded.examples[at] for at in duplicates]
        is_right = model.classes[best] == examples[0].label
        if not is_right or status_of(row[best]) is not Status.ACCEPTED:
            overruling += examples
    return tuple(Correction(one.name, str(one.label), one.raw.decode()) for one in overruling)
