"""Lab 39c's lessons, on more studies and other seeds than the lab's own."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from book import get_cell_stdout
from fmrilabs.simulate.repeats import repeat
from fmrilabs.simulate.shuffles import shuffled_accuracies
from lab_code import load_cells
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is

SEED = 2718
INTERVAL_CELLS = "folds-settings folds-intervals folds-study"
SIGNIFICANCE_CELLS = "tests-settings tests-scores tests-loop tests-study"

load = partial(load_cells, "39c", shuffled_accuracies=shuffled_accuracies)


def test_cv_estimate_has_negative_bias_and_high_variance():
    lab = load("width-settings width-one-study width-study")
    estimate, truth = repeat(lab.run_accuracy_study, 1500, SEED).values()
    errors = estimate - truth
    assert_mean_below(errors, 0)
    assert_mean_above(errors, -0.03)
    assert_mean_above(np.abs(errors) > 0.05, 0.25)
    assert_mean_above(np.abs(errors) > 0.1, 0.03)
    assert_mean_below(np.abs(errors) > 0.1, 0.12)


# A 95th percentile of 2,000 normal errors has a standard error of 2%.
@pytest.mark.parametrize(("accuracy", "minimum_ratio"), [(0.75, 1.07), (0.9, 0.93)])
def test_wald_formula_is_a_lower_bound_on_the_half_width(accuracy, minimum_ratio):
    lab = load("size-settings size-formula size-study", accuracy=accuracy)
    sizes = np.array([30, 100, 300])
    truth, measured = np.transpose([lab.measure_half_width(n, 2000) for n in sizes])
    formula = lab.compute_half_width(truth, sizes)
    assert np.all(np.diff(truth) > 0)
    assert np.all(np.diff(measured) < 0)
    assert np.all(measured > minimum_ratio * formula)
    assert np.all(measured < 1.5 * formula)


@pytest.mark.parametrize("effect", [0, 1.5])
def test_both_intervals_undercover_on_one_split_and_diverge_with_repeats(effect):
    lab = load(INTERVAL_CELLS)
    studies = repeat(partial(lab.run_interval_study, effect=effect), 4000, SEED)
    covered = {name: lab.covers_truth(endpoints) for name, endpoints in studies.items()}
    for rule in "t over folds", "Wilson":
        assert_mean_below(covered[f"one split, {rule}"], 0.94)
        assert_mean_above(covered[f"one split, {rule}"], 0.84)
    assert_mean_below(covered["repeated, t over folds"], 0.55)
    assert_mean_is(covered["repeated, Wilson"], 0.94, rounding=0.01)


def test_intervals_match_scipy():
    lab, scores = load(INTERVAL_CELLS), np.array([0.5, 0.7, 0.6, 0.9, 0.75])
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert lab.compute_t_interval(scores) == pytest.approx(expected)
    for correct in 0, 11, 27, 30:
        expected = stats.binomtest(correct, 30).proportion_ci(method="wilson")
        actual = lab.compute_wilson_interval(correct / 30, 30)
        assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("images_each", [1, 8])
def test_batched_shuffles_match_the_scikit_learn_loop(images_each):
    lab = load(SIGNIFICANCE_CELLS, images_each=images_each)
    X, y, subject = lab.scans, lab.scan_labels, lab.subject
    real, *nulls = shuffled_accuracies(np.random.default_rng(0), X, y, subject, 3)
    rng = np.random.default_rng(0)
    labels = [y, *(rng.permutation(y) for _ in range(3))]
    labels += [rng.permutation(lab.diagnosis)[subject] for _ in range(3)]
    expected = [lab.cross_validate_accuracy(each) for each in labels]
    assert [real, *np.concatenate(nulls)] == expected


def test_type_i_error_is_controlled_only_by_subject_permutation():
    errors = repeat(load(SIGNIFICANCE_CELLS).run_significance_study, 1500, SEED)
    assert_mean_above(errors["binomial test"], 0.1)
    assert_mean_above(errors["shuffling images"], 0.1)
    assert_mean_is(errors["shuffling people"], 0.05)


def test_error_rates_converge_without_subject_effects():
    lab = load(SIGNIFICANCE_CELLS, fingerprint=0)
    for errors in repeat(lab.run_significance_study, 600, SEED).values():
        assert_mean_below(errors, 0.12)


@pytest.mark.parametrize(
    ("cell_id", "first", "second"),
    [
        ("tests-result", "shuffling images", "shuffling people"),
        ("comparison-alarms", "no signal, corrected", "clear signal, corrected"),
        ("folds-coverage", "repeated, Wilson", "one split, Wilson"),
    ],
)
def test_contrasted_rates_differ_by_three_standard_errors(cell_id, first, second):
    rates = {}
    for line in get_cell_stdout("39c", cell_id).replace("%", "").splitlines():
        name, mean, _, error = line.rsplit(maxsplit=3)
        rates[name] = float(mean), float(error)
    means, errors = zip(rates[first], rates[second], strict=True)
    assert means[0] - means[1] > 3 * np.hypot(*errors)


def test_pooled_r_has_negative_bias_that_grows_with_penalty():
    lab = load("pooled-settings pooled-scatter pooled-study")
    high_penalty = repeat(lab.run_correlation_study, 100, SEED)
    assert_mean_below(high_penalty["leave-one-out, pooled"], -0.7)
    assert_mean_below(high_penalty["five folds, pooled"], -0.2)
    assert_mean_is(high_penalty["five folds, averaged"], 0)
    lab.ridge.set_params(alpha=1)
    low_penalty = repeat(lab.run_correlation_study, 30, SEED)
    assert_mean_above(low_penalty["leave-one-out, pooled"], -0.4)


def test_r_within_small_folds_is_biased_towards_zero():
    predicted, noise = np.random.default_rng(SEED).standard_normal((2, 20_000, 6))
    r = stats.pearsonr(predicted, 0.6 * predicted + 0.8 * noise, axis=1).statistic
    assert_mean_below(r, 0.58)
    assert_mean_above(r, 0.5)


@pytest.fixture(scope="module")
def comparison():
    return load("comparison-settings comparison-scores comparison-test comparison-null")


def test_t_values_match_the_scikit_learn_example(comparison):
    differences = comparison.rbf.fold_scores - comparison.linear.fold_scores
    for name, published in ("uncorrected", 2.611), ("corrected", 0.750):
        t = comparison.compute_t(differences, comparison.ratios[name])
        assert t == pytest.approx(published, abs=0.0005)


def test_correction_controls_type_i_errors_only_with_a_clear_signal(comparison):
    comparison.effects = {"clear": 1.5, "weak": 0.5, "none": 0}
    errors = repeat(comparison.run_equal_models_study, 2000, SEED)
    assert_mean_above(errors["clear, uncorrected"], 0.4)
    assert_mean_below(errors["clear, corrected"], 0.065)
    for signal in "weak", "none":
        assert_mean_above(errors[f"{signal}, corrected"], 0.06)
        assert_mean_below(errors[f"{signal}, corrected"], 0.13)
