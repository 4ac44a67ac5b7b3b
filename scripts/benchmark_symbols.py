"""Accuracy, open-set behaviour and cost on the symbol sets, with default settings throughout.

    python -m scripts.benchmark_symbols DATA [accuracy] [strangers] [cost] [navigala]
        [--sets NAME...] [--seed N] [--validate]

DATA is laid out as docs/data.md says. Times are CPU seconds on one thread, compile time apart.
With --validate no test folder is read: use it to choose settings.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.feature import hog
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from latticedb.arrays import Bools, Floats
from latticedb.classify.answer import Answer, Status
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.formats.samples import Samples, subset
from latticedb.formats.sources import read_labelled
from latticedb.images.examples import ranks
from latticedb.images.features import PAPER_SIGNATURES
from latticedb.options import Method, TrainOptions
from scripts.measuring import SYMBOL_SETS, parser_of, print_table, timed

RUNS = 3


@dataclass
class SymbolSet:
    training: Samples
    test: Samples
    options: TrainOptions

    @classmethod
    def read(cls, folder: Path, validate: bool, options: TrainOptions) -> "SymbolSet":
        """To validate, test on `dev` if there is one, else on the last third of each class."""
        training, other = read_labelled(folder / "train"), folder / ("dev" if validate else "test")
        if other.is_dir() or not validate:
            return cls(training, read_labelled(other), options)
        _, classes, sizes = np.unique(training.labels, return_inverse=True, return_counts=True)
        held_out = 3 * ranks(classes) >= 2 * sizes[classes]
        return cls(subset(training, ~held_out), subset(training, held_out), options)

    @cached_property
    def trained(self) -> tuple[float, Classifier]:
        return timed(lambda: Classifier(train(self.training, self.options)))

    @cached_property
    def baseline(self) -> SVC:
        return SVC(C=10).fit(hogs(self.training), self.training.labels)

    def right(self, answers: list[Answer]) -> Bools:
        return np.array([answer.label for answer in answers]) == self.test.labels


def hogs(samples: Samples) -> Floats:
    """The least that a HOG classifier does: no cleaning, centring or turning."""
    squares = (Image.open(file).convert("L").resize((64, 64)) for file in samples.images)
    return np.array([hog(np.asarray(square), cells_per_block=(2, 2)) for square in squares])


def accepted(answers: list[Answer]) -> Bools:
    return np.array([answer.status is Status.ACCEPTED for answer in answers])


def percent(cases: Bools) -> str:
    return f"{100 * cases.mean():.1f}" if len(cases) else ""


def accuracy(symbols: SymbolSet) -> Iterator[tuple[str, str]]:
    seconds, classifier = symbols.trained
    answers = classifier.classify(symbols.test)
    right, sure = symbols.right(answers), accepted(answers)
    symmetry = classifier.recipe.reader.describer.symmetry
    yield "Accuracy, %", percent(right)
    yield "Accepted, %", percent(sure)
    yield "Right if accepted, %", percent(right[sure])
    yield "By one path, %", percent(np.array([each.decided_by == "path" for each in answers]))
    yield "Rotation", "any" if symmetry.turn else "upright"
    yield "Mirroring", "yes" if symmetry.mirror else "no"
    yield "Training, s", f"{seconds:.0f}"


def strangers(symbols: SymbolSet) -> Iterator[tuple[str, str]]:
    """Every fifth class is left out. Test classes that training never had count as left out."""
    left_out = sorted(set(symbols.training.labels))[4::5]
    training = subset(symbols.training, ~np.isin(symbols.training.labels, left_out))
    answers = Classifier(train(training, symbols.options)).classify(symbols.test)
    known, sure = np.isin(symbols.test.labels, training.labels), accepted(answers)
    yield "Left-out classes not accepted, %", percent(~sure[~known])
    yield "Known classes accepted, %", percent(sure[known])
    yield "Of those, right, %", percent(symbols.right(answers)[known & sure])


def cost(symbols: SymbolSet) -> Iterator[tuple[str, str]]:
    """From file to label. Each run of ours starts from a lattice with no concept computed."""
    test, (_, classifier), baseline = symbols.test, symbols.trained, symbols.baseline
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(timed(lambda: classifier.classify(test))[0])
        seconds, labels = timed(lambda: baseline.predict(hogs(test)))
        theirs.append(seconds)
    yield "ms an image", f"{1000 * min(ours) / len(labels):.1f}"
    yield "HOG and SVM, ms", f"{1000 * min(theirs) / len(labels):.1f}"
    yield "Ratio", f"{min(ours) / min(theirs):.2f}"
    yield "HOG and SVM's accuracy, %", percent(labels == symbols.test.labels)


def navigala(symbols: SymbolSet) -> Iterator[tuple[str, str]]:
    """With its defaults, and on each signature alone without copies or projection."""
    defaults = replace(symbols.options, method=Method.NAVIGALA)
    bare = replace(defaults, copies=0, projection=False)
    alone = {f"{name} alone": replace(bare, signatures=(name,)) for name in PAPER_SIGNATURES}
    for name, options in ({"Navigala": defaults} | alone).items():
        answers = Classifier(train(symbols.training, options)).classify(symbols.test)
        yield f"{name}, %", percent(symbols.right(answers))


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, strangers, cost, navigala)}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--sets", nargs="+", default=SYMBOL_SETS)
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    options = TrainOptions(seed=arguments.seed)
    sets = {
        name: SymbolSet.read(arguments.data / "symbols" / name, arguments.validate, options)
        for name in arguments.sets
    }
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for part in arguments.parts:
        print_table({"Set": name, **dict(parts[part](symbols))} for name, symbols in sets.items())


if __name__ == "__main__":
    main()
