"""A figure for each experiment whose table is easier seen than read."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scripts.papers.trial import MOST_CONCEPTS

_ACCURACY = "accuracy (%)"


def cutting(table: pd.DataFrame) -> Figure:
    figure = _figure()
    accuracy, size = figure.subplots(1, 2)
    by_criterion = table.replace(np.inf, MOST_CONCEPTS).pivot(
        index="signature", columns="criterion"
    )
    by_criterion["accuracy"].plot.bar(ax=accuracy, ylabel=_ACCURACY, rot=0, legend=False)
    by_criterion["concepts"].plot.bar(
        ax=size, ylabel=f"concepts, up to {MOST_CONCEPTS:,}", logy=True, rot=0, legend=False
    )
    figure.legend(*size.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def classifiers(table: pd.DataFrame) -> Figure:
    figure = _figure()
    scores = table.set_index("test").drop(columns=["classes", "learnt"])
    scores.plot.bar(ax=figure.subplots(), ylabel=_ACCURACY, rot=0, legend=False)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def vocabulary(table: pd.DataFrame) -> Figure:
    figure = _figure()
    sets = table.groupby("set", sort=False)
    for axes, (name, own) in zip(
        figure.subplots(1, len(sets), squeeze=False)[0], sets, strict=True
    ):
        kinds = ["frequent", "unfiltered", "kNN", "SVM"]
        own.plot("words", kinds, ax=axes, title=name, ylabel=_ACCURACY, marker="o")
    return figure


def precision_and_recall(table: pd.DataFrame) -> Figure:
    figure = _figure()
    sets = table.groupby("set", sort=False)
    for axes, (name, own) in zip(
        figure.subplots(1, len(sets), squeeze=False)[0], sets, strict=True
    ):
        for descriptor, curve in own.groupby("descriptor", sort=False):
            curve.plot("recall", "precision", ax=axes, label=descriptor, marker="o")
        axes.set(title=name, ylabel="precision")
    return figure


def _figure() -> Figure:
    return Figure(figsize=(9.5, 3.2), layout="constrained")
