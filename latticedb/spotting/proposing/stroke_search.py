"""Template matching on a vector drawing's strokes, by hypothesis and verification.

A stroke's length and radius of gyration are the same however it is turned or mirrored. The
example's *keys* are those of its large strokes that are rarest on the sheet. Each stroke of the
sheet that resembles a key suggests a few poses. A pose is kept if most of the example's strokes are
then in place, and is refined by least squares. This is exact at any angle and under any clutter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints, first_of_equal_rows
from latticedb.formats.strokes import Strokes
from latticedb.spotting.proposing.crowding import refuse_if_crowded
from latticedb.spotting.templates.template import Legend, Proposal, Template

# Plotters round coordinates, so copies of a stroke differ by some pixels and a share of its size.
_SLACK_PIXELS = 1.5
_SLACK_SHARE = 0.03
_SAME_STROKE = 0.25  # pixels; two strokes that agree this closely are one, drawn twice
_RADIUS_WEIGHT = 2.0  # rounding moves a radius half as far as it moves a centre

_KEYS = 3  # keys of each example; a copy is found if it has any one of them
_LEAST_KEY_RADIUS = 0.4  # of the largest stroke's radius; a smaller stroke gives too rough an angle
_CHECKED_STROKES = 16  # of an example's longest strokes are looked for at each pose
# The share of their length that must be found. It is over half, so one stroke of two is too few.
_LEAST_FOUND_LENGTH = 0.55
# The most similar strokes × checked strokes for one key. Only a mesh or hatching gives more.
_MOST_CHECKS = 100_000
# At an unknown scale nearly any stroke is similar, so only this share of those checks is made.
_UNKNOWN_SCALE_EFFORT = 0.3
# Poses that are kept at an unknown scale. They are only a sample: the pixel search, or this one
# again at the scale that they vote for, finds all the copies.
_UNKNOWN_SCALE_POSES = 6000
_SMALLEST_SCALED = 16  # pixels; at an unknown scale, the slack lets anything smaller fit
_SQUARE = np.sin(np.radians(2))  # a pose this near a quarter turn is that turn


@dataclass(frozen=True, eq=False)
class StrokeSearch:
    """A sheet's strokes, ready to be searched."""

    strokes: Strokes
    legend: Legend

    def can_find(self, template: Template, scale: float) -> bool:
        """False if the example has no strokes, or only strokes that the sheet is full of."""
        size = scale * template.diameter
        keys = self._keys(template, size, size)
        return any(len(like) <= _max_similar_strokes(template) for _, like in keys)

    def proposals(self, template: Template, least: float, most: float) -> list[Proposal]:
        """Where the template lies, at a scale between these two. The best fitting come first."""
        sizes = least * template.diameter, most * template.diameter
        if least < most:
            sizes = max(sizes[0], min(_SMALLEST_SCALED, template.diameter)), sizes[1]
        max_similar = round(
            _max_similar_strokes(template) * (1 if least == most else _UNKNOWN_SCALE_EFFORT)
        )
        poses = [np.empty((0, 2, 3))]
        misfits = [np.empty(0)]
        for key, like in self._keys(template, *sizes):
            if least == most and len(like) > max_similar:
                continue  # It is a line of a mesh. Rarer keys find the places, or else pixels do.
            sample = like[:: 1 + len(like) // (max_similar + 1)]
            suggested = self._suggested(template, key, sample, sizes)
            confirmed, misfit = self._confirmed(template, suggested, is_rigid=least == most)
            poses.append(confirmed)
            misfits.append(misfit)
        best_first = np.concatenate(poses)[np.argsort(np.concatenate(misfits), kind="stable")]
        if least == most:
            distinct = _without_duplicate_poses(best_first)
            refuse_if_crowded(template.label, len(distinct))
        else:
            distinct = _without_duplicate_poses(best_first[: _KEYS * _UNKNOWN_SCALE_POSES])
            distinct = distinct[:_UNKNOWN_SCALE_POSES]
        return [Proposal(template, pose) for pose in distinct]

    @cached_property
    def _distinct(self) -> Ints:
        """The strokes, but for those drawn again at one place. A pile would take quadratic time."""
        return _first_in_each_cell(self._places, _SAME_STROKE)

    @cached_property
    def _places(self) -> Floats:
        return np.column_stack([self.strokes.centres, _RADIUS_WEIGHT * self.strokes.radii])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._places[self._distinct], balanced_tree=False)

    def _keys(self, template: Template, least: float, most: float) -> list[tuple[int, Ints]]:
        """The example's large strokes that are rarest on the sheet, each with those like it."""
        own = template.strokes
        sheet = self.strokes
        if not len(own) or not len(sheet):
            return []
        keys = []
        for key in np.argsort(-own.radii, kind="stable")[:_CHECKED_STROKES].tolist():
            if own.radii[key] >= _LEAST_KEY_RADIUS * own.radii.max():
                sizes = (sheet.radii / own.radii[key]).clip(least, most)
                is_like = _is_near(sheet.radii, sizes * own.radii[key], 1 / _RADIUS_WEIGHT)
                is_like &= _is_near(sheet.lengths, sizes * own.lengths[key], 2)
                if is_like.any():
                    keys.append((key, np.flatnonzero(is_like)))
        return sorted(keys, key=lambda key: len(key[1]))[:_KEYS]

    def _suggested(
        self, template: Template, key: int, like: Ints, sizes: tuple[float, float]
    ) -> Floats:
        """The poses that lay the key on each of the similar strokes, `like`.

        These are the square poses, and those that turn the key's start to either end of the stroke.
        """
        own = template.strokes
        sheet = self.strokes
        turns = [np.broadcast_to(turn, (len(like), 2, 2)) for turn in template.square_turns]
        is_new = [np.ones(len(like), bool)] * len(turns)
        start = own.points[own.offsets[key]] - own.centres[key]
        for ends in (sheet.offsets[like], sheet.offsets[like + 1] - 1):
            towards = sheet.points[ends] - sheet.centres[like]
            for flip in (1, -1):
                angles = np.arctan2(*towards.T[::-1]) - np.arctan2(flip * start[1], start[0])
                turns.append(_rotations(angles) * [1, flip])
                is_new.append(np.abs(np.sin(2 * angles)) > 2 * _SQUARE)
        scales = (sheet.radii[like] / own.radii[key]).clip(*sizes)
        linear = np.stack(turns) * scales[:, None, None]
        shifts = sheet.centres[like] - linear @ own.centres[key]
        poses = np.concatenate([linear, shifts[..., None]], axis=-1)[np.stack(is_new)]
        return np.asarray(poses[self.legend.allows(poses)])

    def _confirmed(
        self, template: Template, poses: Floats, is_rigid: bool
    ) -> tuple[Floats, Floats]:
        """The poses at which enough strokes are in place, refined, and how far off those were."""
        own = template.strokes
        checked = np.argsort(-own.lengths, kind="stable")[:_CHECKED_STROKES]
        sizes = np.hypot(poses[:, 0, 0], poses[:, 1, 0])
        offsets = own.centres[checked] @ poses[:, :, :2].transpose(0, 2, 1)
        expected = offsets + poses[:, None, :, 2]
        radii = _RADIUS_WEIGHT * sizes[:, None, None] * own.radii[checked, None]
        slack = _SLACK_PIXELS + _SLACK_SHARE * sizes[:, None]
        shares = own.lengths[checked] / own.lengths[checked].sum()
        distances, nearest = self._nearest(np.concatenate([expected, radii], axis=2), slack, shares)
        weights = (distances < slack) * shares
        kept = weights.sum(axis=1) >= _LEAST_FOUND_LENGTH
        found = self.strokes.centres[self._distinct.take(nearest[kept], mode="clip")]
        misfits = np.minimum(distances, slack)[kept] @ own.lengths[checked] / sizes[kept]
        return _refined(poses[kept], expected[kept], found, weights[kept], is_rigid), misfits

    def _nearest(self, places: Floats, slack: Floats, shares: Floats) -> tuple[Floats, Ints]:
        """For poses × strokes, how far off the nearest stroke of the sheet is, and which it is.

        A pose is given up as soon as too great a share of its strokes is missing.
        """
        distances = np.full(places.shape[:2], np.inf)
        nearest = np.zeros(places.shape[:2], np.int64)
        missing = np.zeros(len(places))
        reach = slack.max(initial=1)
        for stroke, share in enumerate(shares):
            rows = np.flatnonzero(missing <= 1 - _LEAST_FOUND_LENGTH)
            found = self._tree.query(places[rows, stroke], distance_upper_bound=reach)
            distances[rows, stroke], nearest[rows, stroke] = found
            missing += share * (distances[:, stroke] >= slack[:, 0])
        return distances, nearest


