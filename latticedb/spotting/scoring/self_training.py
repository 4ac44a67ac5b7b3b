"""Self-training: a sheet's sure hits serve as further examples for the other places on it.

They show how this sheet's pen and scanner draw each symbol, which an example from elsewhere cannot.
The mean of an example and its sure copies is also free of any one copy's wires, labels and specks.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.raster.patches import blurred, resampled, standardised
from latticedb.spotting.scoring.appearance import Appearance
from latticedb.spotting.scoring.comparing import Comparison, Differences

# Places of any size are compared as square thumbnails, in their example's frame.
_THUMBNAIL_PIXELS = 16, 40  # the bounds of a side, which is otherwise the example's diameter
_THUMBNAIL_SPAN = 1.3  # of the symbol's diameter
_SYMMETRIC = 0.9  # correlation of an example with a pose of itself, from which they are the same
_FEWEST_COPIES = 3  # that are needed to say what is usual for an example


class Resemblance(NamedTuple):
    """How a place compares with the other copies of its example that the sheet surely holds."""

    unlike_example: float
    """One less the correlation of its thumbnail with the example's."""
    unlike_copies: float
    """The same with the mean of the example and those copies."""
    usual: Differences | None
    """The median of each of the copies' differences from the example, unless they are too few."""
    sure_share: float
    """Of the places that its class fits at all, the share that surely hold it."""


def thumbnail_of(place: Comparison, patch: Tones) -> Tones:
    return _thumbnail(place.appearance, blurred(patch))


def resemblances(
    thumbnails: Mapping[Comparison, Tones], sure: Collection[Comparison]
) -> dict[Comparison, Resemblance]:
    """Compare the places, given each one's `thumbnail_of`. None counts as evidence for itself."""
    places = thumbnails.keys()
    fitted = Counter(one.proposal.template.label for one in places)
    held = Counter(one.proposal.template.label for one in sure)
    by_template = defaultdict(list)
    for one in places:
        by_template[one.proposal.template].append(one)
    found = {}
    for template, own in by_template.items():
        copies = [one.differences for one in own if one in sure]
        usual = None
        if len(copies) >= _FEWEST_COPIES:
            usual = Differences(*np.median(copies, axis=0).tolist())
        seen = np.stack([thumbnails[one] for one in own])
        for one, misfits in zip(own, _misfits(own, seen, sure), strict=True):
            others = held[template.label] - (one in sure)
            found[one] = Resemblance(*misfits, usual, (others + 1) / fitted[template.label])
    return found


def _misfits(
    places: Sequence[Comparison], seen: Tones, sure: Collection[Comparison]
) -> Iterator[tuple[float, float]]:
    """`unlike_example` and `unlike_copies`, for the places of one example and their thumbnails."""
    appearance = places[0].appearance
    compared = _thumbnail(appearance, appearance.footprint.astype(np.float32)) > 0.5
    kinds = {(one.appearance, one.writing): one for one in places}
    ideal = {kind: thumbnail_of(one, one.expected) for kind, one in kinds.items()}
    expected = np.stack([ideal[one.appearance, one.writing] for one in places])
    # Chance decides in which of its poses a symmetric example was laid, so a copy counts in all.
    poses = _square_poses(expected[:1])[:, 0, compared]
    is_symmetry = standardised(poses) @ standardised(poses)[0] > _SYMMETRIC
    is_symmetry[0] = True
    copies = _square_poses(seen)[is_symmetry].mean(axis=0)[:, compared]
    copies = standardised(copies) * np.array([one in sure for one in places])[:, None]
    expected = standardised(expected[:, compared])
    seen = standardised(seen[:, compared])
    means = standardised(expected + copies.sum(axis=0) - copies)
    unlike_example = 1 - (seen * expected).sum(axis=1)
    unlike_copies = 1 - (seen * means).sum(axis=1)
    return zip(unlike_example.tolist(), unlike_copies.tolist(), strict=True)


def _square_poses(thumbnails: Tones) -> Tones:
    """The stack in each of its eight square poses, with the unturned one first."""
    sides = thumbnails, thumbnails[:, ::-1]
    return np.stack([np.rot90(side, turns, axes=(1, 2)) for side in sides for turns in range(4)])


def _thumbnail(appearance: Appearance, patch: Tones) -> Tones:
    side = min(max(int(appearance.template.diameter), _THUMBNAIL_PIXELS[0]), _THUMBNAIL_PIXELS[1])
    span = _THUMBNAIL_SPAN * appearance.size
    step = span / side
    left, top = appearance.to_patch[:2, 2] - (span - step) / 2
    to_patch = np.array([[step, 0, left], [0, step, top]])
    return resampled(patch, to_patch, (side, side), cv2.BORDER_CONSTANT)
