"""The content of a lattice that is no classifier, from a context file or a table.

Tables are left to `tabular`, which imports pandas.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from latticedb.arrays import owners
from latticedb.content import Content
from latticedb.database.client import Client, Revise
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, stacked
from latticedb.formats.contexts import is_context_file, read_context_file
from latticedb.formats.unused_options import refuse_unused_table_options
from latticedb.messages import Notify, some
from latticedb.options import TableOptions

if TYPE_CHECKING:
    from latticedb.formats.tables import TableSource

ContextSource: TypeAlias = "Context | TableSource"


class _NewObjects(NamedTuple):
    """Objects to add. If `numbered`, their names are only their row numbers in the source."""

    names: Sequence[str]
    numbered: bool
    content: Callable[[Content, Sequence[str]], Content]
    """Given a lattice's content and names, it makes the content of just these new objects."""


def first_content(
    source: ContextSource, table: TableOptions, scale: Sequence[str], notify: Notify
) -> Content:
    """The content of a new lattice, read from a context or scaled from a table."""
    if not is_context(source, table):
        from latticedb.database.tabular import table_content

        refuse_unused_table_options([source], table)
        return table_content(source, table, scale, notify)
    if scale or replace(table, encoding=None) != TableOptions():
        raise InputError("A context has no columns. Drop --scale and the options for a table.")
    return Content.of(_context(source, table, notify))


def additions(
    client: Client,
    name: str,
    source: ContextSource,
    table: TableOptions,
    class_name: str | None,
    merge: bool,
) -> tuple[Sequence[str], bool, Revise]:
    """The new objects' names, whether those are mere numbers, and how to put the objects in.

    With `merge`, an object that is there already keeps its attributes besides the new ones.
    """
    refuse_unused_table_options([source], table)
    existing = client.content(name)
    if merge and is_scaled(existing):
        raise InputError("A scaled row has one value in each column, so it can only be replaced.")
    more = _read_more(existing, source, table, class_name, client.notify)

    def revise(
        content: Content, removed: Sequence[str], names: Sequence[str]
    ) -> tuple[Content, bool]:
        if "method" in content.recipe or is_scaled(content) != is_scaled(existing):
            raise InputError(f"{name!r} was replaced meanwhile: run the command again.")
        rest = content.without(removed)
        new = _joined(rest, more.content(rest, names), client.notify)
        if merge:
            new = _merged(content, new, removed)
        return new, False

    return more.names, more.numbered, revise


def agrees_with_recipe(content: Content) -> bool:
    """Whether the stored scales, if there are any, give the content's attributes."""
    if not content.recipe:
        return True
    from latticedb.database.tabular import ContextRecipe

    scales = ContextRecipe.of(content).scales
    return scales is None or scales.attributes == content.attributes


def is_context(source: ContextSource, table: TableOptions) -> bool:
    return isinstance(source, Context) or is_context_file(source, table.shape)


def is_scaled(content: Content) -> bool:
    """Whether the attributes were made from a table's columns by conceptual scaling."""
    return bool(content.recipe.get("scales"))


def _context(source: ContextSource, table: TableOptions, notify: Notify) -> Context:
    return source if isinstance(source, Context) else read_context_file(source, table, notify)


def _read_more(
    existing: Content, source: ContextSource, table: TableOptions, label: str | None, notify: Notify
) -> _NewObjects:
    """Read objects that are to join the lattice whose content is `existing`."""
    if not is_context(source, table):
        from latticedb.database.tabular import more_content, read_more

        objects = read_more(existing, source, table, label, notify)
        return _NewObjects(
            objects.names,
            objects.numbered,
            lambda content, names: more_content(content, objects, names, notify),
        )
    if is_scaled(existing):
        raise InputError("This lattice was scaled from a table. Add a table with its columns.")
    context = _context(source, table, notify)
    numbers = tuple(map(str, range(1, len(context.objects) + 1)))
    # A .dat file has no names for its objects, and a `Context` may have been given none.
    unnamed = isinstance(source, Context) or Path(source).suffix.lower() == ".dat"
    return _NewObjects(
        context.objects,
        unnamed and context.objects == numbers,
        lambda _, names: Content.of(
            Context(context.cells, names, context.attributes), [label] * len(names)
        ),
    )


def _merged(old: Content, new: Content, names: Sequence[str]) -> Content:
    """`new`, in which the named objects also have the attributes that they had in `old`.

    Each keeps its old class too, unless `new` gives it one.
    """
    old_rows = np.array([old.places[name] for name in names], np.int64)
    new_rows = np.array([new.places[name] for name in names], np.int64)
    before = old.context.crosses.take(old_rows)
    after = new.context.crosses
    crosses = Crosses.of_pairs(
        np.concatenate([new_rows[owners(before.offsets)], owners(after.offsets)]),
        np.concatenate([before.members, after.members]),
        after.height,
    )
    examples = list(new.examples)
    for old_row, new_row in zip(old_rows, new_rows, strict=True):
        if examples[new_row].label is None:
            examples[new_row] = old.examples[old_row]
    return replace(new, examples=tuple(examples), cells=crosses.cells(len(new.attributes)))


def _joined(old: Content, more: Content, notify: Notify) -> Content:
    """The old objects followed by the new ones. Attributes that are new are appended."""
    known = set(old.context.attributes)
    new = tuple(a for a in more.attributes if a.name not in known)
    if new:
        notify(f"New attributes: {some([attribute.name for attribute in new])}.")
    attributes = old.attributes + new
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    numbers = np.array([places[a.name] for a in more.attributes], np.int64)
    added = Crosses.of(more.cells).renumbered(numbers)
    return Content(
        old.examples + more.examples,
        attributes,
        stacked([old.cells, added], len(attributes)),
        np.vstack([old.features.reshape(len(old.examples), more.features.shape[1]), more.features]),
        more.recipe or old.recipe,
        old.min_support,
    )
