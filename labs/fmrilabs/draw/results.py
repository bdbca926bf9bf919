"""The figures of an evaluation and of a permutation test."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from .calibration import calibration
from .canvas import NEUTRAL, RIGHT, legend_below, panels


def plot_predictions(
    finding: str, truth: np.ndarray, predicted: np.ndarray, is_centered: bool
) -> Axes:
    ax = panels(finding, height=4.2)
    calibration(ax, truth, predicted)
    if is_centered:
        ax.set_xlabel(f"{ax.get_xlabel()}, centred in its stratum and fold")
        ax.set_ylabel(f"{ax.get_ylabel()}, centred")
    legend_below(ax)
    return ax


def plot_classes(
    finding: str,
    names: np.ndarray,
    counts: np.ndarray,
    truth: np.ndarray,
    ranks: np.ndarray | None,
    cells: np.ndarray,
    is_stratified: bool,
) -> np.ndarray:
    """The confusion matrix and, given ranks, the mean of the cells' ROC curves."""
    scorable = [c for c in np.unique(cells) if len(np.unique(truth[cells == c])) == 2]
    has_curve = ranks is not None and len(scorable) > 0
    axes = np.atleast_1d(panels(finding, columns=1 + has_curve, height=4.2))
    ticks = range(len(names))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes[0].imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes[0].text(column, row, f"{count:.0f}", ha="center", va="center", color=color)
    # A label is user text, so its dollar signs must not start a formula.
    labels, rotation = list(map(str, names)), 90 * (len(names) > 3)
    axes[0].set_xticks(ticks, labels, parse_math=False, rotation=rotation)
    axes[0].set_yticks(ticks, labels, parse_math=False)
    axes[0].set(title="Confusion matrix", xlabel="prediction", ylabel="truth")
    if ranks is not None and has_curve:
        grid = np.linspace(0, 1, 201)
        curves = [roc_curve(truth[cells == c], ranks[cells == c]) for c in scorable]
        # The weights of the AUC, so that it is the area under the mean curve.
        weights = [1 / (1 / np.bincount(truth[cells == c])).sum() for c in scorable]
        rates = [np.interp(grid, *curve[:2]) for curve in curves]
        hits = np.average(rates, axis=0, weights=weights if is_stratified else None)
        axes[1].plot([0, *grid], [0, *hits], color=RIGHT)
        axes[1].plot([0, 1], [0, 1], ":", color=NEUTRAL)
        axes[1].set(title="ROC curve", xlabel="1 − specificity", ylabel="sensitivity")
    return axes


def plot_null_distribution(
    null: np.ndarray, score: float, pvalue: float, name: str
) -> Axes:
    ax = panels(f"The true labels score {score:z#.3g}, with p = {pvalue:.3g}")
    ax.hist(null, bins=25, color=NEUTRAL, label="permuted labels")
    ax.axvline(score, color=RIGHT, label="true labels")
    ax.set(xlabel=name.replace("_", " "), ylabel="permutations")
    legend_below(ax)
    return ax
