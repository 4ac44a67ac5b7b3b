"""Each spotting kernel against a plain twin, on a drawn symbol in poses that are a little off."""

import numpy as np
import pytest
from scipy import ndimage

from latticedb.demo.symbols import draw_symbol
from latticedb.spotting import fitting, proposals
from latticedb.spotting.anchors import find_anchors
from latticedb.spotting.edges import (
    _SECTOR_BITS,
    CRACK_X,
    CRACK_Y,
    INK,
    SAME_WAY,
    SECTORS,
    SPREADS,
    TURN,
    Edges,
)
from latticedb.spotting.ink import stroke_width
from latticedb.spotting.overlaps import share_claimed
from latticedb.spotting.templates import (
    GAP,
    GRID,
    OUTER,
    PART,
    PARTS,
    SPAN,
    WRITTEN,
    Legend,
    make_template,
)

SIZES = np.array([[10.0, 240.0]])


def scales(pose):
    long, short = np.linalg.svd(pose[:, :2], compute_uv=False)
    return np.sqrt(long * short), long / short


def sector(direction):
    return int(np.arctan2(*direction[::-1]) % (2 * np.pi) * SECTORS / (2 * np.pi)) % SECTORS


def facing(code):
    angle = (code + 0.5) * 2 * np.pi / TURN
    return np.array([np.cos(angle), np.sin(angle)])


def pixel(edges, point):
    """The row and column, or None off the sheet."""
    x, y = (point + 0.5).astype(int)
    return (y, x) if 0 <= y < edges.mask.shape[0] and 0 <= x < edges.mask.shape[1] else None


def placed(probe, pose, reach):
    normal = np.linalg.inv(pose[:, :2]).T @ probe[2:4]
    normal /= np.linalg.norm(normal)
    return pose @ [*probe[:2], 1] + reach * normal, normal


def offset(edges, point, normal, limit):
    most = int(limit + 0.5)
    for along in sorted(range(most, -most - 1, -1), key=abs):
        at = pixel(edges, point + along * normal)
        code = edges.codes[at] if at else INK
        ways = {CRACK_X: [(1, 0), (-1, 0)], CRACK_Y: [(0, 1), (0, -1)]}.get(code, [])
        ways = [facing(code)] if code < TURN else ways
        if any(normal @ way > np.cos(np.radians(SAME_WAY)) for way in ways):
            return (at[::-1] - point) @ normal
    return np.inf


def distance(template, pose, point, normal):
    cell = (np.linalg.solve(pose[:, :2], point - pose[:, 2]) / SPAN + 0.5) * GRID
    if cell.min() < 0 or cell.max() >= GRID:
        return -np.inf
    return template.distances[sector(pose[:, :2].T @ normal), int(cell[1]), int(cell[0])]


def aligned(template, pose, edges):
    """The pose and the reach after weighted least squares, or None if the edges are lost."""
    reach = edges.reach
    for count, search, needed in fitting._ROUNDS:
        size = scales(pose)[0]
        limit = search * fitting.tolerance(size)
        tried = [p for p in template.probes[:count] if p[GAP] * size >= 2 * reach]
        tried, rows, offsets = [p for p in tried if not p[WRITTEN]], [], []
        for probe in tried:
            point, normal = placed(probe, pose, reach)
            if np.isfinite(off := offset(edges, point, normal, limit)):
                rows.append([*np.outer(normal, [*probe[:2], 1]).ravel(), 1])
                offsets.append(off)
        if len(rows) < needed * len(tried) or 3 * len(tried) < count:
            return None
        weighted = np.transpose(rows) / (1 + (2 * np.array(offsets) / limit) ** 2)
        step = np.linalg.solve(weighted @ rows + fitting._STIFFNESS * np.eye(7), weighted @ offsets)
        pose = pose + step[:6].reshape(2, 3)
        reach = np.clip(reach + step[6], fitting._THINNEST, fitting._THICKEST * edges.reach)
        if scales(pose)[1] > proposals.MOST_STRETCH:
            return None
    return pose, reach


