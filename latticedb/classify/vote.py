"""The vote of many seeded random walks, each to an extent that is pure or small.

These are extremely randomised trees (Geurts, Ernst and Wehenkel, 2006). A walk meets its extent
with one side of a cut, again and again, so each node is a concept of the context that has every
threshold as an attribute. Only the nodes that a query enters are made. A node's draws follow from
the seed and the turns that led to it, never from the batch.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import TrainingSet
from latticedb.compiled import inlined, repeating, tiered

# This share of thresholds lies between two random values: a long tail would get all the others.
_AMONG_VALUES = 1 / 3
# Where gaps go with the classes, this share of a feature's cuts parts them from its values.
_ON_GAPS = 1 / 2

# Walks × objects is kept near the third: small tables can afford more, which steady the vote.
_LEAST_WALKS, _MOST_WALKS, _OBJECT_WALKS = 100, 400, 200_000
# Walks × the objects that each starts from stays under the second, so that no row keeps a user
# waiting, while there are as many walks as the first.
_FEWEST_WALKS, _MOST_OBJECT_WALKS = 25, 4_000_000
# In an extent over twice this large, so many of its objects choose the cut.
_JURY = 1000
# Objects, for each unit of class noise.
# Where classes overlap, a walk's last steps only chase single examples.
_DAMPING_BY_NOISE = 30.0
# A walk ends in an extent of this share of the damping, since further steps would hardly count.
_LAST_EXTENT = 1 / 3
# A sample has so many objects, divided by the noise. What more would show is lost in that noise.
_SAMPLE_BY_NOISE = 1500


class Walk(NamedTuple):
    """Query i gets the class shares `shares[i]`.

    Each extent entered is `objects[start:end]` for a row of `spans`, parents first.
    """

    shares: Floats
    objects: Ints
    spans: Ints


def walk_count(training: TrainingSet, noise: float, part: float = 1.0) -> int:
    """`part` of the usual number."""
    objects = len(training.classes)
    usual = np.clip(_OBJECT_WALKS // objects, _LEAST_WALKS, _MOST_WALKS)
    affordable = max(_FEWEST_WALKS, _MOST_OBJECT_WALKS // _sample_size(objects, noise))
    return min(int(part * usual), affordable)


def sample(count: int, noise: float, seed: np.random.SeedSequence | int) -> Ints:
    """Of `count` objects, as many as are worth cutting at this noise."""
    if (size := _sample_size(count, noise)) == count:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False, shuffle=False))


def _sample_size(count: int, noise: float) -> int:
    return count if count * noise <= _SAMPLE_BY_NOISE else int(_SAMPLE_BY_NOISE / noise)


def vote(
    training: TrainingSet, queries: Floats, blanks: Bools, seed: int, noise: float, walks: int
) -> Floats:
    """Queries × classes. Gaps count in the features `blanks`; `noise` is `class_noise`'s."""
    by_feature, votes = (
        np.ascontiguousarray(queries.T),
        np.zeros((len(queries), training.class_count)),
    )
    most_tries = max(1, 2 * round(np.count_nonzero(training.weights) ** 0.5) - 1)
    with repeating(walks):
        for number in range(walks if len(queries) else 0):
            # Walks range from blind to choosy, about √features tries, and so err differently.
            tries = 1 + number % most_tries
            votes += walk(training, by_feature, blanks, seed, number, tries, noise).shares
    # Where classes lie apart, random cuts scatter votes over some that are never right.
    sharpened = votes ** (2 - 2 * noise)
    return np.asarray(sharpened / sharpened.sum(axis=1, keepdims=True))


