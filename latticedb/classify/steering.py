"""The default method's choice of successor: towards the cut that best separates the classes.

The Hasse diagram peels one threshold at a time, so the best cut may lie some steps below. The
cuts are ranked for the concept, not for the query, so queries share a path until a cut parts them.
"""

import numpy as np

from latticedb.arrays import Bitsets, Floats, Ints
from latticedb.classify.model import Known
from latticedb.classify.navigation import STOP, Frontier
from latticedb.compiled import inlined, kernel
from latticedb.fca.bitsets import ONE, lowest
from latticedb.fca.context import Context, intersect


def steer(known: Known, context: Context, met: Bitsets, frontier: Frontier) -> Ints:
    """For each walker, the successor on the way to the best cut's side that it has `met`."""
    return _steer(
        context.rows,
        context.columns,
        context.all_objects[0],
        known.classes,
        known.class_count,
        met,
        frontier,
        np.argsort(frontier.places, kind="stable"),
    )


@kernel
def _steer(
    rows: Bitsets,
    columns: Bitsets,
    everything: Bitsets,
    classes: Ints,
    class_count: int,
    met: Bitsets,
    frontier: Frontier,
    order: Ints,
) -> Ints:
    chosen = np.full(len(order), STOP)
    extent, place = np.empty_like(everything), -1
    counts = np.empty((len(columns) + 1, class_count), np.int64)
    closures, gains = np.empty((len(columns), rows.shape[1]), np.uint64), np.empty(len(columns))
    for at in order:
        if frontier.places[at] != place:
            place = frontier.places[at]
            intersect(frontier.intents[place], columns, everything, extent)
            _survey(rows, classes, extent, frontier.intents[place], counts, closures)
            _purities(counts, gains)
        target, best = -1, -1.0
        for attribute in range(len(gains)):
            held = met[frontier.walkers[at], attribute >> 6] >> np.uint64(attribute & 63) & ONE
            if held and gains[attribute] > best:
                target, best = attribute, gains[attribute]
        if target >= 0:
            chosen[at] = _towards(frontier, place, closures[target])
    return chosen


@inlined
def _survey(
    rows: Bitsets, classes: Ints, extent: Bitsets, intent: Bitsets, counts: Ints, closures: Bitsets
) -> None:
    """For each new attribute, the class counts and the intent of the objects that have it.

    The last row of `counts` is the whole extent's.
    """
    for attribute in range(len(counts)):
        for kind in range(counts.shape[1]):
            counts[attribute, kind] = 0
    for attribute in range(len(closures)):
        for word in range(len(intent)):
            closures[attribute, word] = ~np.uint64(0)
    for block in range(len(extent)):
        objects = extent[block]
        while objects:
            row = 64 * block + lowest(objects)
            objects &= objects - ONE
            counts[-1, classes[row]] += 1
            for at in range(len(intent)):
                rest = rows[row, at] & ~intent[at]
                while rest:
                    attribute = 64 * at + lowest(rest)
                    rest &= rest - ONE
                    counts[attribute, classes[row]] += 1
                    for word in range(len(intent)):
                        closures[attribute, word] &= rows[row, word]


@inlined
def _purities(counts: Ints, gains: Floats) -> None:
    """Σ count² / size, with and without each attribute; -1 if it does not split the extent."""
    for attribute in range(len(gains)):
        size = rest = squares = rest_squares = 0
        for kind in range(counts.shape[1]):
            own, other = counts[attribute, kind], counts[-1, kind] - counts[attribute, kind]
            size, squares = size + own, squares + own * own
            rest, rest_squares = rest + other, rest_squares + other * other
        gains[attribute] = squares / size + rest_squares / rest if size else -1


@inlined
def _towards(frontier: Frontier, place: int, intent: Bitsets) -> int:
    """The smallest successor above or at the concept with this intent."""
    found, best = frontier.successors, STOP
    for row in range(found.offsets[place], found.offsets[place + 1]):
        above = True
        for word in range(len(intent)):
            above &= not found.intents[row, word] & ~intent[word]
        if above and (best == STOP or found.supports[row] < found.supports[best]):
            best = row
    return best
