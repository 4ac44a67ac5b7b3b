import cv2
import numpy as np
import pytest
from scipy import ndimage, special
from skimage.transform import radon

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.images.cleaning import cropped, normalised
from latticedb.images.gradients import SECTORS, gradient_rings, mirrored
from latticedb.images.invariants import fourier_mellin_invariants, r_signature, zernike_moments
from tests.images.scans import padded

INVARIANTS = [r_signature, zernike_moments, fourier_mellin_invariants]
ALL_SIGNATURES = [*INVARIANTS, gradient_rings]
SOME_SYMBOLS = ["amplifier", "bed", "switch"]


def relative_error(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def on_polar_grid(disc, radii, angles=256):
    """Radii × angles, by interpolation, where the signatures sum over pixels."""
    points = np.outer(radii, np.exp(2j * np.pi * np.arange(angles) / angles)) * len(disc) / 2
    middle = (len(disc) - 1) / 2
    return ndimage.map_coordinates(disc, [middle + points.imag, middle + points.real], order=3)


@pytest.mark.parametrize("name", SOME_SYMBOLS)
def test_r_signature_agrees_with_scikit_images_radon_transform(name):
    symbol = cropped(draw_symbol(name))
    # The signature's pixels and rays are twice as wide, which blurs as this does.
    disc = ndimage.gaussian_filter(normalised(symbol), 1.1)
    energies = np.sum(radon(disc, np.arange(100) * 1.8, circle=False) ** 2, axis=0)
    harmonics = np.abs(np.fft.rfft(energies))
    assert r_signature(symbol).shape == (50,)
    assert relative_error(harmonics[1:] / harmonics[0], r_signature(symbol)) < 0.05


@pytest.mark.parametrize("name", SOME_SYMBOLS)
def test_zernike_moments_agree_with_quadrature_of_jacobi_polynomials(name):
    symbol = cropped(draw_symbol(name))
    radii = (np.arange(200) + 0.5) / 200
    circles = np.fft.fft(on_polar_grid(normalised(symbol), radii))
    moments = []
    for n in [0, *range(2, 13)]:
        for m in range(n % 2, n + 1, 2):
            radial = radii**m * special.eval_jacobi((n - m) // 2, 0, m, 2 * radii**2 - 1)
            moments.append((n + 1) * abs(np.sum(radial * circles[:, m] * radii)))
    assert relative_error(np.array(moments[1:]) / moments[0], zernike_moments(symbol)) < 0.02


def test_zernike_moments_of_a_disc_have_their_closed_form():
    disc = cv2.circle(np.full((301, 301), 255, np.uint8), (150, 150), 140, 0, -1)
    # Twice its radius of gyration is the unit, so r² averages 1/4 on it and 2r² - 1 averages -1/2.
    z20, z22 = zernike_moments(cropped(disc))[:2]
    assert (z20, z22) == pytest.approx((3 / 2, 0), abs=0.02)


@pytest.mark.parametrize("name", SOME_SYMBOLS)
def test_fourier_mellin_invariants_agree_with_quadrature(name):
    symbol = cropped(draw_symbol(name))
    radii = (np.arange(200) + 0.5) / 200
    circles = np.fft.fft(on_polar_grid(normalised(symbol), radii))
    softened = np.hypot(radii, 0.2)
    transform = [
        abs(np.sum(softened ** (0.5 - 2 - 1j * v) * circles[:, k] * radii))
        for k in range(9)
        for v in range(-4 if k else 0, 5)
    ]
    assert (
        relative_error(np.array(transform[1:]) / transform[0], fourier_mellin_invariants(symbol))
        < 0.03
    )


@pytest.mark.parametrize("signature", INVARIANTS)
def test_a_turned_and_scaled_symbol_is_nearest_to_its_model(signature):
    models = np.array([signature(cropped(draw_symbol(name))) for name in SYMBOLS])
    turned = np.array([signature(cropped(draw_symbol(name, 200, angle=37))) for name in SYMBOLS])
    nearest = np.linalg.norm(turned[:, None] - models, axis=2).argmin(axis=1)
    # The R-signature hardly varies among round symbols.
    mistakes = 3 if signature is r_signature else 0
    assert np.count_nonzero(nearest != np.arange(len(SYMBOLS))) <= mistakes


@pytest.mark.parametrize("name", SOME_SYMBOLS)
def test_turning_rolls_the_rings_and_mirroring_reverses_them(name):
    drawing = draw_symbol(name, angle=10)
    rings = gradient_rings(cropped(drawing))
    turned = gradient_rings(cropped(draw_symbol(name, angle=10 + 3 * 360 / SECTORS)))
    assert relative_error(np.roll(rings, -3, axis=2), turned) < 0.1 < relative_error(rings, turned)
    flipped = gradient_rings(cropped(drawing[::-1].copy()))
    assert relative_error(mirrored(rings), flipped) < 0.02 < relative_error(rings, flipped)


@pytest.mark.parametrize("signature", ALL_SIGNATURES)
@pytest.mark.parametrize("radius", [15, 30])
def test_ink_in_the_corners_counts(signature, radius):
    middle = cv2.circle(np.full((128, 128), 255, np.uint8), (64, 64), radius, 0, 5)
    marked = middle.copy()
    marked[np.ix_(*[np.r_[:7, -7:0]] * 2)] = 0
    plain = signature(cropped(middle))
    turned = signature(cropped(np.rot90(middle).copy()))
    assert relative_error(plain, signature(cropped(marked))) > max(
        0.05, 5 * relative_error(plain, turned)
    )


def test_the_disc_holds_ink_that_is_far_from_the_centre():
    image = cv2.circle(np.full((128, 128), 255, np.uint8), (64, 64), 25, 0, -1)
    image[np.ix_(*[np.r_[:6, -6:0]] * 2)] = 0
    disc = normalised(cropped(image))
    y, x = np.indices(disc.shape) - 31.5
    assert ndimage.label((disc > 0.3) & (np.hypot(x, y) <= 32))[1] == 5
    assert disc[np.hypot(x, y) > 32].sum() < 0.005 * disc.sum()


def test_rings_tell_in_which_direction_far_ink_lies():
    def with_marks(*corners):
        image = cv2.circle(np.full((128, 128), 255, np.uint8), (64, 64), 20, 0, 5)
        for corner in corners:
            cv2.circle(image, corner, 3, 0, -1)
        return gradient_rings(cropped(image))[-1].sum(axis=0)

    assert with_marks((4, 4), (124, 124)).argmax() % 8 in {1, 2}
    assert with_marks((4, 124), (124, 4)).argmax() % 8 in {5, 6}


@pytest.mark.parametrize("signature", ALL_SIGNATURES)
@pytest.mark.parametrize("size", [64, 301, 700])
def test_the_canvas_and_the_place_on_it_do_not_matter(signature, size):
    drawing = draw_symbol("amplifier", size)
    for margins in [((0, 1), (0, 1)), ((1, 0), (0, 0)), ((7, 30), (41, 2))]:
        moved = padded(drawing, margins)
        assert relative_error(signature(cropped(drawing)), signature(cropped(moved))) < 0.03


@pytest.mark.parametrize("signature", ALL_SIGNATURES)
@pytest.mark.parametrize("ink", [np.s_[20, 5:55], np.s_[:, 30], np.s_[20, 30]])
def test_a_line_or_a_dot_has_a_signature_like_any_other(signature, ink):
    image = np.full((40, 60), 255, np.uint8)
    image[ink] = 0
    values = signature(cropped(image))
    assert np.isfinite(values).all()
    assert values.shape == signature(cropped(draw_symbol("lamp"))).shape


@pytest.mark.parametrize("signature", ALL_SIGNATURES)
def test_a_signature_does_not_depend_on_memory_alignment(signature):
    drawing = draw_symbol("bed", angle=30)
    # Arrays of growing sizes are kept alive, so that each crop lands at another address.
    ballast = []
    results = set()
    for size in range(40):
        ballast += [cropped(drawing), np.empty(131 * size)]
        results.add(signature(ballast[-2]).tobytes())
    assert len(results) == 1
