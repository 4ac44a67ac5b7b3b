"""Let the examples say whether a turned or mirrored symbol is the same symbol."""

import numpy as np

from latticedb.arrays import Ints
from latticedb.options import Rotation, TrainOptions
from latticedb.symbols.examples import fair_share
from latticedb.symbols.likeness import Likeness
from latticedb.symbols.ridge import Ridge
from latticedb.symbols.shapes import Shapes, Symmetry

_MOST_EXAMPLES = 1200
_TWINS = 0.97
_DISTINCT = 0.85


def choose_symmetry(shapes: Shapes, classes: Ints, options: TrainOptions) -> Symmetry:
    """The most lenient symmetry that the options allow and the examples do not speak against."""
    turns = {Rotation.AUTO: (True, False), Rotation.ANY: (True,), Rotation.UPRIGHT: (False,)}
    mirrors = (True, False) if options.mirror is None else (options.mirror,)
    allowed = [Symmetry(turn, mirror) for turn in turns[options.rotation] for mirror in mirrors]
    if options.mirror is None:
        # An arrow's mirror image is the arrow turned round, so upright rules out both.
        allowed = [symmetry for symmetry in allowed if symmetry.turn or not symmetry.mirror]
    if len(allowed) == 1 or not shapes.rings.size:
        return allowed[0]
    tried = fair_share(classes, _MOST_EXAMPLES)
    shapes, classes = shapes[tried], classes[tried]
    *lenient, strictest = allowed
    strict = _Trial(shapes, classes, strictest)
    harmless = (s for s in lenient if not _Trial(shapes, classes, s).is_worse_than(strict))
    return next(harmless, strictest)


class _Trial:
    """How well the examples are told apart under one symmetry."""

    def __init__(self, shapes: Shapes, classes: Ints, symmetry: Symmetry) -> None:
        likeness = Likeness(shapes, symmetry).of(shapes)
        scores = Ridge(likeness, classes).scores_without(np.arange(len(classes)))
        lone = np.bincount(classes)[classes] == 1
        self.right = (scores.argmax(axis=1) == classes) & ~lone
        self.rivals = np.where(classes[:, None] != classes, likeness, 0)[lone]

    def is_worse_than(self, strict: "_Trial") -> bool:
        """It fails McNemar's test on examples left out, or makes a lone example another's twin."""
        lost, won = np.sum(strict.right & ~self.right), np.sum(self.right & ~strict.right)
        merged = (self.rivals > _TWINS) & (strict.rivals < _DISTINCT)
        return bool(lost - won > 2 * np.sqrt(lost + won) or (merged.any() and lost >= won))
