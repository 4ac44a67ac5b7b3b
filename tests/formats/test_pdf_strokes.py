import math
from contextlib import closing

import numpy as np
import pytest
from pypdfium2 import PdfDocument

from latticedb import compiled
from latticedb.formats.images import read_page
from latticedb.formats.pdf_reading import strokes
from latticedb.formats.pdf_reading.objects import page_objects
from latticedb.formats.pdf_reading.rendering import pixel_matrix
from tests.formats.test_pdf import BOX, pdf, stream

PIXELS = 300 / 72
CIRCLE = (
    "46 18 m 46 23.52 41.52 28 36 28 c 30.48 28 26 23.52 26 18 c "
    "26 12.48 30.48 8 36 8 c 41.52 8 46 12.48 46 18 c S"
)


def strokes_of(content):
    """They are read in this process, so that a test can choose the kernels' tier."""
    pixels = read_page(content, 0)
    with closing(PdfDocument(content)) as document, closing(document[0]) as page:
        objects = page_objects(page, pixel_matrix(page, *pixels.shape[::-1]))
        return strokes.visible_strokes(strokes.all_strokes(objects), pixels)


@pytest.mark.parametrize("steps", [0, math.inf], ids=["compiled", "plain"])
def test_strokes_have_their_geometry_and_their_pens(monkeypatch, steps):
    monkeypatch.setattr(compiled, "LOADING_SECONDS", steps)
    monkeypatch.setattr(compiled, "REPAID_SHARE", steps)
    found = strokes_of(pdf(f"1 0 0 RG 0.48 w {CIRCLE} 6 6 m 6 30 l S 0 0 1 rg 54 6 12 6 re f"))
    np.testing.assert_allclose(found.centres / PIXELS, [[36, 18], [6, 18], [60, 27]], atol=0.01)
    np.testing.assert_allclose(found.lengths / PIXELS, [20 * math.pi, 24, 36], rtol=0.01)
    np.testing.assert_allclose(found.radii[:2] / PIXELS, [10, 24 / 12**0.5], rtol=0.02)
    np.testing.assert_allclose(found.widths, [2, 2, 0], atol=0.01)
    assert found.colours.tolist() == [[255, 0, 0], [255, 0, 0], [0, 0, 255]]
    assert found.filled.tolist() == [False, False, True]


def test_a_form_in_a_form_is_placed_on_a_turned_page():
    def form(content, matrix):
        inner = "/Resources<</XObject<</B 6 0 R>>>>"
        return stream(content, f"/Subtype/Form/BBox[0 0 99 99]/Matrix[{matrix}]{inner}")

    forms = [form("1 0 0 1 3 0 cm /B Do", "2 0 0 2 0 0"), form("1 1 m 7 1 l S", "1 0 0 1 0 2")]
    page = f"{BOX}/Rotate 90/Resources<</XObject<</A 5 0 R>>>>"
    found = strokes_of(pdf("1 0 0 1 10 0 cm /A Do", page, more=forms))
    np.testing.assert_allclose(found.points / PIXELS, [[6, 18], [6, 30]], atol=0.01)


@pytest.mark.parametrize(
    "hidden",
    [
        f"/OC /a BDC {CIRCLE} EMC",
        f"q 0 0 1 1 re W n {CIRCLE} Q",
        f"{CIRCLE} 1 g 20 0 40 36 re f",
        f"q 1 0 0 1 500 0 cm {CIRCLE} Q",
    ],
    ids=["a layer that is off", "clipped", "painted over", "off the page"],
)
def test_what_cannot_be_seen_is_left_out(hidden):
    page = f"{BOX}/Resources<</Properties<</a 5 0 R>>>>"
    layers = "/OCProperties<</OCGs[5 0 R]/D<</OFF[5 0 R]>>>>"
    found = strokes_of(pdf(f"6 6 m 6 30 l S {hidden}", page, layers, ["<</Type/OCG/Name(a)>>"]))
    assert len(found) == 1


def test_a_page_past_the_limit_has_no_strokes(monkeypatch):
    monkeypatch.setattr(strokes, "MAX_POINTS", 5)
    assert strokes_of(pdf(CIRCLE)).centres.shape == (0, 2)
