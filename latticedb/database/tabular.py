"""Turning a table into the content of a lattice that is no classifier.

A cross table is a context already. Any other table goes through conceptual scaling. The recipe
records how, so that rows which are added later are read in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.columns import find_column
from latticedb.formats.shapes.crosstable import any_means_yes, cross_column, cross_table
from latticedb.formats.shapes.objects import Earlier, Objects, read_objects
from latticedb.formats.tables import TableSource
from latticedb.formats.values import ColumnNotation, Notation
from latticedb.messages import Notify, some
from latticedb.options import Shape, TableOptions
from latticedb.scaling.columns import spellings
from latticedb.scaling.conceptual import (
    GRADED,
    Scaled,
    ScaledColumn,
    ScaleKind,
    Scales,
    fit_scales,
)
from latticedb.serialise import from_builtins, to_builtins


@dataclass(frozen=True)
class ContextRecipe:
    """How a table was read, so that more objects can be read in the same way.

    `id` and `label` name columns. Without `scales`, every other column is an attribute.
    """

    id: str | None = None
    label: str | None = None
    notation: Notation = field(default_factory=Notation)
    scales: Scales | None = None
    shape: Shape | None = None

    @classmethod
    def of(cls, content: Content) -> Self:
        return from_builtins(cls, content.recipe)

    def full_notation(self) -> Notation | None:
        """How each scaled column's values are written, or None if nothing was scaled.

        Format 1 did not store that for each column, so there it is worked out from the scales.
        """
        if self.scales is None:
            return None
        categories = {
            column.name: None
            if column.kind in GRADED and not column.order
            else self.scales.categories(column) or ["yes"]
            for column in self.scales.columns
        }
        columns = self.notation.completed(categories).columns
        literal = ColumnNotation("literal")
        return Notation(
            {name: literal if column.kind == "text" else column for name, column in columns.items()}
        )


def table_content(
    source: TableSource, table: TableOptions, scale: Sequence[str], notify: Notify
) -> Content:
    """The content of a new lattice. `scale` holds specifications such as "age=bins:5"."""
    if scale:
        if table.shape not in {None, Shape.TABLE}:
            raise InputError(f"There is nothing to scale in {table.shape}. Drop --scale.")
        table = replace(table, shape=Shape.TABLE)
    # A column that the user scales is no id, whatever it holds.
    scaled_columns = [
        spec.partition("=")[0] for spec in scale if "=" in spec and "=ignore" not in spec
    ]
    cells, labels, _, found, notation = read_objects(
        source, table, scaled=scaled_columns, notify=notify
    )
    labels = _unified_labels(labels, ())
    recipe = ContextRecipe(found.id, found.label, shape=found.shape)
    context: Context | None = None
    if isinstance(cells, Context):
        context = cells
    elif not scale:
        context = cross_table(cells)
    if context is not None:
        return replace(Content.of(context, labels), recipe=to_builtins(recipe))
    scaled = fit_scales(cells, scale, cross_column)
    for note in scaled.notes:
        notify(note)
    kept = {column.name: notation.columns[column.name] for column in scaled.scales.columns}
    names = pd.DataFrame(cells).index
    return _scaled_content(names, labels, scaled, replace(recipe, notation=Notation(kept)))


def read_more(
    content: Content, source: TableSource, table: TableOptions, label: str | None, notify: Notify
) -> Objects:
    """Objects for a lattice that exists, read as its first ones were. `label` is their class."""
    recipe = ContextRecipe.of(content)
    known = [c.name for c in recipe.scales.columns] if recipe.scales else content.context.attributes
    is_shape_assumed = table.shape is None
    table = replace(table, shape=table.shape or recipe.shape)
    if table.shape in {Shape.PAIRS, Shape.BASKETS}:
        if recipe.scales:
            raise InputError("This lattice was scaled from a table. Add a table with its columns.")
        if table.shape is recipe.shape:
            table = replace(table, id=table.id or recipe.id, label=table.label or recipe.label)
    measured = recipe.scales.measured if recipe.scales else []
    values = {name: content.features[:, at] for at, name in enumerate(measured)}
    notation = recipe.full_notation()
    earlier = Earlier(known, recipe.id, recipe.label, notation, content.classes, values)
    objects = read_objects(source, table, earlier, notify=notify)
    cells = objects.cells
    labels = objects.labels if label is None else [label] * len(objects.labels)
    if isinstance(cells, Context):
        if is_shape_assumed and any_means_yes(set(cells.attributes).difference(known)):
            raise InputError(
                f"The lattice was built from {table.shape}, and this looks like a cross table. "
                "Say which it is with --shape."
            )
        cells = _with_known_attributes(cells, known)
    else:
        cells = _with_known_columns(cells, known)
    return objects._replace(cells=cells, labels=_unified_labels(labels, content.classes))


def _with_known_attributes(context: Context, known: Sequence[str]) -> Context:
    """The context with the lattice's spellings of its attributes, unless two would become one."""
    spelt = spellings(context.attributes, known)
    if len(set(spelt.values())) != len(spelt):
        return context
    return Context(context.cells, context.objects, map(spelt.get, context.attributes))


def _with_known_columns(frame: pd.DataFrame, known: Sequence[str]) -> pd.DataFrame:
    """The table with the lattice's spellings of its columns' names."""
    found = {find_column(frame.columns, name): name for name in known if name not in frame}
    new_names = {given: name for given, name in found.items() if given not in (None, *known)}
    return frame.rename(columns=new_names)


def more_content(
    content: Content, objects: Objects, names: Sequence[str], notify: Notify
) -> Content:
    """The content of just the new objects, under these names and on the lattice's scales."""
    recipe = ContextRecipe.of(content)
    if recipe.scales is None:
        context = _crosses(objects.cells)
        return Content.of(Context(context.cells, names, context.attributes), objects.labels)
    frame = pd.DataFrame(objects.cells).set_axis(list(names))
    if extra := sorted(set(frame) - {column.name for column in recipe.scales.columns}):
        notify(f"Passed over columns that the lattice was not built with: {some(extra)}.")
    return _scaled_content(names, objects.labels, recipe.scales.apply(frame, cross_column), recipe)


def _unified_labels(labels: Sequence[str | None], known: Sequence[str]) -> list[str | None]:
    """The labels, with the different spellings of a class made one. Known spellings win."""
    names = spellings(filter(None, labels), known)
    return [label and names[label] for label in labels]


def _crosses(cells: Context | pd.DataFrame) -> Context:
    """The context of a cross table, or an `InputError` if a cell is neither yes nor no."""
    if isinstance(cells, Context):
        return cells
    # The scales are applied only for their error, which names the cell at fault.
    yes_or_no = Scales(tuple(ScaledColumn(name, ScaleKind.YES_NO) for name in cells), ())
    yes_or_no.apply(cells, cross_column)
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
