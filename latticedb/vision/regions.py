"""Random ink points, and the maximally stable region that bounds each (Boumaiza and Tabbone).

Images here are normalised symbols: square, and centred. Points are (x, y) pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from latticedb.arrays import Floats
from latticedb.vision.cleaning import Ink

_INK_LEVEL = 0.4
_BLUR = 1 / 40
"""Of the image's side. A two-tone image has no nested regions; a blurred one has."""
_LEVELS = 24
"""Few enough that each region comes once, not once for every shade of its edge."""


@dataclass(frozen=True, eq=False)
class Ellipses:
    """Ellipse i is `centres[i] + axes[i] @ u`, over all u in the unit disc."""

    centres: Floats
    axes: Floats


def random_points(image: Ink, count: int, seed: int) -> Floats:
    """At most `count` different ink pixels."""
    inked = np.argwhere(image > _INK_LEVEL * image.max())[:, ::-1]
    chosen = np.random.default_rng(seed).permutation(len(inked))[:count]
    return np.asarray(inked[chosen], np.float64)


def stable_regions(image: Ink) -> Ellipses:
    """The strokes, junctions and enclosed spaces whose areas vary least with the threshold."""
    blurred = cv2.GaussianBlur(image, (0, 0), _BLUR * len(image))
    levels = cv2.convertScaleAbs(blurred, alpha=_LEVELS / max(float(blurred.max()), 1e-6))
    finder = cv2.MSER.create(
        delta=2, min_area=image.size // 256, max_area=image.size // 3, max_variation=1.0
    )
    regions = [np.asarray(pixels, np.float64) for pixels in finder.detectRegions(levels)[0]]
    # A region that reaches the border takes its shape from the canvas, not from the symbol.
    return _ellipses([each for each in regions if each.min() > 1 and each.max() < len(image) - 2])


def bounding_axes(points: Floats, regions: Ellipses) -> Floats:
    """The axes of the ellipse in which each point lies deepest; zero if there is no region."""
    if not len(regions.centres):
        return np.zeros((len(points), 2, 2))
    offsets = (points - regions.centres[:, None]) @ np.linalg.inv(regions.axes).mT
    return np.asarray(regions.axes[np.square(offsets).sum(axis=2).argmin(axis=0)])


def _ellipses(regions: list[Floats]) -> Ellipses:
    """The ellipses that have the regions' first and second moments."""
    centres = np.array([pixels.mean(axis=0) for pixels in regions]).reshape(-1, 2)
    spreads = np.array([np.cov(pixels.T, bias=True) for pixels in regions]).reshape(-1, 2, 2)
    variances, directions = np.linalg.eigh(spreads + np.eye(2) / 12)
    return Ellipses(centres, (directions * 2 * np.sqrt(variances)[:, None]) @ directions.mT)
