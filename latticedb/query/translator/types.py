"""Static types of Cypher expressions, inferred before a query runs.

kglite and Neo4j agree on an operation for some types only, so the translator must know them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, get_args

from latticedb.query.values import PROPERTIES, refused

NUMBERS = frozenset({"integer", "float", "number"})
SCALARS = NUMBERS | {"null", "boolean", "text"}
# Neo4j's nodes have these too, for the store's own use.
_BOOKKEEPING = {
    *("bits", "seal", "position", "features", "raw"),
    *("writes", "checksum", "writer", "json"),
}


@dataclass(frozen=True)
class Type:
    """The static type of an expression. A value of any type may also be null.

    Attributes:
        kind: The type's name. A "number" is an integer or a float, and "mixed" is anything.
        item: The type of a list's items.
        fields: The types of a map's values by key, or of a list literal's items by index.
        may_be_special: Whether a float may be NaN or -0.0, as a result of arithmetic can be. The
            engines group and sort those differently.
        labels: The labels that a node may have.
    """

    kind: str
    item: "Type | None" = None
    fields: tuple[tuple[str, "Type"], ...] = ()
    may_be_special: bool = False
    labels: frozenset[str] = frozenset()

    def walk(self) -> Iterator["Type"]:
        """Itself, and all that it holds."""
        yield self
        for inner in [one for _, one in self.fields] or filter(None, [self.item]):
            yield from inner.walk()

    def kinds(self) -> set[str]:
        return {one.kind for one in self.walk()}


NULL = Type("null")
BOOLEAN = Type("boolean")
INTEGER = Type("integer")
TEXT = Type("text")
MIXED = Type("mixed")
FLOAT = Type("float", may_be_special=True)
NUMBER = Type("number", may_be_special=True)
RELATIONSHIP = Type("relationship")
PATH = Type("path")
# A node at the end of a relationship. The Lattice node has no relationships.
LINKED_NODE = Type("node", labels=frozenset(PROPERTIES) - {"Lattice"})


class Value(NamedTuple):
    """A translated expression: its text for kglite, its type, and its value if it is a constant."""

    text: str
    type: Type
    constant: Any = None


def list_of(item: Type) -> Type:
    return Type("list", item)


def type_of(value: Any) -> Type:
    """The type of a Python value, such as a parameter."""
    if isinstance(value, list):
        return list_of(union(map(type_of, value)))
    if isinstance(value, dict):
        return Type("map", fields=tuple((key, type_of(one)) for key, one in value.items()))
    if isinstance(value, float):
        return Type("float", may_be_special=str(value) == "-0.0")
    return {bool: BOOLEAN, int: INTEGER, str: TEXT}.get(type(value), NULL)


def union(types: Iterable[Type]) -> Type:
    """The narrowest type that covers all of these: their least upper bound."""
    return reduce(_union_of_two, types, NULL)


def _union_of_two(a: Type, b: Type) -> Type:
    if NULL in (a, b):
        return b if a == NULL else a
    if a.kind != b.kind:
        return NUMBER if {a.kind, b.kind} <= NUMBERS else MIXED
    ours = dict(a.fields)
    theirs = dict(b.fields)
    if a.item and ours.keys() != theirs.keys():  # lists of different lengths have no types by index
        ours = {}
        theirs = {}
    return replace(
        a,
        item=a.item and b.item and _union_of_two(a.item, b.item),
        fields=tuple(
            (k, _union_of_two(ours.get(k, NULL), theirs.get(k, NULL))) for k in ours | theirs
        ),
        may_be_special=a.may_be_special or b.may_be_special,
        labels=a.labels | b.labels,
    )


def property_type(node: Type, key: str) -> Type:
    """The type of a node's property, over all the labels that the node may have."""
    if key in _BOOKKEEPING:
        raise refused(f"the property {key}, which is the Neo4j store's own", "leave it out")
    held = [PROPERTIES[label][key] for label in node.labels if key in PROPERTIES[label]]
    # PROPERTIES holds Python types. An empty instance of each, or a list of one, has that type.
    return union(type_of([item() for item in get_args(one)] or one()) for one in held)


def described(*values: Value) -> str:
    """The values' types in words, for an error message."""
    names = {"mixed": "values of several types", "number": "integers mixed with floats"}
    return " and ".join(names.get(one.type.kind, one.type.kind) for one in values) or "nothing"


def require_groupable(value: Type) -> None:
    """Refuse to group values of several types: kglite tells 1 from 1.0, and Neo4j does not."""
    if value.kinds() & {"number", "mixed"}:
        raise refused(
            "DISTINCT, UNION or grouping on values of several types",
            "give them one type, with toFloat or toString",
        )


def require_sortable(value: Type) -> None:
    if not value.kinds() <= SCALARS | {"list"}:
        raise refused(
            "sorting, min or max of nodes, maps or values of several types", "use a property"
        )
