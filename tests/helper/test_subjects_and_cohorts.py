"""The simulated subjects and cohorts have the structure that Lab 39a describes."""

import numpy as np
import pytest

from fmrilabs.simulate.cohorts import cohort, random_pattern, shifted_pattern
from fmrilabs.simulate.subjects import repeated_images


def test_images_correlate_only_within_subject():
    X, subjects = repeated_images(np.random.default_rng(0), 4, 3, 20_000, fingerprint=2)
    expected = 4 * (subjects[:, None] == subjects) + np.eye(12)
    np.testing.assert_allclose(np.cov(X), expected, atol=0.2)


@pytest.mark.parametrize("shift", [0, 0.6, 1])
def test_shift_equals_sine_of_angle_in_high_dimensions(shift):
    rng = np.random.default_rng(0)
    pattern = random_pattern(rng, 100_000)
    shifted = shifted_pattern(rng, pattern, shift)
    assert np.linalg.norm(shifted) == pytest.approx(1)
    assert pattern @ shifted == pytest.approx(np.sqrt(1 - shift**2), abs=0.015)


def test_shifted_pattern_rejects_shift_above_one():
    with pytest.raises(ValueError, match="between 0 and 1"):
        shifted_pattern(np.random.default_rng(0), np.ones(1), 1.5)


def test_cohort_outcome_matches_linear_model():
    rng = np.random.default_rng(0)
    pattern = random_pattern(rng, 5)
    X, y = cohort(rng, pattern, n=20_000, noise=0.5)
    assert np.std(y - 2 * X @ pattern) == pytest.approx(0.5, abs=0.01)
