"""What a user can choose, and the checks on it. Light enough for `--help` to import."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from math import inf
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

from latticedb.errors import InputError

Names: TypeAlias = str | Sequence[str]
File: TypeAlias = Path | str
Option = TypeVar("Option", bound=StrEnum)

MAX_CONCEPTS = 2_000_000
"""A whole build stops past this many concepts."""
KEEP = 50_000
"""Classifying grows a stored lattice to at most this many concepts."""
DISCOVERED = 40
"""`discover` stores at most this many classes."""
QUERY_SECONDS = 60.0
"""A query is stopped after this long, so that a mistake in one does not hold up a shared server."""
SUMMARY_RULES = 20
"""A summary lists this many rules, which fit a screen."""
NEGATIVE = "(not a symbol)"
"""The class of negative examples. Whatever the classifier puts in it is not counted."""
PAPER_SIGNATURES = ("radon", "zernike", "fourier-mellin")
"""The statistical signatures that Navigala uses unless others are chosen."""
SIGNATURE_NAMES = (*PAPER_SIGNATURES, "gradients", "structural")
# The keywords for which `check_counts` accepts None.
_OPTIONAL_COUNTS = ("copies", "jobs", "limit", "max_rules", "min_support", "top")


class Ranking(StrEnum):
    """The order in which concepts are listed."""

    SUPPORT = "support"
    STABILITY = "stability"


class Basis(StrEnum):
    """Which implications stand for all: the fewest, or those with the shortest premises."""

    CANONICAL = "canonical"
    PROPER = "proper"


class Layout(StrEnum):
    """How a diagram's nodes are placed."""

    ADDITIVE = "additive"
    LAYERED = "layered"


class Method(StrEnum):
    """How a classifier learns: by the default method, or by one of the papers'."""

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


class By(StrEnum):
    """What a count may be split by, besides the class. Each is a field of a hit."""

    COLOUR = "colour"
    TEXT = "text"
    AREA = "area"


class Size(StrEnum):
    """The sizes at which an example is sought on a sheet."""

    SAME = "same"
    ANY = "any"


class Descriptor(StrEnum):
    """What the frequent method clusters into visual words."""

    REGIONS = "regions"
    SIFT = "sift"
    SHAPE_CONTEXT = "shape-context"
    FOURIER = "fourier"


class Shape(StrEnum):
    """How a table holds a context."""

    TABLE = "table"
    """A row for each object, and a column for each attribute."""
    PAIRS = "pairs"
    """A row for each cross: an object, then an attribute."""
    BASKETS = "baskets"
    """A row for each object, which lists its attributes."""


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """The options that every method takes. A method's own class adds the rest, with defaults.

    A method is given only its own options, and any other that the user sets is refused.
    """

    seed: int = 0
    min_support: int | None = None

    @classmethod
    def names(cls) -> frozenset[str]:
        return frozenset(field.name for field in fields(cls))

    @classmethod
    def of(cls, options: "TrainOptions") -> Self:
        """This class's part of the options. One that is None there gets its default here."""
        values = {name: getattr(options, name) for name in cls.names()}
        return cls(**{name: value for name, value in values.items() if value is not None})

    def check(self) -> None:
        """Refuse a wrong value.

        The constructor does not do this, since a stored classifier must be able to learn again
        with whatever an earlier release accepted.
        """
        check_counts(0, seed=self.seed, min_support=self.min_support)


@dataclass(frozen=True, kw_only=True)
class RowOptions(MethodOptions):
    """The options of every method that learns from the rows of a table."""

    categorical: tuple[str, ...] = ()
    """The columns whose numbers are codes for categories."""


@dataclass(frozen=True, kw_only=True)
class ImageOptions(MethodOptions):
    """The options of every method that learns from images. None leaves the choice to the data."""

    copies: int | None = None
    """How many synthetic images data augmentation makes for each class."""
    rotation: Rotation = Rotation.AUTO
    mirror: bool | None = None
    """Whether a mirrored symbol is the same symbol."""

    def check(self) -> None:
        super().check()
        check_counts(0, copies=self.copies)


