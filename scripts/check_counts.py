"""Build lattices whose sizes are known, and compare.

    python -m scripts.check_counts DATA

DATA is the folder that docs/data.md describes.
"""

import argparse
import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from latticedb import Context, Lattice
from latticedb.formats.contexts import read_context
from scripts.lattice_cases import nominal, quiet, random_context
from tests.oracles import NAVIGALA_TABLE_1

Case = tuple[str, Lattice, int, int]


def cases(data: Path) -> Iterator[Case]:
    """Each lattice, with the numbers of concepts and edges that it should have."""
    with (data / "contexts" / "counts.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            context = read_context(data / "contexts" / row["file"], notify=quiet)
            if context.matrix.shape != (int(row["objects"]), int(row["attributes"])):
                sys.exit(f"{row['file']} was read with the shape {context.matrix.shape}.")
            yield row["file"], Lattice(context), int(row["concepts"]), int(row["edges"])
    yield "Navigala's Table 1", Lattice(NAVIGALA_TABLE_1), 15, 25
    yield "zoo, nominal", Lattice(nominal(data / "tables" / "zoo.csv")), 4_579, 19_076
    mushroom = nominal(data / "tables" / "mushroom.csv")
    yield "mushroom, nominal", Lattice(mushroom), 238_710, 1_370_991
    yield "mushroom, support 813", Lattice(mushroom, 813), 4_885, 18_745
    yield "random 200 × 40", Lattice(random_context(200, 40, 0.3)), 29_474, 137_382
    yield "random 1000 × 50", Lattice(random_context(1000, 50, 0.2)), 94_976, 463_106
    yield "complement of identity 16", Lattice(Context(~np.eye(16, dtype=bool))), 65_536, 524_288


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    wrong = 0
    for name, lattice, *expected in cases(parser.parse_args().data):
        found = [lattice.build().concept_count, lattice.edge_count]
        verdict = "ok" if found == expected else f"WRONG, expected {expected}"
        print(f"{name:45} {found[0]:>9,} concepts {found[1]:>10,} edges  {verdict}")
        wrong += found != expected
    sys.exit(f"{wrong} of the lattices are wrong." if wrong else 0)


if __name__ == "__main__":
    main()
