"""Each spotting kernel against a plain twin, on a drawn symbol in poses that are a little off.

A twin is a slow version of the same computation in NumPy. `misses` is that of the cascade, and
`aligned` and `missing` are those of fitting. A probe's first four columns are its x and y, and the
x and y of its normal.
"""

import numpy as np
import pytest
from scipy import ndimage

from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.spotting.examples import ExampleImage
from latticedb.spotting.proposing import cascade, fitting
from latticedb.spotting.raster.anchors import find_anchors
from latticedb.spotting.raster.edges import (
    CRACK_X,
    CRACK_Y,
    DIRECTIONS,
    INK,
    SAME_WAY,
    SECTOR_BITS,
    SECTORS,
    SPREADS,
    Edges,
)
from latticedb.spotting.raster.ink import stroke_width
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.building import make_template
from latticedb.spotting.templates.template import GAP, OUTER, WRITTEN

SIZES = np.array([[10.0, 240.0]])  # the least and the greatest diameter that is sought, in pixels


def scales(pose):
    """The pose's size and stretch: the geometric mean and the ratio of its singular values."""
    long, short = np.linalg.svd(pose[:, :2], compute_uv=False)
    return np.sqrt(long * short), long / short


def sector(direction):
    return int(np.arctan2(*direction[::-1]) % (2 * np.pi) * SECTORS / (2 * np.pi)) % SECTORS


def facing(code):
    """The unit normal of an edge pixel that has this code."""
    angle = (code + 0.5) * 2 * np.pi / DIRECTIONS
    return np.array([np.cos(angle), np.sin(angle)])


def pixel(edges, point):
    """The row and column, or None off the sheet."""
    x, y = (point + 0.5).astype(int)
    return (y, x) if 0 <= y < edges.mask.shape[0] and 0 <= x < edges.mask.shape[1] else None


def placed(probe, pose, half_width):
    """Where a probe's edge should lie on the sheet, and its unit normal there."""
    normal = np.linalg.inv(pose[:, :2]).T @ probe[2:4]
    normal /= np.linalg.norm(normal)
    return pose @ [*probe[:2], 1] + half_width * normal, normal


def offset(edges, point, normal, limit):
    """How far along the normal the nearest edge that faces the same way lies, or infinity."""
    most = int(limit + 0.5)
    for along in sorted(range(most, -most - 1, -1), key=abs):
        at = pixel(edges, point + along * normal)
        code = edges.codes[at] if at else INK
        ways = {CRACK_X: [(1, 0), (-1, 0)], CRACK_Y: [(0, 1), (0, -1)]}.get(code, [])
        ways = [facing(code)] if code < DIRECTIONS else ways
        if any(normal @ way > np.cos(np.radians(SAME_WAY)) for way in ways):
            return (at[::-1] - point) @ normal
    return np.inf


def aligned(template, pose, edges):
    """The pose and the half width after weighted least squares, or None if the edges are lost."""
    half_width = edges.half_width
    # There are seven unknowns: the six entries of the pose, and then the half width.
    damping = np.diag(fitting._DAMPING + fitting._PEN_DAMPING * (np.arange(7) == 6))
    for count, search, needed in fitting._ROUNDS:
        size = scales(pose)[0]
        limit = search * fitting.tolerance(size)
        tried = [p for p in template.probes[:count] if p[GAP] * size >= 2 * half_width]
        tried = [p for p in tried if not p[WRITTEN]]
        rows = []
        offsets = []
        for probe in tried:
            point, normal = placed(probe, pose, half_width)
            if np.isfinite(off := offset(edges, point, normal, limit)):
                rows.append([*np.outer(normal, [*probe[:2], 1]).ravel(), 1])
                offsets.append(off)
        if len(rows) < needed * len(tried) or 3 * len(tried) < count:
            return None
        # Cauchy weights make distant edges count less.
        weighted = np.transpose(rows) / (1 + (2 * np.array(offsets) / limit) ** 2)
        step = np.linalg.solve(weighted @ rows + damping, weighted @ offsets)
        pose = pose + step[:6].reshape(2, 3)
        half_width = np.clip(
            half_width + step[6], fitting._THINNEST, fitting._THICKEST * edges.half_width
        )
        if scales(pose)[1] > cascade.MOST_STRETCH:
            return None
    return pose, half_width


def missing(template, pose, edges, half_width):
    """The share of the template's edges that the sheet lacks. A displaced edge counts in part."""
    size = scales(pose)[0]
    limit = fitting.tolerance(size)
    costs = []
    for probe in template.probes[template.probes[:, WRITTEN] == 0]:
        point, normal = placed(probe, pose, half_width)
        if np.isfinite(off := abs(offset(edges, point, normal, limit))):
            costs.append(fitting._STRAY_COST * np.clip((off - fitting._ROUNDING) / limit, 0, 1))
        elif probe[GAP] * size >= 2 * half_width + 1:
            costs.append(0.5 if probe[OUTER] and edges.codes[pixel(edges, point)] == INK else 1)
    return np.mean(costs)


def template_of(name, mask):
    return make_template(
        name, ExampleImage(png_bytes(np.pad(255 - 255 * mask, 4, constant_values=255)))
    )


