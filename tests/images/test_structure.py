"""The structural signature, on figures whose strokes and relations are known."""

from itertools import permutations

import cv2
import numpy as np
import pytest

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.images.cleaning import cropped
from latticedb.images.copies import noisy_copy, turned
from latticedb.images.structure import (
    SpatialRelation,
    StrokeKind,
    find_strokes,
    kinds,
    relations,
    structural_signature,
)

SQUARE = [(30, 30, 130, 30), (130, 30, 130, 130), (130, 130, 30, 130), (30, 130, 30, 30)]


def figure(lines=(), arcs=(), angle=0):
    canvas = np.full((160, 160), 255, np.uint8)
    for line in lines:
        cv2.line(canvas, line[:2], line[2:], 0, 3, cv2.LINE_AA)
    for radius, sweep in arcs:
        cv2.ellipse(canvas, (80, 80), (radius, radius), 0, 0, sweep, 0, 3, cv2.LINE_AA)
    return cropped(turned(canvas, angle))


@pytest.mark.parametrize("angle", [0, 33])
@pytest.mark.parametrize(
    ("lines", "relation"),
    [
        ([(20, 80, 140, 80), (80, 20, 80, 140)], SpatialRelation.CROSSING),
        ([(20, 30, 140, 30), (80, 30, 80, 140)], SpatialRelation.TEE),
        ([(30, 30, 30, 130), (30, 130, 130, 130)], SpatialRelation.RIGHT_CORNER),
        ([(30, 30, 80, 130), (80, 130, 130, 30)], SpatialRelation.OTHER_CORNER),
        ([(20, 60, 140, 60), (20, 100, 140, 100)], SpatialRelation.PARALLEL),
        ([(20, 20, 140, 20), (80, 50, 80, 150)], SpatialRelation.PERPENDICULAR),
        ([(20, 20, 140, 20), (30, 60, 120, 140)], SpatialRelation.NONE),
    ],
)
def test_two_segments_have_the_relation_that_they_were_drawn_in(lines, relation, angle):
    found = relations(find_strokes(figure(lines, angle=angle)))
    assert found.tolist() == [[SpatialRelation.NONE, relation], [relation, SpatialRelation.NONE]]


def test_a_circle_and_an_arc_about_one_centre_are_parallel():
    strokes = find_strokes(figure(arcs=[(60, 360), (35, 180)]))
    assert kinds(strokes).tolist() == [StrokeKind.CIRCLE, StrokeKind.ARC]
    assert strokes.sweeps[1] == pytest.approx(np.pi, rel=0.1)
    assert relations(strokes)[0, 1] == SpatialRelation.PARALLEL


@pytest.mark.parametrize("extra", [[], [(30, 30, 130, 130)], [(30, 80, 130, 80)]])
def test_the_counts_are_those_of_listing_every_path(extra):
    symbol = figure(SQUARE + extra)
    edges = relations(find_strokes(symbol))
    strokes = range(len(edges))
    linked = edges != SpatialRelation.NONE
    touching = linked & (edges < SpatialRelation.PARALLEL)
    triples = list(permutations(strokes, 3))
    counts = structural_signature(symbol) ** 2
    by_kind, _, one_edge, two_edges, loop_count = np.split(counts, [4, 8, 68, 152])
    assert by_kind.sum() == pytest.approx(4 + len(extra))
    assert one_edge.sum() == pytest.approx(linked.sum() / 2)
    assert two_edges.sum() == pytest.approx(
        sum(linked[a, b] & linked[b, c] for a, b, c in triples) / 2
    )
    loops = sum(touching[a, b] & touching[b, c] & touching[c, a] for a, b, c in triples) / 6
    assert loop_count == pytest.approx([loops])


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (40, 40)])
def test_a_dot_a_hairline_and_a_blot_have_a_signature(shape):
    found = structural_signature(np.pad(np.ones(shape, np.float32), 2))
    assert found.shape == (153,)
    assert np.isfinite(found).all()


def test_most_noisy_turned_symbols_lie_nearest_to_their_own_model():
    rng = np.random.default_rng(0)
    drawings = [draw_symbol(name) for name in SYMBOLS]
    models = np.array([structural_signature(cropped(image)) for image in drawings])
    queries = np.array([structural_signature(cropped(noisy_copy(each, rng))) for each in drawings])
    nearest = np.linalg.norm(queries[:, None] - models, axis=2).argmin(axis=1)
    assert np.mean(nearest == np.arange(len(SYMBOLS))) > 0.7
