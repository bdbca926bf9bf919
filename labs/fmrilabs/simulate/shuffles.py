"""The permutation tests of Lab 39c, with all the shuffles fitted at once."""

import numpy as np
from scipy.linalg.blas import dgemm  # In the browser, far faster than NumPy's @.
from scipy.linalg.lapack import dposv


def shuffled_accuracies(
    rng: np.random.Generator, X: np.ndarray, y: np.ndarray, subject: np.ndarray, n: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """The accuracy, then n with y shuffled among images, and n among people.

    The model is ``RidgeClassifier``, which is ridge regression on labels of ±1, and
    the folds are ``subject % 5``. One solve of its normal equations fits all shuffles.
    """
    _, first, person = np.unique(subject, return_index=True, return_inverse=True)
    by_image = rng.permuted(np.tile(y, (n, 1)), axis=1)
    by_person = rng.permuted(np.tile(y[first], (n, 1)), axis=1)[:, person]
    signs = 2.0 * np.vstack([y, by_image, by_person]).T - 1
    design = np.column_stack([X, np.ones(len(X))])
    penalty = np.diag(np.append(np.ones(X.shape[1]), 0))  # The intercept has none.
    # A fold's normal equations are those of all rows, minus those of its test rows.
    tests = subject % 5 == np.arange(5)[:, None]
    blocks = [(design[test].T, signs[test].T) for test in tests]
    grams = [dgemm(1, rows, rows, trans_b=1) for rows, _ in blocks]
    moments = [dgemm(1, rows, targets, trans_b=1) for rows, targets in blocks]
    total_gram, total_moment = sum(grams) + penalty, sum(moments)
    is_correct = []
    for (rows, targets), gram, moment in zip(blocks, grams, moments, strict=True):
        _, weights, _ = dposv(total_gram - gram, total_moment - moment)
        is_correct.append(dgemm(1, weights, rows, trans_a=1) * targets > 0)
    scores = np.hstack(is_correct).mean(axis=1)
    return scores[0], scores[1 : n + 1], scores[n + 1 :]
