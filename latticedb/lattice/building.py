"""Storing a lattice: its content at once, then its diagram from the top down in chunks."""

from functools import partial

import numpy as np

from latticedb.arrays import Ints
from latticedb.fca.diagram import Diagram
from latticedb.lattice.describe import describe
from latticedb.lattice.expansions import MISSING, Expansions, Presence
from latticedb.lattice.memory import Lattice
from latticedb.progress import Progress, silent
from latticedb.store.content import Content
from latticedb.store.protocol import Head, Store, Transaction
from latticedb.store.rows import first_head


def create(store: Store, name: str, content: Content, revision: int, replace: bool | Head) -> Head:
    head = first_head(name, content, revision)
    store.create(head, content, describe(content, Lattice(content.context).top.words), replace)
    return head


def store_diagram(
    store: Store, head: Head, content: Content, diagram: Diagram, progress: Progress = silent
) -> Head:
    """Each chunk leaves a valid lattice, and what is there already is passed over."""
    expansions = Expansions.of_diagram(content, diagram)
    count = len(expansions.parents)
    starts = np.searchsorted(diagram.offsets[:-1], range(0, len(diagram.children), store.chunk))
    known = Presence.none(count)
    for chosen in np.split(np.arange(count), np.unique(starts[1:])):
        part, rows = expansions.part(chosen)
        write = partial(_write_part, part=part, rows=rows, known=known, last=head)
        head, (known.nodes[rows], known.seals[rows]), alone = store.write(head, write)
        if not alone:
            known.seals[np.setdiff1d(np.arange(count), rows)] = MISSING
        progress("Storing concepts", head.expanded, count)
    return head


def _write_part(
    tx: Transaction, part: Expansions, rows: Ints, known: Presence, last: Head
) -> tuple[Head, Presence, bool]:
    """A lone writer that has seen every stored concept need look none up."""
    alone = tx.head.writes == last.writes
    if alone and np.count_nonzero(known.seals != MISSING) == tx.head.concepts:
        presence = Presence(known.nodes[rows], known.seals[rows])
    elif tx.head.concepts == 1 and rows[0] == 0:
        presence = Presence.none(len(rows))
        presence.nodes[:1], presence.seals[:1] = Presence.find(tx, [part.concepts.ids[0]])
    else:
        presence = Presence.find(tx, part.concepts.ids.tolist())
    presence = part.write(tx, presence)
    return tx.head, presence, alone
