"""Every copy on a crowded sheet is counted, or else the sheet is refused."""

import numpy as np
import pytest

from latticedb.errors import LimitError
from latticedb.messages import silent
from latticedb.spotting.proposing.edge_search import EdgeSearch
from latticedb.spotting.proposing.pixel_search import PixelSearch
from latticedb.spotting.proposing.stroke_search import StrokeSearch
from tests.spotting.plans import PIXELS, Plan, taught

FLAG = "-3 -3 m 3 -3 l -3 3 l s -3 -3 m 0 0 l S"
PITCH = 9  # points from one copy to the next


def field_of_flags(columns, rows):
    """A page with a grid of copies, and a spotter that was taught the first."""
    plan = Plan(size=(PITCH * (columns + 1), PITCH * (rows + 1)))
    for column, row in np.ndindex(columns, rows):
        plan.put(FLAG, "flag", PITCH * (column + 1), PITCH * (row + 1), radius=3)
    page = plan.page()
    return page, taught(page, plan.truth[:1])


@pytest.fixture(scope="module")
def large_field():
    return field_of_flags(205, 30)


def by_strokes(page, bank):
    return StrokeSearch(page.strokes, bank).proposals(bank.templates[0], 1, 1)


def by_edges(page, bank):
    search = EdgeSearch(page.colours, False, page.strokes, np.empty((0, 4)), bank)
    return search.proposals(bank.templates[0], 1)


def by_pixels(page, bank):
    return PixelSearch.of(bank, page.pixels, ()).proposals({}, {bank.templates[0]: 1.0}, silent)


@pytest.mark.parametrize("search", [by_strokes, by_edges, by_pixels])
def test_each_search_proposes_every_one_of_thousands_of_copies(large_field, search):
    page, spotter = large_field
    centres = np.array([one.pose[:, 2] for one in search(page, spotter.bank)])
    cells = np.rint(centres / (PITCH * PIXELS))
    assert len(np.unique(cells, axis=0)) == 205 * 30


@pytest.mark.parametrize("search", [by_strokes, by_edges, by_pixels])
def test_each_search_refuses_more_places_than_the_limit(search, monkeypatch):
    page, spotter = field_of_flags(6, 5)
    monkeypatch.setattr("latticedb.spotting.proposing.crowding.MOST_ON_A_SHEET", 29)
    with pytest.raises(LimitError, match="'flag' fits in over 29 places on the sheet"):
        search(page, spotter.bank)


def test_poses_with_one_centre_are_one_place_for_the_search_of_strokes(monkeypatch):
    page, spotter = field_of_flags(6, 5)
    poses = len(by_strokes(page, spotter.bank))
    monkeypatch.setattr("latticedb.spotting.proposing.crowding.MOST_ON_A_SHEET", poses - 1)
    assert len(by_strokes(page, spotter.bank)) == poses
