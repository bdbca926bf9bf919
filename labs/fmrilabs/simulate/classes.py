"""Two classes in normal noise, where a linear model's true accuracy is known."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


def images(rng: Generator, y: np.ndarray, features: int, effect: float) -> np.ndarray:
    """Return a row for each label, 0 or 1: the mean of its class, plus unit noise.

    The two means lie ``effect`` apart, a distance shared evenly among the features.
    """
    signal = (y[:, None] - 0.5) * effect / np.sqrt(features)
    return signal + rng.standard_normal((len(y), features))


def patients(
    rng: Generator, n: int, features: int, prevalence: float = 0.5, effect: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y for n people in random order, with y = 1 at ``prevalence``."""
    y = (rng.permutation(n) < round(n * prevalence)).astype(int)
    return images(rng, y, features, effect), y


def true_accuracy(weights: np.ndarray, intercept: float, effect: float) -> float:
    """The accuracy of a linear rule on unlimited new `images`, half of each class."""
    mean = effect / 2 * weights.sum() / np.sqrt(len(weights))
    noise_cdf = NormalDist(0, float(np.linalg.norm(weights))).cdf
    return (noise_cdf(mean + intercept) + noise_cdf(mean - intercept)) / 2


def nearest_mean(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and intercept of the rule "choose the class whose mean is nearer"."""
    low, high = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
    return high - low, (low @ low - high @ high) / 2


def make_fold_scorer(y: np.ndarray, folds: Folds) -> Callable[[np.ndarray], np.ndarray]:
    """Return ``fold_accuracies`` as a function of X, for studies that share folds."""
    from scipy.linalg.blas import dgemm  # In the browser, far faster than NumPy's @.

    in_train = np.zeros((len(folds), len(y)))
    for mask, (train, _) in zip(in_train, folds, strict=True):
        mask[train] = 1
    class_rows = [np.flatnonzero(y == label) for label in (0, 1)]
    class_masks = [in_train[:, rows] for rows in class_rows]
    # Row f of a class's weights averages its training rows of fold f.
    class_weights = [mask / mask.sum(axis=1, keepdims=True) for mask in class_masks]
    test_counts = [len(test) for _, test in folds]
    test_rows = np.concatenate([test for _, test in folds])
    test_folds = np.repeat(np.arange(len(folds)), test_counts)

    def score_folds(X: np.ndarray) -> np.ndarray:
        low, high = (
            dgemm(1, X[rows].T, weights.T).T
            for rows, weights in zip(class_rows, class_weights, strict=True)
        )
        directions = high - low
        thresholds = np.einsum("ij,ij->i", directions, high + low) / 2
        projections = np.einsum(
            "ij,ij->i", directions.take(test_folds, axis=0), X.take(test_rows, axis=0)
        )
        is_correct = (projections > thresholds[test_folds]) == y[test_rows]
        return np.bincount(test_folds, is_correct) / test_counts

    return score_folds


def fold_accuracies(X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    """What ``cross_val_score(NearestCentroid(), X, y, cv=folds)`` gives, but faster."""
    return make_fold_scorer(y, folds)(X)
