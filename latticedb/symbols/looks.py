"""A cascade of three comparisons between a query symbol and the examples.

- The first look scores every class by local kernel ridge regression (`resemblance`).
- The second look re-ranks the few close rivals by deformable template matching (`overlay`) and by
  size.
- The detail check rejects a query that differs from its class in one place (`details`).

A "look" is a stage of the cascade, as explanations call it. A "share" is a class's estimated
posterior probability. A "row" is an example or a synthetic copy of one. `key` runs the cascade.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.model import TrainingSet, softmax
from latticedb.content import Example
from latticedb.formats.images import read_image
from latticedb.images.cleaning import cropped
from latticedb.images.copies import turned
from latticedb.images.examples import cropped_example
from latticedb.scaling.scale import Scale
from latticedb.symbols.appearance import SIZE, AppearanceDescriber
from latticedb.symbols.details import CLEAR_DIFFERENCE, LocalDifference, difference, worst_anywhere
from latticedb.symbols.overlay import DeformableTemplate, Fit, Thumbnail
from latticedb.symbols.poses import Poses, Singles
from latticedb.symbols.reader import AppearanceReader
from latticedb.symbols.resemblance import ClassScores, LocalRidge

# These weights are in log odds, from logistic regressions on examples left out of training. The
# first is for a unit of the regression's score, at the first look.
_SCORE_WEIGHT = 9.0
# The score weighs less at the second look, where the misfit repeats much of its evidence.
_SECOND_SCORE_WEIGHT = 5.0
# For a unit of the logarithm of the misfit.
_MISFIT_WEIGHT = 8.5
# For a unit of the logarithm of the size's probability density.
_SIZE_WEIGHT = 0.75
# Misfits are capped here. Beyond it a template does not match at all, and differences are noise.
_MOST_MISFIT = 1.3

# A class gets a second look if its share is at least this fraction of the best class's.
_RIVAL_RATIO = 0.004
# It also gets one if its squared distance is within this many times the best class's, because
# regression can be sure of the wrong one of two very similar classes.
_TWIN_DISTANCE = 1.5
_MOST_RIVALS = 5
# Of each class, this many of the nearest examples are matched with the query.
_MOST_TEMPLATES = 6

# Size is evidence between classes that have this many examples each, or that have the same shape.
_EXAMPLES_FOR_SIZE = 5
# Two examples are tested for having the same shape only if their misfit is under this.
_SAME_SHAPE_MISFIT = 0.45
# They have the same shape if no place differs by this much once the larger is shrunk to the other's
# size. Coarse pixels make a difference of 0.03, and a moved arrowhead 0.07.
_SAME_SHAPE_DIFFERENCE = 0.055
# The least standard deviation of a class's log sizes.
_LEAST_SPREAD = 0.1
# A constant density for queries drawn at another scale. It dominates far from every class's size,
# so that size then favours no class.
_OUTLIER_DENSITY = 0.15

# To learn how much a class varies, at most this many of its examples are compared with the others.
_MOST_TRIED = 6
# Each of those is tried against this many posed templates, and the best match counts.
_TRIES = 2
# A query may differ in a detail by this many times as much as the most unusual example does.
_TOLERANCE_MARGIN = 1.25


class SecondLook(NamedTuple):
    """Each field has an entry for each of the classes compared, from the likeliest down."""

    classes: Ints
    shares: Floats
    fits: Sequence[Fit]
    misfits: Floats
    scores: Floats
    """The first look's scores. Classes of the same shape all get their best score and misfit."""
    examples: Sequence[Ints]
    """The examples that were laid on the query."""
    by_size: Floats
    """Log odds, all 0 where size does not count."""
    same_shape: list[int]
    """The first look's best class, and those that only size can tell from it."""


class OddDetail(NamedTuple):
    """A local difference between a query and its likeliest class, and its `place` in words."""

    unfamiliarity: float
    """Above 1: as a multiple of what the class tolerates."""
    place: str


@dataclass(frozen=True, eq=False, kw_only=True)
class SymbolSet(TrainingSet):
    """The training set of the default method for symbols, which looks at the examples' images."""

    describer: AppearanceDescriber
    examples: Sequence[Example]
    details: bool = True
    """Whether a query is searched for a detail that its class lacks. It changes no share."""

    @classmethod
    def of(cls, plain: TrainingSet, reader: AppearanceReader, examples: Sequence[Example]) -> Self:
        return cls(**vars(plain), describer=reader.describer, examples=examples)

    @cached_property
    def matcher(self) -> "SymbolMatcher":
        return SymbolMatcher(self)

    @cached_property
    def labels(self) -> list[str]:
        return sorted({str(example.label) for example in self.examples})

    def comparable(self, queries: Floats, scale: Scale) -> Floats:
        """The queries unchanged, because `SymbolMatcher` reads their whole rows."""
        return queries


