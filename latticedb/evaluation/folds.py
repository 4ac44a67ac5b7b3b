"""Splitting samples so that nothing of a test fold is seen in training."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from latticedb.arrays import Ints
from latticedb.errors import InputError
from latticedb.formats.samples import Rows, Samples, subset
from latticedb.recognition.images import fingerprint, working_image


def splits(
    samples: Samples, folds: int, repeats: int, seed: int
) -> Iterator[tuple[Samples, Samples]]:
    """Training and test samples, for each fold of each shuffle. Folds are stratified by class."""
    units = _units(samples)
    firsts = np.unique(units, return_index=True)[1]
    classes = pd.factorize(pd.Series(samples.labels))[0][firsts]
    if np.bincount(classes + 1).max(initial=0) < 2:
        raise InputError(
            "Each class has one example, so none can be held out. Give others with --test."
        )
    if not 2 <= folds <= len(firsts):
        raise InputError(f"--folds must be from 2 to the number of examples, {len(firsts):,}.")
    for repeat in range(repeats):
        rng = np.random.default_rng([abs(seed), repeat])
        dealt = np.lexsort([rng.permutation(len(firsts)), classes])
        fold_of = (np.argsort(dealt) % folds)[units]
        for fold in range(folds):
            yield subset(samples, fold_of != fold), subset(samples, fold_of == fold)


def _units(samples: Samples) -> Ints:
    """What is dealt as one. Equal images are copies of each other; equal rows need not be."""
    keys: Sequence[Hashable] = range(len(samples.names))
    if not isinstance(samples, Rows):
        keys = [fingerprint(working_image(source)) for source in samples.images]
    return np.asarray(pd.factorize(pd.Series(keys, dtype=object))[0])