def walk(
    training: TrainingSet,
    queries: Floats,
    blanks: Bools,
    seed: int,
    number: int,
    tries: int,
    noise: float,
) -> Walk:
    """Walk `number` for all queries (features × queries), trying `tries` cuts at each step.

    A step from n objects changes the shares by only n / (n + damping) of what it changes in the
    extent: hierarchical shrinkage (Agarwal et al., 2022).
    """
    seeds = np.random.SeedSequence([abs(seed), number])
    objects = sample(len(training.classes), noise, seeds)
    found = Walk(
        np.empty((queries.shape[1], training.class_count)),
        objects,
        np.empty((2 * len(objects), 2), np.int64),
    )
    scratch = _Scratch(
        np.empty(len(objects)),
        np.empty(len(objects), np.int64),
        np.empty(training.class_count, np.int64),
        np.empty(training.class_count, np.int64),
        np.empty(len(queries), np.int64),
        np.empty(_JURY, np.int64),
        np.arange(queries.shape[1]),
        np.zeros_like(found.shares),
        seeds.generate_state(2).view(np.uint64),
    )
    entered = _descend(
        training.by_feature,
        training.classes,
        training.categorical,
        blanks,
        queries,
        tries,
        _DAMPING_BY_NOISE * noise,
        scratch,
        found,
    )
    return found._replace(spans=found.spans[:entered])


class _Cut(NamedTuple):
    """The left side is low < value ≤ high, and has the gaps if `gaps_left`."""

    feature: int
    low: float
    high: float
    gaps_left: bool


class _Scratch(NamedTuple):
    """Made once for a walk, outside the kernel: code that allocates is slow to compile."""

    values: Floats  # of one feature, over the extent
    classes: Ints  # the classes, over the extent
    totals: Ints  # the extent's class counts
    left: Ints  # those of the left side
    features: Ints  # shuffled as they are drawn
    jury: Ints
    walkers: Ints  # the queries, sorted as they part
    carried: Floats  # the shares so far of walkers that stand together, in the row of their first
    state: NDArray[np.uint64]  # of the random numbers


def _steps(*arguments: Any) -> float:
    """At worst, each level cuts all the objects; a few queries enter only a few of its nodes."""
    features, _, _, _, queries, tries, _, _, found = arguments
    objects = len(found.objects)
    met = objects * math.log2(4 * min(queries.shape[1], objects))
    return float((met + 200) * (2 + 2 * tries) + features.size / 4 + 5 * found.shares.size)


@tiered(_steps)
def _descend(
    features: Floats,
    classes: Ints,
    categorical: Bools,
    blanks: Bools,
    queries: Floats,
    tries: int,
    damping: float,
    scratch: _Scratch,
    found: Walk,
) -> int:
    walkers, carried, entered = scratch.walkers, scratch.carried, 0
    stack = [(0, len(found.objects), 0, len(walkers), 1.0, scratch.state[0])]
    while stack:
        start, end, first, last, weight, scratch.state[0] = stack.pop()
        found.spans[entered, 0], found.spans[entered, 1] = start, end
        extent, entered = found.objects[start:end], entered + 1
        cut, heard = _Cut(-1, 0.0, 0.0, False), extent[:0]
        # Only the whole extent can tell that there is nothing left to cut.
        while cut.feature < 0 and len(heard) < len(extent):
            if len(heard) or len(extent) <= 2 * _JURY:
                heard = extent
            else:
                _draw_jury(extent, scratch)
                heard = scratch.jury
            if _count_classes(classes, heard, scratch) > 1 and len(extent) > _LAST_EXTENT * damping:
                cut = _best_cut(features, categorical, blanks, heard, tries, scratch)
        onward = 0.0 if cut.feature < 0 else len(extent) / (len(extent) + damping)
        for label in range(len(scratch.totals)):
            carried[first, label] += scratch.totals[label] * ((weight - onward) / len(heard))
        if cut.feature < 0:
            for walker in walkers[first:last]:
                _copy(carried[first], found.shares[walker])
            continue
        middle = start + _partition(features[cut.feature], extent, cut)
        parting = first + _partition(queries[cut.feature], walkers[first:last], cut)
        left_seed, right_seed = _next(scratch), _next(scratch)
        if parting < last:
            _copy(carried[first], carried[parting])
            stack.append((middle, end, parting, last, onward, right_seed))
        if first < parting:
            stack.append((start, middle, first, parting, onward, left_seed))
    return entered


@inlined
def _draw_jury(extent: Ints, scratch: _Scratch) -> None:
    for at in range(_JURY):
        scratch.jury[at] = extent[int(_uniform(scratch) * len(extent))]


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inlined
def _count_classes(classes: Ints, extent: Ints, scratch: _Scratch) -> int:
    for label in range(len(scratch.totals)):
        scratch.totals[label] = 0
    present = 0
    for at in range(len(extent)):
        scratch.classes[at] = label = classes[np.uint64(extent[at])]
        present += scratch.totals[np.uint64(label)] == 0
        scratch.totals[np.uint64(label)] += 1
    return present


