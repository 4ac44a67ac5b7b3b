"""Answers and paths are the same in memory and in a store, and alone or in a batch."""

from collections import Counter

import numpy as np
import pytest

from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.formats.samples import subset
from latticedb.options import Method, TrainOptions
from latticedb.store.lattice import StoredLattice, create
from tests.tables import parcels, rows

QUERIES = rows(parcels(25, seed=1, gaps=0.1)[0])


class Counting:
    """Wraps a store, and counts the calls of each of its methods."""

    def __init__(self, store):
        self.store = store
        self.calls = Counter()

    def __getattr__(self, method):
        self.calls[method] += 1
        return getattr(self.store, method)


@pytest.fixture(params=[Method.LATTICE, Method.NAVIGALA])
def in_memory(request, store, name):
    content = train(rows(*parcels(120)), TrainOptions(method=request.param))
    create(store, name, content, 1, False)
    return Classifier(content).classify(QUERIES, explain=True)


def stored(store, name, queries=QUERIES, **options):
    """The answers from nothing but the store, and the calls that they took."""
    head, content = store.load(name)
    counting = Counting(store)
    lattice = StoredLattice(counting, head, content, **options)
    return Classifier(content).classify(queries, lattice, explain=True), counting.calls


def test_a_store_agrees_with_memory_and_takes_one_read_and_write_for_each_level(
    store, name, in_memory
):
    levels = max(len(answer.explanation.path) for answer in in_memory)
    cold, calls = stored(store, name)
    assert cold == in_memory
    assert calls.keys() == {"successors", "write"}
    assert calls["write"] <= calls["successors"] <= levels
    warm, calls = stored(store, name)
    assert warm == in_memory
    assert calls.keys() == {"successors"}
    assert calls["successors"] <= levels


def test_one_by_one_agrees_with_a_batch(store, name, in_memory):
    for at in range(0, len(in_memory), 3):
        alone, _ = stored(store, name, subset(QUERIES, np.arange(len(in_memory)) == at))
        assert alone == [in_memory[at]]


def test_a_full_store_changes_no_answer(store, name, in_memory):
    assert stored(store, name, keep=40)[0] == in_memory
    assert 1 < store.head(name).concepts <= 40
