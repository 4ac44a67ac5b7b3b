"""Lattices out to files and other stores, and back in."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from latticedb.database.building import Builder
from latticedb.database.checking import recipe_faults
from latticedb.database.client import Client, until_current
from latticedb.database.contexts import first_content
from latticedb.errors import InputError, LimitError
from latticedb.fca.diagram import build_diagram
from latticedb.formats.contexts import CONTEXT_SUFFIXES, context_bytes
from latticedb.formats.disk import naming, read_bytes
from latticedb.formats.graphml import graphml_bytes
from latticedb.formats.limits import check_context
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.options import MAX_CONCEPTS
from latticedb.store.archive import MAX_ARCHIVE_BYTES, from_archive, to_archive
from latticedb.store.lattice import StoredLattice
from latticedb.store.protocol import Head

# A lattice as a file.


def export(client: Client, name: str, path: Path, outputs: Outputs) -> None:
    suffix, suffixes = path.suffix.lower(), (".json", ".graphml", *CONTEXT_SUFFIXES)
    if suffix not in suffixes:
        raise InputError(f"{path}: End the file's name in one of {', '.join(suffixes)}.")
    if suffix not in CONTEXT_SUFFIXES:  # a context may have no mark, and is then judged by content
        outputs.prepare([path])
    head, content = client.load(name)
    if suffix == ".json":
        outputs.write(path, to_archive(name, content, head.complete))
        return
    context = content.without_copies().context
    if suffix == ".graphml":
        limit = max(MAX_CONCEPTS, head.concepts)
        diagram = build_diagram(context, content.min_support, limit, progress=client.progress)
        with naming(path):
            exported = with_mark(graphml_bytes(context, diagram), name)
    else:
        with naming(path):
            check_context(*context.matrix.shape)  # we write nothing that we would refuse to read
        exported = context_bytes(context, path, name)
    outputs.write(path, exported)
    if head.method:
        client.notify("Only a .json file keeps the classifier: this one has no recipe.")


_EXPANSIONS_AT_ONCE = 2000


def import_(client: Client, name: str, path: Path, overwrite: bool) -> Head:
    """A context file, or an export of a complete lattice, is built whole if it is not too large."""
    revision = client.first_revision(name, overwrite)
    if path.suffix.lower() == ".json":
        with naming(path):
            content, whole = from_archive(read_bytes(path, MAX_ARCHIVE_BYTES))
            if faults := recipe_faults(content):
                raise InputError(f"{faults[0]} Export the lattice again.")
    else:
        content, whole = first_content(path, None, None, (), client.notify), True
    builder = Builder(client, on_demand=not whole)
    try:
        return builder.create(name, content, revision, overwrite)
    except LimitError:
        client.notify(f"It has over {MAX_CONCEPTS:,} concepts, so they are computed on demand.")
        return replace(builder, on_demand=True).create(name, content, revision, overwrite)


def copy(source: Client, name: str, target: Client, new_name: str, overwrite: bool) -> Head:
    """The same concepts are stored, but computed anew: that is quicker than reading them."""

    def work() -> Head:
        # The target is looked at first and replaced only as seen, since it may be the source.
        displaced = target.displaced(new_name, overwrite)
        revision = displaced.revision + 1 if displaced else 1
        old = source.lattice(name)
        builder = Builder(target, not old.head.complete, max_concepts=old.head.concepts)
        if old.head.complete:
            return builder.create(new_name, old.content, revision, displaced or overwrite)
        expanded = old.stored_level(old.stored_intents()).parents
        head = builder.create(new_name, old.content, revision, displaced or overwrite)
        new = StoredLattice(target.store, head, old.content, keep=sys.maxsize)
        expanded = expanded[np.argsort(-old.context.supports(expanded), kind="stable")]
        for start in range(0, len(expanded), _EXPANSIONS_AT_ONCE):
            new.expand(expanded[start : start + _EXPANSIONS_AT_ONCE])
            target.progress("Storing concepts", new.computed, len(expanded))
        return new.head

    head = until_current(work)
    source.notify(f"Copied to {target.location.address}.")
    return head
