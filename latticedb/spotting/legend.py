"""Which of the stored examples to look for."""

from collections import Counter, defaultdict

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.formats.images import read_image
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.templates import Legend, make_template
from latticedb.store.content import Content
from latticedb.vision.cleaning import coverage

_PER_CLASS = 6
_COMPARED = 1000
_NEGATIVES = 200


def legend_of(content: Content) -> Legend:
    """A few examples of each class, and the newest negative ones."""
    if content.recipe.get("kind") != "symbols":
        raise InputError("Spotting needs a classifier of symbols. Train one on images.")
    rows = defaultdict(list)
    for row in np.flatnonzero(content.real).tolist():
        rows[str(content.examples[row].label)].append(row)
    templates = []
    for label, own in rows.items():
        chosen = own[-_NEGATIVES:] if label == NEGATIVE else _typical(own, content.features[own])
        for row in chosen:
            ink = coverage(read_image(content.examples[row].raw)) > 100
            templates.append(make_template(label, ink.view(np.uint8)))
    if not any(templates):
        raise InputError("No example has a shape to look for. Train on larger images.")
    return Legend([template for template in templates if template])


def varied_classes(content: Content, legend: Legend) -> dict[str, list[float]]:
    """The templates' diameters, for each class that has more examples than get a template."""
    sizes = Counter(example.label for example in content.examples if example.source is None)
    diameters = defaultdict(list)
    for template in legend.templates:
        if sizes[template.label] > _PER_CLASS and template.label != NEGATIVE:
            diameters[template.label].append(template.diameter)
    return dict(diameters)


def _typical(rows: list[int], features: Floats) -> list[int]:
    """The newest example, which may be a correction, and those that best stand for the rest.

    The choice is greedy k-medoids. Odd examples are left out, since they fit odd things.
    """
    rows, features = rows[-_COMPARED:], features[-_COMPARED:]
    apart, chosen = cdist(features, features), {len(rows) - 1}
    for _ in range(_PER_CLASS - 1):
        nearest = apart[list(chosen)].min(axis=0)
        chosen.add(int(np.minimum(apart, nearest).sum(axis=1).argmin()))
    return [rows[index] for index in sorted(chosen)]
