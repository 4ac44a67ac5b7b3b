"""Template matching on a vector drawing's strokes, by hypothesis and verification.

A stroke's length and radius of gyration are the same however it is turned or mirrored.

1. Choose the template's *reference strokes*: those of its large strokes that are rarest on the
   sheet. One that is as common as the lines of a mesh is passed over.
2. Hypothesise. Each similar stroke of the sheet suggests a few poses, at any angle.
3. Verify. A pose is kept if most of the template's strokes then lie on strokes of the sheet.
4. Refine it by least squares.

Lines that cross a symbol are strokes of their own, so they do not hide it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints, first_of_equal_rows
from latticedb.formats.strokes import Strokes
from latticedb.spotting.proposing.crowding import refuse_if_crowded
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.template import Proposal, Template

# Plotters round coordinates, so copies of a stroke differ by some pixels and a share of its size.
_SLACK_PIXELS = 1.5
_SLACK_SHARE = 0.03
_SAME_STROKE = 0.25  # pixels; two strokes that agree this closely are one, drawn twice
_RADIUS_WEIGHT = 2.0  # rounding moves a radius half as far as it moves a centre

_REFERENCE_STROKES = 3  # of each template; a copy is found if it has any one of them
# Of the largest stroke's radius. A smaller stroke gives too rough an angle.
_LEAST_REFERENCE_RADIUS = 0.4
_CHECKED_STROKES = 16  # of an example's longest strokes are looked for at each pose
# The share of their length that must be found. It is over half, so one stroke of two is too few.
_LEAST_FOUND_LENGTH = 0.55
# The most similar strokes × checked strokes for one reference. Only a mesh or hatching gives more.
_MOST_CHECKS = 100_000
# At an unknown scale nearly any stroke is similar, so only this share of those checks is made.
_UNKNOWN_SCALE_EFFORT = 0.3
# Poses that are kept at an unknown scale. They are only a sample: the pixel search, or this one
# again at the scale that they vote for, finds all the copies.
_UNKNOWN_SCALE_POSES = 6000
_SMALLEST_SCALED = 16  # pixels; at an unknown scale, the slack lets anything smaller fit
# A pose within about 2 degrees of a quarter turn is that turn. It is tested on the sine of twice
# the angle, which is 0 at every quarter turn.
_AXIS_ALIGNED_SINE = 2 * np.sin(np.radians(2))
_LENGTH_SLACK = 2  # times `_SLACK_PIXELS`, since both ends of a stroke are rounded


@dataclass(frozen=True, eq=False)
class StrokeSearch:
    """A sheet's strokes, ready to be searched."""

    strokes: Strokes
    bank: TemplateBank

    def can_find(self, template: Template, scale: float) -> bool:
        """False if the example has no strokes, or only strokes that the sheet is full of."""
        size = scale * template.diameter
        references = self._reference_strokes(template, size, size)
        return any(len(similar) <= _max_similar_strokes(template) for _, similar in references)

    def proposals(
        self, template: Template, least_scale: float, most_scale: float
    ) -> list[Proposal]:
        """Where the template lies, at a scale between these two. The best fitting come first.

        If the two are equal, this is every place. Otherwise it is a sample.
        """
        is_scale_known = least_scale == most_scale
        least_size = least_scale * template.diameter
        most_size = most_scale * template.diameter
        max_similar = _max_similar_strokes(template)
        if not is_scale_known:
            least_size = max(least_size, min(_SMALLEST_SCALED, template.diameter))
            max_similar = round(max_similar * _UNKNOWN_SCALE_EFFORT)

        poses = [np.empty((0, 2, 3))]
        residuals = [np.empty(0)]
        for reference, similar in self._reference_strokes(template, least_size, most_size):
            if is_scale_known and len(similar) > max_similar:
                continue  # It is a line of a mesh. Rarer strokes find the places, or pixels do.
            sample = similar[:: 1 + len(similar) // (max_similar + 1)]
            hypotheses = self._hypotheses(template, reference, sample, (least_size, most_size))
            verified, residual = self._verified(template, hypotheses, is_rigid=is_scale_known)
            poses.append(verified)
            residuals.append(residual)

        best_first = np.concatenate(poses)[np.argsort(np.concatenate(residuals), kind="stable")]
        if is_scale_known:
            distinct = _without_duplicate_poses(best_first)
            # A copy may fit in several poses, which are one place.
            places = _first_in_each_cell(distinct[:, :, 2], least_size / 2)
            refuse_if_crowded(template.label, len(places))
        else:
            distinct = _without_duplicate_poses(
                best_first[: _REFERENCE_STROKES * _UNKNOWN_SCALE_POSES]
            )
            distinct = distinct[:_UNKNOWN_SCALE_POSES]
        return [Proposal(template, pose) for pose in distinct]

    @cached_property
    def _distinct(self) -> Ints:
        """The strokes, but for those drawn again at one place. A pile would take quadratic time."""
        return _first_in_each_cell(self._descriptors, _SAME_STROKE)

    @cached_property
    def _descriptors(self) -> Floats:
        """The x, y and weighted radius of each stroke, by which it is looked up."""
        return np.column_stack([self.strokes.centres, _RADIUS_WEIGHT * self.strokes.radii])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._descriptors[self._distinct], balanced_tree=False)

    def _reference_strokes(
        self, template: Template, least_size: float, most_size: float
    ) -> list[tuple[int, Ints]]:
        """The index of each reference stroke, with those of the sheet's strokes that are like it.

        The symbol is sought at diameters between these two, in pixels.
        """
        ours = template.strokes
        theirs = self.strokes
        if not len(ours) or not len(theirs):
            return []
        references = []
        for reference in np.argsort(-ours.radii, kind="stable")[:_CHECKED_STROKES].tolist():
            if ours.radii[reference] >= _LEAST_REFERENCE_RADIUS * ours.radii.max():
                sizes = (theirs.radii / ours.radii[reference]).clip(least_size, most_size)
                is_similar = _is_near(
                    theirs.radii, sizes * ours.radii[reference], 1 / _RADIUS_WEIGHT
                )
                is_similar &= _is_near(
                    theirs.lengths, sizes * ours.lengths[reference], _LENGTH_SLACK
                )
                if is_similar.any():
                    references.append((reference, np.flatnonzero(is_similar)))
        return sorted(references, key=lambda pair: len(pair[1]))[:_REFERENCE_STROKES]

    def _hypotheses(
        self, template: Template, reference: int, similar: Ints, size_range: tuple[float, float]
    ) -> Floats:
        """The poses that lay a reference stroke on each of the `similar` strokes of the sheet.

        These are the axis-aligned poses, and those that turn the reference's start to either end of
        the stroke, mirrored or not.
        """
        ours = template.strokes
        theirs = self.strokes
        turns = [np.broadcast_to(turn, (len(similar), 2, 2)) for turn in template.distinct_turns]
        is_new = [np.ones(len(similar), bool)] * len(turns)
        start = ours.points[ours.offsets[reference]] - ours.centres[reference]
        for ends in (theirs.offsets[similar], theirs.offsets[similar + 1] - 1):
            towards = theirs.points[ends] - theirs.centres[similar]
            for flip in (1, -1):
                angles = np.arctan2(*towards.T[::-1]) - np.arctan2(flip * start[1], start[0])
                turns.append(_rotations(angles) * [1, flip])
                is_new.append(np.abs(np.sin(2 * angles)) > _AXIS_ALIGNED_SINE)
        sizes = (theirs.radii[similar] / ours.radii[reference]).clip(*size_range)
        linear = np.stack(turns) * sizes[:, None, None]
        shifts = theirs.centres[similar] - linear @ ours.centres[reference]
        poses = np.concatenate([linear, shifts[..., None]], axis=-1)[np.stack(is_new)]
        return np.asarray(poses[self.bank.allows(poses)])

    def _verified(self, template: Template, poses: Floats, is_rigid: bool) -> tuple[Floats, Floats]:
        """The poses at which enough strokes are in place, refined, and how far off those were."""
        ours = template.strokes
        checked = np.argsort(-ours.lengths, kind="stable")[:_CHECKED_STROKES]
        sizes = np.hypot(poses[:, 0, 0], poses[:, 1, 0])
        offsets = ours.centres[checked] @ poses[:, :, :2].transpose(0, 2, 1)
        expected = offsets + poses[:, None, :, 2]
        radii = _RADIUS_WEIGHT * sizes[:, None, None] * ours.radii[checked, None]
        slack = _SLACK_PIXELS + _SLACK_SHARE * sizes[:, None]
        shares = ours.lengths[checked] / ours.lengths[checked].sum()
        distances, nearest = self._nearest(np.concatenate([expected, radii], axis=2), slack, shares)
        inlier_weights = (distances < slack) * shares
        kept = inlier_weights.sum(axis=1) >= _LEAST_FOUND_LENGTH
        found = self.strokes.centres[self._distinct.take(nearest[kept], mode="clip")]
        residuals = np.minimum(distances, slack)[kept] @ ours.lengths[checked] / sizes[kept]
        return _refined(
            poses[kept], expected[kept], found, inlier_weights[kept], is_rigid
        ), residuals

    def _nearest(self, descriptors: Floats, slack: Floats, shares: Floats) -> tuple[Floats, Ints]:
        """For poses × strokes, how far off the nearest stroke of the sheet is, and which it is.

        A pose is given up as soon as too great a share of its strokes is missing.
        """
        distances = np.full(descriptors.shape[:2], np.inf)
        nearest = np.zeros(descriptors.shape[:2], np.int64)
        missing = np.zeros(len(descriptors))
        search_radius = slack.max(initial=1)
        for stroke, share in enumerate(shares):
            rows = np.flatnonzero(missing <= 1 - _LEAST_FOUND_LENGTH)
            found = self._tree.query(descriptors[rows, stroke], distance_upper_bound=search_radius)
            distances[rows, stroke], nearest[rows, stroke] = found
            missing += share * (distances[:, stroke] >= slack[:, 0])
        return distances, nearest


