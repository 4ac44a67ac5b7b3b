"""Hasse diagrams: which concepts and labels they show, and that their layout misleads nobody."""

import io
from functools import partial
from itertools import combinations, pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import resvg_py
from PIL import Image

from latticedb.draw import flaws
from latticedb.draw.labels import RADIUS, short_names
from latticedb.draw.layout import NodeBox, place
from latticedb.draw.parts import support_that_fits
from latticedb.draw.picture import picture_bytes
from latticedb.draw.scene import arrange
from latticedb.draw.sketch import (
    sketch_aoc,
    sketch_lattice,
    sketch_neighbourhood,
    sketch_overview,
    sketch_path,
)
from latticedb.errors import InputError, LimitError
from latticedb.fca.concept import closure
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.options import Layout
from tests.draw.scenes import assert_nothing_overlaps_or_leaves_the_page

SVG = "{http://www.w3.org/2000/svg}"
CHAIN = Context([[1, 0], [1, 1]], ["p", "q"], ["a", "b"])
HUGE = Context(~np.eye(40, dtype=bool))


def random_context(seed, shape=(9, 7)):
    return Context(np.random.default_rng(seed).random(shape) < 0.45)


def to_svg(sketch):
    return picture_bytes(sketch, ".svg").decode()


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
    assert (np.max(centres, axis=0) < [float(svg.get("width")), float(svg.get("height"))]).all()
    assert float(svg.get("width")) < 3 * float(svg.get("height"))
    assert len(list(svg.iter(f"{SVG}text"))) == len(list(svg.iter(f"{SVG}line"))) == 120


@pytest.mark.parametrize("sketched", [sketch_lattice, sketch_aoc])
@pytest.mark.parametrize("seed", range(8))
def test_the_context_can_be_read_back_from_the_reduced_labels(seed, sketched):
    context = random_context(seed)
    sketch = sketched(context)
    intents = [set(node.attributes) for node in sketch.nodes]
    for parent, child in sorted(sketch.edges):
        intents[child] |= intents[parent]
    read = {name: intents[at] for at, node in enumerate(sketch.nodes) for name in node.objects}
    rows = [set(np.compress(row, context.attributes)) for row in context.matrix]
    assert read == dict(zip(context.objects, rows, strict=True))
    assert sorted(a for node in sketch.nodes for a in node.attributes) == sorted(context.attributes)


def assert_no_violation(boxes, edges, centres):
    for (a, one), (b, other) in combinations(zip(centres.tolist(), boxes, strict=True), 2):
        assert (
            abs(a[0] - b[0]) >= one.side + other.side
            or b[1] - a[1] >= one.below + other.above
            or a[1] - b[1] >= other.below + one.above
        )
    for edge in edges:
        start, end = centres[list(edge)]
        assert start[1] < end[1]
        others = np.delete(centres, edge, axis=0) - start
        along = (others @ (end - start) / np.sum((end - start) ** 2)).clip(0, 1)
        assert np.linalg.norm(others - along[:, None] * (end - start), axis=1).min() > RADIUS + 2


@pytest.mark.parametrize("layout", Layout)
@pytest.mark.parametrize(
    "sketch",
    [
        *(sketch_lattice(random_context(seed, (7, 6))) for seed in range(2)),
        sketch_aoc(random_context(2)),
        sketch_lattice(random_context(3), 3),
        sketch_lattice(random_context(4, (14, 10))),
    ],
)
def test_edges_point_down_and_miss_other_nodes_and_no_labels_overlap(sketch, layout):
    boxes = [
        NodeBox(*row) for row in np.random.default_rng(0).uniform(8, 40, (len(sketch.nodes), 3))
    ]
    assert_no_violation(boxes, sketch.edges, place(boxes, sketch.edges, layout))


def test_large_boxes_at_one_position_are_moved_apart():
    boxes = [NodeBox(150, 150, 150)] * 5
    edges = [(0, 1), (0, 2), (0, 3), (0, 4)]
    graph = flaws.LayoutGraph(np.array(edges), *np.array(boxes, float).T.copy())
    centres = flaws.mended(graph, np.array([[0.0, 0], *[[0, 400]] * 4]))
    assert_no_violation(boxes, edges, centres)
    assert np.ptp(centres) < 3000


@pytest.mark.parametrize("layout", [None, Layout.ADDITIVE])
@pytest.mark.parametrize("atoms", [3, 4])
def test_a_boolean_lattice_is_a_cube_with_a_direction_for_each_atom(atoms, layout):
    lines = np.array(
        arrange(sketch_lattice(Context(~np.eye(atoms, dtype=bool))), layout).strokes[0].lines
    )
    vectors = np.unique(lines[:, 2:] - lines[:, :2], axis=0)
    assert len(vectors) == len(set(vectors[:, 0] / vectors[:, 1])) == atoms


def test_a_concepts_successors_stand_in_one_row():
    context = Context(np.eye(4), None, ["changed by a half turn", "compact", "no solid part", "2"])
    nodes = arrange(sketch_neighbourhood(closure(context, []))).nodes
    assert (len(nodes), len({node.y for node in nodes})) == (5, 2)


