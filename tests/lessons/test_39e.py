"""Lab 39e's lessons, on more studies, other seeds and harder settings than its own."""

from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from book import read_solutions
from fmrilabs.simulate.classes import images, nearest_mean, patients
from fmrilabs.simulate.cohorts import cohort, random_pattern
from fmrilabs.simulate.leaks import sites
from fmrilabs.simulate.repeats import repeat
from lab_code import load_cells
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is

SEED = 2718
HARMONIZE_CELLS = (
    "harmonize-settings harmonize-function harmonize-study harmonize-result "
    "covariate-study unseen-study"
)
AGE_CELLS = "age-settings age-model age-groups correction-study attenuation-study"

load = partial(load_cells, "39e")


def simulate_teams(**sliders):
    """Each team's reported score less its external one, and its significance."""
    lab = load("curse-settings curse-study curse-null curse-teams", **sliders)
    null_scores = repeat(lab.run_null_study, 1000)["accuracy"]
    cutoff = np.quantile(null_scores, 0.95, method="higher")
    teams = repeat(lab.run_team_study, 1500, SEED)
    return teams["reported"] - teams["new cohort"], teams["reported"] > cutoff


@pytest.mark.parametrize("sliders", [{}, {"n": 20}, {"effect": 0.4}, {"effect": 0}])
def test_external_score_decreases_only_for_significant_studies(sliders):
    drop, is_significant = simulate_teams(**sliders)
    assert_mean_above(drop[is_significant], 0.1)
    # The folds train on fewer people than the final model, so they are biased low.
    assert_mean_is(drop, -0.005, rounding=0.005)
    if sliders == {"effect": 0}:
        assert_mean_is(is_significant, 0.035, rounding=0.015)


@pytest.mark.parametrize("sliders", [{"n": 200}, {"effect": 2}])
def test_high_power_removes_selection_bias(sliders):
    drop, is_significant = simulate_teams(**sliders)
    assert_mean_above(is_significant, 0.75)
    assert_mean_below(drop[is_significant], 0.02)


def test_default_effect_size_per_feature_is_small():
    assert load("curse-settings").effect / np.sqrt(20) < 0.2


def harmonize_noise(study_count, **overrides):
    return repeat(load(HARMONIZE_CELLS, **overrides).run_noise_study, study_count, SEED)


def test_harmonized_noise_is_at_chance_only_in_fold_without_covariate():
    accuracy = harmonize_noise(60)
    assert_mean_above(accuracy["all rows, covariate"], 0.9)
    assert_mean_below(accuracy["all rows, no covariate"], 0.2)
    assert_mean_is(accuracy["each fold, no covariate"], 0.5)
    for name in "not harmonized", "each fold, covariate":
        assert_mean_is(accuracy[name], 0.85, rounding=0.01)


def test_global_harmonization_leaks_with_few_features():
    accuracy = harmonize_noise(30, features=100)
    assert_mean_above(accuracy["all rows, covariate"], 0.55)
    assert_mean_below(accuracy["all rows, no covariate"], 0.42)
    assert_mean_is(accuracy["each fold, no covariate"], 0.5)


def test_global_harmonization_leaks_at_zero_imbalance():
    accuracy = harmonize_noise(100, imbalance=0)
    leaky = accuracy["all rows, covariate"]
    assert leaky == pytest.approx(accuracy["all rows, no covariate"])
    assert_mean_above(leaky, 0.5)
    assert_mean_below(accuracy["not harmonized"], 0.5)
    assert_mean_is(accuracy["each fold, no covariate"], 0.5)


def test_zero_imbalance_leak_is_larger_for_an_svm():
    def fit_svm(X, y):
        svm = SVC(kernel="linear").fit(X, y)
        return svm.coef_[0], svm.intercept_[0]

    accuracy = harmonize_noise(8, imbalance=0, features=1000, nearest_mean=fit_svm)
    assert_mean_above(accuracy["all rows, covariate"], 0.55)
    assert_mean_above(accuracy["all rows, no covariate"], 0.55)


