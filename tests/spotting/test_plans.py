"""Strokes, colours and letters, on a vector plan and on a picture of it.

`plans` explains the PDF operators. Spacings such as 37.3 points make each copy fall differently on
the pixels.
"""

import numpy as np
import pytest

from latticedb.spotting.boxes import Box
from latticedb.spotting.evaluation import pair_up
from latticedb.spotting.examples import ExampleImage, cut_example
from latticedb.spotting.scoring.score import WEIGHTS
from latticedb.spotting.scoring.weighing import weigh
from latticedb.spotting.sheets import Page
from latticedb.spotting.template_matching import SheetSearch
from latticedb.spotting.trial import Trouble, trouble_with
from tests.spotting.drawing import all_right
from tests.spotting.plans import LAMP, SPEAKER, Plan, circle, lettered, taught

HATCHING = "0.6 G 0.4 w " + " ".join(f"{x} 0 m {x + 90} 90 l S" for x in range(-90, 240, 4))


@pytest.fixture(params=["vector", "picture"])
def shown(request):
    """A function that makes a page of a plan: with its strokes and text, or as pixels alone."""
    if request.param == "picture":
        return lambda plan, shift=0: Page(plan.page(shift).colours)
    return Plan.page


def found(plan, shown, examples):
    """The hits on a plan, of a spotter whose examples are cut from that plan."""
    page = shown(plan)
    return taught(page, examples).spot(page)


def test_the_grey_background_neither_hides_a_coloured_symbol_nor_passes_for_one(shown):
    plan = Plan(f"0.75 g 120 10 100 40 re f {HATCHING}")
    for at in range(6):
        plan.put(SPEAKER, "speaker", 20 + 37.3 * at, 30, "red", degrees=90 * at)
        plan.put(SPEAKER, "", 20 + 37.3 * at, 120, "grey")
    all_right(found(plan, shown, plan.truth[:1]), plan.truth)


def test_a_coloured_symbol_is_found_on_a_grey_room_label(shown):
    plan = Plan("0.7 g BT /F 30 Tf 60 20 Td (HALL 140) Tj ET")
    for x in (20, 50.3):
        plan.put(SPEAKER, "speaker", x, 100, "red")
    for x in (80, 120.3, 160.6):
        plan.put(SPEAKER, "speaker", x, 30, "red")
    all_right(found(plan, shown, plan.truth[:1]), plan.truth)


def test_a_symbol_that_is_drawn_thousands_of_times_at_one_place_counts_once():
    def piled(times):
        plan = Plan()
        plan.put(SPEAKER, "speaker", 20, 60)
        plan.put(" ".join([SPEAKER] * times), "speaker", 80, 60)
        return plan

    def places_compared(plan):
        page = plan.page()
        return len(SheetSearch(taught(page, plan.truth[:1]).bank, page).comparisons)

    pile = piled(6000)
    assert places_compared(pile) == places_compared(piled(1))
    all_right(found(pile, Plan.page, pile.truth[:1]), pile.truth)


def test_grey_furniture_does_not_pass_for_a_black_symbol(shown):
    plan = Plan()
    for at in range(4):
        plan.put(LAMP, "lamp", 20 + 37.3 * at, 30)
        plan.put(LAMP, "", 20 + 37.3 * at, 120, "grey")
    all_right(found(plan, shown, plan.truth[:1]), plan.truth)


@pytest.mark.parametrize("example", [0, 4], ids=["a red example", "a black example"])
def test_one_class_in_several_colours_is_one_class_and_each_hit_has_its_colour(shown, example):
    plan = Plan()
    for at, pen in enumerate(["red", "green", "blue", "orange", "black"] * 2):
        plan.put(LAMP, "lamp", 15 + 22.3 * at, 40 + 3.1 * at, pen)
    hits = found(plan, shown, [plan.truth[example]])
    all_right(hits, plan.truth)
    for at, true in pair_up(hits, plan.truth).items():
        assert hits[at].colour == plan.truth[true].colour


def test_classes_that_differ_only_in_colour_or_in_size_are_told_apart(shown):
    plan = Plan()
    for at in range(4):
        x = 20 + 41.3 * at
        plan.put(SPEAKER, "new", x, 20, "red", degrees=90 * at)
        plan.put(SPEAKER, "old", x, 50, "green", degrees=90 * at)
        plan.put(circle(4, "f"), "small", x, 80, radius=4)
        plan.put(circle(5, "f"), "large", x, 110, radius=5)
    all_right(found(plan, shown, plan.truth[:4]), plan.truth)


def test_touching_boxes_are_named_by_their_letters_and_other_letters_do_not_count(shown):
    plan = Plan()
    names = ["RB", "RE", "DC"]
    for at, name in enumerate(names):
        plan.put(lettered(name), name, 20 + 30 * at, 120, "blue")
        for row, degrees in enumerate([0, 90, 180]):
            plan.put(lettered(name), name, 30.3 + 12 * at, 20 + 30.1 * row, "blue", degrees)
    plan.put(lettered("XY"), "", 150, 50, "blue")
    all_right(found(plan, shown, plan.truth[::4]), plan.truth)


def test_letters_are_only_a_tag_where_no_class_depends_on_them(shown):
    plan = Plan()
    for at, tag in enumerate(["12", "47", "80", "3", "A5"]):
        plan.put(lettered(tag), "tag", 20 + 30.3 * at, 60)
    all_right(found(plan, shown, plan.truth[:1]), plan.truth)


