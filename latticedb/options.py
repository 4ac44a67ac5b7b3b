"""What a user can choose. Light enough for `--help` to import."""

from dataclasses import dataclass
from enum import StrEnum

MAX_CONCEPTS = 2_000_000
"""A whole build stops past this many concepts."""
KEEP = 50_000
"""Classifying grows a stored lattice to at most this many concepts."""
QUERY_SECONDS = 60.0


class Ranking(StrEnum):
    """The order in which concepts are listed."""

    SUPPORT = "support"
    STABILITY = "stability"


class Method(StrEnum):
    LATTICE = "lattice"
    NAVIGALA = "navigala"
    ITERATIVE = "iterative"
    FREQUENT = "frequent"


class Criterion(StrEnum):
    """Where Navigala cuts a feature."""

    DISTANCE = "distance"
    ENTROPY = "entropy"
    HOTELLING = "hotelling"


class Choice(StrEnum):
    """How Navigala chooses among successors: the paper's criteria 1 to 3, or their combination."""

    SUM = "sum"
    NEAREST = "nearest"
    WITHIN = "within"
    COMBINED = "combined"


class Rotation(StrEnum):
    """Whether a turned symbol is the same symbol."""

    AUTO = "auto"
    ANY = "any"
    UPRIGHT = "upright"


class Descriptor(StrEnum):
    """What the frequent method clusters into visual words."""

    REGIONS = "regions"
    SIFT = "sift"
    SHAPE_CONTEXT = "shape-context"
    FOURIER = "fourier"


@dataclass(frozen=True)
class TrainOptions:
    """None, or an empty tuple, leaves the choice to the method and the training data."""

    method: Method = Method.LATTICE
    seed: int = 0
    categorical: tuple[str, ...] = ()
    criterion: Criterion | None = None
    choice: Choice = Choice.COMBINED
    signatures: tuple[str, ...] = ()
    copies: int | None = None
    projection: bool = True
    rotation: Rotation = Rotation.AUTO
    mirror: bool | None = None
    descriptor: Descriptor = Descriptor.REGIONS
    words: int = 500
    word_filter: bool = True
    min_support: int | None = None
