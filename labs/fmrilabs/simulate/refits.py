"""The bias-variance decomposition of one model's fits to many simulated samples."""

import numpy as np


def decompose_error(predictions: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return the mean squared bias and variance of refits-by-points `predictions`."""
    bias = predictions.mean(axis=0) - truth
    return np.mean(bias**2), np.mean(predictions.var(axis=0))
