"""What Lab 38a teaches holds over many studies, with the lab's own code."""

from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LassoCV, Ridge, lasso_path
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from book import execute_cells, split_sections
from fmrilabs.simulate.curves import sample_curve, true_curve
from fmrilabs.simulate.features import correlated_study, noise_study, sparse_study
from fmrilabs.simulate.refits import decompose_error
from fmrilabs.simulate.seeding import source_rng
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is


@cache
def run_section(number):
    """The names that one section of the lab defines."""
    cells = split_sections("38a")
    return execute_cells([*cells[0], *cells[number]], {})


def spawn_generators(count):
    return np.random.default_rng(38).spawn(count)


def test_source_rng_offset_matches_consumed_draws():
    rng = np.random.default_rng(2026)
    sample_curve(rng, 30, 0.4)
    sample_curve(rng, 400, 0.4)
    assert rng.bit_generator.state == source_rng("refits").bit_generator.state


@cache
def simulate_polynomial_errors():
    """Training and test error, each with a row a study and a column a degree."""
    studies = [run_section(1)["run_study"](rng) for rng in spawn_generators(1200)]
    return np.array([[study[name] for study in studies] for name in ("train", "test")])


def test_training_error_decreases_below_noise_variance():
    train, _ = simulate_polynomial_errors()
    assert np.all(np.diff(train) < 1e-9)
    assert_mean_below(train[:, -1], 0.4**2)


@pytest.mark.parametrize(
    ("degrees", "share"), [([3], 0.01), ([4, 5, 6], 0.85), ([7], 0.08)]
)
def test_intermediate_degrees_minimize_test_error_most_often(degrees, share):
    best_degrees = simulate_polynomial_errors()[1].argmin(axis=1) + 1
    assert_mean_is(np.isin(best_degrees, degrees), share, rounding=0.005)


def test_median_test_error_has_interior_minimum_above_noise_variance():
    median = np.median(simulate_polynomial_errors()[1], axis=0)
    assert np.all(np.diff(median[:5]) < 0)
    assert np.all(np.diff(median[4:]) > 0)
    assert median.min() > 0.4**2


def test_larger_sample_reduces_high_degree_error():
    def compute_degree_12_error(rng):
        samples = *sample_curve(rng, 200, 0.4), *sample_curve(rng, 400, 0.4)
        return run_section(1)["compute_errors"](*samples)[1][-1]

    small_sample_median = np.median(simulate_polynomial_errors()[1][:, 4])
    errors = np.array([compute_degree_12_error(rng) for rng in spawn_generators(100)])
    assert_mean_above(errors < small_sample_median, 0.5)


def test_selecting_the_degree_on_the_test_set_is_optimistic():
    def measure_optimism(rng):
        training = sample_curve(rng, 30, 0.4)
        used, resampled = (
            run_section(1)["compute_errors"](*training, *sample_curve(rng, 20, 0.4))[1]
            for _ in range(2)
        )
        # Outliers would dominate a mean of the errors themselves.
        return np.log(np.divide(resampled, used))[np.argmin(used)]

    assert_mean_above([measure_optimism(rng) for rng in spawn_generators(400)], 0)


@cache
def simulate_error_parts(degree):
    """Error, bias² and variance on an even x, each over 20 simulations."""
    simulate = run_section(2)["simulate_error"]
    return np.transpose([simulate(rng, degree) for rng in spawn_generators(20)])


@pytest.mark.parametrize("degree", [1, 3, 5, 12])
def test_error_is_bias_squared_plus_variance_plus_noise(degree):
    error, bias_squared, variance = simulate_error_parts(degree)
    assert_mean_is(error - bias_squared - variance, 0.4**2)


@pytest.mark.parametrize(("low_degree", "high_degree"), [(1, 3), (3, 5), (5, 12)])
def test_higher_degree_lowers_bias_and_raises_variance(low_degree, high_degree):
    _, bias_change, variance_change = simulate_error_parts(
        high_degree
    ) - simulate_error_parts(low_degree)
    assert_mean_below(bias_change, 0)
    assert_mean_above(variance_change, 0)


