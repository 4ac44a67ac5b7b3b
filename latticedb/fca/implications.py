"""The canonical (Duquenne-Guigues) basis of implications, by Close-by-One with LinCbO's pruning.

The search visits the intents and pseudo-intents in lectic order, so that each set comes after all
of its subsets. It adds one attribute to an intent, and closes the result under the implications
found so far. If that set is not closed in the context, it is a pseudo-intent, and becomes the
premise of the next implication.

Close-by-One's *canonicity test* avoids duplicates: if closing brings in an attribute that precedes
the added one, another branch reaches the same set. That attribute is remembered as a *blocker*, so
that the same failing step is skipped further down.

Guigues and Duquenne, "Familles minimales d'implications informatives résultant d'un tableau de
données binaires", Mathématiques et Sciences Humaines 95, 1986. Janoštík, Konečný and Krajča,
"LinCbO: fast algorithm for computation of the Duquenne-Guigues basis", Information Sciences 572,
2021.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import inlined, tiered
from latticedb.errors import LimitError
from latticedb.fca.bitsets import ONE, ZERO, lowest, sizes, word_count
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses
from latticedb.fca.rules import AssociationRule, name_rules
from latticedb.messages import Progress, silent
from latticedb.options import MAX_CONCEPTS

# Each implication slows the search for the next, so a search that finds this many is stopped.
MAX_IMPLICATIONS = 100_000
# The search runs in slices of at most this many sets. Between two slices, Python checks the limits
# and notices Ctrl-C.
_SLICE_SETS = 2048
# A slice also ends when its *effort* is spent, which is counted in objects read. The allowance
# doubles with each slice, so that a small search ends before it would load Numba.
_FIRST_EFFORT = 1 << 10
_MOST_EFFORT = 1 << 26
# These rough costs decide only where a slice ends: looking at one attribute, trying the set that it
# gives, and how many implications of the basis cost as much as one object.
_STEP_EFFORT = 2
_TRIAL_EFFORT = 20
_IMPLICATIONS_PER_EFFORT = 4
_NONE = -1  # no attribute


class _Basis(NamedTuple):
    """The implications found so far, in the first `size[0]` rows of `premises` and `closures`.

    `premises_with` holds, for each attribute, the set of the rows whose premise has it. `size` is
    an array so that a kernel can change it.
    """

    premises: Bitsets
    closures: Bitsets
    premises_with: Bitsets
    size: Ints


class _Stack(NamedTuple):
    """The state of the depth-first search, with one row for each level from 0 to `depth[0]`.

    - `intents` and `supports` describe the level's concept. Its extent is `objects[:support]`.
    - `last_added` holds the attribute whose addition led to the level.
    - `untried` holds the next attribute to add. It counts down, and stops above `last_added`.
    - `blockers` is levels × attributes. It holds the attribute that made the canonicity test fail,
      or `_NONE`.
    """

    intents: Bitsets
    supports: Ints
    last_added: Ints
    untried: Ints
    blockers: Ints
    objects: Ints
    depth: Ints


def canonical_basis(
    context: Context,
    min_support: int = 0,
    max_concepts: int = MAX_CONCEPTS,
    max_implications: int = MAX_IMPLICATIONS,
    progress: Progress = silent,
) -> list[AssociationRule]:
    """Return the fewest implications that entail all whose support is at least `min_support`.

    The support of an implication is the number of objects that have its premise.
    """
    if min_support > context.shape[0]:
        return []
    # With rare attributes first, most canonicity tests fail early. Attributes below the minimum
    # support can be in no rule, and are left out.
    width = context.shape[1]
    supports = np.bincount(context.crosses.members, minlength=width)
    order = np.argsort(supports, kind="stable")[np.count_nonzero(supports < min_support) :]
    numbers = np.full(width, _NONE)
    numbers[order] = np.arange(len(order))
    ordered = Context(context.crosses.renumbered(numbers), attributes=order)
    basis = _search(ordered, min_support, max_concepts, max_implications, progress)
    premises, closures = (
        Crosses.of_sets(sets[: basis.size[0]]).renumbered(order).sets(width)
        for sets in (basis.premises, basis.closures)
    )
    return ranked_implications(context, premises, closures & ~premises)


def ranked_implications(
    context: Context, premises: Bitsets, conclusions: Bitsets
) -> list[AssociationRule]:
    """Make rules of these implications, by falling support and then by rising size of premise."""
    supports = context.supports(premises)
    rank = np.lexsort((sizes(premises), -supports))
    return name_rules(
        context, premises[rank], conclusions[rank], supports[rank], np.ones(len(rank))
    )


def _search(
    context: Context, min_support: int, max_concepts: int, max_implications: int, progress: Progress
) -> _Basis:
    """Run the search in slices, and check the limits between them."""
    stack, basis = _initial_state(context)
    visited = 1
    effort = _FIRST_EFFORT
    while stack.depth[0] >= 0:
        basis = _enlarged(basis)
        visited += _search_slice(
            context.rows, context.all_attributes[0], min_support, stack, basis, effort
        )
        effort = min(2 * effort, _MOST_EFFORT)
        progress("Finding implications", visited, None)
        for count, limit, kind in (
            (visited - basis.size[0], max_concepts, "concepts"),
            (basis.size[0], max_implications, "implications"),
        ):
            if count > limit:
                raise LimitError(
                    f"The basis takes more than {limit:,} {kind}. "
                    "Ask for the frequent implications alone with --min-support."
                )
    return basis


def _initial_state(context: Context) -> tuple[_Stack, _Basis]:
    height, width = context.shape
    # Each level below the top gains an attribute and loses an object. Two more rows hold the top
    # itself and the empty extent, whose intent is larger than any row.
    levels = min(height, int(sizes(context.rows).max(initial=0))) + 2
    top = context.intents(context.all_objects)
    stack = _Stack(
        intents=np.repeat(top, levels, axis=0),
        supports=np.full(levels, height),
        last_added=np.full(levels, _NONE),
        untried=np.full(levels, width - 1),
        blockers=np.empty((levels, width), np.int64),
        objects=np.arange(height),
        depth=np.zeros(1, np.int64),
    )
    stack.blockers[0] = _NONE
    # If the top's intent is not empty, the empty set is the first premise.
    size = np.array([top.any()], np.int64)
    return stack, _Basis(np.zeros_like(top), top, np.zeros((width, 1), np.uint64), size)


def _enlarged(basis: _Basis) -> _Basis:
    """Make room for all the implications that the next slice could add."""
    if basis.size[0] + _SLICE_SETS <= len(basis.premises):
        return basis
    more = max(_SLICE_SETS, len(basis.premises))
    return _Basis(
        np.pad(basis.premises, ((0, more), (0, 0))),
        np.pad(basis.closures, ((0, more), (0, 0))),
        np.pad(basis.premises_with, ((0, 0), (0, word_count(more)))),
        basis.size,
    )


@tiered(steps=lambda rows, effort: max(effort, len(rows)) * rows.shape[1], compile_seconds=1.5)
def _search_slice(
    rows: Bitsets, everything: Bitsets, min_support: int, stack: _Stack, basis: _Basis, effort: int
) -> int:
    """Continue the search for one slice, and count the intents and pseudo-intents visited."""
    candidate = np.empty_like(everything)
    worklist = np.empty_like(everything)
    depth = stack.depth[0]
    visited = 0
    while depth >= 0 and visited < _SLICE_SETS and effort > 0:
        effort -= _STEP_EFFORT
        added = stack.untried[depth]
        if added <= stack.last_added[depth]:
            depth -= 1
            continue
        stack.untried[depth] -= 1
        blocker = stack.blockers[depth, added]
        if _has(stack.intents, depth, added):
            continue
        if blocker != _NONE and not _has(stack.intents, depth, blocker):
            continue  # The canonicity test would fail again, on the same attribute.
        effort -= _TRIAL_EFFORT + stack.supports[depth] + basis.size[0] // _IMPLICATIONS_PER_EFFORT
        support = _partition_objects(rows, stack.objects[: stack.supports[depth]], added)
        if support < min_support:
            # The attribute can only be rarer further down, so it blocks itself there.
            stack.blockers[depth, added] = added
            continue
        intent = stack.intents[depth]
        closed = stack.intents[depth + 1]
        _common_attributes(rows, stack.objects[:support], everything, closed)
        blocker = _close_under_basis(basis, intent, added, closed, candidate, worklist)
        if blocker == _NONE:  # The candidate is an intent or a pseudo-intent.
            visited += 1
            _add_implication(basis, candidate, closed)
            blocker = _canonicity_blocker(intent, closed, added)
        stack.blockers[depth, added] = blocker
        if blocker == _NONE:  # Descend to the concept whose intent is `closed`.
            depth += 1
            stack.supports[depth] = support
            stack.last_added[depth] = added
            stack.untried[depth] = stack.blockers.shape[1] - 1
            for attribute in range(added, stack.blockers.shape[1]):
                stack.blockers[depth, attribute] = stack.blockers[depth - 1, attribute]
    stack.depth[0] = depth
    return visited


@inlined
def _has(sets: Bitsets, row: int, member: int) -> bool:
    return bool(sets[row, member >> 6] >> np.uint64(member & 63) & ONE)


@inlined
def _equal(first: Bitsets, second: Bitsets) -> bool:
    differing = ZERO
    for word in range(len(first)):
        differing |= first[word] ^ second[word]
    return not differing


@inlined
def _partition_objects(rows: Bitsets, objects: Ints, attribute: int) -> int:
    """Move to the front the objects that have the attribute, and count them."""
    count = 0
    for at, one in enumerate(objects):
        if _has(rows, one, attribute):
            objects[at] = objects[count]
            objects[count] = one
            count += 1
    return count


@inlined
def _common_attributes(rows: Bitsets, objects: Ints, everything: Bitsets, shared: Bitsets) -> None:
    """Write to `shared` the attributes that all these objects have."""
    for word in range(len(shared)):
        common = everything[word]
        for one in objects:
            common &= rows[one, word]
        shared[word] = common


@inlined
def _canonicity_blocker(before: Bitsets, after: Bitsets, added: int) -> int:
    """Return the first attribute gained if it precedes `added`, and otherwise `_NONE`."""
    for word in range((added >> 6) + 1):
        gained = after[word] & ~before[word]
        if gained:
            first: int = 64 * word + lowest(gained)
            return first if first < added else _NONE
    return _NONE


@inlined
def _close_under_basis(
    basis: _Basis, intent: Bitsets, added: int, closed: Bitsets, result: Bitsets, worklist: Bitsets
) -> int:
    """Close the `intent` plus the `added` attribute under the basis, and write that to `result`.

    Returns a blocker as soon as the canonicity test fails, and otherwise `_NONE`. `closed` is the
    closure in the context, which the result cannot exceed. The intent already respects the basis,
    so only premises with a new attribute can apply. `worklist` is scratch space for the new
    attributes whose premises are still to be checked.
    """
    for word in range(len(result)):
        worklist[word] = ONE << np.uint64(added & 63) if word == added >> 6 else ZERO
        result[word] = intent[word] | worklist[word]
    at = added >> 6
    while at < len(worklist) and not _equal(result, closed):
        if not worklist[at]:
            at += 1
            continue
        attribute = 64 * at + lowest(worklist[at])
        worklist[at] &= worklist[at] - ONE
        _apply_implications(basis, attribute, result, worklist)
        blocker = _canonicity_blocker(intent, result, added)
        if blocker != _NONE:
            return blocker
        at = added >> 6
    return _NONE


@inlined
def _apply_implications(basis: _Basis, attribute: int, result: Bitsets, worklist: Bitsets) -> None:
    """Apply each implication whose premise has the attribute and lies within `result`.

    The attributes that `result` gains are also added to the `worklist`.
    """
    for at in range((basis.size[0] + 63) >> 6):
        rest = basis.premises_with[attribute, at]
        while rest:
            rule = 64 * at + lowest(rest)
            lacking = ZERO
            rest &= rest - ONE
            for word in range(len(result)):
                lacking |= basis.premises[rule, word] & ~result[word]
            if not lacking:
                for word in range(len(result)):
                    worklist[word] |= basis.closures[rule, word] & ~result[word]
                    result[word] |= basis.closures[rule, word]


@inlined
def _add_implication(basis: _Basis, premise: Bitsets, closed: Bitsets) -> None:
    """Add premise → closed to the basis, unless they are equal."""
    if _equal(premise, closed):
        return
    rule = basis.size[0]
    basis.size[0] += 1
    for word, rest in enumerate(premise):
        basis.premises[rule, word] = rest
        basis.closures[rule, word] = closed[word]
        while rest:
            basis.premises_with[64 * word + lowest(rest), rule >> 6] |= ONE << np.uint64(rule & 63)
            rest &= rest - ONE
