"""The signatures of the functions and operators that the embedded store runs.

A signature has a template: Cypher for kglite that gives Neo4j's result, with `{0}`, `{1}` and so on
for the arguments. If no template can do so for some values, it stops the query on meeting one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from latticedb.query.translator.types import (
    BOOLEAN,
    FLOAT,
    INTEGER,
    LINKED_NODE,
    NULL,
    NUMBER,
    NUMBERS,
    RELATIONSHIP,
    TEXT,
    Type,
    Value,
    described,
    list_of,
    union,
)
from latticedb.query.values import refused

STOPPED = re.compile(r"Cannot convert '<<(.*) -- (.*)>>'")
"""Finds, in kglite's error, what `stop` was given."""


def stop(what: str, instead: str) -> str:
    """An expression that fails when it is evaluated, since Cypher has no way to raise an error.

    kglite's error quotes the text that is no number, and `STOPPED` reads the refusal back from it.
    """
    return f"range(0, '<<{what} -- {instead}>>')"


def _unless(test: str, what: str, instead: str, result: str) -> str:
    """An expression that stops the query if `test` holds, and is `result` otherwise."""
    return f"CASE WHEN {test} THEN {stop(what, instead)} ELSE {result} END"


def _from_text(function: str) -> str:
    """Convert a plain decimal. Stop at other numerals, which Java and Rust read differently."""
    odd = r"[+-]?(NaN|Infinity|0[xXoO].*|[\\d._]+([eE][+-]?\\d+)?[dDfF]?)"
    stopped = stop(f"{function} of text that is not a plain decimal", "trim or split it first")
    return (
        f"CASE WHEN {{0}} =~ '[+-]?[0-9]{{{{1,15}}}}([.][0-9]+)?' THEN {function}({{0}}) "
        rf"WHEN {{0}} =~ '[\\x00-\\x20]*{odd}[\\x00-\\x20]*' THEN {stopped} END"
    )


def _trim_template(function: str) -> str:
    """Stop at characters that only one of the two engines counts as white space."""
    disputed = r"{0} =~ '(?s).*[\\x1c-\\x1f\\x85\\xa0\\u2007\\u202f].*'"
    return _unless(
        disputed, "trim of text with unusual spaces", "use replace", f"{function}({{0}})"
    )


def _substring_template(function: str, *counts: str) -> str:
    bad = " OR ".join(f"coalesce({count}, -1) < 0" for count in counts)
    call = f"{function}({', '.join(['{0}', *counts])})"
    return _unless(bad, f"{function} with a negative or null number", "test it with CASE", call)


def _logarithm(function: str) -> str:
    """Where kglite gives null, Neo4j gives minus infinity for 0 and NaN for a negative number."""
    return f"coalesce({function}({{0}}), CASE WHEN {{0}} = 0 THEN -({_INFINITY}) ELSE {_NAN} END)"


def _float_text(value: str) -> str:
    """Write a float as text. Stop outside the range in which Java writes no exponent."""
    plain = f"{value} = 0 OR (abs({value}) >= 0.001 AND abs({value}) < 10000000)"
    what = "text of a float under 0.001 or from 10 million"
    return _unless(f"NOT ({plain})", what, "return the number, or round it", f"toString({value})")


def _rounding(places: int) -> str:
    """Round as Neo4j does: a tie goes away from zero, but upwards if `places` is 0."""
    scale = f"{10**places}.0"
    size = "abs({0})"
    down = f"floor({size} * {scale})"
    up = f"CASE WHEN {size} >= ({down} + 0.5) / {scale} THEN 1 ELSE 0 END"
    # Adding 0.0 turns -0.0 into 0.0.
    result = f"({down} + {up}) / {scale} * CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END + 0.0"
    if not places:
        result = "floor({0}) + CASE WHEN {0} - floor({0}) >= 0.5 THEN 1.0 ELSE 0.0 END"
    too_long = f"{size} * {scale} >= 1e14 AND {size} < {_INFINITY}"
    return _unless(too_long, "round to over 14 digits", "ask for fewer", result)


def _first_type(types: Sequence[Type]) -> Type:
    return replace(types[0], fields=())


def _item_type(types: Sequence[Type]) -> Type:
    return types[0].item or NULL


def _arithmetic_type(types: Sequence[Type]) -> Type:
    return FLOAT if any(one.kind == "float" for one in types) else NUMBER


def _concatenation_type(types: Sequence[Type]) -> Type:
    return list_of(union(one.item or one for one in types))


