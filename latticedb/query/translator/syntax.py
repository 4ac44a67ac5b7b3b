"""A recursive-descent parser for the subset of Cypher that the embedded store runs.

Whatever it cannot parse is refused. It is written by hand, since a parser generator's tables take
longer to build than a query takes to run.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from latticedb.errors import QueryError
from latticedb.query.tokens import Tokens
from latticedb.query.values import refused

T = TypeVar("T")


class Tree(NamedTuple):
    """The syntax tree of an expression. Two trees are equal if they are written alike.

    `parts` are the subexpressions. `value` is whatever else that `kind` of expression needs, such
    as a variable's name, an operator, or a constant as JSON. For example, `n.size > 2` is:

        Tree("comparison", ">", (
            Tree("property", "size", (Tree("variable", "n"),)),
            Tree("constant", "2"),
        ))

    `expressions.Scope` translates each kind, in a method that is named after it.
    """

    kind: str
    value: Any = None
    parts: tuple["Tree", ...] = ()

    def walk(self) -> Iterator["Tree"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def mentions(self, name: str) -> bool:
        """Whether the expression may use this variable. A subquery is assumed to use any."""
        return any(one[:2] == ("variable", name) or one.kind == "subquery" for one in self.walk())


NULL = Tree("constant", "null")
TRUE = Tree("constant", "true")


class NodePattern(NamedTuple):
    """A node pattern. A node matches if it has one label from each group in `labels`."""

    name: str | None
    labels: tuple[tuple[str, ...], ...]
    properties: Tree
    where: Tree


class Relationship(NamedTuple):
    """A relationship pattern.

    `hops` is the minimum and maximum of a variable length, and `arrow` is the text on either side
    of the square brackets, such as ("-", "->").
    """

    name: str | None
    types: tuple[str, ...]
    hops: tuple[int, int | None] | None
    arrow: tuple[str, str]


class Path(NamedTuple):
    """A path pattern. `shortest` is the name of the shortest-path function around it, if any."""

    name: str | None
    shortest: str | None
    nodes: tuple[NodePattern, ...]
    relationships: tuple[Relationship, ...]


class MatchClause(NamedTuple):
    paths: tuple[Path, ...]
    where: Tree
    optional: bool = False


class Unwind(NamedTuple):
    source: Tree
    name: str


class ProjectionClause(NamedTuple):
    """WITH or RETURN. `order` has each key, and whether it descends."""

    distinct: bool
    star: bool
    items: list[tuple[str, Tree]]
    order: list[tuple[Tree, bool]]
    skip: Tree | None
    limit: Tree | None
    where: Tree


class Call(NamedTuple):
    """A subquery. `imports` holds the names in `CALL (names)`, or "*", and is None without them."""

    imports: list[str] | None
    body: "Query"


class Branch(NamedTuple):
    """One side of a UNION, or a whole query without one. `result` is its RETURN."""

    clauses: list[MatchClause | Unwind | ProjectionClause | Call]
    result: ProjectionClause


class Query(NamedTuple):
    """A query or subquery. `union` is "UNION", "UNION ALL", or empty for a single branch."""

    branches: list[Branch]
    union: str


# Operators are listed from the lowest precedence to the highest. A space separates two tokens.
_LOGIC = ("OR", "XOR", "AND")
_ARITHMETIC = (("+", "-"), ("*", "/", "%"), ("^",))
_COMPARISONS = ("< >", "< =", "> =", "=", "<", ">")
_PREDICATES = ("= ~", "STARTS WITH", "ENDS WITH", "CONTAINS", "IN")
_QUANTIFIERS = ("ALL", "ANY", "NONE", "SINGLE")
_SHORTEST = {"SHORTESTPATH": "shortestPath", "ALLSHORTESTPATHS": "allShortestPaths"}
_ESCAPES = dict(zip("tbnrf'\"\\", "\t\b\n\r\f'\"\\", strict=True))
# The advice to give when parsing stops at one of these tokens.
_INSTEAD = {
    "COLLECT": "write a pattern comprehension, or CALL { }",
    "SHORTEST": "write shortestPath(…)",
    "LET": "write WITH *, … AS name",
    "FILTER": "write WITH * WHERE …",
    "!": "write <> or NOT",
}


def parse(tokens: Tokens, start: int) -> Query:
    """Parse the tokens from index `start` to the end as one query."""
    parser = _Parser(tokens, start)
    query = parser.query()
    if parser.at < len(tokens.items):
        raise parser.unexpected("end the query after RETURN")
    return query


class _Parser:
    """Has a method for each rule of the grammar. `at` is the index of the next token."""

    def __init__(self, tokens: Tokens, at: int) -> None:
        self.tokens = tokens
        self.at = at

    def key(self, ahead: int = 0) -> str:
        """A coming word or symbol in upper case. Any other token, such as a string, gives ""."""
        return self.tokens[self.at + ahead].key

    def take(self, *choices: str) -> str:
        """Consume the first of these token sequences that comes next, and return it, or else ""."""
        for choice in choices:
            keys = choice.split()
            if all(self.key(ahead) == key for ahead, key in enumerate(keys)):
                self.at += len(keys)
                return choice
        return ""

    def expect(self, keys: str, instead: str = "") -> None:
        if not self.take(keys):
            raise self.unexpected(instead or f"it expects {keys} there")

    def unexpected(self, instead: str) -> QueryError:
        text = self.tokens.text(self.at, self.at + 4)
        what = f'the query from "{text}"' if text else "a query that ends so early"
        return refused(what, _INSTEAD.get(self.key(), instead))

    def at_name(self) -> bool:
        return self.tokens[self.at].kind in ("word", "quoted")

    def name(self) -> str:
        if not self.at_name():
            raise self.unexpected("it expects a name there")
        self.at += 1
        return self.tokens[self.at - 1].name

    def several(self, one: Callable[[], T], separator: str = ",") -> list[T]:
        """Parse one or more items, with the separator between them."""
        items = [one()]
        while self.take(separator):
            items.append(one())
        return items

    def until(self, closer: str, one: Callable[[], T]) -> list[T]:
        """Parse zero or more items with commas between them, and then the closing bracket."""
        items = [] if self.key() == closer else self.several(one)
        self.expect(closer)
        return items

    # Clauses

    def query(self) -> Query:
        branches = [self.branch()]
        unions = set()
        while union := self.take("UNION ALL", "UNION"):
            unions.add(union)
            branches.append(self.branch())
        if len(unions) > 1:
            raise refused("UNION beside UNION ALL", "put one of them in CALL { }")
        return Query(branches, "".join(unions))

    def branch(self) -> Branch:
        clauses: list[MatchClause | Unwind | ProjectionClause | Call] = []
        while not self.take("RETURN"):
            if keyword := self.take("MATCH", "OPTIONAL MATCH"):
                clauses.append(self.match()._replace(optional=keyword != "MATCH"))
            elif self.take("WITH"):
                clauses.append(self.projection(returns=False))
            elif self.take("UNWIND"):
                source = self.expression()
                self.expect("AS")
                clauses.append(Unwind(source, self.name()))
            elif self.take("CALL"):
                imports = None
                if self.take("("):
                    imports = self.until(")", lambda: self.take("*") or self.name())
                self.expect("{")
                clauses.append(Call(imports, self.query()))
                self.expect("}")
            else:
                raise self.unexpected("it expects MATCH, WITH, UNWIND, CALL { } or RETURN there")
        return Branch(clauses, self.projection(returns=True))

    def projection(self, returns: bool) -> ProjectionClause:
        distinct = bool(self.take("DISTINCT"))
        star = bool(self.take("*"))
        items = self.several(lambda: self.item(returns)) if not star or self.take(",") else []
        order = self.several(self.sort_key) if self.take("ORDER BY") else []
        skip = self.expression() if self.take("SKIP", "OFFSET") else None
        limit = self.expression() if self.take("LIMIT") else None
        where = TRUE if returns else self.where()
        return ProjectionClause(distinct, star, items, order, skip, limit, where)

    def item(self, returns: bool) -> tuple[str, Tree]:
        """Parse a projected expression, and return its column's name with it."""
        start = self.at
        tree = self.expression()
        if self.take("AS"):
            return self.name(), tree
        named = tree.parts[0] if tree.kind == "projection" else tree
        if named.kind == "variable":
            return named.value, tree
        if not returns:
            raise refused("an unnamed expression in WITH", "add AS and a name")
        return self.tokens.text(start, self.at), tree

    def sort_key(self) -> tuple[Tree, bool]:
        tree = self.expression()
        return tree, self.take("ASC", "ASCENDING", "DESC", "DESCENDING").startswith("DESC")

    def where(self) -> Tree:
        return self.expression() if self.take("WHERE") else TRUE

    # Patterns

    def match(self) -> MatchClause:
        return MatchClause(tuple(self.several(self.path)), self.where())

    def path(self) -> Path:
        name = None
        if self.key(1) == "=":
            name = self.name()
            self.expect("=")
        if shortest := _SHORTEST.get(self.key()):
            self.at += 1
            self.expect("(")
        nodes = [self.node()]
        relationships = []
        while self.at_arrow(0):
            relationships.append(self.relationship())
            nodes.append(self.node())
        if shortest:
            self.expect(")")
        return Path(name, shortest, tuple(nodes), tuple(relationships))

    def node(self) -> NodePattern:
        self.expect("(", "write a pattern of (nodes) and -[:TYPES*1..3]->")
        name = self.name() if self.at_name() else None
        labels = self.labels(alternatives=True)
        properties = self.map() if self.take("{") else Tree("map", ())
        node = NodePattern(name, labels, properties, self.where())
        self.expect(")", "write a pattern of (nodes) and -[:TYPES*1..3]->")
        return node

    def labels(self, alternatives: bool) -> tuple[tuple[str, ...], ...]:
        groups = []
        while self.take(":"):
            groups.append(tuple(self.several(self.name, "|")) if alternatives else (self.name(),))
        return tuple(groups)

    def relationship(self) -> Relationship:
        left = self.take("< -", "-").replace(" ", "")
        name = None
        types = []
        hops = None
        if self.take("["):
            name = self.name() if self.at_name() else None
            types = self.several(self.name, "|") if self.take(":") else []
            if self.take("*"):
                least = self.count()
                most = self.count() if self.take("..") else least
                hops = (1 if least is None else least, most)
            self.expect("]", "relationships have a type and no properties")
        self.expect("-")
        arrow = (left, "->" if self.take(">") else "-")
        if arrow == ("<-", "->"):  # two arrowheads mean either direction
            arrow = ("-", "-")
        return Relationship(name, tuple(types), hops, arrow)

    def count(self) -> int | None:
        if not (text := self.tokens[self.at].text).isdecimal():
            return None
        self.at += 1
        return int(text)

    def at_arrow(self, ahead: int) -> bool:
        """Whether a relationship, not a minus or a less-than, starts so many tokens ahead."""
        ahead += self.key(ahead) == "<"
        if self.key(ahead) != "-":
            return False
        if self.key(ahead + 1) == "[":
            ahead = self.tokens.closers[self.at + ahead + 1] - self.at
        return self.key(ahead + 1) == "-" and self.key(ahead + 2) in (">", "(")

    def at_pattern(self, ahead: int = 0) -> bool:
        """Whether a path pattern, not a bracketed expression, starts so many tokens ahead."""
        closer = self.tokens.closers.get(self.at + ahead, 0)
        return self.key(ahead) == "(" and self.at_arrow(closer + 1 - self.at)

    # Expressions, from the loosest operator to the tightest

    def expression(self, level: int = 0) -> Tree:
        if level == len(_LOGIC):
            return self.negation()
        parts = self.several(lambda: self.expression(level + 1), _LOGIC[level])
        return Tree("logic", _LOGIC[level], tuple(parts)) if len(parts) > 1 else parts[0]

    def negation(self) -> Tree:
        """Parse NOT, or a chain of comparisons: `a < b < c` means `a < b AND b < c`."""
        if self.take("NOT"):
            return Tree("not", None, (self.negation(),))
        left = self.predicate()
        tests = []
        while operator := self.take(*_COMPARISONS):
            right = self.predicate()
            tests.append(Tree("comparison", operator.replace(" ", ""), (left, right)))
            left = right
        if len(tests) > 1:
            return Tree("logic", "AND", tuple(tests))
        return tests[0] if tests else left

    def predicate(self) -> Tree:
        left = self.arithmetic()
        if test := self.take("IS NULL", "IS NOT NULL"):
            return Tree("nullness", test, (left,))
        if operator := self.take(*_PREDICATES):
            kind = {"IN": "membership", "= ~": "regex"}.get(operator, "operator")
            return Tree(kind, operator, (left, self.arithmetic()))
        return left

    def arithmetic(self, level: int = 0) -> Tree:
        if level == len(_ARITHMETIC):
            sign = self.take("-")
            if sign and self.tokens[self.at].kind == "number":
                return self.number(sign)
            tree = self.postfix()
            return Tree("operator", "-", (Tree("constant", "0"), tree)) if sign else tree
        tree = self.arithmetic(level + 1)
        while operator := self.take(*_ARITHMETIC[level]):
            tree = Tree("operator", operator, (tree, self.arithmetic(level + 1)))
        return tree

    def postfix(self) -> Tree:
        tree = self.atom()
        while opener := self.take(".", "["):
            if opener == ".":
                tree = Tree("property", self.name(), (tree,))
                continue
            first = Tree("constant", "0") if self.key() == ".." else self.expression()
            if self.take(".."):
                last = () if self.key() == "]" else (self.expression(),)
                tree = Tree("slice", None, (tree, first, *last))
            else:
                tree = Tree("index", None, (tree, first))
            self.expect("]")
        if self.key() == ":":  # in square brackets, a bar starts a comprehension's result
            listed = self.tokens[self.tokens.enclosing[self.at]].key == "["
            return Tree("labels", self.labels(alternatives=not listed), (tree,))
        return tree

    def atom(self) -> Tree:
        token = self.tokens[self.at]
        if token.kind == "number":
            return self.number("")
        if token.kind in ("string", "parameter"):
            self.at += 1
            if token.kind == "parameter":
                return Tree("parameter", token.name)
            return Tree("constant", json.dumps(re.sub(r"\\(u.{4}|.)", _unescape, token.text[1:-1])))
        if self.at_pattern():
            return Tree("subquery", ("pattern", MatchClause((self.path(),), TRUE)))
        if self.take("("):
            tree = self.expression()
            self.expect(")")
            return tree
        if self.take("["):
            return self.bracketed()
        return self.map() if self.take("{") else self.word()

    def number(self, sign: str) -> Tree:
        text = sign + self.tokens[self.at].text
        try:
            value = float(text) if re.fullmatch(r"[^x]*[.eE].*", text) else int(text, 0)
        except ValueError:
            raise self.unexpected("write the number without leading zeros") from None
        if abs(value) >= (2**63 if isinstance(value, int) else float("inf")):
            raise self.unexpected("write a number that fits 64 bits")
        self.at += 1
        return Tree("constant", json.dumps(value))

    def word(self) -> Tree:
        if constant := self.take("TRUE", "FALSE", "NULL"):
            return Tree("constant", constant.lower())
        if self.take("CASE"):
            return self.case()
        if keyword := self.take("EXISTS {", "COUNT {"):
            self.take("MATCH")
            match = self.match()
            self.expect("}", "keep to one MATCH and its WHERE in the braces, or write CALL { }")
            return Tree("subquery", (keyword.split()[0], match))
        if not self.at_name() or (self.key(), self.key(1)) == ("COLLECT", "{"):
            raise self.unexpected("it expects a value there")
        name = self.name()
        if self.take("("):
            return self.call(name)
        variable = Tree("variable", name)
        return self.map(variable) if self.take("{") else variable

    def call(self, name: str) -> Tree:
        if name.upper() in _QUANTIFIERS:
            variable, source = self.iteration()
            self.expect("WHERE")
            tree = Tree("quantifier", (name.lower(), variable), (source, self.expression()))
        elif name.upper() == "REDUCE":
            total = self.name()
            self.expect("=")
            start = self.expression()
            self.expect(",")
            variable, source = self.iteration()
            self.expect("|")
            tree = Tree("reduce", (total, variable), (start, source, self.expression()))
        elif name.upper() == "COUNT" and self.take("*"):
            tree = Tree("call", ("count", False), (Tree("star"),))
        else:
            distinct = bool(self.take("DISTINCT"))
            return Tree("call", (name.lower(), distinct), tuple(self.until(")", self.expression)))
        self.expect(")")
        return tree

    def iteration(self) -> tuple[str, Tree]:
        variable = self.name()
        self.expect("IN")
        return variable, self.expression()

    def case(self) -> Tree:
        """Its parts are conditions and results in turn, and then the result of ELSE."""
        subject = None if self.key() == "WHEN" else self.expression()
        parts: list[Tree] = []
        while not parts or self.key() == "WHEN":
            self.expect("WHEN")
            test = self.expression()
            self.expect("THEN")
            test = Tree("comparison", "=", (subject, test)) if subject else test
            parts += [test, self.expression()]
        parts.append(self.expression() if self.take("ELSE") else NULL)
        self.expect("END")
        return Tree("case", None, tuple(parts))

    def bracketed(self) -> Tree:
        """Parse what follows `[`: a list comprehension, a pattern comprehension or a list."""
        if self.at_name() and self.key(1) == "IN":
            variable, source = self.iteration()
            where = self.where()
            result = self.expression() if self.take("|") else Tree("variable", variable)
            tree = Tree("comprehension", variable, (source, where, result))
        elif self.at_pattern(2 if self.key(1) == "=" else 0):
            match = MatchClause((self.path(),), self.where())
            self.expect("|")
            tree = Tree("subquery", ("comprehension", match), (self.expression(),))
        else:
            return Tree("list", None, tuple(self.until("]", self.expression)))
        self.expect("]")
        return tree

    def map(self, projected: Tree | None = None) -> Tree:
        """Parse what follows `{`: a map, or a map projection of the variable `projected`."""

        def entry() -> tuple[str, Tree]:
            if projected and self.take("."):
                if self.key() == "*":
                    raise refused("{.*}", "return the node itself, or name its properties")
                key = self.name()
                return key, Tree("property", key, (projected,))
            key = self.name()
            if projected and self.key() != ":":
                return key, Tree("variable", key)
            self.expect(":")
            return key, self.expression()

        entries = self.until("}", entry)
        if len(dict(entries)) < len(entries):
            raise refused("a map that repeats a key", "give each key once")
        tree = Tree("map", tuple(key for key, _ in entries), tuple(one for _, one in entries))
        return Tree("projection", None, (projected, tree)) if projected else tree


def _unescape(match: re.Match[str]) -> str:
    if re.fullmatch("u(?![dD][89a-fA-F])[0-9a-fA-F]{4}", match[1]):
        return chr(int(match[1][1:], 16))
    if match[1][0] in "uU":
        raise refused(f"the escape {match[0]}", "write the character itself")
    return _ESCAPES.get(match[1], match[0])
