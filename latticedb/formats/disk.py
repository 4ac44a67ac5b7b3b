"""Reading and writing whole files, with errors that name the file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from latticedb.errors import InputError
from latticedb.formats.limits import MAX_FILE_BYTES, check_bytes
from latticedb.formats.notices import Notify

# Given every code page, the detector reads a few French accents as Baltic ones.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
]


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: {cause}. Check the path and its permissions.") from error


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file's content. Call it inside `naming`."""
    check_bytes(path.stat().st_size, limit)
    with path.open("rb") as file:
        # A pipe has no size, so it is read in pieces up to the limit.
        pieces = []
        while piece := file.read(1 << 20):
            pieces.append(piece)
            check_bytes((len(pieces) - 1 << 20) + len(piece), limit)
    if not pieces:
        raise InputError("The file is empty. Save or export it again.")
    return b"".join(pieces)


def read_text(path: Path, notify: Notify) -> str:
    """The file's text, with every line ending in a line feed. Call it inside `naming`."""
    match = from_bytes(
        read_bytes(path), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0\0" in str(match)[:1000].partition("\n")[0]:
        raise InputError("It is not text in a known encoding. Save it as UTF-8.")
    if not match.encoding.startswith("utf"):
        notify(f"Read {path.name} as {match.encoding}. If letters look wrong, save it as UTF-8.")
    return str(match).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path | str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk, or not at all."""
    with naming(path):
        if Path(path).is_char_device() or Path(path).is_fifo():
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.parent / f".latticedb-{secrets.token_hex(8)}.part"
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # a new file, or a file system without modes
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
