"""Tables of features, of which few or none predict the outcome."""

import numpy as np


def sparse_study(
    rng: np.random.Generator, n: int, shared: float, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw 40 z-scored features, an outcome made of the first five, and its weights.

    Every feature holds one common signal, whose SD is `shared` times that of its own.
    """
    X = shared * rng.standard_normal((n, 1)) + rng.standard_normal((n, 40))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    weights = np.concatenate([[3, -2.5, 2, -1.5, 1], np.zeros(35)])
    return X, X @ weights + noise * rng.standard_normal(n), weights


def correlated_study(
    rng: np.random.Generator, n: int, correlation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw five equally correlated features of weight 0.4, with noise of SD 1."""
    common, unique = rng.standard_normal((n, 1)), rng.standard_normal((n, 5))
    X = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * unique
    return X, 0.4 * X.sum(axis=1) + rng.standard_normal(n)


def noise_study(
    rng: np.random.Generator, n: int, features: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw pure noise, and label the first half of the rows +1 and the rest −1."""
    return rng.standard_normal((n, features)), np.where(np.arange(n) < n / 2, 1, -1)
