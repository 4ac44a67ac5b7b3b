"""What a picture shows: which concepts, which edges and which labels. Not where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from latticedb.arrays import Bitsets, Bools, owners
from latticedb.errors import LimitError
from latticedb.fca.bitsets import distinct, from_bytes, named, to_bytes
from latticedb.fca.bordat import successors
from latticedb.fca.concept import Concept, concept_id, concepts_of, predecessors
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.messages import counted

MAX_DRAWN = 1000
LEGIBLE = 64
NEIGHBOURS = 12
ALTERNATIVES = 3


@dataclass(frozen=True)
class Node:
    """`attributes` first appear at this concept, and `objects` go no further down."""

    id: str
    support: int
    attributes: tuple[str, ...]
    objects: tuple[str, ...]
    marked: bool = False


@dataclass(frozen=True)
class Sketch:
    """Edges go from a node to a later one. A part of a lattice has a `caption` that says which."""

    nodes: tuple[Node, ...]
    edges: tuple[tuple[int, int], ...]
    caption: str = ""


def sketch_lattice(context: Context, min_support: int = 0, real: Bools | None = None) -> Sketch:
    """The whole lattice, or its iceberg. Only `real` objects are named and counted, if given."""
    if support_that_fits(context, MAX_DRAWN, min_support) > min_support:
        raise LimitError(
            f"A picture holds at most {MAX_DRAWN:,} concepts. Draw the largest ones with "
            f"--min-support {support_that_fits(context, LEGIBLE)}, or one concept with --around."
        )
    diagram = build_diagram(context, min_support, jobs=1)
    parents = owners(diagram.offsets)
    edges = list(zip(parents.tolist(), diagram.children.tolist(), strict=True))
    caption = (
        f"Concepts with a support (in grey) of at least {min_support:,}" if min_support else ""
    )
    return Sketch(_nodes(context, diagram.intents, edges, real), tuple(edges), caption)


def sketch_overview(context: Context, min_support: int = 0) -> Sketch:
    """As much from the top as is legible, however large the lattice is."""
    return sketch_lattice(context, support_that_fits(context, LEGIBLE, min_support))


def sketch_neighbourhood(concept: Concept, real: Bools | None = None) -> Sketch:
    """A concept with its whole intent, and its largest covers with what each drops or adds."""
    context = concept.context
    above, below = predecessors(concept), _successors(concept)
    upper, lower = _largest(above, NEIGHBOURS), _largest(below, NEIGHBOURS)
    centre = len(upper)
    edges = [(row, centre) for row in range(centre)]
    edges += [(centre, centre + 1 + row) for row in range(len(lower))]
    nodes = list(_nodes(context, _intents([*upper, concept, *lower]), edges, real))
    for row, cover in [*enumerate(upper), *enumerate(lower, centre + 1)]:
        [changed] = named(cover.words ^ concept.words, context.attributes)
        sign = "−" if row < centre else "+"
        nodes[row] = replace(nodes[row], attributes=tuple(f"{sign} {name}" for name in changed))
    nodes[centre] = replace(nodes[centre], attributes=concept.intent, marked=True)
    shares = f"{_share(upper, above, 'predecessor')} and {_share(lower, below, 'successor')}"
    return Sketch(tuple(nodes), tuple(edges), f"{shares}, with supports in grey")


def sketch_path(path: Sequence[Concept], real: Bools | None = None) -> Sketch:
    """A path down from the top: in the whole lattice if that is small, else among its choices."""
    context = path[0].context
    if support_that_fits(context, LEGIBLE) == 0:
        sketch = sketch_lattice(context, real=real)
    else:
        sketch = _path_with_choices(path, real)
    ids = {concept.id for concept in path}
    return replace(sketch, nodes=tuple(replace(n, marked=n.id in ids) for n in sketch.nodes))


def support_that_fits(context: Context, count: int, min_support: int = 0) -> int:
    """The least support, from `min_support` up, whose iceberg has at most `count` concepts."""
    [top] = to_bytes(context.intents(context.all_objects))
    largest, expanded = {top: len(context.objects)}, set()
    # A concept is smaller than its predecessors, so the largest ones hang together from the top.
    while waiting := [bits for bits in largest if bits not in expanded][:16]:
        expanded.update(waiting)
        found = successors(context, from_bytes(waiting, len(context.attributes)), min_support)
        largest.update(zip(to_bytes(found.intents), found.supports.tolist(), strict=True))
        ranked = sorted(largest.items(), key=lambda item: -item[1])
        if len(ranked) > count:
            min_support = ranked[count][1] + 1
        largest = {bits: support for bits, support in ranked if support >= min_support}
    return min_support


def _path_with_choices(path: Sequence[Concept], real: Bools | None) -> Sketch:
    if len(path) * (1 + ALTERNATIVES) > MAX_DRAWN:
        raise LimitError(
            f"A picture holds a path of at most {MAX_DRAWN // (1 + ALTERNATIVES)} steps, and this "
            f"one has {len(path)}. Draw the concept that it reaches with --around."
        )
    shown, edges = [path[0]], []
    for concept, chosen in pairwise(path):
        others = [other for other in _successors(concept) if other != chosen and other.support]
        steps, parent = [*_largest(others, ALTERNATIVES), chosen], len(shown) - 1
        edges += [(parent, len(shown) + nth) for nth in range(len(steps))]
        shown += steps
    caption = "The path and the largest other successors at each step, with supports in grey"
    return Sketch(_nodes(path[0].context, _intents(shown), edges, real), tuple(edges), caption)


def _nodes(
    context: Context, intents: Bitsets, edges: list[tuple[int, int]], real: Bools | None
) -> tuple[Node, ...]:
    """Reduced labels: what no drawn predecessor has, and the objects whose row is the intent."""
    shown = np.ones(len(context.objects), bool) if real is None else real
    inherited = np.zeros_like(intents)
    for parent, child in edges:
        inherited[child] |= intents[parent]
    _, groups = distinct(np.concatenate([intents, context.rows]))
    own, of_objects = groups[: len(intents)], groups[len(intents) :]
    new = named(intents & ~inherited, context.attributes)
    supports = (context if real is None else Context(context.matrix[real])).supports(intents)
    return tuple(
        Node(
            concept_id(bits),
            int(support),
            attributes,
            tuple(context.objects[at] for at in np.flatnonzero(shown & (of_objects == group))),
        )
        for bits, support, attributes, group in zip(
            to_bytes(intents), supports, new, own, strict=True
        )
    )


def _intents(concepts: Sequence[Concept]) -> Bitsets:
    return np.concatenate([concept.words for concept in concepts])


def _successors(concept: Concept) -> list[Concept]:
    return concepts_of(concept.context, successors(concept.context, concept.words).intents)


def _largest(concepts: list[Concept], count: int) -> list[Concept]:
    return sorted(concepts, key=lambda concept: -concept.support)[:count]


def _share(shown: list[Concept], found: list[Concept], noun: str) -> str:
    part = f"{len(shown)} largest of " if len(shown) < len(found) else ""
    return part + counted(len(found), noun)