_INFINITY = "0.0 ^ (-1)"
_NAN = "{0} * (-1) ^ 0.5"  # NaN, or null if the argument is null
_NULL_OR_JOINED = "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN {0} + {1} END"
# On Neo4j, a lattice's own node has a second label.
_LABELS = "CASE WHEN 'Lattice' IN labels({0}) THEN ['LatticeDB', 'Lattice'] ELSE labels({0}) END"
# Where kglite's division by zero gives null, the power gives Neo4j's infinity or NaN.
_QUOTIENT = "coalesce({0} / {1}, {0} * {1} ^ (-1))"
_BY_ZERO = "a division by zero", "test the divisor with WHERE or CASE"  # an error in Neo4j too
_STEPPED_RANGE = _unless(  # Neo4j gives the start, and kglite nothing
    "sign({1} - {0}) = -sign({2}) AND abs({1} - {0}) < abs({2})",
    "a range that steps away from its end",
    "test the ends with CASE",
    "range({0}, {1}, {2})",
)
_SPLITS_SURROGATE_PAIR = (  # Neo4j cuts a character in two if it takes two UTF-16 units
    r"{1} = '' AND {0} =~ '(?s).*[^\\x00-\\uffff].*'",
    "an empty separator in text with emoji",
    "use substring",
)
_MAX_PLACES = 12  # a float holds 15 digits

# A signature holds the arguments' kinds, the result's type, and a template. An empty template
# stands for the call as it was written. The first signature that fits is taken. "number" accepts
# integers and floats. "any" accepts every kind but "mixed", which may or may not be a list.
_Signature = tuple[str, Type | Callable[[Sequence[Type]], Type], str]
_SIGNATURES: dict[str, list[_Signature]] = {
    "+": [
        ("null null", NULL, "null"),
        ("integer integer", INTEGER, "{0} + {1}"),
        ("number number", _arithmetic_type, "{0} + {1}"),
        ("text text", TEXT, "{0} + {1}"),
        ("text integer", TEXT, "{0} + toString({1})"),
        ("integer text", TEXT, "toString({0}) + {1}"),
        ("text number", TEXT, "{0} + " + _float_text("{1}")),
        ("number text", TEXT, _float_text("{0}") + " + {1}"),
        ("list list", _concatenation_type, _NULL_OR_JOINED),
        ("list any", _concatenation_type, _NULL_OR_JOINED.replace("+ {1}", "+ [{1}]")),
        ("any list", _concatenation_type, _NULL_OR_JOINED.replace("{0} +", "[{0}] +")),
    ],
    "-": [
        ("integer integer", INTEGER, "{0} - {1}"),
        ("number number", _arithmetic_type, "{0} - {1}"),
    ],
    "*": [
        ("integer integer", INTEGER, "{0} * {1}"),
        ("number number", _arithmetic_type, "{0} * {1}"),
    ],
    # kglite gives null where floats give infinity or NaN.
    "/": [
        ("integer integer", INTEGER, _unless("{1} = 0", *_BY_ZERO, "{0} / {1}")),
        ("number integer", _arithmetic_type, _unless("{1} = 0", *_BY_ZERO, "{0} / {1}")),
        ("number float", FLOAT, _QUOTIENT),
        # Only an integer zero is an error. Its text is '0', and a float zero's is '0.0'.
        ("number number", _arithmetic_type, _unless("toString({1}) = '0'", *_BY_ZERO, _QUOTIENT)),
    ],
    "%": [
        ("integer integer", INTEGER, "{0} % {1}"),
        ("number number", _arithmetic_type, f"coalesce({{0}} % {{1}}, {{1}} * {_NAN})"),
    ],
    "^": [("number number", FLOAT, "{0} ^ {1}")],
    "log": [("number", FLOAT, _logarithm("log"))],
    "log10": [("number", FLOAT, _logarithm("log10"))],
    "sqrt": [("number", FLOAT, f"coalesce(sqrt({{0}}), {_NAN})")],
    **{name: [("number", FLOAT, "")] for name in ("exp", "floor", "ceil")},
    "pi": [("", FLOAT, "")],
    "abs": [("number", _first_type, "")],
    "sign": [("number", INTEGER, "")],
    "round": [("number", FLOAT, _rounding(0))],
    "toFloat": [("number", FLOAT, ""), ("text", FLOAT, _from_text("toFloat"))],
    "toInteger": [
        ("integer", INTEGER, ""),
        ("boolean", INTEGER, ""),
        (
            "number",
            INTEGER,
            _unless(
                "NOT abs({0}) < 9e18",
                "toInteger of infinity, NaN or a huge float",
                "leave out the rows that divide by zero",
                "toInteger({0})",
            ),
        ),
        ("text", INTEGER, _from_text("toInteger")),
    ],
    "toString": [
        *((kind, TEXT, "") for kind in ("text", "integer", "boolean")),
        ("number", TEXT, _float_text("{0}")),
    ],
    **{
        name: [("text text", BOOLEAN, f"{{0}} {name} {{1}}")]
        for name in ("STARTS WITH", "ENDS WITH", "CONTAINS")
    },
    **{name: [("text", TEXT, "")] for name in ("toUpper", "toLower")},
    **{name: [("text", TEXT, _trim_template(name))] for name in ("trim", "ltrim", "rtrim")},
    **{
        name: [("text integer", TEXT, _substring_template(name, "{1}"))]
        for name in ("left", "right")
    },
    "substring": [
        ("text integer", TEXT, _substring_template("substring", "{1}")),
        ("text integer integer", TEXT, _substring_template("substring", "{1}", "{2}")),
    ],
    "replace": [
        ("text text text", TEXT, _unless(*_SPLITS_SURROGATE_PAIR, "replace({0}, {1}, {2})"))
    ],
    "split": [("text text", list_of(TEXT), _unless(*_SPLITS_SURROGATE_PAIR, "split({0}, {1})"))],
    "size": [("list", INTEGER, ""), ("text", INTEGER, "")],
    "isEmpty": [("list", BOOLEAN, "size({0}) = 0"), ("text", BOOLEAN, "size({0}) = 0")],
    # kglite would take text in square brackets for a list.
    "reverse": [("list", _first_type, ""), ("text", TEXT, "substring(reverse({0} + '.'), 1)")],
    "head": [("list", _item_type, "")],
    "last": [("list", _item_type, "")],
    "tail": [("list", _first_type, "")],
    "range": [
        ("integer integer", list_of(INTEGER), ""),
        ("integer integer integer", list_of(INTEGER), _STEPPED_RANGE),
    ],
    "labels": [("node", list_of(TEXT), _LABELS)],
    "type": [("relationship", TEXT, "")],
    "startNode": [("relationship", LINKED_NODE, "")],
    "endNode": [("relationship", LINKED_NODE, "")],
    "length": [("path", INTEGER, "")],
    "nodes": [("path", list_of(Type("node", labels=LINKED_NODE.labels | {"Lattice"})), "")],
    "relationships": [("path", list_of(RELATIONSHIP), "")],
}
FUNCTIONS = {name.lower(): (name, rows) for name, rows in _SIGNATURES.items()}

