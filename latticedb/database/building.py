"""Putting lattices into the store: whole, as icebergs, or with their top alone."""

from dataclasses import dataclass, replace

from latticedb.content import Content
from latticedb.database.client import Client
from latticedb.errors import InputError, StaleError
from latticedb.fca.diagram import build_diagram
from latticedb.fca.lattice import support_count
from latticedb.options import MAX_CONCEPTS
from latticedb.store.lattice import StoredLattice, create, store_diagram
from latticedb.store.protocol import Head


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
            if store.head(name).method != head.method:  # not ours to complete
                raise
            return self.complete(name)

    def complete(self, name: str, min_support: int | str | None = None) -> Head:
        """Go on from what is stored or, for another minimum support, start afresh."""

        def work(lattice: StoredLattice) -> Head:
            head, content = lattice.head, lattice.content
            least = least_support(min_support, content)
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


def least_support(given: int | str | None, content: Content) -> int:
    """None keeps the content's own."""
    return content.min_support if given is None else support_count(given, len(content.examples))
