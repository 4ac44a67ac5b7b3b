"""Which part of a stored lattice a picture shows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.database.building import least_support
from latticedb.database.client import Client
from latticedb.draw.picture import picture_bytes
from latticedb.draw.sketch import sketch_lattice, sketch_neighbourhood, sketch_path
from latticedb.errors import InputError
from latticedb.fca.concept import Concept
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.store.lattice import StoredLattice

if TYPE_CHECKING:
    from latticedb.database.classifying import Query


def draw(
    client: Client,
    name: str,
    output: Path,
    min_support: int | str | None,
    around: Sequence[str],
    query: Query | None,
    outputs: Outputs,
) -> None:
    if (min_support is not None) + bool(around) + (query is not None) > 1:
        raise InputError("Choose one of --min-support, --around and --path.")
    outputs.prepare([output])
    lattice = client.lattice(name, keep=0)
    content = lattice.content
    if query is not None:
        sketch = sketch_path(_path(client, lattice, query), content.real)
    elif around:
        sketch = sketch_neighbourhood(lattice.closure(around), content.real)
    else:
        real = content.without_copies()
        sketch = sketch_lattice(real.context, least_support(min_support, real))
    outputs.write(output, with_mark(picture_bytes(sketch, output.suffix)))


def _path(client: Client, lattice: StoredLattice, query: Query) -> list[Concept]:
    from latticedb.database.classifying import first_answer

    answer = first_answer(client, lattice, query)
    if answer.explanation is None:
        raise InputError(f"{answer.input}: {answer.error}")
    client.notify(f"This is the path of {answer.input}: {answer.label}, {answer.status}.")
    return [lattice.closure(step.intent) for step in answer.explanation.path]
