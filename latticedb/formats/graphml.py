"""A Hasse diagram as GraphML, for yEd, Gephi, Cytoscape and NetworkX."""

import json
from collections.abc import Iterator, Sequence

from latticedb.fca.bitsets import named, to_bytes
from latticedb.fca.concept import concept_id
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram, own_attributes, own_objects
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
    for parent, child in diagram.edges:
        yield f'<edge source="n{parent}" target="n{child}"/>'
    yield "</graph></graphml>"


def _nodes(context: Context, diagram: Diagram) -> Iterator[str]:
    new, owned = own_attributes(diagram.intents, diagram.edges), own_objects(context)
    for at, bits in enumerate(to_bytes(diagram.intents)):
        [intent] = named(diagram.intents[at : at + 1], context.attributes)
        [attributes], objects = named(new[at : at + 1], context.attributes), owned.get(bits, [])
        values = (
            concept_id(bits),
            " | ".join(", ".join(names) for names in (attributes, objects) if names),
            str(diagram.supports[at]),
            _json(intent),
            _json(attributes),
            _json(objects),
        )
        data = zip(_KEYS, map(xml_text, values), strict=True)
        yield (
            f'<node id="n{at}">'
            + "".join(f'<data key="{k}">{v}</data>' for k, v in data)
            + "</node>"
        )


def _json(names: Sequence[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
