"""The lessons of Lab 39a hold over many studies, with seeds that it does not use."""

from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_score,
)
from sklearn.svm import SVC

from fmrilabs import evaluate
from fmrilabs.simulate.repeats import repeat
from fmrilabs.simulate.subjects import repeated_images
from lab_code import load_cells
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is

SEED = 39
GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
RANDOM_FOLDS = KFold(5, shuffle=True, random_state=0)
SHRINKAGE_CELLS = (
    "shrinkage-settings shrinkage-study shrinkage-metrics shrinkage-repeats "
    "shrinkage-groups"
)

load = partial(load_cells, "39a")


def load_tuning():
    lab = load(
        "nested-settings nested-search nested-evaluate nested-refit nested-majority "
        "nested-balanced nested-grid",
        grid=GRID,
    )
    assert lab.coarse_grid == GRID
    return lab


@pytest.fixture(scope="module")
def tuning():
    return load_tuning()


@pytest.fixture(scope="module")
def shrinkage():
    return load(SHRINKAGE_CELLS)


@pytest.fixture(scope="module")
def shrinkage_scores(shrinkage):
    return repeat(shrinkage.score_study, 300, SEED)


def test_evaluate_and_quick_search_match_scikit_learn(tuning):
    rng = np.random.default_rng(SEED)
    for _ in range(3):
        X, y = tuning.simulate_coin_flips(rng)
        search = GridSearchCV(SVC(), GRID, cv=3)
        expected = search.fit(X, y).best_score_, cross_val_score(search, X, y).mean()
        actual = tuple(tuning.estimate_both_ways(X, y).values())
        assert actual == pytest.approx(expected)
        quick_search = tuning.three_fold_search
        nested = quick_search.score_nested(X, y, tuning.five_folds)
        actual = quick_search.score_settings(X, y).max(), nested
        assert actual == pytest.approx(expected)


def test_search_scores_match_grid_search(tuning):
    X, y = tuning.simulate_equal_classes(np.random.default_rng(SEED), 40)
    expected = GridSearchCV(SVC(), GRID, cv=5).fit(X, y).cv_results_["mean_test_score"]
    actual = tuning.score_settings(
        np.random.default_rng(SEED), 40, tuning.coarse_search
    )
    assert actual == pytest.approx(expected)


def test_balanced_classes_leave_only_nested_estimate_at_chance(tuning):
    scores = repeat(tuning.run_balanced_study, 80, SEED)
    assert_mean_is(scores["balanced, nested"], 0.5)
    assert_mean_above(scores["balanced, non-nested"], 0.55)


def test_optimism_increases_concavely_with_grid_size(tuning):
    scores = np.array(list(repeat(tuning.run_grid_size_study, 40, SEED).values()))
    assert_mean_is(scores[0], 0.5)
    gains = np.diff(scores, axis=0)
    for gain in gains:
        assert_mean_above(gain, 0)
    assert_mean_above(gains[0] - gains[-1], 0)


def test_optimism_decreases_with_sample_size(tuning):
    def run_study(rng):
        search = tuning.coarse_search
        return {n: tuning.score_settings(rng, n, search).max() for n in (20, 160)}

    scores = repeat(run_study, 50, SEED)
    assert_mean_above(scores[20] - scores[160], 0)
    assert_mean_above(scores[160], 0.5)


def test_training_on_80_percent_slightly_lowers_accuracy(tuning):
    def run_study(rng):
        X, y = tuning.simulate_signal(rng, 40)
        new = tuning.simulate_signal(rng, 500)
        return {n: SVC().fit(X[:n], y[:n]).score(*new) for n in (32, 40)}

    scores = repeat(run_study, 200, SEED)
    assert_mean_below(scores[32] - scores[40], 0)
    assert_mean_above(scores[32] - scores[40], -0.05)


@pytest.mark.parametrize("fingerprint", [0, 1.5])
def test_random_folds_leak_only_with_subject_effects(fingerprint):
    def run_study(rng):
        X, subjects = repeated_images(rng, fingerprint=fingerprint)
        y = rng.integers(0, 2, 30)[subjects]
        svm = SVC(kernel="linear")
        random = cross_val_score(svm, X, y, cv=RANDOM_FOLDS)
        grouped = cross_val_score(svm, X, y, groups=subjects, cv=GroupKFold(5))
        return {"random": random.mean(), "grouped": grouped.mean()}

    scores = repeat(run_study, 50 if fingerprint else 12, SEED)
    assert_mean_is(scores["grouped"], 0.5)
    if fingerprint:
        assert_mean_above(scores["random"], 0.9)
    else:
        assert_mean_is(scores["random"], 0.5)


