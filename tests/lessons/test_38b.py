"""What Lab 38b teaches holds over many studies, with the lab's own code.

The rankings of the models need more studies: tests/bench/model_ranking.py has them.
"""

import re
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import GridSearchCV

from book import execute_cells, load_definitions, read_lab
from fmrilabs import draw
from fmrilabs.simulate import slices
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is

BLOBS = slices.true_maps()["blobs"]


def run_cells(name, cells):
    return load_definitions("38b", *(f"{name}-{cell}" for cell in cells.split()))


@pytest.mark.parametrize("shape", ["blobs", "sparse"])
def test_true_map_explains_half_of_variance(shape):
    truth = slices.true_maps()[shape]
    cohorts = [slices.cohort(np.random.default_rng(s), 500, truth) for s in range(40)]
    assert_mean_is([np.corrcoef(X @ truth, y)[0, 1] ** 2 for X, y in cohorts], 0.5)


@pytest.mark.parametrize(("n", "noise"), [(60, 1.5)])
def test_titles_name_best_models_at_nondefault_settings(n, noise, monkeypatch):
    lab = run_cells("penalties", "data settings models tuning study")
    lab |= {"n": n, "noise": noise, "study_size": n, "study_noise": noise}
    titles = []
    monkeypatch.setattr(draw, "show", lambda: titles.append(plt.gcf().get_suptitle()))
    steps = ["blobs", "sparse", "repeat-blobs", "repeat-sparse", "ranking"]
    cells = {cell.id: cell for cell in read_lab("38b").cells}
    cell_ids = ["ranking-study", *(f"penalties-{step}" for step in steps)]
    execute_cells([cells[cell_id] for cell_id in cell_ids], lab)
    plt.close("all")

    def find_model_names(title):
        return re.findall("|".join(lab["candidates"]), title)

    def find_best_model(scores):
        return max(scores, key=lambda name: np.mean(scores[name]))

    assert [find_model_names(title) for title in titles] == [
        [find_best_model(lab["first_on_blobs"])],
        [find_best_model(lab["first_on_sparse"])],
        [find_best_model(lab["on_blobs"]), find_best_model(lab["on_sparse"])],
    ]


def test_tune_model_matches_grid_search():
    lab = run_cells("penalties", "data settings models tuning study")
    X, y = slices.cohort(np.random.default_rng(100), 100, BLOBS)
    for model, grid in lab["candidates"].values():
        search = GridSearchCV(model, grid, cv=3, scoring="neg_mean_squared_error")
        expected = search.fit(X, y).predict(X)
        assert lab["tune_model"](model, grid, X, y).predict(X) == pytest.approx(
            expected
        )


def test_repeated_study_matches_the_single_study():
    single = run_cells("penalties", "data settings models tuning study")
    repeated = run_cells("ranking", "settings study")
    expected, _ = single["run_study"](0, BLOBS, repeated["compared"])
    assert repeated["score_tuned_models"](0, "blobs") == pytest.approx(expected)


def simulate_maps(shape, study_count):
    """Return accuracy and stability of the lasso, ridge and GraphNet maps by study."""
    lab = run_cells("maps", "settings tuning scores resamples resampling")
    lab["resamples"] = 2
    truth = slices.true_maps()[shape]
    accuracy, stability = np.empty((2, 3, study_count))
    for study in range(study_count):
        rng = np.random.default_rng(100 + study)
        X, y = slices.cohort(rng, 100, truth)
        for row, model in enumerate(lab["tune_models"](X, y).values()):
            accuracy[row, study] = lab["correlate_maps"](model.coef_, truth)
            maps = lab["fit_resampled_maps"](model, X, y, rng)
            stability[row, study] = lab["correlate_maps"](*maps)
    return accuracy, stability


@pytest.mark.parametrize(("shape", "ridge_sign"), [("blobs", 1), ("sparse", -1)])
def test_ridge_maps_are_more_stable_but_more_accurate_only_for_blobs(shape, ridge_sign):
    accuracy, stability = simulate_maps(shape, 12)
    assert_mean_above(stability[1] - stability[0], 0)
    assert_mean_above(ridge_sign * (accuracy[1] - accuracy[0]), 0.1)


def test_graphnet_outperforms_lasso_only_on_blobs():
    lab = run_cells("ranking", "settings study")
    del lab["compared"]["ridge"]
    differences = {}
    for shape in slices.true_maps():
        studies = [lab["score_tuned_models"](seed, shape) for seed in range(100, 125)]
        differences[shape] = np.array([s["GraphNet"] - s["lasso"] for s in studies])
    assert_mean_above(differences["blobs"], 0)
    assert_mean_above(differences["blobs"] - differences["sparse"], 0)


def test_augmented_lasso_matches_graphnet_and_selects_more_voxels():
    lab = run_cells("graphnet", "differences settings stacking compare")
    assert lab["max_difference"] < 1e-4
    assert lab["graphnet_count"] > lab["lasso_count"]


