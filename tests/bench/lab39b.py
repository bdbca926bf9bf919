"""The simulations of Lab 39b's lessons that are too long for the tests.

A false lesson raises `AssertionError`.
"""

import itertools
from functools import partial

from sklearn.linear_model import Ridge

from fmrilabs.simulate.repeats import repeat
from lessons.test_39b import CONFOUND_CELLS, PREPROCESSING_CELLS, SEED, TIME_CELLS, load
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is


def assert_intercept_biases_buffered_r():
    lab = load(TIME_CELLS)
    lab.splitters = {"r": lab.splitters["buffered blocks"]}
    assert_mean_below(repeat(lab.run_series_study, 300, SEED)["r"], 0)
    lab.Ridge = partial(Ridge, fit_intercept=False)
    assert_mean_is(repeat(lab.run_series_study, 120, SEED)["r"], 0)


def assert_confound_regression_bias_grows_with_feature_count():
    previous = 0.5
    for feature_count in 10, 100, 1000:
        lab = load(CONFOUND_CELLS, motion_features=feature_count)
        accuracy = repeat(lab.run_confound_study, 40, SEED)
        assert_mean_above(accuracy["not removed"], 0.6)
        assert_mean_is(accuracy["in each fold"], 0.5)
        assert_mean_below(accuracy["on all rows"], previous)
        previous = accuracy["on all rows"].mean()


def assert_selection_errors_match_published_values():
    errors = repeat(load(PREPROCESSING_CELLS).run_selection_study, 120, SEED)
    assert_mean_is(errors["error, selected on all rows"], 0.03, rounding=0.005)
    assert_mean_is(errors["error, selected in each fold"], 0.5)


def assert_leak_ranking_holds_between_tiers():
    lab = load(
        "ranking-settings ranking-score ranking-without-signal ranking-with-signal"
    )
    bias = repeat(lab.measure_bias_on_noise, 60, SEED)
    bias |= repeat(lab.measure_bias_with_signal, 60, SEED)
    assert_mean_below(bias["confound"], 0)
    bias["confound"] *= -1
    tiers = [
        ("time", "oversampling"),
        ("confound", "selection"),
        ("sites",),
        ("twins", "PCA", "z-scoring"),  # The lab leaves their order unsettled.
    ]
    for upper, lower in itertools.pairwise(tiers):
        for larger, smaller in itertools.product(upper, lower):
            assert_mean_above(bias[larger] - bias[smaller], 0)


if __name__ == "__main__":
    assert_intercept_biases_buffered_r()
    assert_confound_regression_bias_grows_with_feature_count()
    assert_selection_errors_match_published_values()
    assert_leak_ranking_holds_between_tiers()
    print("Lab 39b: the long simulations agree with the lab")
