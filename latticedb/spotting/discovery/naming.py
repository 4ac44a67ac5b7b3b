"""Naming discovered classes after the rows of a legend, by spotting the legend's symbols."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from latticedb.options import Size
from latticedb.spotting.boxes import Box, Hit, overlaps
from latticedb.spotting.sheets import Page
from latticedb.spotting.spotter import Spotter

_SAME_PLACE = 0.35  # intersection over union; a legend and a plan may draw leads of other lengths
_MOSTLY = 0.5  # share of a class's copies on which a row's symbol must be found

# A search at any size finds more chance matches, so its tests are stricter.
_SAME_BOX = 0.7  # intersection over union
_TOO_BARE = 0.8  # the bareness of an empty box or circle, which only its size tells from others

Key = TypeVar("Key")


def match_legend_rows(
    page: Page, legend: Spotter, places: Mapping[Key, Sequence[Box]]
) -> dict[Key, str]:
    """Name classes by spotting the legend's symbols on a page, where the classes were found.

    `legend` has a class for each row. `places` gives each class's boxes on this page, with its
    clearest copy first. A class that matches no row is left out of the result.
    """
    hits = legend.spot(page)
    rows = {
        key: _row_found_on(boxes, hits) or _row_at_another_size(page, legend, boxes[0])
        for key, boxes in places.items()
    }
    return {key: row for key, row in rows.items() if row}


def _row_found_on(boxes: Sequence[Box], hits: Sequence[Hit]) -> str | None:
    """Return the row whose hits cover at least half of the boxes, if there is one."""
    if not hits:
        return None
    shares = overlaps(boxes, [hit.box for hit in hits])
    votes = Counter(hits[own.argmax()].label for own in shares if own.max() >= _SAME_PLACE)
    return next((row for row, n in votes.most_common(1) if n >= _MOSTLY * len(boxes)), None)


def _row_at_another_size(page: Page, legend: Spotter, box: Box) -> str | None:
    """Search around one box for the legend's symbols at any size, and return the row that fits.

    A plan may draw one row's symbol at several sizes, such as a main board and a small one.
    """
    margin = max(box.x1 - box.x0, box.y1 - box.y0) // 2
    window = Box(box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin)
    window = window.within(page.shape)
    left, top, _, _ = window
    own = Box(box.x0 - left, box.y0 - top, box.x1 - left, box.y1 - top)
    distinctive = {one.label for one in legend.bank.templates if one.bareness < _TOO_BARE}
    for hit in legend.spot(page.part(window), size=Size.ANY):
        if hit.label in distinctive and overlaps([own], [hit.box])[0, 0] >= _SAME_BOX:
            return hit.label
    return None