@inlined
def _best_cut(
    features: Floats, categorical: Bools, blanks: Bools, extent: Ints, tries: int, scratch: _Scratch
) -> _Cut:
    """The best by Gini of one random cut on each of `tries` features that vary in the extent."""
    best, most = _Cut(-1, 0.0, 0.0, False), -1.0
    for feature in range(len(features)):
        scratch.features[feature] = feature
    for left in range(len(features), 0, -1):
        place = int(_uniform(scratch) * left)
        feature, scratch.features[place] = scratch.features[place], scratch.features[left - 1]
        cut = _draw_cut(
            features[feature], feature, categorical[feature], blanks[feature], extent, scratch
        )
        if cut.feature < 0:
            continue
        purity = _purity(cut, len(extent), scratch)
        if purity > most:
            best, most = cut, purity
        tries -= 1
        if not tries:
            break
    return best


@inlined
def _draw_cut(
    column: Floats, feature: int, is_category: bool, blank: bool, extent: Ints, scratch: _Scratch
) -> _Cut:
    """A threshold in the extent's range, one of its categories, or its gaps. Fills `values`."""
    low, high, gaps = np.inf, -np.inf, 0
    for at in range(len(extent)):
        scratch.values[at] = value = column[np.uint64(extent[at])]
        low = value if value < low else low
        high = value if value > high else high
        gaps += value != value
    if not low < high or (blank and gaps > 0 and _uniform(scratch) < _ON_GAPS):
        return _Cut(feature if 0 < gaps < len(extent) else -1, -np.inf, np.inf, False)
    # Gaps follow a random object, so over many walks they take each side as often as values do.
    guide = _any_value(len(extent), scratch)
    if is_category:
        code = _any_value(len(extent), scratch)
        return _Cut(feature, code - 0.5, code + 0.5, guide == code)
    share, one, other = _uniform(scratch), low, high
    if _uniform(scratch) < _AMONG_VALUES:
        one, other = _any_value(len(extent), scratch), _any_value(len(extent), scratch)
    threshold = one * (1 - share) + other * share
    threshold = threshold if low <= threshold < high else low
    return _Cut(feature, -np.inf, threshold, guide <= threshold)


@inlined
def _any_value(size: int, scratch: _Scratch) -> float:
    while True:
        value = float(scratch.values[int(_uniform(scratch) * size)])
        if value == value:
            return value


@inlined
def _purity(cut: _Cut, size: int, scratch: _Scratch) -> float:
    """Σ count² / size over both sides, which grows as the Gini impurity falls."""
    for label in range(len(scratch.left)):
        scratch.left[label] = 0
    for at in range(size):
        scratch.left[np.uint64(scratch.classes[at])] += _goes_left(scratch.values[at], cut)
    left_size = left_squares = right_squares = 0
    for label in range(len(scratch.left)):
        left_size += scratch.left[label]
        left_squares += scratch.left[label] ** 2
        right_squares += (scratch.totals[label] - scratch.left[label]) ** 2
    return left_squares / left_size + right_squares / (size - left_size)


@inlined
def _goes_left(value: float, cut: _Cut) -> bool:
    return ((cut.low < value) & (value <= cut.high)) | ((value != value) & cut.gaps_left)


@inlined
def _partition(column: Floats, members: Ints, cut: _Cut) -> int:
    """Move the left side's members to the front, without a branch, and count them."""
    count = np.uint64(0)
    for at in range(len(members)):
        member = members[at]
        members[at], members[count] = members[count], member
        count += np.uint64(_goes_left(column[np.uint64(member)], cut))
    return int(np.int64(count))


@inlined
def _next(scratch: _Scratch) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014): a generator that costs nothing to seed."""
    scratch.state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits: np.uint64 = scratch.state[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inlined
def _uniform(scratch: _Scratch) -> float:
    return float(_next(scratch) >> np.uint64(11)) / 2.0**53
