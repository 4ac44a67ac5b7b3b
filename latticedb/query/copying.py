"""Making a snapshot from the store, and keeping it in the cache folder."""

from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import kglite
import numpy as np
import pandas as pd

from latticedb.arrays import owners
from latticedb.fca.ids import name_digests, summed_ids
from latticedb.query.embedded import folder_for
from latticedb.query.snapshot import FILE, Snapshot
from latticedb.query.translator.dialect import has_list_like_text
from latticedb.query.translator.expressions import KEY_PREFIX
from latticedb.query.values import PROPERTIES
from latticedb.store import snapshots
from latticedb.store.migration import has_old_ids
from latticedb.store.points import GraphPoints, graph_points
from latticedb.store.protocol import UNEXPANDED, Head, Transaction
from latticedb.store.rows import verified_recipe
from latticedb.store.sets import stored_crosses
from latticedb.store.sqlite import SqliteStore, SqliteTransaction

_INTENTS_AT_ONCE = 10_000  # intents that are decoded together


def copy(path: Path, head: Head, folder: Path) -> tuple[Head, Path, Snapshot]:
    """Copy a lattice from the store at `path` into a snapshot, and save that in `folder`.

    Returns the head that was read, the folder that belongs to it, and the snapshot. The first two
    differ from the arguments if the lattice has grown meanwhile, and then nothing is saved.
    """
    with suppress(OSError):  # without a cache folder, the snapshot lasts as long as this process
        snapshots.prepare(folder, path)
    head, name, recipe, tables = SqliteStore(path).read(head, _read)
    current_folder = folder.with_name(name)
    graph = _graph(head, graph_points(verified_recipe(recipe) or {}), *tables)
    if current_folder == folder and folder.is_dir():
        with suppress(OSError, kglite.KgError):
            graph.save(str(folder / FILE), fsync=False)
        with suppress(OSError):
            snapshots.trim(folder.parent)
    return head, current_folder, Snapshot(graph)


def _read(lattice: Transaction) -> tuple[Head, str, str, list[pd.DataFrame]]:
    """The head, the snapshot's folder name, the recipe, and the four tables that `_graph` takes.

    Nothing is converted here, so that writers wait no longer than they must.
    """
    assert isinstance(lattice, SqliteTransaction)
    tables = []
    for statement in (
        "SELECT name, feature, low, high FROM attribute WHERE lattice = ? ORDER BY position",
        "SELECT name, class, source, bits FROM object WHERE lattice = ? ORDER BY position",
        "SELECT node, id, bits, support, examples, majority, purity, seal FROM concept"
        " WHERE lattice = ? ORDER BY node",
        "SELECT parent, child FROM concept CROSS JOIN edge ON parent = node WHERE lattice = ?",
    ):
        cursor = lattice.run(statement)
        tables.append(pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description]))
    return lattice.head, folder_for(lattice).name, lattice.recipe_json(), tables


def _graph(head: Head, model: GraphPoints | None, *tables: pd.DataFrame) -> kglite.KnowledgeGraph:
    """The graph of docs/cypher.md, from the tables of attributes, objects, concepts and edges."""
    attributes, objects, concepts, edges = tables
    names = attributes["name"].tolist()
    rows = stored_crosses(objects["bits"].tolist(), len(names))
    objects["synthetic"] = objects["source"].notna()
    concepts["expanded"] = concepts["seal"] != UNEXPANDED
    # As lists, intents would take most of the memory, whereas text stays in the mapped file. So an
    # intent is one text, with a character that no name contains before each name.
    used = set("".join(names))
    separator = next(one for one in map(chr, count(1)) if one not in used)
    prefixed_names = [separator + name for name in names]
    stored = concepts["bits"].tolist()
    batches = (
        stored[start : start + _INTENTS_AT_ONCE]
        for start in range(0, len(stored), _INTENTS_AT_ONCE)
    )
    concepts["intent"] = [
        "".join(intent)
        for part in batches
        for intent in stored_crosses(part, len(names)).named(prefixed_names)
    ]
    if has_old_ids(head):
        concepts["id"] = summed_ids(stored_crosses(stored, len(names)), name_digests(names))
    texts = [head.name, names, *(objects[column].tolist() for column in ("name", "class"))]
    lattice = pd.DataFrame([asdict(head) | {"complete": head.complete}])
    lattice["classes"] = [model.classes if model else None]
    lattice["base"] = [model.base if model else None]
    attributes["points"] = pd.Series(model.points, dtype=object) if model else None

    graph = kglite.KnowledgeGraph()
    # Saved snapshots know this flag by the name `bracketed`.
    _add_nodes(graph, "Lattice", lattice, bracketed=has_list_like_text(texts))
    _add_nodes(graph, "Attribute", attributes.assign(lattice=head.key))
    _add_nodes(graph, "Object", objects.assign(lattice=head.key))
    _add_nodes(graph, "Concept", concepts.assign(lattice=head.key))
    crosses = pd.DataFrame({"parent": owners(rows.offsets), "child": rows.members.astype(np.int64)})
    graph.add_relationships(crosses, "HAS", "Object", "parent", "Attribute", "child")
    edges = pd.DataFrame({end: concepts["node"].searchsorted(edges[end]) for end in edges})
    graph.add_relationships(edges, "SUCCESSOR", "Concept", "parent", "Concept", "child")
    return graph


def _add_nodes(graph: kglite.KnowledgeGraph, label: str, table: pd.DataFrame, **own: bool) -> None:
    frame = table[list(PROPERTIES[label])].add_prefix(KEY_PREFIX)
    graph.add_nodes(frame.assign(id=table.index, title=None, **own), label, "id")