def test_covariate_creates_site_signal_without_batch_effect():
    def simulate_without_offsets(rng, per_site, features, shift, imbalance):
        return sites(rng, per_site, features, 0, imbalance)

    accuracy = harmonize_noise(12, sites=simulate_without_offsets)
    assert_mean_is(accuracy["not harmonized"], 0.5)
    assert_mean_above(accuracy["each fold, covariate"], 0.8)


def test_residual_site_signal_scores_at_chance_within_sites():
    lab = load(HARMONIZE_CELLS)

    def run_study(rng):
        X, y, site = sites(rng, 20, 500, 0.5, 0.35)
        predicted = np.empty(len(y))
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            data = lab.harmonize(X, y, site, train, use_covariate=True)
            weights, intercept = nearest_mean(data[train], y[train])
            predicted[test] = data[test] @ weights + intercept > 0
        cells = 2 * site + y
        recalls = np.bincount(cells, predicted == y) / np.bincount(cells)
        return {"within site": recalls.mean()}

    assert_mean_below(repeat(run_study, 20, SEED)["within site"], 0.52)


@pytest.mark.parametrize(
    ("imbalance", "expected"), [(0.35, 0.73), (0, 0.93)], ids=["unequal", "equal"]
)
def test_omitted_covariate_attenuates_effect_at_unequal_sites(imbalance, expected):
    lab = load(HARMONIZE_CELLS, imbalance=imbalance)
    accuracy = repeat(lab.run_illness_study, 20, SEED)
    assert_mean_is(accuracy["covariate"], 0.93, rounding=0.005)
    assert_mean_is(accuracy["no covariate"], expected, rounding=0.005)


def test_site_mean_offset_improves_score_only_for_large_batch_effect():
    scores = repeat(load(HARMONIZE_CELLS).run_new_site_study, 300, SEED)
    site_mean_scores = scores["offset from everyone"]
    assert_mean_above(site_mean_scores - scores["uncorrected, large offset"], 0.1)
    assert_mean_is(site_mean_scores - scores["uncorrected, small offset"], 0, 0.015)
    for name in "uncorrected, small offset", "offset from everyone":
        assert_mean_above(scores["offset from controls"] - scores[name], 0.03)


def test_site_mean_offset_is_optimal_at_training_prevalence():
    scores = repeat(load(HARMONIZE_CELLS, imbalance=0).run_new_site_study, 100, SEED)
    gain = scores["offset from everyone"] - scores["offset from controls"]
    assert_mean_above(gain, 0)


@pytest.mark.parametrize("signal", [0, 1.1, 3])
def test_younger_group_has_a_larger_gap_unless_matched(signal):
    years = repeat(load(AGE_CELLS, signal=signal).run_group_study, 100, SEED)
    assert_mean_above(years["unadjusted"], 2)
    assert_mean_is(years["age-matched"], 0)


def test_optimal_model_also_regresses_to_the_mean():
    rng, lab = np.random.default_rng(SEED), load(AGE_CELLS)
    age = rng.uniform(20, 80, 20_000)
    # The mean of the features is sufficient for age. The optimal prediction is the
    # mean age of the people who have about that value.
    statistic = lab.brains(rng, age, lab.signal).mean(axis=1)
    bins = age[np.argsort(statistic)].reshape(100, -1)
    gap = bins.mean(axis=1, keepdims=True) - bins
    assert np.corrcoef(gap.ravel(), bins.ravel())[0, 1] < -0.6


@pytest.mark.parametrize("signal", [0.6, 1.1, 3])
def test_slope_correction_recovers_attenuated_age_gap(signal):
    results = repeat(load(AGE_CELLS, signal=signal).run_attenuation_study, 100, SEED)
    assert_mean_below(results["measured years"], 10)
    assert_mean_is(results["measured years"] / results["mean slope"].mean(), 10)


