"""Clustering the figures of all sheets into families, and splitting each family into variants.

A *family* is the figures that have one size and outline, found by leader clustering. Its copies may
still differ in what is inside them and in their colour. These *traits* are the attributes of a
formal context whose objects are the copies. The family's *variants* are the maximal frequent sets
of traits, and each variant is a candidate class.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from latticedb.arrays import Bools, Ints
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.spotting.discovery.descriptors import cluster_descriptors, descriptor_distances
from latticedb.spotting.discovery.figures import score_of
from latticedb.spotting.discovery.mining import LEAST_COPIES
from latticedb.spotting.discovery.survey import Copy, SheetFigure

# The greatest distances between descriptors, from 0 to 1.
_SAME_OUTLINE = 0.3  # between outlines of one figure
_SAME_INTERIOR = 0.42  # between copies of one variant
_SAME_TRACED_INTERIOR = 0.48  # the same for traced copies, which are noisier

# The radii of one family differ by at most this share, plus this many pixels.
_SAME_RADIUS = 0.08
_RADIUS_PIXELS = 0.5

# Voting on a sheet's scale.
_SAME_SCALE = 0.04  # the greatest relative difference between votes that agree
_VOTERS = 15  # figures of a sheet that vote
_MOST_KNOWN = (
    4 * _VOTERS
)  # figures of earlier sheets that they are compared with, to bound the time
# A new scale needs this many votes, and this many times the votes of any scale that is in use.
_LEAST_VOTES = 3
_NEW_SCALE_MAJORITY = 2

# Splitting a family.
_MOST_EXAMPLES = 3  # of a class
_MOST_COMPARED = 120  # copies of a family
_RAREST = 0.035  # share of a family's copies that a variant has at least
# Among this many copies, two may be alike by chance, so a variant needs one more.
_MANY_COPIES = 20
_LEAST_AMONG_MANY = 3
# With fewer copies per cluster on average, each copy probably just carries its own number.
_COPIES_PER_CLUSTER = 3
# Clusters of interiors make variants only if the frequent ones cover this share of the copies.
_COVERED = 0.75
_MOST_COLOURS = 2  # a figure in more colours is coloured by circuit, and not by kind
# A slanted copy has a larger box, which takes in more of its surroundings. A copy counts as upright
# if its box has at most this many times the area of the smallest.
_UPRIGHT_AREA_RATIO = 1.15


@dataclass(frozen=True)
class Variant:
    """A candidate class. Variants of one figure have the same `family`."""

    family: int
    examples: tuple[Copy, ...]
    """One for each scale at which the sheets draw it."""
    traits: tuple[str, ...]
    """What sets it apart in its family."""
    copies: tuple[Copy, ...]
    """A sample of the places where it is drawn."""


def variants_of(sheet_figures: Sequence[SheetFigure], limit: int) -> list[Variant]:
    """The `limit` likeliest classes, with those of a family together."""
    sheet_figures = [one for one in sheet_figures if one.copies]
    scales = _sheet_scales(sheet_figures)
    families = [
        family
        for family in _group_into_families(sheet_figures, scales)
        if sum(one.count for one in family) >= LEAST_COPIES
    ]
    families.sort(key=lambda own: -score_of(own[0].quality, sum(one.count for one in own)))
    palettes = [{copy.colour for one in own for copy in one.copies} for own in families]
    variants: list[Variant] = []
    for number, (family, palette) in enumerate(zip(families, palettes, strict=True)):
        if len(variants) >= limit:
            break
        # Where other figures come in the same colours, those mark a circuit or a phase of work.
        # The sum counts this family too.
        is_shared = sum(len(palette & other) > 1 for other in palettes) > 1
        by_colour = len(palette) <= _MOST_COLOURS and not is_shared
        variants += _split_into_variants(number, family, by_colour, scales)
    return variants[:limit]


def _sheet_scales(sheet_figures: Sequence[SheetFigure]) -> dict[int, float]:
    """Estimate each sheet's scale, relative to the first, by voting.

    Each figure that matches one on an earlier sheet votes for the ratio of their sizes. A sheet
    gets a new scale only if several figures agree on it.
    """
    scales: dict[int, float] = {}
    known: list[SheetFigure] = []
    in_order = sorted(sheet_figures, key=lambda one: one.sheet)
    for sheet, own in groupby(in_order, lambda one: one.sheet):
        voters = list(own)[:_VOTERS]
        votes = _scale_votes(voters, known, scales)
        support = partial(_count_voters, votes)
        in_use = max([1.0, *scales.values()], key=support)
        best = max((scale for _, scale in votes), key=support, default=1.0)
        is_new = support(best) >= max(_LEAST_VOTES, _NEW_SCALE_MAJORITY * support(in_use))
        scales[sheet] = best if is_new else in_use
        known = [*known, *voters][:_MOST_KNOWN]
    return scales


def _scale_votes(
    voters: Sequence[SheetFigure], known: list[SheetFigure], scales: dict[int, float]
) -> list[tuple[int, float]]:
    """Return a voter's index and a scale, for each pair of a voter and a known figure like it."""
    if not known:
        return []
    outlines = np.array([other.outline for other in known])
    votes = []
    for index, voter in enumerate(voters):
        distances = descriptor_distances(voter.outline, outlines)
        alike = (known[at] for at in np.flatnonzero(distances <= _SAME_OUTLINE))
        votes += [(index, voter.radius / other.radius * scales[other.sheet]) for other in alike]
    return votes


