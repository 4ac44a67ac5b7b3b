"""Type checking and code generation for Cypher's expressions and patterns.

Every variable is renamed to a unique `v0`, `v1` and so on, since kglite lets some variables outlive
their scope. Every property key gets a prefix, since kglite invents values for `id`, `type`, `title`
and others. Users' strings are passed as parameters, so they need no escaping.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from latticedb.query.translator import syntax, types
from latticedb.query.translator.functions import fits, signature, stop
from latticedb.query.translator.regexes import rust_regex
from latticedb.query.translator.syntax import MatchClause, NodePattern, Path, Relationship, Tree
from latticedb.query.translator.types import (
    BOOLEAN,
    INTEGER,
    NULL,
    TEXT,
    Type,
    Value,
    described,
    list_of,
)
from latticedb.query.values import PROPERTIES, refused

AGGREGATES = ("count", "sum", "avg", "min", "max", "collect", "stdev")
KEY_PREFIX = "_"
_MAX_HOPS = 2**31 - 1  # written in place of an open upper bound, which kglite would take as 10
# An argument of more characters than this is bound to a variable if its template repeats it.
# Otherwise the text of nested calls would grow exponentially.
_MAX_REPEATED = 80
_MAX_WIDENINGS = 3  # tries to settle the type of a reduce: as null, as integer, and as number
_SIGNED_ZEROS = stop("an order between -0.0 and 0", "add 0.0 to the computed value")


def key_text(key: str) -> str:
    return f"`{KEY_PREFIX}{key.replace('`', '``')}`"


def variable(name: str) -> Tree:
    return Tree("variable", name)


@dataclass
class Statement:
    """What all parts of a query share.

    Attributes:
        given: The user's parameters.
        list_like_text: Whether some text may look like `["a"]`, which kglite takes to equal `a`.
        parameters: The parameters of the translated query, collected while it is written.
        numbers: The counter that makes the names of variables and parameters unique.
    """

    given: Mapping[str, Any]
    list_like_text: bool
    parameters: dict[str, Any] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)

    def fresh(self) -> str:
        """A variable name that the translated query does not use yet."""
        return f"v{next(self.numbers)}"

    def constant(self, value: Any) -> Value:
        """Null, a boolean or a non-negative integer as a literal; all else as a parameter."""
        if value is None or (isinstance(value, int) and value >= 0):
            return Value(json.dumps(value), types.type_of(value), value)
        name = f"p{next(self.numbers)}"
        self.parameters[name] = _prefixed(value)
        return Value(f"${name}", types.type_of(value), value)

    def filled(self, template: str, *arguments: Value) -> str:
        """The template with its arguments put in.

        Cypher has no `let`, so a long argument is bound as `head([name IN [argument] | ...])`.
        """
        texts = []
        wrappers = []
        for at, (text, _, _) in enumerate(arguments):
            if len(text) > _MAX_REPEATED and template.count(f"{{{at}}}") > 1:
                name = self.fresh()
                wrappers.append(f"head([{name} IN [{text}] | ")
                text = name
            texts.append(text)
        return f"({''.join(wrappers)}{template.format(*texts)}{'])' * len(wrappers)})"


def _prefixed(value: Any) -> Any:
    if isinstance(value, dict):
        return {KEY_PREFIX + key: _prefixed(item) for key, item in value.items()}
    return [_prefixed(item) for item in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Scope:
    """The symbol table at one point of a query, with the methods that translate expressions there.

    `known` maps each variable to its translation. After grouping, it also holds the expressions
    that were projected. `aggregate` translates an aggregate call, and is None where none is
    allowed.
    """

    statement: Statement
    known: Mapping[Tree, Value] = field(default_factory=dict)
    aggregate: Callable[[Tree], Value] | None = None

    @property
    def variables(self) -> dict[str, Value]:
        return {tree.value: one for tree, one in self.known.items() if tree.kind == "variable"}

    def binding(self, name: str | None, value: Value) -> "Scope":
        """A scope in which the name has this value, without the expressions that it shadows."""
        if name is None:
            return self
        kept = {tree: one for tree, one in self.known.items() if not tree.mentions(name)}
        return Scope(self.statement, kept | {variable(name): value})

    def declaring(self, name: str | None, kind: Type) -> tuple["Scope", str]:
        """A scope with a new variable of this type, and that variable's translated name."""
        fresh = self.statement.fresh()
        return self.binding(name, Value(fresh, kind)), fresh

    def require_new(self, name: str | None) -> None:
        if name in self.variables:
            raise refused(f"a second variable named {name}", "give it another name")

    def value(self, tree: Tree) -> Value:
        """Translate an expression, with the method that is named after its kind of tree."""
        if tree in self.known:
            return self.known[tree]
        made: Value = getattr(self, f"_{tree.kind}")(tree.value, *tree.parts)
        return made

    def typed(self, tree: Tree, kind: str) -> Value:
        """Translate an expression, and refuse it unless its type fits `kind`."""
        value = self.value(tree)
        if not fits(value.type, kind):
            raise refused(f"{described(value)} in place of {kind}", f"give it {kind} values alone")
        return value

    def condition(self, tree: Tree) -> str:
        """Translate a boolean expression. A bare pattern is read as `EXISTS { pattern }`."""
        if tree.kind == "subquery" and tree.value[0] == "pattern":
            match = tree.value[1]
            [path] = match.paths
            # A bare pattern cannot introduce variables, so an unknown one is refused here.
            for name in {one.name for one in path.nodes + path.relationships} - {None}:
                self.value(variable(name))
            tree = Tree("subquery", ("EXISTS", match))
        return self.typed(tree, "boolean").text

    # One method for each kind of tree

    def _constant(self, text: str) -> Value:
        return self.statement.constant(json.loads(text))

    def _parameter(self, name: str) -> Value:
        return self.statement.constant(self.statement.given[name])

    def _variable(self, name: str) -> Value:
        raise refused(
            f"the variable {name}, which is not defined there",
            "carry it through WITH, and beside an aggregate or DISTINCT project it first",
        )

    def _property(self, key: str, base: Tree) -> Value:
        holder = self.value(base)
        if holder.type.kind not in ("node", "map", "relationship", "null"):
            raise refused(f"a property of {described(holder)}", "take it from a node or a map")
        found = dict(holder.type.fields).get(key, NULL)
        if holder.type.kind == "node":
            found = types.property_type(holder.type, key)
            if found.item and key == "intent":  # stored as text, with a separator before each item
                stored = Value(f"{holder.text}.{key_text(key)}", TEXT)
                return Value(self.statement.filled("tail(split({0}, left({0}, 1)))", stored), found)
        return Value("null" if found == NULL else f"{holder.text}.{key_text(key)}", found)

    def _index(self, _: None, base: Tree, index: Tree) -> Value:
        holder = self.value(base)
        key = self.value(index)
        if isinstance(key.constant, str):
            return self._property(key.constant, base)
        if holder.type.kind == "map" and key.type == TEXT:
            held = types.union(one for _, one in holder.type.fields)
            return Value(f"({holder.text}['{KEY_PREFIX}' + {key.text}])", held)
        if not fits(holder.type, "list") or not fits(key.type, "integer"):
            raise refused(f"[ ] on {described(holder, key)}", "write list[integer] or node.name")
        held = dict(holder.type.fields).get(str(key.constant), holder.type.item or NULL)
        return Value(f"({holder.text}[{key.text}])", held)

    def _slice(self, _: None, base: Tree, *bounds: Tree) -> Value:
        items = self.typed(base, "list")
        first, *last = (self.typed(bound, "integer").text for bound in bounds)
        return Value(f"({items.text}[{first}..{''.join(last)}])", replace(items.type, fields=()))

    def _labels(self, groups: tuple[tuple[str, ...], ...], base: Tree) -> Value:
        subject = self.value(base)
        held = f"[type({subject.text})]"
        if subject.type != types.RELATIONSHIP:
            held = f"labels({self.typed(base, 'node').text})"
        tests = (
            " OR ".join(f"{self.statement.constant(_label(one)).text} IN {held}" for one in group)
            for group in groups
        )
        tested = " AND ".join(f"({test})" for test in tests)
        return Value(f"(CASE WHEN {subject.text} IS NOT NULL THEN {tested} END)", BOOLEAN)

    def _logic(self, operator: str, *parts: Tree) -> Value:
        return Value(f"({f' {operator} '.join(map(self.condition, parts))})", BOOLEAN)

    def _not(self, _: None, part: Tree) -> Value:
        return Value(f"(NOT {self.condition(part)})", BOOLEAN)

    def _nullness(self, test: str, part: Tree) -> Value:
        return Value(f"({self.value(part).text} {test})", BOOLEAN)

    def _comparison(self, operator: str, *parts: Tree) -> Value:
        left, right = map(self.value, parts)
        template = f"{{0}} {operator} {{1}}"
        if operator in ("=", "<>"):
            return self.equality(template, left, right, right.type)
        if not {left.type.kind, right.type.kind} <= types.SCALARS:
            raise refused(f"{operator} on {described(left, right)}", "compare numbers or text")
        signed = left.type.may_be_special or right.type.may_be_special
        numeric = {left.type.kind, right.type.kind} <= types.NUMBERS
        if signed and numeric and not (left.constant or right.constant):
            # The reciprocals of 0.0 and -0.0 differ, which is the one way to tell them apart.
            zeros = "{0} = 0 AND {1} = 0 AND {0} ^ (-1) <> {1} ^ (-1)"
            template = f"CASE WHEN {zeros} THEN {_SIGNED_ZEROS} ELSE {template} END"
        return Value(self.statement.filled(template, left, right), BOOLEAN)

    def _membership(self, _: str, item: Tree, among: Tree) -> Value:
        items = self.typed(among, "list")
        return self.equality("{0} IN {1}", self.value(item), items, items.type.item or NULL)

    def equality(self, template: str, left: Value, right: Value, other: Type) -> Value:
        """Translate =, <> or IN. `other` is the type of what `left` is compared with."""
        a = left.type
        b = other
        while a.item and b.item:  # lists are compared by their innermost items
            a = a.item
            b = b.item
        kinds = {a.kind, b.kind} - {"null"}
        if not (kinds <= types.SCALARS or kinds in ({"node"}, {"relationship"}, {"list"})):
            what = f"a comparison of {described(left, right)}"
            raise refused(what, "compare values of one type, and maps key by key")
        return Value(f"({template.format(self._exact(left), self._exact(right))})", BOOLEAN)

    def _exact(self, value: Value) -> str:
        """The value with a dot before each text, so that kglite cannot take it for a list."""
        if not self.statement.list_like_text or "text" not in value.type.kinds():
            return value.text
        if not value.type.item:
            return f"('.' + {value.text})"
        item = Value(self.statement.fresh(), value.type.item)
        return f"([{item.text} IN {value.text} | {self._exact(item)}])"

    def _regex(self, _: str, subject: Tree, pattern: Tree) -> Value:
        text = self.typed(subject, "text")
        java = self.value(pattern).constant
        if not isinstance(java, str):
            raise refused("a computed regular expression", "write it out, or use CONTAINS")
        return Value(f"({text.text} =~ {self.statement.constant(rust_regex(java)).text})", BOOLEAN)

    def _operator(self, name: str, *parts: Tree) -> Value:
        arguments = [self.value(part) for part in parts]
        template, result = signature(name, arguments)
        known = [one.constant for one in arguments]
        if name == "+" and all(isinstance(one, str) for one in known):  # as in '(?i)' + $word
            return self.statement.constant("".join(known))
        return Value(self.statement.filled(template, *arguments), result)

    def _call(self, function: tuple[str, bool], *parts: Tree) -> Value:
        name, distinct = function
        if name in AGGREGATES and self.aggregate:
            return self.aggregate(Tree("call", function, parts))
        if name in AGGREGATES or distinct:
            raise refused(f"{name}(…) in that place", "name the aggregate with AS in a WITH first")
        if name == "exists" and len(parts) == 1 and parts[0].kind == "subquery":
            return Value(self.condition(parts[0]), BOOLEAN)
        return self._operator(name, *parts)

    def _list(self, _: None, *parts: Tree) -> Value:
        items = [self.value(part) for part in parts]
        text = f"[{', '.join(one.text for one in items)}]"
        places = tuple((str(at), one.type) for at, one in enumerate(items))
        return Value(text, Type("list", types.union(one.type for one in items), places))

    def _map(self, keys: tuple[str, ...], *parts: Tree) -> Value:
        entries = dict(zip(keys, map(self.value, parts), strict=True))
        text = ", ".join(f"{key_text(key)}: {one.text}" for key, one in entries.items())
        fields = tuple((key, one.type) for key, one in entries.items())
        return Value(f"({{{text}}})", Type("map", fields=fields))

    def _projection(self, _: None, base: Tree, entries: Tree) -> Value:
        return self._case(None, Tree("nullness", "IS NOT NULL", (base,)), entries, syntax.NULL)

    def _case(self, _: None, *parts: Tree) -> Value:
        """The parts are a test and its result, any further such pairs, and last the ELSE."""
        results = [self.value(part) for part in (*parts[1::2], parts[-1])]
        tests = map(self.condition, parts[:-1:2])
        whens = (f"WHEN {test} THEN {one.text}" for test, one in zip(tests, results, strict=False))
        text = f"(CASE {' '.join(whens)} ELSE {results[-1].text} END)"
        return Value(text, types.union(one.type for one in results))

    def _iterating(self, name: str, source: Tree) -> tuple["Scope", str]:
        """The scope inside a loop over a list, and the loop's `name IN list` text."""
        items = self.typed(source, "list")
        inner, item = self.declaring(name, items.type.item or NULL)
        return inner, f"{item} IN {items.text}"

    def _quantifier(self, names: tuple[str, str], source: Tree, test: Tree) -> Value:
        inner, loop = self._iterating(names[1], source)
        return Value(f"{names[0]}({loop} WHERE {inner.condition(test)})", BOOLEAN)

    def _comprehension(self, name: str, source: Tree, test: Tree, result: Tree) -> Value:
        inner, loop = self._iterating(name, source)
        item = inner.value(result)
        return Value(f"([{loop}{inner.where([], test)} | {item.text}])", list_of(item.type))

    def _reduce(self, names: tuple[str, str], start: Tree, source: Tree, step: Tree) -> Value:
        first = self.value(start)
        inner, loop = self._iterating(names[1], source)
        held = first.type
        # The total's type may widen, as from null to integer to number. Repeat until it is stable.
        for _ in range(_MAX_WIDENINGS):
            scope, total = inner.declaring(names[0], held)
            following = scope.value(step)
            widened = types.union([held, following.type])
            if widened == held:
                return Value(f"reduce({total} = {first.text}, {loop} | {following.text})", widened)
            held = widened
        raise refused("a reduce whose total keeps changing type", "start it with its final type")

    def _subquery(self, value: tuple[str, MatchClause], result: Tree | None = None) -> Value:
        form, match = value
        if form == "pattern":
            raise refused("a pattern as a value", "write EXISTS { } or COUNT { }")
        if any(path.shortest or (_is_named(path) and not result) for path in match.paths):
            raise refused("such a path in an expression", "find it with MATCH")
        inner, pattern = replace(self, aggregate=None).matching(match)
        if result:
            item = inner.value(result)
            return Value(f"([{pattern} | {item.text}])", list_of(item.type))
        if form == "COUNT":  # kglite would read `(COUNT {` as the start of a node
            return Value(f"(0 + COUNT {{ {pattern} }})", INTEGER)
        return Value(f"(EXISTS {{ {pattern} }})", BOOLEAN)

    # Patterns

    def where(self, tests: list[str], *trees: Tree) -> str:
        """A WHERE of the translated `tests` and the `trees` together, or "" if there are none."""
        tests = tests + [self.condition(tree) for tree in trees if tree != syntax.TRUE]
        return f" WHERE {' AND '.join(tests)}" if tests else ""

    def matching(self, match: MatchClause) -> tuple["Scope", str]:
        """The scope with the patterns' variables, and the patterns with their WHERE."""
        scope = self
        texts = []
        nodes: list[tuple[NodePattern, Value]] = []
        for path in match.paths:
            scope, text = scope._path(path, self, nodes)
            texts.append(text)
        tests = []
        for node, value in nodes:
            # A node may have no name, so its tests refer to it by the empty one.
            own = scope.binding("", value)
            if node.labels:
                tests.append(own.condition(Tree("labels", node.labels, (variable(""),))))
            for key, wanted in zip(node.properties.value, node.properties.parts, strict=True):
                held = Tree("property", key, (variable(""),))
                tests.append(own.condition(Tree("comparison", "=", (held, wanted))))
        where = scope.where(tests, *(node.where for node, _ in nodes), match.where)
        return scope, ", ".join(texts) + where

    def _path(
        self, path: Path, outer: "Scope", nodes: list[tuple[NodePattern, Value]]
    ) -> tuple["Scope", str]:
        """Translate a path pattern, and return the scope with its variables too.

        Each node is appended to `nodes`, with the labels and properties that WHERE must still test.
        """
        scope = self
        text = ""
        for at, node in enumerate(path.nodes):
            if at:
                scope, step = scope._relationship(path.relationships[at - 1])
                text += step
            linked = any(not one.hops or one.hops[0] for one in path.relationships)
            scope, value, label = scope._node(node, linked)
            inline, remaining = outer._inline(node.properties, value.type)
            text += f"({value.text}{label}{inline})"
            untested_labels = node.labels[1:] if label else node.labels
            nodes.append((node._replace(labels=untested_labels, properties=remaining), value))
        if path.shortest:
            text = f"{path.shortest}({text})"
        if _is_named(path):
            scope.require_new(path.name)
            scope, name = scope.declaring(path.name, types.PATH)
            text = f"{name} = {text}"
        return scope, text

    def _node(self, node: NodePattern, linked: bool) -> tuple["Scope", Value, str]:
        """The scope with the node's variable, that variable, and a label to match it by.

        `linked` says that the node must have a relationship, which narrows its possible labels.
        """
        if node.name is not None and node.name in self.variables:
            return self, self.typed(variable(node.name), "node"), ""
        possible = types.LINKED_NODE.labels if linked else frozenset(PROPERTIES)
        keys = set(node.properties.value)
        possible = frozenset(one for one in possible if keys <= PROPERTIES[one].keys())
        kind = Type("node", labels=possible.intersection(*node.labels))
        scope, name = self.declaring(node.name, kind)
        plain = node.labels and len(node.labels[0]) == 1 and node.labels[0][0] in PROPERTIES
        return scope, Value(name, kind), f":{node.labels[0][0]}" if plain else ""

    def _inline(self, properties: Tree, node: Type) -> tuple[str, Tree]:
        """The properties that kglite can look up as it matches, and the others."""
        inline = []
        remaining = {}
        for key, tree in zip(properties.value, properties.parts, strict=True):
            known = tree.kind in ("constant", "parameter") or tree in self.known
            wanted = self.value(tree) if known and not self.statement.list_like_text else None
            if (
                wanted
                and types.property_type(node, key) == wanted.type
                and wanted.type in (TEXT, INTEGER, BOOLEAN)
            ):
                inline.append(f"{key_text(key)}: {wanted.text}")
            else:
                remaining[key] = tree
        text = f" {{{', '.join(inline)}}}" if inline else ""
        return text, Tree("map", tuple(remaining), tuple(remaining.values()))

    def _relationship(self, step: Relationship) -> tuple["Scope", str]:
        self.require_new(step.name)
        scope = self
        text = ""
        if step.name:
            kind = list_of(types.RELATIONSHIP) if step.hops else types.RELATIONSHIP
            scope, text = self.declaring(step.name, kind)
        if step.types:
            # The graph has no other type, so any other name matches nothing.
            names = (one if one in ("HAS", "SUCCESSOR") else "OTHER" for one in step.types)
            text += f":{'|'.join(dict.fromkeys(names))}"
        if step.hops:
            least, most = step.hops
            text += f"*{least}..{_MAX_HOPS if most is None else most}"
        return scope, f"{step.arrow[0]}[{text}]{step.arrow[1]}"


def _is_named(path: Path) -> bool:
    """Whether the path needs a variable in the translation, because its order can be seen.

    kglite may walk an unnamed path from its end, and then lists its relationships backwards.
    """
    return bool(path.name) or any(one.name and one.hops for one in path.relationships)


def _label(name: str) -> str:
    if name.startswith("LatticeDB"):
        raise refused(f"the label {name}, which is the Neo4j store's own", "leave it out")
    return name
