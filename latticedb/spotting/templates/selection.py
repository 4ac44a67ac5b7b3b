"""Prototype selection: which of a classifier's stored examples become templates."""

from collections import defaultdict

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Floats
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.options import NEGATIVE
from latticedb.spotting.examples import ExampleImage
from latticedb.spotting.templates.building import make_template
from latticedb.spotting.templates.template import Template

# Each template adds to the time of every search.
TEMPLATES_PER_CLASS = 6  # templates of a class
_NEGATIVES = 200  # templates of what is no symbol; more, since each stands for one mistake
_COMPARED = 1000  # newest examples of a class to choose among; the work is quadratic


def templates_of(content: Content) -> list[Template]:
    """A template for each chosen example that has enough ink."""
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
            own[-_NEGATIVES:] if label == NEGATIVE else _medoids(own, content.features[own])
        )
    ]


def template_of(label: str, example: bytes) -> Template | None:
    """The template of one stored image, or None if it has too little ink."""
    return make_template(label, ExampleImage(example))


def _medoids(rows: list[int], features: Floats) -> list[int]:
    """The newest example, which may be a correction, and those that best stand for the rest.

    The choice is greedy k-medoids. Odd examples are left out, since they fit odd things.
    """
    rows = rows[-_COMPARED:]
    features = features[-_COMPARED:]
    distances = cdist(features, features)
    chosen = {len(rows) - 1}
    for _ in range(TEMPLATES_PER_CLASS - 1):
        nearest = distances[list(chosen)].min(axis=0)
        chosen.add(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
    return [rows[index] for index in sorted(chosen)]
