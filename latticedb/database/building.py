"""Putting lattices into the store: whole, as icebergs, or with their top alone."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

from latticedb.database.client import Client
from latticedb.errors import InputError, StaleError
from latticedb.fca.diagram import build_diagram
from latticedb.lattice.building import create, store_diagram
from latticedb.lattice.stored import StoredLattice
from latticedb.options import MAX_CONCEPTS
from latticedb.store.content import Content
from latticedb.store.protocol import Head

_SUPPORT = re.compile(r"(?P<count>[0-9]{1,15})|(?P<percent>[0-9]{0,3}\.?[0-9]{1,15}) ?%")


@dataclass(frozen=True)
class Builder:
    client: Client
    on_demand: bool = False
    max_concepts: int = MAX_CONCEPTS
    jobs: int | None = None

    def create(self, name: str, content: Content, revision: int, replace: bool | Head) -> Head:
        """Concepts are computed first, so that stopping at the limit changes nothing."""
        store, progress = self.client.store, self.client.progress
        if self.on_demand:
            return create(store, name, content, revision, replace)
        diagram = build_diagram(
            content.context, content.min_support, self.max_concepts, self.jobs, progress
        )
        head = create(store, name, content, revision, replace)
        try:
            return store_diagram(store, head, content, diagram, progress)
        except StaleError:
            return self.complete(name)

    def complete(self, name: str, min_support: int | str | None = None) -> Head:
        """Go on from what is stored or, for another minimum support, start afresh."""

        def work(lattice: StoredLattice) -> Head:
            head, content = lattice.head, lattice.content
            least = support_count(min_support, content)
            if least != content.min_support:
                if head.method:
                    raise InputError("A classifier's minimum support is set by `latticedb train`.")
                iceberg = replace(content, min_support=least)
                return self.create(name, iceberg, head.revision + 1, head)
            if not head.complete and not self.on_demand:
                lattice.build(
                    max_concepts=self.max_concepts, jobs=self.jobs, progress=self.client.progress
                )
            return lattice.head

        self.client.store.sweep()
        return self.client.on_newest(name, work)


def prune(client: Client, name: str) -> Head:
    """Under a new key, so that the old concepts vanish at once however many they are."""
    return client.on_newest(
        name, lambda old: create(client.store, name, old.content, old.head.revision, old.head)
    )


def support_count(given: int | str | None, content: Content) -> int:
    """A count, or a percentage of the objects rounded up. None keeps the content's own."""
    if given is None:
        return content.min_support
    match = _SUPPORT.fullmatch(str(given).strip())
    if not match or Fraction(match["percent"] or 0) > 100:
        raise InputError(
            f"A minimum support is a count such as 20, or a share such as 10%: not {given!r}."
        )
    return int(match["count"] or ceil(Fraction(match["percent"]) * len(content.examples) / 100))
