"""Replicate the error bars of Varoquaux (2018) that Lab 39c quotes.

A mismatch raises `AssertionError`.
"""

import numpy as np
from scipy import stats

from fmrilabs.simulate.classes import images
from lessons.test_39c_varoquaux import (
    EFFECT,
    PUBLISHED,
    compute_accuracies,
    make_block_splits,
)
from monte_carlo import STANDARD_ERRORS, assert_mean_is


def assert_matches_published_errors(n, studies):
    rng, splits = np.random.default_rng(0), make_block_splits(n)
    labels = rng.integers(0, 2, (studies, n))
    results = [
        compute_accuracies(images(rng, y, 300, EFFECT), y, splits) for y in labels
    ]
    truth, *estimates = np.transpose(results)
    published_truth, *percentiles = PUBLISHED[n]
    assert_mean_is(truth, published_truth, rounding=0.0005)
    for estimate, (low, high) in zip(estimates, percentiles, strict=True):
        errors = 100 * (estimate - truth)
        for beyond in errors < low, errors > high:
            assert stats.binomtest(beyond.sum(), studies, 0.05).pvalue > 0.0005
        # The errors are near normal, so their spread tests the width more sharply.
        width = 2 * stats.norm.ppf(0.95) * errors.std(ddof=1)
        bound = STANDARD_ERRORS / np.sqrt(2 * studies)
        np.testing.assert_allclose(width, high - low, rtol=bound)


if __name__ == "__main__":
    for n, studies in (30, 2000), (100, 800), (300, 250):
        assert_matches_published_errors(n, studies)
        print(f"Varoquaux (2018), n = {n}: {studies} studies match")