_INSTEAD = {
    **dict.fromkeys(("id", "elementid"), "compare the nodes, their names or a concept's id"),
    **dict.fromkeys(("keys", "properties"), "return the value itself, or name its properties"),
    **dict.fromkeys(("percentilecont", "percentiledisc"), "sort, collect, and index the list"),
    "stdevp": "write stDev(x) * sqrt((count(x) - 1.0) / count(x))",
    "round": f"give 0 to {_MAX_PLACES} places as a constant and no mode, or use floor or ceil",
    "exists": "write IS NOT NULL, or EXISTS { }",
    "size": "give it a list or text, or write COUNT { }",
}


def signature(name: str, arguments: Sequence[Value]) -> tuple[str, Type]:
    """The template and the result's type for a call, which is refused if no signature fits."""
    if name == "round" and len(arguments) == 2 and arguments[1].type == INTEGER:
        places = arguments[1].constant
        if places in range(_MAX_PLACES + 1) and fits(arguments[0].type, "number"):
            return _rounding(places), FLOAT
    if name == "coalesce" and arguments:
        return _call(name, len(arguments)), union(one.type for one in arguments)
    types = [one.type for one in arguments]
    spelling, rows = FUNCTIONS.get(name.lower(), (name, []))
    for kinds, result, template in rows:
        if len(kinds.split()) == len(types) and all(map(fits, types, kinds.split())):
            template = template or _call(spelling, len(types))
            return template, result if isinstance(result, Type) else result(types)
    if not rows:
        raise refused(f"the function {name}", _INSTEAD.get(name, "work it out afterwards"))
    takes = ", or ".join(" and ".join(row[0].split()) or "nothing" for row in rows)
    raise refused(f"{spelling} of {described(*arguments)}", _INSTEAD.get(name, f"give it {takes}"))


def fits(given: Type, kind: str) -> bool:
    """Whether a value of the given type may be passed where a signature asks for `kind`."""
    if kind == "any":
        return given.kind != "mixed"
    return given.kind in ("null", kind) or (kind == "number" and given.kind in NUMBERS)


def _call(name: str, count: int) -> str:
    return f"{name}({', '.join(f'{{{at}}}' for at in range(count))})"
