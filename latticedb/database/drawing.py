"""Which part of a stored lattice a picture shows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.database.building import least_support
from latticedb.database.client import Client
from latticedb.errors import InputError
from latticedb.fca.concept import Concept
from latticedb.options import (
    File,
    Names,
    as_list,
)
from latticedb.store.lattice import StoredLattice

if TYPE_CHECKING:
    from latticedb.database.batches import Query
    from latticedb.database.connection import Database


def draw(
    self: Database,
    name: str,
    output: File,
    *,
    min_support: int | str | None = None,
    around: Names = (),
    path: Query | None = None,
    replace: bool = False,
) -> None:
    """Draw the Hasse diagram, or a part of it.

    Args:
        output: An .svg or .png file.
        min_support: Only what at least this many objects have, or a share such as "20%".
        around: Draw the concept of these attributes, and its neighbours.
        path: Draw the path of this image, or of this table's first row.
        replace: Overwrite files that LatticeDB cannot tell are its own.
    """
    from latticedb.draw.picture import picture_bytes
    from latticedb.draw.sketch import sketch_lattice, sketch_neighbourhood, sketch_path
    from latticedb.formats.marks import with_mark

    client, output, around = self._client, Path(output), as_list(around)
    outputs = client.outputs(replace, [path])
    if (min_support is not None) + bool(around) + (path is not None) > 1:
        raise InputError("Choose one of --min-support, --around and --path.")
    outputs.prepare([output])
    lattice = client.lattice(name, keep=0)
    content = lattice.content
    if path is not None:
        sketch = sketch_path(_path(client, lattice, path), content.real)
    elif around:
        sketch = sketch_neighbourhood(lattice.closure(around), content.real)
    else:
        real = content.without_copies()
        sketch = sketch_lattice(real.context, least_support(min_support, real))
    outputs.write(output, with_mark(picture_bytes(sketch, output.suffix)))


def _path(client: Client, lattice: StoredLattice, query: Query) -> list[Concept]:
    from latticedb.database.batches import first_answer

    answer = first_answer(client, lattice, query)
    if answer.explanation is None:
        raise InputError(f"{answer.input}: {answer.error}")
    client.notify(f"This is the path of {answer.input}: {answer.label}, {answer.status}.")
    return [lattice.closure(step.intent) for step in answer.explanation.path]
