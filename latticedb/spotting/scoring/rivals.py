"""Pairwise discrimination of look-alike classes, by projection on their examples' difference.

Both examples are laid on the place, each at its own pose. The place is then projected on their
difference, so that what they have in common does not count. If their shapes are the same, their
colours and sizes are projected in the same way.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.options import NEGATIVE
from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.raster.patches import blurred, grown, unshared
from latticedb.spotting.scoring.appearance import Appearance
from latticedb.spotting.scoring.comparing import Comparison

_NOISE = 0.1  # the difference of tone that two renderings of one line may show
_SAME_SHAPE = 0.01  # share of the ink; two shapes that differ by less are one
_FINE_DETAIL = 0.15  # the weight of a difference that shifting a line by a pixel would explain
# Colours and sizes are weighed in pixels of full contrast.
_COLOUR_WEIGHT = 10.0  # for a unit of the squared distance between two tints
_SIZE_WEIGHT = 50.0  # for a unit of the squared logarithm of the ratio of two sizes
_SAME_SIZE_PIXELS = 2.5  # two sizes that differ by less cannot be told apart
_NO_DIFFERENCE = 0.05  # added to the projection, so that identical examples give a leaning of 0.5
_LEAST_NEGATIVE_DIFFERENCE = 1.0  # a closer negative example would rule out true symbols too
# A map between patches is rounded to these, which moves no pixel by more than a twentieth of one.
_POSE_STEPS = np.array([2**-12, 2**-12, 2**-5])


class RivalComparison(NamedTuple):
    """How a place stands between its own example and the example of another class."""

    leaning: float
    """From 0 if the place is like this example where the two differ, to 1 if like the rival."""
    by_writing: bool
    """Whether two classes differ in nothing but their writing."""


class _Discriminant(NamedTuple):
    """A linear discriminant between two examples, on patches in the frame of the first."""

    weights: Tones
    """The weights that project a patch on their difference."""
    separation: float
    """The projection of the second example, when that of the first is 0."""
    bias: float
    """What the weights give for the first example."""
    is_same_shape: bool
    is_only_writing: bool


def compare_with_rival(
    own: Comparison, patch: Tones, rival: Comparison, our_size_error: float, their_size_error: float
) -> RivalComparison | None:
    """Which of two examples a place resembles more, where they differ.

    `patch` is the place's patch, in the frame of `own`. Each error is the logarithm of the size
    found over the size expected. The result is None if the rival is a negative example that cannot
    be told from our example.
    """
    to_rival = (rival.to_patch @ own.to_sheet)[:2]
    steps = np.rint(to_rival / _POSE_STEPS).astype(np.int64).tobytes()
    discriminant = _discriminant(
        own.appearance, own.writing_index, rival.appearance, rival.writing_index, steps
    )
    # The place's position between the two examples is projection / separation.
    separation = discriminant.separation
    projection = float(np.vdot(discriminant.weights, patch)) - discriminant.bias

    our_example = own.proposal.template
    their_example = rival.proposal.template
    if discriminant.is_same_shape:
        if own.is_in_colour:
            between = their_example.tint - our_example.tint
            separation += _COLOUR_WEIGHT * float(between @ between)
            projection += _COLOUR_WEIGHT * float(between @ (own.tint - our_example.tint))
        if abs(our_size_error - their_size_error) * own.proposal.size > _SAME_SIZE_PIXELS:
            separation += _SIZE_WEIGHT * (our_size_error - their_size_error) ** 2
            projection += _SIZE_WEIGHT * (our_size_error - their_size_error) * our_size_error

    is_negative = their_example.label == NEGATIVE
    if is_negative and separation < _LEAST_NEGATIVE_DIFFERENCE:
        return None
    position = (projection + _NO_DIFFERENCE / 2) / (separation + _NO_DIFFERENCE)
    leaning = min(1.0, max(0.0, position))
    return RivalComparison(leaning, discriminant.is_only_writing and not is_negative)


@lru_cache(512)
def _discriminant(
    own: Appearance,
    our_writing_index: int,
    rival: Appearance,
    their_writing_index: int,
    steps: bytes,
) -> _Discriminant:
    """`steps` is the map from our patch to the rival's, in whole `_POSE_STEPS`.

    It is rounded so that it can be a key of the cache. On a plotted sheet, two examples lie on each
    other in the same few ways at every place.
    """
    to_rival = np.frombuffer(steps, np.int64).reshape(2, 3) * _POSE_STEPS

    def in_our_frame(patch: Tones) -> Tones:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(patch, to_rival, own.shape[::-1], flags=flags))

    # A wire that one of the two happened to be cut with says nothing of the class.
    compared = ~own.leads
    if rival.leads.any():
        compared &= in_our_frame(rival.leads.astype(np.float32)) == 0
    ours = own.with_writing(our_writing_index)
    theirs = in_our_frame(rival.with_writing(their_writing_index))
    # `apart` is the lines of either that lie over a pixel from the other's. A difference counts
    # fully beside those, and as fine detail elsewhere.
    apart = unshared(ours, theirs) * compared
    difference = blurred(theirs - ours) * compared
    # Soft thresholding takes out the noise.
    weights = difference - difference.clip(-_NOISE, _NOISE)
    weights *= np.where(grown(apart, 1) > 0, 1, _FINE_DETAIL)
    separation = float(np.vdot(weights, difference))
    # Blurring the weights once does the work of blurring each patch that they are applied to.
    weights = blurred(weights)

    least = _SAME_SHAPE * ours.sum()
    is_same_shape = bool(apart.sum() < least)
    is_only_writing = not is_same_shape and bool(
        (unshared(own.body, in_our_frame(rival.body)) * compared).sum() < least
    )
    return _Discriminant(
        weights, separation, float(np.vdot(weights, ours)), is_same_shape, is_only_writing
    )
