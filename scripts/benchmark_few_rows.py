"""How the cost of classifying six rows depends on the number of examples behind the classifier.

Each size is trained on made-up rows in an embedded store. The figures are the CPU time and peak
memory of one `latticedb classify`, the least of three runs, and their ratios to the first size's.
"""

import argparse
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from scripts.waits.costs import Cost, command

_RUNS = 3
_STORE = "store.db"
_CLASSIFY = {
    "plain": "classify rows queries.csv",
    "explained": "classify rows queries.csv --explain",
}


def write_tables(size: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(size, 8)).round(3), columns=list("abcdefgh"))
    table["label"] = np.where(table.a + table.b * table.c > rng.logistic(size=size), "yes", "no")
    table.to_csv("table.csv", index=False)
    table.head(6).to_csv("queries.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 20_000, 1_000_000])
    at_first_size: dict[str, Cost] = {}
    for size in parser.parse_args().sizes:
        with TemporaryDirectory() as folder, chdir(folder):
            write_tables(size)
            command("train rows table.csv", _STORE)
            for name, line in _CLASSIFY.items():
                cost = min(command(line, _STORE) for _ in range(_RUNS))
                first = at_first_size.setdefault(name, cost)
                print(
                    f"{size:>9,} examples, {name:9}  {cost.cpu:.2f} s ({cost.cpu / first.cpu:.2f})"
                    f"  {cost.megabytes:.0f} MB ({cost.megabytes / first.megabytes:.2f})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
