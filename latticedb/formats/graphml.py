"""A Hasse diagram as GraphML, for yEd, Gephi, Cytoscape and NetworkX."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import named, to_bytes
from latticedb.fca.concept import concept_id
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram
from latticedb.formats.markup import xml_text

_KEYS = {
    "concept": "string",
    "label": "string",
    "support": "long",
    "intent": "string",
    "own_attributes": "string",
    "own_objects": "string",
}


def graphml_bytes(context: Context, diagram: Diagram) -> bytes:
    """Edges lead from a concept to its successors. Lists of names are JSON arrays."""
    return b"".join(f"{line}\n".encode() for line in _lines(context, diagram))


def _lines(context: Context, diagram: Diagram) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for key, kind in _KEYS.items():
        yield f'<key id="{key}" for="node" attr.name="{key}" attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'
    yield from _nodes(context, diagram)
    for parent, (start, end) in enumerate(pairwise(diagram.offsets.tolist())):
        for child in diagram.children[start:end].tolist():
            yield f'<edge source="n{parent}" target="n{child}"/>'
    yield "</graph></graphml>"


def _nodes(context: Context, diagram: Diagram) -> Iterator[str]:
    attributes = _by_concept(context.attributes, context.intents(context.columns))
    objects = _by_concept(context.objects, context.rows)
    for at, bits in enumerate(to_bytes(diagram.intents)):
        [intent] = named(diagram.intents[at : at + 1], context.attributes)
        own_attributes, own_objects = attributes.get(bits, []), objects.get(bits, [])
        values = (
            concept_id(bits),
            " | ".join(", ".join(names) for names in (own_attributes, own_objects) if names),
            str(diagram.supports[at]),
            _json(intent),
            _json(own_attributes),
            _json(own_objects),
        )
        data = zip(_KEYS, map(xml_text, values), strict=True)
        yield (
            f'<node id="n{at}">'
            + "".join(f'<data key="{k}">{v}</data>' for k, v in data)
            + "</node>"
        )


def _by_concept(names: Sequence[str], intents: Bitsets) -> dict[bytes, list[str]]:
    """The reduced labelling: each name at the one concept that it generates."""
    owned = defaultdict(list)
    for name, bits in zip(names, to_bytes(intents), strict=True):
        owned[bits].append(name)
    return owned


def _json(names: Sequence[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
