"""A legend's lattice as an identification key: each class's picture stands at its concept."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from latticedb.content import Content, Example
from latticedb.draw.sketch import Node, Sketch
from latticedb.fca.bitsets import to_bytes
from latticedb.fca.concept import concept_id


def one_a_class(real: Content) -> Content:
    """Each class as one object, with what all its examples have, and the most typical picture."""
    examples, rows = [], np.empty((len(real.classes), len(real.attributes)), bool)
    for code, name in enumerate(real.classes):
        members = np.flatnonzero(real.codes == code)
        own = real.incidence[members]
        typical = members[np.abs(own - own.mean(axis=0)).sum(axis=1).argmin()]
        examples.append(Example(name, name, raw=real.examples[typical].raw))
        rows[code] = own.all(axis=0)
    return Content(tuple(examples), real.attributes, rows, np.empty((len(rows), 0)))


def with_pictures(sketch: Sketch, real: Content) -> Sketch:
    """At its own concept, a class's name and picture stand for the names of its examples."""
    classes, by_concept = one_a_class(real), defaultdict(list)
    for example, bits in zip(classes.examples, to_bytes(classes.context.rows), strict=True):
        by_concept[concept_id(bits)].append(example)
    labels = {example.name: example.label for example in (*real.examples, *classes.examples)}

    def pictured(node: Node) -> Node:
        names = [example.name for example in by_concept[node.id]]
        others = [name for name in node.objects if labels.get(name) not in names]
        pictures = tuple(example.raw for example in by_concept[node.id])
        return replace(node, objects=(*names, *others), pictures=pictures)

    return replace(sketch, nodes=tuple(map(pictured, sketch.nodes)))
