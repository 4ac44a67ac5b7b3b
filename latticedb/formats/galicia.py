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
    _, *parts = _HEADING.split(text)
    if [part.lower() for part in parts[::2]] != ["lattice", "objects", "attributes", "relation"]:
        raise InputError(
            "It is not in Galicia's format, which has the parts [Lattice], [Objects], "
            "[Attributes] and [relation]. Save it again."
        )
    counts, objects, attributes = (
        [*filter(None, map(clean_text, part.split("\n")))] for part in parts[1:6:2]
    )
    check_context(len(objects), len(attributes))
    rows = ["".join(line.split()) for line in parts[7].split("\n") if line.strip()]
    shape = len(objects), len(attributes)
    if counts != list(map(str, shape)) or len(rows) != (shape[0] if attributes else 0):
        raise InputError(
            f"It names {shape[0]} objects and {shape[1]} attributes, which its counts or its "
            f"{len(rows)} rows do not match. Correct them."
        )
    for name, row in zip(objects, rows, strict=False):
        if len(row) != len(attributes) or row.strip("01"):
            raise InputError(f"The row of {name!r} is not {shape[1]} times 0 or 1. Correct it.")
    matrix = np.frombuffer("".join(rows).encode(), np.uint8).reshape(shape) == ord("1")
    return Context(matrix, unique_names(objects, notify), unique_names(attributes, notify))