def test_symbols_are_found_at_any_angle_and_wherever_the_drawing_lies(shown):
    plan = Plan()
    for at in range(8):
        plan.put(SPEAKER, "speaker", 20 + 27.3 * at, 60, degrees=47 * at)
    spotter = taught(shown(plan), plan.truth[:1])
    all_right(spotter.spot(shown(plan)), plan.truth)
    assert [len(spotter.spot(shown(plan, shift))) for shift in (0.12, 0.37, 1)] == [8] * 3


def test_a_pale_fill_does_not_turn_a_wired_black_outline_into_background(shown):
    plan = Plan("0.5 w 0 60 m 14 60 l S")
    plan.put("1 1 0.8 rg -6 -6 m 6 0 l -6 6 l b", "amplifier", 20, 60)
    plan.put("-6 -6 m 6 0 l -6 6 l s", "amplifier", 60, 60)
    hits = found(plan, shown, plan.truth[:1])
    assert [hit.label for hit in hits] == ["amplifier"] * 2


def test_rough_copies_score_the_same_wherever_a_vector_drawing_lies():
    plan = Plan("0 2 m 240 2 l S")  # The page's edge cuts this line off.
    plan.put(LAMP, "lamp", 20, 60, scale=0.5)
    for at in range(1, 7):
        rough = circle(6 + at / 20) + "-4.2 -4.2 m 0 0.4 l 4.2 4.2 l -4.2 4.2 m 4.2 -3.5 l S"
        plan.put(rough, "lamp", 20 + 27.3 * at, 60, scale=0.5)
    spotter = taught(plan.page(), plan.truth[:1])

    def log_odds(shift):
        search = SheetSearch(spotter.bank, plan.page(shift))
        # This credit magnifies the degree or two by which equally good poses of a copy differ.
        weights = WEIGHTS | {"like sure copies": 0}
        weighed = weigh(search.rendering, search.comparisons, search.scales, weights)
        return sorted(one.log_odds for one in weighed)

    assert len(log_odds(0)) == 7
    for shift in (0.37, 0.5, 1):
        assert len(spotter.spot(plan.page(shift))) == 7
        assert log_odds(shift) == pytest.approx(log_odds(0.12), abs=0.1)


def test_a_legend_may_be_drawn_at_another_size_than_the_plan_and_is_not_counted(shown):
    plan = Plan()
    rows = [
        plan.put(LAMP, "lamp", 215, 120, scale=1.6),
        plan.put(SPEAKER, "speaker", 215, 85, scale=2),
    ]
    for at in range(4):
        plan.put(LAMP, "lamp", 20 + 37.3 * at, 30)
        plan.put(SPEAKER, "speaker", 20 + 37.3 * at, 80, degrees=90 * at)
    page = shown(plan)
    all_right(taught(page, rows, Box(800, 0, 1000, 350)).spot(page), plan.truth[2:])


def test_examples_may_be_boxed_in_a_larger_legend_without_saying_so(shown):
    plan = Plan()
    plan.put(LAMP, "lamp", 215, 120, scale=1.6)
    plan.put(SPEAKER, "speaker", 215, 85, scale=1.6)
    for at in range(5):
        plan.put(LAMP, "lamp", 20 + 37.3 * at, 30)
        plan.put(SPEAKER, "speaker", 20 + 37.3 * at, 80, degrees=90 * at)
    all_right(found(plan, shown, plan.truth[:2]), plan.truth[2:])


def test_one_class_with_smaller_look_alikes_does_not_rescale_the_examples(shown):
    plan = Plan()
    plan.put(LAMP, "lamp", 215, 120, scale=1.6)
    plan.put(SPEAKER, "speaker", 215, 85, scale=1.6)
    for at in range(20):
        plan.put(LAMP, "", 20 + 17.3 * (at // 2), 30 + 40 * (at % 2))
    all_right(found(plan, shown, plan.truth), plan.truth)


def test_two_classes_with_the_same_example_are_both_in_doubt():
    plan = Plan()
    examples = [plan.put(LAMP, name, x, 60) for name, x in (("lamp", 24), ("light", 72))]
    hits = taught(plan.page(), examples).spot(plan.page(), doubtful=True)
    assert len(hits) == 2
    assert all(hit.confidence < 0.6 for hit in hits)


def test_an_example_keeps_its_colour_and_its_strokes_but_not_the_background():
    plan = Plan(HATCHING)
    lamp = plan.put(LAMP, "lamp", 40, 40, "red")
    example = ExampleImage(cut_example(plan.page(), lamp.box))
    assert example.is_coloured
    np.testing.assert_allclose(sorted(example.strokes.lengths), [49.5, 49.5, 157], rtol=0.02)


def test_a_new_example_is_tried_on_its_own_sheet():
    plan = Plan(f"{HATCHING} 0 G 0 130 m 240 130 l S 100 110 0.5 0.5 re f")
    lamp = plan.put(LAMP, "lamp", 40, 110)
    places = [(150, 40), (150, 130), (100, 110)]
    boxes = [lamp.box, *(plan.put("", "", x, y).box for x, y in places)]
    page = plan.page()
    troubles = [trouble_with(cut_example(page, box), page) for box in boxes]
    assert troubles == [None, Trouble.TOO_PLAIN, Trouble.TOO_PLAIN, Trouble.NOT_FOUND]
