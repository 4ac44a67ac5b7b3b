"""The content of a lattice that is no classifier, from a context file or a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from latticedb.content import Attribute, Content
from latticedb.database.client import Client, Revise
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.columns import find_column, require_column
from latticedb.formats.contexts import is_context_file, read_context, read_objects
from latticedb.formats.crosstable import cross_column, cross_table
from latticedb.formats.tables import TableSource
from latticedb.formats.values import Notation
from latticedb.messages import Notify, some
from latticedb.options import TableOptions
from latticedb.scaling.conceptual import Scaled, ScaledColumn, ScaleKind, Scales, fit_scales
from latticedb.serialise import from_builtins, to_builtins

ContextSource: TypeAlias = Context | TableSource


@dataclass(frozen=True)
class ContextRecipe:
    """How to read more objects. Without `scales`, every column is an attribute."""

    id: str | None = None
    label: str | None = None
    notation: Notation = field(default_factory=Notation)
    scales: Scales | None = None


class Objects(NamedTuple):
    """Objects as read. If `numbered`, their names are only their places in the source."""

    cells: Context | pd.DataFrame
    labels: list[str | None]
    numbered: bool


def first_content(
    source: ContextSource, table: TableOptions, scale: Sequence[str], notify: Notify
) -> Content:
    if isinstance(source, Context) or is_context_file(source):
        if scale or table != TableOptions():
            raise InputError("A context has no columns. Drop --scale and the options for a table.")
        return Content.of(_context(source, notify))
    frame = _read_table(source, table, [table.label] if table.label else [], None, notify)
    label = table.label and require_column(frame.columns, table.label)
    cells, labels, _ = _objects(frame, label)
    recipe = ContextRecipe(frame.index.name, label, Notation.of(frame))
    if not scale and (context := cross_table(cells)):
        return replace(Content.of(context, labels), recipe=to_builtins(recipe))
    scaled = fit_scales(cells, scale, cross_column)
    for note in scaled.notes:
        notify(note)
    return _scaled_content(frame.index, labels, scaled, recipe)


def additions(
    client: Client, name: str, source: ContextSource, table: TableOptions, class_name: str | None
) -> tuple[Sequence[str], bool, Revise]:
    """The new objects' names, whether those are mere numbers, and how to put the objects in."""
    first = client.load(name)[1]
    objects = _read_more(first, source, table, client.notify)
    cells = objects.cells
    if class_name is not None:
        objects = objects._replace(labels=[class_name] * len(objects.labels))

    def revise(
        content: Content, removed: Sequence[str], names: Sequence[str]
    ) -> tuple[Content, bool]:
        if "method" in content.recipe or _is_scaled(content) != _is_scaled(first):
            raise InputError(f"{name!r} was replaced meanwhile: run the command again.")
        return _grown(content.without(removed), objects, names, client.notify), False

    given = cells.objects if isinstance(cells, Context) else cells.index.tolist()
    return given, objects.numbered, revise


def _read_table(
    source: TableSource,
    table: TableOptions,
    features: Sequence[str],
    like: Notation | None,
    notify: Notify,
) -> pd.DataFrame:
    frame = read_objects(
        source, id=table.id, features=[*features, *table.ignore], like=like, notify=notify
    )
    return frame.drop(columns=[require_column(frame.columns, name) for name in table.ignore])


def _is_scaled(content: Content) -> bool:
    return bool(content.recipe.get("scales"))


def _read_more(
    content: Content, source: ContextSource, table: TableOptions, notify: Notify
) -> Objects:
    recipe = from_builtins(ContextRecipe, content.recipe)
    if isinstance(source, Context) or is_context_file(source):
        if recipe.scales:
            raise InputError("This lattice was scaled from a table. Add a table with its columns.")
        context = _context(source, notify)
        numbers = tuple(map(str, range(1, len(context.objects) + 1)))
        unnamed = isinstance(source, Context) or Path(source).suffix.lower() == ".dat"
        return Objects(context, [None] * len(numbers), unnamed and context.objects == numbers)
    known = [c.name for c in recipe.scales.columns] if recipe.scales else content.context.attributes
    label, wanted = table.label, table.label or recipe.label
    frame = _read_table(source, table, [*known, wanted or ""], recipe.notation, notify)
    if not table.id and recipe.id and (column := find_column(frame.columns, recipe.id)):
        frame = frame.set_index(column)
    label = require_column(frame.columns, label) if label else find_column(frame, wanted or "")
    spelt = {find_column(frame.columns, name): name for name in known if name not in frame}
    respelt = {given: name for given, name in spelt.items() if given not in (None, *known)}
    return _objects(frame.rename(columns=respelt), label)


def _grown(content: Content, objects: Objects, names: Sequence[str], notify: Notify) -> Content:
    """The content, then these objects under these names, and any attributes that they bring."""
    recipe = from_builtins(ContextRecipe, content.recipe)
    if recipe.scales:
        frame = pd.DataFrame(objects.cells).set_axis(list(names))
        if extra := sorted(set(frame) - {column.name for column in recipe.scales.columns}):
            notify(f"Passed over columns that the lattice was not built with: {some(extra)}.")
        more = _scaled_content(
            names, objects.labels, recipe.scales.apply(frame, cross_column), recipe
        )
    else:
        context = _crosses(objects.cells)
        more = Content.of(Context(context.matrix, names, context.attributes), objects.labels)
    known = set(content.context.attributes)
    new = tuple(attribute for attribute in more.attributes if attribute.name not in known)
    if new:
        notify(f"New attributes: {some([attribute.name for attribute in new])}.")
    return _joined(content, more, content.attributes + new)


def agrees_with_recipe(content: Content) -> bool:
    scales = from_builtins(ContextRecipe, content.recipe).scales
    return scales is None or scales.attributes == content.attributes


def _joined(old: Content, more: Content, attributes: tuple[Attribute, ...]) -> Content:
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    incidence = np.pad(
        old.incidence, [(0, len(more.examples)), (0, len(attributes) - len(old.attributes))]
    )
    incidence[len(old.examples) :, [places[a.name] for a in more.attributes]] = more.incidence
    return Content(
        old.examples + more.examples,
        attributes,
        incidence,
        np.vstack([old.features.reshape(len(old.examples), more.features.shape[1]), more.features]),
        more.recipe or old.recipe,
        old.min_support,
    )


def _context(source: ContextSource, notify: Notify) -> Context:
    return source if isinstance(source, Context) else read_context(source, notify=notify)


def _objects(frame: pd.DataFrame, label: str | None) -> Objects:
    if label is None:
        return Objects(frame, [None] * len(frame), frame.index.name is None)
    labels = [None if pd.isna(value) else value for value in frame[label]]
    return Objects(frame.drop(columns=label), labels, frame.index.name is None)


def _crosses(cells: Context | pd.DataFrame) -> Context:
    """A table's crosses. Its scales say which cell is neither a yes nor a no."""
    if isinstance(cells, Context):
        return cells
    Scales(tuple(ScaledColumn(name, ScaleKind.YES_NO) for name in cells), ()).apply(
        cells, cross_column
    )
    return cross_table(cells)  # type: ignore[return-value]


def _scaled_content(
    names: Sequence[str], labels: list[str | None], scaled: Scaled, recipe: ContextRecipe
) -> Content:
    attributes = scaled.scales.attributes
    context = Context(scaled.incidence, names, [attribute.name for attribute in attributes])
    return replace(
        Content.of(context, labels),
        attributes=attributes,
        features=scaled.values,
        recipe=to_builtins(replace(recipe, scales=scaled.scales)),
    )
