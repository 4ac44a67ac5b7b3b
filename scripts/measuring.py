"""What the benchmarks share: a clock, a command line, and tables of results."""

import argparse
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")

SYMBOL_SETS = ("floorplan", "pid", "grec-graphs", "circuit", "music")


def cpu_seconds() -> float:
    """The CPU time of this process and its children so far. A PDF is drawn in a child."""
    times = os.times()
    seconds = time.process_time() + times.children_user + times.children_system
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used = child.cpu_times()
            seconds += used.user + used.system
    return seconds


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The CPU seconds that the work takes in this process, and its result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def parser_of(description: str, parts: Collection[str]) -> argparse.ArgumentParser:
    """DATA, the parts to run, and a seed."""

    def part(name: str) -> str:  # `choices` would refuse an empty list
        if name not in parts:
            raise argparse.ArgumentTypeError(f"there is no part {name!r}")
        return name

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", type=part, default=[*parts], metavar="|".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    return parser


def print_table(rows: Iterable[Mapping[str, str]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    for number, row in enumerate(rows):
        if not number:
            print(f"\n| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
