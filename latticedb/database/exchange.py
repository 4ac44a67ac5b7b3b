"""Lattices out to files and other stores, and back in."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from latticedb.content import Content
from latticedb.database.building import Builder
from latticedb.database.client import Client, checked_name, until_current
from latticedb.database.growing import EXPANSIONS_AT_ONCE
from latticedb.database.handover import LatticeData, work_lacking
from latticedb.database.open_store import OpenStore
from latticedb.database.results import Info
from latticedb.database.upkeep import recipe_faults
from latticedb.errors import InputError, LimitError, StoreError, WorkAtRiskError
from latticedb.fca.diagram import build_diagram
from latticedb.messages import Progress
from latticedb.options import (
    MAX_CONCEPTS,
    File,
    TableOptions,
)
from latticedb.store.lattice import StoredLattice
from latticedb.store.location import Location
from latticedb.store.login import Login
from latticedb.store.notes import LINKS, Notes
from latticedb.store.protocol import Head


def export(self: OpenStore, name: str, file: File, *, replace: bool = False) -> None:
    """Write a lattice to a file.

    Args:
        file: Its extension names the format. Only .json keeps everything. A .sql file is a table's
            model as a query.
        replace: Overwrite files that LatticeDB cannot tell are its own, or an export that holds
            added examples, reviews or answers which the lattice lacks.
    """
    from latticedb.formats.contexts import CONTEXT_SUFFIXES
    from latticedb.formats.stamps import with_stamp
    from latticedb.store.archive import to_archive

    client = self._client
    path = Path(file)
    outputs = client.outputs(replace, lattice=checked_name(name))
    suffix = path.suffix.lower()
    suffixes = (".json", ".sql", ".graphml", *CONTEXT_SUFFIXES)
    if suffix not in suffixes:
        raise InputError(f"{path}: End the file's name in one of {', '.join(suffixes)}.")
    # Some context formats have no room for the stamp that shows a file to be ours. Whether such a
    # file may be overwritten is decided later, from its content.
    if suffix not in CONTEXT_SUFFIXES:
        outputs.prepare([path])
    if suffix == ".sql":
        from latticedb.database.models import exported_sql

        outputs.write(path, with_stamp(exported_sql(client, name), name))
        return
    head, content = client.load(name)
    if suffix == ".json":
        notes = _without_links(client.notes(name))
        if not replace:
            _refuse_to_lose_work(path, LatticeData(content, Notes(notes)))
        outputs.write(path, to_archive(name, content, head.complete, notes))
        return
    if suffix == ".graphml":
        outputs.write(path, _graphml_file(head, content, path, client.progress))
    else:
        outputs.write(path, _context_file(name, content, path))
    if head.method:
        client.notify("Only a .json file keeps the classifier: this one has no recipe.")


def _graphml_file(head: Head, content: Content, path: Path, progress: Progress) -> bytes:
    """The whole Hasse diagram as GraphML. It is computed, since the store may hold only a part."""
    from latticedb.formats.disk import naming
    from latticedb.formats.graphml import graphml_bytes
    from latticedb.formats.stamps import with_stamp

    context = content.without_copies().context
    limit = max(MAX_CONCEPTS, head.concepts)
    diagram = build_diagram(context, content.min_support, limit, progress=progress)
    with naming(path):
        return with_stamp(graphml_bytes(context, diagram), head.name)


def _context_file(name: str, content: Content, path: Path) -> bytes:
    """The context in the format of the path's extension, unless it is too large to be read back."""
    from latticedb.formats.contexts import context_bytes
    from latticedb.formats.disk import naming
    from latticedb.formats.limits import check_context, check_lists

    context = content.without_copies().context
    with naming(path):
        if path.suffix.lower() == ".dat":
            check_lists(*context.shape, len(context.crosses.members))
        else:
            check_context(*context.shape)
    return context_bytes(context, path, name)


def _without_links(notes: dict[str, Any]) -> dict[str, Any]:
    """The notes without the links, since a copy must not write into a graph unasked."""
    return {key: value for key, value in notes.items() if key != LINKS}


