"""After `sync`, a lattice is what a fresh build of its source would be."""

import random

import pandas as pd
import pytest

from latticedb import Context
from latticedb.errors import InputError, NameTakenError, WorkAtRiskError
from latticedb.store.revising import Revision
from tests.database.listing import attributes_by_object

GRANTS = {"ann": {"read", "write"}, "bob": {"read"}, "cy": {"read", "admin"}}


def context_of(grants, rng=None):
    attributes = sorted(set().union(*grants.values()))
    if rng:
        rng.shuffle(attributes)
    rows = [[attribute in own for attribute in attributes] for own in grants.values()]
    return Context(pd.DataFrame(rows, list(grants), attributes, dtype=bool))


def pairs_of(grants):
    return pd.DataFrame(
        [(user, one) for user, own in grants.items() for one in sorted(own)],
        columns=["user", "permission"],
    )


def stored(db, name):
    """The concepts and edges as they are in the store, whatever the order of the attributes."""
    store = db._client.store
    concepts = store.read(store.head(name), lambda tx: tx.concepts())
    return {one.id: (one.support, sorted(one.successors)) for one in concepts}


def changed_at_random(grants, rng, width):
    grants = {user: set(own) for user, own in grants.items()}
    for _ in range(rng.randint(1, 3)):
        user = f"u{rng.randrange(9)}"
        permission = f"p{rng.randrange(width)}"
        match rng.randrange(5):
            case 0 if len(grants) > 1:
                grants.pop(user, None)
            case 1:
                grants = {user: own - {permission} for user, own in grants.items()}
            case 2:
                grants[user] = {f"p{at}" for at in range(width) if rng.random() < 0.5}
            case _:
                grants[user] = grants.get(user, set()) ^ {permission}
    return grants


@pytest.mark.parametrize(
    ("options", "width"),
    [
        ({}, 4),
        ({}, 9),
        ({}, 300),
        ({"min_support": 2}, 6),
        ({"min_support": "30%"}, 6),
        ({"depth": 2}, 7),
    ],
)
def test_the_result_equals_a_fresh_build(options, width, db, name, embedded):
    rng = random.Random(width)
    grants = {"u0": {"p0"}, "u1": {"p1", "p2"}, "u2": {"p0", "p2"}}
    db.build(name, context_of(grants), **options)
    for _ in range(25 if db._client.location.embedded else 6):
        before, grants = grants, changed_at_random(grants, rng, width)
        found = db.sync(name, context_of(grants, rng), force=True)
        assert set(found.added) == grants.keys() - before.keys()
        assert set(found.removed) == before.keys() - grants.keys()
        assert set(found.changed) == {u for u in grants if before.get(u, grants[u]) != grants[u]}
        assert attributes_by_object(db, name) == grants
        assert not db.check(name).faults
        if "depth" not in options:
            embedded.build("fresh", context_of(grants, rng), replace=True, **options)
            assert stored(db, name) == stored(embedded, "fresh")


def test_a_small_change_keeps_the_lattice_and_no_change_writes_nothing(db, name):
    db.build(name, pairs_of(GRANTS), shape="pairs")
    store = db._client.store
    key = store.head(name).key
    grants = GRANTS | {"ann": {"read"}, "dee": {"audit"}}
    found = db.sync(name, pairs_of(grants))
    assert (found.added_attributes, found.removed_attributes) == (["audit"], ["write"])
    head = store.head(name)
    assert head.key == key
    assert not db.sync(name, pairs_of(grants)[::-1].reset_index(drop=True))
    assert store.head(name) == head


def test_a_change_too_large_for_one_transaction_is_stored_afresh(db, name, embedded):
    db.build(name, context_of(GRANTS))
    db._client.store.chunk = 2
    grants = GRANTS | {"dee": {"read", "write", "admin", "audit"}}
    db.sync(name, context_of(grants))
    embedded.build("fresh", context_of(grants))
    assert stored(db, name) == stored(embedded, "fresh")


def test_a_failure_midway_changes_nothing(db, name, monkeypatch):
    db.build(name, context_of(GRANTS))
    before = stored(db, name)
    write = Revision.write

    def failing(self, tx):
        write(self, tx)
        raise KeyboardInterrupt

    monkeypatch.setattr(Revision, "write", failing)
    with pytest.raises(KeyboardInterrupt):
        db.sync(name, context_of(GRANTS | {"ann": {"audit"}}))
    assert attributes_by_object(db, name) == GRANTS
    assert stored(db, name) == before


def test_removing_most_objects_needs_force_and_a_dry_run_changes_nothing(embedded):
    embedded.build("roles", context_of(GRANTS))
    source = context_of({"ann": GRANTS["ann"]})
    assert embedded.sync("roles", source, dry_run=True).removed == ["bob", "cy"]
    with pytest.raises(InputError, match="2 of the 3 objects"):
        embedded.sync("roles", source)
    assert attributes_by_object(embedded, "roles") == GRANTS
    embedded.sync("roles", source, force=True)
    assert list(attributes_by_object(embedded, "roles")) == ["ann"]


@pytest.mark.parametrize("scale", ["height=bins:20,40", "height=bins:3"])
def test_a_table_is_scaled_as_it_was_built(scale, embedded, samples):
    plants = pd.read_csv(samples / "plants.csv").head(40)
    options = {"scale": [scale, "petals=ignore"], "ignore": "Leaf", "label": "class"}
    embedded.build("plants", plants[:30], **options)
    later = plants[3:].reset_index(drop=True)
    later.loc[0, "class"] = "weed"
    found = embedded.sync("plants", later)
    assert (len(found.added), len(found.removed)) == (10, 3)
    assert "p4" in found.changed
    embedded.build("fresh", later, **options)
    assert attributes_by_object(embedded, "plants") == attributes_by_object(embedded, "fresh")
    assert stored(embedded, "plants") == stored(embedded, "fresh")
    assert not embedded.check("plants").faults


def test_counterexamples_stay_although_no_source_has_them(embedded):
    embedded.build("roles", context_of(GRANTS))
    embedded.exploration("roles").refute((("write",), ("read",)), "robot", ["write"])
    assert not embedded.sync("roles", context_of(GRANTS))
    wider = context_of(GRANTS | {"dee": {"audit"}})
    with pytest.raises(WorkAtRiskError, match="'audit'"):
        embedded.sync("roles", wider)
    assert embedded.sync("roles", wider, discard=True).removed == ["robot"]
    assert embedded.exploration("roles").answers() == []


def test_without_a_query_a_source_is_needed_and_a_classifier_is_refused(embedded, samples):
    embedded.build("roles", context_of(GRANTS))
    with pytest.raises(InputError, match="no saved query"):
        embedded.sync("roles")
    embedded.train("plants", pd.read_csv(samples / "plants.csv").head(20))
    with pytest.raises(InputError, match="train it again"):
        embedded.sync("plants", samples / "plants.csv")


def test_add_says_what_it_replaced_and_can_merge(db, name, notices):
    db.build(name, pairs_of(GRANTS), shape="pairs")
    grant = pairs_of({"ann": {"audit"}, "dee": {"read"}})
    with pytest.raises(NameTakenError, match="merge=True"):
        db.add(name, grant)
    db.add(name, grant, merge=True)
    assert notices[-2:] == ["Updated 1 object: 'ann' gained 'audit'.", "Added 1 object."]
    assert attributes_by_object(db, name)["ann"] == {"read", "write", "audit"}
    db.add(name, pairs_of({"ann": {"audit"}}), replace=True)
    assert notices[-1] == "Replaced 1 object: 'ann' lost 'read', 'write'."
    assert not db.check(name).faults
