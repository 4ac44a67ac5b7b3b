"""What format 1 stored must open for ever. Never regenerate the files that these tests read.

The release wrote every sample, and recorded what it saw of each through observe.py. A sample keeps
its examples, its context and its answers. The exception is a classifier of the default method,
which may be learnt again from its examples: it has no recorded context, and only clear-cut queries.
A gallery borrows its scales, so it cannot be learnt again, whatever its method.
"""

import json
import sqlite3
from pathlib import Path

import pytest

from latticedb import connect
from tests.released import observe
from tests.released.samples import (
    assert_answers,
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

SMALL = Path(__file__).with_name("format-1")
VARIED = SMALL / "varied"
INPUTS = VARIED / "inputs"


RECORDED = json.loads(unzipped(VARIED / "recorded.json"))
SMALL_RECORDED = json.loads(unzipped(SMALL / "recorded.json"))
SMALL_SIZES = json.loads((SMALL / "expected.json").read_text("utf-8"))
every_sample = pytest.mark.parametrize("sample", RECORDED)


@pytest.fixture
def store_file(tmp_path):
    return unpacked(VARIED / "store.db", tmp_path)


@pytest.fixture
def released(store_file):
    with connect(store_file) as db:
        yield db


def assert_whole(db, name, recorded):
    """Nothing here writes."""
    assert_content_and_answers(db, name, recorded, INPUTS)
    if "hits" in recorded:
        # The sheet also has a control valve, which only a negative keeps from being a gate valve.
        assert_same_hits(observe.hits(db, name, INPUTS / recorded["sheet"]), recorded["hits"])


def assert_takes_an_example(db, name, recorded):
    """The new one is read as the old ones were: by the same id, class column and decimal mark."""
    db.add(name, INPUTS / recorded["more"])
    assert_examples(db, name, [*recorded["examples"], recorded["added"]])
    if not recorded["method"]:  # a classifier may refit
        context = observe.context(db, name)
        assert context["attributes"] == recorded["context"]["attributes"]
        assert context["rows"].items() > recorded["context"]["rows"].items()
    for queries, answers in recorded["answers"].items():
        accepted = {query: one for query, one in answers.items() if one[1] == "accepted"}
        assert_answers(db, name, INPUTS / queries, accepted)


@every_sample
def test_a_store_is_read_without_being_changed(sample, store_file):
    before = store_file.read_bytes()
    recorded = RECORDED[sample]
    with connect(store_file) as db:
        assert [info.name for info in db.list()] == sorted(RECORDED)
        assert_whole(db, sample, recorded)
        if not recorded["method"]:
            assert_concepts(db, sample, recorded["concepts"])
    assert store_file.read_bytes() == before


DEFAULT_SYMBOLS = ["symbols-lattice", "symbols-corrected", "symbols-boxes"]


def stores_traits(db, name):
    return "round outline" in db.lattice(name, keep=0).context.attributes


def assert_decided_by_traits(db, name, **options):
    answers = db.classify(name, INPUTS / "symbols", explain=True, **options)
    stated = {trait for each in answers for step in each.explanation.path for trait in step.met}
    assert "1 piece" in stated


@pytest.mark.parametrize("sample", DEFAULT_SYMBOLS)
def test_symbols_are_learnt_again_in_memory_and_stored_so_by_the_first_write(sample, store_file):
    before = store_file.read_bytes()
    with connect(store_file) as db:
        assert_decided_by_traits(db, sample, save=False)
        assert store_file.read_bytes() == before and not stores_traits(db, sample)
        assert_decided_by_traits(db, sample)
    with connect(store_file) as db:
        assert stores_traits(db, sample)
        assert_whole(db, sample, RECORDED[sample])


def test_symbols_on_a_read_only_store_are_learnt_again_in_memory(store_file, monkeypatch):
    before = store_file.read_bytes()
    sample = "symbols-corrected"
    opened = sqlite3.connect

    def read_only(*arguments, **options):
        """File permissions would not bind a superuser."""
        connection = opened(*arguments, **options)
        connection.execute("PRAGMA query_only = ON")
        return connection

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with connect(store_file) as db:
        assert_decided_by_traits(db, sample)
        assert_whole(db, sample, RECORDED[sample])
    assert store_file.read_bytes() == before


def test_one_write_leaves_every_lattice_of_the_store_whole(store_file):
    with connect(store_file) as db:
        db.remove("context", "bat")
    with connect(store_file) as db:
        for sample in sorted(RECORDED.keys() - {"context"}):
            assert_examples(db, sample, RECORDED[sample]["examples"])
            if not RECORDED[sample]["method"]:
                assert_concepts(db, sample, RECORDED[sample]["concepts"])


@every_sample
def test_a_first_write_keeps_everything(sample, store_file):
    with connect(store_file) as db:
        db.prune(sample)
        grow(db, sample, RECORDED[sample], INPUTS)
    with connect(store_file) as db:
        assert_whole(db, sample, RECORDED[sample])


@every_sample
def test_a_first_write_may_add_an_example(sample, released):
    assert_takes_an_example(released, sample, RECORDED[sample])


@pytest.mark.parametrize("sample", ["partly-built", "juices-frequent", "plants-lattice"])
def test_a_first_write_may_store_more_concepts(sample, released):
    before = released.info(sample).concepts
    assert released.build(sample).concepts > before
    assert_whole(released, sample, RECORDED[sample])


@every_sample
def test_an_export_opens_and_can_be_exported_again(sample, embedded, tmp_path):
    recorded = RECORDED[sample]
    embedded.import_("old", unpacked(VARIED / "exports" / f"{sample}.json", tmp_path))
    embedded.export("old", tmp_path / "again.json")
    embedded.import_("new", tmp_path / "again.json")
    if not recorded["method"]:
        assert embedded.info("new").complete == recorded["concepts"]["complete"]
        grow(embedded, "new", recorded, INPUTS)
    assert_whole(embedded, "new", recorded)


@every_sample
def test_a_store_is_exported_without_being_changed(sample, store_file, tmp_path):
    before = store_file.read_bytes()
    with connect(store_file) as db:
        db.export(sample, tmp_path / "export.json")
    assert store_file.read_bytes() == before
    with connect(tmp_path / "other.db") as db:
        db.import_(sample, tmp_path / "export.json")
        assert_whole(db, sample, RECORDED[sample])


def assert_small_sample(db, name, sample):
    recorded = SMALL_RECORDED[sample]
    sizes = SMALL_SIZES[sample]
    assert len(recorded["examples"]) == sizes["objects"]
    assert_examples(db, name, recorded["examples"])
    if "context" in recorded:
        assert observe.context(db, name) == recorded["context"]
    if "concepts" in sizes:
        assert db.info(name).concepts == sizes["concepts"]
    else:
        queries = SMALL / ("rows.csv" if sample.startswith("table") else "images")
        assert_answers(db, name, queries, recorded["answers"])


@pytest.mark.parametrize("sample", SMALL_RECORDED)
def test_a_first_write_may_remove_an_example(sample, tmp_path):
    first, *rest = SMALL_RECORDED[sample]["examples"]
    with connect(unpacked(SMALL / "store.db", tmp_path)) as db:
        assert_small_sample(db, sample, sample)
        db.remove(sample, first[0])
        assert_examples(db, sample, rest)


@pytest.mark.parametrize("sample", ["context", "scaled", "table-lattice", "symbols-lattice"])
def test_a_small_export_opens(sample, embedded, tmp_path):
    embedded.import_("one", unpacked(SMALL / f"{sample}.json", tmp_path))
    assert_small_sample(embedded, "one", sample)


@pytest.mark.parametrize("first_write", ["prune", "add"])
@pytest.mark.parametrize("sample", ["juices-corrected", "symbols-corrected"])
def test_a_graph_in_neo4j_survives_a_first_write(sample, first_write, neo4j_address, name):
    restore_graph(neo4j_address, VARIED / "neo4j" / f"{sample}.json", name)
    with connect(neo4j_address) as db:
        if first_write == "add":
            assert_takes_an_example(db, name, RECORDED[sample])
        else:
            db.prune(name)
            grow(db, name, RECORDED[sample], INPUTS)
            assert_whole(db, name, RECORDED[sample])


@pytest.mark.parametrize("sample", ["juices-corrected", "symbols-corrected"])
def test_a_graph_in_neo4j_is_read_and_exported_without_being_changed(
    sample, neo4j_address, name, embedded, tmp_path
):
    key = restore_graph(neo4j_address, VARIED / "neo4j" / f"{sample}.json", name)
    before = nodes(neo4j_address, key)
    with connect(neo4j_address) as db:
        assert_whole(db, name, RECORDED[sample])
        db.export(name, tmp_path / "export.json")
    assert before and nodes(neo4j_address, key) == before
    embedded.import_(name, tmp_path / "export.json")
    assert_whole(embedded, name, RECORDED[sample])


def test_a_small_graph_in_neo4j_opens(neo4j_address, name):
    restore_graph(neo4j_address, SMALL / "neo4j-table-lattice.json", name)
    with connect(neo4j_address) as db:
        assert db.info(name).concepts > 1
        assert_small_sample(db, name, "table-lattice")
