"""Folds that leak nothing, and scores against scikit-learn's."""

import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from defusedxml import ElementTree
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import (
    balanced_accuracy_score,
    confusion_matrix,
    log_loss,
    precision_recall_fscore_support,
    roc_auc_score,
)

from latticedb.classify.classifier import Classifier
from latticedb.classify.evaluation import evaluate
from latticedb.classify.plots import plot_bytes
from latticedb.classify.splitting import splits
from latticedb.classify.training import train
from latticedb.errors import InputError
from latticedb.formats.samples import Pictures
from latticedb.options import TrainOptions
from tests.classify.shapes import drawn
from tests.tables import parcels, rows

OPTIONS = TrainOptions()
TRAINING = rows(*parcels(120, slips=0.1))
TEST = rows(*parcels(100, seed=1, slips=0.1))


@pytest.fixture(scope="module")
def report():
    return evaluate(TRAINING, OPTIONS, test=TEST, baselines=True)


def test_each_shuffle_tests_each_row_once_in_stratified_folds():
    found = list(splits(TRAINING, folds=5, repeats=2, seed=0))
    totals = Counter(TRAINING.labels)
    for training, test in found:
        assert sorted(training.names + test.names) == sorted(TRAINING.names)
        assert [f"r{at}" for at in test.frame.index] == list(test.names)
        assert all(abs(n - totals[label] / 5) < 1 for label, n in Counter(test.labels).items())
    for shuffle in (found[:5], found[5:]):
        assert sorted(name for _, test in shuffle for name in test.names) == sorted(TRAINING.names)
    first_tests = [test.names for _, test in (found[0], found[5])]
    assert first_tests[0] != first_tests[1], "the two shuffles differ"


def test_copies_of_an_image_stay_in_one_fold():
    shapes = [(shape, size) for shape in ("box", "ring") for size in (40, 50, 60)] * 2
    names = tuple(f"{shape} {size}/{at}" for at, (shape, size) in enumerate(shapes))
    labels = tuple(shape for shape, _ in shapes)
    images = tuple(drawn(shape, size) for shape, size in shapes)
    pictures = Pictures(names, labels, images)
    for parts in splits(pictures, folds=3, repeats=2, seed=0):
        training, test = ({name.split("/")[0] for name in part.names} for part in parts)
        assert test and not training & test


def test_labels_that_mean_nothing_score_no_better_than_chance():
    rng = np.random.default_rng(0)
    noise = rows(
        pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x"), rng.integers(2, size=200)
    )
    found = evaluate(noise, OPTIONS, folds=3, repeats=1, baselines=True)
    assert max(found.accuracy, *found.baselines.values()) < 0.62
    assert found.statuses["accepted"].share < 0.2


def test_the_scores_are_scikit_learns_for_the_classifiers_answers(report):
    answers = Classifier(train(TRAINING, OPTIONS)).classify(TEST, probabilities=True)
    guessed = [answer.label for answer in answers]
    labels = sorted(set(TEST.labels))
    precision, recall, _, tested = precision_recall_fscore_support(TEST.labels, guessed)
    assert [c.precision for c in report.classes] == pytest.approx(precision)
    assert [c.recall for c in report.classes] == pytest.approx(recall)
    assert [c.tested for c in report.classes] == tested.tolist()
    matrix = confusion_matrix(TEST.labels, guessed)
    assert report.accuracy == np.trace(matrix) / 100
    assert {(c.true, c.predicted): c.count for c in report.confusions} == {
        (labels[i], labels[j]): matrix[i, j] for i, j in np.argwhere(matrix) if i != j
    }

    right = np.equal(guessed, TEST.labels)
    for point in report.coverage:
        kept = np.array([answer.confidence >= point.confidence for answer in answers])
        assert (point.coverage, point.accuracy) == (kept.mean(), right[kept].mean())
    assert report.coverage[-1].coverage == 1

    shares = [[answer.probabilities[label] for label in labels] for answer in answers]
    assert report.balanced_accuracy == pytest.approx(balanced_accuracy_score(TEST.labels, guessed))
    assert report.auc == pytest.approx(roc_auc_score(TEST.labels, shares, multi_class="ovr"))
    assert report.log_loss == pytest.approx(log_loss(TEST.labels, shares))

    # Calibration is reported for five equal parts of the answers, in order of confidence.
    fifths = np.sort([answer.confidence for answer in answers]).reshape(5, -1).mean(axis=1)
    assert [part.confidence for part in report.calibration] == pytest.approx(fifths)
    assert np.mean([part.accuracy for part in report.calibration]) == pytest.approx(right.mean())


def test_the_baselines_take_categories_and_gaps(report):
    assert list(report.baselines) == [
        "CART",
        "naive Bayes",
        "kNN",
        "SVM",
        "logistic regression",
        "extra trees",
        "random forest",
        "gradient boosting",
    ]
    assert [name for name, s in report.baseline_scores.items() if s.log_loss is None] == ["SVM"]
    assert min(report.baselines.values()) > 0.6


def test_the_forest_is_scikit_learns_own_on_the_same_folds():
    frame, labels = parcels(90, gaps=0, slips=0.2)
    samples = rows(frame[["weight kg", "length"]], labels)
    scores = [
        RandomForestClassifier(random_state=0)
        .fit(training.frame, training.labels)
        .score(test.frame, test.labels)
        for training, test in splits(samples, folds=2, repeats=1, seed=0)
    ]
    found = evaluate(samples, OPTIONS, folds=2, repeats=1, baselines=True)
    assert found.baselines["random forest"] == pytest.approx(np.mean(scores))


def test_an_unseen_class_and_an_unreadable_row_are_mistakes_and_are_told():
    test = rows(TRAINING.frame[:2].assign(length=["long", "60"]), ["van", "barge"])
    told = []
    found = evaluate(TRAINING, OPTIONS, test=test, baselines=True, notify=told.append)
    assert {found.accuracy, *found.baselines.values()} == {0}
    assert "'barge'" in told[0]
    assert "'long'" in told[1]


@pytest.mark.parametrize(
    ("samples", "arguments", "message"),
    [
        (TRAINING, {"folds": 1}, "from 2 to the number of examples, 120"),
        (TRAINING, {"folds": 121}, "from 2 to the number of examples, 120"),
        (TRAINING, {"repeats": 0}, "1 or more"),
        (TRAINING, {"folds": 3, "test": TEST}, "Drop them or test="),
        (rows(TRAINING.frame[:3], "abc"), {}, "Each class has one example"),
    ],
)
def test_an_impossible_experiment_is_refused(samples, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(samples, OPTIONS, **arguments)


def test_a_plot_shows_right_answers_in_blue_and_mistakes_in_orange(report):
    pixels = np.asarray(Image.open(io.BytesIO(plot_bytes(report))).convert("RGB"), int)
    confusion_panel = pixels[:, : pixels.shape[1] // 3]
    red_minus_blue = confusion_panel[..., 0] - confusion_panel[..., 2]
    blue_share = np.mean(red_minus_blue < -50)
    orange_share = np.mean(red_minus_blue > 30)
    assert orange_share > 0.03
    assert blue_share > orange_share / 3


def test_class_names_stay_text_in_a_plot():
    samples = rows(pd.DataFrame({"x": range(8)}), ["$\\frac{$"] * 4 + ["--><script>"] * 4)
    drawing = ElementTree.fromstring(plot_bytes(evaluate(samples, OPTIONS, test=samples), ".svg"))
    assert not [node for node in drawing.iter() if node.tag.endswith("script")]
