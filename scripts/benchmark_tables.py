"""The model of rules on other people's tables, with default settings, beside its peers.

    python -m scripts.benchmark_tables DATA [noisy] [clean] [numbers] [sizes] [--released PYTHON]

DATA is laid out as docs/data.md says. PYTHON is the interpreter of an installation of 0.2.0, which
`noisy` then runs on the same folds. `sizes` needs the packages interpret-core and imodels. Times
are CPU seconds, compiling apart.
"""

import argparse
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.model_selection import KFold, StratifiedKFold

from latticedb.arrays import Floats, Ints
from latticedb.classify.baselines import with_encoding
from latticedb.classify.rows import TableSchema
from latticedb.formats.samples import Rows
from latticedb.formats.sources import read_labelled
from latticedb.options import TableOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.tables.learning import learn_rules
from latticedb.tables.model import RuleModel
from latticedb.tables.reasons import Reasoner
from scripts.lattice_cases import quiet
from scripts.measuring import parser_of, print_table, timed

FOLDS = 5
# A table of more rows is tested once, on its last fifth.
MOST_FOLDED_ROWS = 15_000
SHORT = 20
LEAST_PROBABILITY = 1e-6
BUSINESS_LABELS = {
    "attrition": "Attrition",
    "fraud": "FraudFound_P",
    "occupancy": "Occupancy",
    "parkinsons": "status",
    "concrete": "strength",
    "insurance": "charges",
}
NUMBERS = ("concrete", "insurance")
# The peers take two classes, and are slow.
SIZED_TABLES = ("attrition", "credit-g", "sick")


