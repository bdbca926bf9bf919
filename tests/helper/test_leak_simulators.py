"""The simulators of Labs 39b and 39c make the data that the labs say they do."""

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import NearestCentroid

from fmrilabs.simulate import classes, leaks
from fmrilabs.simulate.repeats import print_means, repeat
from monte_carlo import assert_mean_is


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_twins_correlate_at_the_given_similarity(rng):
    X, y, family = leaks.twins(rng, 5000, 1, similarity=0.6)
    np.testing.assert_array_equal(family[::2], family[1::2])
    for values in X[:, 0], y:
        assert_mean_is(values[::2] * values[1::2], 0.6)
        assert_mean_is(values[::2] ** 2, 1)
    assert_mean_is(X[::2, 0] * y[::2], 0)


def test_series_have_unit_variance_and_geometric_autocorrelation(rng):
    X, _ = leaks.series(rng, 21, 5000, autocorrelation=0.9)
    assert_mean_is(X[20] ** 2, 1)
    for lag in 0, 1, 20:
        assert_mean_is(X[0] * X[lag], 0.9**lag)


def test_sites_differ_in_prevalence_and_offset(rng):
    X, y, site = leaks.sites(rng, 40, 2000, shift=0.5, imbalance=0.3)
    assert [y[site == each].mean() for each in range(4)] == [0.2, 0.2, 0.8, 0.8]
    assert_mean_is(X[0] * X[1], 0.25)
    assert_mean_is(X[0] * X[-1], 0)


def test_confound_has_the_given_correlation_with_the_label(rng):
    _, y, confound = leaks.confounded(rng, 5000, 1, correlation=0.6)
    assert_mean_is(confound * (2 * y - 1), 0.6)
    assert_mean_is(confound**2, 1)


@pytest.mark.parametrize("prevalence", [0.1, 0.5, 0.7])
def test_oversampling_keeps_every_row_and_balances_the_classes(rng, prevalence):
    _, y = classes.patients(rng, 50, 1, prevalence)
    rows = leaks.oversample(y)
    assert (y.mean(), y[rows].mean()) == (prevalence, 0.5)
    assert set(rows) == set(range(50))


def test_true_accuracy_matches_large_sample_accuracy(rng):
    weights = rng.normal(0.5, 1, 6)
    X, y = classes.patients(rng, 40_000, 6, effect=2)
    correct = (X @ weights + 1.5 > 0) == y
    assert_mean_is(correct, classes.true_accuracy(weights, 1.5, effect=2))


def test_fold_accuracies_match_nearest_centroid(rng):
    X, y = classes.patients(rng, 90, 20, prevalence=0.4, effect=1)
    folds = list(KFold(6).split(X))
    expected = cross_val_score(NearestCentroid(), X, y, cv=folds)
    np.testing.assert_allclose(classes.fold_accuracies(X, y, folds), expected)


def test_repeat_draws_successive_values_from_one_seed():
    results = repeat(lambda rng: {"draw": rng.random()}, 4, seed=3)
    np.testing.assert_array_equal(results["draw"], np.random.default_rng(3).random(4))


def test_print_means_shows_standard_errors_without_negative_zero(capsys):
    print_means({"a": np.array([1, 3]), "tiny": np.array([-0.001, -0.001])})
    assert capsys.readouterr().out == "a       2.00 ± 1.00\ntiny    0.00 ± 0.00\n"
