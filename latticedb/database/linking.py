"""Joining the user's own nodes in Neo4j to their concepts."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError, NotFoundError
from latticedb.messages import counted, some
from latticedb.serialise import to_builtins
from latticedb.store.lattice import StoredLattice
from latticedb.store.notes import LINKS, write_note
from latticedb.store.protocol import Transaction

if TYPE_CHECKING:
    from latticedb.content import Content
    from latticedb.store.links import Link, LinkUpdate
    from latticedb.store.neo4j import Neo4jTransaction

# LABEL.PROPERTY, where the label may start with a colon, and is in backticks if it has a dot.
_LABEL_AND_PROPERTY = re.compile(r":?(?P<label>`[^`]+`|[^.]+)\.(?P<key>.+)")


def link(
    self: OpenStore,
    name: str,
    *,
    to: str | None = None,
    type: str | None = None,
    factors: bool = False,
    remove: bool = False,
    discard: bool = False,
) -> LinkUpdate:
    """On Neo4j, join your nodes to their objects' concepts. Every later change keeps that true.

    The result counts the link's `relationships` and those `added` and `removed`, and names the
    `unmatched` objects, which no node stands for.

    Args:
        to: Your nodes, as "LABEL.PROPERTY". The property holds an object's name. A label that has
            a dot goes in backticks, as in Cypher.
        type: The type of the relationships, which lead from a node to a concept.
        factors: Join a node to each of its object's factors instead.
        remove: Take the link back. Without `to` or `type`, take back every link that fits the rest.
        discard: Go ahead even if others have put properties on relationships that must go.
    """
    client = self._client
    if client.location.embedded:
        raise InputError(
            "A link joins nodes of your Neo4j graph to concepts, so the lattice must be stored "
            "there too: `latticedb copy` it to that server."
        )
    from latticedb.store.neo4j import Neo4jTransaction

    nodes = None if to is None else _label_and_key(to)
    type_ = None if type is None else _unquoted(type.removeprefix(":"))
    new = None if remove else _new_link(nodes, type_, factors)

    def write(tx: Transaction, content: Content) -> LinkUpdate:
        assert isinstance(tx, Neo4jTransaction)
        return (
            _add_link(tx, content, new, discard)
            if new
            else _remove_links(tx, nodes, type_, discard)
        )

    def attempt(lattice: StoredLattice) -> LinkUpdate:
        return client.store.write(lattice.head, lambda tx: write(tx, lattice.content))

    update = client.on_newest(name, attempt)
    if update.unmatched:
        missing = counted(len(update.unmatched), "object")
        client.notify(f"No node stands for {missing}: {some(update.unmatched)}.")
    return update


def _label_and_key(to: str) -> tuple[str, str]:
    if not (match := _LABEL_AND_PROPERTY.fullmatch(to)):
        raise InputError(f"Name your nodes by a label and a property, as in User.name: not {to!r}.")
    return _unquoted(match["label"]), _unquoted(match["key"])


def _unquoted(name: str) -> str:
    return name[1:-1] if name.startswith("`") and name.endswith("`") else name


def _new_link(nodes: tuple[str, str] | None, type_: str | None, factors: bool) -> Link:
    from latticedb.store.links import Link

    if not (nodes and type_):
        raise InputError(
            "Name your nodes and the relationships' type, as in --to User.name --type HAS_ROLE."
        )
    return Link(*nodes, type_, factors)


def _add_link(tx: Neo4jTransaction, content: Content, new: Link, discard: bool) -> LinkUpdate:
    """Store the link and its relationships. It replaces any of that type from the same nodes."""
    others = [link for link in tx.links() if (link.mark, link.type) != (new.mark, new.type)]
    write_note(tx, LINKS, to_builtins([*others, new]))
    update = tx.update_link(content, new, discard)
    if len(update.unmatched) == tx.head.objects - tx.head.copies:
        raise NotFoundError(
            f"No {new.label} node has a {new.key!r} that is an object's name, such as "
            f"{some(update.unmatched[:2])}. Check the label and the property."
        )
    return update


def _remove_links(
    tx: Neo4jTransaction, nodes: tuple[str, str] | None, type_: str | None, discard: bool
) -> LinkUpdate:
    """Remove the links that fit `nodes` and `type_`, where None fits any."""
    from latticedb.store.links import LinkUpdate

    links = tx.links()
    to_remove = [
        link
        for link in links
        if nodes in (None, (link.label, link.key)) and type_ in (None, link.type)
    ]
    if not to_remove:
        known = some([f"{link.type} from {link.mark}" for link in links], show=str) or "none"
        raise NotFoundError(f"{tx.head.name!r} has no such link. It has {known}.")
    removed = sum(tx.remove_link(link, discard) for link in to_remove)
    write_note(tx, LINKS, to_builtins([link for link in links if link not in to_remove]) or None)
    return LinkUpdate(relationships=0, added=0, removed=removed, unmatched=[])
