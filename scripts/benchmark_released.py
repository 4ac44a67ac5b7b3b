"""Whole commands beside a checkout of an earlier release, in turns. Not for Windows.

    python -m scripts.benchmark_released [CASE…] --baseline FOLDER --data DATA [--neo4j URI]

DATA is laid out as docs/data.md says. On Neo4j, it makes and drops lattices named "waits-…".
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np

from latticedb import LatticeDBError
from latticedb.demo.files import write_sample_files
from latticedb.demo.symbols import SYMBOLS
from scripts.measuring import print_table
from scripts.waits.costs import ROOT, chosen, command, python
from scripts.waits.inputs import made_table

NEW = "waits-new"
WARM_ROW = """import statistics, sys, time, pandas as pd, latticedb
def cost(work):
    def once(at):
        row, start = rows[at : at + 1], time.process_time()
        work(row)
        return time.process_time() - start
    return statistics.median([once(at) for at in range(len(rows))][3:])
store, table, rows = sys.argv[1], pd.read_csv(sys.argv[2]), pd.read_csv(sys.argv[3])
with latticedb.connect(store) as db:
    db.train("t", table, label="class")
    rows = rows.drop(columns="class")[: int(sys.argv[4])]
    print(cost(lambda row: db.classify("t", row)))
if len(table) < 100_000:
    model = latticedb.LatticeClassifier().fit(table[rows.columns], table["class"])
    print(cost(model.predict))"""


class Case(NamedTuple):
    """Commands to time: all the `lines` together, after those of `warm` or else a run of their own.

    The result is the median of `rounds` readings of `clock`, which is a field of `Cost`. In a
    `cold` case, each round starts with nothing compiled.
    """

    lines: list[str]
    warm: list[str] | None = None
    rounds: int = 7
    clock: str = "cpu"
    cold: bool = False


TRAIN = "train t {files}/plants.csv --replace"
ROWS = "classify t {files}/queries.csv"
TRAIN_LARGE = "train l {files}/table-300000.csv --replace"
ROWS_AMONG_MANY = "classify l {files}/table-6.csv"
IMAGE = f"classify s '{{files}}/drawings/{SYMBOLS[0]}/1.png'"
SMALL = "build c {files}/animals.cxt --replace"
MUSHROOM = f"build {NEW} {{mushroom}} --scale nominal --replace"
COMPILE = [f"{MUSHROOM} --min-support 10%", f"drop {NEW}"]
BASKETS = "build b {files}/baskets-%d.dat --min-support 100 --replace"
ZOO = "build z {data}/tables/zoo.csv --scale nominal --replace"
CREDIT = "train g {data}/noisy-tables/credit-g.csv --replace"
# Each side has its own {lattice}, since both may be on one server.
ADD = "add {lattice} {files}/one-mushroom.csv"
STORED_MUSHROOM = {
    "complete": "build {lattice} {mushroom} --scale nominal --replace",
    "iceberg": "build {lattice} {mushroom} --scale nominal --min-support 10% --replace",
    "classifier": "train {lattice} {mushroom} --replace",
}
_SETTLING_RUNS = 5  # a small kernel is compiled only after it has run in Python a few times
CASES = {
    "rows": Case([ROWS], [TRAIN, ROWS]),
    "rows:300000": Case([ROWS_AMONG_MANY], [TRAIN_LARGE, ROWS_AMONG_MANY], rounds=3),
    "image": Case([IMAGE], ["train s {files}/legend --replace", IMAGE]),
    "context": Case([SMALL]),
    "mushroom:sqlite": Case([MUSHROOM], COMPILE, rounds=2),
    "mushroom:neo4j": Case([MUSHROOM], COMPILE, rounds=1, clock="wall"),
    **{
        f"add:{kind}:{store}": Case([ADD], [storing, *[ADD] * _SETTLING_RUNS])
        for kind, storing in STORED_MUSHROOM.items()
        for store in ("sqlite", "neo4j")
    },
    "cold:build": Case([SMALL], rounds=1, cold=True),
    "cold:table": Case([TRAIN, ROWS], rounds=1, cold=True),
    "cold:zoo": Case([ZOO], [SMALL], rounds=1, cold=True),
    "cold:credit-g": Case([CREDIT], [TRAIN], rounds=1, cold=True),
    "warm:zoo": Case([ZOO], [ZOO] * 4, rounds=3),
    "warm:credit-g": Case([CREDIT], rounds=3),
    "cold:demo": Case(["demo"], rounds=1, cold=True),
    "baskets:5000": Case([BASKETS % 5000], [SMALL], rounds=1, clock="megabytes"),
    "baskets:20000": Case([BASKETS % 20000], [SMALL], rounds=1, clock="megabytes"),
}
WARM_ROWS = {"warm:2000": 100, "warm:200000": 10}  # examples: the rows that are timed


def write_released_inputs(files: Path, mushroom: Path, seed: int) -> None:
    write_sample_files(files)
    header, first_row, *_ = mushroom.read_text().splitlines(keepends=True)
    (files / "one-mushroom.csv").write_text(header + first_row)
    rng = np.random.default_rng(seed)
    for rows in (6, 100, 2_000, 200_000, 300_000):
        made_table(rows, rng).to_csv(files / f"table-{rows}.csv", index=False)
    for items in (5_000, 20_000):
        shares = 1 / (10 + np.arange(items))  # a few items sell well, as in a shop
        baskets = rng.choice(items, (100_000, 10), p=shares / shares.sum())
        np.savetxt(files / f"baskets-{items}.dat", baskets, "%d")


def side_by_side(
    name: str, sides: list[str], files: Path, given: argparse.Namespace
) -> list[float]:
    case = CASES[name]
    on_neo4j = name.endswith("neo4j")

    def run(side: str, lines: list[str], cold: bool = False) -> float:
        store = given.neo4j if on_neo4j else f"{side}/{name}-{cold}.db"
        variables = {"PYTHONPATH": side} | ({"NUMBA_CACHE_DIR": mkdtemp(dir=side)} if cold else {})
        paths = {"files": files, "data": given.data, "mushroom": given.mushroom}
        lines = [line.format(lattice=f"waits-{Path(side).name}", **paths) for line in lines]
        try:
            return sum(getattr(command(line, store, **variables), case.clock) for line in lines)
        except LatticeDBError as error:
            print(f"{name}, {Path(side).name}: {error}", file=sys.stderr)
            given.failed |= side == sides[1]
            return np.nan
        finally:
            if lines == [MUSHROOM.format(mushroom=given.mushroom)]:  # replacing is other work
                command(f"drop {NEW}", store, **variables) if on_neo4j else Path(store).unlink()

    for side in sides:
        run(side, case.warm or case.lines)
    rounds = range(given.rounds or case.rounds)
    costs = [[run(side, case.lines, case.cold) for side in sides] for _ in rounds]
    if on_neo4j and case.lines == [ADD]:
        for side in sides:
            run(side, ["drop {lattice}"])
    return [*map(median, zip(*costs, strict=True))]


def compared(files: Path, given: argparse.Namespace) -> Iterator[dict[str, str]]:
    def row(name: str, unit: str, old: float, new: float) -> dict[str, str]:
        figures = (f"{value:,.2f}".replace("nan", "–") for value in (old, new, new / old))
        keys = "case", "measure", "released", "now", "ratio"
        return dict(zip(keys, (name, unit, *figures), strict=True))

    sides = []
    for name, checkout in {"released": given.baseline, "now": ROOT}.items():
        (side := files / name).mkdir()
        (side / "latticedb").symlink_to(checkout / "latticedb")
        (side / "latticedb_cypher").symlink_to(checkout / "cypher")
        sides.append(str(side))
    for name in chosen({**CASES, **WARM_ROWS}, given.cases):
        if name in WARM_ROWS:
            table = f"table-{name.partition(':')[2]}.csv", "table-100.csv", str(WARM_ROWS[name])
            old, new = (
                1000
                * np.array(
                    python("-c", WARM_ROW, f"{side}/{name}.db", *table, PYTHONPATH=side)[1].split(),
                    float,
                )
                for side in sides
            )
            yield row(name, "cpu ms", old[0], new[0])
            if len(new) > 1:
                yield row(name, "times the estimator", old[0] / old[1], new[0] / new[1])
        elif given.neo4j or not name.endswith("neo4j"):
            case = CASES[name]
            yield row(name, case.clock, *side_by_side(name, sides, files, given))


def released(given: argparse.Namespace) -> None:
    given.baseline = given.baseline.resolve()
    given.data = given.data.resolve()
    given.mushroom = (given.data / "tables" / "mushroom.csv").resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        write_released_inputs(Path(folder), given.mushroom, given.seed)
        print_table(compared(Path(folder), given))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.set_defaults(failed=False)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--neo4j", metavar="URI")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--baseline", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--data", type=Path, required=True, metavar="DATA")
    parser.add_argument("--rounds", type=int, help="in place of each case's own number")
    given = parser.parse_args()
    released(given)
    sys.exit(given.failed)


if __name__ == "__main__":
    main()
