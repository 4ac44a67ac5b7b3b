"""Lattices and bases in memory: against other libraries, on two threads, and with more objects.

    python -m venv PEERS
    PEERS/bin/pip install pyfim concepts fcapy caspailleur fca-algorithms 'scikit-learn==1.5.*'
    python -m scripts.benchmark_building DATA --peers PEERS/bin/python

DATA is the folder that docs/data.md describes. Times are the least of several, compile time apart.
"""

import argparse
import multiprocessing
import re
import signal
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from latticedb import Context, Lattice, compiled
from latticedb.fca.implications import canonical_basis
from scripts.lattice_cases import nominal, random_context

WITH_EDGES = ("concepts", "fcapy", "caspailleur", "fca-algorithms")
WITH_ICEBERGS = ("caspailleur",)
PATIENCE = 20
"""A peer is stopped at this many times our time, and a second more. That counts as its time."""
BASIS_SECONDS = 5
"""Likewise for a canonical basis, which of these peers only caspailleur finds."""


def build(matrix, min_support=0, jobs=1):
    return Lattice(Context(matrix)).build(min_support, jobs=jobs)


def random_categories(objects, columns, values):
    """A random table on nominal scales. Boards of tic-tac-toe have this shape."""
    cells = np.random.default_rng(0).integers(values, size=(objects, columns))
    return np.eye(values, dtype=bool)[cells].reshape(objects, -1)


def least_time(work, clock=time.process_time, repeats=10):
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def time_peer(python, peer, matrix, min_support, limit):
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, matrix)
        script = Path(__file__).with_name("time_peer.py")
        command = [python, script, peer, file.name, str(min_support), str(limit)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == -signal.SIGPROF:
        return limit, "stopped"
    if done.returncode:
        raise RuntimeError(f"{peer} failed: {done.stderr}")
    seconds, count = done.stdout.split()[-2:]
    return float(seconds), f"{int(count):,} found"


def against_peers(tables, mushroom, python, peers):
    for name, matrix, min_support in (
        ("mushroom, 10%", mushroom, 813),
        ("random 200 × 40", random_context(200, 40, 0.3).matrix, 0),
        ("random 1000 × 50", random_context(1000, 50, 0.2).matrix, 0),
        ("sparse 5000 × 1200", random_context(5000, 1200, 0.008).matrix, 0),
        ("mushroom", mushroom, 0),
        ("zoo", nominal(tables / "zoo.csv").matrix, 0),
        ("vote", nominal(tables / "vote.csv").matrix, 0),
        ("random 600 × 90", random_context(600, 90, 0.15).matrix, 0),
        ("nine cells of three values", random_categories(958, 9, 3), 0),
        ("car", nominal(tables / "car.csv").matrix, 0),
        ("breast-cancer-wisconsin", nominal(tables / "breast-cancer-wisconsin.csv").matrix, 0),
        ("random 60 × 50", random_context(60, 50, 0.45).matrix, 0),
        ("random 300 × 200", random_context(300, 200, 0.1).matrix, 0),
        # The rest were not timed while the kernel was tuned.
        ("mushroom, 2%", mushroom, 163),
        ("credit-g, 10%", nominal(tables.parent / "noisy-tables" / "credit-g.csv").matrix, 100),
        ("twelve columns of four values", random_categories(400, 12, 4), 0),
        ("random 90 × 70", random_context(90, 70, 0.25).matrix, 0),
        ("random 4000 × 100", random_context(4000, 100, 0.06).matrix, 0),
    ):
        lattice = build(matrix, min_support)
        ours = least_time(lambda: build(matrix, min_support))  # noqa: B023
        print(f"{name}: {lattice.concept_count:,} concepts, {lattice.edge_count:,} edges")
        print(f"  {'LatticeDB':15} {ours:8.4f} s")
        for peer in ("pyfim", *(WITH_ICEBERGS if min_support else WITH_EDGES)):
            if peer in peers:
                show(peer, ours, *time_peer(python, peer, matrix, min_support, PATIENCE * ours + 1))


def bases(tables, mushroom, python, peers):
    for name, matrix in (
        ("random 30 × 12", random_context(30, 12, 0.3).matrix),
        ("zoo", nominal(tables / "zoo.csv").matrix),
        ("mushroom", mushroom),
    ):
        rules = canonical_basis(Context(matrix))
        ours = least_time(lambda: canonical_basis(Context(matrix)), repeats=3)  # noqa: B023
        print(f"{name}, canonical basis: {len(rules):,} implications")
        print(f"  {'LatticeDB':15} {ours:8.4f} s")
        if "caspailleur" in peers:
            theirs = time_peer(python, "caspailleur-basis", matrix, 0, BASIS_SECONDS)
            show("caspailleur", ours, *theirs)


def show(peer, ours, theirs, note):
    print(f"  {peer:15} {theirs:8.4f} s  {theirs / ours:6.2f} × ours  ({note})")


def threads(mushroom):
    build(mushroom)
    times = {1: [], 2: []}
    for _ in range(7):
        for jobs, own in times.items():
            own.append(least_time(lambda: build(mushroom, jobs=jobs), time.perf_counter, 1))  # noqa: B023
    one, two = map(min, times.values())
    print(f"mushroom, wall time: {one:.3f} s on one thread, {two:.3f} s on two: {one / two:.2f} ×")
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        print(f"mushroom, the whole process's peak: {fresh.apply(peak_resident, [mushroom])} MB")


def peak_resident(matrix):
    build(matrix, jobs=2)
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def more_objects(mushroom):
    """Each row ten times over, shuffled: the lattice is the same."""
    for name, matrix in (
        ("mushroom", mushroom),
        ("random 1000 × 50", random_context(1000, 50, 0.2).matrix),
    ):
        larger = np.random.default_rng(0).permutation(np.tile(matrix, (10, 1)))
        (time_1, peak_1), (time_10, peak_10) = cost(matrix), cost(larger)
        print(
            f"{name}, ten times the objects: {time_10 / time_1:.1f} × the time, "
            f"{peak_10 / peak_1:.2f} × the memory"
        )


def cost(matrix):
    tracemalloc.start()  # it sees NumPy's arrays, and Numba's
    build(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return least_time(lambda: build(matrix), repeats=3), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", metavar="PYTHON", help="without it, no peer is timed")
    parser.add_argument("--only", nargs="+", default=["pyfim", *WITH_EDGES], metavar="PEER")
    given = parser.parse_args()
    compiled.LOADING_SECONDS = compiled.REPAID_SHARE = 0  # machine code, even for small inputs
    peers = given.only if given.peers else ()
    mushroom = nominal(given.data / "tables" / "mushroom.csv").matrix
    threads(mushroom)
    more_objects(mushroom)
    against_peers(given.data / "tables", mushroom, given.peers, peers)
    bases(given.data / "tables", mushroom, given.peers, peers)


if __name__ == "__main__":
    main()
