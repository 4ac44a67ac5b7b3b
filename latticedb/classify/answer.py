"""What a classifier says about one query: the answer, its explanation, and their text."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import Any, SupportsIndex, overload

from latticedb.messages import counted, some
from latticedb.notebook import ShownAsTable

GOOD_PRECISION = 2 / 3
"""A rule that is right less often than twice in three times is no reason to give."""

VALUE = "value"
"""Where a number is predicted, points are listed under this in place of a class."""

# The columns that an answer's row has only sometimes. A user's column is never given these names.
_ANSWER_COLUMNS = {"label", "confidence", "value", "low", "high", "error", "reason", "nearest"}

# So that an explanation fits a terminal.
_EXAMPLES_SHOWN = 5
_CONDITIONS_SHOWN = 4
_STEPS_SHOWN_AT_EACH_END = 5
_REASONS_SHOWN = 6
_COLUMNS_SHOWN = 6
# A shorter run of steps is shown whole, since the line that stood for it would save little.
_FEWEST_STEPS_HIDDEN = 3

# A share is written as a whole percentage if that has two digits, and is at least 1% from 100%.
_LEAST_WHOLE_PERCENT = 0.095
_LEAST_GAP_TO_CERTAINTY = 0.01
_MOST_PERCENT_DECIMALS = 4
# Amounts in this range are written with two decimals. Past it, a float has no such digits.
_LEAST_PLAIN_AMOUNT = 0.1
_MOST_PLAIN_AMOUNT = 1e15
# A rule's expected precision is never printed as 100%.
_MOST_PRINTED_PRECISION = 0.99


def rounded(share: float, digits: int) -> float:
    """Round a probability, but never up to 1, which would claim a certainty."""
    return round(min(share, 1 - 10.0**-digits) if share < 1 else share, digits)


def percent(share: float) -> str:
    """A percentage, with extra decimals near 0 or 1 so that a rare class's rate still shows."""
    margin = min(share, 1 - share)
    if margin <= 0 or (share >= _LEAST_WHOLE_PERCENT and margin >= _LEAST_GAP_TO_CERTAINTY):
        return f"{share:.0%}"
    decimals = max(1, min(-math.floor(math.log10(100 * margin)), _MOST_PERCENT_DECIMALS))
    return f"{share:.{decimals}%}"


def amount(value: float, signed: bool = False) -> str:
    """Points or a predicted number as text: two decimals, or three digits if tiny or vast."""
    sign = "+" if signed else ""
    if value == 0 or _LEAST_PLAIN_AMOUNT <= abs(value) < _MOST_PLAIN_AMOUNT:
        return f"{value:{sign},.2f}"
    return f"{value:{sign}.3g}"


class Status(StrEnum):
    ACCEPTED = "accepted"
    AMBIGUOUS = "ambiguous"
    """More than one class fits."""
    UNKNOWN = "unknown"
    """Unreadable, or unlike every example in what its answer relies on."""


@dataclass(frozen=True)
class Step:
    """One concept on a query's path.

    `concept` is its id, and `support` the number of examples in its extent. Of the attributes that
    it adds to the concept before it, the query has those in `met` and contradicts those in
    `missed`.
    """

    concept: str
    intent: tuple[str, ...]
    support: int
    met: tuple[str, ...]
    missed: tuple[str, ...]
    points: float | None = None
    """In a model of rules: what the rules in `met` add to the score of `Explanation.about`."""
    prediction: float | None = None
    """In a model of rules: that class's probability after this step, or the predicted number."""


@dataclass(frozen=True)
class Reason:
    """A rule that the query meets, and that `support` examples meet too."""

    conditions: tuple[str, ...]
    points: dict[str, float]
    support: int
    mean: float | None
    """Of those examples: the share that have the class `Explanation.about`, or their mean."""
    mean_of_rest: float | None
    """The same, of all the other examples."""
    precision: float | None
    """The share of new rows, of those that meet the conditions, expected to have that class."""

    def evidence(self, about: str) -> str:
        """How the examples that meet the rule compare with the others, as a phrase."""
        if self.mean is None:
            return "no example meets it"
        examples = counted(self.support, "example")
        rest = ""
        if self.precision is None:  # a number is predicted
            if self.mean_of_rest is not None:
                rest = f", against {amount(self.mean_of_rest)} for the rest"
            return f"these average {amount(self.mean)}{rest} ({examples})"
        if self.mean_of_rest is not None:
            rest = f", against {percent(self.mean_of_rest)} of the rest"
        expected = f"expect {percent(self.precision)} of new rows"
        return f"{percent(self.mean)} of these are {about}{rest} ({examples}; {expected})"


