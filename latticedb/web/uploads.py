"""Files that a client uploads. Their names are untrusted, and never choose a file to open."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from typing import Annotated

from fastapi import Depends, Request, UploadFile
from starlette.datastructures import UploadFile as FormFile
from starlette.formparsers import MultiPartParser

from latticedb.errors import InputError, LatticeDBError
from latticedb.formats.disk import naming
from latticedb.formats.names import clean_text, unique_names
from latticedb.messages import quoted
from latticedb.web.guard import MAX_UPLOAD

_FOLDER_FILES = 20_000  # in one upload; a route that takes `Files` has Starlette's limit of 1,000

# By default Starlette moves any upload of more than 1 MB to a temporary file.
MultiPartParser.spool_max_size = MAX_UPLOAD

_folders: set[Path] = set()  # those that hold uploads now
_WRITING = threading.RLock()  # so that no file is written after its folder was removed


def _files(files: list[UploadFile]) -> dict[str, bytes]:
    return _contents([PureWindowsPath(file.filename or "").name for file in files], files)


Files = Annotated[dict[str, bytes], Depends(_files)]
"""The multipart field `files`, by name."""


async def _folder_files(request: Request) -> dict[str, bytes]:
    async with request.form(max_files=_FOLDER_FILES) as form:
        files = [file for file in form.getlist("files") if isinstance(file, FormFile)]
        if not files:
            raise InputError("No file came. Choose one.")
        return _contents([file.filename or "" for file in files], files)


FolderFiles = Annotated[dict[str, bytes], Depends(_folder_files)]
"""The multipart field `files`, by each file's path within the folder that was dropped."""


def _contents(names: Sequence[str], files: Sequence[FormFile]) -> dict[str, bytes]:
    unique = unique_names([*map(clean_text, names)], lambda _: None)
    return {name: file.file.read() for name, file in zip(unique, files, strict=True)}


@dataclass(frozen=True)
class Folder:
    """A temporary folder that holds a request's uploads."""

    path: Path

    def hide(self, text: str) -> str:
        """The text without the temporary folder's path, so that files have their sender's names."""
        return text.replace(f"{self.path}{os.sep}", "").replace(f"{self.path}: ", "")


@contextmanager
def on_disk(files: Mapping[str, bytes]) -> Iterator[Folder]:
    """The files in a private temporary folder, for the readers that take paths."""
    with _WRITING:
        folder = Folder(Path(mkdtemp(prefix="latticedb-")))
        _folders.add(folder.path)
    try:
        for name, content in files.items():
            given = PureWindowsPath(name)
            if given.anchor or ".." in given.parts or "\0" in name:
                raise InputError(f"{quoted(name)} is no name for a file. Rename it.")
            with _WRITING, naming(path := folder.path / name):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        yield folder
    except LatticeDBError as error:
        raise type(error)(folder.hide(str(error))) from error
    finally:
        shutil.rmtree(folder.path, ignore_errors=True)
        _folders.discard(folder.path)


@contextmanager
def none_on_disk() -> Iterator[None]:
    """Remove every folder of uploads, and let none be written within. For a server that stops."""
    with _WRITING:
        for folder in [*_folders]:
            shutil.rmtree(folder, ignore_errors=True)
        yield
