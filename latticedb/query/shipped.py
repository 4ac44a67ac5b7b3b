"""The analyses under cypher/analyses. Each opens with its description and its `:param` lines."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

_PARAMETER = re.compile(r"// :param (\w+) => (.*?)( +// required)?")


@dataclass(frozen=True)
class ShippedQuery:
    """`parameters` have defaults, but for the `required` ones, whose values are only examples."""

    name: str
    description: str
    parameters: dict[str, Any]
    required: tuple[str, ...]
    text: str


@cache
def shipped_queries() -> dict[str, ShippedQuery]:
    folder = files("latticedb_cypher") / "analyses"
    sources = sorted((one.name, one) for one in folder.iterdir() if one.name.endswith(".cypher"))
    queries = [
        _parse(name.removesuffix(".cypher"), one.read_text("utf-8")) for name, one in sources
    ]
    return {query.name: query for query in queries}


def _parse(name: str, text: str) -> ShippedQuery:
    lines = text.splitlines()
    declared = [match for line in lines if (match := _PARAMETER.fullmatch(line))]
    return ShippedQuery(
        name,
        lines[0].removeprefix("// "),
        {match[1]: json.loads(match[2]) for match in declared},
        tuple(match[1] for match in declared if match[3]),
        text,
    )