@pytest.mark.parametrize("seed", range(3))
def test_labels_beside_their_nodes_cover_no_label_or_node_and_stay_in_the_picture(seed):
    names = [[f"{kind} number {n}" for n in range(7)] for kind in ("object", "attribute")]
    sketch = sketch_lattice(Context(random_context(seed, (7, 7)).matrix, *names))
    scene = arrange(sketch, Layout.LAYERED)
    assert scene == arrange(sketch, Layout.LAYERED)
    assert any(text.side for text in scene.texts)
    assert_nothing_overlaps_or_leaves_the_page(scene)


def test_long_names_are_cut_but_never_so_that_two_look_alike():
    names = [
        f"{'a long start ' * 3}{middle}{' and a long end' * 3}" for middle in ("left", "right")
    ]
    shown = texts(sketch_lattice(Context(np.eye(3), None, [*names, "z" * 100])))
    assert len(set(shown)) == len(shown) == 6
    assert "z" * 24 + "…" + "z" * 23 in shown
    assert len(set(short_names(["ab…d", "abcd", "abxcd", "abycd"], 4).values())) == 4


def plain_cost(graph, x, y):
    """The cost of a layout's flaws, from angles and from points sampled along each edge."""
    total = 0.0

    def at(edge, height):
        return np.interp(height, y[edge], x[edge])

    def angle(edge):
        return np.arctan2(np.diff(x[edge])[0], np.diff(y[edge])[0])

    for one, other in combinations(graph.edges, 2):
        top = max(y[one[0]], y[other[0]])
        bottom = min(y[one[1]], y[other[1]])
        fan = (graph.edges == one)[:, one == other].sum()
        if 0 < fan <= flaws.WIDEST_FAN and (between := abs(angle(one) - angle(other))) < np.pi / 2:
            total += flaws.NARROW_ANGLE * max(0, 1 - np.sin(between) / flaws.NARROW_SINE)
        total += (
            top < bottom
            and (at(one, top) - at(other, top)) * (at(one, bottom) - at(other, bottom)) < 0
        )
    for edge in graph.edges:
        total += flaws.SLANT * np.tan(angle(edge)) ** 2
        heights = np.linspace(*y[edge], 2000)
        for node in set(range(len(x))) - set(edge):
            across = at(edge, heights) - x[node]
            down = heights - y[node]
            distance = np.hypot(across, down).min() - graph.radius[node]
            if distance < flaws.NEAR:
                total += flaws.THROUGH_NODE if distance < 0 else flaws.NEAR_NODE
            elif ((abs(across) < graph.side[node]) & (abs(down) < graph.above[node])).any():
                total += flaws.THROUGH_LABEL
    return total


def test_the_cost_of_a_move_is_the_change_in_the_plain_cost():
    random = np.random.default_rng(0)
    y = np.repeat([0.0, 100, 200, 300], 4)
    size = np.full(16, 25.0)
    edges = np.array(
        [(a, b) for a, b in combinations(range(16), 2) if y[a] < y[b] and random.random() < 0.45]
    )
    graph = flaws.LayoutGraph(edges, size, size, size, np.full(16, 7.0))
    moved = random.random(16) < 0.3
    apart = np.tile([0, 100, 200, 300], 4)
    x = apart + random.uniform(0, 70, 16)
    trial = np.where(moved, apart + random.uniform(0, 70, 16), x)
    assert flaws.cost(graph, x, y, np.ones(16, bool)) == pytest.approx(plain_cost(graph, x, y))
    rise = flaws.cost(graph, trial, y, moved) - flaws.cost(graph, x, y, moved)
    assert rise == pytest.approx(plain_cost(graph, trial, y) - plain_cost(graph, x, y))


def test_a_huge_aoc_poset_is_cut_to_its_largest_concepts_and_the_caption_says_so():
    context = Context((np.arange(1200)[:, None] >> np.arange(11)) & 1)
    sketch = sketch_aoc(context)
    supports = context.supports(context.rows)
    least = min(node.support for node in sketch.nodes)
    assert len(sketch.nodes) == (supports >= least).sum() <= 1000 < (supports >= least - 1).sum()
    assert sketch.caption.startswith(f"The {len(sketch.nodes)} of the AOC-poset's 1,200 concepts")


@pytest.mark.parametrize("seed", range(5))
def test_support_that_fits_finds_the_lowest_such_support(seed):
    context = random_context(seed, (40, 12))
    supports = build_diagram(context).supports
    for count in (1, 7, 50, len(supports) - 1, len(supports)):
        fits = [least for least in range(42) if (supports >= least).sum() <= count]
        assert support_that_fits(context, count) == fits[0]


def test_a_huge_lattice_is_refused_with_advice_but_its_parts_are_drawn():
    with pytest.raises(LimitError, match=r"1,000 concepts.*min_support=39.*around="):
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
    image = Image.open(
        io.BytesIO(picture_bytes(sketch_lattice(Context([[1]], ["o"], ["W" * 20])), ".png"))
    )
    left_of_the_node = np.asarray(image.convert("L"))[:, : image.width // 3]
    assert (left_of_the_node < 160).sum() > 200


def test_the_suffix_chooses_the_format():
    assert picture_bytes(sketch_lattice(CHAIN), ".SVG").startswith(b"<svg")
    assert picture_bytes(sketch_lattice(CHAIN), ".png").startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.svg, \.png, \.pdf or \.tex"):
        picture_bytes(sketch_lattice(CHAIN), ".jpg")
