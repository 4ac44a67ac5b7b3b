"""What format 2 stored must open for ever. Never regenerate the files that these tests read.

The release wrote every sample, and recorded what it saw of each through observe.py. Beside their
examples, the samples hold people's own work: corrections, the review of a set of two
pages, and an exploration with counterexamples and an answer that was taken back.

A classifier of the default method may be learnt again, so it has no recorded context.
"""

import json
from pathlib import Path

import pytest

from latticedb import connect
from tests.released.samples import (
    assert_concepts,
    assert_content_and_answers,
    assert_examples,
    assert_same_hits,
    grow,
    nodes,
    restore_graph,
    unpacked,
    unzipped,
)

RELEASED = Path(__file__).parent
SAMPLES = RELEASED / "format-2"
RECORDED = json.loads(unzipped(SAMPLES / "recorded.json"))

every_sample = pytest.mark.parametrize("sample", RECORDED)
every_graph = pytest.mark.parametrize(
    "sample", ["explored", "juices-corrected", "symbols-reviewed"]
)


@pytest.fixture
def store_file(tmp_path):
    return unpacked(SAMPLES / "store.db", tmp_path)


def assert_own_work(db, name, recorded):
    """Reviews and negative examples decide the recorded hits."""
    if "exploration" in recorded:
        answers = db.exploration(name).answers()
        assert [str(answer) for answer in answers] == recorded["exploration"]
    if "sheet" in recorded:
        pages = db.spot(name, RELEASED / recorded["sheet"], save=False)
        for page, old_hits in zip(pages, recorded["pages"], strict=True):
            hits = sorted([h.label, (h.x0 + h.x1) / 2, (h.y0 + h.y1) / 2] for h in page.hits)
            assert_same_hits(hits, old_hits)


def assert_whole(db, name, recorded):
    """Nothing here writes."""
    assert_content_and_answers(db, name, recorded, RELEASED)
    assert_own_work(db, name, recorded)


def assert_takes_an_example(db, name, recorded):
    db.add(name, RELEASED / recorded["more"])
    assert_examples(db, name, [*recorded["examples"], recorded["added"]])
    assert_own_work(db, name, recorded)


@every_sample
def test_a_store_is_read_and_exported_without_being_changed(sample, store_file, tmp_path):
    before = store_file.read_bytes()
    recorded = RECORDED[sample]
    with connect(store_file) as db:
        assert [info.name for info in db.list()] == sorted(RECORDED)
        assert_whole(db, sample, recorded)
        if not recorded["method"]:
            assert_concepts(db, sample, recorded["concepts"])
        db.export(sample, tmp_path / "export.json")
    assert store_file.read_bytes() == before
    with connect(tmp_path / "other.db") as db:
        db.import_(sample, tmp_path / "export.json")
        assert_whole(db, sample, recorded)


def test_one_write_leaves_every_lattice_of_the_store_whole(store_file):
    with connect(store_file) as db:
        db.remove("iceberg", "bat")
    with connect(store_file) as db:
        for sample in sorted(RECORDED.keys() - {"iceberg"}):
            recorded = RECORDED[sample]
            assert_examples(db, sample, recorded["examples"])
            assert_own_work(db, sample, recorded)
            if not recorded["method"]:
                assert_concepts(db, sample, recorded["concepts"])


@every_sample
def test_a_first_write_keeps_everything(sample, store_file):
    with connect(store_file) as db:
        db.prune(sample)
        grow(db, sample, RECORDED[sample], RELEASED)
    with connect(store_file) as db:
        assert_whole(db, sample, RECORDED[sample])


@pytest.mark.parametrize("sample", [name for name in RECORDED if "more" in RECORDED[name]])
def test_a_first_write_may_add_an_example(sample, store_file):
    with connect(store_file) as db:
        assert_takes_an_example(db, sample, RECORDED[sample])


@every_sample
def test_an_export_opens(sample, embedded, tmp_path):
    embedded.import_("old", unpacked(SAMPLES / "exports" / f"{sample}.json", tmp_path))
    grow(embedded, "old", RECORDED[sample], RELEASED)
    assert_whole(embedded, "old", RECORDED[sample])


@every_graph
def test_a_graph_in_neo4j_is_read_without_being_changed(sample, neo4j_address, name):
    key = restore_graph(neo4j_address, SAMPLES / "neo4j" / f"{sample}.json", name)
    before = nodes(neo4j_address, key)
    with connect(neo4j_address) as db:
        assert_whole(db, name, RECORDED[sample])
    assert before
    assert nodes(neo4j_address, key) == before


@every_graph
@pytest.mark.parametrize("first_write", ["prune", "add"])
def test_a_graph_in_neo4j_survives_a_first_write(sample, first_write, neo4j_address, name):
    restore_graph(neo4j_address, SAMPLES / "neo4j" / f"{sample}.json", name)
    with connect(neo4j_address) as db:
        if first_write == "add":
            assert_takes_an_example(db, name, RECORDED[sample])
        else:
            db.prune(name)
            grow(db, name, RECORDED[sample], RELEASED)
            assert_whole(db, name, RECORDED[sample])