def missing(template, pose, edges, reach):
    size = scales(pose)[0]
    limit, scores, hidden, parts = fitting.tolerance(size), [], 0, [[] for _ in range(PARTS)]
    for probe in template.probes:
        point, normal = placed(probe, pose, reach)
        off, lacking = abs(offset(edges, point, normal, limit)), False
        if np.isfinite(off):
            stray = np.clip((off - fitting._ROUNDING) / limit, 0, 1)
            scores.append(1 - fitting._STRAY_COST * stray)
        elif probe[WRITTEN]:
            within = fitting._WRITING_RANGE * limit
            (x0, y0), (x1, y1) = np.int64([point - within, point + within + 1]).clip(min=0)
            scores.append(fitting._OTHER_WORDS * (edges.codes[y0:y1, x0:x1] < TURN).any())
        elif probe[GAP] * size < 2 * reach + 1:
            continue
        elif probe[OUTER] and edges.codes[pixel(edges, point)] == INK:
            hidden += 1
        else:
            scores.append(0)
            lacking = True
        parts[int(probe[PART])].append(lacking)
    total = len(template.probes)
    worst = max(sum(part) / max(len(part), total / PARTS / 2) for part in parts)
    return 1 - np.mean(scores), worst, hidden / total, 1 - (len(scores) + hidden) / total


def counted_edges(template, pose, edges, lettering, reach):
    size = scales(pose)[0]
    limit, own, extra, writing = fitting.tolerance(size) / size, [], 0, 0
    half = np.linalg.norm(pose[:, :2], axis=1) / 2 + reach + 2
    low, high = np.int64([pose[:, 2] - half, pose[:, 2] + half])
    marks = ndimage.label(edges.mask, np.ones((3, 3)))[0]
    areas = [marks.size, *(marks[box].size for box in ndimage.find_objects(marks))]
    for point in np.argwhere(edges.codes < TURN)[:, ::-1]:
        if (low <= point).all() and (point < high).all():
            normal = facing(edges.codes[point[1], point[0]])
            far = distance(template, pose, point - reach * normal, normal)
            behind = pixel(edges, point - 1.3 * normal)
            small = areas[marks[behind]] < fitting._LETTER_AREA * template.area * size**2
            if abs(far) <= limit:
                own.append(lettering[behind])
            elif far > 0:
                writing += bool(small or lettering[behind])
                extra += not (small or lettering[behind])
    return extra / (len(own) + extra), writing / (len(own) + writing), np.mean(own), len(own)


def overrun(template, pose, edges, reach):
    probes, met = template.beyond[np.isfinite(template.beyond[:, 0])], 0
    for probe in probes:
        point, normal = placed(probe, pose, reach)
        if np.isfinite(off := offset(edges, point, normal, fitting.tolerance(scales(pose)[0]))):
            behind = point + (off - 2 * reach) * normal
            met += np.isfinite(offset(edges, behind, -normal, reach + 1))
    return met / max(len(probes), fitting._FEWEST_BEYOND)


def misses(template, pose, edges):
    size, stretch = scales(pose)
    layer, missed = max(1, np.digitize(size, proposals._WIDER_FROM)), 0
    for index, probe in enumerate(template.probes[: proposals._SIFTED]):
        if probe[GAP] * size < 2 * edges.reach + 1:
            missed += proposals._CLOSED_UP
            continue
        normal = pose[:, :2] @ probe[2:4] / size
        at = pixel(edges, pose @ [*probe[:2], 1] + edges.reach * normal)
        if not at or not edges.nearby[layer][at] >> sector(normal) & 1:
            missed += proposals._HIDDEN if at and edges.codes[at] == INK and probe[OUTER] else 1
        if missed > proposals._MISSES_AT_FIRST + proposals._MISSES_PER_PROBE * index:
            return np.inf
    return missed + stretch - 1


def box(inscribed):
    mask = np.pad(np.zeros((60, 80), np.uint8), 3, constant_values=1)
    if inscribed:
        mask[26:40, 28:38] = mask[26:40, 46:56] = 1
    return mask


