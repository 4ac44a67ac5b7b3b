"""Iterative recognition, on made-up signatures that each confuse some classes."""

import numpy as np

from latticedb import Context, Lattice
from latticedb.classify.model import TrainingSet
from latticedb.options import NavigalaOptions
from latticedb.papers.iterative import Iterative
from latticedb.papers.navigala import Navigala

# The first signature sees class 0 apart from the rest, the second class 1, the third class 2.
CENTRES = np.repeat(np.eye(4, 3), 2, axis=1)
BLOCKS = (("first", 0, 2), ("second", 2, 4), ("third", 4, 6))
CLASSES = np.arange(120) % 4


def sample(seed):
    return CENTRES[CLASSES] + np.random.default_rng(seed).normal(0, 0.05, (120, 6))


def decide(kind, queries, blocks=BLOCKS):
    width = blocks[-1][2]
    training = TrainingSet(sample(0)[:, :width], CLASSES, 4, np.zeros(width, bool), blocks)
    model = kind.fit(training, NavigalaOptions())
    lattice = Lattice(Context(model.scale.met(training.features)))
    return model, model.decide(training, lattice, queries[:, :width])


def test_later_signatures_settle_what_the_first_cannot():
    model, verdicts = decide(Iterative, sample(1))
    _, single = decide(Navigala, sample(1), BLOCKS[:1])
    assert set(model.scale.features) <= {0, 1}
    before, after = (np.mean(each.shares.argmax(axis=1) == CLASSES) for each in (single, verdicts))
    assert after > before + 0.15


def test_the_stored_path_is_navigalas_up_to_the_close_call():
    _, verdicts = decide(Iterative, sample(1))
    _, single = decide(Navigala, sample(1), BLOCKS[:1])
    assert set(np.array(verdicts.decided_by)[CLASSES == 0]) == {"path"}
    assert verdicts.decided_by.count("iteration") > 70
    for row, how in enumerate(verdicts.decided_by):
        trace = verdicts.trace(row)
        whole = single.trace(row).path
        assert np.array_equal(trace.path, whole[: len(trace.path)])
        assert (len(trace.path) == len(whole)) == (how == "path")
        assert ("by second" in trace.reason) == (how == "iteration")
        assert verdicts.shares[row].argmax() in CLASSES[trace.objects]


def test_with_one_signature_it_is_navigala():
    iterative, navigala = (decide(kind, sample(1), BLOCKS[:1])[1] for kind in (Iterative, Navigala))
    assert np.array_equal(iterative.shares, navigala.shares)
