"""Figures on error bars: intervals against the truth, and scores against a null."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..simulate.repeats import Results, standard_error
from .canvas import NEUTRAL, TRUTH, WRONG, mark_truth


def intervals(ax: Axes, ends: np.ndarray, title: str) -> None:
    """Draw each study's (low, high), measured from its truth, colored by coverage."""
    studies, (low, high) = np.arange(1, len(ends) + 1), ends.T
    excludes_truth = (low > 0) | (high < 0)
    categories = (
        ("covers the truth", ~excludes_truth, NEUTRAL),
        ("misses it", excludes_truth, WRONG),
    )
    for name, rows, color in categories:
        ax.hlines(studies[rows], low[rows], high[rows], color=color, label=name)
    mark_truth(ax, 0)
    ax.set(title=title, xlabel="interval − true accuracy")


def mean_bars(
    ax: Axes,
    results: Results,
    label: str,
    truth: float,
    colors: Sequence[str],
    name: str = "",
) -> None:
    """Draw each result's mean as a bar, ± 2 SE. ``name`` labels ``truth``."""
    means = [values.mean() for values in results.values()]
    errors = [2 * standard_error(values) for values in results.values()]
    ax.barh(list(results), means, xerr=errors, color=colors, ecolor=TRUTH)
    mark_truth(ax, truth, name)
    ax.invert_yaxis()
    ax.set(xlabel=label)


def null_scores(ax: Axes, nulls: Results, score: float, colors: Sequence[str]) -> None:
    """Draw the accuracies that each kind of shuffle gave, and the study's own."""
    # Each bin holds the same number of possible accuracies, which avoids aliasing.
    scores = np.unique(np.round(np.concatenate([*nulls.values()]), 9))
    step = np.diff(scores).min()
    width = step * np.ceil(0.02 / step)
    bins = np.arange(scores[0] - step / 2, scores[-1] + width, width)
    for (name, scores), color in zip(nulls.items(), colors, strict=True):
        counts, _ = np.histogram(scores, bins)
        ax.stairs(counts, bins, fill=True, color=color, alpha=0.6, label=name)
    ax.axvline(score, color=TRUTH, label="this study")
    ax.set(xlabel="accuracy", ylabel="shuffles")
