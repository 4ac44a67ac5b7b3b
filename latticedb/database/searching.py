"""Finding concepts by the names of classes, attributes and objects."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Literal

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import pack
from latticedb.fca.concept import concepts_of
from latticedb.fca.order import closure
from latticedb.store.content import Content

Kind = Literal["class", "attribute", "object"]


@dataclass(frozen=True)
class Match:
    """An attribute leads to the largest concept that has it; the others to the smallest."""

    kind: Kind
    name: str
    intent: tuple[str, ...]


def search(content: Content, text: str, most: int) -> Iterator[Match]:
    """At most `most` of each kind whose names hold the text, in either case."""
    context = content.context

    def shared_by(objects: Bitsets) -> tuple[str, ...]:
        return concepts_of(context, context.intents(objects))[0].intent

    for name in _closest(content.classes, text, most):
        members = content.codes == content.classes.index(name)
        yield Match("class", name, shared_by(pack(members[None])))
    for name in _closest(context.attributes, text, most):
        yield Match("attribute", name, closure(context, [name]).intent)
    for name in _closest(compress(context.objects, content.real), text, most):
        yield Match("object", name, shared_by(context.object_set([name])))


def _closest(names: Iterable[str], text: str, most: int) -> list[str]:
    wanted = _plain(text)
    found = (name for name in names if wanted in _plain(name))
    return heapq.nsmallest(most, found, lambda name: (_plain(name).index(wanted), len(name)))


def _plain(text: str) -> str:
    return text.casefold().replace(" ", "")
