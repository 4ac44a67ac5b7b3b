"""Selection of rotation and mirror invariance by cross-validation and McNemar's test (1947).

A turned or mirrored symbol counts as the same symbol, unless that makes the examples significantly
harder to classify.
"""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Ints
from latticedb.images.examples import fair_share, ranks
from latticedb.images.kernel_ridge import InvariantKernel, Ridge
from latticedb.images.shapes import Shapes, Symmetry
from latticedb.options import NEGATIVE, ImageOptions, Rotation

# At most this many examples are cross-validated, because the cost grows as their cube.
_MOST_EXAMPLES = 1200
# Parts of each class that are left out in turn.
_FOLDS = 3
# A symmetry merges two examples of different classes if it raises their kernel value, which runs
# from 0 to 1, from below `_DISTINCT_LIKENESS` to above this.
_MERGED_LIKENESS = 0.99
_DISTINCT_LIKENESS = 0.85
# The z-scores at which a symmetry is rejected. Rotation needs more evidence, because wrongly
# rejecting it loses many more queries.
_AGAINST_MIRRORING = 2
_AGAINST_ROTATION = 3


def choose_symmetry(shapes: Shapes, labels: Sequence[str], options: ImageOptions) -> Symmetry:
    """The most lenient symmetry that the options allow and that does no harm on the examples."""
    *lenient, strictest = _allowed(options)
    # Negative examples are left out. One is often a turned symbol, and would argue against
    # rotation.
    symbols = np.flatnonzero([label != NEGATIVE for label in labels])
    if not lenient or not shapes.rings.size or not symbols.size:
        return [*lenient, strictest][0]
    classes = np.unique(np.asarray(labels)[symbols], return_inverse=True)[1]
    tried = fair_share(classes, _MOST_EXAMPLES)
    shapes = shapes[symbols[tried]]
    classes = classes[tried]
    strict = _CrossValidation(shapes, classes, strictest)
    for symmetry in lenient:
        threshold = _AGAINST_ROTATION if symmetry.mirror == strictest.mirror else _AGAINST_MIRRORING
        if not _CrossValidation(shapes, classes, symmetry).is_worse_than(strict, threshold):
            return symmetry
    return strictest


def _allowed(options: ImageOptions) -> list[Symmetry]:
    """The symmetries that the options allow, from the most lenient to the strictest."""
    turns = {Rotation.AUTO: (True, False), Rotation.ANY: (True,), Rotation.UPRIGHT: (False,)}
    mirrors = (True, False) if options.mirror is None else (options.mirror,)
    every = [Symmetry(turn, mirror) for turn in turns[options.rotation] for mirror in mirrors]
    # An arrow's mirror image is the arrow turned round, so upright rules out both unless asked.
    return [each for each in every if each.turn or not each.mirror or options.mirror]


class _CrossValidation:
    """A cross-validation under one symmetry.

    `right` says which examples were classified correctly. `rivals` is the kernel matrix, with zeros
    between examples of the same class.
    """

    def __init__(self, shapes: Shapes, classes: Ints, symmetry: Symmetry) -> None:
        likeness = InvariantKernel(shapes, symmetry).of(shapes)
        sizes = np.bincount(classes)[classes]
        # Neighbouring files tend to come from one hand or sheet, so they are left out together.
        folds = classes * _FOLDS + ranks(classes) * _FOLDS // sizes
        scores = Ridge(likeness, classes).scores_without(folds)
        self._classes = classes
        self.right = (scores.argmax(axis=1) == classes) & (sizes > 1)
        self.rivals = np.where(classes[:, None] != classes, likeness, 0)

    def is_worse_than(self, strict: "_CrossValidation", threshold: float) -> bool:
        """Whether it loses to `strict` by McNemar's test, or merges classes and gains nothing."""
        lost = np.sum(strict.right & ~self.right)
        won = np.sum(self.right & ~strict.right)
        is_significant = lost - won > threshold * np.sqrt(lost + won)
        merged_pairs = (self.rivals > _MERGED_LIKENESS) & (strict.rivals < _DISTINCT_LIKENESS)
        merged_examples = merged_pairs.any(axis=1) & ~self.right
        # A class is merged with another if at least half of its examples are.
        merged = 2 * np.bincount(self._classes, merged_examples) >= np.bincount(self._classes)
        return bool(is_significant or (merged.any() and lost >= won))
