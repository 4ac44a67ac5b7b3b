"""The stamp by which a file shows that LatticeDB wrote it, and so may be written over.

The stamp stands where the format lets readers skip it, such as in a comment. It holds a checksum
of the rest of the file, because editors keep comments, and a file that someone has edited is
theirs. A JSON export needs no stamp, since it begins with the lattice's name.
"""

import hashlib
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

_STAMP = re.compile(rb"Written by LatticeDB [0-9a-f]{16}")
_EXPORT_START = re.compile(rb'\{"application":"latticedb","format":\d+,"name":("(?:[^"\\]|\\.)*"),')
_END_BYTES = 2048
"""A stamp lies within so many bytes of an end of the file. So does an export's longest name."""
_PNG = b"\x89PNG"
_PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk, which must come first
_COCO_START = b'{"info": {'


def with_stamp(content: bytes, lattice: str = "") -> bytes:
    """Add the stamp to the content of a PNG, PDF, TeX, SQL, XML or COCO file.

    An export names its `lattice`, which goes into the checksum.
    """
    digest = hashlib.sha256(f"{lattice}\0".encode())
    digest.update(content)
    text = f"Written by LatticeDB {digest.hexdigest()[:16]}"
    at, stamp = _stamp_in_format(content, text.encode())
    return b"".join([content[:at], stamp, content[at:]])


def is_ours(path: Path, lattice: str = "") -> bool:
    """Whether the file is as `with_stamp` left it, or is a JSON export of `lattice`."""
    with suppress(OSError, ValueError):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_END_BYTES)
            if export := _EXPORT_START.match(start):
                return bool(json.loads(export[1]) == lattice)
            file.seek(max(0, path.stat().st_size - _END_BYTES))
            if found := _STAMP.search(start + file.read(_END_BYTES)):
                file.seek(0)
                content = file.read()
                _, stamp = _stamp_in_format(content, found[0])
                return with_stamp(content.replace(stamp, b"", 1), lattice) == content
    return False


def _stamp_in_format(content: bytes, text: bytes) -> tuple[int, bytes]:
    """Return the stamp's offset in the content, and its text in the format's own syntax."""
    if content.startswith(_PNG):
        data = b"Software\0" + text
        chunk = b"tEXt" + data
        return _PNG_HEADER_BYTES, len(data).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    if content.startswith(b"%PDF"):  # past all that the file's offsets point to
        return content.rindex(b"startxref"), b"%% %b\n" % text
    if content.startswith(b"% "):  # TeX
        return len(content), b"%% %b\n" % text
    if content.startswith(b"-- "):  # SQL
        return 0, b"-- %b\n" % text
    if content.startswith(_COCO_START):
        return len(_COCO_START), b'"contributor": "%b", ' % text
    if content.startswith(b"<"):
        return len(content), b"<!-- %b -->\n" % text
    raise ValueError("The format has no place for a stamp.")
