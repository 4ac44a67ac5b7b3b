"""What can be done to a context, against the definitions on plain sets."""

import numpy as np
import pandas as pd
import pytest

from latticedb import Context, Lattice
from latticedb.errors import InputError, NotFoundError
from tests.oracles import Plain, random_matrix, small

CONTEXTS = [
    *map(small, range(30)),
    *(Context(random_matrix(np.random.default_rng(seed), 70, 66)) for seed in range(3)),
]
POND = Context([[1, 0], [1, 1]], ["owl", "<duck>"], ["flies", "swims"])


def rows(context):
    return dict(zip(context.objects, Plain(context).rows, strict=True))


def first_of_each(sets):
    return tuple(name for name in sets if name == next(n for n in sets if sets[n] == sets[name]))


def irreducible(sets, everything):
    return tuple(
        name
        for name in first_of_each(sets)
        if sets[name]
        != frozenset(everything).intersection(*(s for s in sets.values() if s > sets[name]))
    )


def down_arrows(sets, everything):
    return {
        (name, lacked)
        for name, own in sets.items()
        for lacked in set(everything) - own
        if all(lacked in other for other in sets.values() if other > own)
    }


@pytest.mark.parametrize("context", CONTEXTS)
def test_clarifying_reducing_and_arrows_follow_their_definitions(context):
    intents = rows(context)
    extents = {m: frozenset(g for g in intents if m in intents[g]) for m in context.attributes}
    assert rows(context.dual()) == extents
    clarified = context.clarified()
    reduced = context.reduced()
    assert (clarified.objects, clarified.attributes) == (
        first_of_each(intents),
        first_of_each(extents),
    )
    assert reduced.objects == irreducible(intents, context.attributes)
    assert reduced.attributes == irreducible(extents, context.objects)
    for part in clarified, reduced:
        assert rows(part) == {g: intents[g] & set(part.attributes) for g in part.objects}
        assert len(Plain(part).intents) == len(Plain(context).intents)
    assert context.arrows().down == down_arrows(intents, context.attributes)
    assert context.arrows().up == {(g, m) for m, g in down_arrows(extents, context.objects)}


@pytest.mark.parametrize("context", CONTEXTS)
def test_subcontexts_and_derivations_go_by_name(context):
    intents = rows(context)
    objects = context.objects[::3]
    attributes = context.attributes[1::4]
    part = context.subcontext(objects[::-1], attributes)
    assert [*rows(part).items()] == [(g, intents[g] & set(attributes)) for g in objects]
    assert rows(context.subcontext()) == rows(Context(context.to_frame())) == intents
    shared = tuple(m for m in context.attributes if all(m in intents[g] for g in objects))
    assert context.intent_of(objects) == shared
    assert context.extent_of(attributes) == tuple(g for g in intents if intents[g] >= {*attributes})


def test_equal_tables_make_equal_contexts():
    assert len({POND, POND.dual().dual(), Context(POND.to_frame())}) == 1
    assert Context(~POND.matrix, POND.objects, POND.attributes) != POND
    assert Context(POND.matrix, None, POND.attributes) != POND != Context(POND.matrix, POND.objects)


def test_a_notebook_shows_the_cross_table():
    html = POND._repr_html_()
    assert (html.count("<td>×</td>"), html.count("<td></td>")) == (3, 1)
    assert "&lt;duck&gt;" in html
    large = Context(np.ones((500, 500)))._repr_html_()
    assert large.count("<td>") == 60 * 60
    assert "500 objects" in large


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: POND.intents(["owl"]), "intent_of"),
        (lambda: POND.extents("flies"), "extent_of"),
        (lambda: POND.closures(None), "attribute_set"),
        (lambda: POND.supports(np.array([[True, False]])), "attribute_set"),
        (lambda: POND.extents(np.array([[4]], np.uint64)), "not sets of this context's"),
        (lambda: POND.intents(np.zeros((1, 2), np.uint64)), "not sets of this context's"),
        (lambda: POND.intent_of([0]), "by its name"),
        (lambda: POND.extent_of(None), "by its name"),
        (lambda: Lattice(POND).expand(["flies"]), "attribute_set"),
        (lambda: Lattice(POND).successors("flies"), "not a concept"),
        (lambda: Lattice(POND).predecessors(None), "not a concept"),
        (lambda: Lattice.join(Lattice(POND).top, ["flies"]), "not a concept"),
        (lambda: Lattice(POND).build(max_concepts=-1), "is a count"),
        (lambda: Context([[1]], 1), "are a list"),
        (lambda: Context(pd.DataFrame({"a": [True, None]}, dtype="boolean")), "Row 2, column 1"),
    ],
)
def test_a_wrong_argument_raises_an_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_an_unknown_name_is_not_found():
    with pytest.raises(NotFoundError, match=r"'owls'.*'owl'"):
        POND.subcontext(["owls"])
