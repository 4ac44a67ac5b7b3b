"""The search for rules against its plain twin, and what the learner makes of known tables."""

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from latticedb.tables.bins import LAST_BIN, MISSING, BinCondition, Bins, canonical, covers
from latticedb.tables.boosting import Booster, BoosterSettings
from latticedb.tables.learning import learn_rules
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.points import PointFit

CATEGORICAL = np.array([False, False, True])
EXHAUSTIVE = BoosterSettings(
    rate=0.5,
    ridge=1.0,
    condition_cost=0.0,
    row_share=1.0,
    sample_size=1e12,
    column_share=1.0,
    threshold_share=1.0,
)


def mixed_table(seed, count=80):
    random = np.random.default_rng(seed)
    features = random.integers(4, size=(count, 3)).astype(float)
    features[random.random(features.shape) < 0.1] = np.nan
    return features, random


def learnt(X, y, **options):
    classes = [str(label) for label in range(y.max() + 1)] if y.dtype.kind == "i" else []
    return learn_rules(X, np.zeros(X.shape[1], bool), y, classes, **options)


def plain_extents(features):
    """The rows that meet each single condition."""
    for values, is_category in zip(features.T, CATEGORICAL, strict=True):
        known = ~np.isnan(values)
        yield from (known, ~known)
        for level in range(4):
            inside = values == level if is_category else values <= level
            yield from (inside, known & ~inside)


def plain_refinement(features, gradients, curvatures):
    """The rows that meet the rule which four greedy refinements find."""

    def gain(extent):
        return np.sum(gradients[extent].sum(axis=0) ** 2 / (curvatures[extent].sum(axis=0) + 1))

    extent = np.ones(len(features), bool)
    reached = 0
    for _ in range(4):
        best = max((extent & each for each in plain_extents(features)), key=gain)
        if gain(best) <= reached * 1.00001:
            break
        extent = best
        reached = gain(best)
    return extent


@pytest.mark.parametrize("loss", list(Loss))
@pytest.mark.parametrize("seed", range(4))
def test_each_round_refines_a_rule_greedily_and_takes_a_newton_step(loss, seed):
    features, random = mixed_table(seed)
    values = random.dirichlet([1, 1, 1], len(features))
    values = values if loss is Loss.SOFTMAX else values[:, :1].copy()
    targets = Targets(loss, values, random.uniform(0.5, 2, len(features)))
    bins = Bins.fit(features, CATEGORICAL)
    booster = Booster(bins, bins.cells(features), targets, seed, EXHAUSTIVE)
    booster.grow(4)
    scores = np.tile(targets.base, (len(features), 1))
    for rule, points in booster.rules(4):
        predictions = targets.predictions(scores)
        gradients = targets.weights[:, None] * (values - predictions)
        curvatures = targets.weights[:, None] * targets.curvatures(predictions)
        [extent] = bins.rule_set([canonical(rule)]).met(features).T
        # The twin stops after four steps, where the kernel may go on to narrow a range.
        expected = plain_refinement(features, gradients, curvatures)
        assert np.array_equal(extent, expected) or (len(rule) > 2 and expected[extent].all())
        step = gradients[extent].sum(axis=0) / (curvatures[extent].sum(axis=0) + 1)
        assert points == pytest.approx(0.5 * step)
        scores[extent] += points
    assert booster.predictions == pytest.approx(targets.predictions(scores))


def test_a_rule_on_bins_and_its_conditions_pick_the_same_rows():
    random = np.random.default_rng(0)
    features = np.column_stack([random.normal(size=900), random.integers(400, size=900)])
    features[random.random(features.shape) < 0.1] = np.nan
    bins = Bins.fit(features, np.array([False, True]))
    ends = [(0, 40, 0), (41, LAST_BIN, 0), (7, 90, 0), (MISSING, MISSING, 0), (0, LAST_BIN, 0)]
    rules = [(BinCondition(0, *each),) for each in ends]
    rules += [(BinCondition(1, *each),) for each in [(5, 5, 0), (5, 5, 1), *ends[3:]]]
    rules.append((*rules[0], *rules[6]))
    met = bins.rule_set(rules).met(features)
    assert np.array_equal(covers(rules, bins.cells(features)).T, met)
    assert met.any(axis=0).all()


