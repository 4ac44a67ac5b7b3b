"""A minimum support as users give it."""

import re
from fractions import Fraction
from math import ceil

from latticedb.errors import InputError

_SUPPORT = re.compile(r"(?P<count>[0-9]{1,15})|(?P<percent>[0-9]{0,3}\.?[0-9]{1,15}) ?%")


def support_count(given: int | str, objects: int) -> int:
    """A count, or a percentage of the objects rounded up."""
    match = _SUPPORT.fullmatch(str(given).strip())
    if not match or Fraction(match["percent"] or 0) > 100:
        raise InputError(
            f"A minimum support is a count such as 20, or a share such as 10%: not {given!r}."
        )
    return int(match["count"] or ceil(Fraction(match["percent"]) * objects / 100))
