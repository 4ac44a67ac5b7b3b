import io
from functools import partial
from itertools import combinations, pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import resvg_py
from PIL import Image

from latticedb.draw import layout
from latticedb.draw.labels import RADIUS
from latticedb.draw.layout import Box, place
from latticedb.draw.parts import support_that_fits
from latticedb.draw.picture import picture_bytes, to_png, to_svg
from latticedb.draw.sketch import (
    sketch_lattice,
    sketch_neighbourhood,
    sketch_overview,
    sketch_path,
)
from latticedb.errors import InputError, LimitError
from latticedb.fca.concept import closure
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram

SVG = "{http://www.w3.org/2000/svg}"
CHAIN = Context([[1, 0], [1, 1]], ["p", "q"], ["a", "b"])
HUGE = Context(~np.eye(40, dtype=bool))


def random_context(seed, shape=(9, 7)):
    return Context(np.random.default_rng(seed).random(shape) < 0.45)


def texts(sketch):
    return [text.text for text in fromstring(to_svg(sketch)).iter(f"{SVG}text")]


def test_each_label_appears_once():
    assert texts(sketch_lattice(CHAIN)) == ["a", "p", "b", "q"]


def test_a_wide_lattice_shows_every_concept_apart():
    svg = fromstring(to_svg(sketch_lattice(Context(np.eye(60)))))
    moves = [g.get("transform") for g in svg.iter(f"{SVG}g") if g.get("transform")]
    centres = [np.array(move[len("translate(") : -1].split(), float) for move in moves]
    assert len(centres) == 62
    assert min(np.hypot(*(a - b)) for a, b in combinations(centres, 2)) > 4 * RADIUS
    assert np.max(centres, axis=0).tolist() < [float(svg.get("width")), float(svg.get("height"))]
    assert float(svg.get("width")) < 3 * float(svg.get("height"))
    assert len(list(svg.iter(f"{SVG}text"))) == len(list(svg.iter(f"{SVG}line"))) == 120


@pytest.mark.parametrize("seed", range(8))
def test_the_context_can_be_read_back_from_the_reduced_labels(seed):
    context = random_context(seed)
    sketch = sketch_lattice(context)
    intents = [set(node.attributes) for node in sketch.nodes]
    for parent, child in sorted(sketch.edges):
        intents[child] |= intents[parent]
    read = {name: intents[at] for at, node in enumerate(sketch.nodes) for name in node.objects}
    rows = [set(np.compress(row, context.attributes)) for row in context.matrix]
    assert read == dict(zip(context.objects, rows, strict=True))
    assert sorted(a for node in sketch.nodes for a in node.attributes) == sorted(context.attributes)


@pytest.mark.parametrize("seed", range(4))
def test_edges_point_down_and_miss_other_nodes_and_no_labels_overlap(seed):
    sketch = sketch_lattice(random_context(seed))
    boxes = [
        Box(*row) for row in np.random.default_rng(seed).uniform(8, 40, (len(sketch.nodes), 3))
    ]
    centres = place(boxes, sketch.edges)
    assert np.array_equal(centres, place(boxes, sketch.edges))
    for (a, one), (b, other) in combinations(zip(centres, boxes, strict=True), 2):
        beside = abs(a[0] - b[0]) >= one.side + other.side
        assert (
            beside
            or b[1] - a[1] >= one.below + other.above
            or a[1] - b[1] >= other.below + one.above
        )
    for parent, child in sketch.edges:
        assert centres[parent, 1] < centres[child, 1]
        line = np.linspace(centres[parent], centres[child], 200)
        others = np.delete(centres, [parent, child], axis=0)
        assert np.linalg.norm(line[:, None] - others, axis=2).min() > RADIUS


def plain_cost(figure, x):
    y, total = figure.y, 0.0

    def at(edge, height):
        return np.interp(height, y[edge], x[edge])

    for one, other in combinations(figure.edges, 2):
        top, bottom = max(y[one[0]], y[other[0]]), min(y[one[1]], y[other[1]])
        total += (
            top < bottom
            and (at(one, top) - at(other, top)) * (at(one, bottom) - at(other, bottom)) < 0
        )
    for edge in figure.edges:
        dx, dy = np.diff(x[edge])[0], np.diff(y[edge])[0]
        total += layout.SLANT * (dx / dy) ** 2
        for node in np.flatnonzero((y > y[edge[0]]) & (y < y[edge[1]])):
            heights = np.linspace(y[node] - figure.above[node], y[node] + figure.below[node], 500)
            if abs(at(edge, y[node]) - x[node]) * dy / np.hypot(dx, dy) < layout.CLEARANCE:
                total += layout.THROUGH_NODE
            elif abs(at(edge, heights) - x[node]).min() < figure.side[node]:
                total += layout.THROUGH_LABEL
    return total


