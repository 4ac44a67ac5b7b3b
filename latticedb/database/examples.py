"""Reading labelled examples from what the user points at: a table, images, or boxes on sheets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.formats.samples import Pictures, Rows, Samples
from latticedb.formats.sources import read_labelled
from latticedb.formats.tables import TableSource
from latticedb.formats.values import Notation
from latticedb.messages import Notify
from latticedb.options import TableOptions
from latticedb.scaling.columns import category_name

ExampleSource: TypeAlias = Samples | TableSource


@dataclass(frozen=True)
class ExampleReader:
    """With `boxes`, the source is sheets to cut them from."""

    table: TableOptions = field(default_factory=TableOptions)
    class_name: str | None = None
    boxes: Path | str | None = None
    features: Sequence[str] = ()
    notation: Notation | None = None
    classes: frozenset[str | None] = frozenset()

    def like(self, content: Content) -> "ExampleReader":
        """For more examples of a classifier's kind."""
        own = Recipe.of(content).settings
        return replace(
            self,
            table=replace(
                self.table, label=self.table.label or own.label, id=self.table.id or own.id
            ),
            features=own.columns,
            notation=own.notation,
            classes=frozenset(example.label for example in content.examples),
        )

    def for_test_of(self, samples: Samples) -> "ExampleReader":
        """For a test set with the columns and the notation of these training examples."""
        if not isinstance(samples, Rows):
            return self
        return ExampleReader(
            replace(self.table, label=samples.label_column, id=samples.id_column, ignore=()),
            features=tuple(samples.frame.columns),
            notation=Notation.of(samples.frame),
            classes=frozenset(samples.labels),
        )

    def read(self, source: ExampleSource, notify: Notify) -> Samples:
        if isinstance(source, Rows | Pictures):
            return source
        if self.boxes is not None:
            from latticedb.spotting.examples import cut_examples

            return cut_examples(source, self.boxes, class_name=self.class_name, notify=notify)
        samples = read_labelled(
            source,
            label=self.table.label,
            id=self.table.id,
            ignore=self.table.ignore,
            class_name=self.class_name,
            features=self.features,
            like=self.notation,
            notify=notify,
        )
        # Programs write 1 as 1.0 once a column has had a gap: that is no new class.
        known = {category_name(label): label for label in sorted(map(str, self.classes))}
        labels = (
            label if label in self.classes else known.get(category_name(str(label)), label)
            for label in samples.labels
        )
        return replace(samples, labels=tuple(labels))


def refuse_serial_numbers(source: Path, samples: Samples, classes: frozenset[str | None]) -> None:
    """Loose images are named for their class, but the 1.png and 2.png of a class folder are not."""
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
