"""Conversion between a lattice's content and the rows that both stores keep, with a checksum."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from hashlib import blake2b
from itertools import zip_longest
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec
import numpy as np

from latticedb.content import Attribute, Content, Example, current_raw, with_digest
from latticedb.errors import DamagedError, LimitError
from latticedb.fca.bitsets import pack
from latticedb.fca.crosses import Cells, Crosses, count_of
from latticedb.messages import Notify
from latticedb.store.protocol import FORMAT, Head, Transaction
from latticedb.store.sets import stored_cells, to_stored

FEATURE = np.dtype("<f8")
REVISION_STEP = 1 << 32
"""An example's position is its revision times this, plus its place: later ones sort last."""
MAX_STORED_CROSSES = 2_000_000_000
"""The most crosses that a lattice may have. A client holds them all in memory."""
CHECKSUM_MODULUS = 1 << 63  # both stores keep signed 64-bit integers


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
    """The rows of the examples at these places, which the given revision adds."""
    part = slice(places.start, places.stop)
    cells = content.cells
    if isinstance(cells, Crosses):
        bits = to_stored(cells.take(np.arange(places.start, places.stop)))
    else:
        bits = to_stored(pack(cells[part]))  # a slice, since a copy may take gigabytes
    features = content.features[part].astype(FEATURE)
    first = revision * REVISION_STEP
    columns = zip(places, content.examples[part], bits, features, strict=True)
    return [
        ExampleRow(first + at, one.name, one.label, one.source, has, values.tobytes(), one.raw)
        for at, one, has, values in columns
    ]


def attribute_rows(content: Content, places: Sequence[int]) -> list[AttributeRow]:
    chosen = ((at, content.attributes[at]) for at in places)
    return [AttributeRow(at, a.name, a.feature, _bound(a.low), _bound(a.high)) for at, a in chosen]


def _bound(value: float | None) -> float | None:
    """An interval's bound as both stores give it back: a plain float, and 0.0 for -0.0."""
    return None if value is None else float(value) + 0.0


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def checksum(*parts: Iterable[object]) -> int:
    """An incremental hash: the sum of the rows' digests. A change needs only the changed rows."""
    encode = msgspec.msgpack.Encoder(enc_hook=str).encode
    digests = (blake2b(encode(row), digest_size=8).digest() for part in parts for row in part)
    return sum(map(int.from_bytes, digests)) % CHECKSUM_MODULUS


def stored_checksum(
    head: Head, recipe: str, attributes: Iterable[object], examples: Iterable[object]
) -> int:
    return checksum([recipe, head.method, head.min_support], attributes, examples)


def require_storable(cells: Cells) -> None:
    """One limit for every way in, so that whatever is stored can be exported and imported."""
    if (crosses := count_of(cells)) > MAX_STORED_CROSSES:
        raise LimitError(
            f"{crosses:,} crosses are past a lattice's limit of {MAX_STORED_CROSSES:,}. "
            "Keep fewer objects or attributes."
        )


def head_of(values: Sequence[object]) -> Head:
    """A head from the stored values of its fields, in their order. A wrong type is damage."""
    named = dict(zip((field.name for field in fields(Head)), values, strict=True))
    try:
        return msgspec.convert(named, Head)
    except msgspec.ValidationError as error:
        raise damaged(str(named["name"]), error) from error


def readable_heads(rows: Iterable[Sequence[object]], notify: Notify) -> list[Head]:
    """A damaged head is reported, and does not hide the others."""
    heads = []
    for values in rows:
        try:
            heads.append(head_of(values))
        except DamagedError as error:
            notify(str(error))
    return heads