def test_the_cost_of_a_move_is_the_change_in_the_plain_cost():
    random = np.random.default_rng(0)
    y, size = np.repeat([0.0, 100, 200, 300], 4), np.full(16, 25.0)
    edges = np.array(
        [(a, b) for a, b in combinations(range(16), 2) if y[a] < y[b] and random.random() < 0.3]
    )
    figure = layout.Figure(edges, y, size, size, size, size)
    x, moved = random.uniform(0, 400, 16), random.random(16) < 0.3
    trial = np.where(moved, random.uniform(0, 400, 16), x)
    assert layout.cost(figure, x, np.ones(16, bool)) == pytest.approx(plain_cost(figure, x))
    rise = layout.cost(figure, trial, moved) - layout.cost(figure, x, moved)
    assert rise == pytest.approx(plain_cost(figure, trial) - plain_cost(figure, x))


@pytest.mark.parametrize("seed", range(5))
def test_the_support_that_fits_is_the_least(seed):
    context = random_context(seed, (40, 12))
    supports = build_diagram(context).supports
    for count in (1, 7, 50, len(supports) - 1, len(supports)):
        fits = [least for least in range(42) if (supports >= least).sum() <= count]
        assert support_that_fits(context, count) == fits[0]


def test_a_huge_lattice_is_refused_with_advice_but_its_parts_are_drawn():
    with pytest.raises(LimitError, match=r"1,000 concepts.*--min-support 39.*--around"):
        sketch_lattice(HUGE)
    assert len(sketch_overview(HUGE).nodes) == 41
    around = sketch_neighbourhood(closure(HUGE, ["1", "2"]))
    assert around.caption.startswith("2 predecessors and 12 largest of 38 successors")
    assert {node.attributes for node in around.nodes[:4]} == {
        ("− 1",),
        ("− 2",),
        ("1", "2"),
        ("+ 3",),
    }
    assert [node.support for node in around.nodes[:4]] == [39, 39, 38, 37]


@pytest.mark.parametrize("context", [HUGE, Context(~np.eye(4, dtype=bool))])
def test_a_path_is_marked(context):
    path = [closure(context, names) for names in ([], ["4"], ["4", "2"])]
    sketch = sketch_path(path)
    marked = [at for at, node in enumerate(sketch.nodes) if node.marked]
    assert [sketch.nodes[at].id for at in marked] == [concept.id for concept in path]
    assert set(pairwise(marked)) <= set(sketch.edges)
    assert len(fromstring(to_svg(sketch)).findall(f"{SVG}g[@stroke-width='3']/{SVG}line")) == 2


def test_synthetic_copies_are_neither_named_nor_counted():
    sketch = sketch_lattice(CHAIN, real=np.array([False, True]))
    assert [(node.objects, node.support) for node in sketch.nodes] == [((), 1), (("q",), 1)]


def test_names_stay_text():
    context = Context([[1]], ["</text><script>alert(1)</script>"], ['R&D "x"\x00'])
    assert texts(sketch_lattice(context)) == ['R&D "x" ', context.objects[0]]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_an_empty_context_is_one_node(shape):
    assert to_svg(sketch_overview(Context(np.zeros(shape)))).count("transform") == 1


def test_a_png_shows_text_without_system_fonts(monkeypatch):
    monkeypatch.setattr(
        resvg_py, "svg_to_bytes", partial(resvg_py.svg_to_bytes, skip_system_fonts=True)
    )
    image = Image.open(io.BytesIO(to_png(sketch_lattice(Context([[1]], ["o"], ["W" * 20])))))
    left_of_the_node = np.asarray(image.convert("L"))[:, : image.width // 3]
    assert (left_of_the_node < 160).sum() > 200


def test_the_suffix_chooses_the_format():
    assert picture_bytes(sketch_lattice(CHAIN), ".SVG").startswith(b"<svg")
    assert picture_bytes(sketch_lattice(CHAIN), ".png").startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        picture_bytes(sketch_lattice(CHAIN), ".pdf")
