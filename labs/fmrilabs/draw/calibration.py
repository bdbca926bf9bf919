"""Outcomes against predictions, with the identity line."""

import numpy as np
from matplotlib.axes import Axes

from .canvas import NEUTRAL, TRUTH


def calibration(ax: Axes, y: np.ndarray, predicted: np.ndarray) -> None:
    """Draw the points, their least-squares line, and the line y = predicted."""
    x_limits = np.array([predicted.min(), predicted.max()])
    trend = np.polyval(np.polyfit(predicted, y, 1), x_limits)
    ax.plot(predicted, y, ".", color=NEUTRAL, markersize=4)
    ax.plot(x_limits, x_limits, "--", color=TRUTH, linewidth=1.2, label="calibrated")
    ax.plot(x_limits, trend, color="C0", label="trend of the points")
    ax.set(xlabel="prediction", ylabel="outcome")
    ax.label_outer()
