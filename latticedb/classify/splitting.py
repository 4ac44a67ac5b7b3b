"""Cross-validation splits: repeated stratified k-fold, grouped k-fold, and forward chaining."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from latticedb.arrays import Ints
from latticedb.classify.pictures import fingerprint, working_image
from latticedb.errors import InputError
from latticedb.formats.samples import Rows, Samples, subset


def splits(
    samples: Samples, folds: int, repeats: int, seed: int, numeric: bool = False
) -> Iterator[tuple[Samples, Samples]]:
    """Training and test samples, for each fold of each shuffle.

    Folds are stratified by class, unless the label is `numeric`. The rows of a group stay together.
    """
    units = fold_units(samples)
    # Whole units are dealt to the folds, each under the class of its first sample.
    firsts = np.unique(units, return_index=True)[1]
    is_grouped = isinstance(samples, Rows) and samples.groups is not None
    classes = pd.factorize(pd.Series(samples.labels))[0][firsts]
    if is_grouped and len(firsts) < 2:
        raise InputError("All the rows are in one --group, so none can be held out.")
    if numeric:
        classes = np.zeros_like(classes)
    # One is added because a missing label has the code -1.
    elif not is_grouped and np.bincount(classes + 1).max(initial=0) < 2:
        raise InputError(
            "Each class has one example, so none can be held out. Give others with --test."
        )
    if not 2 <= folds <= len(firsts):
        what = "groups" if is_grouped else "examples"
        raise InputError(f"--folds must be from 2 to the number of {what}, {len(firsts):,}.")
    for repeat in range(repeats):
        rng = np.random.default_rng([abs(seed), repeat])
        # Shuffle within each class, and then deal to the folds in turn, like cards.
        dealt = np.lexsort([rng.permutation(len(firsts)), classes])
        fold_of = (np.argsort(dealt) % folds)[units]
        for fold in range(folds):
            yield subset(samples, fold_of != fold), subset(samples, fold_of == fold)


def forward_splits(rows: Rows, folds: int) -> Iterator[tuple[Samples, Samples]]:
    """Cut the rows into `folds` + 1 periods, and test each but the first on all that precede it.

    Rows of one time stay together. A row is not tested if its group is in the training part.
    """
    times = np.array(rows.times)
    # A time is its rank among the different times, so this counts the rows of each.
    sizes = np.bincount(times)
    if not 1 <= folds < len(sizes):
        raise InputError(
            f"--folds must be at least 1, and less than the number of different times, "
            f"{len(sizes):,}."
        )
    units = fold_units(rows)
    is_tested = False
    for start, stop in pairwise(_period_ends(sizes, folds + 1)):
        past = times < start
        held_out = (start <= times) & (times < stop) & ~np.isin(units, units[past])
        if held_out.any():
            is_tested = True
            yield subset(rows, past), subset(rows, held_out)
    if not is_tested:
        raise InputError("No group is new in a later period. Drop --group or --time.")


def _period_ends(sizes: Ints, periods: int) -> list[int]:
    """The first time after each period, where `sizes` holds the number of rows at each time.

    Periods have about equally many rows, and each has at least one time.
    """
    cumulative = np.cumsum(sizes)
    ends = []
    start = 0
    for period in range(1, periods):
        balanced = int(np.searchsorted(cumulative, period * int(cumulative[-1]) / periods)) + 1
        latest = len(sizes) - (periods - period)
        start = min(max(balanced, start + 1), latest)
        ends.append(start)
    return [*ends, len(sizes)]


def fold_units(samples: Samples) -> Ints:
    """Number the samples so that those which must stay in one fold have the same number.

    These are the rows of a group, or identical images. Identical rows may be separate observations,
    so they are not kept together.
    """
    keys: Sequence[Hashable]
    if isinstance(samples, Rows):
        keys = samples.groups or range(len(samples.names))
    else:
        keys = [fingerprint(working_image(source)) for source in samples.images]
    return np.asarray(pd.factorize(pd.Series(keys, dtype=object))[0])
