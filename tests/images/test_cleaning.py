import cv2
import numpy as np
import pytest
from skimage.filters import threshold_otsu

from latticedb.demo.symbols import draw_symbol
from latticedb.images.cleaning import MAX_SIDE, bounded, coverage, cropped, normalised
from tests.images.scans import SCANS, grainy, padded

WHITE = np.full((100, 120), 255, np.uint8)


def correlation(first, second):
    return np.corrcoef(*(normalised(cropped(each), 32).ravel() for each in (first, second)))[0, 1]


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("name", ["amplifier", "diode", "cooker"])
def test_a_scan_gives_the_ink_of_the_drawing(name, scan):
    drawing = draw_symbol(name)
    assert correlation(drawing, SCANS[scan](drawing)) > 0.85


@pytest.mark.parametrize(
    "image",
    [WHITE, 0 * WHITE, WHITE[:1, :1], grainy(WHITE // 2, 8)],
    ids=["white", "black", "one pixel", "grain"],
)
def test_paper_alone_is_blank(image):
    assert cropped(image) is None


def test_a_large_blank_image_is_blank():
    assert cropped(np.full((900, 700), 255, np.uint8)) is None


def test_ink_is_what_lies_below_otsus_threshold():
    image = grainy(60 + 0.6 * draw_symbol("lamp", stroke=8), 6)
    assert np.mean((coverage(image) > 127) == (image <= threshold_otsu(image))) > 0.99


@pytest.mark.parametrize("tone", [0, 110])
@pytest.mark.parametrize("margin", [4, 40])
def test_a_solid_symbol_is_neither_paper_nor_shadow(tone, margin):
    disc = padded(cv2.circle(np.full((81, 81), 255, np.uint8), (40, 40), 40, tone, -1), margin)
    assert np.array_equal(coverage(disc) > 127, disc < 255)


@pytest.mark.parametrize("paper", [170, 205, 230])
def test_the_halo_of_a_sharpened_solid_is_not_taken_for_light_ink(paper):
    bow_tie = np.array([[1, 2], [1, 19], [36, 2], [36, 19]])
    solid = cv2.fillPoly(np.full((22, 38), paper, np.uint8), [bow_tie], 0)
    sharpened = cv2.addWeighted(solid, 1.5, cv2.GaussianBlur(solid, (0, 0), 1), -0.5, 0)
    assert np.array_equal(coverage(sharpened) > 127, solid == 0)


@pytest.mark.parametrize("side", [400, 401, 402, 403])
def test_reducing_a_crop_favours_none_of_its_edges(side):
    box = cropped(padded(np.pad(np.full((side - 4,) * 2, 255, np.uint8), 2), 20))
    assert box[:, :50].sum() == pytest.approx(box[:, -50:].sum(), rel=0.06)


def test_a_dot_beside_a_symbol_is_kept():
    note = cv2.circle(np.full((120, 160), 255, np.uint8), (60, 60), 40, 0, 3)
    dotted = cv2.circle(note.copy(), (125, 60), 1, 0, -1)
    assert cropped(dotted).shape[1] > cropped(note).shape[1] + 20


def test_a_large_image_is_bounded_once_and_keeps_its_symbol():
    drawing = draw_symbol("pump", 700)
    kept = bounded(255 - padded(drawing, 900))
    assert max(kept.shape) <= MAX_SIDE
    assert bounded(kept) is kept
    assert correlation(kept, drawing) > 0.98


@pytest.mark.parametrize("shape", [(1, 50), (50, 1), (2, 2), (3, 3000), (600, 2)])
def test_any_shape_of_image_can_be_cleaned(shape):
    image = np.full(shape, 255, np.uint8)
    image.flat[: max(1, image.size // 5)] = 0
    assert cropped(image).max() == pytest.approx(1)
