"""Copies that look like their example but are made in another way, on any sheet and legend."""

import cmath
import math
from itertools import pairwise

import cv2
import numpy as np
import pytest

from tests.spotting.drawing import all_right
from tests.spotting.plans import Plan, circle, taught

A1 = 2384, 1684
PEN = 0.5
# Shapes are lists of polylines, whose points are complex numbers. Each is 12 points across.
SPEAKER = [
    [-6 - 2j, -2 - 2j, 6 - 6j, 6 + 6j, -2 + 2j, -6 + 2j, -6 - 2j],
    [-2 - 2j, -2 + 2j],
    [1, 6],
]
FLAG = [[-6 - 6j, -6 + 6j, 6 + 3j, -6], [-6 - 6j, 6 - 6j, 6 - 3j]]  # unlike its mirror image
CROSS = [[-4.2 - 4.2j, 4.2 + 4.2j], [-4.2 + 4.2j, 4.2 - 4.2j]]


def ring(sides):
    return [cmath.rect(6, 2 * math.pi * at / sides) for at in range(sides + 1)]


def path(points, paint):
    first, *rest = (f"{point.real:f} {point.imag:f}" for point in points)
    return f"{first} m {' l '.join(rest)} l {paint} "


def sides(shape):
    return [side for line in shape for side in pairwise(line)]


def whole(shape):
    return "1 j " + "".join(path(line, "S") for line in shape)


def in_pieces(shape):
    halves = [half for a, b in sides(shape) for half in pairwise([a, (a + b) / 2, b])]
    return "1 J " + whole(halves)


def as_fills(shape):
    outlines = []
    for a, b in sides(shape):
        aside = 1j * PEN / 2 * (b - a) / abs(b - a)
        outlines.append(path([a + aside, b + aside, b - aside, a - aside], "f"))
    return "".join(outlines)


def as_image(shape):
    """A grey image, 14 points across."""
    fine = np.full((1120, 1120), 255, np.uint8)
    for line in shape:
        points = np.array([[560 + 80 * point.real, 560 - 80 * point.imag] for point in line])
        cv2.polylines(fine, [points.astype(np.int32)], False, 0, round(80 * PEN))
    pixels = cv2.resize(fine, (112, 112), interpolation=cv2.INTER_AREA).tobytes().hex()
    return f"14 0 0 14 -7 -7 cm BI /W 112 /H 112 /BPC 8 /CS /G /F /AHx ID {pixels}> EI"


def other_symbols(count):
    """Zigzags that are like nothing else."""
    random = np.random.default_rng(0)
    for _ in range(count):
        inner = random.uniform(-6, 6, (5, 2)) @ [1, 1j]
        yield [[-6 - 6j, *inner, 6 + 6j]]


@pytest.mark.parametrize(
    ("size", "examples"), [((400, 300), 3), ((400, 300), 20), (A1, 3)], ids=["small", "20", "A1"]
)
def test_a_copy_is_found_however_it_is_made(size, examples):
    plan = Plan(size=size)
    shapes = {"speaker": SPEAKER, "flag": FLAG, "lamp": [ring(24), *CROSS]}
    drawn = {name: whole(shape) for name, shape in shapes.items()}
    drawn["lamp"] = circle(6) + whole(CROSS)
    drawn |= {str(at): whole(shape) for at, shape in enumerate(other_symbols(examples - 3))}
    legend = []
    for at, (name, content) in enumerate(drawn.items()):
        legend.append(plan.put(content, name, 15 + 19.1 * at, 280))
        plan.put(content, name, 15 + 19.1 * at, 250)
    for row, (name, shape) in enumerate(shapes.items()):
        for column, way in enumerate([in_pieces, as_fills, as_image]):
            x = 20 + 120.3 * column
            y = 30 + 60.7 * row
            plan.put(way(shape), name, x, y)
            plan.put(f"-1 0 0 1 0 0 cm {way(shape)}", name, x + 30.1, y, degrees=90)
            plan.put(way(shape), name, x + 60.2, y, degrees=25 + 97 * column)
    page = plan.page()
    all_right(taught(page, legend).spot(page), plan.truth)