def test_degree_12_bias_is_monte_carlo_error():
    lab = run_section(2)
    _, bias_squared, variance = simulate_error_parts(12)
    assert_mean_is(bias_squared - variance / 199, 0)
    for rng in spawn_generators(20):
        xs = [sample_curve(rng, 30, 0.4)[0] for _ in range(50)]
        noise_free = lab["predict_refits"]([(x, true_curve(x)) for x in xs], 12)
        assert decompose_error(noise_free, lab["truth"])[0] < 0.001


def test_degree_12_variance_depends_on_x_spacing():
    lab = run_section(2)
    assert_mean_is(simulate_error_parts(12)[2], 0.06, rounding=0.005)
    for rng in spawn_generators(20):
        samples = [sample_curve(rng, 30, 0.4) for _ in range(50)]
        predictions = lab["predict_refits"](samples, 12)
        assert decompose_error(predictions, lab["truth"])[1] > 6


def test_large_penalty_zeroes_lasso_weights_but_not_ridge_weights():
    assert np.all(run_section(3)["ridge"] != 0)
    assert np.all(run_section(3)["lasso"][:, 0] == 0)


def test_ridge_shrinks_the_norm_but_not_every_weight():
    weights = run_section(3)["ridge"]  # The penalty falls from column to column.
    assert (np.diff(np.linalg.norm(weights, axis=0)) > 0).all()
    assert (np.diff(np.abs(weights), axis=1) < -1e-3).any()


def test_lasso_drops_irrelevant_features_first_only_at_low_noise():
    def is_ordered(rng, noise):
        X, y, truth = sparse_study(rng, 80, 0.6, noise)
        path = lasso_path(X, y, alphas=np.logspace(0.7, -1.3, 100))[1]
        return np.all((path.T != 0) == (truth != 0), axis=1).any()

    assert_mean_above([is_ordered(rng, 1) for rng in spawn_generators(50)], 0.5)
    assert_mean_below([is_ordered(rng, 4) for rng in spawn_generators(50)], 0.5)


def test_lasso_path_minimizes_documented_loss():
    lab = run_section(3)
    X, y, penalty, weights = lab["X"], lab["y"], lab["penalties"][20], lab["lasso"]
    active = weights[:, 20] != 0
    slope = X.T @ (y - X @ weights[:, 20])
    assert slope[active] == pytest.approx(penalty * np.sign(weights[active, 20]), 0.01)


def test_lasso_rarely_recovers_exact_support():
    def compute_exact_share(rng):
        X, y, truth = sparse_study(rng, 80, 0.6, 1.0)
        alphas = run_section(3)["penalties"] / 80
        path = lasso_path(X, y, alphas=alphas, max_iter=20_000)[1]
        return np.all((path.T != 0) == (truth != 0), axis=1).mean()

    assert_mean_below([compute_exact_share(rng) for rng in spawn_generators(60)], 0.1)


def test_tuned_lasso_selects_irrelevant_features_and_has_lower_error():
    irrelevant, gain = [], []
    for rng in spawn_generators(40):
        X, y, truth = sparse_study(rng, 80, 0.6, 1.0)
        X_new, y_new, _ = sparse_study(rng, 1000, 0.6, 1.0)
        tuned = LassoCV(cv=5, max_iter=20_000).fit(X, y)
        alphas, path, _ = lasso_path(X, y, alphas=tuned.alphas_, max_iter=20_000)
        strict = Lasso(alphas[~path[truth == 0].any(axis=0)].min()).fit(X, y)
        irrelevant.append(np.count_nonzero(tuned.coef_[truth == 0]))
        gain.append(tuned.score(X_new, y_new) - strict.score(X_new, y_new))
    assert_mean_above(irrelevant, 5)
    assert_mean_above(gain, 0)


