"""Compiling a rule model into one SQL query, which gives its answers without LatticeDB.

The query is a chain of common table expressions, called *steps*, each of which selects from the one
before. The first steps parse the cells (sql_cells.py), so that column 3 gets the alias `c3`. The
next adds up the scores `s0`, `s1` and so on. For classes, two more steps prepare the softmax.
"""

from collections.abc import Sequence
from math import inf, log

from latticedb.formats.values import Notation
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Condition
from latticedb.tables import sql_cells
from latticedb.tables.model import RuleModel
from latticedb.tables.sql_cells import UNREADABLE, Step, identifier, number, text

_TERMS_AT_ONCE = 50
"""Longer sums are bracketed in parts, since engines limit how deeply an expression may nest."""
_KEY = "input_row"
"""The alias that numbers the input's rows, in the order in which the engine reads them."""


def model_sql(name: str, model: RuleModel, columns: Sequence[Column], notation: Notation) -> str:
    """Return a SELECT over the table `input`, with one row of answers for each of its rows."""
    steps = _parsing_steps(model, columns, notation)
    flags = [alias for alias in (steps[-1] if steps else ()) if alias.endswith(UNREADABLE)]
    is_readable = f"{_joined(flags or ['0'], ' + ')} = 0"
    scores = {
        f"s{at}": f"CASE WHEN {is_readable} THEN\n      {_score(model, columns, at)}\n    END"
        for at in range(len(model.base))
    }
    steps.append(scores)
    if model.interval is None:
        steps += _softmax_steps(model)
        answer = _class_answer(model)
    else:
        low, high = (number(round(offset, model.decimals)) for offset in model.interval)
        answer = {'"value"': "s0", '"low"': f"s0 + {low}", '"high"': f"s0 + {high}"}
    expressions = ",\n".join(_table_expression(at, step) for at, step in enumerate(steps))
    return (
        f"{_heading(name, model)}\nWITH\n{expressions}\n"
        f"SELECT\n{_select_list(answer)},\n    {_KEY}\nFROM step{len(steps)}\nORDER BY {_KEY}\n"
    )


def _heading(name: str, model: RuleModel) -> str:
    lines = [
        f"The model {name!r}: a base score, plus points for each rule that a row meets.",
        "It reads a table or view named input, and gives a row for each of its rows.",
        "The first steps read the cells. A row with a cell that cannot be read gets nulls.",
        f"Points are written as whole numbers, in units of {10.0**-model.decimals:g}.",
        f"To join the answers to your rows, make {_KEY} your own key in step1.",
    ]
    if model.corrections:
        lines.append("Corrections of single rows are left out: the rules alone answer here.")
    return "\n".join(map(_comment, lines))


def _comment(words: str) -> str:
    """Return a one-line comment. A line break in a user's text would end it, so becomes a space."""
    return "-- " + "".join(letter if letter.isprintable() else " " for letter in words)


def _select_list(expressions: Step) -> str:
    return ",\n".join(
        f"    {alias}" if alias == expression else f"    {expression} AS {alias}"
        for alias, expression in expressions.items()
    )


def _table_expression(index: int, step: Step) -> str:
    """Write the step at this index, counted from 0, as a common table expression."""
    # Nothing reads `step_row`: it is an optimisation fence. A window function keeps SQLite from
    # pasting a step's expressions into each of their uses, which would parse every cell again for
    # every rule.
    numbering = {
        _KEY: _KEY if index else "ROW_NUMBER() OVER ()",
        "step_row": "ROW_NUMBER() OVER ()",
    }
    source = f"step{index}" if index else "input"
    return f"step{index + 1} AS (\n  SELECT\n{_select_list(numbering | step)}\n  FROM {source}\n)"


def _parsing_steps(model: RuleModel, columns: Sequence[Column], notation: Notation) -> list[Step]:
    """Return the steps that parse all the columns which the rules use, side by side.

    A column that needs fewer steps than another carries its result through the remaining ones.
    """
    by_column = [
        sql_cells.column_steps(columns[at], notation.columns[columns[at].name], f"c{at}", codes)
        for at, codes in sorted(_tested_categories(model, columns).items())
    ]
    merged: list[Step] = [{} for _ in range(max(map(len, by_column), default=0))]
    for column_steps in by_column:
        carried = {alias: alias for alias in column_steps[-1]}
        for at, step in enumerate(merged):
            step.update(column_steps[at] if at < len(column_steps) else carried)
    return merged


