"""A picture of a cross-validation: which rows each fold trains on and tests on."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from .canvas import RIGHT, WRONG

TRAINING = "#D9D9D9"


def fold_layout(
    ax: Axes,
    splits: Iterable[tuple[ArrayLike, ArrayLike]],
    groups: ArrayLike,
    *,
    unit: str = "subject",
    label: str = "image",
) -> None:
    """Draw one image row for each (train, test) pair of indices, one column a row.

    A test row is ``WRONG`` if its group is also in training, and ``RIGHT`` if not. An
    unused row is white. ``unit`` names a group and ``label`` a row.
    """
    groups = np.asarray(groups)
    folds = list(splits)
    pixels = np.ones((len(folds), len(groups), 3))
    for pixel_row, fold in zip(pixels, folds, strict=True):
        train, test = map(np.asarray, fold)
        pixel_row[train] = to_rgb(TRAINING)
        pixel_row[test] = to_rgb(RIGHT)
        is_leaked = np.isin(groups[test], groups[train])
        leaked_rows = test[is_leaked]
        pixel_row[leaked_rows] = to_rgb(WRONG)
    extent = (0, len(groups), len(folds) + 0.5, 0.5)
    ax.imshow(pixels, aspect="auto", interpolation="nearest", extent=extent)
    ax.hlines(np.arange(1.5, len(folds)), 0, len(groups), color="white", linewidth=2)
    legend_colors = {
        "training": TRAINING,
        f"test, {unit} also in training": WRONG,
        f"test, new {unit}": RIGHT,
    }
    for name, color in legend_colors.items():
        ax.plot([], [], "s", color=color, markersize=10, label=name)
    ax.set_yticks(range(1, len(folds) + 1, 1 + len(folds) // 7))
    ax.set(xlabel=label, ylabel="fold")
