"""Accuracy, open-set behaviour and cost on the symbol sets, with default settings throughout.

    python -m scripts.benchmark_symbols DATA [accuracy] [strangers] [alone] [cost] [navigala]
        [--sets NAME...] [--icons FOLDER] [--seed N] [--validate]

DATA is laid out as docs/data.md says; the set `twins` is drawn here. With --icons, a folder of SVG
files, legends of up to 1,000 of them are measured too. Times are CPU seconds on one thread, compile
time apart. With --validate no test folder is read: use it to choose settings.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from skimage.feature import hog
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from latticedb import connect
from latticedb.arrays import Bools, Floats, Grey
from latticedb.classify.answer import Answer, Status
from latticedb.classify.classifier import Classifier
from latticedb.classify.pictures import SignatureReader
from latticedb.classify.training import train
from latticedb.formats.images import read_image
from latticedb.formats.samples import Samples, subset
from latticedb.formats.sources import read_labelled
from latticedb.images.cleaning import cropped, normalised
from latticedb.images.copies import synthetic_copy
from latticedb.images.examples import ranks
from latticedb.messages import silent
from latticedb.options import PAPER_SIGNATURES, Method, SymbolOptions, TrainOptions
from latticedb.symbols.looks import SymbolSet
from scripts import legends
from scripts.measuring import SYMBOL_SETS, parser_of, print_table, timed

RUNS = 2
# Copies fill each class of the baseline up to so many images.
BASELINE_CLASS = 60
LEGEND_SIZES = (30, 300, 1000)
# Noisy drawings of each twin, and of each legend of icons in all.
TWIN_DRAWINGS, ICON_DRAWINGS = 20, 1000


@dataclass
class Benchmark:
    training: Samples
    test: Samples
    options: TrainOptions

    @classmethod
    def read(cls, folder: Path, validate: bool, options: TrainOptions) -> "Benchmark":
        """To validate, test on `dev` if there is one, else on the last third of each class."""
        if folder.name == "twins":
            legend, seed = legends.twins(), options.seed + validate
            drawings = legends.drawings(legend, TWIN_DRAWINGS, seed, upright=False)
            return cls(legends.examples(legend), drawings, options)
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
        """With our cleaning, and copies under the turns and mirroring that our training chose."""
        training, rng = self.trained[1].training, np.random.default_rng(self.options.seed)
        assert isinstance(training, SymbolSet)
        symmetry = training.describer.symmetry
        images, labels = list(map(read_image, self.training.images)), list(self.training.labels)
        for label in sorted(set(labels)):
            own = [cropped(images[at]) for at, each in enumerate(labels) if each == label]
            for symbol in islice(cycle(own), max(BASELINE_CLASS - len(own), 0)):
                assert symbol is not None, "training refuses a blank example"
                images.append(
                    synthetic_copy(symbol, rng, turn=symmetry.turn, mirror=symmetry.mirror)
                )
                labels.append(label)
        return SVC(C=10).fit(hogs(images), labels)

    def by_baseline(self) -> Bools:
        guesses = self.baseline.predict(hogs(map(read_image, self.test.images)))
        return np.asarray(guesses == self.test.labels)

    def by_ridge(self) -> Bools:
        """Whether the top score is right of one kernel ridge regression over all the classes."""
        reader, _ = SignatureReader.fit(self.training, SymbolOptions.of(self.options), silent)
        best = reader.read(self.test, silent).features.argmax(axis=1)
        return np.array(reader.describer.classes)[best] == self.test.labels

    def right(self, answers: list[Answer]) -> Bools:
        return np.array([answer.label for answer in answers]) == self.test.labels


def hogs(images: Iterable[Grey]) -> Floats:
    """Of each image when it is cleaned and centred."""
    squares = (
        np.zeros((64, 64)) if ink is None else normalised(ink) for ink in map(cropped, images)
    )
    return np.array([hog(square, cells_per_block=(2, 2)) for square in squares])


def accepted(answers: list[Answer]) -> Bools:
    return np.array([answer.status is Status.ACCEPTED for answer in answers])


def percent(cases: Bools) -> str:
    return f"{100 * cases.mean():.1f}" if len(cases) else ""


def median_path(answers: list[Answer]) -> str:
    """In steps. An unknown image takes no path, and does not count."""
    known = (each for each in answers if each.status is not Status.UNKNOWN)
    return f"{np.median([len(each.explanation.path) - 1 for each in known]):g}"


def accuracy(symbols: Benchmark) -> Iterator[tuple[str, str]]:
    """Accuracy is over all test images. The rest is over those of classes that training has."""
    answers = symbols.trained[1].classify(symbols.test, explain=True)
    right, sure = symbols.right(answers), accepted(answers)
    taught = np.isin(symbols.test.labels, symbols.training.labels)
    known = taught & [answer.status is not Status.UNKNOWN for answer in answers]
    among = [t in a.candidates for t, a in zip(symbols.test.labels, answers, strict=True)]
    yield "Accuracy, %", percent(right)
    yield "HOG and SVM, %", percent(symbols.by_baseline())
    yield "Errors", str(np.sum(taught & ~right))
    yield "Ridge's errors", str(np.sum(taught & ~symbols.by_ridge()))
    yield "Accepted, %", percent(sure[taught])
    yield "Of those, right, %", percent(right[taught & sure])
    yield "Median path", median_path(answers)
    yield "Candidates", f"{np.mean([len(a.candidates) for a in answers], where=known):.2f}"
    yield "True among them, %", percent(np.array(among)[known])


def strangers(symbols: Benchmark) -> Iterator[tuple[str, str]]:
    """Every fifth class is left out. Test classes that training never had count as left out."""
    left_out = sorted(set(symbols.training.labels))[4::5]
    training = subset(symbols.training, ~np.isin(symbols.training.labels, left_out))
    answers = Classifier(train(training, symbols.options)).classify(symbols.test)
    known, sure = np.isin(symbols.test.labels, training.labels), accepted(answers)
    yield "Left-out classes not accepted, %", percent(~sure[~known])
    yield "Known classes accepted, %", percent(sure[known])
    yield "Of those, right, %", percent(symbols.right(answers)[known & sure])


def alone(symbols: Benchmark) -> Iterator[tuple[str, str]]:
    """Each class as a legend of its own, on its test images and on one of every other class."""
    labels, members, others = np.array(symbols.test.labels), list[bool](), list[bool]()
    firsts = ranks(np.unique(labels, return_inverse=True)[1]) == 0
    for label in sorted(set(symbols.training.labels)):
        training = subset(symbols.training, np.array(symbols.training.labels) == label)
        classifier, own = Classifier(train(training, symbols.options)), labels == label
        sure = accepted(classifier.classify(subset(symbols.test, own | firsts)))
        members.extend(sure[own[own | firsts]])
        others.extend(sure[~own[own | firsts]])
    yield "Members accepted, %", percent(np.array(members))
    yield "Strangers accepted", f"{sum(others)} of {len(others)}"


def cost(symbols: Benchmark) -> Iterator[tuple[str, str]]:
    """From file to label. Each run of ours starts from a lattice with no concept computed."""
    test, (training, classifier), _ = symbols.test, symbols.trained, symbols.baseline
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(timed(lambda: classifier.classify(test))[0])
        theirs.append(timed(symbols.by_baseline)[0])
    yield "Training, s", f"{training:.0f}"
    yield "ms an image", f"{1000 * min(ours) / len(test.labels):.1f}"
    yield "HOG and SVM, ms", f"{1000 * min(theirs) / len(test.labels):.1f}"


def navigala(symbols: Benchmark) -> Iterator[tuple[str, str]]:
    """With its defaults, and on each signature alone without copies or projection."""
    defaults = replace(symbols.options, method=Method.NAVIGALA)
    bare = replace(defaults, copies=0, projection=False)
    alone = {f"{name} alone": replace(bare, signatures=(name,)) for name in PAPER_SIGNATURES}
    for name, options in ({"Navigala": defaults} | alone).items():
        answers = Classifier(train(symbols.training, options)).classify(symbols.test)
        yield f"{name}, %", percent(symbols.right(answers))


def large_legend(icons: dict[str, Grey], seed: int) -> Iterator[tuple[str, str]]:
    """Upright, in a SQLite store. The last class is removed, and then added again."""
    examples, each = legends.examples(icons), max(1, ICON_DRAWINGS // len(icons))
    drawings, last = (
        legends.drawings(icons, each, seed, upright=True),
        subset(examples, slice(-1, None)),
    )
    with TemporaryDirectory() as folder, connect(Path(folder) / "store.db") as db:
        training, _ = timed(lambda: db.train("icons", examples, rotation="upright", jobs=1))
        seconds, _ = timed(lambda: db.classify("icons", drawings, jobs=1))
        answers = db.classify("icons", drawings, explain=True, jobs=1)
        removing, _ = timed(lambda: db.remove("icons", last.names))
        adding, _ = timed(lambda: db.add("icons", last))
    yield "Accuracy, %", percent(np.array([each.label for each in answers]) == drawings.labels)
    yield "Median path", median_path(answers)
    yield "ms an image", f"{1000 * seconds / len(answers):.1f}"
    yield "Training, s", f"{training:.1f}"
    yield "Adding a class, s", f"{adding:.1f}"
    yield "Removing one, s", f"{removing:.1f}"


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, strangers, alone, cost, navigala)}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--sets", nargs="*", default=[*SYMBOL_SETS, "twins"])
    parser.add_argument("--icons", type=Path, metavar="FOLDER")
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    options = TrainOptions(seed=arguments.seed)
    sets = {
        name: Benchmark.read(arguments.data / "symbols" / name, arguments.validate, options)
        for name in arguments.sets
    }
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for part in arguments.parts:
        print_table({"Set": name, **dict(parts[part](symbols))} for name, symbols in sets.items())
    if arguments.icons:
        chosen = (legends.icons(arguments.icons, size, options.seed) for size in LEGEND_SIZES)
        print_table(
            {"Classes": f"{len(icons):,}", **dict(large_legend(icons, options.seed))}
            for icons in chosen
        )


if __name__ == "__main__":
    main()
