"""The default method: its path, its vote, and how far its confidence can be believed."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier

from latticedb.classify.estimators import LatticeClassifier
from latticedb.classify.methods.lattice import steer
from latticedb.classify.model import TrainingSet
from latticedb.classify.navigation import STOP, navigate
from latticedb.classify.neighbours import class_noise, nearest
from latticedb.classify.vote import walk
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from tests.tables import holds, meeting, parcels

FRAME, LABELS = parcels(300)
QUERIES, _ = parcels(60, seed=1, gaps=0.1)


@pytest.fixture(scope="module")
def fitted():
    return LatticeClassifier().fit(FRAME, LABELS)


def plain_distances(training, query):
    gaps = np.isnan(training.features)
    numbers = ((training.features - query) / np.nanstd(training.features, axis=0).clip(1e-9)) ** 2
    squares = np.where(
        gaps, 1, np.where(training.categorical, 2 * (training.features != query), numbers)
    )
    used = ~np.isnan(query) & (np.nanstd(training.features, axis=0) > 0)
    return np.sqrt(squares[:, used].sum(axis=1))


def plain_steer(incidence, classes, met, intent, successors, floor):
    """Which of the successors' intents leads to the purest split by an attribute that is met."""
    extent = incidence[:, intent].all(axis=1)

    def purity(attribute):
        sides = (
            classes[extent & incidence[:, attribute]],
            classes[extent & ~incidence[:, attribute]],
        )
        return sum(np.sum(np.bincount(side) ** 2) / len(side) for side in sides)

    offered = np.flatnonzero(met & ~intent & incidence[extent].any(axis=0))
    if not len(offered) or max(map(purity, offered)) <= floor:
        return None
    target = incidence[extent & incidence[:, max(offered, key=purity)]].all(axis=0)
    above = [at for at, successor in enumerate(successors) if target[successor].all()]
    return min(above, key=lambda at: incidence[:, successors[at]].all(axis=1).sum())


@pytest.mark.parametrize(("objects", "width"), [(20, 6), (150, 12), (70, 70)])
def test_steering_chooses_as_the_plain_version_does(objects, width, tier):
    rng = np.random.default_rng(width)
    incidence, classes = rng.random((objects, width)) < 0.5, rng.integers(3, size=objects)
    # Nested attributes, as thresholds are, put the best cut several steps below.
    incidence[:, :4] = rng.random((objects, 1)) < [0.2, 0.4, 0.6, 0.8]
    training = TrainingSet(incidence.astype(float), classes, 3, np.zeros(width, bool))
    context, met = Context(incidence), rng.random((15, width)) < 0.6

    def choose(frontier):
        floors = context.supports(frontier.intents) * rng.uniform(0.2, 0.45, len(frontier.intents))
        chosen, found = steer(training, context, pack(met), frontier, floors), frontier.successors
        intents, below = unpack(frontier.intents, width), unpack(found.intents, width)
        for walker, place, row in zip(frontier.walkers, frontier.places, chosen, strict=True):
            start, end = found.offsets[place : place + 2]
            plain = plain_steer(
                incidence, classes, met[walker], intents[place], below[start:end], floors[place]
            )
            assert row == (STOP if plain is None else start + plain)
        return chosen

    assert len(navigate(Lattice(context), len(met), choose).levels) > 2


def test_a_path_follows_the_hasse_diagram(fitted):
    lattice = Lattice(fitted.context_)
    for path in fitted.decision_path(QUERIES):
        assert path[0] == lattice.top
        assert all(lower in lattice.successors(upper) for upper, lower in pairwise(path))


def test_a_path_decides_only_in_a_reliable_concept_that_the_row_does_not_contradict(fitted):
    how = fitted.decided_by(QUERIES)
    assert 15 < how.count("path") < 60
    paths, labels = fitted.decision_path(QUERIES), fitted.predict(QUERIES)
    for row in np.flatnonzero(np.array(how) == "path"):
        intent, query = paths[row][-1].intent, QUERIES.iloc[[row]]
        reached = LABELS[meeting(intent, FRAME)]
        assert np.sum(reached == labels[row]) >= 5
        assert np.mean(reached != labels[row]) <= fitted.model_.noise < 0.25
        gaps = tuple(query.columns[query.isna().any()])
        assert all(holds(each, query).all() or each.startswith(gaps) for each in intent)


