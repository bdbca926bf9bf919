"""Lab 39b's lessons, on more studies and other seeds than the lab's own."""

from functools import partial

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import precision_recall_fscore_support
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fmrilabs import evaluate
from fmrilabs.confounds import ConfoundRegressor
from fmrilabs.simulate.leaks import confounded
from fmrilabs.simulate.repeats import repeat
from lab_code import load_cells
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is

SEED = 2718
FAMILY_CELLS = "families-settings families-one-study families-study"
TIME_CELLS = "time-settings time-folds time-study"
SITE_CELLS = "sites-settings sites-scoring sites-study sites-transfer"
CONFOUND_CELLS = "confounds-settings confounds-study confounds-residual"
PREPROCESSING_CELLS = (
    "preprocessing-settings preprocessing-study wide-settings wide-study "
    "selection-study"
)
IMBALANCE_CELLS = (
    "imbalance-settings imbalance-models imbalance-study imbalance-matrix "
    "imbalance-metrics"
)

load = partial(load_cells, "39b")


def test_leak_grows_with_twin_similarity_except_in_family_folds():
    previous = 0
    for similarity in 0.25, 0.5, 0.8:
        r = repeat(load(FAMILY_CELLS, similarity=similarity).run_twin_study, 100, SEED)
        assert_mean_above(r["random folds"], previous)
        previous = r["random folds"].mean()
        assert_mean_is(r["family folds"], 0)


def test_temporal_leak_decreases_with_blocks_and_is_zero_with_buffer():
    r = repeat(load(TIME_CELLS).run_series_study, 60, SEED)
    assert_mean_above(r["random folds"] - r["blocks"], 0.2)
    assert_mean_above(r["blocks"], 0.25)
    assert_mean_below(r["buffered blocks"], 0.05)


def test_site_confound_is_removed_by_stratified_scoring_not_by_split():
    accuracy = repeat(load(SITE_CELLS).run_site_study, 80, SEED)
    assert_mean_above(accuracy["random folds, pooled"], 0.65)
    assert_mean_below(accuracy["new site, pooled"], 0.47)
    assert_mean_is(accuracy["random folds, within site"], 0.5, rounding=0.01)
    assert_mean_is(accuracy["new site, within site"], 0.5)


@pytest.mark.parametrize("slider", ["site_shift", "imbalance"])
def test_site_confound_needs_both_a_shift_and_an_imbalance(slider):
    accuracy = repeat(load(SITE_CELLS, **{slider: 0}).run_site_study, 30, SEED)
    assert_mean_below(accuracy["random folds, pooled"], 0.53)


def test_effect_transfers_to_new_site_only_if_shared():
    accuracy = repeat(load(SITE_CELLS).run_transfer_study, 60, SEED)
    assert_mean_above(accuracy["shared effect, known sites"], 0.7)
    assert_mean_above(accuracy["shared effect, new site"], 0.7)
    assert_mean_above(accuracy["local effect, known sites"], 0.58)
    assert_mean_is(accuracy["local effect, new site"], 0.5)


def test_motion_confound_passes_both_checks_only_with_measurement_error():
    run_study = load(CONFOUND_CELLS).run_noisy_measure_study
    noisy = repeat(run_study, 60, SEED)
    assert_mean_above(noisy["images"] - noisy["measured motion alone"], 0.02)
    assert_mean_above(noisy["after removal"], 0.57)
    exact = repeat(partial(run_study, reliability=1), 60, SEED)
    assert_mean_below(exact["images"] - exact["measured motion alone"], 0.01)
    assert_mean_is(exact["after removal"], 0.5)


def test_weak_real_effect_can_fail_both_checks():
    lab = load(CONFOUND_CELLS, confounded=partial(confounded, effect=1))
    accuracy = repeat(partial(lab.run_noisy_measure_study, reliability=1), 40, SEED)
    fails_first = accuracy["images"] <= accuracy["measured motion alone"]
    # A single study of 100 people needs about 0.6 to be significant.
    fails_second = accuracy["after removal"] < 0.6
    assert_mean_above(fails_first & fails_second, 0.1)


def test_nonlinear_model_decodes_confound_after_linear_removal():
    def run_study(rng):
        X, y, motion = confounded(rng, 100, 20, correlation=0.8)
        X += np.exp(motion)[:, None] * rng.standard_normal(X.shape)
        model = make_pipeline(ConfoundRegressor(columns=0), SVC())
        return {"score": evaluate(model, np.column_stack([motion, X]), y).score}

    assert_mean_above(repeat(run_study, 10, SEED)["score"], 0.6)


