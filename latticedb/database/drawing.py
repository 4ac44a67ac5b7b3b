"""Which part of a stored lattice a picture shows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.content import Content
from latticedb.database.building import least_support
from latticedb.database.client import Client
from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError
from latticedb.fca.concept import Concept
from latticedb.options import (
    File,
    Layout,
    Names,
    as_list,
    chosen,
)
from latticedb.store.lattice import StoredLattice

if TYPE_CHECKING:
    from latticedb.database.batches import Query
    from latticedb.draw.sketch import Sketch


def draw(
    self: OpenStore,
    name: str,
    output: File,
    *,
    min_support: int | str | None = None,
    around: Names = (),
    path: Query | None = None,
    aoc: bool = False,
    layout: Layout | str | None = None,
    replace: bool = False,
) -> None:
    """Draw the Hasse diagram, or a part of it. A legend is drawn as an identification key.

    Args:
        output: An .svg, .png, .pdf or .tex (TikZ) file.
        min_support: Only what at least this many objects have, or a share such as "20%".
        around: Draw the concept of these attributes, and its neighbours.
        path: Draw the path of this image, or of this table's first row.
        aoc: Draw the AOC-poset.
        layout: "additive" or "layered". Either gives a Hasse diagram, even of a legend.
        replace: Overwrite files that LatticeDB cannot tell are its own.
    """
    from latticedb.draw.key import identification_key, with_pictures
    from latticedb.draw.picture import writer
    from latticedb.draw.scene import arrange
    from latticedb.draw.sketch import sketch_neighbourhood, sketch_path
    from latticedb.draw.tree import arrange_key
    from latticedb.formats.stamps import with_stamp

    client = self._client
    output = Path(output)
    around = as_list(around)
    outputs = client.outputs(replace, [path])
    layout = None if layout is None else chosen(Layout, layout)
    views_asked = (min_support is not None or aoc) + bool(around) + (path is not None)
    if views_asked > 1:
        raise InputError("Choose one of --min-support or --aoc, --around and --path.")
    write = writer(output.suffix)
    outputs.prepare([output])
    lattice = client.lattice(name, keep=0)
    as_key = lattice.content.recipe.get("kind") == "symbols" and not (views_asked or layout)
    if as_key or path is not None:  # both show what `classify` would use
        lattice = client.classifier(name, keep=0)
    content = lattice.content
    legend = _legend(content)
    if as_key and legend and _has_traits(legend):
        outputs.write(output, with_stamp(write(arrange_key(identification_key(legend)))))
        return
    if path is not None:
        sketch = sketch_path(_path_concepts(client, lattice, path), content.real)
    elif around:
        sketch = sketch_neighbourhood(lattice.closure(around), content.real)
    else:
        sketch = _sketch_whole(content.without_copies(), legend, min_support, aoc)
        if aoc and sketch.caption:
            client.notify(f"{sketch.caption}.")
    if legend:
        sketch = with_pictures(sketch, legend)
    outputs.write(output, with_stamp(write(arrange(sketch, layout))))


def _legend(content: Content) -> Content | None:
    """The real examples of a classifier of symbols, less the false hits that it was shown."""
    if content.recipe.get("kind") != "symbols":
        return None
    from latticedb.options import NEGATIVE

    real = content.without_copies()
    return real.without([example.name for example in real.examples if example.label == NEGATIVE])


def _has_traits(legend: Content) -> bool:
    """Whether every attribute is a visible trait, as an identification key needs.

    The other methods' attributes are thresholds on numbers, which nobody can check by eye.
    """
    from latticedb.symbols.traits import TRAITS

    return all(attribute.feature in TRAITS for attribute in legend.attributes)


def _sketch_whole(
    real: Content, legend: Content | None, min_support: int | str | None, aoc: bool
) -> Sketch:
    """A sketch of the whole lattice, or of its AOC-poset.

    A legend is drawn with one object for each class, except under a minimum support, which has to
    count examples.
    """
    from latticedb.draw.key import one_object_per_class
    from latticedb.draw.sketch import sketch_aoc, sketch_lattice, without_empty_bottom

    min_count = 0 if aoc and min_support is None else least_support(min_support, real)
    context = one_object_per_class(legend).context if legend and not min_count else real.context
    sketch = sketch_aoc(context, min_count) if aoc else sketch_lattice(context, min_count)
    return without_empty_bottom(sketch) if legend else sketch


def _path_concepts(client: Client, lattice: StoredLattice, query: Query) -> list[Concept]:
    """The concepts that the classifier visits for the query's first row or image."""
    from latticedb.database.batches import first_answer

    answer = first_answer(client, lattice, query)
    if answer.explanation is None:
        raise InputError(f"{answer.input}: {answer.error}")
    if not answer.explanation.path:
        cause = "decided by a correction" if answer.decided_by == "correction" else "unknown"
        raise InputError(f"{answer.input} is {cause}, so it has no path to draw.")
    client.notify(f"This is the path of {answer.input}: {answer.label}, {answer.status}.")
    return [lattice.closure(step.intent) for step in answer.explanation.path]
