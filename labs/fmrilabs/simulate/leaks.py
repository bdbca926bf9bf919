"""Studies in which rows are related: by family, time, site, a confound or copying."""

import numpy as np
from numpy.random import Generator

from .classes import patients

Arrays = tuple[np.ndarray, np.ndarray]
ArraysWithExtra = tuple[np.ndarray, np.ndarray, np.ndarray]


def twins(
    rng: Generator, pairs: int, features: int, similarity: float
) -> ArraysWithExtra:
    """Return X, y and family. X is independent of y.

    Each feature, and the outcome, correlates between twins at ``similarity``.
    """
    family = np.repeat(np.arange(pairs), 2)
    shared = rng.standard_normal((pairs, features + 1))[family]
    unique = rng.standard_normal(shared.shape)
    values = np.sqrt(similarity) * shared + np.sqrt(1 - similarity) * unique
    return values[:, 1:], values[:, 0], family


def series(rng: Generator, n: int, features: int, autocorrelation: float) -> Arrays:
    """Return X and y: independent AR(1) series, each of unit variance."""
    values = rng.standard_normal((n, features + 1))
    values[1:] *= np.sqrt(1 - autocorrelation**2)
    for time in range(1, n):
        values[time] += autocorrelation * values[time - 1]
    return values[:, 1:], values[:, 0]


def sites(
    rng: Generator, per_site: int, features: int, shift: float, imbalance: float
) -> ArraysWithExtra:
    """Return X, y and site for four sites. Within a site, X is independent of y.

    Each site adds to each feature an offset of standard deviation ``shift``. The
    fraction of patients is ``0.5 - imbalance`` at two sites, and ``0.5 + imbalance``
    at the other two.
    """
    site = np.repeat(np.arange(4), per_site)
    minority_count = round(per_site * (0.5 - imbalance))
    counts = [minority_count] * 2 + [per_site - minority_count] * 2
    y = np.concatenate([rng.permutation(per_site) < count for count in counts])
    offsets = shift * rng.standard_normal((4, features))
    return offsets[site] + rng.standard_normal((len(y), features)), y.astype(int), site


def confounded(
    rng: Generator, n: int, features: int, correlation: float, effect: float = 0
) -> ArraysWithExtra:
    """Return X, y and a confound that correlates with y and drives every feature."""
    X, y = patients(rng, n, features, effect=effect)
    noise = np.sqrt(1 - correlation**2) * rng.standard_normal(n)
    confound = correlation * (2 * y - 1) + noise
    return X + np.outer(confound, 0.5 * rng.standard_normal(features)), y, confound


def oversample(y: np.ndarray) -> np.ndarray:
    """Return row indices that repeat the rarer class until the two are equal."""
    rare, common = sorted([np.flatnonzero(y == 0), np.flatnonzero(y == 1)], key=len)
    return np.concatenate([common, np.resize(rare, len(common))])
