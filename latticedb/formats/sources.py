"""What the user points at, as rows or pictures."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.disk import naming
from latticedb.formats.folders import SHEET_SUFFIXES, image_files, labelled_pictures
from latticedb.formats.images import IMAGE_SUFFIXES
from latticedb.formats.names import clean_text
from latticedb.formats.notices import Notify, to_stderr
from latticedb.formats.rows import labelled_rows, query_rows
from latticedb.formats.samples import Pictures, Samples
from latticedb.formats.tables import TableSource, open_table
from latticedb.formats.values import Notation


def read_labelled(
    source: TableSource,
    *,
    label: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    class_name: str | None = None,
    features: Collection[str] = (),
    like: Notation | None = None,
    notify: Notify = to_stderr,
) -> Samples:
    """Examples from a table, an image or a folder. `class_name` gives them all one class.

    For a classifier that exists, pass its columns as `features`: none of them is then taken for an
    id or the class, and a table without the `id` column has its rows numbered.
    """
    if class_name is not None and not (class_name := clean_text(class_name)):
        raise InputError("The class has no name. Give it one.")
    if path := _pictures_at(source):
        if label or id or ignore:
            raise InputError(f"{path}: Images have no columns. Drop --label, --id and --ignore.")
        return labelled_pictures(path, class_name, notify)
    with open_table(source, notify, like) as table:
        return labelled_rows(
            table,
            label=label,
            id=id,
            ignore=ignore,
            class_name=class_name,
            features=features,
            notify=notify,
        )


def read_queries(
    source: TableSource,
    *,
    id: str | None = None,
    like: Notation | None = None,
    notify: Notify = to_stderr,
) -> Samples:
    """Images named by their paths, or rows named by the column `id` where the table has it."""
    if path := _pictures_at(source):
        files = tuple(image_files(path, IMAGE_SUFFIXES) if path.is_dir() else [path])
        # As the user typed them, which a Path does not keep: ./a.png is not a.png to a script.
        typed = str(source).rstrip(os.sep)
        names = (os.sep.join([typed, *file.relative_to(path).parts]) for file in files)  # noqa: PTH118
        return Pictures(tuple(names), (None,) * len(files), files)
    with open_table(source, notify, like) as table:
        return query_rows(table, id, notify)


def _pictures_at(source: TableSource) -> Path | None:
    if isinstance(source, pd.DataFrame):
        return None
    path = Path(source)
    with naming(path):
        return path if path.is_dir() or path.suffix.lower() in SHEET_SUFFIXES else None
