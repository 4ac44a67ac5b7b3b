"""The contexts on which lattices are counted and timed."""

from pathlib import Path

import numpy as np

from latticedb import Context
from latticedb.database.contexts import first_content
from latticedb.options import TableOptions


def quiet(message: str) -> None:
    pass


def nominal(table: Path) -> Context:
    return first_content(table, TableOptions(), ["nominal"], quiet).context


def random_context(objects: int, attributes: int, density: float) -> Context:
    return Context(np.random.default_rng(0).random((objects, attributes)) < density)
