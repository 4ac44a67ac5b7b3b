"""Source-to-source translation of a Cypher query, so that kglite gives Neo4j's answer.

kglite is the in-memory graph engine that runs Cypher for the embedded store.
`syntax` parses the query, `expressions` and `functions` check its types and write its expressions,
and this module writes its clauses. A query that cannot be made to agree is refused.
docs/translator.md gives the reasons, and tests/query/test_agreement.py compares the answers with
those of a real Neo4j.

The translation has none of the user's variable names. It uses generated ones: v0, v1 and so on.
"""

import json
import re
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

from latticedb.query.guard import first_clause
from latticedb.query.tokens import Tokens
from latticedb.query.translator import types
from latticedb.query.translator.expressions import AGGREGATES, Scope, Statement, variable
from latticedb.query.translator.functions import stop
from latticedb.query.translator.syntax import (
    TRUE,
    Branch,
    Call,
    MatchClause,
    NodePattern,
    Path,
    ProjectionClause,
    Query,
    Relationship,
    Tree,
    Unwind,
    parse,
)
from latticedb.query.translator.types import INTEGER, Type, Value
from latticedb.query.values import refused

_VARIABLE = re.compile(r"v\d+")
_VARIABLE_OR_PROPERTY = re.compile(r"v\d+(\.`\w+`)?")
# Expressions that end the query with an error when kglite evaluates them.
_NAN_KEY = stop("DISTINCT or grouping on NaN", "leave out the rows that divide zero by zero")
_SAME_ENDS = stop("a shortest path from a node to itself", "keep its ends apart with <>")


class Translation(NamedTuple):
    """A query for kglite, with its parameters.

    `columns` maps the name of each of kglite's columns to the user's name for it. If `explain` is
    set, the query began with EXPLAIN and is not to be run.
    """

    text: str
    parameters: dict[str, Any]
    columns: dict[str, str]
    explain: bool


def translate(tokens: Tokens, parameters: Mapping[str, Any], list_like_text: bool) -> Translation:
    """Translate a read-only query for kglite, or raise a `QueryError` that says what to write.

    `list_like_text` says whether the graph holds text for which `has_list_like_text` is true.
    """
    start = first_clause(tokens)
    prefix = [tokens[at].text.upper() for at in range(start)]
    if set(prefix) - {"CYPHER", "5", "EXPLAIN", "PROFILE"}:
        raise refused(tokens.text(0, start), "write Cypher 5, without options")
    try:
        query = parse(tokens, start)
        statement = Statement(parameters, list_like_text or has_list_like_text([query, parameters]))
        text, columns = _query(query, Scope(statement), keep_imports=True)
    except RecursionError:
        raise refused("so long an expression", "split it with WITH") from None
    names = {value.text: name for name, value in columns.items()}
    return Translation(text, statement.parameters, names, "EXPLAIN" in prefix)


def has_list_like_text(value: Any) -> bool:
    """Whether the value holds text with `["` in it, which kglite may take for a list.

    kglite finds the text `["a"]` equal to the text `a`, so comparisons then need a safeguard.
    """
    return bool(re.search(r'\[\\+"', json.dumps(value)))


def _query(query: Query, imported: Scope, keep_imports: bool) -> tuple[str, dict[str, Value]]:
    """Translate a query or subquery, and return its text and its columns by the user's names.

    With `keep_imports`, the imported variables stay in scope after each WITH, as they do in `CALL
    (names) { }`.
    """
    texts = []
    columns: dict[str, Value] = {}
    for branch in query.branches:
        scope = imported if keep_imports else _imported_scope(branch, imported)
        writer = _ClauseWriter(scope, keep_imports, deduplicated=query.union == "UNION")
        own = writer.branch(branch, columns)
        if columns and list(own) != list(columns):
            raise refused("a UNION of different columns", "name and order them alike")
        columns = {
            name: Value(one.text, types.union([one.type, columns.get(name, one).type]))
            for name, one in own.items()
        }
        texts.append(" ".join(writer.texts))
    if query.union == "UNION":
        for column in columns.values():
            types.require_groupable(column.type)
    return f" {query.union} ".join(texts), columns


def _imported_scope(branch: Branch, outer: Scope) -> Scope:
    """The scope of a `CALL { }` that lists no names: the variables of its opening WITH."""
    first = next(iter(branch.clauses), None)
    if not isinstance(first, ProjectionClause):
        return Scope(outer.statement)
    listed = [tree for name, tree in first.items if tree == variable(name) and tree in outer.known]
    plain = ProjectionClause(False, first.star, first.items, [], None, None, TRUE)
    if (listed or first.star) and (first != plain or len(listed) < len(first.items)):
        raise refused("more than names in an importing WITH", "write CALL (names) { }")
    return (
        outer if first.star else Scope(outer.statement, {one: outer.known[one] for one in listed})
    )


