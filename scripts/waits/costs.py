"""The time and memory of a new process, and the choice of cases on a command line."""

import os
import shlex
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from latticedb import LatticeDBError

ROOT = Path(__file__).parents[2]
# Users have cached bytecode, and no limit on threads.
UNSET = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "NUM_THREADS", "NUMBA_CACHE_DIR")
# A child starts with its parent's peak memory, so a small process stands between.
METER = """import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]],
    os.environ), 0)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(f"\\n{used.ru_utime + used.ru_stime} {time.perf_counter() - start} {megabytes}")
sys.exit(bool(status))"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float = 0


def environment(**variables: str) -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.endswith(UNSET)} | variables


def python(*arguments: str, **variables: str) -> tuple[Cost, str]:
    """The cost of a new process with its children, and what it printed."""
    env = environment(**variables)
    command = [sys.executable, "-S", "-c", METER, *arguments]
    done = subprocess.run(command, env=env, input="", capture_output=True, text=True)
    if done.returncode:
        raise LatticeDBError(done.stderr.strip().rpartition("\n")[2])
    printed, _, cost = done.stdout.rstrip().rpartition("\n")
    return Cost(*map(float, cost.split())), printed


def command(line: str, store: str, **variables: str) -> Cost:
    return python("-m", "latticedb", "--store", store, *shlex.split(line), **variables)[0]


def chosen(
    cases: Collection[str], asked: list[str], groups: Mapping[str, Collection[str]] = {}
) -> list[str]:
    """The cases that were asked for, or else all.

    A word is a case's whole name, a group's name, or the part before the colon of several cases.
    """
    meant = {word: {name for name in cases if name.startswith(f"{word}:")} for word in asked}
    meant |= {name: {name} for name in cases} | {name: {*group} for name, group in groups.items()}
    if unknown := [word for word in asked if not meant[word]]:
        sys.exit(f"There is no case {unknown[0]}. Choose from: {', '.join(cases)}.")
    return [name for name in cases if not asked or any(name in meant[word] for word in asked)]
