"""Finding the earlier corrections that a new example repeats or contradicts.

A correction is an example that a person added to give one particular row or image its class. Two
inputs are identical if the classifier's reader gives them the same fingerprint.
"""

from collections.abc import Sequence

import numpy as np

from latticedb.classify.corrections import CORRECTION
from latticedb.classify.recipe import Recipe
from latticedb.content import Content, Example
from latticedb.database.handover import added_examples
from latticedb.formats.samples import ImageSource, Pictures, Rows, Samples, subset
from latticedb.messages import silent


def contradicted(content: Content, samples: Samples) -> list[Example]:
    """The earlier corrections that give one of these rows or images another class."""
    pairs = earlier_corrections(content, samples)
    return [example for example, labels in pairs if example.label not in labels]


def earlier_corrections(
    content: Content, samples: Samples
) -> list[tuple[Example, set[str | None]]]:
    """Each correction that is identical to some of the samples, with the classes of those."""
    if isinstance(samples, Pictures):
        samples = subset(samples, np.array([not _has_site(one) for one in samples.images], bool))
    candidates = _corrections(content)
    if not candidates or not samples.names:
        return []
    # The reader first learns any categories that the new rows bring. Otherwise it would read all
    # unseen categories as one value, and different rows could get the same fingerprint.
    reader = Recipe.of(content).reader
    if isinstance(samples, Rows):
        reader = reader.learn(samples)[0]
    labels: dict[bytes, set[str | None]] = {}
    for fingerprint, label in zip(
        reader.read(samples, silent).fingerprints, samples.labels, strict=True
    ):
        labels.setdefault(fingerprint, set()).add(label)
    fingerprints = zip(candidates, reader.fingerprints(candidates), strict=True)
    return [
        (example, labels[fingerprint])
        for example, fingerprint in fingerprints
        if fingerprint in labels
    ]


def _corrections(content: Content) -> Sequence[Example]:
    """The added examples that a correction may replace.

    Rows that came as a table are observations, of which identical ones may well differ in class.
    An image that was cut from a sheet is known by its place there.
    """
    added = added_examples(content)
    if content.recipe["kind"] != "table":
        return [example for example in added if not _has_site(example.raw)]
    added_alone = {names[0] for names in content.recipe.get("additions", ()) if len(names) == 1}
    # Training again carries all corrections over in one addition. There they are known by name.
    return [one for one in added if one.name in added_alone or one.name.startswith(CORRECTION)]


def _has_site(image: ImageSource) -> bool:
    """Whether the image was cut from a sheet."""
    from latticedb.spotting.identity import site_of  # which loads OpenCV, of no use to a table

    return site_of(image) is not None
