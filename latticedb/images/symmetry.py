"""Let the examples say whether a turned or mirrored symbol is the same symbol."""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Ints
from latticedb.images.examples import fair_share, ranks
from latticedb.images.projection import Likeness, Ridge
from latticedb.images.shapes import Shapes, Symmetry
from latticedb.options import NEGATIVE, Rotation, TrainOptions

# Tried under each symmetry. A trial's cost grows as their cube.
_MOST_EXAMPLES = 1200
# Parts of each class that are left out in turn.
_BLOCKS = 3
# Likenesses, from 0 to 1. A pair that rises from below the second to above the first is merged.
_TWINS = 0.99
_DISTINCT = 0.85
# In standard deviations. Wrongly giving up rotation loses many more queries than mirroring does.
_AGAINST_MIRRORING, _AGAINST_ROTATION = 2, 3


def choose_symmetry(shapes: Shapes, labels: Sequence[str], options: TrainOptions) -> Symmetry:
    """The most lenient symmetry that the options allow and the examples do not speak against."""
    *lenient, strictest = _allowed(options)
    # A false hit is often a symbol's turned likeness, and says nothing of how symbols are drawn.
    symbols = np.flatnonzero([label != NEGATIVE for label in labels])
    if not lenient or not shapes.rings.size or not symbols.size:
        return [*lenient, strictest][0]
    classes = np.unique(np.asarray(labels)[symbols], return_inverse=True)[1]
    tried = fair_share(classes, _MOST_EXAMPLES)
    shapes, classes = shapes[symbols[tried]], classes[tried]
    strict = _Trial(shapes, classes, strictest)
    for symmetry in lenient:
        threshold = _AGAINST_ROTATION if symmetry.mirror == strictest.mirror else _AGAINST_MIRRORING
        if not _Trial(shapes, classes, symmetry).is_worse_than(strict, threshold):
            return symmetry
    return strictest


def _allowed(options: TrainOptions) -> list[Symmetry]:
    """From the most lenient to the strictest."""
    turns = {Rotation.AUTO: (True, False), Rotation.ANY: (True,), Rotation.UPRIGHT: (False,)}
    mirrors = (True, False) if options.mirror is None else (options.mirror,)
    every = [Symmetry(turn, mirror) for turn in turns[options.rotation] for mirror in mirrors]
    # An arrow's mirror image is the arrow turned round, so upright rules out both unless asked.
    return [each for each in every if each.turn or not each.mirror or options.mirror]


class _Trial:
    """How well the examples are told apart under one symmetry."""

    def __init__(self, shapes: Shapes, classes: Ints, symmetry: Symmetry) -> None:
        likeness = Likeness(shapes, symmetry).of(shapes)
        sizes = np.bincount(classes)[classes]
        # Neighbouring files tend to come from one hand or sheet, so they are left out together.
        blocks = classes * _BLOCKS + ranks(classes) * _BLOCKS // sizes
        scores = Ridge(likeness, classes).scores_without(blocks)
        self._classes = classes
        self.right = (scores.argmax(axis=1) == classes) & (sizes > 1)
        self.rivals = np.where(classes[:, None] != classes, likeness, 0)

    def is_worse_than(self, strict: "_Trial", threshold: float) -> bool:
        """It fails McNemar's test (1947), or makes a class another's twin and gains nothing."""
        lost, won = np.sum(strict.right & ~self.right), np.sum(self.right & ~strict.right)
        twinned = ((self.rivals > _TWINS) & (strict.rivals < _DISTINCT)).any(axis=1) & ~self.right
        merged = 2 * np.bincount(self._classes, twinned) >= np.bincount(self._classes)
        return bool(lost - won > threshold * np.sqrt(lost + won) or (merged.any() and lost >= won))
