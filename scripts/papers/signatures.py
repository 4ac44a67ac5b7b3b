"""What Visani, Bertet and Ogier describe without figures: iterative and gallery recognition."""

from pathlib import Path

import numpy as np
import pandas as pd

from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.content import Content
from latticedb.demo.symbols import SYMBOLS
from latticedb.formats.samples import Samples
from latticedb.options import IterativeOptions, Method, NavigalaOptions, TrainOptions
from latticedb.papers.iterative import Iterative
from latticedb.papers.navigala import Navigala
from scripts.measuring import SYMBOL_SETS
from scripts.papers.sets import MIXED, models, noisy, symbol_sets
from scripts.papers.trial import Trial


def iterative(data: Path | None) -> pd.DataFrame:
    """Section 3.3.3. Accuracy of Navigala on each signature, and of iterating over all four."""
    options = TrainOptions(Method.ITERATIVE)
    rows = {}
    for name, (training, test) in symbol_sets(data, *SYMBOL_SETS).items():
        trial = Trial.of(training, test, options)
        rows[name] = {"iterative": trial.accuracy(Iterative.fit(trial.training, NavigalaOptions()))}
        for signature, start, end in trial.training.blocks:
            single = trial.block(start, end)
            rows[name][signature] = single.accuracy(
                Navigala.fit(single.training, NavigalaOptions())
            )
    table = pd.DataFrame(rows).T[[*IterativeOptions.DEFAULT_SIGNATURES, "iterative"]]
    if len(table) > 1:
        table.loc["mean of public sets"] = table.drop("drawn").mean()
    return table.reset_index(names="set")


def gallery(data: Path | None) -> pd.DataFrame:
    """Section 2.2. Accuracy from 14 clean models, with their own cuts and those of 14 others."""
    generic = noisy(SYMBOLS[::2], 40, MIXED, seed=1)
    own = models(SYMBOLS[1::2])
    test = noisy(SYMBOLS[1::2], 20, MIXED, seed=2)
    rows = []
    variants = {method.value: TrainOptions(method) for method in Method}
    variants["navigala --no-projection"] = TrainOptions(Method.NAVIGALA, projection=False)
    for name, options in variants.items():
        borrowed = train(own, options, scales_from=train(generic, options))
        rows.append((name, _accuracy(train(own, options), test), _accuracy(borrowed, test)))
    return pd.DataFrame(rows, columns=["method", "own cuts", "borrowed cuts"])


def _accuracy(content: Content, test: Samples) -> float:
    labels = [answer.label for answer in Classifier(content).classify(test)]
    return 100 * float(np.mean(np.equal(labels, test.labels)))
