"""A legend's key is true of its pictures, asks all that can be asked, and is drawn untangled."""

import numpy as np
import pytest

from latticedb.content import Attribute, Content, Example
from latticedb.draw.key import NOT_FOUND, UNCLEAR, identification_key
from latticedb.draw.tree import arrange_key
from tests.draw.scenes import assert_nothing_overlaps_or_leaves_the_page

MEASURES = {"ends": ["no end", "1 end", "2 ends"], "fill": ["open", "solid"], "ring": ["a ring"]}
TRAITS = tuple(Attribute(trait, measure) for measure in MEASURES for trait in MEASURES[measure])


def legend(traits, labels=None):
    labels = labels or [f"symbol {at}" for at in range(len(traits))]
    examples = tuple(Example(str(at), label, raw=bytes([at])) for at, label in enumerate(labels))
    rows = np.array([[trait.name in own for trait in TRAITS] for own in traits])
    return Content(examples, TRAITS, rows, np.empty((len(rows), 0)))


def random_traits(seed):
    random = np.random.default_rng(seed)
    return [
        {random.choice([*values, None]) for values in MEASURES.values()} - {None}
        for _ in range(1 + 12 * seed)
    ]


def leaves(lead, way=()):
    """Each leaf of a key, with the traits on the way to it."""
    return [end for one in lead.leads for end in leaves(one, (*way, one.trait))] or [(way, lead)]


@pytest.mark.parametrize("seed", range(6))
def test_a_symbols_traits_lead_to_a_leaf_with_it_and_only_indistinguishable_symbols(seed):
    traits = random_traits(seed)
    key = identification_key(legend(traits))
    for at, own in enumerate(traits):
        lead = key
        while lead.leads:
            met = [one for one in lead.leads if one.trait in own]
            [lead] = met or [one for one in lead.leads if one.trait in (NOT_FOUND, UNCLEAR)]
        assert bytes([at]) in [example.raw for example in lead.classes]
        for other in (traits[example.raw[0]] for example in lead.classes):
            assert ("a ring" in own) == ("a ring" in other)
            assert all(len((own | other) & {*values}) < 2 for values in MEASURES.values())
    assert sum(len(end.classes) for _, end in leaves(key)) == len(traits)


def test_a_question_that_all_can_answer_comes_first_and_the_typical_example_answers():
    traits = [{"open", "no end"}, {"open", "1 end"}, {"open", "2 ends"}, {"open"}]
    traits += [{"solid"}] * 2
    key = identification_key(legend(traits, [*"abcddd"]))
    assert [(way, end.classes[0].raw[0]) for way, end in leaves(key)] == [
        (("open", "no end"), 0),
        (("open", "1 end"), 1),
        (("open", "2 ends"), 2),
        (("solid",), 4),
    ]


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_nothing_in_a_key_overlaps_or_leaves_the_page(seed):
    scene = arrange_key(identification_key(legend(random_traits(seed))))
    assert len(scene.pictures) == len(random_traits(seed))
    assert_nothing_overlaps_or_leaves_the_page(scene)
