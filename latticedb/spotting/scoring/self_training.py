"""Self-training by template adaptation: a sheet's sure hits serve as further examples on it.

No weights are fitted again, and nothing is kept from one sheet to the next.

The sure hits show how this sheet's pen and scanner draw each symbol, which an example from
elsewhere cannot. The mean of an example and its sure copies is also free of any one copy's wires,
labels and specks.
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


class CopyEvidence(NamedTuple):
    """How a place compares with the other copies of its example that the sheet surely holds."""

    distance_to_example: float
    """One less the correlation of its thumbnail with the example's."""
    distance_to_copies: float
    """The same with the mean of the example and those copies."""
    usual: Differences | None
    """The median of each of the copies' differences from the example, unless they are too few."""
    sure_share: float
    """Of the places that its class fits at all, the share that surely hold it."""


def thumbnail_of(place: Comparison, patch: Tones) -> Tones:
    """A place's patch, at the one size at which all the places of its example are compared."""
    return _thumbnail(place.appearance, blurred(patch))


def copy_evidence(
    thumbnails: Mapping[Comparison, Tones], sure: Collection[Comparison]
) -> dict[Comparison, CopyEvidence]:
    """Compare each place with the sure copies, given each one's `thumbnail_of`.

    A sure place is left out of the mean that it is compared with, so it cannot vouch for itself.
    It does count in the median of the differences, which one place hardly moves.
    """
    places = thumbnails.keys()
    place_counts = Counter(one.proposal.template.label for one in places)
    sure_counts = Counter(one.proposal.template.label for one in sure)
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
        for one, distances in zip(own, _ncc_distances(own, seen, sure), strict=True):
            # Every place counts itself as sure, so the share is never 0 and has a logarithm.
            others = sure_counts[template.label] - (one in sure)
            found[one] = CopyEvidence(
                *distances, usual, (others + 1) / place_counts[template.label]
            )
    return found


def _ncc_distances(
    places: Sequence[Comparison], seen: Tones, sure: Collection[Comparison]
) -> Iterator[tuple[float, float]]:
    """Each place's distances to its example and to the copies. `seen` are their thumbnails."""
    appearance = places[0].appearance
    compared = _thumbnail(appearance, appearance.footprint.astype(np.float32)) > 0.5
    kinds = {(one.appearance, one.writing_index): one for one in places}
    ideal = {kind: thumbnail_of(one, one.expected) for kind, one in kinds.items()}
    expected = np.stack([ideal[one.appearance, one.writing_index] for one in places])
    # Chance decides in which of its poses a symmetric example was laid, so a copy counts in all.
    poses = _axis_aligned_poses(expected[:1])[:, 0, compared]
    is_symmetry = standardised(poses) @ standardised(poses)[0] > _SYMMETRIC
    is_symmetry[0] = True
    copies = _axis_aligned_poses(seen)[is_symmetry].mean(axis=0)[:, compared]
    copies = standardised(copies) * np.array([one in sure for one in places])[:, None]
    expected = standardised(expected[:, compared])
    seen = standardised(seen[:, compared])
    # Taking a place's own thumbnail from the sum leaves it out of its mean.
    means = standardised(expected + copies.sum(axis=0) - copies)
    distance_to_example = 1 - (seen * expected).sum(axis=1)
    distance_to_copies = 1 - (seen * means).sum(axis=1)
    return zip(distance_to_example.tolist(), distance_to_copies.tolist(), strict=True)


def _axis_aligned_poses(thumbnails: Tones) -> Tones:
    """The stack in each of its eight axis-aligned poses, with the unturned one first."""
    sides = thumbnails, thumbnails[:, ::-1]
    return np.stack([np.rot90(side, turns, axes=(1, 2)) for side in sides for turns in range(4)])


def _thumbnail(appearance: Appearance, patch: Tones) -> Tones:
    side = min(max(int(appearance.template.diameter), _THUMBNAIL_PIXELS[0]), _THUMBNAIL_PIXELS[1])
    span = _THUMBNAIL_SPAN * appearance.size
    step = span / side
    left, top = appearance.to_patch[:2, 2] - (span - step) / 2
    to_patch = np.array([[step, 0, left], [0, step, top]])
    return resampled(patch, to_patch, (side, side), cv2.BORDER_CONSTANT)
