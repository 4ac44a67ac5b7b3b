"""Users' work on a lattice that is no example, such as reviews: JSON values under keys.

Notes stand beside the content, so that writing one makes no client load the lattice again.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from latticedb.store.protocol import NoteRow
from latticedb.store.rows import as_json, checksum, damaged


def note_rows(notes: Mapping[str, Any]) -> list[NoteRow]:
    texts = ((key, as_json(value)) for key, value in notes.items())
    return [(key, text, checksum([[key, text]])) for key, text in texts]


def notes_of(name: str, rows: Iterable[NoteRow]) -> dict[str, Any]:
    """In order of key. `name` is their lattice's."""
    notes = {}
    for key, text, stored in rows:
        if checksum([[key, text]]) != stored:
            raise damaged(name, f"its note {key!r} does not match its checksum")
        notes[key] = msgspec.json.decode(text)
    return dict(sorted(notes.items()))
