"""Default folds and scores follow the declared design, and noise scores at chance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.svm import SVC

from fmrilabs import evaluate
from monte_carlo import assert_mean_below, assert_mean_is

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def make_noise(row_count, width=5, seed=0):
    return np.random.default_rng(seed).standard_normal((row_count, width))


def make_sites(seed, prevalences=(0.2, 0.35, 0.5, 0.65, 0.8), size=20, width=100):
    site = np.arange(len(prevalences)).repeat(size)
    y = np.arange(len(site)) % size < size * np.take(prevalences, site)
    X = (
        make_noise(len(site), width, seed)
        + make_noise(len(prevalences), width, [seed, 1])[site]
    )
    return X, y, site


@seeded
@given(
    st.lists(st.integers(1, 6), min_size=2, max_size=14),
    st.integers(2, 3),
    st.sampled_from(["auto", 2, 4]),
    st.integers(0, 99),
)
def test_balanced_classes_stay_balanced_in_training_sets(sizes, class_count, cv, seed):
    groups = np.repeat(np.arange(class_count * len(sizes)), sizes * class_count)
    y = groups // len(sizes)
    result = evaluate(
        SVC(), make_noise(len(y)), y, groups=groups, cv=cv, random_state=seed
    )
    assert all(np.ptp(np.bincount(y[train])) == 0 for train, _ in result.splits)


def test_balanced_24_subject_score_matches_four_fold_score():
    y = np.arange(24) % 2
    studies = [make_noise(24, 1000, seed) for seed in range(200)]
    for X in studies:
        X[y == 1, :300] += 0.2
    assert_mean_is([evaluate(SVC(), X, y).score for X in studies], 0.63, 0.01)


@pytest.mark.parametrize("roles", [["groups"], ["strata"], ["groups", "strata"]])
@pytest.mark.parametrize("size", [6, 20])
def test_site_prevalence_does_not_inflate_null_score(roles, size):
    results = []
    for seed in range(100):
        X, y, site = make_sites(seed, size=size)
        design, scoring = dict.fromkeys(roles, site), ["balanced_accuracy", "roc_auc"]
        results.append(
            evaluate(RidgeClassifier(), X, y, scoring=scoring, **design).scores
        )
    for name in scoring:
        assert_mean_is([scores[name] for scores in results], 0.5)


def test_r2_does_not_reward_grand_mean_prediction():
    site, results = np.arange(3).repeat(30), []
    for seed in range(30):
        age = 3 * site + make_noise(90, 1, [seed, 1])[:, 0]
        age = (age - age.mean()) / age.std()
        result = evaluate(KernelRidge(), make_noise(90, 500, seed), age, groups=site)
        assert result.score == pytest.approx(r2_score(age, result.predictions))
        results.append(result.score)
    assert_mean_below(results, 0)


@pytest.mark.parametrize("stratified", [False, True])
def test_single_class_site_is_excluded_from_score(stratified):
    X, y, site = make_sites(0, prevalences=(0, 0.5, 0.5, 0.3))
    design = {"groups": site, "strata": site if stratified else None}
    for scoring in ("balanced_accuracy", "roc_auc"):
        result = evaluate(SVC(), X + y[:, None], y, scoring=scoring, **design)
        lacks_class = [not y[test].any() for _, test in result.splits]
        assert np.isnan(result.fold_scores).tolist() == lacks_class
        # With strata the weights are n1 * n0 / (n1 + n0).
        weights = [
            np.var(y[test]) if stratified else y[test].any()
            for _, test in result.splits
        ]
        expected = np.average(np.nan_to_num(result.fold_scores), weights=weights)
        assert result.score == pytest.approx(expected)
        assert "leaves out 20 of 80" in result.notes[0]


def test_strata_are_split_across_folds_and_averaged():
    X, y, site = make_sites(0, prevalences=(0.25, 0.5, 0.75))
    result = evaluate(SVC(), X + 0.3 * y[:, None], y, strata=site)
    for _, test in result.splits:
        assert np.bincount(site[test], y[test]).tolist() == [1, 2, 3]
    hits = [(y[site == s], result.predictions[site == s]) for s in range(3)]
    each = [balanced_accuracy_score(*pair) for pair in hits]
    assert result.by(site)["balanced_accuracy"].tolist() == pytest.approx(each)
    assert result.score == pytest.approx(np.average(each, weights=[3, 4, 3]))


@seeded
@given(
    st.lists(st.integers(2, 30), min_size=2, max_size=8),
    st.integers(1, 3),
    st.integers(0, 99),
)
def test_stratum_fold_count_is_quarter_of_group_count(sizes, repeats, seed):
    site = np.repeat(np.arange(len(sizes)), sizes)
    options = {"strata": site, "repeats": repeats, "random_state": seed}
    result = evaluate(
        Ridge(), make_noise(len(site)), np.cos(range(len(site))), **options
    )
    fold_counts = result.table.groupby("stratum")["fold"].nunique()
    assert (
        fold_counts.tolist() == (repeats * np.clip(np.array(sizes) // 4, 1, 5)).tolist()
    )
    assert result.table["row"].value_counts().unique().tolist() == [repeats]


@seeded
@given(st.integers(11, 40), st.integers(11, 40), st.integers(0, 99))
def test_every_repeat_is_stratified(patient_count, control_count, seed):
    y = np.arange(patient_count + control_count) < patient_count
    result = evaluate(
        RidgeClassifier(), make_noise(len(y)), y, repeats=3, random_state=seed
    )
    assert len(result.splits) == 15
    for train, _ in result.splits:
        assert y[train].mean() == pytest.approx(y.mean(), abs=0.05)
        assert patient_count != control_count or y[train].mean() == 0.5


def test_matched_sets_do_not_degrade_small_study_score():
    y, differences = np.arange(24) % 2, []
    for seed in range(60):
        X = make_noise(24, 1000, seed)
        X[y == 1, :300] += 0.2
        independent = [evaluate(SVC(), X, y, random_state=i).score for i in range(3)]
        differences.append(
            evaluate(SVC(), X, y, repeats=3).score - np.mean(independent)
        )
    assert_mean_is(differences, 0)


def test_site_groups_and_strata_use_leave_one_site_out():
    X, y, site = make_sites(0, prevalences=[0.5] * 8)
    result = evaluate(SVC(), X, y, groups=site, strata=site)
    assert sorted(np.unique(site[t]).item() for _, t in result.splits) == [*range(8)]


def test_unequal_groups_yield_distinct_partitions():
    groups = np.repeat(np.arange(12), 2 ** (np.arange(12) // 2) + np.arange(12))
    X, y = make_noise(len(groups)), groups % 2
    partitions = {
        frozenset(test.tobytes() for _, test in result.splits)
        for seed in range(20)
        for result in [evaluate(SVC(), X, y, groups=groups, random_state=seed)]
    }
    assert len(partitions) >= 15


def test_repeats_reshuffle_folds_without_splitting_groups():
    groups = np.arange(60) // 3
    result = evaluate(SVC(), make_noise(60), groups % 2, groups=groups, repeats=4)
    assert len({test.tobytes() for _, test in result.splits}) == 20
    assert result.table["row"].value_counts().unique().tolist() == [4]
    assert all(not set(groups[a]) & set(groups[b]) for a, b in result.splits)


def test_four_runs_yield_four_folds():
    runs, y = np.arange(24) // 6, np.arange(24) % 2
    result = evaluate(SVC(), make_noise(24), y, groups=runs, param_grid={"C": [1, 2]})
    assert len(result.splits) == 4


def test_rare_class_occurs_in_every_training_set():
    runs, y = np.arange(60) // 6, np.arange(60) % 2
    y[[0, 30]] = 2
    for seed in range(20):
        result = evaluate(SVC(), make_noise(60), y, groups=runs, random_state=seed)
        assert all(2 in y[train] for train, _ in result.splits)


def test_blocks_without_groups_are_not_split():
    blocks = np.arange(40) // 4
    result = evaluate(SVC(), make_noise(40), blocks % 2, blocks=blocks)
    assert all(not set(blocks[a]) & set(blocks[b]) for a, b in result.splits)