def _tested_categories(model: RuleModel, columns: Sequence[Column]) -> dict[int, set[int]]:
    """Map each column that the rules use to the codes of the categories that they name, if any."""
    codes: dict[int, set[int]] = {}
    for rule in range(len(model.rules)):
        for condition in model.rules.conditions(rule):
            column_codes = codes.setdefault(condition.feature, set())
            if columns[condition.feature].categories is not None and not condition.is_unbounded:
                column_codes.add(condition.category_code)
    return codes


def _score(model: RuleModel, columns: Sequence[Column], class_number: int) -> str:
    """Return the expression for one class's score, with a commented CASE for each rule.

    Whole numbers are added, and scaled at the end, so that a tie is a tie in every engine.
    """
    factor = 10.0**model.decimals
    terms = [number(round(model.base[class_number] * factor))]
    for rule, points in enumerate(map(round, (model.points[:, class_number] * factor).tolist())):
        if points:
            predicates = [
                _predicate(each, columns[each.feature]) for each in model.rules.conditions(rule)
            ]
            words = _comment(" and ".join(model.rules.names(rule, columns)))
            terms.append(
                f"{words}\n      CASE WHEN {' AND '.join(predicates)} THEN {points} ELSE 0 END"
            )
    total = _joined(terms, " +\n      ")
    return f"({total}) / 1e{model.decimals}"


def _predicate(condition: Condition, column: Column) -> str:
    """Return a condition as SQL. A missing value is null, and so meets no comparison."""
    alias = f"c{condition.feature}"
    if condition.is_unbounded:
        return f"{alias} IS NULL" if condition.negated else f"{alias} IS NOT NULL"
    if column.categories is not None:
        return f"{alias} {'<>' if condition.negated else '='} {condition.category_code}"
    bounds = {">": condition.low, "<=": condition.high}
    return " AND ".join(
        f"{alias} {sign} {sql_cells.threshold(column, cut)}"
        for sign, cut in bounds.items()
        if abs(cut) < inf
    )


def _joined(terms: Sequence[str], separator: str) -> str:
    """Join the terms with an associative operator, in bracketed groups if there are many."""
    while len(terms) > _TERMS_AT_ONCE:
        starts = range(0, len(terms), _TERMS_AT_ONCE)
        terms = [f"({separator.join(terms[at : at + _TERMS_AT_ONCE])})" for at in starts]
    return separator.join(terms)


def _at_maximum(values: Sequence[str], results: Sequence[str]) -> str:
    """Return a CASE for the result beside the first largest value. SQLite has no GREATEST."""
    cases = []
    for at, (value, result) in enumerate(zip(values, results, strict=True)):
        predicates = [f"{value} >= {later}" for later in values[at + 1 :]] or [
            f"{value} IS NOT NULL"
        ]
        cases.append(f"WHEN {_joined(predicates, ' AND ')} THEN {result}")
    return "CASE\n      " + "\n      ".join(cases) + "\n    END"


def _softmax_steps(model: RuleModel) -> list[Step]:
    """Return steps for the largest score, `best`, and for the softmax's denominator, `total`.

    The largest score is subtracted from each, so that no exponential overflows.
    """
    scores = [f"s{at}" for at in range(len(model.classes))]
    carried = {score: score for score in scores}
    total = _joined([f"EXP({score} - best)" for score in scores], " + ")
    return [
        carried | {"best": _at_maximum(scores, scores)},
        carried | {"best": "best", "total": total},
    ]


def _class_answer(model: RuleModel) -> Step:
    """Return the query's output columns: the label, and each class's score and probability."""
    weighted = [f"s{at}" for at in range(len(model.classes))]
    if model.class_weights is not None:  # They affect the label, and not the probabilities.
        pairs = zip(weighted, model.class_weights.tolist(), strict=True)
        weighted = [f"{score} + {number(log(weight))}" for score, weight in pairs]
    answer = {'"label"': _at_maximum(weighted, [text(label) for label in model.classes])}
    for at, label in enumerate(model.classes):
        answer[identifier(f"score_{label}")] = f"s{at}"
    for at, label in enumerate(model.classes):
        answer[identifier(f"probability_{label}")] = f"EXP(s{at} - best) / total"
    return answer
