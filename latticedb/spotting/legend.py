"""Which stored examples to look for."""

from collections import defaultdict

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Floats
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.formats.images import read_image
from latticedb.images.cleaning import coverage
from latticedb.options import NEGATIVE
from latticedb.spotting.examples import origin_of
from latticedb.spotting.ink import Mask, ink_mask
from latticedb.spotting.templates import Template, make_template

# Each template adds to the time of every search.
PER_CLASS = 6  # templates of a class
_NEGATIVES = 200  # templates of what is no symbol; more, since each stands for one mistake
_COMPARED = 1000  # newest examples of a class to choose among; the work is quadratic
_INK = 100  # coverage, of 255; under half, so that thin strokes stay whole


def templates_of(content: Content) -> list[Template]:
    if content.recipe.get("kind") != "symbols":
        raise InputError("Spotting needs a classifier of symbols. Train one on images.")
    examples = (content.examples[row] for row in chosen_rows(content))
    templates = [template_of(str(example.label), example.raw) for example in examples]
    if not any(templates):
        raise InputError("No example has a shape to look for. Train on larger images.")
    return [template for template in templates if template]


def chosen_rows(content: Content) -> list[int]:
    """A few examples of each class, and the newest negative ones."""
    rows = defaultdict(list)
    for row in np.flatnonzero(content.real).tolist():
        rows[str(content.examples[row].label)].append(row)
    return [
        row
        for label, own in rows.items()
        for row in (
            own[-_NEGATIVES:] if label == NEGATIVE else _typical(own, content.features[own])
        )
    ]


def template_of(label: str, example: bytes) -> Template | None:
    return make_template(label, ink_of(example), origin_of(example))


def ink_of(example: bytes) -> Mask:
    """What was cut from a sheet is read as a sheet is, so that the two have the same edges."""
    image = read_image(example)
    if origin_of(example) is None:
        return (coverage(image) > _INK).view(np.uint8)
    paper = int(image[0, 0])
    if paper - image.min() < image.max() - paper:
        image, paper = 255 - image, 255 - paper
    return ink_mask((image * (255 / max(paper, 1))).clip(max=255).astype(np.uint8))[0]


def _typical(rows: list[int], features: Floats) -> list[int]:
    """The newest example, which may be a correction, and those that best stand for the rest.

    The choice is greedy k-medoids. Odd examples are left out, since they fit odd things.
    """
    rows, features = rows[-_COMPARED:], features[-_COMPARED:]
    apart, chosen = cdist(features, features), {len(rows) - 1}
    for _ in range(PER_CLASS - 1):
        nearest = apart[list(chosen)].min(axis=0)
        chosen.add(int(np.minimum(apart, nearest).sum(axis=1).argmin()))
    return [rows[index] for index in sorted(chosen)]
