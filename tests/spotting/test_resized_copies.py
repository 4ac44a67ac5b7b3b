"""Copies of another size or width than their example count on a vector PDF as on its picture."""

import cmath
import math

import pytest

from latticedb.spotting.sheets import Page
from tests.spotting.drawing import all_right
from tests.spotting.plans import LAMP, Plan, taught
from tests.spotting.test_other_strokes import A1, FLAG, SPEAKER, sides, whole

SMALL = 400, 300
SIZES = [(factor, factor) for factor in (0.85, 0.93, 1.07, 1.15)]
WIDTHS = [(factor, 1) for factor in (0.75, 0.9, 1.1, 1.3)]


def door(segments):
    swing = [-6 - 6j + cmath.rect(12, math.pi / 2 * at / segments) for at in range(segments + 1)]
    return [swing, [-6 + 6j, -6 - 6j, -4.5 - 6j, -4.5 + 6j]]


def shapes(width, height):
    """The flag is made of separate straight lines, and a wider door's arc has more vertices."""
    drawn = {"speaker": SPEAKER, "flag": sides(FLAG), "door": door(round(16 * width))}
    return {
        name: whole([[complex(width * at.real, height * at.imag) for at in line] for line in shape])
        for name, shape in drawn.items()
    }


def as_picture(page):
    return Page(page.colours)


def as_drawn(page):
    return page


@pytest.mark.parametrize(
    ("size", "form"),
    [(SMALL, as_drawn), (A1, as_drawn), (SMALL, as_picture)],
    ids=["pdf", "A1 pdf", "png"],
)
def test_copies_of_other_sizes_and_widths_count(size, form):
    plan = Plan(size=size)
    for column, (width, height) in enumerate([(1, 1)] * 3 + SIZES + WIDTHS):
        for row, (name, content) in enumerate(shapes(width, height).items()):
            x = 20 + 33.3 * column
            y = 30 + 80.7 * row
            radius = 3 * (width + height)
            plan.put(content, name, x, y, radius=radius)
            plan.put(f"-1 0 0 1 0 0 cm {content}", name, x, y + 40, degrees=90, radius=radius)
    examples = plan.truth[:6:2]
    page = form(plan.page())
    all_right(taught(page, examples).spot(page), plan.truth)


@pytest.mark.parametrize("form", [as_drawn, as_picture])
def test_a_resized_copy_goes_to_the_class_that_is_nearest_in_size(form):
    plan = Plan()
    for column, factor in enumerate([1, 1, 1, 0.9, 0.96, 1.04]):
        plan.put(LAMP, "small", 20 + 35.3 * column, 40, scale=factor)
        plan.put(LAMP, "large", 20 + 35.3 * column, 100, scale=1.3 * (2 - factor))
    page = form(plan.page())
    all_right(taught(page, plan.truth[:2]).spot(page), plan.truth)


def test_a_turned_rectangle_may_begin_at_another_corner():
    plan = Plan()
    for column, length in enumerate([12, 12, 12, 10.5, 13.5]):
        lying = f"{-length / 2} -2.5 {length} 5 re S"
        standing = f"-2.5 {-length / 2} 5 {length} re S"
        plan.put(lying + " -2 0 m 2 0 l S", "fuse", 20 + 35.3 * column, 40)
        plan.put(standing + " 0 -2 m 0 2 l S", "fuse", 20 + 35.3 * column, 100)
    page = plan.page()
    all_right(taught(page, plan.truth[:1]).spot(page), plan.truth)