@dataclass(frozen=True, kw_only=True)
class SignatureOptions(ImageOptions):
    """The options of the methods that describe a whole image by its signatures."""

    DEFAULT_SIGNATURES: ClassVar[tuple[str, ...]] = PAPER_SIGNATURES
    """What the method uses if `signatures` is empty."""

    signatures: tuple[str, ...] = ()
    projection: bool = True
    """Whether signatures are turned into class scores, by kernel ridge regression."""

    def check(self) -> None:
        for name in self.signatures:
            if name not in SIGNATURE_NAMES:
                known = ", ".join(SIGNATURE_NAMES)
                raise InputError(f"There is no signature {name!r}. Choose from: {known}.")
        super().check()


@dataclass(frozen=True, kw_only=True)
class RuleOptions(RowOptions):
    """The options of the default method for tables, which learns rules."""

    balanced: bool = False
    weights: dict[str, float] | None = None
    max_rules: int | None = None

    def check(self) -> None:
        if self.balanced and self.weights:
            raise InputError("Give --balanced or --weight, not both.")
        if not all(0 < weight < inf for weight in (self.weights or {}).values()):
            raise InputError("A class's weight is a number above 0.")
        super().check()
        check_counts(1, max_rules=self.max_rules)


@dataclass(frozen=True, kw_only=True)
class SymbolOptions(SignatureOptions):
    """The options of the default method for images."""

    DEFAULT_SIGNATURES = ("gradients",)

    def as_stored(self) -> "TrainOptions":
        """These options in the form that a recipe stores."""
        return TrainOptions(Method.LATTICE, **asdict(self))


@dataclass(frozen=True, kw_only=True)
class NavigalaOptions(MethodOptions):
    """The options of Navigala's model, whatever it learns from."""

    criterion: Criterion = Criterion.HOTELLING
    choice: Choice = Choice.COMBINED


@dataclass(frozen=True, kw_only=True)
class NavigalaRowOptions(NavigalaOptions, RowOptions):
    """The options of Navigala on a table."""


@dataclass(frozen=True, kw_only=True)
class NavigalaImageOptions(NavigalaOptions, SignatureOptions):
    """The options of Navigala on images."""


@dataclass(frozen=True, kw_only=True)
class IterativeOptions(NavigalaImageOptions):
    """The options of the iterative method, which runs Navigala on one signature after another."""

    DEFAULT_SIGNATURES = (*PAPER_SIGNATURES, "structural")


@dataclass(frozen=True, kw_only=True)
class FrequentOptions(MethodOptions):
    """The options of the frequent method's model, whatever it learns from."""

    word_filter: bool = True
    """Whether rare words are dropped."""


@dataclass(frozen=True, kw_only=True)
class FrequentRowOptions(FrequentOptions, RowOptions):
    """The options of the frequent method on a table."""


@dataclass(frozen=True, kw_only=True)
class FrequentImageOptions(FrequentOptions, ImageOptions):
    """The options of the frequent method on images, which it reads as bags of visual words."""

    descriptor: Descriptor = Descriptor.REGIONS
    words: int = 500
    """The size of the vocabulary."""

    def check(self) -> None:
        super().check()
        check_counts(1, words=self.words)


_METHOD_OPTIONS = (
    RuleOptions,
    SymbolOptions,
    NavigalaRowOptions,
    NavigalaImageOptions,
    IterativeOptions,
    FrequentRowOptions,
    FrequentImageOptions,
)


@dataclass(frozen=True)
class TrainOptions:
    """The training keywords of all methods together, as a user gives them and a recipe stores them.

    Which method's class applies is known only once the examples are read, since it depends on
    whether they are rows or images. `MethodOptions.of` then picks that method's options from these.
    """

    method: Method = Method.LATTICE
    seed: int = MethodOptions.seed
    categorical: tuple[str, ...] = ()
    criterion: Criterion | None = None
    choice: Choice = NavigalaOptions.choice
    signatures: tuple[str, ...] = ()
    copies: int | None = None
    projection: bool = SignatureOptions.projection
    rotation: Rotation = ImageOptions.rotation
    mirror: bool | None = None
    descriptor: Descriptor = FrequentImageOptions.descriptor
    words: int = FrequentImageOptions.words
    word_filter: bool = FrequentOptions.word_filter
    min_support: int | None = None
    balanced: bool = RuleOptions.balanced
    weights: dict[str, float] | None = None
    max_rules: int | None = None


