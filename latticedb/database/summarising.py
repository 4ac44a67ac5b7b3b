"""A classifier's model, or a few rules that describe a labelled lattice."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError
from latticedb.options import SUMMARY_RULES

if TYPE_CHECKING:
    from latticedb.tables.summary import Summary


def summary(self: OpenStore, name: str, *, limit: int = SUMMARY_RULES) -> Summary:
    """The model's rules with their points, strongest first, and its scores on held-out rows.

    A lattice with classes but no model of rules gets a short one, learnt on its attributes.

    Args:
        limit: At most so many rules.
    """
    from latticedb.tables.summary import summarise

    if limit < 1:
        raise InputError("--limit must be 1 or more.")
    content = self._client.content(name)
    if "model" in content.recipe:
        content = self._client.classifier(name, 0).content
    return summarise(content, limit)
