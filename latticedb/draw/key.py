"""A legend as an identification key: a greedy decision tree over the symbols' traits.

A *trait* is an attribute, and a *measure* is the feature that several traits are values of. The
lattice of traits holds every order of asking, which for 28 symbols is some 250 concepts. A key
takes one order, in which each question separates as many pairs of classes as it can.

The argument `real` is a gallery's content without its synthetic examples.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Ints
from latticedb.content import Attribute, Content, Example
from latticedb.draw.sketch import Node, Sketch
from latticedb.fca.concept import concept_ids

# The answer for a class with none of a measure's traits. The first is for a measure with a single
# trait, and the second for one with several.
NOT_FOUND = "none found"
UNCLEAR = "hard to tell"


class Lead(NamedTuple):
    """A trait, the classes that remain with it, and the leads that tell those apart."""

    trait: str
    classes: tuple[Example, ...]
    leads: tuple["Lead", ...]


class _Question(NamedTuple):
    """A measure's possible `answers`, and the index of the answer `given` by each class.

    The last answer is for classes that have none of the measure's traits.
    """

    answers: tuple[str, ...]
    given: Ints


def identification_key(real: Content) -> Lead:
    """Build the key. Each class is at one leaf, below traits that its typical example has."""
    classes = one_object_per_class(real).examples
    rows = real.incidence[_typical_examples(real)]

    def lead(trait: str, remaining: Ints) -> Lead:
        costs = {
            one: cost for one, asked in enumerate(questions) if (cost := _cost(asked, remaining))
        }
        if not costs:
            return Lead(trait, tuple(classes[at] for at in remaining), ())
        answers, given = questions[min(costs, key=costs.__getitem__)]
        leads = tuple(
            lead(answers[at], remaining[given[remaining] == at])
            for at in np.unique(given[remaining])
        )
        return Lead(trait, tuple(classes[at] for at in remaining), leads)

    questions = [*_questions(real.attributes, rows)]
    return lead("", np.arange(len(classes)))


def _questions(traits: Sequence[Attribute], rows: Bools) -> Iterator[_Question]:
    """Yield a question for each measure, with the measure's traits as its answers."""
    for measure in dict.fromkeys(trait.feature for trait in traits):
        own = [at for at, trait in enumerate(traits) if trait.feature == measure]
        answers = (*(traits[at].name for at in own), UNCLEAR if len(own) > 1 else NOT_FOUND)
        yield _Question(answers, np.column_stack([rows[:, own], np.ones(len(rows))]).argmax(axis=1))


def _cost(question: _Question, remaining: Ints) -> tuple[bool, int] | None:
    """Rank a question for the `remaining` classes, lowest first. None means it separates none.

    Questions that every class answers with a trait come first, since a trait that was not found may
    still be there. Among those, the more pairs of classes a question separates, the better.
    """
    sizes = np.bincount(question.given[remaining], minlength=len(question.answers))
    clear = sizes[:-1] if question.answers[-1] == UNCLEAR else sizes
    if np.count_nonzero(clear) < 2:
        return None
    # This is twice the number of pairs of classes that give different answers.
    separated = int(clear.sum() ** 2 - clear @ clear)
    return bool(sizes[-1]), -separated


def one_object_per_class(real: Content) -> Content:
    """Merge each class into one object, with the attributes that all its examples share.

    Its picture is that of the most typical example.
    """
    examples = []
    rows = np.empty((len(real.classes), len(real.attributes)), bool)
    for code, (name, typical) in enumerate(zip(real.classes, _typical_examples(real), strict=True)):
        examples.append(Example(name, name, raw=real.examples[typical].raw))
        rows[code] = real.incidence[real.codes == code].all(axis=0)
    return Content(tuple(examples), real.attributes, rows, np.empty((len(rows), 0)))


def _typical_examples(real: Content) -> list[int]:
    """Return, for each class, the index of the example that is nearest to the class's mean row."""
    places = []
    for code in range(len(real.classes)):
        members = np.flatnonzero(real.codes == code)
        own = real.incidence[members]
        places.append(int(members[np.abs(own - own.mean(axis=0)).sum(axis=1).argmin()]))
    return places


def with_pictures(sketch: Sketch, real: Content) -> Sketch:
    """At its own concept, a class's name and picture stand for the names of its examples."""
    classes = one_object_per_class(real)
    by_concept = defaultdict(list)
    ids = concept_ids(classes.context, classes.context.rows)
    for example, id_ in zip(classes.examples, ids, strict=True):
        by_concept[id_].append(example)
    labels = {example.name: example.label for example in (*real.examples, *classes.examples)}

    def pictured(node: Node) -> Node:
        names = [example.name for example in by_concept[node.id]]
        others = [name for name in node.objects if labels.get(name) not in names]
        pictures = tuple(example.raw for example in by_concept[node.id])
        return replace(node, objects=(*names, *others), pictures=pictures)

    return replace(sketch, nodes=tuple(map(pictured, sketch.nodes)))