class _ClauseWriter:
    """Translates the clauses of one branch of a UNION, in order, and appends them to `texts`.

    `scope` always holds the variables that the next clause may use. `deduplicated` says that the
    branch belongs to a UNION without ALL, which compares its rows as DISTINCT does.
    """

    def __init__(self, scope: Scope, keep_imports: bool, deduplicated: bool) -> None:
        self.scope = scope
        self.statement = scope.statement
        self.deduplicated = deduplicated
        self.imported = scope.known if keep_imports else {}
        self.texts: list[str] = []

    def branch(self, branch: Branch, columns: dict[str, Value]) -> dict[str, Value]:
        """Write the branch and return its columns, with the aliases of earlier `columns`."""
        for clause in branch.clauses:
            match clause:
                case MatchClause() if any(path.shortest for path in clause.paths):
                    self.shortest(clause)
                case MatchClause():
                    self.match(clause)
                case Unwind():
                    self.unwind(clause)
                case Call():
                    self.call(clause)
                case ProjectionClause():
                    self.project(clause, None)
        return self.project(branch.result, columns)

    def match(self, clause: MatchClause) -> None:
        self.scope, pattern = self.scope.matching(clause)
        self.texts.append(f"{'OPTIONAL MATCH' if clause.optional else 'MATCH'} {pattern}")

    def shortest(self, clause: MatchClause) -> None:
        """The ends are matched first, and then the path between them."""
        *others, path = sorted(clause.paths, key=lambda one: bool(one.shortest))
        least = _least_hops(path, others, clause.where)
        # An end without a name gets one with a backtick, to keep it apart from the user's names.
        ends = [one._replace(name=one.name or f"`{self.statement.fresh()}") for one in path.nodes]
        bare = [NodePattern(end.name, (), Tree("map", ()), TRUE) for end in ends]
        if not clause.optional:
            alone = (Path(None, None, (end,), ()) for end in ends)
            self.match(MatchClause((*others, *alone), clause.where))
        elif others or clause.where != TRUE or ends != bare:
            raise refused("an OPTIONAL shortest path with conditions", "filter its ends first")
        first, last = (self.scope.value(variable(end.name or "")).text for end in ends)
        if least:
            test = f"CASE WHEN {first} = {last} THEN {_SAME_ENDS} ELSE true END"
            self.texts.append(f"WITH * WHERE {test}")
        self.match(MatchClause((path._replace(nodes=tuple(bare)),), TRUE, clause.optional))
        unnamed = {variable(end.name or "") for end in ends if end not in path.nodes}
        named = {tree: one for tree, one in self.scope.known.items() if tree not in unnamed}
        self.scope = Scope(self.statement, named)

    def unwind(self, clause: Unwind) -> None:
        items = self.scope.typed(clause.source, "list")
        self.scope.require_new(clause.name)
        self.scope, name = self.scope.declaring(clause.name, items.type.item or types.NULL)
        self.texts.append(f"UNWIND {items.text} AS {name}")

    def call(self, clause: Call) -> None:
        imported = self.scope
        if clause.imports not in (None, ["*"]):
            trees = map(variable, clause.imports or ())
            imported = Scope(self.statement, {tree: self.scope.value(tree) for tree in trees})
        body, columns = _query(clause.body, imported, keep_imports=clause.imports is not None)
        self.texts.append(f"CALL ({', '.join(_used_variables(imported, body))}) {{ {body} }}")
        for name, value in columns.items():
            self.scope.require_new(name)
            self.scope = self.scope.binding(name, value)

    def project(
        self, clause: ProjectionClause, columns: dict[str, Value] | None
    ) -> dict[str, Value]:
        """Write a WITH, or a RETURN if `columns` is given, and return what it projects.

        One clause may become several, since kglite needs each step apart. For example,
        `RETURN n.name, count(*) AS c ORDER BY 1 / c` becomes, in outline:

            WITH v0.name AS v1, count(*) AS v2     the grouping
            WITH v1 AS v3, v2 AS v4                the projection itself
            WITH v3, v4, 1 / v4 AS v5              a column for each computed sort key
            ORDER BY v5                            with any SKIP and LIMIT
            RETURN v3, v4                          or the WHERE of a WITH
        """
        items = self.items(clause)
        is_grouping = any(_aggregates(tree) for tree in items.values())
        source = self.grouped(list(items.values())) if is_grouping else self.scope
        outputs, item_texts = self.aliased(items, source, clause.distinct, columns)
        new_variables = {variable(name): value for name, value in outputs.items()}

        # ORDER BY and WHERE always see the new names, and some of what came before.
        if is_grouping or clause.distinct:
            earlier = {**self.imported, **self.repeatable(items, outputs)}
        else:
            earlier = dict(self.scope.known)
        self.write_projection(
            clause,
            item_texts,
            Scope(self.statement, earlier | new_variables),
            is_return=columns is not None,
        )
        self.scope = Scope(self.statement, {**self.imported, **new_variables})
        return outputs

    def aliased(
        self,
        items: dict[str, Tree],
        source: Scope,
        distinct: bool,
        columns: dict[str, Value] | None,
    ) -> tuple[dict[str, Value], dict[str, str]]:
        """Translate the projected expressions, and give each a generated alias.

        Returns each alias by the user's name for it, and each item's text by its alias.
        """
        is_return = columns is not None
        values = {name: source.value(tree) for name, tree in items.items()}
        outputs = {}
        item_texts = {}
        for name, value in values.items():
            if distinct or (self.deduplicated and is_return):
                value = self.group_key(value)
            if not is_return and _VARIABLE.fullmatch(value.text):  # WITH passes it on as it is
                alias = value.text
                item_texts[alias] = alias
            else:
                alias = self.statement.fresh()
                if columns and name in columns:  # all branches of a UNION must use the same alias
                    alias = columns[name].text
                item_texts[alias] = f"{value.text} AS {alias}"
            outputs[name] = value._replace(text=alias)
        return outputs, item_texts

    def repeatable(self, items: dict[str, Tree], outputs: dict[str, Value]) -> dict[Tree, Value]:
        """The projected expressions that ORDER BY and WHERE may repeat, each with its column.

        Grouping and DISTINCT hide the old variables, yet `RETURN DISTINCT n.name ORDER BY n.name`
        is valid. That does not hold for an expression with a variable that the clause redefines:
        after `n.name AS n`, the same text means something else.
        """
        redefined = [
            name
            for name, tree in items.items()
            if tree != variable(name) and name in self.scope.variables
        ]
        return {
            tree: outputs[name]
            for name, tree in items.items()
            if not any(tree.mentions(one) for one in redefined)
        }

    def write_projection(
        self, clause: ProjectionClause, item_texts: dict[str, str], scope: Scope, is_return: bool
    ) -> None:
        """Write the items, then ORDER BY, SKIP, LIMIT and WHERE, which are read in `scope`."""
        keys = self.sort_keys(clause, scope)
        where = scope.where([], clause.where)

        # kglite hides an error in a sort key, and sorts the row as if the key were null. So each
        # key that could fail is computed as a column first.
        sort_columns = {
            key: self.statement.fresh()
            for key, _ in keys
            if not _VARIABLE_OR_PROPERTY.fullmatch(key)
        }
        order = ", ".join(sort_columns.get(key, key) + direction for key, direction in keys)
        order_and_paging = (f" ORDER BY {order}" if keys else "") + self.paging(clause)
        distinct = " DISTINCT" if clause.distinct else ""
        if is_return and not sort_columns:
            self.texts += [f"RETURN{distinct} {', '.join(item_texts.values())}", order_and_paging]
            return

        # A WITH drops what it does not list, so it also lists the variables that are still needed.
        needed = _used_variables(scope, " ".join([*(key for key, _ in keys), where]))
        carried = {name: name for name in needed} | item_texts
        self.texts.append(f"WITH{distinct} {', '.join(carried.values())}")
        if sort_columns:
            computed = (f"{key} AS {alias}" for key, alias in sort_columns.items())
            self.texts.append(f"WITH {', '.join([*carried, *computed])}")
        self.texts.append(order_and_paging)
        if where:
            self.texts.append(f"WITH {', '.join(carried)}{where}")
        if is_return:
            self.texts.append(f"RETURN {', '.join(item_texts)}")

    def items(self, clause: ProjectionClause) -> dict[str, Tree]:
        """The projected expressions by name, with `*` expanded to the variables in scope."""
        items = dict(clause.items)
        if len(items) < len(clause.items):
            raise refused("two columns of one name", "rename one with AS")
        for name, tree in items.items():
            if variable(name) in self.imported and tree != variable(name):
                self.scope.require_new(name)
        if clause.star:
            own = (tree.value for tree in self.scope.known if tree not in self.imported)
            items = {name: variable(name) for name in sorted(own) if name not in items} | items
        if not items:
            raise refused("* with no variables", "name what to carry on")
        return items

    def grouped(self, trees: list[Tree]) -> Scope:
        """Write a WITH of only the grouping keys and the aggregate calls.

        Returns the scope after it, in which expressions around the aggregates can be translated.
        """
        aliases: dict[str, str] = {}

        def column(text: str, kind: Type) -> Value:
            if text not in aliases:
                aliases[text] = text if _VARIABLE.fullmatch(text) else self.statement.fresh()
            return Value(aliases[text], kind)

        known = dict(self.imported)
        for tree in trees:
            if not _aggregates(tree):
                value = self.group_key(self.scope.value(tree))
                known[tree] = column(value.text, value.type)
        aggregates = {}
        for tree in chain.from_iterable(map(_aggregates, trees)):
            text, kind = self.aggregate(tree)
            aggregates[tree] = column(text, kind)
            if tree.value[0] == "stdev":
                # The deviation of a single value is null in kglite, but 0 in Neo4j.
                size = column(text.replace("stdev", "count", 1), INTEGER).text
                deviation = f"(CASE WHEN {size} = 1 THEN 0.0 ELSE {aggregates[tree].text} END)"
                aggregates[tree] = Value(deviation, kind)
        listed = (name if text == name else f"{text} AS {name}" for text, name in aliases.items())
        self.texts.append(f"WITH {', '.join(listed)}")
        return Scope(self.statement, known, aggregates.__getitem__)

    def group_key(self, value: Value) -> Value:
        """The value as a key for grouping or DISTINCT, which stops the query if it is NaN.

        Neo4j puts two NaNs in one group or in two, depending on its plan, so no answer is right.
        """
        types.require_groupable(value.type)
        if not any(one.may_be_special for one in value.type.walk()):  # no part of it can be NaN
            return value
        template = f"CASE WHEN {{0}} <> {{0}} THEN {_NAN_KEY} ELSE {{0}} END"
        return Value(self.statement.filled(template, value), value.type)

    def aggregate(self, call: Tree) -> tuple[str, Type]:
        """The text and the result's type of a call to an aggregate function."""
        name, distinct = call.value
        if len(call.parts) != 1:
            raise refused(f"{name} of {len(call.parts)} arguments", "give it one")
        if call.parts[0].kind == "star":
            return "count(*)", INTEGER
        numeric = name in ("sum", "avg", "stdev")
        value = (
            self.scope.typed(*call.parts, "number") if numeric else self.scope.value(*call.parts)
        )
        if distinct:
            value = self.group_key(value)
        if name in ("min", "max"):
            types.require_sortable(value.type)
        results = {
            "count": INTEGER,
            "sum": INTEGER if value.type == INTEGER else types.NUMBER,  # an empty sum is 0, not 0.0
            "avg": types.FLOAT,
            "stdev": types.FLOAT,
            "collect": types.list_of(value.type),
        }
        text = f"{name}({'DISTINCT ' if distinct else ''}{value.text})"
        return text, results.get(name, value.type)

    def sort_keys(self, clause: ProjectionClause, scope: Scope) -> list[tuple[str, str]]:
        """The text of each ORDER BY key, and its direction as a suffix."""
        keys = []
        for tree, descending in clause.order:
            value = scope.value(tree)
            direction = " DESC" if descending else ""
            types.require_sortable(value.type)
            keys.append((value.text, direction))
            if value.type.may_be_special:
                # Neo4j sorts -0.0 before 0.0. Their reciprocals, -inf and inf, break that tie.
                keys.append((f"{value.text} ^ (-1)", direction))
        return keys

    def paging(self, clause: ProjectionClause) -> str:
        """The text of SKIP and LIMIT, whose counts must be known before the query runs."""
        text = ""
        for keyword, count in ("SKIP", clause.skip), ("LIMIT", clause.limit):
            if count:
                value = Scope(self.statement).value(count)
                if value.type != INTEGER or value.constant is None or value.constant < 0:
                    raise refused(f"this {keyword}", "give it a whole number or a parameter")
                text += f" {keyword} {value.constant}"
        return text


def _least_hops(path: Path, others: list[Path], where: Tree) -> int:
    """The minimum length of a shortest path, 0 or 1. Forms that kglite gets wrong are refused."""
    match path.relationships:
        case [Relationship(name=None, hops=(0 | 1 as least, _))]:
            pass
        case _:
            raise refused("this shortest path", "write p = shortestPath((a)-[:TYPE*..N]->(b))")
    if any(other.relationships for other in others):
        raise refused("a shortest path beside other paths", "give it a MATCH of its own")
    # Neo4j searches under the condition, where kglite would test just the shortest path.
    if path.name and where.mentions(path.name):
        raise refused("a condition on a shortest path", "filter in a WITH … WHERE afterwards")
    return least


def _aggregates(tree: Tree) -> list[Tree]:
    return [one for one in tree.walk() if one.kind == "call" and one.value[0] in AGGREGATES]


def _used_variables(scope: Scope, text: str) -> list[str]:
    """The names of the scope's variables that translated text refers to."""
    return sorted({one.text for one in scope.known.values()} & set(_VARIABLE.findall(text)))
