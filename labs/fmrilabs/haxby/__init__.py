"""One slice of real fMRI, from subject 1 of Haxby et al. (2001).

The data are under CC BY-SA 3.0. ``LICENSE.txt``, beside this file, gives the credit.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np


class Study(NamedTuple):
    """The volumes of a study, in the order of acquisition."""

    X: np.ndarray
    """Volumes by voxels, in the scanner's units."""
    labels: np.ndarray
    """What was shown at each volume: one of eight categories, or ``"rest"``."""
    runs: np.ndarray
    """The run of each volume, counted from 0."""
    mask: np.ndarray
    """True where the slice has a voxel, so that ``image[mask]`` is a row of X."""


def load() -> Study:
    """Read the slice: 12 runs, each with one block of 9 volumes a category.

    Examples
    --------
    >>> from fmrilabs import haxby
    >>> X, labels, runs, mask = haxby.load()
    >>> X.shape, mask.shape
    ((1452, 530), (20, 40))
    """
    with (files(__name__) / "slice.npz").open("rb") as file, np.load(file) as stored:
        X = np.ascontiguousarray(stored["changes"].cumsum(axis=1, dtype=float).T)
        return Study(X, stored["labels"], stored["runs"].astype(int), stored["mask"])


def clean(X: np.ndarray, runs: np.ndarray, degree: int = 1) -> np.ndarray:
    """Within each run, remove each voxel's drift and scale it to an SD of 1.

    The drift is a polynomial in time: degree 0 is the mean, and 1 a straight line.
    No label is used, and no run learns anything from another.
    """
    cleaned = np.empty(X.shape)
    for run in np.unique(runs):
        series = X[runs == run]
        drifts = np.vander(np.linspace(-1, 1, len(series)), degree + 1)
        residuals = series - drifts @ (np.linalg.pinv(drifts) @ series)
        residual_sd = residuals.std(axis=0)
        is_constant = residual_sd <= 1e-10 * np.abs(series).max(axis=0)
        if is_constant.any():
            voxel = is_constant.argmax()
            raise ValueError(f"Voxel {voxel} is constant in run {run} once detrended.")
        cleaned[runs == run] = residuals / residual_sd
    return cleaned


def correlate_volumes(X: np.ndarray) -> np.ndarray:
    """``np.corrcoef(X)``: the correlation of each pair of rows."""
    from scipy.linalg.blas import dgemm  # In the browser, far faster than NumPy's @.

    centred = X - X.mean(axis=1, keepdims=True)
    unit_rows = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return dgemm(1, unit_rows.T, unit_rows.T, trans_a=1)
