"""A stored classifier does not repeat slow work, or import libraries that it does not need."""

import gc
import subprocess
import sys
import weakref

import pandas as pd

from latticedb.classify import neighbours
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.options import Method, TrainOptions
from tests.classify.adding import extend
from tests.tables import loans, rows


def test_rows_are_classified_without_scikit_learn(embedded, tmp_path):
    frame, labels = loans(100)
    embedded.train("loans", frame.assign(**{"class": labels}))
    frame[:5].to_csv(tmp_path / "new.csv", index=False)
    program = """
import sys, latticedb
assert len(latticedb.connect("store.db").classify("loans", "new.csv", explain=True)) == 5
print([name for name in ("sklearn", "skimage", "scipy.sparse") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"[]"


def test_a_content_is_loaded_once_and_not_kept_alive():
    content = train(rows(*loans(40)), TrainOptions())
    Classifier(content).classify(rows(loans(2)[0]), explain=True)
    assert Classifier(content).training is Classifier(content).training
    alive = weakref.ref(content)
    del content
    gc.collect()
    assert alive() is None


def test_the_familiar_radius_is_measured_in_training_and_again_when_examples_change(monkeypatch):
    def status(content, x):
        return Classifier(content).classify(rows(pd.DataFrame({"x": [x]})))[0].status

    sparse = train(
        rows(pd.DataFrame({"x": [0, 10, 90, 100]}), "aabb"), TrainOptions(Method.NAVIGALA)
    )
    with monkeypatch.context() as patched:
        patched.delattr(neighbours, "familiar_radius")
        assert (status(sparse, 15) != "unknown", status(sparse, 45)) == (True, "unknown")
    more = pd.DataFrame({"x": [*range(1, 10), *range(91, 100)]})
    dense, refitted = extend(sparse, rows(more, "a" * 9 + "b" * 9, "more"))
    assert (status(dense, 15), refitted) == ("unknown", False)
