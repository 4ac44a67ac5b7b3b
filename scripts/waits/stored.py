"""The lattices that the survey's cases act on, and the steps that put a store in order for one."""

import os
import shutil
from contextlib import suppress

import pandas as pd

from latticedb import Database, LatticeDBError
from scripts.waits.actions import Call
from tests.released.observe import cypher

LATTICE = "waits-lattice"
TABLE = "waits-table"
PRICES = "waits-prices"
LEGEND = "waits-legend"
NEW = "waits-new"
MOVED = "waits-moved"
MAKERS = {
    LATTICE: Call("build", LATTICE, "context.csv"),
    TABLE: Call("train", TABLE, "table.csv"),
    PRICES: Call("train", PRICES, "prices.csv", label="price"),
    LEGEND: Call("train", LEGEND, "legend"),
}
USER = "WaitsUser"
USERS_QUERY = f"MATCH (u:{USER}) UNWIND u.rights AS right RETURN u.name, right"


def ensure(db: Database, name: str) -> None:
    if name in MAKERS and name not in [info.name for info in db.list()]:
        MAKERS[name](db)


def drop(db: Database, name: str) -> None:
    with suppress(LatticeDBError):
        db.drop(name, discard=True)


def without_extra(db: Database) -> None:
    with suppress(LatticeDBError):
        db.remove(LATTICE, "extra")


def with_extra(db: Database) -> None:
    db.add(LATTICE, "object.csv", replace=True)


def exported(db: Database) -> None:
    ensure(db, LATTICE)
    db.export(LATTICE, "out.json", replace=True)


def no_snapshot(_: Database) -> None:
    shutil.rmtree(os.environ["LATTICEDB_CACHE"], ignore_errors=True)


def with_users(db: Database) -> None:
    """Give the graph a node for each object of the context, with its attributes in a list."""
    context = pd.read_csv("context.csv", index_col="id").astype(bool)
    users = [{"name": name, "rights": [*row.index[row]]} for name, row in context.iterrows()]
    remove_users(db)
    cypher(db.address, f"UNWIND $users AS user CREATE (u:{USER}) SET u = user", {"users": users})


def built_from_users(db: Database) -> None:
    """A lattice of the users, one of whom has since gained a right."""
    with_users(db)
    db.build(NEW, cypher=USERS_QUERY)
    cypher(db.address, f"MATCH (u:{USER} {{name: 'o1'}}) SET u.rights = u.rights + 'new'", {})


def remove_users(db: Database) -> None:
    cypher(db.address, f"MATCH (u:{USER}) DETACH DELETE u", {})