@dataclass(frozen=True)
class TableOptions:
    """How to read a table.

    Each field is a keyword of every `Database` method that reads a table, and an option of the
    matching commands.
    """

    label: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    encoding: str | None = None
    shape: Shape | None = None


def table_options(keywords: Mapping[str, Any]) -> TableOptions:
    """Those of a `Database` method's keywords that say how to read a table, checked."""
    options = _picked(TableOptions, keywords)
    try:
        # Unlike `codecs.lookup`, this also refuses codecs that are not for text, such as hex.
        "a".encode(options.encoding or "utf-8")
    except LookupError as error:
        raise InputError(
            f"There is no encoding {options.encoding!r}. Name one such as utf-8 or windows-1250."
        ) from error
    return options


def train_options(keywords: Mapping[str, Any]) -> TrainOptions:
    """Those of a `Database` method's keywords that say how to learn, checked."""
    weights = keywords.get("weights")
    if isinstance(weights, Mapping):
        # Classes are stored as text, even if the user gives them as numbers.
        keywords = {**keywords, "weights": {str(key): value for key, value in weights.items()}}
    options = _picked(TrainOptions, keywords)
    # A wrong value is refused before the examples are read, and so before the method is known.
    for kind in _METHOD_OPTIONS:
        kind.of(options).check()
    return options


def given_options(options: TableOptions) -> list[str]:
    """The names of the options that the user set."""
    values = ((field.name, getattr(options, field.name)) for field in fields(options))
    return [name for name, value in values if value is not None and value != ()]


def given_train_options(keywords: Mapping[str, Any]) -> list[str]:
    """The names of the training options among these keywords that the user set.

    `method` and `seed` go with everything, and are not counted.
    """
    names = (field.name for field in fields(TrainOptions) if field.name not in {"method", "seed"})
    given = [name for name in names if keywords.get(name) is not None]
    # For these, False or an empty collection is the same as leaving them out.
    off_by_default = {"categorical", "signatures", "balanced", "weights"}
    return [name for name in given if name not in off_by_default or _is_set(keywords[name])]


def _is_set(value: Any) -> bool:
    return len(value) > 0 if isinstance(value, Sized) else bool(value)


def option_names(keywords: Iterable[str]) -> str:
    """Options as a message names them: `--date-order`."""
    singular = {"signatures": "signature", "weights": "weight"}
    return " or ".join(
        f"--{singular.get(keyword, keyword).replace('_', '-')}" for keyword in keywords
    )


def chosen(kind: type[Option], given: object) -> Option:
    """The member of the enumeration `kind` that the user named, or an error that lists them."""
    if given not in list(kind):
        name = kind.__name__.lower()
        raise InputError(f"The {name} is {' or '.join(kind)}, not {given!r}.")
    return kind(str(given))


def check_counts(least: int, **counts: int | None) -> None:
    """Refuse any of these keywords that is not a whole number of at least `least`."""
    for name, count in counts.items():
        if count is None and name in _OPTIONAL_COUNTS:
            continue
        if not (isinstance(count, Integral) and int(count) >= least):
            raise InputError(f"`{name}` is a count: {least} or more.")


def as_list(given: object) -> Sequence[Any]:
    """The argument as a list. A single item, such as a text, an image or a table, is wrapped."""
    if isinstance(given, str | bytes | Mapping) or getattr(given, "ndim", 1) != 1:
        return [given]
    return list(given) if isinstance(given, Iterable) else [given]


_Options = TypeVar("_Options", TrainOptions, TableOptions)


def _picked(kind: type[_Options], keywords: Mapping[str, Any]) -> _Options:
    """Options of this kind, made from the keywords that name its fields, with types checked."""
    import msgspec

    picked = {
        field.name: as_list(keywords[field.name]) if field.default == () else keywords[field.name]
        for field in fields(kind)
        if keywords.get(field.name) is not None
    }
    try:
        return msgspec.convert(picked, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"An option is wrong: {error}.") from error
