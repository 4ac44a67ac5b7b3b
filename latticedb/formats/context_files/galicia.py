"""Galicia's simple format (.slf): two counts, the names, then rows of 1 and 0."""

import re

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.limits import check_context
from latticedb.formats.names import clean_text, unique_names
from latticedb.messages import Notify

_HEADING = re.compile(r"(?im)^[ \t]*\[(lattice|objects|attributes|relation)\][ \t]*$")


def read_galicia(text: str, notify: Notify) -> Context:
    """Parse the text of a .slf file."""
    _, *parts = _HEADING.split(text)
    headings = [heading.lower() for heading in parts[::2]]
    if headings != ["lattice", "objects", "attributes", "relation"]:
        raise InputError(
            "It is not in Galicia's format, which has the parts [Lattice], [Objects], "
            "[Attributes] and [relation]. Save it again."
        )
    counts_text, objects_text, attributes_text, relation_text = parts[1::2]
    objects = _filled_lines(objects_text)
    attributes = _filled_lines(attributes_text)
    check_context(len(objects), len(attributes))
    rows = ["".join(line.split()) for line in relation_text.split("\n") if line.strip()]
    shape = (len(objects), len(attributes))
    expected_rows = len(objects) if attributes else 0
    if _filled_lines(counts_text) != list(map(str, shape)) or len(rows) != expected_rows:
        raise InputError(
            f"It names {shape[0]} objects and {shape[1]} attributes, which its counts or its "
            f"{len(rows)} rows do not match. Correct them."
        )
    for name, row in zip(objects, rows, strict=False):
        if len(row) != len(attributes) or row.strip("01"):
            raise InputError(f"The row of {name!r} is not {shape[1]} times 0 or 1. Correct it.")
    matrix = np.frombuffer("".join(rows).encode(), np.uint8).reshape(shape) == ord("1")
    return Context(matrix, unique_names(objects, notify), unique_names(attributes, notify))


def _filled_lines(text: str) -> list[str]:
    return list(filter(None, map(clean_text, text.split("\n"))))
