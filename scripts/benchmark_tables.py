"""Accuracy and speed on the UCI tables, with default settings throughout.

    python -m scripts.benchmark_tables DATA [forest] [unknown] [speed] [--seed N]

DATA is laid out as docs/data.md says. Times are CPU seconds on one thread, compile time apart.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from latticedb.classify.classifier import Classifier
from latticedb.classify.estimators import LatticeClassifier
from latticedb.classify.evaluation import FOREST, evaluate, splits
from latticedb.classify.training import train
from latticedb.fca.bitsets import distinct
from latticedb.fca.lattice import Lattice
from latticedb.formats.samples import Rows, Samples, subset
from latticedb.formats.sources import read_labelled
from latticedb.messages import silent
from latticedb.options import TrainOptions
from latticedb.store.expansions import ids_of
from latticedb.store.lattice import StoredLattice, create
from latticedb.store.location import Location
from latticedb.store.protocol import Store
from scripts.lattice_cases import quiet
from scripts.measuring import parser_of, timed

LETTER_TRAINING_ROWS = 16_000


def read(path: Path) -> Samples:
    return read_labelled(path, notify=quiet)


def forest(tables: Path, seed: int) -> None:
    heads = ["Error, %", "Forest's", "By one path, %", "Accepted, %", "Error if accepted, %"]
    print(f"\n| Table | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    rows = []
    for path in sorted(tables.glob("*.csv")):
        report = evaluate(read(path), TrainOptions(seed=seed), baselines=True)
        accepted = report.statuses["accepted"]
        errors = 1 - np.array([report.accuracy, report.baselines[FOREST], accepted.accuracy])
        shares = [report.decided_by["path"].share, accepted.share]
        rows.append(100 * np.array([*errors[:2], *shares, errors[2]]))
        print(f"| {path.stem} | {' | '.join(f'{x:.2f}' for x in rows[-1])} |", flush=True)
    print(f"| mean | {' | '.join(f'{x:.2f}' for x in np.mean(rows, axis=0))} |")


def unknown(tables: Path, seed: int) -> None:
    """Every fifth class, in name order, is left out of training."""
    print("\n| Table | Left out | Their rows unknown, % | Not accepted, % | Others accepted, % |")
    print("|---|---|--:|--:|--:|")
    for name in ("iris", "letter", "segment", "soybean-small", "wine", "zoo"):
        samples = read(tables / f"{name}.csv")
        strangers = sorted(set(map(str, samples.labels)))[::5]
        training, test = next(splits(samples, 2, 1, seed))
        training = subset(training, ~np.isin(np.array(training.labels), strangers))
        answers = Classifier(train(training, TrainOptions(seed=seed))).classify(test)
        statuses = np.array([str(answer.status) for answer in answers])
        strange = np.isin(np.array(test.labels), strangers)
        shares = [
            np.mean(statuses[strange] == "unknown"),
            np.mean(statuses[strange] != "accepted"),
            np.mean(statuses[~strange] == "accepted"),
        ]
        print(
            f"| {name} | {', '.join(strangers)} | {' | '.join(f'{100 * x:.0f}' for x in shares)} |"
        )


def speed(tables: Path, seed: int) -> None:
    letter = read(tables / "letter.csv")
    place = np.arange(len(letter.names))
    training = subset(letter, place < LETTER_TRAINING_ROWS)
    test = subset(letter, place >= LETTER_TRAINING_ROWS)
    assert isinstance(training, Rows) and isinstance(test, Rows)
    LatticeClassifier().fit(test.frame[:300], np.array(test.labels[:300])).predict(
        training.frame[:300]
    )
    X, y, queries = (
        training.frame.astype(float),
        np.array(training.labels),
        test.frame.astype(float),
    )

    def in_memory(estimator: LatticeClassifier | RandomForestClassifier) -> tuple[float, float]:
        runs = [timed(lambda: estimator.fit(X, y).predict(queries)) for _ in range(3)]
        return min(seconds for seconds, _ in runs), float(np.mean(runs[0][1] != test.labels))

    unit, error = in_memory(RandomForestClassifier(random_state=seed))
    print(f"\nletter: random forest {unit:.2f} s, error {error:.2%}")
    seconds, error = in_memory(LatticeClassifier(random_state=seed))
    print(f"in memory: {seconds:.2f} s, {seconds / unit:.2f} of the forest's, error {error:.2%}")

    with tempfile.TemporaryDirectory() as folder:
        store = Location.of(f"{folder}/benchmark.db").open()
        through_store(store, "warm-up", subset(letter, place < 300), subset(letter, place < 300))
        wall = time.perf_counter()
        seconds, cold = timed(lambda: through_store(store, "whole", training, test))
        print(
            f"cold embedded store: {seconds:.2f} s ({time.perf_counter() - wall:.2f} s by the "
            f"clock), {seconds / unit:.2f} of the forest's, {cold.head.concepts:,} concepts written"
        )
        first = np.arange(len(test.names)) % 2 == 0
        through_store(store, "halves", training, subset(test, first))
        share = steps_found_stored(store, "halves", subset(test, ~first))
        print(f"steps that 2,000 rows find stored after 2,000 others: {share:.0%}")
        store.close()


def through_store(store: Store, name: str, training: Samples, test: Samples) -> StoredLattice:
    create(store, name, train(training, TrainOptions()), 1, False)
    head, content = store.load(name)
    lattice = StoredLattice(store, head, content)
    Classifier(content).classify(test, lattice)
    return lattice


def steps_found_stored(store: Store, name: str, test: Samples) -> float:
    """Of all the steps that these rows take, the share that leave a concept already expanded."""
    head, content = store.load(name)
    classifier = Classifier(content)
    queries = classifier.recipe.reader.read(test, silent).features
    verdicts = classifier.recipe.model.decide(
        classifier.training, Lattice(content.context), queries
    )
    left = np.concatenate([verdicts.trace(row).path[:-1] for row in range(len(queries))])
    intents, places = distinct(left)
    expanded = [place for place, _, _ in store.successors(head, ids_of(intents))]
    return float(np.isin(places, expanded).mean())


def main() -> None:
    parts = {part.__name__: part for part in (forest, unknown, speed)}
    arguments = parser_of(__doc__, parts).parse_args()
    for name in arguments.parts:
        parts[name](arguments.data / "tables", arguments.seed)


if __name__ == "__main__":
    main()
