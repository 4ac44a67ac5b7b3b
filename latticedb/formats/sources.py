"""What the user points at, as rows or pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from latticedb.formats.images import IMAGE_SUFFIXES
from latticedb.formats.samples import Pictures, Rows, Samples
from latticedb.formats.tables import read_table


def _images(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.suffix.lower() in IMAGE_SUFFIXES]


def read_labelled(
    path: Path | str,
    *,
    label: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    class_name: str | None = None,
    notify: Callable[[str], object] = lambda message: None,
) -> Samples:
    path = Path(path)
    if files := _images(path):
        root = path if path.is_dir() else path.parent
        names = [file.relative_to(root) for file in files]
        labels = [class_name or (n.parts[0] if len(n.parts) > 1 else n.stem) for n in names]
        return Pictures(tuple(n.as_posix() for n in names), tuple(labels), tuple(files))
    frame = read_table(path)
    label = label or ("class" if "class" in frame else frame.columns[-1])
    id = id or ("id" if "id" in frame else None)
    rows = frame.pop(id) if id else map(str, range(1, len(frame) + 1))
    return Rows(tuple(rows), tuple(frame.pop(label)), frame.drop(columns=list(ignore)), id, label)


def read_queries(path: Path | str, *, id: str | None = None) -> Samples:
    if files := _images(Path(path)):
        return Pictures(tuple(map(str, files)), (None,) * len(files), tuple(files))
    frame = read_table(path)
    id = id if id in frame else None
    rows = frame.pop(id) if id else map(str, range(1, len(frame) + 1))
    return Rows(tuple(rows), (None,) * len(frame), frame, id)
