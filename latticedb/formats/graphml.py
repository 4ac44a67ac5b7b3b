"""A Hasse diagram as GraphML, for yEd, Gephi, Cytoscape and NetworkX."""

import json
from collections.abc import Iterator, Sequence

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import named, to_bytes
from latticedb.fca.concept import concept_ids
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
_NODE = (
    '<node id="n{}">' + "".join(f'<data key="{key}">{{}}</data>' for key in _KEYS) + "</node>\n"
).format
_EDGE = '<edge source="n{}" target="n{}"/>\n'.format
_JSON = json.JSONEncoder(ensure_ascii=False)
_BATCH_SIZE = 10_000  # nodes or edges that are formatted together, to bound memory


def graphml_bytes(context: Context, diagram: Diagram) -> bytes:
    """Return the diagram as a GraphML file.

    Edges lead from a concept to its successors. Lists of names are JSON arrays.
    """
    return b"".join(piece.encode() for piece in _pieces(context, diagram))


def _pieces(context: Context, diagram: Diagram) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, kind in _KEYS.items():
        yield f'<key id="{key}" for="node" attr.name="{key}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    edges = diagram.edges
    yield from _nodes(context, diagram, own_attributes(diagram.intents, edges))
    for start in range(0, len(edges), _BATCH_SIZE):
        yield "".join(map(_EDGE, *edges[start : start + _BATCH_SIZE].T.tolist()))
    yield "</graph></graphml>\n"


def _nodes(context: Context, diagram: Diagram, introduced: Bitsets) -> Iterator[str]:
    """Yield each concept's node. `introduced` holds the attributes that none above it has."""
    owned = own_objects(context)
    names = context.attributes
    for start in range(0, len(introduced), _BATCH_SIZE):
        part = slice(start, start + _BATCH_SIZE)
        intents = diagram.intents[part]
        supports = diagram.supports[part].tolist()
        rows = zip(
            to_bytes(intents),
            supports,
            named(intents, names),
            named(introduced[part], names),
            strict=True,
        )
        ids = concept_ids(context, intents)
        for at, (bits, support, intent, attributes) in enumerate(rows, start):
            objects = owned.get(bits, [])
            label = xml_text(
                " | ".join(
                    ", ".join(part_names) for part_names in (attributes, objects) if part_names
                )
            )
            lists = map(_json, (intent, attributes, objects))
            yield _NODE(at, ids[at - start], label, support, *lists)


def _json(names: Sequence[str]) -> str:
    return xml_text(_JSON.encode(names)) if names else "[]"
