"""Sets of estimates, side by side, against their true value."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .canvas import RIGHT, WRONG, mark_truth


def compare(
    ax: Axes,
    estimates: Mapping[str, ArrayLike],
    *,
    label: str,
    truth: float | None = None,
    truth_name: str = "chance",
    colors: Sequence[str] = (WRONG, RIGHT),
) -> None:
    """Draw each set of estimates as a row of points, with a bar at its mean."""
    for row, (values, color) in enumerate(zip(estimates.values(), colors, strict=True)):
        points = np.atleast_1d(np.asarray(values, dtype=float))
        # Jitter the points, so that equal values do not overlap.
        jitter = np.linspace(-0.25, 0.25, len(points) + 2)[1:-1]
        ax.plot(points, row + jitter, "o", color=color, alpha=0.55, markersize=5)
        ax.vlines(points.mean(), row - 0.35, row + 0.35, color=color, linewidth=3)
    if truth is not None:
        mark_truth(ax, truth, truth_name)
    ax.set_yticks(range(len(estimates)), list(estimates))
    ax.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5))