def test_the_points_of_given_rules_match_scikit_learns_logistic_regression():
    random = np.random.default_rng(0)
    met = random.random((400, 5)) < 0.4
    labels = random.random(400) < 1 / (1 + np.exp(met @ [2, -1, 0, 1, -3]))
    fit = PointFit(Targets(Loss.LOGISTIC, labels[:, None] * 1.0, np.ones(400)), np.zeros(1), 2.0)
    fit.add(met.T.astype(np.float32))
    for _ in range(15):
        fit.improve()
    oracle = LogisticRegression(C=1 / 2, fit_intercept=False, tol=1e-8).fit(met, labels)
    assert fit.points[:, 0] == pytest.approx(oracle.coef_[0], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_points_that_keep_to_their_signs_are_those_of_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    met = random.random((200, 8)) < 0.4
    values = met @ random.normal(size=8) + random.normal(size=200)
    signs = random.choice([-1.0, 1.0], size=8)
    fit = PointFit(Targets(Loss.SQUARED, values[:, None], np.ones(200)), np.zeros(1), 0.0)
    fit.add(met.T.astype(np.float32), signs[:, None])
    for _ in range(5):
        fit.improve()
    assert fit.points[:, 0] == pytest.approx(signs * nnls(met * signs, values)[0], abs=0.001)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_students_points_agree_with_the_examples_of_their_rules(classes):
    X, y = make_classification(150, 6, n_informative=4, n_classes=classes or 4, random_state=0)
    model = learnt(X, y if classes else X[:, 0] * X[:, 1] + y, max_rules=28)
    assert model.supports.all()
    excesses = model.totals / model.supports[:, None] - model.overall / model.examples
    assert (model.points * excesses >= 0).all()


def test_an_exact_rule_among_irrelevant_columns_gives_a_small_model():
    X = np.random.default_rng(0).lognormal(0, 2.5, (1000, 12))
    y = ((X[:, 0] > 1) ^ (X[:, 1] > 3) | (X[:, 2] < 0.1)).astype(int)
    model = learnt(X[:600], y[:600])
    assert np.mean(model.scores(X[600:]).argmax(axis=1) == y[600:]) > 0.97
    assert len(model.rules) <= 40


def test_it_is_about_as_accurate_as_a_forest_on_digits():
    X, y = load_digits(return_X_y=True)
    ours = np.mean(learnt(X[::2], y[::2]).scores(X[1::2]).argmax(axis=1) == y[1::2])
    forest = RandomForestClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert ours >= forest - 0.03


@pytest.mark.parametrize("flipped", [0.0, 0.2, 0.5])
def test_the_mean_confidence_is_near_the_accuracy_however_noisy_the_labels(flipped):
    X, y = make_classification(2500, 8, n_informative=4, flip_y=flipped, random_state=0)
    shares = learnt(X[:500], y[:500]).probabilities(X[500:])
    assert shares.max(axis=1).mean() == pytest.approx(
        np.mean(shares.argmax(1) == y[500:]), abs=0.05
    )


@pytest.mark.parametrize("limit", [1, 5, 23])
def test_no_model_has_more_rules_than_its_limit(limit):
    X, y = make_classification(400, 8, n_informative=6, n_classes=3, random_state=0)
    assert 0 < len(learnt(X, y, max_rules=limit).rules) <= limit


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_regression_matches_boosted_trees_and_its_interval_covers_nine_in_ten(unit):
    X, y = make_friedman1(3600, noise=1, random_state=0)
    model = learnt(X[:600], y[:600] * unit)
    errors = y[600:] - model.scores(X[600:])[:, 0] / unit
    peer = HistGradientBoostingRegressor(random_state=0).fit(X[:600], y[:600])
    assert np.mean(errors**2) <= 1.05 * np.mean((y[600:] - peer.predict(X[600:])) ** 2)
    low, high = np.array(model.interval) / unit
    assert 0.87 <= np.mean((low <= errors) & (errors <= high)) <= 0.95


def test_sample_weights_move_the_probabilities_as_repeated_rows_would():
    X = np.repeat([[0.0], [1.0]], 200, axis=0)
    y = np.tile([0, 1], 200)
    weights = np.where((X[:, 0] == 1) & (y == 1), 4.0, 1.0)
    risks = learnt(X, y, sample_weight=weights).probabilities(np.array([[0.0], [1.0]]))[:, 1]
    assert risks == pytest.approx([0.5, 0.8], abs=0.05)


def test_the_seed_alone_changes_the_model():
    X, y = make_classification(200, 6, random_state=0)
    first, again, other = (learnt(X, y, seed=seed).scores(X) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
