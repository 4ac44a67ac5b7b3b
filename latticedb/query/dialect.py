"""Rewrites Cypher where kglite would answer differently from Neo4j without saying so.

Tokens are replaced in place, so that each mend is independent of the others.
"""

from typing import Any

from latticedb.errors import QueryError
from latticedb.query.tokens import (
    Tokens,
    clause,
    ends_value,
    is_map,
    is_relationship,
    split,
    starts_clause,
)

# kglite invents a value for these keys on whatever lacks them, so ours go by other names.
_INVENTED = {
    "id",
    "type",
    "label",
    "start",
    "end",
    "start_id",
    "end_id",
    "connection_type",
    "node_type",
}
_MARK = "__own"
_DIRECTIONS = ("ASC", "ASCENDING", "DESC", "DESCENDING")
_AGGREGATES = {"AVG", "COLLECT", "COUNT", "MAX", "MIN", "STDEV", "SUM"}
# What replaces a function's name, and what follows its closing bracket.
_FUNCTIONS = {
    "ID": ("toInteger(elementId", ")"),
    "KEYS": (
        f"([k{_MARK} IN keys",
        f" WHERE k{_MARK} <> 'id' | replace(k{_MARK}, '{_MARK}', '')])",
    ),
}


def hidden(key: str) -> str:
    return key + _MARK if key in _INVENTED else key


def shown(text: str) -> str:
    return text.replace(_MARK, "")


def hide_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {hidden(key): hide_keys(item) for key, item in value.items()}
    return [hide_keys(item) for item in value] if isinstance(value, list) else value


def translate(tokens: Tokens, edges: int) -> str:
    texts = [_hiding_key(tokens, at) for at in range(len(tokens.items))]
    for at, token in enumerate(tokens.items):
        if token.key == "*" and is_relationship(tokens, tokens.enclosing[at]):
            _bound_hops(tokens, at, texts, edges)
        elif token.key in _FUNCTIONS and tokens[at + 1].key == "(":
            texts[at], after = _FUNCTIONS[token.key]
            texts[tokens.closers[at + 1]] += after
        elif token.key in ("SHORTESTPATH", "ALLSHORTESTPATHS"):
            _refuse_filter(tokens, at)
        elif (token.key, tokens[at + 1].key) == ("FORMAT", "CSV"):
            raise QueryError("FORMAT CSV is not Cypher: use --format csv.")
    for at, token in enumerate(tokens.items):
        if token.key == "RETURN" and tokens.enclosing[at] < 0 and starts_clause(tokens, at):
            _name_columns(tokens, at, texts)
        elif token.key == "WITH" and starts_clause(tokens, at):
            _close_scope(tokens, at, texts)
    return "".join(token.gap + text for token, text in zip(tokens.items, texts, strict=True))


def _hiding_key(tokens: Tokens, at: int) -> str:
    token, before, after = tokens[at], tokens[at - 1].key, tokens[at + 1].key
    if token.kind == "string" and token.text[1:-1] in _INVENTED:
        subscript = (before, after) == ("[", "]") and ends_value(tokens, at - 2)
        return repr(hidden(token.text[1:-1])) if subscript else token.text
    if token.kind not in ("word", "quoted") or token.name not in _INVENTED:
        return token.text
    entry = before in ("{", ",") and is_map(tokens, tokens.enclosing[at])
    if tokens.is_property(at) or (entry and after == ":"):
        return hidden(token.name)
    return f"{hidden(token.name)}: {token.text}" if entry else token.text


def _bound_hops(tokens: Tokens, star: int, texts: list[str], edges: int) -> None:
    """kglite ends an open range at 10 hops. No path has more hops than the graph has edges."""
    least = int(tokens[star + 1].text) if tokens[star + 1].text.isdecimal() else None
    dots, most = star + 1 + (least is not None), max(edges, least or 1)
    if tokens[dots].key == "..":
        texts[dots] += "" if tokens[dots + 1].kind == "number" else str(most)
    elif least is None:
        texts[star] += f"1..{most}"


def _refuse_filter(tokens: Tokens, function: int) -> None:
    """Neo4j finds the shortest path that passes WHERE; kglite would test just the shortest."""
    inside = range(function, tokens.closers.get(function + 1, function))
    places = [function - 2, *(at for at in inside if tokens[at - 1].key == "[")]
    names = {tokens[at].name for at in places if tokens[at].kind in ("word", "quoted")}
    where = clause(tokens, function).stop
    if tokens[where].key == "WHERE" and any(
        tokens[at].name in names for at in clause(tokens, where)
    ):
        raise QueryError(
            "The embedded store cannot search for a shortest path under a condition on the path: "
            "filter it in a WITH … WHERE afterwards, or use Neo4j."
        )


def _close_scope(tokens: Tokens, keyword: int, texts: list[str]) -> None:
    """After grouping by `n.x`, kglite keeps `n` bound, and a later `MATCH (n)` finds it alone.

    Another WITH, of the same names, makes it forget, but only after that one's own WHERE.
    """
    projected = clause(tokens, keyword + (tokens[keyword + 1].key == "DISTINCT"))
    items = split(tokens, projected)
    if not any(tokens[at].key in _AGGREGATES and tokens[at + 1].key == "(" for at in projected):
        return
    if tokens[projected.start].key == "*":
        return
    names = [tokens[item[0] if _projects_map(tokens, item) else item[-1]].text for item in items]
    end = projected.stop
    while tokens[end].key in ("ORDER", "SKIP", "OFFSET", "LIMIT"):
        end = clause(tokens, end).stop
    texts[end - 1] += f" WITH {', '.join(names)} " * (2 if tokens[end].key == "WHERE" else 1)


def _projects_map(tokens: Tokens, item: range) -> bool:
    """As in `n{.name}`, which goes by the name `n`."""
    return len(item) > 1 and tokens.closers.get(item[1]) == item[-1] and is_map(tokens, item[1])


def _name_columns(tokens: Tokens, keyword: int, texts: list[str]) -> None:
    """Neo4j names a column by its text. kglite would use the rewritten text, or clash."""
    returned = clause(tokens, keyword + (tokens[keyword + 1].key == "DISTINCT"))
    aliases = {}
    for item in split(tokens, returned):
        if len(item) == 1 or (tokens[item[-2]].key == "AS" and not tokens.is_property(item[-2])):
            continue
        if _projects_map(tokens, item):
            texts[item[-1]] += f" AS {tokens[item[0]].text}"
            continue
        text = "".join(tokens[at].gap * (at > item[0]) + tokens[at].text for at in item)
        alias = aliases[_spelling(tokens, item)] = f"`{text.replace('`', '``')}`"
        texts[item[-1]] += f" AS {alias}"
    if tokens[returned.stop].key == "ORDER":
        # kglite can sort by a named aggregate only under its name.
        for item in split(tokens, clause(tokens, returned.stop + 1)):
            key = item[:-1] if tokens[item[-1]].key in _DIRECTIONS else item
            if alias := aliases.get(_spelling(tokens, key), ""):
                texts[key.start : key.stop] = [f" {alias} ", *[""] * (len(key) - 1)]


def _spelling(tokens: Tokens, places: range) -> tuple[str, ...]:
    return tuple(tokens[at].text for at in places)
