"""Which of the stored examples to look for."""

from collections import defaultdict

import numpy as np

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.formats.images import read_image
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.templates import Legend, make_template
from latticedb.store.content import Content
from latticedb.vision.cleaning import coverage

_PER_CLASS = 6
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
        chosen = own[-_NEGATIVES:] if label == NEGATIVE else _varied(own, content.features[own])
        for row in chosen:
            ink = coverage(read_image(content.examples[row].raw)) > 100
            templates.append(make_template(label, ink.view(np.uint8)))
    if not any(templates):
        raise InputError("No example has a shape to look for. Train on larger images.")
    return Legend([template for template in templates if template])


def _varied(rows: list[int], features: Floats) -> list[int]:
    """The most typical example, the newest, which may be a correction, and then the least alike."""
    chosen = {int(np.linalg.norm(features - features.mean(axis=0), axis=1).argmin()), len(rows) - 1}
    for _ in range(_PER_CLASS - len(chosen)):
        apart = np.linalg.norm(features[:, None] - features[list(chosen)], axis=2).min(axis=1)
        chosen.add(int(apart.argmax()))
    return [rows[index] for index in sorted(chosen)]
