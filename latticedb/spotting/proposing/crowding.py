"""The limit on the number of places at which one example may fit.

No search drops places to save time, since the count would then be too low with nothing to show it.
An example that fits in more places than can be compared makes the search refuse the sheet.
"""

from latticedb.errors import LimitError

# Places of one example in one search. Each is then compared, which takes time and memory.
MOST_ON_A_SHEET = 50_000
# The same on one tile of the pixel search, where real sheets give some hundreds. A dense pattern
# is thus refused in seconds, and not after the whole sheet has been searched.
MOST_ON_A_TILE = 12_000


class CrowdedError(LimitError):
    """An example of the class `label` fits in too many places to be counted."""

    def __init__(self, label: str, limit: int, where: str) -> None:
        super().__init__(label, limit, where)
        self.label = label
        self._limit = limit
        self._where = where

    def __str__(self) -> str:
        return (
            f"An example of {self.label!r} fits in over {self._limit:,} places on {self._where}, "
            "which is too many to count. Plot the sheet without its hatching or pattern, "
            "or box more of the symbol."
        )


def refuse_if_crowded(label: str, places: int, *, on_one_tile: bool = False) -> None:
    """Raise `CrowdedError` if an example of this class fits in more places than the limit."""
    limit = MOST_ON_A_TILE if on_one_tile else MOST_ON_A_SHEET
    if places > limit:
        raise CrowdedError(label, limit, "one part of the sheet" if on_one_tile else "the sheet")
