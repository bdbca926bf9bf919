"""Bounds for results averaged over many simulated studies."""

import numpy as np

# A true claim fails a bound this wide about once in 2,000 choices of seeds.
STANDARD_ERRORS = 3.5


def compute_margin(values):
    return STANDARD_ERRORS * np.std(values, ddof=1) / np.sqrt(len(values))


def assert_mean_is(values, expected, rounding=0.0):
    """The mean equals `expected`, a figure that may be off by `rounding`."""
    mean, bound = np.mean(values), compute_margin(values) + rounding
    assert abs(mean - expected) <= bound, f"{mean:.4f} is not {expected} ± {bound:.4f}"


def assert_mean_above(values, minimum):
    mean, bound = np.mean(values), compute_margin(values)
    assert mean - bound > minimum, f"{mean:.4f} ± {bound:.4f} is not above {minimum}"


def assert_mean_below(values, maximum):
    mean, bound = np.mean(values), compute_margin(values)
    assert mean + bound < maximum, f"{mean:.4f} ± {bound:.4f} is not below {maximum}"