def _count_voters(votes: Sequence[tuple[int, float]], scale: float) -> int:
    """Count the figures that have a vote for about this scale."""
    return len({voter for voter, vote in votes if abs(vote / scale - 1) < _SAME_SCALE})


def _group_into_families(
    sheet_figures: Sequence[SheetFigure], scales: dict[int, float]
) -> list[list[SheetFigure]]:
    """Group the figures of all sheets by size and outline, with leader clustering.

    A grey figure belongs to the background, and is never a variant of a device.
    """
    families: list[list[SheetFigure]] = []
    for one in sorted(sheet_figures, key=lambda one: -score_of(one.quality, one.count)):
        radius = one.radius / scales[one.sheet]
        radii = np.array([first.radius / scales[first.sheet] for first, *_ in families])
        is_same_layer = np.array([first.is_grey == one.is_grey for first, *_ in families], bool)
        is_same_size = abs(radii - radius) <= _RADIUS_PIXELS + _SAME_RADIUS * radius
        candidates = np.flatnonzero(is_same_layer & is_same_size)
        if len(candidates):
            outlines = np.array([families[at][0].outline for at in candidates])
            distances = descriptor_distances(one.outline, outlines)
            if distances.min() <= _SAME_OUTLINE:
                families[candidates[distances.argmin()]].append(one)
                continue
        families.append([one])
    return families


def _split_into_variants(
    number: int, family: Sequence[SheetFigure], by_colour: bool, scales: dict[int, float]
) -> list[Variant]:
    """Split a family by its copies' interiors and perhaps colours, the commonest variant first."""
    copies = [copy for one in family for copy in one.copies]
    # A wire through a copy disturbs its descriptor, so such copies are left out if enough remain.
    uncrossed = [copy for copy in copies if copy.is_uncrossed]
    if len(uncrossed) >= max(LEAST_COPIES, len(copies) / 2):
        copies = uncrossed
    copies = random.Random(0).sample(copies, min(len(copies), _MOST_COMPARED))
    least = _LEAST_AMONG_MANY if len(copies) >= _MANY_COPIES else LEAST_COPIES
    min_support = max(least, round(_RAREST * len(copies)))
    tolerance = _SAME_TRACED_INTERIOR if family[0].is_traced else _SAME_INTERIOR
    traits, is_typical = _interior_traits(copies, tolerance, min_support)
    if by_colour:
        for colour in sorted({copy.colour for copy in copies}):
            traits[f"#{bytes(colour).hex()}"] = np.array([copy.colour == colour for copy in copies])
    variants = []
    for intent, extent in _most_specific_concepts(traits, len(copies), min_support):
        typical = extent[is_typical[extent]] if is_typical[extent].any() else extent
        by_scale = defaultdict(list)
        for at in typical:
            by_scale[scales[copies[at].sheet]].append(copies[at])
        groups_by_size = sorted(by_scale.values(), key=len, reverse=True)[:_MOST_EXAMPLES]
        examples = tuple(map(_example, groups_by_size))
        variants.append(Variant(number, examples, intent, tuple(copies[at] for at in extent)))
    return variants


def _interior_traits(
    copies: Sequence[Copy], tolerance: float, min_support: int
) -> tuple[dict[str, Bools], Bools]:
    """Cluster the copies by their interiors, and make a trait of each frequent cluster.

    Returns each trait's mask of the copies, and a mask of the typical copies, which may serve as
    examples. There are no traits if the clusters are too many or leave out too many copies.
    """
    clusters = cluster_descriptors(np.array([copy.descriptor for copy in copies]), tolerance)
    sizes = Counter(clusters.tolist())
    frequent = [cluster for cluster, size in sizes.most_common() if size >= min_support]
    is_typical = np.isin(clusters, frequent)
    if is_typical.mean() >= _COVERED and len(frequent) * _COPIES_PER_CLUSTER <= len(copies):
        traits = {f"look {nth}": clusters == cluster for nth, cluster in enumerate(frequent, 1)}
        return traits, is_typical
    if frequent:
        is_typical = clusters == frequent[0]
    return {}, is_typical


def _most_specific_concepts(
    traits: dict[str, Bools], count: int, min_support: int
) -> list[tuple[tuple[str, ...], Ints]]:
    """Find the frequent concepts that have no frequent successor: the maximal frequent itemsets.

    `traits` has a mask of the `count` copies for each trait. Each result is a concept's traits,
    without those that all copies share, and the indices of its copies.
    """
    if not traits:
        return [((), np.arange(count))]
    lattice = Lattice(
        Context(np.column_stack([*traits.values()]), range(count), traits), min_support
    )
    common = set(lattice.top.intent)
    found = {}
    waiting = [lattice.top]
    while waiting:
        concept = waiting.pop()
        successors = lattice.successors(concept)
        waiting += successors
        if not successors:
            own = tuple(trait for trait in concept.intent if trait not in common)
            found[own] = np.array(concept.extent, np.int64)
    return sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))


def _example(copies: Sequence[Copy]) -> Copy:
    """The copy that makes the best example: upright, with nothing through it and little around."""
    most_upright = _UPRIGHT_AREA_RATIO * min(copy.area_ratio for copy in copies)
    return min(
        copies,
        key=lambda copy: (not copy.is_uncrossed, copy.area_ratio > most_upright, copy.clutter),
    )