def _max_similar_strokes(template: Template) -> int:
    return _MOST_CHECKS // min(max(len(template.strokes), 2), _CHECKED_STROKES)


def _is_near(found: Floats, expected: Floats, slack_factor: float) -> Bools:
    """Whether lengths agree, to within so many times `_SLACK_PIXELS` and a share of their own."""
    return np.asarray(
        np.abs(found - expected) < slack_factor * _SLACK_PIXELS + _SLACK_SHARE * expected
    )


def _rotations(angles: Floats) -> Floats:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def _refined(
    poses: Floats, expected: Floats, found: Floats, weights: Floats, is_rigid: bool
) -> Floats:
    """Procrustes alignment of the `expected` centres of strokes to those `found`.

    Points are complex numbers, so that a turn and a change of scale are one multiplication. An
    axis-aligned pose stays so, and with `is_rigid` the scale stays too.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    before = expected @ [1, 1j]
    after = found @ [1, 1j]
    old_middle, new_middle = ((weights * points).sum(axis=1) for points in (before, after))
    before = before - old_middle[:, None]
    after = after - new_middle[:, None]
    # The added term holds the pose where the strokes' centres nearly coincide, and tell no angle.
    regulariser = (2 * _SLACK_PIXELS) ** 2
    change = (weights * after * before.conj()).sum(axis=1) + regulariser
    change /= (weights * np.abs(before) ** 2).sum(axis=1) + regulariser
    # An axis-aligned pose was built from whole numbers, so its zeros are exact.
    is_axis_aligned = poses[:, 0, 0] * poses[:, 0, 1] == 0
    angles = np.where(is_axis_aligned, 0, np.angle(change))
    change = np.exp(1j * angles) * (1 if is_rigid else np.abs(change))
    columns = (poses[:, 0] + 1j * poses[:, 1]) * change[:, None]
    # Strokes measure from a pixel's corner, and poses from its middle.
    columns[:, 2] += new_middle - old_middle * change - (0.5 + 0.5j)
    return np.stack([columns.real, columns.imag], axis=1)


def _first_in_each_cell(points: Floats, side: float) -> Ints:
    """The indices, in order, of the first point in each cell of a grid."""
    return np.sort(first_of_equal_rows(np.floor(points / side)))


def _without_duplicate_poses(poses: Floats) -> Floats:
    """Several reference strokes suggest nearly the same pose. The first of them is kept."""
    poses = poses[_first_in_each_cell(poses.reshape(-1, 6), _SLACK_PIXELS / 2)]
    same = KDTree(poses.reshape(-1, 6)).query_pairs(2 * _SLACK_PIXELS, output_type="ndarray")
    return np.delete(poses, same[:, 1], axis=0)
