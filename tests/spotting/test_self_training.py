import cv2
import pytest

from latticedb.demo.symbols import draw_symbol
from latticedb.spotting.sheets import Page
from latticedb.spotting.template_matching import SheetSearch
from tests.spotting.drawing import blank, library_spotter, put


def credits(copies):
    """The credit of each lamp on a sheet whose lamps all have a dot that the example lacks."""
    lamp = draw_symbol("lamp")
    cv2.circle(lamp, (len(lamp) // 2, len(lamp) // 2), 9, 0, cv2.FILLED)
    sheet = blank(200, 800)
    for at in range(copies):
        put(sheet, lamp, "lamp", 20 + 150 * at, 30)
    spotter = library_spotter()
    candidates = spotter.candidates(SheetSearch(spotter.bank, Page(sheet)))
    return [one.terms["like sure copies"] for one in candidates if one.log_odds > 0]


def test_sure_copies_excuse_a_difference_that_they_share():
    assert [credit > 0.1 for credit in credits(4)] == [True] * 4


def test_no_place_vouches_for_itself():
    assert credits(1) == [pytest.approx(0, abs=1e-4)]
