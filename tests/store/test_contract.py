"""What every store must do, and what each kind must refuse."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from latticedb.content import Attribute, Content, Example
from latticedb.errors import NameTakenError, NotFoundError, StaleError, StoreError
from latticedb.fca.context import Context
from latticedb.store.lattice import create
from latticedb.store.location import Location
from latticedb.store.protocol import FORMAT

CONTENT = Content(
    (
        Example("a 'b' `c` $d", "ü\n", raw=bytes(range(256))),
        Example("copy", "ü\n", "a 'b' `c` $d"),
        Example("", None),
    ),
    (Attribute("x ≤ 1", "x", None, 1.0), Attribute("x > 1", "x", 1.0, None), Attribute("copy")),
    np.array([[1, 0, 1], [1, 0, 0], [0, 0, 0]], bool),
    np.array([[0.1, np.nan], [-np.inf, 1e-300], [0.0, 2.0]]),
    {"nested": [1, 2.5, None, {"text": '"'}]},
    min_support=1,
)


def test_content_comes_back_as_it_was_stored(store, name):
    head = create(store, name, CONTENT, 7, False)
    found, content = store.load(name)
    assert found == head == store.head(name)
    assert head in store.heads()
    assert (head.revision, head.objects, head.copies, head.concepts) == (7, 3, 1, 1)
    for part in ("examples", "attributes", "recipe", "min_support"):
        assert getattr(content, part) == getattr(CONTENT, part)
    np.testing.assert_array_equal(content.incidence, CONTENT.incidence)
    np.testing.assert_array_equal(content.features, CONTENT.features)


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0)])
def test_an_empty_context_is_a_context(store, name, shape):
    create(store, name, Content.of(Context(np.zeros(shape))), 1, False)
    assert store.load(name)[1].incidence.shape == shape


def test_a_name_is_replaced_only_when_asked_and_only_from_the_revision_named(store, name):
    first = create(store, name, CONTENT, 1, False)
    with pytest.raises(NameTakenError):
        create(store, name, CONTENT, 2, False)
    assert store.head(name) == first
    second = create(store, name, CONTENT, 2, first)
    with pytest.raises(StaleError):
        create(store, name, CONTENT, 3, first)
    with pytest.raises(StaleError):
        store.write(first, lambda tx: None)
    assert store.head(name) == second


def test_a_transaction_that_fails_leaves_nothing(store, name):
    head = create(store, name, CONTENT, 1, False)

    def fail(tx):
        tx.remove_examples(["copy"])
        tx.save(replace(tx.head, objects=2))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.write(head, fail)
    assert store.head(name) == head
    assert store.load(name)[1].examples == CONTENT.examples


def test_a_dropped_lattice_is_gone(store, name):
    create(store, name, CONTENT, 1, False)
    store.drop(name)
    for ask in (store.head, store.load, store.drop):
        with pytest.raises(NotFoundError):
            ask(name)


def test_reading_makes_no_file(tmp_path):
    assert Location.of(tmp_path / "new" / "store.db").open().heads() == []
    assert not (tmp_path / "new").exists()


def test_a_dropped_example_does_not_linger_in_the_file(tmp_path):
    store = Location.of(tmp_path / "store.db").open()
    create(store, "one", CONTENT, 1, False)
    assert CONTENT.examples[0].raw in store.path.read_bytes()
    store.drop("one")
    assert CONTENT.examples[0].raw not in store.path.read_bytes()


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_a_file_that_is_not_ours_to_write_is_left_untouched(tmp_path, kind):
    path = tmp_path / "store.db"
    store = Location.of(path).open()
    if kind == "newer":
        create(store, "one", CONTENT, 1, False)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
        database.execute("CREATE TABLE theirs (x)")
    if kind == "text":
        path.write_text("height,class\n" * 100)
    before = path.read_bytes()
    cause = {"newer": "upgrade", "foreign": "another program", "text": "not a LatticeDB"}[kind]
    for work in (store.heads, lambda: create(store, "two", CONTENT, 1, True)):
        with pytest.raises(StoreError, match=cause):
            work()
    assert path.read_bytes() == before