@dataclass(frozen=True)
class Rule:
    """Of the `support` examples that meet all the conditions, `agreeing` have the label."""

    conditions: tuple[str, ...]
    label: str
    support: int
    agreeing: int
    violated: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()
    """The conditions on columns in which the row has a gap, or a category never seen."""
    precision: float = 0.0
    """The share of new rows, of those that meet the conditions, expected to have the label."""
    decides: bool = True
    """Whether it is part of what decided. If not, it only supports the answer."""

    def lines(self) -> list[str]:
        premise = f"if {' and '.join(self.conditions)} then" if self.conditions else "always"
        expected = f"expect {min(self.precision, _MOST_PRINTED_PRECISION):.0%} of new rows"
        if self.precision < GOOD_PRECISION:
            lines = [f"No good rule. The best: {premise} {self.label} ({expected})"]
        else:
            kind = "Rule" if self.decides else "Supporting rule"
            share = f"{self.agreeing:,} of {counted(self.support, 'example')}"
            lines = [f"{kind}: {premise} {self.label} ({share}; {expected})"]
        if self.violated:
            lines.append(f"The row violates: {', '.join(self.violated)}")
        if self.untested:
            lines.append(f"The row has no known value for: {', '.join(self.untested)}")
        return lines


@dataclass(frozen=True)
class Explanation:
    """Why a query got its answer.

    `path` is its descent through the lattice, and `examples` names the user's own examples at the
    path's end, nearest first.

    An answer for a table has a `rule`. In a model of rules, that is the strongest reason for the
    answer. `base` plus the points of all the `reasons` is then the score, which gives the
    probabilities through softmax or is itself the predicted number.
    """

    decided_by: str
    path: tuple[Step, ...]
    examples: tuple[str, ...]
    reason: str
    rule: Rule | None = None
    doubt: str | None = None
    """Why the answer is not accepted."""
    shared_traits: tuple[str, ...] = ()
    """The traits of a symbol that every example of its class has too. They did not choose it."""
    base: dict[str, float] | None = None
    base_rates: dict[str, float] | None = None
    """Each class's share of the examples, or their mean."""
    about: str | None = None
    """The class whose points are shown: the answer or, of two classes, the rarer. Or "value"."""
    reasons: tuple[Reason, ...] = ()
    """Every rule that the row meets, by the size of its points for `about`, largest first."""
    columns: dict[str, dict[str, float]] = field(default_factory=dict)
    """The reasons' points, each rule's shared out equally among the columns that it tests."""

    def lines(self) -> list[str]:
        """The explanation for a terminal."""
        lines = [self.reason, *([self.doubt] if self.doubt else [])]
        if self.base is not None:
            lines += self._points_lines()
        elif self.rule:
            lines += self.rule.lines()
        if self.shared_traits:
            lines.append(f"Traits that it shares with its class: {'; '.join(self.shared_traits)}")
        if len(self.path) < 2 and not self.examples:  # an unknown image is given no trait
            return lines
        if self.examples:
            lines.append(f"Examples reached: {some(self.examples, _EXAMPLES_SHOWN, str)}")
        if not self.path:
            return lines
        heading = "Path (examples left, attributes added):"
        if self.base is not None:
            heading = "Path (examples that share the reasons so far, prediction, rules added):"
        return [*lines, heading, *self._path_lines()]

    def _points_lines(self) -> list[str]:
        """The base, the strongest reasons, the rest as one line, and the sum."""
        assert self.base is not None and self.base_rates is not None and self.about is not None
        about = self.about
        is_regression = self.rule is None
        rate = self.base_rates[about]
        start = (
            "the examples' mean"
            if is_regression
            else f"{percent(rate)} of the examples are {about}"
        )
        rows = [(self.base[about], f"Base: {start}")]
        # A single reason left over is shown, since a summary of it would take a line too.
        shown = _REASONS_SHOWN if len(self.reasons) > _REASONS_SHOWN + 1 else len(self.reasons)
        for reason in self.reasons[:shown]:
            premise = " and ".join(reason.conditions)
            rows.append((reason.points[about], f"{premise}: {reason.evidence(about)}"))
        if rest := self.reasons[shown:]:
            rows.append((sum(one.points[about] for one in rest), f"{len(rest):,} weaker reasons"))
        scores = {
            key: base + sum(reason.points[key] for reason in self.reasons)
            for key, base in self.base.items()
        }
        rows.append((scores[about], "Sum" if is_regression else _sum_text(scores, about)))
        written = [
            amount(points, signed=True) if is_regression else f"{points:+.2f}" for points, _ in rows
        ]
        width = max(map(len, written))
        lines = ["Points:" if is_regression else f"Points for {about}:"]
        lines += [
            f"  {points:>{width}}  {row[1]}" for points, row in zip(written, rows, strict=True)
        ]
        if rest:
            by_column = [
                f"{name} {amount(points[about], signed=True)}"
                for name, points in self.columns.items()
            ]
            lines.append(f"Points by column: {some(by_column, _COLUMNS_SHOWN, str)}")
        return lines

    def _path_lines(self) -> list[str]:
        """A line for each step. A long path shows only its ends and the steps with a miss."""
        width = len(f"{self.path[0].support:,}")
        last = len(self.path) - 1

        def shown(depth: int) -> bool:
            is_near_an_end = min(depth, last - depth) < _STEPS_SHOWN_AT_EACH_END
            return is_near_an_end or bool(self.path[depth].missed)

        def line(depth: int) -> str:
            step = self.path[depth]
            parts = [some(step.met, _CONDITIONS_SHOWN, str)] if depth else ["top"]
            if step.missed:
                parts.append(f"missed {some(step.missed, _CONDITIONS_SHOWN, str)}")
            text = "; ".join(filter(None, parts)) or "no value"
            if step.prediction is not None:
                so_far = amount(step.prediction) if self.rule is None else percent(step.prediction)
                text = f"{so_far:>5}  {text}"
            return f"  {step.support:>{width},}  {text}"

        lines: list[str] = []
        for is_shown, run in groupby(range(last + 1), shown):
            depths = list(run)
            if is_shown or len(depths) < _FEWEST_STEPS_HIDDEN:
                lines += map(line, depths)
            else:
                lines.append(f"  {'⋮':>{width}}  {len(depths)} more steps")
        return lines


