"""Python callers' work runs on one BLAS thread, and their own setting comes back afterwards."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from latticedb import LatticeClassifier, connect
from latticedb.blas import THREADS_VARIABLE, one_blas_thread
from latticedb.tables.points import PointFit


def threads():
    return max(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.delenv(THREADS_VARIABLE, raising=False)
    if not any(one["user_api"] == "blas" for one in threadpool_info()):
        pytest.skip("This BLAS has no threads that can be counted.")
    with threadpool_limits(2, "blas"):
        yield


def test_the_limit_lasts_until_the_last_of_overlapping_calls_ends():
    first = one_blas_thread()
    first.__enter__()
    with pytest.raises(KeyError), one_blas_thread():
        first.__exit__(None, None, None)
        during = threads()
        raise KeyError
    assert (during, threads()) == (1, 2)


def test_a_number_that_the_user_chose_stands(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    with one_blas_thread():
        assert threads() == 2


def test_learning_is_limited_in_a_store_and_in_an_estimator(tmp_path, monkeypatch):
    seen = []
    residuals = PointFit.residuals

    def noting(fit):
        if not seen:
            seen.append(threads())
        return residuals(fit)

    monkeypatch.setattr(PointFit, "residuals", noting)
    table = pd.DataFrame({"x": np.arange(20) / 3, "label": [*"a" * 10, *"b" * 10]})
    with connect(tmp_path / "store.db", notify=lambda _: None) as db:
        for work in (
            lambda: db.train("rows", table, label="label"),
            lambda: LatticeClassifier().fit(table[["x"]], table.label),
        ):
            seen.clear()
            work()
            assert (seen, threads()) == ([1], 2)
