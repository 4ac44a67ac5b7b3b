"""Lattices out to files and other stores, and back in."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from latticedb.database.building import Builder
from latticedb.database.checking import recipe_faults
from latticedb.database.client import Client
from latticedb.database.contexts import first_content
from latticedb.errors import InputError, LimitError
from latticedb.fca.diagram import build_diagram
from latticedb.formats.contexts import CONTEXT_SUFFIXES, read_context, write_context
from latticedb.formats.disk import naming, read_bytes, replacing
from latticedb.formats.graphml import write_graphml
from latticedb.formats.limits import MAX_INCIDENCES
from latticedb.lattice.stored import StoredLattice
from latticedb.options import MAX_CONCEPTS
from latticedb.store.archive import from_archive, to_archive
from latticedb.store.protocol import Head

MAX_ARCHIVE_BYTES = 4_000_000_000
_EXPANSIONS_AT_ONCE = 2000


def export(client: Client, name: str, path: Path) -> None:
    suffix, suffixes = path.suffix.lower(), (".json", ".graphml", *CONTEXT_SUFFIXES)
    if suffix not in suffixes:
        raise InputError(f"{path}: End the file's name in one of {', '.join(suffixes)}.")
    head, content = client.load(name)
    if path.is_file() and path.stat().st_size and not _could_be_an_export(path):
        raise InputError(f"{path} holds other data, which would be lost. Export to another file.")
    if suffix == ".json":
        with replacing(path) as file:
            file.write(to_archive(content, head.complete))
        return
    context = content.without_copies().context
    if suffix == ".graphml":
        limit = max(MAX_CONCEPTS, head.concepts)
        diagram = build_diagram(context, content.min_support, limit, progress=client.progress)
        write_graphml(context, diagram, path)
    else:
        write_context(context, path)
    if head.method:
        client.notify("Only a .json file keeps the classifier: this one has no recipe.")


def _could_be_an_export(path: Path) -> bool:
    """An earlier export is replaced. A training table of the same name, or the store, is not."""
    if path.suffix.lower() in CONTEXT_SUFFIXES:
        with suppress(InputError):
            return bool(read_context(path, notify=lambda _: None))
        return False
    with naming(path), path.open("rb") as file:
        start = file.read(200)
    return b'"latticedb"' in start or b"<graphml" in start


def import_(client: Client, name: str, path: Path, overwrite: bool) -> Head:
    """A context file, or an export of a complete lattice, is built whole if it is not too large."""
    revision = client.first_revision(name, overwrite)
    if path.suffix.lower() == ".json":
        with naming(path):
            content, whole = from_archive(read_bytes(path, MAX_ARCHIVE_BYTES), MAX_INCIDENCES)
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
    revision = target.first_revision(new_name, overwrite)

    def work(old: StoredLattice) -> Head:
        builder = Builder(target, not old.head.complete, max_concepts=old.head.concepts)
        if old.head.complete:
            return builder.create(new_name, old.content, revision, overwrite)
        expanded = old.stored_level(old.stored_intents()).parents
        head = builder.create(new_name, old.content, revision, overwrite)
        new = StoredLattice(target.store, head, old.content, keep=sys.maxsize)
        expanded = expanded[np.argsort(-old.context.supports(expanded), kind="stable")]
        for start in range(0, len(expanded), _EXPANSIONS_AT_ONCE):
            new.expand(expanded[start : start + _EXPANSIONS_AT_ONCE])
            target.progress("Storing concepts", new.computed, len(expanded))
        return new.head

    head = source.on_newest(name, work)
    source.notify(f"Copied to {target.location.address}.")
    return head
