"""Every signature by name."""

from collections.abc import Callable

from latticedb.arrays import Floats
from latticedb.vision.cleaning import Ink
from latticedb.vision.gradients import gradient_rings
from latticedb.vision.invariants import fourier_mellin_invariants, r_signature, zernike_moments
from latticedb.vision.structure import structural_signature

SIGNATURES: dict[str, Callable[[Ink], Floats]] = {
    "radon": r_signature,
    "zernike": zernike_moments,
    "fourier-mellin": fourier_mellin_invariants,
    "gradients": gradient_rings,
    "structural": structural_signature,
}
"""Each takes a symbol as `normalisation.cropped` gives it, and returns an array of fixed shape.

A vector does not change when the symbol turns. An array of rings × channels × sectors turns
with it, as `gradient_rings` describes.
"""
