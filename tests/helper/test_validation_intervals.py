"""The interval equals its published formula, and covers the fold models' true score."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from fmrilabs import compare, evaluate
from fmrilabs.timeseries import BufferedKFold
from populations import (
    LAYOUTS,
    SCORES,
    SIGNALS,
    Population,
    simulate_comparisons,
    simulate_coverage,
    simulate_small_site_coverage,
)

SIGNS = np.array([-1, 1])


def make_study(task, person_count=30):
    population = Population(task, "weak", "several, label within")
    return population, *population.draw_sample(np.random.default_rng(0), person_count)


def compute_margin(table, statistic):
    """t, and the jackknife's standard error with its variance doubled."""
    values = [statistic(table[table.group != group]) for group in set(table.group)]
    error = np.sqrt(2 * (len(values) - 1) * np.var(values))
    return stats.t.ppf(0.975, len(values) - 1), error


def test_r2_interval_uses_log_and_r_uses_fisher_z():
    population, *sample = make_study("numbers")
    result = population.evaluate(*sample)

    def compute_log_error(table):
        return np.log(1 - r2_score(table.truth, table.prediction))

    def compute_z(table):
        folds = [fold for _, fold in table.groupby("fold")]
        return np.arctanh(np.mean([f.truth.corr(f.prediction) for f in folds]))

    table = result.table
    margin = np.prod(compute_margin(table, compute_log_error))
    expected = 1 - np.exp(compute_log_error(table) - SIGNS * margin)
    assert result.intervals["r2"] == pytest.approx(expected)
    margin = np.prod(compute_margin(table, compute_z))
    assert result.intervals["r"] == pytest.approx(
        np.tanh(compute_z(table) + SIGNS * margin)
    )


def test_proportion_uses_wilson_interval_on_effective_size():
    population, *sample = make_study("two classes")
    result = population.evaluate(*sample)
    t, error = compute_margin(result.table, lambda t: np.mean(t.truth == t.prediction))
    size = result.score * (1 - result.score) / error**2
    assert size < 120
    for limit in result.interval:  # Wilson's limits solve the score equation.
        assert abs(result.score - limit) == pytest.approx(
            t * np.sqrt(limit * (1 - limit) / size)
        )


@pytest.mark.parametrize("task", SCORES)
@pytest.mark.parametrize("person_count", [70, 450])
def test_interval_is_invariant_to_row_order(task, person_count):
    _, X, y, person = make_study(task, person_count)
    model = Ridge() if task == "numbers" else RidgeClassifier()
    intervals = []
    for rows in (np.arange(len(y)), np.random.default_rng(0).permutation(len(y))):
        design = {"groups": person[rows], "strata": person[rows] % 3}
        options = {"cv": PredefinedSplit(person[rows] % 5), "scoring": SCORES[task]}
        result = evaluate(model, X[rows], y[rows], **design, **options)
        other = evaluate(model, X[rows, :9], y[rows], **design, **options)
        intervals.append([*result.intervals.values(), compare(result, other).interval])
    np.testing.assert_allclose(*intervals)


@pytest.mark.parametrize("image_count", [1, 5])
@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_perfect_score_has_wilson_lower_limit(scoring, image_count):
    person = np.arange(10).repeat(image_count)
    X = np.cos(np.arange(len(person)))[:, None] + 9 * (person % 2)[:, None]
    result = evaluate(RidgeClassifier(), X, person % 2, groups=person, scoring=scoring)
    assert result.interval == pytest.approx([10 / (10 + stats.t.ppf(0.975, 9) ** 2), 1])


def test_rare_class_limits_effective_size():
    y = np.arange(80) < 10
    X = np.cos(np.arange(80))[:, None] + 9 * y[:, None]
    names = ["sensitivity", "specificity", "balanced_accuracy", "roc_auc", "accuracy"]
    intervals = evaluate(RidgeClassifier(), X, y, scoring=names).intervals.values()
    sizes = np.array([10, 70, 35, 35, 80])
    expected = sizes / (sizes + stats.t.ppf(0.975, 79) ** 2)
    assert [low for low, _ in intervals] == pytest.approx(expected)


