"""The Python interface: `connect`, and a method of `Database` for each command."""

from __future__ import annotations

import os

from latticedb.database import (
    browsing,
    building,
    changing,
    classifying,
    cross_tables,
    discovering,
    drawing,
    evaluating,
    exchange,
    exploring,
    factoring,
    linking,
    querying,
    spotting,
    summarising,
    syncing,
    tidying,
    training,
    upkeep,
)
from latticedb.database.client import Client
from latticedb.database.open_store import OpenStore
from latticedb.messages import Notify, Progress, silent, to_stderr
from latticedb.store.location import Location
from latticedb.store.login import Login
from latticedb.wording import worded


def connect(
    store: str | os.PathLike[str] | None = None,
    *,
    login: Login | None = None,
    progress: Progress = silent,
    notify: Notify = to_stderr,
) -> Database:
    """Open a store.

    Args:
        store: A file or a Neo4j URI. By default LATTICEDB_STORE, else a file in the data folder.
        login: `Login(username, password, database)`. By default, from the NEO4J_* variables.
        progress: Called as `progress(stage, done, total)` during long work.
        notify: Called with each message about what was assumed or passed over.
    """
    location = Location.of(store, login)
    return Database(Client(location, progress, lambda message: notify(worded(message))))


class Database(OpenStore):
    """The lattices in one store. Threads may share it, and so may any number of clients.

    `name` is a lattice's name in the store. Where a list is expected, one item stands for a list of
    one. Bad input and failures of the store raise a `LatticeDBError`.
    """

    train = training.train
    classify = classifying.classify
    stream = classifying.stream
    summary = summarising.summary
    evaluate = evaluating.evaluate
    discover = discovering.discover
    spot = spotting.spot
    evaluate_spotting = spotting.evaluate_spotting
    build = building.build
    add = changing.add
    remove = tidying.remove
    rename = tidying.rename
    context = cross_tables.context
    sync = syncing.sync
    link = linking.link
    objects = browsing.objects
    concepts = browsing.concepts
    implications = browsing.implications
    closure = browsing.closure
    rules = browsing.rules
    factors = factoring.factors
    explore = exploring.explore
    exploration = exploring.exploration
    draw = drawing.draw
    query = querying.query
    export = exchange.export
    import_ = exchange.import_
    copy = exchange.copy
    list = upkeep.list_
    info = upkeep.info
    check = upkeep.check
    prune = upkeep.prune
    move = upkeep.move
    drop = upkeep.drop