def test_random_folds_score_below_chance_on_within_subject_labels():
    names = {"KFold": KFold, "GroupKFold": GroupKFold, "evaluate": evaluate}
    lab = load(
        "subjects-settings subjects-within", repeated_images=repeated_images, **names
    )
    scores = repeat(lab.run_task_study, 16, SEED)
    assert_mean_below(scores["task, random"], 0.5)
    assert_mean_is(scores["task, grouped"], 0.5)


def assert_random_folds_mask_task_effect(model, effect, study_count):
    def run_study(rng):
        X, subjects = repeated_images(rng)
        y = np.arange(len(X)) % 2
        X[y == 1] += effect
        random = evaluate(model, X, y, cv=RANDOM_FOLDS)
        grouped = evaluate(model, X, y, groups=subjects)
        return {"random": random.score, "grouped": grouped.score}

    scores = repeat(run_study, study_count, SEED)
    assert_mean_below(scores["random"], 0.5)
    (assert_mean_above if effect else assert_mean_is)(scores["grouped"], 0.5)


def test_random_folds_mask_weak_task_effect():
    # An SVM is slow on these data, and runs in tests/bench/lab39a.py.
    assert_random_folds_mask_task_effect(RidgeClassifier(), 0.06, study_count=200)


def test_scores_decrease_out_of_sample_and_under_shift(shrinkage_scores):
    scores = shrinkage_scores
    for metric in ["r", "R²"]:
        independent = scores[f"mean {metric}, independent"]
        assert_mean_above(scores[f"mean {metric}, in-sample"] - independent, 0.1)
        assert_mean_below(scores[f"mean {metric}, 5-fold"] - independent, 0)
        assert_mean_below(scores[f"mean {metric}, pattern only"] - independent, -0.1)
    assert scores["mean r, scale only"] == pytest.approx(scores["mean r, independent"])
    assert_mean_above(scores["mean R², pattern only"], 0)
    assert_mean_below(scores["mean R², scale only"], 0)
    assert_mean_below(scores["mean R², shifted"], -1)


def test_full_pattern_shift_makes_r_squared_negative():
    scores = repeat(load(SHRINKAGE_CELLS, shift=1).score_study, 20, SEED)
    assert_mean_below(scores["mean R², pattern only"], 0)


def test_top_quartile_scores_decrease_in_new_cohort(shrinkage_scores):
    reported = shrinkage_scores["mean r, 5-fold"]
    drop = reported - shrinkage_scores["mean r, independent"]
    assert_mean_above(drop[reported > np.quantile(reported, 0.75)], 0)


def test_constant_model_outperforms_training_mean_across_unequal_sites(shrinkage):
    def run_study(rng):
        site = np.repeat([0, 1, 2], 30)
        age = 2.0 * (site - 1) + rng.standard_normal(90)
        training_means = np.array([age[site != each].mean() for each in site])
        return {
            "training": shrinkage.compute_r_squared(age, np.zeros(90), training_means),
            "own": shrinkage.compute_r_squared(age, np.zeros(90), age.mean()),
        }

    r_squared = repeat(run_study, 20, SEED)
    assert_mean_above(r_squared["training"], 0.3)
    assert_mean_below(r_squared["own"], 0.001)


def test_rmse_r_squared_and_d_overstate_performance(shrinkage):
    def run_study(rng):
        y, tests = shrinkage.run_study(rng)
        rmse = {name: np.sqrt(np.mean((a - b) ** 2)) for name, (a, b) in tests.items()}
        mae = {name: np.mean(np.abs(a - b)) for name, (a, b) in tests.items()}
        outcome, predicted = tests["independent"]
        is_high = outcome > np.median(outcome)
        converted = shrinkage.convert_r_to_d(shrinkage.compute_r(outcome, predicted))
        measured = shrinkage.compute_cohens_d(predicted[is_high], predicted[~is_high])
        return {
            "rmse": rmse["shifted"] - rmse["independent"],
            "mae": mae["shifted"] - mae["independent"],
            "offset": shrinkage.compute_r_squared(outcome + 5, predicted, y.mean()),
            "d": converted - measured,
        }

    results = repeat(run_study, 100, SEED)
    assert_mean_below(results["rmse"], 0)
    assert_mean_below(results["mae"], 0)
    assert_mean_above(results["offset"], 0)
    assert_mean_above(results["d"], 0.5)


def test_formula_for_d_holds_for_two_equal_groups(shrinkage):
    group = np.arange(2000) % 2
    scores = group + np.random.default_rng(SEED).standard_normal(2000)
    converted = shrinkage.convert_r_to_d(shrinkage.compute_r(group, scores))
    measured = shrinkage.compute_cohens_d(scores[1::2], scores[::2])
    assert converted == pytest.approx(measured, rel=1e-3)