def test_the_nearest_objects_are_those_of_the_definition(fitted, tier):
    queries = fitted.table_.matrix(QUERIES)
    objects, distances = nearest(fitted.training_, queries, 3)
    for query, found, away in zip(queries, objects, distances, strict=True):
        expected = plain_distances(fitted.training_, query)
        assert away == pytest.approx(np.sort(expected)[:3])
        assert expected[found] == pytest.approx(away)


@pytest.mark.parametrize("noise", [0.0, 0.25])
def test_a_walks_shares_are_its_extents_shrunk_step_by_step(fitted, noise):
    training, queries = fitted.training_, fitted.table_.matrix(QUERIES).T.copy()
    blanks, damping = np.zeros(5, bool), 30 * noise
    together = walk(training, queries, blanks, 0, 5, 2, noise)
    for row in range(queries.shape[1]):
        alone = walk(training, queries[:, [row]].copy(), blanks, 0, 5, 2, noise)
        extents = [training.classes[alone.objects[start:end]] for start, end in alone.spans]
        shares = [np.bincount(extent, minlength=3) / len(extent) for extent in extents]
        expected = shares[0] + sum(
            (below - above) * len(extent) / (len(extent) + damping)
            for (above, below), extent in zip(pairwise(shares), extents, strict=False)
        )
        assert together.shares[row] == pytest.approx(expected)


def test_the_seed_alone_changes_the_vote(fitted):
    again, other = (LatticeClassifier(random_state=s).fit(FRAME, LABELS) for s in (0, 1))
    assert np.array_equal(again.predict_proba(QUERIES), fitted.predict_proba(QUERIES))
    assert not np.array_equal(other.predict_proba(QUERIES), fitted.predict_proba(QUERIES))


def test_a_category_never_seen_counts_as_a_gap(fitted):
    unseen, gap = QUERIES.assign(wrap="crate"), QUERIES.assign(wrap=None)
    assert np.array_equal(fitted.predict_proba(unseen), fitted.predict_proba(gap))


def test_one_example_a_class_is_enough():
    frame, labels = pd.DataFrame({"x": [1, 5, 9, 9], "y": ["p", "p", "p", "q"]}), list("abcd")
    fitted = LatticeClassifier().fit(frame, labels)
    assert class_noise(fitted.training_) == 0
    assert fitted.predict(frame.assign(x=frame["x"] + 0.2)).tolist() == labels


def test_it_is_as_accurate_as_a_forest_on_digits():
    X, y = load_digits(return_X_y=True)
    ours, forest = (
        estimator.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for estimator in (LatticeClassifier(), RandomForestClassifier(random_state=0))
    )
    assert ours >= forest - 0.01


def test_a_crisp_rule_among_idle_columns_is_not_overruled_by_the_neighbours():
    X = np.random.default_rng(0).lognormal(0, 2.5, (1000, 12))
    y = (X[:, 0] > 1) ^ (X[:, 1] > 3) | (X[:, 2] < 0.1)
    assert LatticeClassifier().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


@pytest.mark.parametrize("flipped", [0.0, 0.2, 0.5])
def test_the_mean_confidence_is_near_the_accuracy_however_noisy_the_labels(flipped):
    X, y = make_classification(1200, 8, n_informative=4, flip_y=flipped, random_state=0)
    shares = LatticeClassifier().fit(X[:500], y[:500]).predict_proba(X[500:])
    right, confidence = shares.argmax(axis=1) == y[500:], shares.max(axis=1)
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.06)
    assert right[confidence >= 0.75].mean() > right[confidence < 0.75].mean() + 0.05
