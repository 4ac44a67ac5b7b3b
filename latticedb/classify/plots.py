"""A report as a picture: the confusions, and accuracy against coverage and against confidence.

For a predicted number, it shows the predictions against the truth, and each method's error.
"""

import io
from collections import Counter
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latticedb.classify.evaluation import Report
from latticedb.classify.number_evaluation import NumberReport
from latticedb.draw.labels import printable
from latticedb.errors import InputError

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# So that the names along the axes stay legible.
_MOST_CLASSES = 40
_MOST_LETTERS = 24
_INCHES_PER_CLASS = 0.3
# In inches: the least side of a panel, and the room for the class names beside the confusions.
_PANEL = 4.5
_NAMES_MARGIN = 2
# The colour scale runs past the darkest shade, 1, so that no cell is nearly black.
_END_OF_COLOUR_SCALE = 1.15
# On a cell darker than this the count is written in white.
_DARK_SHADE = 0.65


def check_plot_suffix(suffix: str) -> None:
    if suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"A plot's name ends in .png, .svg or .pdf, not in {suffix!r}.")


def plot_bytes(report: Report | NumberReport, suffix: str = ".png") -> bytes:
    """The plot of a report, in the format that the file suffix names."""
    check_plot_suffix(suffix)
    figure = _class_figure(report) if isinstance(report, Report) else _number_figure(report)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix.lower()[1:], dpi=120, bbox_inches="tight")
    return buffer.getvalue()


def _number_figure(report: NumberReport) -> Figure:
    figure = Figure(figsize=(10, _PANEL), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.scatter(report.values, report.truth, s=8, alpha=0.5, linewidths=0, rasterized=True)
    centre = float(np.mean(report.truth))
    left.axline((centre, centre), slope=1, color="grey", linestyle="--")
    left.set(xlabel="predicted", ylabel="true", box_aspect=1)
    left.set_title(f"{report.coverage:.1%} lie in their 90% intervals")
    errors = {"LatticeDB": report.rmse} | report.baselines
    colours = ["tab:blue", *["silver"] * len(report.baselines)]
    bars = right.barh(list(errors), list(errors.values()), color=colours)
    right.bar_label(bars, fmt="{:,.4g}", padding=3)
    right.invert_yaxis()
    right.margins(x=0.15)
    right.set_title("Root mean squared error")
    return figure


def _class_figure(report: Report) -> Figure:
    side = max(_PANEL, _NAMES_MARGIN + _INCHES_PER_CLASS * min(len(report.classes), _MOST_CLASSES))
    figure = Figure(figsize=(side + 2 * _PANEL, side), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=(side, _PANEL, _PANEL))
    _draw_confusions(left, report)
    _draw_coverage(middle, report)
    _draw_calibration(right, report)
    return figure


def _draw_confusions(axes: Axes, report: Report) -> None:
    """A cell's shade is its share of the true class. Right answers are blue, mistakes orange."""
    involved: Counter[str | None] = Counter()
    for confusion in report.confusions:
        involved.update({confusion.true: confusion.count, confusion.predicted: confusion.count})
    worst = sorted(report.classes, key=lambda each: -involved[each.label])[:_MOST_CLASSES]
    shown = sorted(worst, key=lambda each: each.label)
    places = {each.label: place for place, each in enumerate(shown)}
    counts = np.diag([round((each.recall or 0) * each.tested) for each in shown])
    for confusion in report.confusions:
        if confusion.true in places and confusion.predicted in places:
            counts[places[confusion.true], places[confusion.predicted]] = confusion.count
    # The square root keeps rare mistakes visible.
    shades = np.sqrt(counts / np.maximum([[each.tested] for each in shown], 1))
    diagonal = np.eye(len(shown), dtype=bool)
    for cells, colours in ((diagonal, "Blues"), (~diagonal, "Oranges")):
        layer = np.where(cells & (counts > 0), shades, np.nan)
        axes.imshow(layer, colours, vmin=0, vmax=_END_OF_COLOUR_SCALE)
    for row, column in np.argwhere(counts):
        colour = "white" if shades[row, column] > _DARK_SHADE else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
    names = [_short(each.label) for each in shown]
    axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    title = "Confusions"
    if len(report.shuffles) > 1:
        title += f" in {len(report.shuffles)} shuffles"
    if len(shown) < len(report.classes):
        title += f", among the {len(shown)} classes most confused"
    axes.set(xlabel="label given", ylabel="true class", title=title)


def _draw_coverage(axes: Axes, report: Report) -> None:
    coverages = [point.coverage for point in report.coverage]
    axes.plot(coverages, [point.accuracy for point in report.coverage], "o-", label="LatticeDB")
    accepted = report.statuses["accepted"]
    if accepted.accuracy is not None:
        axes.plot(
            accepted.share, accepted.accuracy, "k*", markersize=12, label="its accepted answers"
        )
    for (name, accuracy), marker in zip(report.baselines.items(), "sv^DPX<>", strict=False):
        axes.plot(1, accuracy, marker, label=name)
    axes.set(xlim=(0, 1.04), xlabel="share of answers kept, surest first", ylabel="accuracy")
    _finish_share_plot(axes, "Accuracy against coverage", legend_at="lower left")


def _draw_calibration(axes: Axes, report: Report) -> None:
    confidences = [part.confidence for part in report.calibration]
    accuracies = [part.accuracy for part in report.calibration]
    ends = (min(*confidences, *accuracies) - 0.03, 1.01)
    axes.plot(ends, ends, "--", color="grey", label="as often right as stated")
    axes.plot(confidences, accuracies, "o-", label="LatticeDB, in equal parts")
    axes.set(xlim=ends, ylim=ends, xlabel="mean confidence", ylabel="accuracy")
    _finish_share_plot(axes, "Calibration", legend_at="upper left")


def _finish_share_plot(
    axes: Axes, title: str, legend_at: Literal["lower left", "upper left"]
) -> None:
    """Give a plot of one share against another its title, ticks in per cent, grid and legend."""
    axes.set(title=title, box_aspect=0.9)
    axes.xaxis.set_major_formatter(_per_cent)
    axes.yaxis.set_major_formatter(_per_cent)
    axes.grid(alpha=0.3)
    axes.legend(loc=legend_at, fontsize="small")


def _per_cent(share: float, position: float) -> str:
    """A tick's label. Matplotlib passes the tick's position too."""
    return f"{100 * share:.4g}%"


def _short(label: str) -> str:
    return printable(label if len(label) <= _MOST_LETTERS else f"{label[: _MOST_LETTERS - 1]}…")
