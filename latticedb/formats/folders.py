"""Images in folders."""

import os
import re
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming
from latticedb.formats.images import IMAGE_SUFFIXES
from latticedb.formats.marks import is_ours
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.notices import Notify, some
from latticedb.formats.samples import Pictures

SHEET_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
# What file managers, archivers and network drives leave behind.
_LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}


def image_files(path: Path | str, suffixes: frozenset[str] = SHEET_SUFFIXES) -> list[Path]:
    """The file itself, or the images in and below a folder, `2.png` before `10.png`.

    Pictures that we wrote into the folder are results, not sheets, examples or queries.
    """
    with naming(path):
        if not Path(path).is_dir():
            Path(path).stat()
            return [Path(path)]
        files = [file for file in files_below(Path(path)) if file.suffix.lower() in suffixes]
        if not files:
            raise InputError("The folder holds no image. Give one with PNG, JPEG or TIFF files.")
        if not (files := [file for file in files if not is_ours(file)]):
            raise InputError("It holds only pictures that LatticeDB wrote. Give the originals.")
        return files


def labelled_pictures(path: Path, class_name: str | None, notify: Notify) -> Pictures:
    """Images named for their class, in folders named for it, or all of `class_name`."""
    root = path if path.is_dir() else path.parent
    files = image_files(path, IMAGE_SUFFIXES)
    places = [file.relative_to(root) for file in files]
    if class_name is not None:
        # With the class before them, the 1.png of two classes are two names.
        names = [f"{class_name}/{_text(place.as_posix())}" for place in places]
        return Pictures(unique_names(names, notify), (class_name,) * len(files), tuple(files))
    with naming(path):
        places = _one_arrangement(places, notify)
    return Pictures(
        unique_names([_text(place.as_posix()) for place in places], notify),
        tuple(_text(place.parts[0] if place.parent.name else place.stem) for place in places),
        tuple(root / place for place in places),
    )


def _one_arrangement(places: list[Path], notify: Notify) -> list[Path]:
    loose = [place for place in places if not place.parent.name]
    filed = [place for place in places if place.parent.name]
    folders = sorted({place.parts[0] for place in filed})
    if "train" in (lowered := set(map(str.lower, folders))) and lowered <= _SPLITS:
        raise InputError(f"Its folders {some(folders)} are not classes. Give one of them.")
    if not loose or not filed:
        return places
    if len(loose) >= len(folders):
        raise InputError(
            f"It holds both images ({some([p.name for p in loose], 2)}) and folders of images "
            f"({some(folders, 2)}). Give each class a folder, or each class one image."
        )
    notify(f"Passed over images outside the class folders: {some([p.name for p in loose])}.")
    return filed


def files_below(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """All but the litter, at any depth."""
    if (real := folder.resolve()) in above:  # a link that leads back up
        return []
    files = []
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if entry.name.startswith(_LITTER):
            continue
        if entry.is_dir():
            files += files_below(entry, above | {real})
        else:
            files.append(entry)
    return files


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name


def _text(name: str) -> str:
    """A file's name as text that can be stored, whatever bytes the system has for it."""
    return clean_text(os.fsencode(name).decode(errors="replace"))
