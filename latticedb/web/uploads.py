"""Files that a client sends. Their names say what to call them, and never what to open."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request, UploadFile
from starlette.datastructures import UploadFile as Part

from latticedb.errors import InputError, LatticeDBError
from latticedb.formats.disk import naming
from latticedb.formats.names import clean_text, unique_names
from latticedb.messages import quoted

_FOLDER_FILES = 20_000  # in one upload; a route that takes `Files` has Starlette's limit of 1,000


def _files(files: list[UploadFile]) -> dict[str, bytes]:
    return _contents([PureWindowsPath(file.filename or "").name for file in files], files)


Files = Annotated[dict[str, bytes], Depends(_files)]
"""The multipart field `files`, by name."""


async def _tree(request: Request) -> dict[str, bytes]:
    async with request.form(max_files=_FOLDER_FILES) as form:
        files = [file for file in form.getlist("files") if isinstance(file, Part)]
        if not files:
            raise InputError("No file came. Choose one.")
        return _contents([file.filename or "" for file in files], files)


Tree = Annotated[dict[str, bytes], Depends(_tree)]
"""The same, by their paths within a folder."""


def _contents(names: Sequence[str], files: Sequence[Part]) -> dict[str, bytes]:
    unique = unique_names([*map(clean_text, names)], lambda _: None)
    return {name: file.file.read() for name, file in zip(unique, files, strict=True)}


@dataclass(frozen=True)
class Folder:
    path: Path

    def hide(self, text: str) -> str:
        """The text with the files named as their sender knows them."""
        return text.replace(f"{self.path}{os.sep}", "").replace(f"{self.path}: ", "")


@contextmanager
def on_disk(files: Mapping[str, bytes]) -> Iterator[Folder]:
    """The files in a private temporary folder, for the readers that take paths."""
    with TemporaryDirectory(prefix="latticedb-") as made:
        folder = Folder(Path(made))
        try:
            for name, content in files.items():
                given = PureWindowsPath(name)
                if given.anchor or ".." in given.parts or "\0" in name:
                    raise InputError(f"{quoted(name)} is no name for a file. Rename it.")
                with naming(path := folder.path / name):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
            yield folder
        except LatticeDBError as error:
            raise type(error)(folder.hide(str(error))) from error
