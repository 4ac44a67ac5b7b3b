"""The one rule for what a command may write over. Every file that we write goes through it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming, replacing
from latticedb.formats.samples import Pictures
from latticedb.formats.stamps import is_ours

_STORE_ENDINGS = ("", "-journal", "-wal", "-shm")
"""What SQLite adds to a store's name for its own files. It may delete or read any such file."""


@dataclass(frozen=True)
class Outputs:
    """The files that one command writes, and the checks before each is written.

    An existing file is replaced only if its stamp shows that LatticeDB wrote it, if nothing in it
    would be lost, or if `replace` is set. The `store` (given by its address) and the `inputs`
    (files, folders of images or `Pictures`) are never replaced. A command that exports names its
    `lattice`, and then only stamps of that lattice count.
    """

    replace: bool = False
    store: str | None = None
    inputs: Sequence[object] = ()
    lattice: str = ""

    def check(self, path: Path, content: bytes | None = None) -> None:
        """Raise if `path` may not be written. `content` is needed only if it has no stamp."""
        with naming(path):
            # This comes first, since opening and closing the store's file would release our locks.
            if self._belongs_to_store(path):
                raise InputError("It is part of the store, which is never replaced. Name another.")
            if path.is_dir():
                raise InputError("It is a folder. Name a file.")
            if not path.is_file():
                return
            if _identity(path) in self._input_identities:
                raise InputError("It is an input, which is never replaced. Name another file.")
            if self.replace or _loses_nothing(path, content) or is_ours(path, self.lattice):
                return
            what = f"an export of {self.lattice!r}" if self.lattice else "LatticeDB's own output"
            raise InputError(
                f"It exists, and nothing in it shows that it is {what}, unedited. "
                "Write somewhere else, or overwrite it with --replace."
            )

    def prepare(self, paths: Sequence[Path], folder: Path | None = None) -> None:
        """Before the work starts, check all the files that will be stamped, and make `folder`."""
        made = [] if folder is None else [_real(folder), *_real(folder).parents]
        seen = set()
        for path in paths:
            self.check(path)
            if (real := _real(path)) in seen or real in made:
                raise InputError(f"{path}: Two outputs have this name. Give each its own.")
            if not (path.parent.is_dir() or real.parent in made):
                raise InputError(f"{path}: There is no folder {path.parent}. Check the path.")
            seen.add(real)
        if folder is not None:
            with naming(folder):
                folder.mkdir(parents=True, exist_ok=True)

    def write(self, path: Path, content: bytes) -> None:
        """Write a file atomically, after checking again: one may have appeared meanwhile."""
        self.check(path, content)
        with replacing(path) as file:
            file.write(content)

    def _belongs_to_store(self, path: Path) -> bool:
        if self.store is None:
            return False
        store = _real(Path(self.store))
        real = _real(path)
        files = {Path(f"{store}{ending}") for ending in _STORE_ENDINGS}
        if files & {real, *real.parents}:
            return True
        return path.exists() and any(file.exists() and file.samefile(path) for file in files)

    @cached_property
    def _input_identities(self) -> set[tuple[int, int]]:
        return {_identity(file) for file in _files(self.inputs) if file.exists()}


def _files(inputs: Sequence[object]) -> Iterator[Path]:
    from latticedb.formats.images import image_files

    for source in inputs:
        if isinstance(source, Pictures):
            yield from _files(source.images)
        elif isinstance(source, str | os.PathLike):
            with suppress(InputError):  # whoever reads it reports that
                yield from image_files(Path(source))


def _loses_nothing(path: Path, content: bytes | None) -> bool:
    """Whether the file is empty, or already has exactly this content."""
    size = path.stat().st_size
    return not size or (
        content is not None and size == len(content) and path.read_bytes() == content
    )


def _identity(path: Path) -> tuple[int, int]:
    """Return the device and inode, which all links to a file and spellings of its name share."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
