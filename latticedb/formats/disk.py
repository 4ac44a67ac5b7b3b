"""Reading and writing whole files, with errors that name the file."""

import os
import re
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

# The likeliest first. Given every code page, the library reads French accents as Baltic ones.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_BINARY = re.compile(r"[\x01-\x06]")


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
    content = bytearray()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):  # a pipe has no size to check beforehand
            content += piece
            check_bytes(len(content), limit)
    if not content:
        raise InputError("The file is empty. Save or export it again.")
    return bytes(content)


def read_text(path: Path, notify: Notify) -> str:
    """The file's text, with every line ending in a line feed. Call it inside `naming`."""
    matches = from_bytes(
        read_bytes(path), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    )
    # The library's own ranking looks for prose, and takes a table's UTF-8 "é" for Korean.
    match = min(
        matches,
        key=lambda m: (m.encoding != "utf_8", m.chaos, _ENCODINGS.index(m.encoding)),
        default=None,
    )
    if match is None or _BINARY.search(str(match), endpos=1000):
        raise InputError("It is not text in a known encoding. Save it as UTF-8.")
    if not match.encoding.startswith("utf"):
        notify(f"Read {path.name} as {match.encoding}. If letters look wrong, save it as UTF-8.")
    # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
    return re.sub("\r\r?\n|\r", "\n", str(match).replace("\0", "").removesuffix("\x1a"))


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