@pytest.fixture(scope="module", params=["pump", "diode", "cell", "tag"])
def scene(request):
    """A template, a sheet that has it between a wall and a rule, and the poses proposed there."""
    name = request.param
    mask = box(name == "tag") if name in ("cell", "tag") else np.uint8(draw_symbol(name) < 128)
    template, sheet = make_template(name, mask), np.pad(mask, 60)
    rows = np.flatnonzero(sheet.any(axis=1))
    sheet[rows[0] : rows[0] + 3] = sheet[rows[-1] : rows[-1] + 9] = 1
    edges = Edges(sheet, stroke_width(mask))
    anchors = find_anchors(edges, 240)
    _, poses = proposals.propose(Legend([template]), edges, anchors, SIZES)
    assert len(poses)
    return template, edges, anchors, poses + np.random.default_rng(0).normal(0, 0.7, poses.shape)


def test_sifting_keeps_the_pose_with_fewest_misses(scene):
    template, edges, anchors, _ = scene
    # Turned a little, since a direction exactly between two sectors may go to either.
    turn = np.array([[1, -0.003, 0], [0.003, 1, 0], [0, 0, 1]])
    for anchor in anchors[:8]:
        anchor = anchor._replace(frame=anchor.frame @ turn)
        like = template.frames[np.abs(template.keys - anchor.key) < proposals._KEY_SLACK]
        poses = [anchor.frame @ np.vstack([frame, [0, 0, 1]]) for frame in like]
        poses = [p for p in poses if 10 <= scales(p)[0] <= 240]
        poses = [p for p in poses if scales(p)[1] <= proposals.MOST_STRETCH]
        fewest = min((misses(template, pose, edges) for pose in poses), default=np.inf)
        _, kept = proposals.propose(Legend([template]), edges, [anchor], SIZES)
        expected = [fewest] if np.isfinite(fewest) else []
        assert [misses(template, pose, edges) for pose in kept] == pytest.approx(expected)


def test_fitting_gives_the_plain_pose_and_measures(scene):
    template, edges, _, poses = scene
    legend, fitted = Legend([template]), poses.copy()
    lettering = edges.mask * (np.arange(edges.mask.shape[1]) % 50 < 20)
    measures = np.zeros((len(poses), fitting.REACH + 1))
    measures[:, fitting.REACH] = edges.reach
    fitting.fit_poses(
        np.zeros(len(poses), np.int64), fitted, legend.probes, legend.beyond, legend.distances,
        legend.areas, edges.codes, edges.marks, lettering, 1.0, measures,
    )  # fmt: skip
    assert measures.any()
    for start, end, measured in zip(poses, fitted, measures, strict=True):
        if (result := aligned(template, start, edges)) is None:
            assert not measured.any()
            continue
        pose, reach = result
        laid = template, pose, edges, reach
        *shares, length = counted_edges(template, pose, edges, lettering, reach)
        assert end == pytest.approx(pose)
        assert measured == pytest.approx(
            [*missing(*laid), *shares, overrun(*laid), 0, length, reach]
        )


def test_spread_directions_are_those_of_the_edges_within_reach(scene):
    edges = scene[1]
    bits = _SECTOR_BITS[edges.codes]
    for layer, spread in zip(edges.nearby, SPREADS, strict=True):
        near = (ndimage.maximum_filter(bits & 1 << at, 2 * spread + 1) for at in range(SECTORS))
        assert (layer == sum(near)).all()


def test_a_sweep_finds_each_square_pose_where_it_was_drawn():
    mask = np.uint8(draw_symbol("door", 80) < 128)
    template = make_template("door", mask)
    for drawn in (np.rot90(way, turns) for way in (mask, mask.T) for turns in range(4)):
        edges = Edges(np.pad(drawn, 30), template.pen)
        _, poses = proposals.sweep(Legend([template]), edges, 0, template.diameter, edges.reach)
        assert min(missing(template, pose, edges, edges.reach)[0] for pose in poses) < 0.2


def test_a_claim_is_the_share_of_probes_on_the_other_templates_edges(scene):
    template, _, _, poses = scene
    for pose in sorted(poses, key=lambda pose: -scales(pose)[0])[:2]:
        other = pose + np.array([[0.5, 3, 1], [-3, 0, 1]])
        far = [distance(template, other, *placed(probe, pose, 0)) for probe in template.probes]
        share = share_claimed(template.probes, pose, template.distances, other, 0.02)
        assert share == pytest.approx(np.mean(np.abs(far) <= 0.02))
        assert 0 < share < 1
