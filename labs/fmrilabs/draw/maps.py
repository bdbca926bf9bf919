"""Images of a brain slice, from a vector of voxel values and a mask."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from .canvas import NEUTRAL, panels

# Purple and green, so that a sign is not taken for the colour of wrong or right.
SIGNED = colormaps["PRGn"].with_extremes(bad="#BBBBBB")
ANATOMY = colormaps["gray"].with_extremes(bad="black")


def brain(
    ax: Axes, values: np.ndarray, mask: np.ndarray, title: str, signed: bool = True
) -> AxesImage:
    """Draw one value for each voxel of the mask, scaled to the largest in size."""
    image = np.full(mask.shape, np.nan)
    image[mask] = values / (np.abs(values).max() or 1)
    ax.set_title(title)
    ax.xaxis.set_visible(False)
    ax.yaxis.set_visible(False)
    ax.spines[:].set_visible(True)
    colors, vmin = (SIGNED, -1) if signed else (ANATOMY, 0)
    return ax.imshow(image, colors, vmin=vmin, vmax=1, interpolation="nearest")


def gallery(
    finding: str, maps: Mapping[str, np.ndarray], mask: np.ndarray, columns: int = 4
) -> None:
    """Start a figure of signed maps under their titles, each on its own scale."""
    rows = -(-len(maps) // columns)
    row_height = 7.3 / columns * mask.shape[0] / mask.shape[1] + 0.35
    axes = panels(finding, columns, rows, height=0.6 + rows * row_height, squeeze=False)
    for ax, (title, values) in zip(axes.flat, maps.items(), strict=False):
        image = brain(ax, values, mask, title)
    for ax in axes.flat[len(maps) :]:
        ax.set_axis_off()
    colorbar = ax.figure.colorbar(
        image, ax=axes, ticks=[-1, 0, 1], shrink=0.8, aspect=25
    )
    colorbar.set_label("value / largest in its map")


def time_course(ax: Axes, series: np.ndarray, labels: np.ndarray) -> None:
    """Draw a voxel through one run, with each block and its mean marked."""
    ax.plot(series, color=NEUTRAL, linewidth=1.5)
    x_axis_transform = ax.get_xaxis_transform()
    for label in np.unique(labels[labels != "rest"]):
        block = np.flatnonzero(labels == label)
        ax.axvspan(block[0] - 0.5, block[-1] + 0.5, color="#E8E8E8", zorder=0)
        ax.hlines(series[block].mean(), block[0], block[-1], color="C0")
        ax.text(
            block.mean(), 1.02, label, transform=x_axis_transform, ha="center", size=8
        )
    ax.set(xlabel="volume", ylabel="cleaned signal (SD)")
