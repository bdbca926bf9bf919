"""Plots of a model's fits, errors and weights against its complexity."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullLocator
from numpy.polynomial import Polynomial

from ..simulate.curves import true_curve
from .canvas import NEUTRAL, RIGHT, TRUTH, WRONG, legend_below


def fitted_curves(
    ax: Axes, x: np.ndarray, y: np.ndarray, fits: Mapping[int, Polynomial]
) -> None:
    """Draw the fit of each degree over the sample and the true curve."""
    grid = np.linspace(0, 4, 200)
    ax.plot(x, y, "o", color=NEUTRAL, markersize=4, label="sample")
    ax.plot(grid, true_curve(grid), "--", color=TRUTH, label="truth")
    for degree, fit in fits.items():
        ax.plot(grid, fit(grid), label=f"degree {degree}")
    y_limit = np.abs(y).max() + 1
    ax.set(xlabel="x", ylabel="y", xticks=range(5), ylim=(-y_limit, y_limit))
    legend_below(ax, columns=5)


def error_curves(
    ax: Axes, degrees: np.ndarray, train: np.ndarray, test: np.ndarray, floor: float
) -> None:
    """Draw training and test error by degree, on a log axis, with the noise floor."""
    ax.plot(degrees, train, "s-", color=WRONG, label="training error")
    ax.plot(degrees, test, "o-", color=RIGHT, label="test error")
    ax.axhline(floor, color=TRUTH, linestyle="--", linewidth=1.2, label="noise floor")
    ax.set(xlabel="degree", ylabel="mean squared error (log scale)", xticks=degrees)
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    _set_decimal_log_ticks(ax.yaxis, (1, 2, 5) if high / low < 1000 else (1,))


def refit_curves(ax: Axes, grid: np.ndarray, predictions: np.ndarray) -> None:
    """Draw each row of predictions faintly, under their average and the true curve."""
    refits = ax.plot(grid, predictions.T, color=NEUTRAL, linewidth=0.6, alpha=0.35)
    refits[0].set_label("one refit")
    ax.plot(grid, predictions.mean(axis=0), color="C0", label="average fit")
    ax.plot(grid, true_curve(grid), "--", color=TRUTH, label="truth")
    ax.set(xlabel="x", ylim=(-3, 3))


def error_parts(
    ax: Axes, degrees: np.ndarray, parts: Mapping[str, np.ndarray], error: np.ndarray
) -> None:
    """Stack the parts of each degree's error, and mark the error as measured."""
    top = np.zeros(len(degrees))
    for (name, part), color in zip(parts.items(), ["0.8", "C1", "C2"], strict=True):
        ax.bar(degrees, part, bottom=top, color=color, label=name)
        top = top + part
    ax.plot(degrees, error, "o", color=RIGHT, label="measured test error")
    ax.set(xlabel="degree", ylabel="mean squared error", xticks=degrees)
    legend_below(ax)


def weight_paths(
    ax: Axes, penalties: np.ndarray, path: np.ndarray, truth: np.ndarray
) -> None:
    """Draw each feature's weight, a row of `path`, against the penalty."""
    is_relevant = truth != 0
    irrelevant_lines = ax.plot(
        penalties, path[~is_relevant].T, color=NEUTRAL, linewidth=0.7, alpha=0.6
    )
    irrelevant_lines[0].set_label("irrelevant feature")
    ax.plot(penalties, path[is_relevant].T, color="C0")[0].set_label("true feature")
    marker_x = np.full(is_relevant.sum(), penalties.min() / 1.5)
    ax.plot(marker_x, truth[is_relevant], ">", color=TRUTH, label="true weight")
    penalty_axis(ax)


def penalty_axis(ax: Axes) -> None:
    """Make the x axis a logarithmic one for the penalty."""
    ax.set(xscale="log", xlabel="penalty λ (log scale)")
    _set_decimal_log_ticks(ax.xaxis)


def _set_decimal_log_ticks(axis: Axis, multiples: tuple[int, ...] = (1,)) -> None:
    # The default labels are typeset as maths, whose parser is slow to start.
    axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())