@pytest.mark.parametrize("group_count", [2, 3, 4])
@pytest.mark.parametrize("scoring", ["r2", "d2_absolute_error_score"])
def test_interval_format_handles_extreme_limits(group_count, scoring):
    groups = np.arange(48) % group_count
    for rng in map(np.random.default_rng, range(5)):
        X = rng.standard_normal((48, 3))
        y = X[:, 0] * 3.0**groups + rng.standard_normal(48)
        result = evaluate(Ridge(), X, y, groups=groups, scoring=scoring)
        [interval] = re.findall(r"interval ([^)]*)", repr(result))
        assert not re.search(r"\d{3}\.|inf|e\+", interval)
        assert (interval == "unbounded") == (group_count == 2)


def test_unscored_rows_do_not_narrow_interval():
    site = np.repeat([0, 1, 2], [10, 100, 100])
    y = np.where(site == 0, np.arange(210) % 2, site - 1)
    X = np.cos(np.arange(210))[:, None] + 9 * y[:, None]
    low, _ = evaluate(RidgeClassifier(), X, y, strata=site).interval
    assert low == pytest.approx(10 / (10 + stats.t.ppf(0.975, 9) ** 2))


@pytest.mark.parametrize("cv", [BufferedKFold(gap=20), TimeSeriesSplit(gap=20)])
def test_time_series_jackknife_deletes_folds(cv):
    covered_count = 0
    for rng in map(np.random.default_rng, range(60)):
        series = lfilter([1], [1, -0.9], rng.standard_normal((400, 6)), axis=0)
        low, high = evaluate(
            Ridge(), series[:, 1:], series[:, 0], cv=cv, scoring="r"
        ).interval
        covered_count += low < 0 < high
    assert covered_count >= stats.binom.ppf(0.01, 60, 0.95)


def test_error_jackknife_deletes_unseen_strata_whole():
    rng, site = np.random.default_rng(0), np.repeat(range(5), [20, 6, 6, 6, 6])
    X = rng.standard_normal((44, 3))
    scoring = ["neg_mean_absolute_error", "r2"]
    result = evaluate(Ridge(), X, X[:, 0] + site, strata=site, scoring=scoring)
    table = result.table
    table["group"] = table.group.where(table.stratum == 0, -table.stratum)
    t, error = compute_margin(
        table, lambda part: np.log((part.truth - part.prediction).abs().mean())
    )
    assert result.interval == pytest.approx(result.score * np.exp(-SIGNS * t * error))
    # One site's own interval is conditional on its offset, so it deletes people.
    assert np.isfinite(result.by(site, intervals=True)[f"{scoring[0]} low"]).all()


def test_error_intervals_cover_with_small_strata():
    for is_covered in simulate_small_site_coverage([6] * 5, 50).values():
        assert is_covered.sum() >= stats.binom.ppf(0.05, 50, 0.92)


def test_single_group_level_has_full_range_interval():
    population = Population("numbers", "weak", "strata")
    X, y, person = population.draw_sample(np.random.default_rng(0), 50)
    result = evaluate(Ridge(), X, y, groups=person % 5, strata=person % 5, scoring="r")
    table = result.by(person % 5, intervals=True)
    assert table[["r low", "r high"]].to_numpy().tolist() == [[-1, 1]] * 5


def test_by_returns_interval_per_level():
    population = Population("two classes", "weak", "strata")
    X, y, person = population.draw_sample(np.random.default_rng(0), 200)
    result = population.evaluate(X, y, person)
    table = result.by(person % 5, intervals=True)
    assert table.roc_auc.between(table["roc_auc low"], table["roc_auc high"]).all()
    whole = result.by(0 * person, intervals=True).filter(like="roc_auc ")
    assert tuple(whole.iloc[0]) == result.intervals["roc_auc"]


@pytest.mark.parametrize("task", SCORES)
@pytest.mark.parametrize(
    ("signal", "layout"), list(zip([*SIGNALS, "weak"], LAYOUTS, strict=True))
)
def test_interval_covers_true_score_of_fold_models(task, signal, layout):
    outcomes = simulate_coverage(Population(task, signal, layout), 40, 50)
    for is_covered, _ in outcomes.values():
        assert is_covered.sum() >= stats.binom.ppf(0.05, 50, 0.92)


@pytest.mark.parametrize("task", SCORES)
@pytest.mark.parametrize(
    ("signal", "layout"), [("none", "one image"), ("weak", "strata")]
)
def test_compare_controls_type_one_error(task, signal, layout):
    assert (
        simulate_comparisons(Population(task, signal, layout), 40, 100).mean() <= 0.07
    )
