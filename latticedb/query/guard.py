"""Lets through only Cypher that reads the graph, and nothing beyond it.

The check works on tokens, so it also covers Cypher that the translator cannot parse. Both engines
refuse writes on their own as well, but neither stops LOAD CSV or procedures.
"""

import re

from latticedb.errors import QueryError
from latticedb.query.tokens import Tokens

MAX_QUERY_LENGTH = 100_000  # characters, so that checking a query stays quick
_MAX_DEPTH = 50  # nested brackets, for each of which a parser recurses
_OPENINGS = ("MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN", "CALL", "LET", "WHEN")
# These too can open a read, though few queries do, so the refusal does not list them.
_RARE_OPENINGS = ("{", "FILTER", "FOR", "ORDER", "SKIP", "OFFSET", "LIMIT", "FINISH")
_WRITES = {"CREATE", "INSERT", "MERGE", "SET", "REMOVE", "DELETE", "DETACH", "FOREACH", "DROP"}
_ADMINISTRATION = {"USE", "SHOW", "TERMINATE"}
# Functions of plug-ins, such as APOC's, can run Cypher of their own and read files.
_BUILT_IN_NAMESPACES = {
    "COLL",
    "DATE",
    "DATETIME",
    "DURATION",
    "LOCALDATETIME",
    "LOCALTIME",
    "POINT",
    "STRING",
    "TIME",
    "VECTOR",
}
# A word before one of these tokens is a name, even if it is spelt like a keyword.
_AFTER_A_NAME = {":", ",", ".", ")", "]", "}", "=", "<", ">"}
# A word between a token of BEFORE_A_VALUE and one of _AFTER_A_VALUE cannot start a clause.
BEFORE_A_VALUE = {
    *",([+-*/%^=<>|:",
    *("AS", "RETURN", "WITH", "DISTINCT", "WHERE", "BY", "UNWIND", "LET", "IN", "CONTAINS"),
    *("AND", "OR", "XOR", "NOT", "CASE", "WHEN", "THEN", "ELSE"),
}
_AFTER_A_VALUE = {
    *"[{+-*/%^|",
    *("AS", "RETURN", "WITH", "MATCH", "OPTIONAL", "UNWIND", "CALL", "UNION", "LET", "FILTER"),
    *("WHERE", "ORDER", "ASC", "DESC", "ASCENDING", "DESCENDING", "SKIP", "OFFSET", "LIMIT"),
    *("AND", "OR", "XOR", "IN", "IS", "STARTS", "ENDS", "CONTAINS", "WHEN", "THEN", "ELSE", "END"),
}
# Neo4j resolves Unicode escapes before it splits a query into tokens. An escaped quote could
# therefore end a string for Neo4j, and not for us.
_ESCAPED_ASCII = re.compile(r"(?<!\\)(?:\\\\)*\\(u+00|U000000)[0-7]")


def read_only(text: str) -> Tokens:
    """The statement's tokens, or a `QueryError` if it could do more than read the graph.

    The engines are given these tokens, never the original text.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise QueryError(
            f"A query has at most {MAX_QUERY_LENGTH:,} characters: pass long values as parameters."
        )
    tokens = Tokens(text)
    depth = 0
    for at, token in enumerate(tokens.items):
        depth += (token.key in ("(", "[", "{")) - (token.key in (")", "]", "}"))
        if depth > _MAX_DEPTH:
            raise QueryError(f"A query nests at most {_MAX_DEPTH} brackets: split it with WITH.")
        if token.key == "\\" or _ESCAPED_ASCII.search(token.text):
            raise QueryError("Write that character itself, not its \\u escape, or use a parameter.")
        if token.key == ";":
            raise QueryError("Run one statement at a time: remove what follows the semicolon.")
        if token.key == "(":
            _check_function(tokens, at)
        if token.kind == "word" and not _is_name(tokens, at):
            _check_keyword(tokens, at)
    if tokens[first_clause(tokens)].key not in _OPENINGS + _RARE_OPENINGS:
        raise QueryError(f"A read-only query starts with one of {', '.join(_OPENINGS)}.")
    return tokens


def first_clause(tokens: Tokens) -> int:
    """The index of the first token after any prefix, such as `CYPHER 5 runtime=slotted EXPLAIN`."""
    at = 0
    while tokens[at].key in ("EXPLAIN", "PROFILE", "CYPHER"):
        at += 2 if tokens[at].key == "CYPHER" and tokens[at + 1].kind == "number" else 1
        while tokens[at].kind == "word" and tokens[at + 1].key == "=":
            at += 3
    return at


def _is_name(tokens: Tokens, at: int) -> bool:
    """Whether the word stands where no clause can start, as in `n.set` or `1 AS drop`."""
    following = tokens[at + 1]
    if tokens.is_property(at) or following.key in _AFTER_A_NAME or not following.text:
        return True
    namespace = following.kind == "word" and tokens[at + 2].key == "." and tokens[at].key == "CALL"
    between = tokens[at - 1].key in BEFORE_A_VALUE and following.key in _AFTER_A_VALUE
    return between and not namespace and not _opens_branch(tokens, at)


def _opens_branch(tokens: Tokens, at: int) -> bool:
    """Whether the word follows the THEN or ELSE of a conditional query, rather than of a CASE.

    A clause can start there, so the word may be a keyword.
    """
    if tokens[at - 1].key not in ("THEN", "ELSE"):
        return False
    bracket = tokens.enclosing[at]
    words = [
        tokens[before].key
        for before in range(bracket + 1, at)
        if tokens.enclosing[before] == bracket and not tokens.is_property(before)
    ]
    return words.count("CASE") <= words.count("END")


def _check_keyword(tokens: Tokens, at: int) -> None:
    word = tokens[at].key
    following = tokens[at + 1].key
    if word in _WRITES | _ADMINISTRATION:
        raise QueryError(
            f"Queries only read the lattice, so {word} is refused. "
            f"If it is meant as a name, write `{tokens[at].text}`."
        )
    if (word, following) == ("LOAD", "CSV"):
        raise QueryError("LOAD CSV is refused, since it reads files: pass values as parameters.")
    if word == "CALL":
        body = tokens.closers[at + 1] + 1 if following == "(" else at + 1
        if tokens[body].key != "{":
            raise QueryError("Procedures are refused: CALL may only start a { subquery }.")


def _check_function(tokens: Tokens, bracket: int) -> None:
    """Refuse the call that opens at this bracket if its function is a plug-in's."""
    first = bracket - 1
    if tokens[first].kind not in ("word", "quoted"):
        return
    while tokens[first - 1].key == ".":
        first -= 2
    name = ".".join(tokens[at].name for at in range(first, bracket, 2))
    if "." in name and name.partition(".")[0].upper() not in _BUILT_IN_NAMESPACES:
        raise QueryError(f"The function {name} is refused: only Cypher's own may be used.")
