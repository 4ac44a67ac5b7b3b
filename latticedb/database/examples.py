"""Reading labelled examples from what the user points at: a table, images, or boxes on sheets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TypeAlias

from latticedb.arrays import Floats
from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.samples import Pictures, Rows, Samples
from latticedb.formats.sources import read_labelled, read_queries
from latticedb.formats.tables import ExampleValues, TableSource
from latticedb.formats.values import Notation
from latticedb.messages import Notify, quoted, some
from latticedb.options import Shape, TableOptions, given_options, option_names
from latticedb.scaling.columns import Column, parse_numbers, spellings

ExampleSource: TypeAlias = Samples | TableSource

_MOST_HINTS = 3
"""Unseen categories of one column for which a likely spelling is sought."""


@dataclass(frozen=True)
class ExampleReader:
    """Reads examples and queries from tables, images or sheets.

    `class_name` is the class of all that is read. With `boxes`, the source is sheets, and the
    examples are cut from them. `group` and `time` name columns for cross-validation.

    `notation`, `classes`, `columns` and `examples` describe what a classifier was trained on, so
    that later files are read in the same way. `like` fills them in.
    """

    table: TableOptions = field(default_factory=TableOptions)
    class_name: str | None = None
    boxes: Path | str | None = None
    group: str | None = None
    time: str | None = None
    notation: Notation | None = None
    classes: frozenset[str | None] = frozenset()
    columns: tuple[Column, ...] = ()
    examples: ExampleValues | None = field(default=None, compare=False)

    def like(self, content: Content) -> "ExampleReader":
        """A reader of queries, or of more examples, for the classifier with this content."""
        recipe = Recipe.of(content)
        return self.like_recipe(recipe, content.classes, content.features)

    def like_recipe(
        self, recipe: Recipe, classes: Sequence[str], values: Floats
    ) -> "ExampleReader":
        """As `like`, but from a recipe, for a caller that has not loaded the examples.

        `values` has a row for each example and a column for each feature. A few rows with the same
        range and median will do as well.
        """
        trained = recipe.settings
        columns = recipe.reader.columns if trained.kind == "table" else ()
        label = self.table.label or trained.label
        return replace(
            self,
            table=replace(self.table, label=label, id=self.table.id or trained.id),
            notation=recipe.notation,
            classes=frozenset(classes),
            columns=columns,
            examples={
                column.name: values[:, at]
                for at, column in enumerate(columns)
                if column.categories is None
            },
        )

    def for_test_of(self, samples: Samples) -> "ExampleReader":
        """A reader of a test set that has the columns and notation of these examples."""
        if not isinstance(samples, Rows):
            return self
        return ExampleReader(
            replace(self.table, label=samples.label_column, id=samples.id_column, ignore=()),
            notation=samples.notation if samples.notation.columns else None,
            classes=frozenset(samples.labels),
            examples={
                name: parse_numbers(samples.frame[name])
                for name, column_notation in samples.notation.columns.items()
                if column_notation.kind == "number"
            },
        )

    def read(self, source: ExampleSource, notify: Notify) -> Samples:
        """Labelled examples, with the different spellings of a class made one."""
        if self.table.shape not in {None, Shape.TABLE}:
            raise InputError(f"A classifier learns from a table. Drop --shape {self.table.shape}.")
        if isinstance(source, Rows | Pictures):
            if self.group or self.time:
                raise InputError("group= and time= name columns. Give a table's path or frame.")
            return source
        if self.boxes is not None:
            if unused := given_options(self.table):
                raise InputError(f"For sheets, there is no use for {option_names(unused)}.")
            from latticedb.spotting.cutting import cut_examples

            return cut_examples(source, self.boxes, class_name=self.class_name, notify=notify)
        classes = [label for label in self.classes if label is not None]
        samples = read_labelled(
            source,
            self.table,
            class_name=self.class_name,
            like=self.notation,
            classes=classes,
            group=self.group,
            time=self.time,
            examples=self.examples,
            notify=notify,
        )
        # Spreadsheets rewrite 01 as 1, so such labels in a table are one class. Folders named 01
        # and 1 were made on purpose, so a new classifier of images keeps them apart.
        if not isinstance(samples, Rows) and not classes:
            return samples
        names = spellings(map(str, samples.labels), classes)
        return replace(samples, labels=tuple(names[str(label)] for label in samples.labels))

    def queries(self, source: TableSource, notify: Notify) -> Samples:
        """Rows or images to classify. Categories that no example has are reported."""
        samples = read_queries(
            source, self.table, like=self.notation, examples=self.examples, notify=notify
        )
        if isinstance(samples, Rows):
            for column in self.columns:
                _report_unseen_categories(column, samples, notify)
        return samples


def _report_unseen_categories(column: Column, queries: Rows, notify: Notify) -> None:
    """Report the column's categories that no example has, since they are often typing errors."""
    if column.categories is None or not (name := find_column(queries.frame.columns, column.name)):
        return
    known = set(column.categories)
    names = spellings(queries.frame[name].dropna().unique().tolist(), known)
    if not (unseen := sorted(text for text, spelt in names.items() if spelt not in known)):
        return
    hints = [
        f" Is {quoted(text)} meant to be {quoted(close)}?"
        for text in unseen[:_MOST_HINTS]
        for close in get_close_matches(text, column.categories, n=1)
    ]
    notify(
        f"No example has {some(unseen)} in column {quoted(name)}, so that counts as none of its "
        f"known values.{''.join(hints)}"
    )


def refuse_serial_numbers(source: Path, samples: Samples, classes: frozenset[str | None]) -> None:
    """Refuse images that would each become a class named for its serial number.

    A loose image takes its class from its file name. That is wrong for files such as 1.png and
    2.png, which have probably been picked from one class's folder.
    """
    if isinstance(samples, Rows) or "/" in samples.names[0] or classes & set(samples.labels):
        return
    folder = (source if source.is_dir() else source.parent).absolute().name
    if folder in classes or all(str(label).isdecimal() for label in samples.labels):
        raise InputError(
            f"{source}: Each image would be a class named for its file, such as "
            f"{samples.labels[0]!r}. Say which class they are with --class."
        )


def agrees_with_recipe(content: Content) -> bool:
    """Whether the recipe gives these examples the attributes that they have."""
    try:
        expected = Recipe.of(content).content(content.examples, content.features)
    except (ValueError, LookupError, TypeError):
        return False
    return expected.attributes == content.attributes and bool(
        (expected.incidence == content.incidence).all()
    )
