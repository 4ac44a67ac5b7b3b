"""Every trait that is stated of a symbol of known structure is true."""

import cv2
import numpy as np
import pytest
from skimage.morphology import thin

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.images.cleaning import cropped
from latticedb.images.copies import kanungo
from latticedb.symbols.traits import TRAITS, _skeleton, measure_traits

# Read off each drawing's strokes: pieces, enclosed areas, free ends, and then what else is true.
# A free end is None where a solid part or a dot makes it a matter of taste.
# A symbol that is neither clearly compact nor clearly oblong may be called either.
STRUCTURE = {
    "ac-source": (2, 1, 2, "round circle compact half"),
    "amplifier": (1, 1, 3, "triangle compact mirror"),
    "and-gate": (1, 1, 3, "compact oblong mirror"),
    "antenna": (1, 2, 1, "triangle compact oblong mirror"),
    "battery": (4, 0, 10, "compact oblong mirror"),
    "bed": (3, 5, 0, "rectangular rectangle triangle compact oblong"),
    "capacitor": (2, 0, 6, "compact mirror half"),
    "control-valve": (1, 3, 0, "triangle compact mirror"),
    "cooker": (5, 5, 0, "rectangular rectangle circle compact mirror half quarter"),
    "diode": (1, 0, None, "solid triangle oblong mirror"),
    "door": (1, 2, 0, "compact rectangle"),
    "earth": (3, 0, 7, "compact mirror"),
    "fan": (2, 1, None, "solid round circle triangle compact mirror third"),
    "filter": (4, 1, 6, "rectangular rectangle compact mirror half"),
    "fuse": (1, 2, 2, "rectangle oblong mirror half"),
    "gate-valve": (1, 2, 0, "triangle compact oblong mirror half"),
    "inductor": (1, 0, 2, "oblong mirror"),
    "lamp": (1, 4, 0, "round circle compact mirror half quarter"),
    "loudspeaker": (1, 2, 0, "rectangle compact oblong mirror"),
    "pump": (1, 4, 0, "round circle triangle compact mirror third"),
    "resistor": (1, 0, 2, "oblong half"),
    "socket": (1, 0, 5, "compact mirror"),
    "stairs": (1, 5, 0, "rectangular rectangle compact oblong mirror half"),
    "switch": (2, 2, 3, "circle oblong"),
    "table": (5, 5, 0, "circle rectangle compact mirror half quarter"),
    "transformer": (1, 3, 0, "circle compact oblong mirror half"),
}
IF_PRESENT = {
    "round": "round outline",
    "triangular": "triangular outline",
    "rectangular": "rectangular outline",
    "circle": "has a circle",
    "triangle": "has a triangle",
    "rectangle": "has a rectangle",
    "compact": "compact",
    "oblong": "oblong",
    "third": "same after a third of a turn",
    "quarter": "same after a quarter turn",
}


def true_of(name):
    """The traits that may truly be stated of a symbol."""
    pieces, areas, ends, words = STRUCTURE[name]
    words = words.split()
    true = {IF_PRESENT[word] for word in words if word in IF_PRESENT}
    true.add("has a solid part" if "solid" in words else "no solid part")
    true.add("mirror-symmetric" if "mirror" in words else "not mirror-symmetric")
    true.add("same after a half turn" if "half" in words else "changed by a half turn")
    for count, thing, most in (
        (pieces, "piece", 5),
        (areas, "enclosed area", 7),
        (ends, "free end", 7),
    ):
        if count is not None and count >= most:
            true.add(f"{most} or more {thing}s")
        elif count is not None:
            true.add(f"{count or 'no'} {thing}{'s' if count > 1 else ''}")
    return true


def stated(image):
    """The traits that are measured on an image, without those that are unsure."""
    values = zip(TRAITS.values(), measure_traits(cropped(image)), strict=True)
    return {names[int(value)] for names, value in values if not np.isnan(value)}


@pytest.mark.parametrize("name", STRUCTURE)
def test_stated_traits_are_true_at_any_angle_size_and_pen(name):
    for size, angle, stroke in [
        (128, 0, 3),
        (96, 31, 2),
        (200, 117, 3),
        (300, 250, 8),
        (128, 45, 2),
    ]:
        traits = stated(draw_symbol(name, size, angle=angle, stroke=stroke))
        assert traits <= true_of(name), (size, angle)
        assert len(traits) >= 4


@pytest.mark.parametrize("name", STRUCTURE)
def test_a_poor_scan_loses_traits_and_gains_no_false_one(name):
    rng = np.random.default_rng(0)
    for angle in (0, 70, 200):
        assert stated(kanungo(draw_symbol(name, 160, angle=angle), rng)) <= true_of(name), angle


@pytest.mark.parametrize(
    ("corners", "traits"),
    [
        (3, {"triangular outline", "has a triangle", "same after a third of a turn"}),
        (4, {"rectangular outline", "has a rectangle", "same after a quarter turn"}),
        (5, set()),
        (6, {"same after a third of a turn"}),
        (8, {"same after a quarter turn"}),
    ],
)
def test_a_regular_polygon_has_its_own_shape_and_symmetry_only(corners, traits):
    points = 80 + 60 * np.exp(1j * (0.3 + 2 * np.pi * np.arange(corners) / corners)) + 80j
    outline = np.rint(np.column_stack([points.real, points.imag])).astype(np.int32)
    image = cv2.polylines(np.full((160, 160), 255, np.uint8), [outline], True, 0, 3, cv2.LINE_AA)
    half = "changed by a half turn" if corners % 2 else "same after a half turn"
    plain = {"1 piece", "1 enclosed area", "no free end", "no solid part", "compact"}
    assert stated(image) == plain | {"mirror-symmetric", half} | traits


def test_thinning_agrees_with_scikit_image():
    for name in SYMBOLS:
        inked = (draw_symbol(name, angle=20, stroke=5) < 128).view(np.uint8)
        assert np.array_equal(_skeleton(inked), thin(inked)), name