def first_head(name: str, content: Content, revision: int) -> Head:
    """The head of a lattice under a new key, with its top alone."""
    objects = len(content.examples)
    attributes = len(content.attributes)
    require_storable(content.cells)
    head = Head(
        name=name,
        key=uuid4().hex,
        revision=revision,
        writes=0,
        method=content.recipe.get("method"),
        min_support=content.min_support,
        objects=objects,
        copies=int((~content.real).sum()),
        attributes=attributes,
        concepts=1,
        expanded=0,
        edges=0,
        format=FORMAT,
        checksum=None,
        notes=0,
    )
    total = stored_checksum(
        head,
        as_json(content.recipe),
        attribute_rows(content, range(attributes)),
        example_rows(content, range(objects), revision),
    )
    return replace(head, checksum=total)


def write_change(
    tx: Transaction, head: Head, old: Content, new: Content, removed: Sequence[str]
) -> None:
    """Store the next revision: `old` less the examples `removed`, then what `new` adds.

    An attribute is rewritten where `new` has another in its place.
    """
    require_storable(new.cells)
    assert head.checksum is not None
    revision = head.revision + 1
    pairs = enumerate(zip_longest(old.attributes, new.attributes))
    differing = [place for place, (before, after) in pairs if before != after]
    vacated = [place for place in differing if place < len(old.attributes)]
    attributes = [place for place in differing if place < len(new.attributes)]
    examples = range(len(old.examples) - len(removed), len(new.examples))
    total = head.checksum - checksum(tx.remove_examples(removed))
    total -= checksum(attribute_rows(old, vacated))
    tx.remove_attributes(vacated)
    tx.add_attributes(new, attributes)
    tx.add_examples(new, examples, revision)
    total += checksum(attribute_rows(new, attributes), example_rows(new, examples, revision))
    if new.recipe != old.recipe:
        tx.set_recipe(new.recipe)
        total += checksum([as_json(new.recipe)]) - checksum([as_json(old.recipe)])
    tx.save(
        replace(
            head,
            revision=revision,
            objects=len(new.examples),
            copies=int((~new.real).sum()),
            attributes=len(new.attributes),
            checksum=total % CHECKSUM_MODULUS,
        )
    )


def verified(
    head: Head, recipe: str, attributes: Sequence[Sequence[Any]], examples: Sequence[Sequence[Any]]
) -> tuple[Head, Content]:
    """Decode the rows into content, or raise `DamagedError` if they do not match the head.

    The rows have the fields of `AttributeRow` and `ExampleRow`, and come in order of position. The
    head that is returned has a checksum, even in format 1.
    """
    width = len(attributes)
    try:
        # The rows stay plain sequences, since making a named tuple of each would slow every load.
        copies = sum(row[3] is not None for row in examples)  # only a copy has a `source`
        if (len(examples), copies, width) != (head.objects, head.copies, head.attributes):
            raise ValueError("objects or attributes are missing")
        total = stored_checksum(head, recipe, attributes, examples)
        if total != head.checksum and (head.format, head.checksum) != (1, None):
            raise ValueError("its content does not match its checksum")
        features = np.frombuffer(bytearray().join(row[5] for row in examples), FEATURE)
        return replace(head, checksum=total), Content(
            tuple(Example(row[1], row[2], row[3], current_raw(row[6])) for row in examples),
            tuple(Attribute(*row[1:]) for row in attributes),
            stored_cells([row[4] for row in examples], width),
            features.reshape(len(examples), -1 if len(features) else 0),
            msgspec.json.decode(recipe, type=dict),
            head.min_support,
        )
    except (TypeError, ValueError) as error:
        raise damaged(head.name, error) from error


def verified_recipe(stored: object) -> dict[str, Any] | None:
    """None unless the stored JSON has a digest of its own, and matches it."""
    try:
        recipe = msgspec.json.decode(stored, type=dict) if isinstance(stored, str) else {}
    except msgspec.DecodeError:
        return None
    return recipe if recipe == with_digest(recipe) else None


def damaged(name: str, cause: object) -> DamagedError:
    return DamagedError(f"The lattice {name!r} is damaged ({cause}): drop it, or restore a backup.")