class SymbolMatcher:
    """Compares queries with a training set of symbols.

    A query is a row from `AppearanceDescriber.describe`. Its column `SIZE` is the symbol's diameter
    in pixels, or NaN for a blank image. The examples' images are decoded when they are first
    needed, and then cached.
    """

    def __init__(self, training: SymbolSet) -> None:
        self._describer = training.describer
        self._examples = training.examples
        self._classes = training.classes
        self._real = np.array([example.source is None for example in training.examples])
        self._log_sizes = np.log(training.features[:, SIZE])
        shapes = self._describer.shapes(training.features)
        symmetry = self._describer.symmetry
        self._ridge = LocalRidge(shapes, self._classes, self._real, symmetry)
        self._poses = Poses(symmetry)
        self._templates = dict[int, DeformableTemplate]()
        self._same_shapes = dict[tuple[int, int], bool]()
        self._features = training.features
        self._tolerances = dict[int, float]()

    def distances(self, query: Floats) -> Floats:
        """The Euclidean distance from the query to each example and copy, in its best pose."""
        if np.isnan(query[SIZE]):
            # A blank is like no row. This is the distance between orthogonal unit vectors.
            return np.full(len(self._classes), np.sqrt(2))
        squares = self._ridge.squared_distances(self._describer.shapes(query[None]))
        return np.sqrt(squares, dtype=float)

    def first_look(self, query: Floats) -> tuple[ClassScores, Floats]:
        """The first look: each class's score, and the share that follows from it."""
        # The option `projection` says whether to use regression, or only the nearest neighbours.
        if np.isnan(query[SIZE]):
            scores = np.full(self._classes.max() + 1, np.nan)
            scored = ClassScores(scores, np.zeros(len(self._classes), np.float32), np.inf)
        elif self._describer.options.projection:
            scored = self._ridge.by_regression(self._describer.shapes(query[None]))
        else:
            scored = self._ridge.by_neighbours(self._describer.shapes(query[None]))
        # A class with no row near the query has no score. All such classes together weigh as much
        # as one class that scores 0.
        far = np.isnan(scored.scores)
        log_odds = np.where(far, -np.log(far.sum() or 1), _SCORE_WEIGHT * scored.scores)
        return scored, _probabilities(log_odds)

    def rivals(self, scored: ClassScores, shares: Floats, among: Ints) -> Ints:
        """Those of the classes that the first look leaves in the running, best first."""
        best = among[np.argsort(-shares[among], kind="stable")[:_MOST_RIVALS]]
        best = best[~np.isnan(scored.scores[best])]
        nearest = np.array([scored.squared_distances[self._classes == each].min() for each in best])
        twins = nearest <= _TWIN_DISTANCE * nearest[0]
        return np.asarray(best[twins | (shares[best] >= _RIVAL_RATIO * shares[best[0]])])

    def second_look(self, query: Floats, scored: ClassScores, classes: Ints) -> SecondLook:
        """The second look: rank `classes` by template misfit, first-look score and size."""
        thumbnail = self._describer.thumbnail(query)
        members = [self._members(each) for each in classes]
        nearest = [
            rows[np.argsort(scored.squared_distances[rows])[:_MOST_TEMPLATES]] for rows in members
        ]
        fits = [Fit.of(thumbnail, [*map(self._template, rows)], scored.upright) for rows in nearest]
        misfits = np.minimum([fit.misfit for fit in fits], _MOST_MISFIT)
        scores = np.nan_to_num(scored.scores[classes])
        # Between classes of the same shape a better fit or score is noise, so they are made equal.
        same = np.array([self._same_shape(nearest[0][0], rows[0]) for rows in nearest])
        misfits[same] = misfits[same].min()
        scores[same] = scores[same].max()
        by_size = self._size_log_odds(np.log(query[SIZE]), members)
        if min(map(len, members)) < _EXAMPLES_FOR_SIZE:
            # With so few examples, size counts only among the classes of the same shape.
            by_size = np.where(same, by_size - by_size[same].max(), 0)
        shares = _probabilities(
            _SECOND_SCORE_WEIGHT * scores - _MISFIT_WEIGHT * np.log(misfits) + by_size
        )
        order = np.lexsort((classes, -shares))
        return SecondLook(
            classes[order],
            shares[order],
            [fits[at] for at in order],
            misfits[order],
            scores[order],
            [nearest[at] for at in order],
            by_size[order],
            classes[same].tolist(),
        )

    def odd_detail(self, query: Floats, scored: ClassScores, class_code: int) -> OddDetail | None:
        """Where the query differs from a class, if clearly and by more than its examples do.

        One aligned example that matches is enough to return None. A match needs a difference that
        does not stand out from the noise, or one that the class's examples also have.
        """
        thumbnail = self._describer.thumbnail(query)
        found = self._differences(thumbnail, self._members(class_code), scored.squared_distances)
        # `least` is the difference with the lowest `worst` so far, by which differences compare.
        # They are computed one at a time, and the first usually settles the matter. A difference's
        # `strength` is its `worst` less what noise is `expected` to give.
        for least in accumulate(found, min):
            if least.strength <= CLEAR_DIFFERENCE or least.worst <= self._tolerance(class_code):
                return None
        allowed = max(least.expected + CLEAR_DIFFERENCE, self._tolerance(class_code))
        return OddDetail(least.worst / allowed, least.place)

    def _tolerance(self, class_code: int) -> float:
        """The largest local difference that a class allows, judged by how its examples differ.

        Hand drawings vary, and so does the number in a tag.
        """
        if class_code not in self._tolerances:
            members = self._members(class_code)
            most = 0.0
            for row in members[:: math.ceil(len(members) / _MOST_TRIED)]:
                thumbnail = self._template(row).thumbnail
                distances = self.distances(self._features[row])
                found = self._differences(thumbnail, members[members != row], distances)
                least = min((each.worst for each in islice(found, _TRIES)), default=0)
                most = max(most, least)
            self._tolerances[class_code] = _TOLERANCE_MARGIN * most
        return self._tolerances[class_code]

    def _differences(
        self, thumbnail: Thumbnail, rows: Ints, distances: Floats | Singles
    ) -> Iterator[LocalDifference]:
        """The differences from the nearest of these examples, each in its likely poses."""
        for row in rows[np.argsort(distances[rows], kind="stable")[:_MOST_TEMPLATES]]:
            for aligned in self._template(row).aligned(thumbnail):
                yield difference(thumbnail.image, aligned)

    def _members(self, class_code: int) -> Ints:
        """The rows of a class's real examples, without their synthetic copies."""
        return np.flatnonzero(self._real & (self._classes == class_code))

    def _size_log_odds(self, size: float, members: Sequence[Ints]) -> Floats:
        """The evidence of a log size for each class, under a normal model of its log sizes."""
        means = np.array([self._log_sizes[rows].mean() for rows in members])
        spreads = np.hypot([self._log_sizes[rows].std() for rows in members], _LEAST_SPREAD)
        densities = np.exp(-(((size - means) / spreads) ** 2) / 2) / spreads
        return np.asarray(_SIZE_WEIGHT * np.log(densities + _OUTLIER_DENSITY))

    def _same_shape(self, one: int, other: int) -> bool:
        """Whether two examples differ in nothing but size and pose."""
        if one == other:
            return True
        pair = (one, other) if self._log_sizes[one] < self._log_sizes[other] else (other, one)
        if pair not in self._same_shapes:
            self._same_shapes[pair] = self._matches_when_shrunk(*pair)
        return self._same_shapes[pair]

    def _matches_when_shrunk(self, small: int, large: int) -> bool:
        """Whether the larger example, shrunk to the smaller one's size, differs from it nowhere."""
        thumbnail = self._template(small).thumbnail
        if Fit.of(thumbnail, [self._template(large)]).misfit >= _SAME_SHAPE_MISFIT:
            return False
        shrunk = self._load_template(large, np.exp(self._log_sizes[small] - self._log_sizes[large]))
        return any(
            worst_anywhere(thumbnail.image, aligned) < _SAME_SHAPE_DIFFERENCE
            for aligned in shrunk.aligned(thumbnail)
        )

    def _template(self, row: int) -> DeformableTemplate:
        if row not in self._templates:
            self._templates[row] = self._load_template(row)
        return self._templates[row]

    def _load_template(self, row: int, scale: float = 1.0) -> DeformableTemplate:
        image = read_image(self._examples[row].raw)
        # Thin lines may not survive shrinking.
        symbol = cropped(turned(image, 0, scale)) if scale < 1 else None
        if symbol is None:
            symbol = cropped_example(image, row + 1)
        return DeformableTemplate(symbol, self._poses)


def _probabilities(log_odds: Floats) -> Floats:
    return np.asarray(softmax(log_odds[None])[0])


def symbol_distances(training: TrainingSet, query: Floats) -> Floats:
    """From one query to each object, in the pose that brings it nearest."""
    assert isinstance(training, SymbolSet)
    return training.matcher.distances(query)