def _refuse_to_lose_work(path: Path, new: LatticeData) -> None:
    """Refuse to overwrite an export that holds examples, reviews or answers that `new` lacks.

    That file may be the last copy of someone's work.
    """
    from latticedb.formats.disk import naming, read_bytes
    from latticedb.store.archive import MAX_ARCHIVE_BYTES, from_archive

    if not path.is_file() or not path.stat().st_size:
        return
    remedy = "Write somewhere else, or overwrite it with --replace."
    with naming(path):
        archive = read_bytes(path, MAX_ARCHIVE_BYTES)
    try:
        content, _, notes = from_archive(archive)
    except (InputError, StoreError) as error:
        raise WorkAtRiskError(
            f"{path}: It is damaged or of a later version, so it may hold work that the lattice "
            f"lacks. {remedy}"
        ) from error
    if lacking := work_lacking(LatticeData(content, Notes(notes)), new):
        raise WorkAtRiskError(
            f"{path}: It holds work that the lattice lacks: {', '.join(lacking)}. {remedy}"
        )


def import_(
    self: OpenStore, name: str, file: File, *, replace: bool = False, discard: bool = False
) -> Info:
    """Read a lattice from a file.

    Args:
        file: A .json export, or a context file. A context, or the export of a complete lattice, is
            built whole if it is not too large.
        replace: Overwrite a lattice of that name. Its added examples, reviews and answers are kept.
        discard: Give up those of them that make no sense in the new lattice, instead of refusing.
    """
    from latticedb.database.contexts import first_content
    from latticedb.formats.disk import naming, read_bytes
    from latticedb.store.archive import MAX_ARCHIVE_BYTES, from_archive

    client = self._client
    path = Path(file)
    client.head_to_replace(name, replace)
    if path.suffix.lower() == ".json":
        with naming(path):
            content, is_complete, notes = from_archive(read_bytes(path, MAX_ARCHIVE_BYTES))
            if faults := recipe_faults(content):
                raise InputError(f"{faults[0]} Export the lattice again.")
    else:
        content = first_content(path, TableOptions(), (), client.notify)
        is_complete = True
        notes = {}
    new = LatticeData(content, Notes(_without_links(notes)))
    try:
        head = Builder(client, on_demand=not is_complete).store(name, new, replace, discard)
    except LimitError:
        client.notify(f"It has over {MAX_CONCEPTS:,} concepts, so they are computed on demand.")
        head = Builder(client, on_demand=True).store(name, new, replace, discard)
    return Info.of(head)


def copy(
    self: OpenStore,
    name: str,
    to: str | os.PathLike[str] | None = None,
    *,
    new_name: str | None = None,
    login: Login | None = None,
    replace: bool = False,
    discard: bool = False,
) -> Info:
    """Copy a lattice with its concepts.

    Args:
        to: The other store. By default, this one.
        new_name: The copy's name. By default, the same.
        login: For the other store. By default, this one's.
        replace: Overwrite a lattice of that name. Its added examples, reviews and answers are kept.
        discard: Give up those of them that make no sense in the new lattice, instead of refusing.
    """
    source = self._client
    location = Location.of(to or self.address, login or source.location.login)
    target = Client(location, source.progress, source.notify)
    with closing(target.store):
        return Info.of(_copy(source, name, target, new_name or name, replace, discard))


def _copy(
    source: Client, name: str, target: Client, new_name: str, overwrite: bool, discard: bool
) -> Head:
    """Copy a lattice. Its concepts are computed again, which is quicker than reading them."""

    def attempt() -> Head:
        # The target's head is read first, and the copy replaces just that revision. The target may
        # be the source itself, and a change that is made to it meanwhile must not be lost.
        displaced = target.head_to_replace(new_name, overwrite)
        old = source.lattice(name)
        data = LatticeData(old.content, Notes(_without_links(source.notes(name))))
        builder = Builder(target, not old.head.complete, max(MAX_CONCEPTS, old.head.concepts))
        if old.head.complete:
            return builder.displace(new_name, displaced, data, discard)
        expanded = old.stored_level(old.stored_intents()).parents
        head = builder.displace(new_name, displaced, data, discard)
        if head.objects != old.head.objects:  # it took over examples, and so has other concepts
            return head
        new = StoredLattice(target.store, head, old.content, sys.maxsize, target.notify)
        # The largest extents go first, so that each concept is stored before it is expanded.
        expanded = expanded[np.argsort(-old.context.supports(expanded), kind="stable")]
        for start in range(0, len(expanded), EXPANSIONS_AT_ONCE):
            new.expand(expanded[start : start + EXPANSIONS_AT_ONCE])
            target.progress("Storing concepts", new.computed, len(expanded))
        return new.head

    head = until_current(attempt)
    source.notify(f"Copied to {target.location.address}.")
    return head
