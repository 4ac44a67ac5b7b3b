"""Content as the rows that both stores keep, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from latticedb.errors import StoreError
from latticedb.fca.bitsets import from_bytes, pack, to_bytes, unpack
from latticedb.scaling.attribute import Attribute
from latticedb.store.content import Content, Example
from latticedb.store.protocol import Head

FEATURE = np.dtype("<f8")
REVISION_STEP = 1 << 32
"""An example's position is its revision times this, plus its place: later ones sort last."""


class ExampleRow(NamedTuple):
    position: int
    name: str
    label: str | None
    source: str | None
    bits: bytes
    features: bytes
    raw: bytes


class AttributeRow(NamedTuple):
    position: int
    name: str
    feature: str | None
    low: float | None
    high: float | None


def example_rows(content: Content, places: range, revision: int) -> list[ExampleRow]:
    part = slice(places.start, places.stop)
    bits = to_bytes(pack(content.incidence[part]))
    features = content.features[part].astype(FEATURE)
    return [
        ExampleRow(revision * REVISION_STEP + at, e.name, e.label, e.source, b, f.tobytes(), e.raw)
        for at, e, b, f in zip(places, content.examples[part], bits, features, strict=True)
    ]


def attribute_rows(content: Content, places: range) -> list[AttributeRow]:
    chosen = enumerate(content.attributes[places.start : places.stop], places.start)
    return [AttributeRow(at, a.name, a.feature, a.low, a.high) for at, a in chosen]


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def content_of(
    head: Head, recipe: str, attributes: Sequence[Sequence[Any]], examples: Sequence[Sequence[Any]]
) -> Content:
    """Rows come in order of position."""
    width = len(attributes)
    try:
        if (len(examples), width) != (head.objects, head.attributes):
            raise ValueError("objects or attributes are missing")
        features = np.frombuffer(bytearray().join(row[5] for row in examples), FEATURE)
        return Content(
            tuple(Example(row[1], row[2], row[3], row[6]) for row in examples),
            tuple(Attribute(*row[1:]) for row in attributes),
            unpack(from_bytes([row[4] for row in examples], width), width),
            features.reshape(len(examples), -1 if len(features) else 0),
            msgspec.json.decode(recipe),
            head.min_support,
        )
    except (TypeError, ValueError) as error:
        raise StoreError(
            f"The lattice {head.name!r} is damaged ({error}): restore it from a backup."
        ) from error
