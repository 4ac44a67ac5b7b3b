"""Just enough of Cypher's grammar to tell what a token is part of. Places index the tokens."""

from latticedb.query.tokens import Tokens

_CLAUSES = {
    *("MATCH", "OPTIONAL", "UNWIND", "WITH", "CALL", "RETURN", "UNION"),
    *("WHERE", "ORDER", "SKIP", "OFFSET", "LIMIT"),
}
_BEFORE_A_VALUE = _CLAUSES | {
    *("IN", "DISTINCT", "AND", "OR", "XOR", "NOT", "CASE", "WHEN", "THEN", "ELSE", "BY", "AS"),
}


def clause(tokens: Tokens, keyword: int) -> range:
    """From after this token up to the next clause."""
    level = tokens.enclosing[keyword]
    rest = range(keyword + 1, tokens.closers.get(level, len(tokens.items)))
    ends = (at for at in rest if tokens.enclosing[at] == level and starts_clause(tokens, at))
    return range(rest.start, next(ends, rest.stop))


def split(tokens: Tokens, places: range) -> list[range]:
    """The items between a clause's commas."""
    level = tokens.enclosing[places.start - 1]
    commas = [at for at in places if tokens[at].key == "," and tokens.enclosing[at] == level]
    starts, stops = [places.start, *(comma + 1 for comma in commas)], [*commas, places.stop]
    return [item for item in map(range, starts, stops) if item]


def starts_clause(tokens: Tokens, at: int) -> bool:
    """A keyword where a value is due is a name, as in `RETURN limit`."""
    before = tokens[at - 1].key
    follows = before == "*" or (before not in ("STARTS", "ENDS") and ends_value(tokens, at - 1))
    follows = follows or before in ("{", "UNION")
    return tokens[at].key in _CLAUSES and follows


def ends_value(tokens: Tokens, at: int) -> bool:
    token = tokens[at]
    if token.kind == "symbol":
        return token.key in (")", "]", "}")
    return tokens.is_property(at) or token.key not in _BEFORE_A_VALUE


def is_map(tokens: Tokens, brace: int) -> bool:
    """A subquery's braces start with a clause or a pattern; a map's with a key or a selector."""
    starts = tokens[brace + 1].key == "." or tokens[brace + 2].key in (":", ",", "}")
    return tokens[brace].key == "{" and starts and tokens[brace + 1].key != "("


def is_relationship(tokens: Tokens, bracket: int) -> bool:
    if tokens[bracket].key != "[":
        return False
    before = "".join(tokens[at].key or " " for at in range(bracket - 3, bracket))
    after = "".join(tokens[tokens.closers[bracket] + step].key or " " for step in (1, 2))
    return before.endswith((")-", ")<-")) and after in ("->", "-(")
