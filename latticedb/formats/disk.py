"""Reading and writing whole files, with errors that name the file."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from latticedb.errors import InputError
from latticedb.formats.limits import MAX_FILE_BYTES, check_bytes
from latticedb.messages import Notify

# Only common encodings are tried. Given all, chardet reads a few Spanish accents as Polish ones.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
_WESTERN = "Windows-1252"
_MIN_CONFIDENCE_RATIO = 2
"""Another encoding is believed only with this many times the confidence of Windows-1252."""
_PIECE_BYTES = 1 << 20


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn an `InputError` or `OSError` in the block into one that starts with the file's name."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: {cause}. Check the path and its permissions.") from error


def checked_path(source: Path | str) -> Path | str:
    """Raise if a Python caller passed something other than a path. `Path` would not say what."""
    if not isinstance(source, os.PathLike | str):
        kind = type(source).__name__
        raise InputError(f"This is read from a file's path, not from a value of type {kind}.")
    return source


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file's content. Call it inside `naming`."""
    check_bytes(path.stat().st_size, limit)
    content = bytearray()
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):  # a pipe has no size to check beforehand
            content += piece
            check_bytes(len(content), limit)
    if not content:
        raise InputError("The file is empty. Save or export it again.")
    return bytes(content)


def read_text(path: Path, notify: Notify, encoding: str | None = None) -> str:
    """The file's text, with every line ending in a line feed. Call it inside `naming`."""
    data = read_bytes(path).removesuffix(b"\x1a")  # DOS ends a file with Ctrl-Z
    if encoding is None:
        encoding = _detected_encoding(data)
        if not encoding.lower().startswith(("ascii", "utf")):
            notify(f"Read {path.name} as {encoding}. If letters look wrong, give --encoding.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"It is not {encoding} ({error}). Give its --encoding.") from error
    return re.sub("\r\r?\n|\r", "\n", text.replace("\0", ""))  # some exports pad with NUL


def _detected_encoding(data: bytes) -> str:
    """Detect the encoding with chardet, and raise if Windows-1252 is nearly as likely.

    A few accented letters fit several code pages, so a narrow win over the commonest proves
    nothing.
    """
    import chardet

    best, *others = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data), include_encodings=_ENCODINGS
    )
    if not (encoding := best["encoding"]):
        raise InputError(
            "It is not text in a known encoding, or is full of control characters. "
            "Save it as plain text in UTF-8, or give --encoding."
        )
    for other in others:
        is_close = _MIN_CONFIDENCE_RATIO * other["confidence"] > best["confidence"]
        if other["encoding"] == _WESTERN and is_close:
            raise InputError(
                f"Its letters could be in {_WESTERN} or {encoding}. Say which with --encoding, "
                "or save it in UTF-8."
            )
    return encoding


@contextmanager
def replacing(path: Path | str) -> Iterator[BinaryIO]:
    """Write a file atomically: it replaces `path` only once it is complete and on disk.

    This overwrites without any check. Commands write through `Outputs`, which checks first.
    """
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