def test_confound_regression_on_all_rows_is_below_chance():
    accuracy = repeat(load(CONFOUND_CELLS).run_confound_study, 40, SEED)
    assert_mean_above(accuracy["not removed"], 0.6)
    assert_mean_is(accuracy["in each fold"], 0.5)
    assert_mean_below(accuracy["on all rows"], 0.45)


def test_confound_regression_on_all_rows_masks_true_effect():
    run_study = partial(load(CONFOUND_CELLS).run_confound_study, effect=5)
    accuracy = repeat(run_study, 120, SEED)
    assert_mean_below(accuracy["on all rows"], 0.58)
    assert_mean_above(accuracy["in each fold"], 0.68)
    assert_mean_above(accuracy["not removed"] - accuracy["in each fold"], 0)


def test_oversampling_leaks_only_before_the_split():
    lab = load("oversampling-settings oversampling-study")
    accuracy = repeat(lab.run_oversampling_study, 80, SEED)
    assert_mean_above(accuracy["before the split"], 0.75)
    assert_mean_is(accuracy["after the split"], 0.5)


def test_scaling_and_pca_bias_is_small_in_low_dimensions():
    gains = repeat(load(PREPROCESSING_CELLS).run_preprocessing_study, 80, SEED)
    for name, limit in ("z-scoring", 0.7), ("PCA", 3):
        assert_mean_below(gains[name], limit)
        assert_mean_above(gains[name], -limit)


def test_high_dimensional_pca_leak_inflates_score_only_with_signal():
    run_study = load(PREPROCESSING_CELLS).run_wide_study
    leaky, in_fold, new = repeat(run_study, 25, SEED).values()
    assert_mean_above(leaky - 1.7 * new, 0)
    assert_mean_below(in_fold - new, 0)
    assert_mean_above(in_fold - new, -0.15)
    null_scores = repeat(partial(run_study, strength=0), 15, SEED)
    assert_mean_below(null_scores["components from all rows"], 0)


def test_high_dimensional_pca_scores_shrink_out_of_sample():
    rng = np.random.default_rng(SEED)
    signal = np.outer(rng.standard_normal(360), rng.normal(0, 0.08, 2000))
    images = signal + rng.standard_normal((360, 2000))
    scores = PCA(1, svd_solver="full").fit(images[:60]).transform(images)
    assert scores[60:].std() < 0.6 * scores[:60].std()


def test_class_imbalance_gives_high_accuracy_and_low_sensitivity():
    lab = load(IMBALANCE_CELLS)

    def run_study(rng):
        y, risks = lab.run_screening_study(rng)
        scores = {}
        for model, risk in risks.items():
            metrics = lab.compute_metrics(y, risk) | {"risk": risk.mean()}
            scores |= {f"{model} {name}": value for name, value in metrics.items()}
        return scores

    scores = repeat(run_study, 20, SEED)
    assert_mean_above(scores["unweighted accuracy"], 0.89)
    assert_mean_below(scores["unweighted accuracy"] - scores["baseline accuracy"], 0.02)
    assert_mean_below(scores["unweighted sensitivity"], 0.25)
    assert_mean_below(scores["unweighted balanced accuracy"], 0.62)
    assert_mean_above(scores["unweighted AUC"], 0.78)
    assert_mean_above(scores["weighted sensitivity"], 0.65)
    precision_change = scores["weighted precision"] - scores["unweighted precision"]
    assert_mean_below(precision_change, -0.2)
    assert_mean_below(np.abs(scores["weighted AUC"] - scores["unweighted AUC"]), 0.01)
    assert_mean_is(scores["unweighted risk"], 0.1, rounding=0.002)
    assert_mean_above(scores["weighted risk"], 0.3)


def test_confusion_matrix_metrics_match_scikit_learn():
    lab = load(IMBALANCE_CELLS)
    y, risks = lab.run_screening_study(np.random.default_rng(0))
    risk = risks["weighted"]
    precision, recall, f1, _ = precision_recall_fscore_support(
        y, risk > 0.5, average=None
    )
    metrics = lab.compute_metrics(y, risk)
    names = "NPV", "precision", "specificity", "sensitivity", "F1"
    actual = [metrics[name] for name in names]
    np.testing.assert_allclose(actual, [*precision, *recall, f1[1]])