def _max_similar_strokes(template: Template) -> int:
    return _MOST_CHECKS // min(max(len(template.strokes), 2), _CHECKED_STROKES)


def _is_near(found: Floats, expected: Floats, slacks: float) -> Bools:
    return np.asarray(np.abs(found - expected) < slacks * _SLACK_PIXELS + _SLACK_SHARE * expected)


def _rotations(angles: Floats) -> Floats:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def _refined(
    poses: Floats, expected: Floats, found: Floats, weights: Floats, is_rigid: bool
) -> Floats:
    """Procrustes alignment of the `expected` centres of strokes to those `found`.

    Points are complex numbers, so that a turn and a change of scale are one multiplication. A
    square pose stays square, and with `is_rigid` the scale stays too.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    before, after = expected @ [1, 1j], found @ [1, 1j]
    old_middle, new_middle = ((weights * points).sum(axis=1) for points in (before, after))
    before = before - old_middle[:, None]
    after = after - new_middle[:, None]
    # The added term holds the pose where the strokes' centres nearly coincide, and tell no angle.
    prior = (2 * _SLACK_PIXELS) ** 2
    change = (weights * after * before.conj()).sum(axis=1) + prior
    change /= (weights * np.abs(before) ** 2).sum(axis=1) + prior
    is_square = poses[:, 0, 0] * poses[:, 0, 1] == 0
    angles = np.where(is_square, 0, np.angle(change))
    change = np.exp(1j * angles) * (1 if is_rigid else np.abs(change))
    columns = (poses[:, 0] + 1j * poses[:, 1]) * change[:, None]
    # Strokes measure from a pixel's corner, and poses from its middle.
    columns[:, 2] += new_middle - old_middle * change - (0.5 + 0.5j)
    return np.stack([columns.real, columns.imag], axis=1)


def _first_in_each_cell(points: Floats, side: float) -> Ints:
    """The indices, in order, of the first point in each cell of a grid."""
    return np.sort(first_of_equal_rows(np.floor(points / side)))


def _without_duplicate_poses(poses: Floats) -> Floats:
    """Several keys suggest nearly the same pose. The first of them is kept."""
    poses = poses[_first_in_each_cell(poses.reshape(-1, 6), _SLACK_PIXELS / 2)]
    same = KDTree(poses.reshape(-1, 6)).query_pairs(2 * _SLACK_PIXELS, output_type="ndarray")
    return np.delete(poses, same[:, 1], axis=0)