def misses(template, pose, edges):
    """The cascade's cost of a pose, with the penalty for stretch, or infinity if it is rejected."""
    size, stretch = scales(pose)
    layer = max(1, np.digitize(size, cascade._LAYER_DIAMETERS))
    missed = 0
    for index, probe in enumerate(template.probes[: cascade._CASCADE_PROBES]):
        if probe[GAP] * size < 2 * edges.half_width + 1:
            missed += cascade._CLOSED_UP_COST
            continue
        normal = pose[:, :2] @ probe[2:4] / size
        at = pixel(edges, pose @ [*probe[:2], 1] + edges.half_width * normal)
        if not at or not edges.nearby[layer][at] >> sector(normal) & 1:
            missed += cascade._HIDDEN_COST if at and edges.codes[at] == INK and probe[OUTER] else 1
        if missed > cascade._MISSES_AT_FIRST + cascade._MISSES_PER_PROBE * index:
            return np.inf
    return missed + stretch - 1


def box(inscribed):
    """The mask of a rectangle, with two blocks in it for writing if it is `inscribed`."""
    mask = np.pad(np.zeros((60, 80), np.uint8), 3, constant_values=1)
    if inscribed:
        mask[26:40, 28:38] = mask[26:40, 46:56] = 1
    return mask


@pytest.fixture(scope="module", params=["pump", "diode", "cell", "tag"])
def scene(request):
    """A template, a sheet that has it between a wall and a rule, and the poses proposed there."""
    name = request.param
    mask = box(name == "tag") if name in ("cell", "tag") else np.uint8(draw_symbol(name) < 128)
    template = template_of(name, mask)
    sheet = np.pad(mask, 60)
    rows = np.flatnonzero(sheet.any(axis=1))
    sheet[rows[0] : rows[0] + 3] = sheet[rows[-1] : rows[-1] + 9] = 1
    edges = Edges(sheet, stroke_width(mask))
    anchors = find_anchors(edges, 240)
    _, poses = cascade.poses_from_anchors(TemplateBank([template]), edges, anchors, SIZES)
    assert len(poses)
    return template, edges, anchors, poses + np.random.default_rng(0).normal(0, 0.7, poses.shape)


def test_the_cascade_keeps_the_pose_with_fewest_misses(scene):
    template, edges, anchors, _ = scene
    # Turned a little, since a direction exactly between two sectors may go to either.
    turn = np.array([[1, -0.003, 0], [0.003, 1, 0], [0, 0, 1]])
    for anchor in anchors[:8]:
        anchor = anchor._replace(frame=anchor.frame @ turn)
        like = template.anchor_frames[
            np.abs(template.anchor_signatures - anchor.signature) < cascade._SIGNATURE_SLACK
        ]
        poses = [anchor.frame @ np.vstack([frame, [0, 0, 1]]) for frame in like]
        poses = [p for p in poses if 10 <= scales(p)[0] <= 240]
        poses = [p for p in poses if scales(p)[1] <= cascade.MOST_STRETCH]
        fewest = min((misses(template, pose, edges) for pose in poses), default=np.inf)
        _, kept = cascade.poses_from_anchors(TemplateBank([template]), edges, [anchor], SIZES)
        expected = [fewest] if np.isfinite(fewest) else []
        assert [misses(template, pose, edges) for pose in kept] == pytest.approx(expected)


def test_fitting_gives_the_plain_pose_and_share_of_missing_edges(scene):
    template, edges, _, poses = scene
    fitted = poses.copy()
    half_widths = np.full(len(poses), edges.half_width)
    shares = np.empty(len(poses))
    numbers = np.zeros(len(poses), np.int64)
    fitting.fit_poses(
        numbers, fitted, TemplateBank([template]).probes, edges.codes, half_widths, shares
    )
    assert (shares < 1).any()
    for start, end, half_width, share in zip(poses, fitted, half_widths, shares, strict=True):
        if (result := aligned(template, start, edges)) is None:
            assert share == 1
            continue
        assert end == pytest.approx(result[0])
        assert (half_width, share) == pytest.approx(
            (result[1], missing(template, end, edges, half_width))
        )


def test_spread_directions_are_those_of_the_edges_nearby(scene):
    edges = scene[1]
    bits = SECTOR_BITS[edges.codes]
    for layer, spread in zip(edges.nearby, SPREADS, strict=True):
        near = (ndimage.maximum_filter(bits & 1 << at, 2 * spread + 1) for at in range(SECTORS))
        assert (layer == sum(near)).all()


def test_a_sweep_finds_each_axis_aligned_pose_where_it_was_drawn():
    mask = np.uint8(draw_symbol("door", 80) < 128)
    template = template_of("door", mask)
    for drawn in (np.rot90(way, turns) for way in (mask, mask.T) for turns in range(4)):
        edges = Edges(np.pad(drawn, 30), template.pen_width)
        _, poses = cascade.poses_from_sweep(
            TemplateBank([template]), edges, 0, template.diameter, edges.half_width
        )
        assert min(missing(template, pose, edges, edges.half_width) for pose in poses) < 0.2
