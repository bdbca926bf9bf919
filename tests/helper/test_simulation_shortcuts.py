"""The fast paths of fmrilabs.simulate give the results of NumPy and scikit-learn."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from sklearn.model_selection import (
    GridSearchCV,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

from fmrilabs.simulate import classes
from fmrilabs.simulate.curves import compute_polynomial_errors, sample_curve
from fmrilabs.simulate.svm_search import QuickSVMSearch
from fmrilabs.validation.fast import svm

GRID = {"C": [0.1, 10], "gamma": [0.001, 0.1, 1]}


@pytest.mark.parametrize("train_count", [20, 30, 200])
def test_polynomial_errors_match_polynomial_fit(train_count):
    degrees = np.arange(1, 13)
    for rng in np.random.default_rng(0).spawn(20):
        samples = sample_curve(rng, train_count, 0.4), sample_curve(rng, 400, 0.4)
        fits = [Polynomial.fit(*samples[0], degree) for degree in degrees]
        expected = [[np.mean((y - fit(x)) ** 2) for fit in fits] for x, y in samples]
        actual = compute_polynomial_errors(*samples[0], *samples[1], degrees)
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_polynomial_errors_reject_too_few_points():
    sample = sample_curve(np.random.default_rng(0), 5, 0.4)
    with pytest.raises(ValueError, match="degree 5 needs 6 points"):
        compute_polynomial_errors(*sample, *sample, np.array([1, 5]))


def test_fold_scorer_matches_nearest_centroid_on_overlapping_folds():
    rng, y = np.random.default_rng(0), np.arange(50) % 2
    folds = list(ShuffleSplit(7, train_size=25, test_size=11, random_state=0).split(y))
    score_folds = classes.make_fold_scorer(y, folds)
    for _ in range(3):
        X = classes.images(rng, y, 8, effect=1)
        expected = cross_val_score(NearestCentroid(), X, y, cv=folds)
        np.testing.assert_allclose(score_folds(X), expected)


@pytest.mark.parametrize(
    ("feature_count", "is_binding_valid"), [(10, True), (50, True), (50, False)]
)
def test_quick_svm_search_matches_grid_search(
    feature_count, is_binding_valid, monkeypatch
):
    monkeypatch.setattr(svm, "is_binding_valid", lambda: is_binding_valid)
    X, y = classes.patients(np.random.default_rng(0), 40, feature_count, 0.4, effect=2)
    cv = StratifiedKFold(3)
    search, quick_search = GridSearchCV(SVC(), GRID, cv=cv), QuickSVMSearch(GRID, cv)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    assert quick_search.score_settings(X, y) == pytest.approx(expected)
    expected = cross_val_score(search, X, y, cv=cv).mean()
    assert quick_search.score_nested(X, y, cv) == pytest.approx(expected)


def test_quick_svm_search_rejects_other_parameters_and_labels():
    with pytest.raises(ValueError, match="only C and gamma"):
        QuickSVMSearch({"kernel": ["linear"]}, StratifiedKFold(3))
    X, y = classes.patients(np.random.default_rng(0), 30, 5)
    with pytest.raises(ValueError, match="y must hold 0 and 1"):
        QuickSVMSearch(GRID, StratifiedKFold(3)).score_settings(X, y + 1)
