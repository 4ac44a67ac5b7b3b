"""The user's data in a lattice: examples, recipe and context. Concepts are derived from it.

An *example* is an object of the formal context, together with its class and its original row or
image.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.fca.context import Context
from latticedb.fca.crosses import Cells, matrix_of, rows_of


@dataclass(frozen=True)
class Attribute:
    """A column of the context. `low` and `high` bound its feature; None is an open end."""

    name: str
    feature: str | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """An object of the context.

    `raw` is what the user gave: a row as a JSON list of cells, or an image as a PNG. A synthetic
    copy, which data augmentation made, has the name of its original in `source`.
    """

    name: str
    label: str | None = None
    source: str | None = None
    raw: bytes = b""


def current_raw(raw: bytes) -> bytes:
    """An example's `raw` in the present format.

    Format 1 stored a row as a JSON object with the headers as keys, and such a row stays in the
    store until its next refit. It is now a list of the cells.
    """
    if raw[:1] != b"{":
        return raw
    return msgspec.json.encode([*msgspec.json.decode(raw).values()])


def with_digest(recipe: dict[str, Any]) -> dict[str, Any]:
    """The recipe with a digest of itself, so that it can be trusted without its examples.

    A lattice's own checksum can only be tested by reading all of them.
    """
    rest = {key: value for key, value in recipe.items() if key != "digest"}
    return rest | {"digest": blake2b(msgspec.json.encode(rest), digest_size=8).hexdigest()}


@dataclass(frozen=True, eq=False)
class Content:
    """All that a lattice is derived from.

    Row i of `cells` holds the attributes of example i, and row i of `features` its numeric
    features. `recipe` is the JSON that says how those were made. Concepts with fewer than
    `min_support` objects are left out of the lattice.
    """

    examples: tuple[Example, ...]
    attributes: tuple[Attribute, ...]
    cells: Cells
    features: Floats
    recipe: dict[str, Any] = field(default_factory=dict)
    min_support: int = 0

    @classmethod
    def of(cls, context: Context, labels: Sequence[str | None] | None = None) -> Self:
        """A bare context, with no features and no recipe."""
        classes = [None] * len(context.objects) if labels is None else labels
        return cls(
            tuple(map(Example, context.objects, classes)),
            tuple(map(Attribute, context.attributes)),
            context.cells,
            np.empty((len(context.objects), 0)),
        )

    @cached_property
    def incidence(self) -> Bools:
        """The cells as a dense examples × attributes matrix. One that is too large is refused."""
        return matrix_of(self.cells, len(self.attributes))

    @cached_property
    def context(self) -> Context:
        return Context(
            self.cells,
            [example.name for example in self.examples],
            [attribute.name for attribute in self.attributes],
            copy=False,
        )

    @cached_property
    def real(self) -> Bools:
        """Which examples the user gave, as opposed to their synthetic copies."""
        return np.array([example.source is None for example in self.examples], dtype=bool)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each example's index, by its name."""
        return {example.name: at for at, example in enumerate(self.examples)}

    @cached_property
    def sources(self) -> Ints:
        """For a copy, the index of its original; for any other example, its own."""
        return np.array([self.places[e.source or e.name] for e in self.examples], np.int64)

    @cached_property
    def classes(self) -> list[str]:
        """The sorted names of the classes. There are none if the label is a number to predict."""
        if self.recipe.get("numeric"):
            return []
        return sorted({example.label for example in self.examples if example.label is not None})

    @cached_property
    def codes(self) -> Ints:
        """Each example's index in `classes`, or -1 if it has no class."""
        codes: dict[str | None, int] = {name: code for code, name in enumerate(self.classes)}
        return np.array([codes.get(example.label, -1) for example in self.examples], np.int64)

    def belonging_to(self, names: Sequence[str]) -> Bools:
        """Which examples have one of these names, or are copies of one that has."""
        wanted = set(names)
        return np.array([e.name in wanted or e.source in wanted for e in self.examples], dtype=bool)

    def without(self, names: Sequence[str]) -> Self:
        """The content less these examples and their copies."""
        return self._keeping(~self.belonging_to(names))

    def without_copies(self) -> Self:
        """The content with only the examples that the user gave."""
        return self if self.real.all() else self._keeping(self.real)

    def _keeping(self, kept: Bools) -> Self:
        return replace(
            self,
            examples=tuple(compress(self.examples, kept)),
            cells=rows_of(self.cells, np.flatnonzero(kept)),
            features=self.features[kept],
        )
