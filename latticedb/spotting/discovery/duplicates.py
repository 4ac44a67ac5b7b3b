"""Detecting duplicate examples by template matching.

A symbol is mined twice if it is drawn or traced in two ways. Its two classes would then split its
count between them.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.formats.images import read_colours

_LIKE_SIZE = 1.35  # the greatest ratio between the sides of two examples of one symbol
_SHIFT = 2  # pixels by which the smaller may overhang the larger
_BLUR = 0.9  # the Gaussian's sigma in pixels, which hides where a line falls between two of them
# Duplicates differ by no more ink than this anywhere, from 0 to 1, if a pixel's shift is forgiven.
_MOST_INK_DIFFERENCE = 0.3

Ink = NDArray[np.float32]


def normalised_ink(example: bytes) -> Ink:
    """Crop an example to its ink, as each pixel's blurred distance from the paper, from 0 to 1."""
    pixels = np.atleast_3d(read_colours(example)).astype(np.float32)
    depth = np.abs(pixels - pixels[0, 0]).max(axis=2)  # A cut example has a margin of paper.
    blurred = cv2.GaussianBlur(depth, (0, 0), _BLUR)
    x, y, width, height = cv2.boundingRect((depth > depth.max() / 2).view(np.uint8))
    box = blurred[y : y + height, x : x + width]
    return np.asarray(box / max(float(box.max()), 1.0), np.float32)


def are_duplicates(one: Ink, other: Ink) -> bool:
    """Whether the smaller image matches the larger in some quarter turn or mirroring."""
    smaller, larger = sorted([one, other], key=np.size)
    around = np.pad(larger, _SHIFT, mode="edge")
    near = np.ones((3, 3), np.uint8)
    for pose in _poses(smaller):
        is_too_large = np.greater(pose.shape, around.shape).any()
        is_too_small = (larger.shape > _LIKE_SIZE * np.array(pose.shape)).any()
        if is_too_large or is_too_small:
            continue
        _, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(around, pose, cv2.TM_SQDIFF))
        under = around[y : y + pose.shape[0], x : x + pose.shape[1]]
        # Dilation forgives ink that is displaced by one pixel.
        excess = np.maximum(pose - cv2.dilate(under, near), under - cv2.dilate(pose, near))
        if excess.max() <= _MOST_INK_DIFFERENCE:
            return True
    return False


def _poses(image: Ink) -> Iterator[Ink]:
    """Yield the image in its four quarter turns, and then its mirror image in the same."""
    for side in (image, image[::-1]):
        for turns in range(4):
            yield np.ascontiguousarray(np.rot90(side, turns))