class Task:
    """A table, and its folds as pairs of training and test rows."""

    def __init__(self, path: Path, seed: int) -> None:
        self.name = path.stem
        ignored = ("patient",) if self.name == "parkinsons" else ()
        options = TableOptions(label=BUSINESS_LABELS.get(self.name), ignore=ignored)
        rows = read_labelled(path, options, notify=quiet)
        assert isinstance(rows, Rows)
        self.frame = rows.frame
        self.table = TableSchema.fit(rows.frame)
        self.features = self.table.matrix(rows.frame)
        self.categorical = categorical_mask(self.table.columns)
        self._seed = seed
        if self.name in NUMBERS:
            self.classes = []
            self.targets = np.array(rows.numbers)
        else:
            names, self.targets = np.unique(np.array(rows.labels), return_inverse=True)
            self.classes = names.tolist()
        count = len(self.targets)
        if count > MOST_FOLDED_ROWS:
            self.folds = [tuple(np.split(np.arange(count), [count - count // FOLDS]))]
        else:
            dealer = (StratifiedKFold if self.classes else KFold)(
                FOLDS, shuffle=True, random_state=seed
            )
            self.folds = list(dealer.split(self.features, self.targets))
        self.truth = np.concatenate([self.targets[test] for _, test in self.folds])

    def ours(self, max_rules: int | None = None) -> "Run":
        def fit(rows: Ints) -> RuleModel:
            return learn_rules(
                self.features[rows],
                self.categorical,
                self.targets[rows],
                self.classes,
                max_rules=max_rules,
                seed=self._seed,
            )

        seconds, models = timed(lambda: [fit(training) for training, _ in self.folds])
        predict = RuleModel.probabilities if self.classes else RuleModel.scores
        predictions = [
            predict(model, self.features[test])
            for model, (_, test) in zip(models, self.folds, strict=True)
        ]
        return Run(np.vstack(predictions), seconds / len(models), models)

    def peer(self, make: Callable[[], Any], standardise: bool = False) -> "Run":
        """A scikit-learn estimator, with categories as indicators."""
        models = []
        predictions = []
        for training, test in self.folds:
            pipeline = with_encoding(make(), self.categorical, standardise)
            pipeline.fit(self.features[training], self.targets[training])
            models.append(pipeline[-1])
            if self.classes:
                shares = np.zeros((len(test), len(self.classes)))
                shares[:, np.unique(self.targets[training])] = pipeline.predict_proba(
                    self.features[test]
                )
                predictions.append(shares)
            else:
                predictions.append(pipeline.predict(self.features[test])[:, None])
        return Run(np.vstack(predictions), np.nan, models)

    def released(self, python: Path) -> "Run":
        splits = [
            (self.frame.iloc[training], self.targets[training], self.frame.iloc[test])
            for training, test in self.folds
        ]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "splits.pickle").write_bytes(pickle.dumps(splits))
            script = Path(__file__).with_name("fit_released.py")
            subprocess.run([python, script, folder], check=True, cwd=folder)
            results = pickle.loads(Path(folder, "results.pickle").read_bytes())
        every = range(len(self.classes))
        shares = [
            pd.DataFrame(own, columns=classes).reindex(columns=every, fill_value=0)
            for _, classes, own in results
        ]
        return Run(np.vstack(shares), float(np.mean([each[0] for each in results])), [])

    def error(self, run: "Run") -> float:
        return 100 * float(np.mean(run.predictions.argmax(axis=1) != self.truth))

    def log_loss(self, run: "Run") -> float:
        own = run.predictions[np.arange(len(self.truth)), self.truth]
        return float(-np.log(own.clip(LEAST_PROBABILITY)).mean())

    def calibration_gap(self, run: "Run") -> float:
        """In points: the mean gap between confidence and accuracy, in five equal bins."""
        confidences = run.predictions.max(axis=1)
        gaps = confidences - (run.predictions.argmax(axis=1) == self.truth)
        bins = np.array_split(np.argsort(confidences, kind="stable"), 5)
        return 100 * float(np.mean([abs(gaps[part].mean()) for part in bins]))

    def overstatement(self, run: "Run") -> float:
        """In points: each test row's strongest reason's stated precision, less what it got."""
        gaps = []
        for model, (_, test) in zip(run.models, self.folds, strict=True):
            reasoner = Reasoner(model, self.table.columns)
            met = model.rules.met(self.features[test])
            labels = model.favoured(model.probabilities(self.features[test]))
            for own, label in zip(met, labels, strict=True):
                for rule in reasoner.ranked(own, label)[:1]:
                    stated = reasoner.precision(
                        model.totals[rule, label], model.supports[rule], label
                    )
                    gaps.append(stated - np.mean(self.targets[test][met[:, rule]] == label))
        return 100 * float(np.mean(gaps))


class Run(NamedTuple):
    """The test rows' predictions, fold after fold; the seconds of a fit; and each fold's model."""

    predictions: Floats
    seconds: float
    models: Sequence[Any]

    @property
    def rules(self) -> float:
        return float(np.median([len(model.rules) for model in self.models]))


Row = dict[str, float]


def show(tasks: Iterator[Task], measure: Callable[[Task], Row]) -> None:
    def rows() -> Iterator[dict[str, str]]:
        measured = {}
        for task in tasks:
            measured[task.name] = measure(task)
            yield _texts(task.name, measured[task.name])
        frame = pd.DataFrame(measured).T
        yield _texts("mean", frame.mean().to_dict())
        yield _texts("median", frame.median().to_dict())

    print_table(rows())


def _texts(name: str, row: Row) -> dict[str, str]:
    return {"Table": name} | {column: f"{value:.4g}" for column, value in row.items()}


def tasks_named(arguments: argparse.Namespace, wanted: Callable[[Path], bool]) -> Iterator[Task]:
    paths = [path for path in sorted(arguments.data.glob("*tables/*.csv")) if wanted(path)]
    return (Task(path, arguments.seed) for path in paths)


def noisy(arguments: argparse.Namespace) -> None:
    def measure(task: Task) -> Row:
        ours = task.ours()
        short = task.ours(SHORT)
        row = {
            "Rules": ours.rules,
            "Error, %": task.error(ours),
            "Log-loss": task.log_loss(ours),
            "Calibration gap": task.calibration_gap(ours),
            "Precision overstated": task.overstatement(ours),
            "Seconds": ours.seconds,
            f"Error with {SHORT} rules": task.error(short),
        }
        if arguments.released:
            old = task.released(arguments.released)
            row["0.2.0's error"] = task.error(old)
            row["Of its log-loss"] = task.log_loss(ours) / task.log_loss(old)
            row[f"With {SHORT} rules"] = task.log_loss(short) / task.log_loss(old)
            row["Its seconds"] = old.seconds
        return row

    def wanted(path: Path) -> bool:
        is_business = path.stem in BUSINESS_LABELS and path.stem not in NUMBERS
        return is_business or path.parent.name == "noisy-tables"

    show(tasks_named(arguments, wanted), measure)


def clean(arguments: argparse.Namespace) -> None:
    def measure(task: Task) -> Row:
        ours = task.ours()
        forest = task.peer(partial(RandomForestClassifier, random_state=arguments.seed))
        row = {
            "Rules": ours.rules,
            "Error, %": task.error(ours),
            "Forest's": task.error(forest),
            "Calibration gap": task.calibration_gap(ours),
            "Seconds": ours.seconds,
        }
        if arguments.released:
            old = task.released(arguments.released)
            row |= {"0.2.0's error": task.error(old), "Its seconds": old.seconds}
        return row

    show(tasks_named(arguments, lambda path: path.parent.name == "tables"), measure)


def numbers(arguments: argparse.Namespace) -> None:
    def measure(task: Task) -> Row:
        ours = task.ours()
        boosting = task.peer(partial(HistGradientBoostingRegressor, random_state=arguments.seed))
        errors = task.truth - ours.predictions[:, 0]
        sizes = [len(test) for _, test in task.folds]
        lows, highs = np.repeat([model.interval for model in ours.models], sizes, axis=0).T
        return {
            "Rules": ours.rules,
            "RMSE": float(np.sqrt(np.mean(errors**2))),
            "Boosting's": float(np.sqrt(np.mean((task.truth - boosting.predictions[:, 0]) ** 2))),
            "In the interval, %": 100 * float(np.mean((lows <= errors) & (errors <= highs))),
            "Seconds": ours.seconds,
        }

    show(tasks_named(arguments, lambda path: path.stem in NUMBERS), measure)


def sizes(arguments: argparse.Namespace) -> None:
    """A size is the rules, FIGS's splits, or the steps of EBM's functions that have points."""
    from imodels import FIGSClassifier, RuleFitClassifier
    from interpret.glassbox import ExplainableBoostingClassifier

    seed = arguments.seed
    # Each peer, and the size of a fitted one. They get the gaps filled, which two of them need.
    peers: dict[str, tuple[Callable[[], Any], Callable[[Any], int]]] = {
        "FIGS, 20": (partial(FIGSClassifier, max_rules=SHORT, random_state=seed), _complexity),
        "RuleFit, 20": (partial(RuleFitClassifier, max_rules=SHORT, random_state=seed), _terms),
        "RuleFit, 100": (partial(RuleFitClassifier, max_rules=100, random_state=seed), _terms),
        "EBM": (
            partial(ExplainableBoostingClassifier, outer_bags=2, n_jobs=1, random_state=seed),
            lambda model: sum(len(np.unique(scores)) for scores in model.term_scores_),
        ),
    }

    def rows() -> Iterator[dict[str, str]]:
        for task in tasks_named(arguments, lambda path: path.stem in SIZED_TABLES):
            row = {"Table": task.name}
            for name, limit in (("Ours, 20", SHORT), ("Ours", None)):
                run = task.ours(limit)
                row[name] = f"{task.error(run):.1f}%, {task.log_loss(run):.3f}, {run.rules:.0f}"
            for name, (make, size_of) in peers.items():
                run = task.peer(make, standardise=True)
                size = np.median([size_of(model) for model in run.models])
                row[name] = f"{task.error(run):.1f}%, {task.log_loss(run):.3f}, {size:,.0f}"
            yield row

    print_table(rows())


def _complexity(figs: Any) -> int:
    return int(figs.complexity_)


def _terms(rulefit: Any) -> int:
    return int(np.count_nonzero(rulefit.coef))


def main() -> None:
    parts = {part.__name__: part for part in (noisy, clean, numbers, sizes)}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--released", type=Path, metavar="PYTHON")
    arguments = parser.parse_args()
    codes = np.arange(40) % 2
    learn_rules(codes[:, None] * 1.0, np.zeros(1, bool), codes, ["even", "odd"])  # compiles
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
