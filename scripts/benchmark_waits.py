"""How long users wait for every command, its method and its route. Not for Windows.

    python -m scripts.benchmark_waits [CASE…] [--sizes …] [--interfaces …] [--neo4j URI]

A CASE is a case's name, the part of it before the colon, or a group: lattices, graphs, tables,
symbols or sheets. The inputs are made from a seed. A command is a new process, and a method or a
route has a warm client. The interface `first` is the command with nothing compiled, and `second`
is its next run. CPU time leaves out the work of a Neo4j server. There, the survey makes and drops
lattices whose names start with "waits-", and nodes with the label WaitsUser.

At the size `tenfold`, the basis is past its limit, so `implications` and `explore` are refused.
"""

import argparse
import os
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from latticedb import Database, LatticeDBError, connect
from latticedb.web.app import explorer
from latticedb.web.server import Server, listen, url_of
from scripts.lattice_cases import quiet
from scripts.measuring import cpu_seconds, print_table
from scripts.waits import stored
from scripts.waits.actions import Case, Request
from scripts.waits.cases import CASES, GROUPS, without_a_case
from scripts.waits.costs import ROOT, Cost, chosen, command
from scripts.waits.inputs import SIZES, write_inputs
from scripts.waits.stored import MAKERS, MOVED, NEW

# The field of a case that each interface runs.
INTERFACES = {
    "first": "line",
    "second": "line",
    "command": "line",
    "python": "method",
    "http": "route",
}
# In seconds. A method or a route that took less, preparation included, is timed again, since
# importing and loading may have been much of it.
WARM_AGAIN = 1.0
WORST_SHOWN = 15


@contextmanager
def served(store: str) -> Iterator[tuple[Database, httpx.Client]]:
    with connect(store, notify=quiet) as db, listen(0) as listener:
        token = secrets.token_urlsafe()
        server = Server(explorer(db, token))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        http = httpx.Client(base_url=url_of(listener), timeout=None, trust_env=False)
        http.headers["Authorization"] = f"Bearer {token}"
        try:
            yield db, http
        finally:
            server.should_exit = True
            thread.join()
            for name in [*MAKERS, NEW, MOVED]:
                stored.drop(db, name)
            if not db._client.location.embedded:
                stored.remove_users(db)


def prepare(case: Case, db: Database) -> None:
    stored.drop(db, NEW)
    stored.drop(db, MOVED)
    for output in Path().glob("out.*"):
        output.unlink()
    stored.ensure(db, case.copy_of or case.lattice)
    if case.copy_of:
        db.copy(case.copy_of, new_name=NEW)
    case.before(db)


def cost_of_command(case: Case, interface: str, db: Database) -> Cost:
    variables = {"PYTHONPATH": str(ROOT)}
    if interface == "first":
        shutil.rmtree("machine-code", ignore_errors=True)
    if interface != "command":
        variables["NUMBA_CACHE_DIR"] = str(Path("machine-code").absolute())
    # The demo's lattice has a name of its own, so it stays out of a team's store. Its store
    # is one of the outputs that `prepare` deletes, so that every run does the same work.
    store = "out.db" if case is CASES["demo"] else db.address
    return command(case.line.replace("{}", case.lattice), store, **variables)


def clocks() -> np.ndarray:
    """CPU time and wall time."""
    return np.array([cpu_seconds(), time.perf_counter()])


def once(case: Case, interface: str, db: Database, http: httpx.Client) -> Cost:
    prepare(case, db)
    if INTERFACES[interface] == "line":
        return cost_of_command(case, interface, db)
    if interface == "python":
        work = partial(case.method, db)
    elif isinstance(case.route, Request):
        work = case.route.prepared(http, case.lattice)
    else:
        work = partial(case.route, http, case.lattice)
    start = clocks()
    work()
    return Cost(*clocks() - start)


def measured(case: Case, interface: str, db: Database, http: httpx.Client) -> Cost:
    start = time.perf_counter()
    cost = once(case, interface, db, http)
    if INTERFACES[interface] != "line" and time.perf_counter() - start < WARM_AGAIN:
        return once(case, interface, db, http)
    return cost


def surveyed(
    store: str, label: str, given: argparse.Namespace, waits: dict[str, float]
) -> Iterator[dict[str, str]]:
    with served(store) as (db, http):
        for name in given.cases:
            case = CASES[name]
            interfaces = [one for one in given.interfaces if getattr(case, INTERFACES[one])]
            if not interfaces or (case.needs_neo4j and db._client.location.embedded):
                continue
            row = {label: name} | dict.fromkeys(given.interfaces, "")
            for interface in interfaces:
                try:
                    cost = measured(case, interface, db, http)
                except (LatticeDBError, httpx.HTTPError) as error:
                    row[interface] = f"failed: {error}"
                    given.failed = True
                    continue
                seconds = getattr(cost, given.clock)
                waits[f"{name}, {interface}, {label}"] = seconds
                memory = f", {cost.megabytes:,.0f} MB" if cost.megabytes else ""
                row[interface] = f"{seconds:.3f} s{memory}"
            yield row


def survey(given: argparse.Namespace) -> None:
    waits: dict[str, float] = {}
    stores = {"embedded": "store.db", "neo4j": given.neo4j}
    for size in given.sizes:
        with TemporaryDirectory() as folder, chdir(folder):
            os.environ["LATTICEDB_CACHE"] = f"{folder}/cache"
            write_inputs(SIZES[size], given.seed)
            for store in filter(stores.get, given.stores):
                print_table(surveyed(stores[store], f"{size}, {store}", given, waits))
    worst = sorted(waits, key=waits.get, reverse=True)[:WORST_SHOWN]
    print_table({"The worst waits": name, given.clock: f"{waits[name]:.1f} s"} for name in worst)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.set_defaults(failed=False)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--neo4j", metavar="URI")
    parser.add_argument("--seed", type=int, default=0)
    choices = {"sizes": SIZES, "interfaces": INTERFACES, "stores": ("embedded", "neo4j")}
    for option, values in choices.items():
        parser.add_argument(f"--{option}", nargs="+", choices=[*values], default=[*values])
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    given = parser.parse_args()
    if missing := without_a_case():
        sys.exit(f"These have no case: {', '.join(missing)}.")
    given.cases = chosen(CASES, given.cases, GROUPS)
    survey(given)
    sys.exit(given.failed)


if __name__ == "__main__":
    main()