def test_lasso_drops_correlated_features_only_if_nearly_collinear():
    def count_selected(name, correlation):
        model = run_section(3)["models"][name]
        studies = (
            correlated_study(rng, 80, correlation) for rng in spawn_generators(200)
        )
        return [np.sum(np.abs(model.fit(*study).coef_) > 1e-8) for study in studies]

    assert_mean_above(count_selected("lasso", 0.9), 4)
    assert_mean_below(count_selected("lasso", 0.999), 2)
    assert_mean_above(count_selected("elastic net", 0.999), 4.5)


def test_lasso_drops_more_correlated_features_at_low_power():
    def count_selected(rng, n, extra_noise=0):
        X, y = correlated_study(rng, n, 0.9)
        y += extra_noise * rng.standard_normal(n)
        return np.count_nonzero(run_section(3)["models"]["lasso"].fit(X, y).coef_)

    assert_mean_below([count_selected(rng, 20) for rng in spawn_generators(100)], 4)
    assert_mean_below(
        [count_selected(rng, 80, extra_noise=2) for rng in spawn_generators(100)], 4
    )


def test_small_ridge_penalty_raises_error_only_when_p_is_near_n():
    """Chapter 38 says so, for voxels that share ten sources."""

    def compute_small_penalty_loss(rng, voxels):
        sources = rng.standard_normal((260, 10))
        X = sources @ rng.normal(0, 0.2, (10, voxels))
        X += rng.standard_normal(X.shape)
        y = sources[:, 0] + rng.standard_normal(260)
        models = [Ridge(alpha).fit(X[:60], y[:60]) for alpha in (1e-3, 1e2, 1e3, 1e4)]
        scores = [model.score(X[60:], y[60:]) for model in models]
        return max(scores) - scores[0]

    assert (
        min(compute_small_penalty_loss(rng, 60) for rng in spawn_generators(20)) > 0.5
    )
    wide = [compute_small_penalty_loss(rng, 2000) for rng in spawn_generators(20)]
    assert_mean_below(wide, 0.05)


def test_feature_selection_inflates_accuracy_only_outside_folds():
    analyses = run_section(4)["select_then_split"], run_section(4)["split_then_select"]

    def run_both_analyses(rng, seed):
        X, y = noise_study(rng, 50, 2000)
        folds = StratifiedKFold(10, shuffle=True, random_state=seed)
        return [analysis(X, y, folds) for analysis in analyses]

    studies = [
        run_both_analyses(rng, seed) for seed, rng in enumerate(spawn_generators(250))
    ]
    all_rows, in_fold = np.transpose(studies)
    assert_mean_above(all_rows, 0.85)
    assert_mean_is(in_fold, 0.5)


def test_pipeline_matches_explicit_loop():
    lab = run_section(4)
    for seed, rng in enumerate(spawn_generators(10)):
        X, y = noise_study(rng, 50, 2000)
        folds = StratifiedKFold(10, shuffle=True, random_state=seed)
        predicted = np.sign(cross_val_predict(lab["model"], X, y, cv=folds))
        assert np.mean(predicted == y) == lab["split_then_select"](X, y, folds)


@pytest.mark.parametrize("base_rate", [0.5, 0.05, 0.01])
def test_base_rate_changes_precision_but_not_auc(base_rate):
    studies = [
        run_section(5)["simulate_screening"](rng, base_rate)
        for rng in spawn_generators(20)
    ]
    auc, precision = np.transpose(studies)
    assert_mean_is(auc, 0.8556, rounding=0.00005)
    # The threshold lies 0.75 SD from each group's mean, and Φ(0.75) = 0.7734.
    true_positive_fraction, false_positive_fraction = (
        base_rate * 0.7734,
        (1 - base_rate) * (1 - 0.7734),
    )
    assert_mean_is(
        precision,
        true_positive_fraction / (true_positive_fraction + false_positive_fraction),
        rounding=0.0001,
    )


def test_confusion_matrix_matches_scikit_learn():
    lab = run_section(5)
    cells = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
    matrix = confusion_matrix(lab["is_patient"], lab["flagged"])
    assert [lab[name] for name in cells] == list(matrix.ravel())
