"""The figures that Lab 39c quotes from Varoquaux (2018), in his own design.

Labels are coin flips, and 300 unit-variance features have class means of ±20/300.
The replication itself is long, and runs in tests/bench/varoquaux.py.
"""

import numpy as np
import pytest
from scipy import linalg
from sklearn.model_selection import GroupShuffleSplit, LeaveOneOut, cross_val_score
from sklearn.svm import LinearSVC

from book import read_lab
from fmrilabs.simulate.classes import images, true_accuracy

EFFECT = 2 * 20 / 300 * np.sqrt(300)
# n: true accuracy, then the error's 5th and 95th percentiles by each scheme.
PUBLISHED = {
    30: (0.646, (-19.5, 18.1), (-18.5, 15.3)),
    100: (0.708, (-10.2, 10.0), (-10.0, 7.7)),
    300: (0.747, (-5.7, 5.7), (-5.4, 4.0)),
}


def make_block_splits(n):
    blocks = np.arange(n) // (n // 10)
    splitter = GroupShuffleSplit(50, test_size=0.2, random_state=0)
    return list(splitter.split(blocks, groups=blocks))


def solve_dual(gram, training, support):
    """LinearSVC's solution, by Newton's method from an initial support set.

    LinearSVC itself takes seconds for one leave-one-out at n = 300.
    """
    for _ in range(50):
        rows = np.flatnonzero(support & training)
        system = gram[rows][:, rows] + np.eye(len(rows)) / 2
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        weights = np.zeros(len(gram))
        weights[rows] = linalg.cho_solve(factor, np.ones(len(rows)), check_finite=False)
        support = (gram @ weights < 1) & training
        if np.array_equal(np.flatnonzero(support), rows):
            return weights
    raise AssertionError("Newton's method did not converge in 50 iterations")


def compute_accuracies(X, y, splits):
    """The true accuracy, and its estimates by leave-one-out and by the splits."""
    rows = np.arange(len(y))
    signed = np.column_stack([X, np.ones(len(y))]) * (2 * y[:, None] - 1)
    gram = signed @ signed.T
    full = solve_dual(gram, rows >= 0, rows >= 0)

    def score_held_out_rows(test):
        training = np.ones(len(y), dtype=bool)
        training[test] = False
        return np.mean(gram[test] @ solve_dual(gram, training, full > 0) > 0)

    # Leaving a row out lowers its margin by at most its own share of it.
    is_certain = gram @ full - full * gram.diagonal() > 0
    one_out = np.mean([is_certain[row] or score_held_out_rows([row]) for row in rows])
    *weights, intercept = full @ signed
    truth = true_accuracy(np.array(weights), intercept, EFFECT)
    return truth, one_out, np.mean([score_held_out_rows(test) for _, test in splits])


@pytest.mark.parametrize("n", [30, 100])
def test_newton_solver_matches_linear_svc(n):
    rng = np.random.default_rng(n)
    y = rng.integers(0, 2, n)
    X, splits = images(rng, y, 300, EFFECT), make_block_splits(n)
    svm = LinearSVC(tol=1e-6, random_state=0).fit(X, y)
    expected = [true_accuracy(svm.coef_[0], svm.intercept_[0], EFFECT)]
    expected += [
        cross_val_score(svm, X, y, cv=cv).mean() for cv in (LeaveOneOut(), splits)
    ]
    np.testing.assert_allclose(compute_accuracies(X, y, splits), expected, atol=1e-5)


def test_lab_quotes_the_published_figures():
    [table] = [
        cell.source for cell in read_lab("39c").cells if cell.id == "width-meaning"
    ]
    for n, (truth, *percentiles) in PUBLISHED.items():
        ranges = " | ".join(f"${low:+}$, ${high:+}$" for low, high in percentiles)
        assert f"| {n} | ${truth}$ | {ranges} |" in table
