"""The readers of images for the iterative and the frequent method."""

from dataclasses import dataclass

from latticedb.classify.pictures import FittedReader
from latticedb.papers.bags import BagDescriber
from latticedb.papers.staged import StagedDescriber


@dataclass(frozen=True, eq=False)
class StagedReader(FittedReader):
    """Reads images as several signatures side by side, for the iterative method."""

    describer: StagedDescriber


@dataclass(frozen=True, eq=False)
class BagReader(FittedReader):
    """Reads images as bags of visual words, for the frequent method."""

    describer: BagDescriber