def _sum_text(scores: dict[str, float], about: str) -> str:
    """The last line of the points: the probability that softmax gives the class `about`."""
    highest = max(scores.values())
    powers = {key: math.exp(score - highest) for key, score in scores.items()}
    probability = percent(rounded(powers[about] / sum(powers.values()), 4))
    if len(scores) < 3:
        return f"Sum: a probability of {probability}"
    rival = max((key for key in scores if key != about), key=scores.__getitem__)
    return f"Sum, against {scores[rival]:+.2f} for {rival}: a probability of {probability}"


@dataclass(frozen=True)
class Neighbour:
    """An example near the query."""

    name: str
    label: str
    distance: float


@dataclass(frozen=True)
class Answer(ShownAsTable):
    """A classifier's answer for one query, which `input` names.

    `label` is the best guess whatever the status. It is None only if there is an `error`. Where a
    number is predicted, `label` is `value` as text, and `confidence` is the share of new rows whose
    number lies between `low` and `high`.
    """

    input: str
    label: str | None
    confidence: float
    status: Status
    error: str | None = None
    explanation: Explanation | None = None
    nearest: tuple[Neighbour, ...] = ()
    decided_by: str | None = None
    """The "rules" (tables); "likeness" or a "second look" (symbols); a "path", an "iteration" or
    "descents" (the papers' methods); or a "correction": an added example identical to the query."""
    candidates: tuple[str, ...] = ()
    """The classes that are still possible, best first."""
    probabilities: dict[str, float] | None = None
    """Of every class, if they were asked for."""
    cells: dict[str, Any] | None = None
    """A row's own cells, if they were asked for."""
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def table_rows(self) -> list[dict[str, Any]]:
        """One row, with a column for each thing that was asked for."""
        row: dict[str, Any] = {"input": self.input}
        if self.value is not None:
            row |= {"value": self.value, "low": self.low, "high": self.high}
        elif not self.error:
            row |= {"label": self.label, "confidence": self.confidence}
        row["status"] = str(self.status)
        if self.error:
            row["error"] = self.error
        row |= {f"p({label})": share for label, share in (self.probabilities or {}).items()}
        if why := self.explanation:
            strongest = why.rule or next(iter(why.reasons), None)
            row["reason"] = " and ".join(strongest.conditions if strongest else ()) or why.reason
        if self.nearest:
            row["nearest"] = ", ".join(neighbour.name for neighbour in self.nearest)
        for column, cell in (self.cells or {}).items():
            # The user's own "label" must not hide ours, even in a row that has none.
            while column in row or column in _ANSWER_COLUMNS:
                column = f"input {column}"
            row[column] = cell
        return [row]

    def table_notes(self) -> list[str]:
        return self.explanation.lines() if self.explanation else []


class AnswerList(list[Answer], ShownAsTable):
    """A list of answers, which a notebook shows as a table. So is a slice of it."""

    def table_rows(self) -> list[dict[str, Any]]:
        return [row for answer in self for row in answer.table_rows()]

    @overload
    def __getitem__(self, place: SupportsIndex) -> Answer: ...
    @overload
    def __getitem__(self, place: slice) -> "AnswerList": ...
    def __getitem__(self, place: SupportsIndex | slice) -> "Answer | AnswerList":
        if isinstance(place, slice):
            return AnswerList(super().__getitem__(place))
        return super().__getitem__(place)
