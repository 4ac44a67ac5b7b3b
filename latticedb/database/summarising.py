"""A classifier, or a labelled lattice, as a short list of rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latticedb.errors import InputError
from latticedb.options import SUMMARY_RULES

if TYPE_CHECKING:
    from latticedb.classify.summary import Summary
    from latticedb.database.connection import Database


def summary(self: Database, name: str, *, limit: int = SUMMARY_RULES) -> Summary:
    """The concepts that say most about the classes, surest first, and the columns that matter.

    Args:
        limit: At most so many rules.
    """
    from latticedb.classify.summary import summarise

    if limit < 1:
        raise InputError("--limit must be 1 or more (limit=).")
    return summarise(self._client.load(name)[1], limit)
