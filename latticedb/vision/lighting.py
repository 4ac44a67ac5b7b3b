"""Take gradients, vignettes and shadows out of the paper."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage

from latticedb.arrays import Floats, Grey

_GRID = 12
_SIDE = 256
# Shares of the brightest paper: below the first is always ink, above the second is in full light.
_INK, _LIT = 0.3, 0.9
_CONTRAST = 20


def evenly_lit(image: Grey, *, shadows: bool = True) -> Grey:
    """The image divided by the brightness of its lighter tone. An even one is left as it is."""
    sample = cv2.resize(image, (4 * _GRID, 4 * _GRID), interpolation=cv2.INTER_NEAREST_EXACT)
    # The second lightest of each 16 samples: paper, and not a speck of salt.
    blocks = sample.reshape(_GRID, 4, _GRID, 4).swapaxes(1, 2).reshape(-1, 16)
    light = np.sort(blocks)[:, -2].astype(float)
    if _is_even(light.reshape(_GRID, _GRID)):
        return image
    surface = _surface(light, int(sample.min()))
    lighting = _resized(_with_shadows(surface, image) if shadows else surface, *image.shape[::-1])
    return np.asarray(cv2.divide(image, lighting, scale=light.max()), np.uint8)


def _is_even(light: Floats) -> bool:
    """A stroke darkens a block and its halo lightens one, so neighbours must agree."""
    ink, around = _INK * light.max(), np.ones((3, 3), np.uint8)
    paper = np.sort(light[light >= ink])
    usual = paper[len(paper) // 2]
    lightest, darkest = cv2.dilate(light, around), cv2.erode(light, around)
    off = ((lightest < 0.96 * usual) & (lightest >= ink)) | (darkest > 1.04 * usual)
    return bool(np.count_nonzero(off) <= 0.03 * len(paper))


def _surface(light: Floats, darkest: int) -> Grey:
    """A cubic through the blocks that are paper: those that do not lie far below it."""
    terms, top = _cubic_terms(), light.max()
    # Without the second bound, a solid symbol in a light colour would pass for paper.
    paper = light > max(_INK * top, min(darkest + _CONTRAST, _LIT * top))
    for _ in range(4):
        known = terms[paper]
        # The small ridge keeps the surface level where it has no paper to follow.
        normal = known.T @ known + 0.01 * np.eye(terms.shape[1])
        surface = top + terms @ np.linalg.solve(normal, known.T @ (light[paper] - top))
        paper = light > np.maximum(_LIT * surface, 0.15 * top)
    return np.asarray(np.clip(surface, 0.25 * top + 1, 255).reshape(_GRID, -1), np.uint8)


def _with_shadows(surface: Grey, image: Grey) -> Grey:
    """The surface, lowered in broad dark areas that reach the border and are lighter than ink."""
    side = min(max(image.shape), _SIDE)
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    surface = _resized(surface, side, side)
    # Carried on past the border, the tip of a shadow is as broad as the rest of it.
    widest = side // 5 | 1
    framed = cv2.copyMakeBorder(small, widest, widest, widest, widest, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((widest, widest), np.uint8))
    paper = closed[widest:-widest, widest:-widest]
    shaded = paper > max(1.5 * small.min() + _CONTRAST, _INK * paper.max())
    if (shaded & (paper < _LIT * surface)).any():
        shaded &= ~ndimage.binary_fill_holes(paper >= _LIT * surface)
        return np.asarray(np.where(shaded, paper, surface), np.uint8)
    return surface


def _resized(image: Grey, width: int, height: int) -> Grey:
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


@cache
def _cubic_terms() -> Floats:
    y, x = np.mgrid[-1 : 1 : _GRID * 1j, -1 : 1 : _GRID * 1j].reshape(2, -1)
    return np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)])
