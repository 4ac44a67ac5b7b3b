"""The one place in which a method is plugged in."""

from collections.abc import Callable
from typing import NamedTuple

from latticedb.arrays import Floats
from latticedb.classify import neighbours
from latticedb.classify.default import NavigateOrVote
from latticedb.classify.frequent import Frequent
from latticedb.classify.frequent_words import bag_distances
from latticedb.classify.iterative import Iterative
from latticedb.classify.model import Known, Model
from latticedb.classify.navigala import Navigala
from latticedb.options import Method
from latticedb.recognition.images import Describer
from latticedb.symbols.bags import BagReader
from latticedb.symbols.reader import SymbolReader
from latticedb.symbols.stages import StageReader


class Plugin(NamedTuple):
    model: type[Model]
    describer: type[Describer]
    takes_tables: bool = True
    distances: Callable[[Known, Floats], Floats] = neighbours.distances
    """From one query to each object, for retrieving the nearest examples."""


METHODS: dict[Method, Plugin] = {
    Method.LATTICE: Plugin(NavigateOrVote, SymbolReader),
    Method.NAVIGALA: Plugin(Navigala, SymbolReader),
    Method.ITERATIVE: Plugin(Iterative, StageReader, takes_tables=False),
    Method.FREQUENT: Plugin(Frequent, BagReader, distances=bag_distances),
}
