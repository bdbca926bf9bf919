"""Chapter 39's formulas, and those of its claims that no lab runs."""

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from fmrilabs.simulate.classes import (
    fold_accuracies,
    nearest_mean,
    patients,
    true_accuracy,
)
from fmrilabs.simulate.repeats import repeat
from monte_carlo import assert_mean_above, assert_mean_below

SEED = 2718


def test_r_squared_decomposes_into_correlation_scale_and_offset():
    y, noise = np.random.default_rng(SEED).normal(3, 2, (2, 50))
    predicted = 0.4 * y + noise
    r = np.corrcoef(y, predicted)[0, 1]
    s, b = predicted.std() / y.std(), np.mean(predicted - y) / y.std()
    assert r2_score(y, predicted) == pytest.approx(r**2 - (s - r) ** 2 - b**2)


def test_unit_class_imbalance_biases_weak_signal_below_chance():
    def run_study(rng):
        X, y = patients(rng, 24, 1000, effect=3.5)
        return {
            k: cross_val_score(SVC(), X, y, cv=StratifiedKFold(k)).mean()
            for k in (4, 5)
        }

    accuracy = repeat(run_study, 40, SEED)
    assert_mean_above(accuracy[4], 0.55)
    assert_mean_below(accuracy[5], 0.5)


@pytest.mark.parametrize("n", [40, 200])
def test_cv_score_correlates_weakly_with_final_model_accuracy(n):
    def run_study(rng):
        X, y = patients(rng, n, 20, effect=1)
        folds = list(StratifiedKFold(5).split(X, y))
        return {
            "score": fold_accuracies(X, y, folds).mean(),
            "truth": true_accuracy(*nearest_mean(X, y), effect=1),
        }

    results = repeat(run_study, 500, SEED)
    assert np.corrcoef(results["score"], results["truth"])[0, 1] < 0.4


def test_mean_r_over_small_folds_is_biased_towards_zero():
    def run_study(rng):
        predicted, noise = rng.standard_normal((2, 60))
        y = 0.5 * predicted + np.sqrt(0.75) * noise
        return {
            size: np.mean(
                [
                    np.corrcoef(y[fold], predicted[fold])[0, 1]
                    for fold in np.arange(60).reshape(-1, size)
                ]
            )
            for size in (3, 12)
        }

    r = repeat(run_study, 300, SEED)
    assert_mean_below(r[3], 0.45)
    assert_mean_above(r[12], 0.45)


@pytest.mark.parametrize("r", [0.2, 0.5, 0.9])
def test_d_from_r_overestimates_median_split_effect_size(r):
    y, noise = np.random.default_rng(SEED).standard_normal((2, 100_000))
    scores = r * y + np.sqrt(1 - r**2) * noise
    high, low = scores[y > 0], scores[y <= 0]
    d = (high.mean() - low.mean()) / np.sqrt((high.var() + low.var()) / 2)
    assert d < 0.85 * 2 * r / np.sqrt(1 - r**2)