def test_random_folds_select_more_components_and_generalize_worse():
    lab = run_cells("components", "settings curves choice new nested")
    extra_components, new_scores, nested = [], [], []
    for rng in map(np.random.default_rng, range(100, 112)):
        X, y, subjects = slices.rescanned_cohort(rng, 60, 3)
        new = slices.rescanned_cohort(rng, 1000, 1)[:2]
        folds = lab["by_scan"].split(X), lab["by_subject"].split(X, groups=subjects)
        best = [
            np.argmin(lab["cross_validate_counts"](X, y, splits)) for splits in folds
        ]
        tuned = [lab["make_pcr"](lab["counts"][i]).fit(X, y) for i in best]
        extra_components.append(best[0] - best[1])
        new_scores.append([model.score(*new) for model in tuned])
        nested.append([lab["score_nested"](X, y, subjects, g) for g in (False, True)])
    assert_mean_above(extra_components, 0)
    assert_mean_above(np.diff(new_scores).ravel(), 0)
    assert_mean_above(np.diff(nested).ravel(), 0)
    # The leak in the inner loop does not inflate the score.
    assert_mean_is(np.subtract(nested, new_scores)[:, 0], 0)


def test_shared_pca_errors_match_grid_search():
    lab = run_cells("components", "settings curves choice new")
    search = GridSearchCV(
        lab["make_pcr"](None),
        {"pca__n_components": lab["counts"]},
        cv=lab["by_subject"],
        scoring="neg_mean_squared_error",
    ).fit(lab["X_scans"], lab["y_scans"], groups=lab["subjects"])
    expected = -search.cv_results_["mean_test_score"]
    assert lab["grouped_errors"] == pytest.approx(expected)


def test_evaluate_matches_grouped_nested_loop():
    lab = run_cells("components", "settings curves choice new nested nested-grouped")
    study = lab["X_scans"], lab["y_scans"], lab["subjects"]
    manual_score = lab["score_nested"](*study, group_inner=True)
    assert lab["result"].score == pytest.approx(manual_score)


@cache
def run_pattern_cells():
    return run_cells("pattern", "settings fit blind")


def fit_studies(count, n=300, shared_noise=2.0):
    """Each study's images and outcomes, its ridge model, and that model's pattern."""
    for rng in map(np.random.default_rng, range(100, 100 + count)):
        X, y = slices.shared_noise_cohort(rng, n, shared_noise)
        model = run_pattern_cells()["fit_ridge"](X, y)
        yield X, y, model, run_pattern_cells()["fit_slopes"](model.predict(X), X)


def compute_suppressor_ratio(values):
    responding, suppressor = slices.regions()
    return values[suppressor].mean() / values[responding].mean()


def test_suppressor_has_weight_only_with_shared_noise_and_small_pattern():
    _, _, models, patterns = zip(*fit_studies(20), strict=True)
    assert_mean_below([compute_suppressor_ratio(model.coef_) for model in models], -0.8)
    assert_mean_below(
        [abs(compute_suppressor_ratio(pattern)) for pattern in patterns], 0.25
    )
    noise_free = fit_studies(20, shared_noise=0)
    assert_mean_is(
        [compute_suppressor_ratio(model.coef_) for _, _, model, _ in noise_free], 0
    )


@pytest.mark.parametrize(("n", "shared_noise"), [(100, 4), (300, 2), (500, 0)])
def test_noise_model_training_pattern_matches_univariate_map(n, shared_noise):
    fit_slopes, is_noise = (
        run_pattern_cells()["fit_slopes"],
        run_pattern_cells()["is_noise"],
    )
    responding, _ = slices.regions()
    rng = np.random.default_rng(38)
    new_scores = []
    for X, y, model, pattern in fit_studies(10, n, shared_noise):
        assert np.corrcoef(pattern, fit_slopes(y, X))[0, 1] > 0.99
        control = clone(run_pattern_cells()["control"]).fit(X[:, is_noise], y)
        training_pattern = fit_slopes(control.predict(X[:, is_noise]), X)
        assert np.corrcoef(training_pattern, pattern)[0, 1] > 0.95
        X_new, _ = slices.shared_noise_cohort(rng, 1000, shared_noise)
        predictions = control.predict(X_new[:, is_noise]), model.predict(X_new)
        new_scores.append(
            [fit_slopes(p, X_new)[responding].mean() for p in predictions]
        )
    assert_mean_is(np.array(new_scores)[:, 0], 0)
    assert_mean_above(np.array(new_scores)[:, 1], 0.5)


def test_pattern_diverges_from_univariate_map_under_strong_penalty():
    fit_slopes = run_pattern_cells()["fit_slopes"]
    matches = []
    for rng in map(np.random.default_rng, range(100, 120)):
        X, y = slices.cohort(rng, 100, BLOBS)
        pattern = fit_slopes(Lasso(0.3).fit(X, y).predict(X), X)
        matches.append(np.corrcoef(pattern, fit_slopes(y, X))[0, 1])
    assert_mean_below(matches, 0.95)


def test_least_squares_pattern_matches_univariate_map():
    fit_slopes = run_pattern_cells()["fit_slopes"]
    X, y = slices.cohort(np.random.default_rng(100), 2000, BLOBS, noise=3)
    model = LinearRegression().fit(X, y)
    assert model.score(X, y) < 0.4
    ratios = fit_slopes(model.predict(X), X) / fit_slopes(y, X)
    assert ratios == pytest.approx(ratios[0])


def test_sparse_setting_results_match_lab_text():
    lab = run_cells("maps", "settings tuning resamples") | {"true_shape": "sparse"}
    ids = "maps-scores", "maps-resampling"
    execute_cells([cell for cell in read_lab("38b").cells if cell.id in ids], lab)
    lasso_match, ridge_match, _ = lab["matches"]
    assert lab["stability"]["ridge"] > lab["stability"]["lasso"]
    assert ridge_match < lasso_match