@pytest.mark.parametrize("alpha", [1e-6, 100, 1e4])
def test_bias_correction_makes_noise_correlate_with_age(alpha):
    lab = load(AGE_CELLS, Ridge=lambda **_: Ridge(alpha))
    r = repeat(lab.run_correction_study, 60, SEED)
    assert_mean_is(r["r, uncorrected"], 0)
    assert_mean_above(r["r, corrected"], 0.9)


@pytest.mark.parametrize(("true_r", "reliability"), [(0.6, 0.5), (0.9, 0.2)])
def test_learning_curves_rise_to_their_upper_bounds(true_r, reliability):
    cells = "learning-settings learning-measure learning-study"
    lab = load(cells, true_r=true_r, reliability=reliability)
    curves = repeat(lab.run_learning_study, 30, SEED)
    upper_bounds = {"trait": true_r, "score": true_r * np.sqrt(reliability)}
    for name, upper_bound in upper_bounds.items():
        for gain in np.diff(curves[name]).T:
            assert_mean_above(gain, 0)
        assert_mean_is(curves[name][:, -1], upper_bound - 0.01, rounding=0.01)


def test_reliability_is_the_test_retest_correlation():
    rng, lab = np.random.default_rng(SEED), load("learning-settings learning-measure")
    trait = rng.standard_normal(20_000)
    products = lab.measure_trait(rng, trait) * lab.measure_trait(rng, trait)
    assert_mean_is(products, lab.reliability)


def test_learning_curve_depends_on_component_strength_and_feature_count():
    def score_ridge(X, y):
        model = RidgeCV(np.logspace(1, 5, 9)).fit(X[:200], y[:200])
        return np.corrcoef(model.predict(X[200:]), y[200:])[0, 1]

    def run_study(rng):
        pattern = random_pattern(rng, 100)
        X, y = cohort(rng, pattern, 700, noise=8 / 3)
        return {
            "strong": score_ridge(X + 3 * np.outer(X @ pattern, pattern), y),
            "spread": score_ridge(X, y),
            "many": score_ridge(np.hstack([X, rng.standard_normal((700, 900))]), y),
        }

    r = repeat(run_study, 12, SEED)
    assert_mean_above(r["strong"] - r["spread"], 0.1)
    assert_mean_above(r["spread"] - r["many"], 0.1)


def test_label_shift_preserves_auc_and_solution_recalibrates():
    exec(read_solutions("39e")["recalibrating"][0], solution := {})

    def run_study(rng):
        model = LogisticRegression().fit(*patients(rng, 1000, 5, effect=2))

        def compute_auc(X, y):
            return roc_auc_score(y, model.decision_function(X))

        X, y = patients(rng, 2000, 5, prevalence=0.1, effect=2)
        probability, auc = model.predict_proba(X)[:, 1], compute_auc(X, y)
        return {
            "AUC change": auc - compute_auc(*patients(rng, 2000, 5, effect=2)),
            "AUC, milder": auc - compute_auc(images(rng, y, 5, effect=1), y),
            "predicted": probability.mean(),
            "repaired": solution["clinic_probability"](probability, 0.5, 0.1).mean(),
        }

    results = repeat(run_study, 40, SEED)
    assert_mean_is(results["AUC change"], 0)
    assert_mean_above(results["AUC, milder"], 0.1)
    assert_mean_above(results["predicted"], 0.25)
    assert_mean_is(results["repaired"], 0.1)


@pytest.mark.parametrize(("share", "overall"), [(0.15, 0.85), (0.5, 0.7)])
def test_overall_auc_masks_chance_level_subgroup(share, overall):
    lab = load("clinic-settings clinic-model subgroup-study", subgroup_share=share)
    auc = repeat(lab.run_subgroup_study, 40, SEED)
    assert_mean_above(auc["everyone"], overall)
    assert_mean_is(auc["the subgroup"], 0.5)
