"""Scores within strata equal their formulas, and one-class scores follow pos_label."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from fmrilabs import compare, evaluate, permutation_test
from monte_carlo import assert_mean_is

seeded = settings(max_examples=12, derandomize=True, deadline=None, database=None)
site_sizes = st.lists(st.integers(2, 40), min_size=3, max_size=6).filter(
    lambda sizes: sum(sizes) > 50
)


def make_sites(sizes, class_count, seed):
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.standard_normal((len(site), 4)) + rng.standard_normal((len(sizes), 4))[site]
    y = X[:, 0] + rng.standard_normal(len(site))
    if class_count:
        y = y.argsort().argsort() * class_count // len(y)
    return X.round(1), y, site


@seeded
@given(site_sizes, st.integers(1, 2), st.integers(0, 99))
def test_r2_and_r_are_cell_centered_and_errors_are_not(sizes, repeats, seed):
    X, y, site = make_sites(sizes, 0, seed)
    names = ["r2", "r", "explained_variance", "neg_mean_absolute_error"]
    result = evaluate(Ridge(), X, y, strata=site, scoring=names, repeats=repeats)
    table, columns = result.table, ["truth", "prediction"]
    means = table.groupby(["stratum", "fold"])[columns].transform("mean")
    truth, prediction = (table[columns] - means).to_numpy().T
    r2 = metrics.r2_score(truth, prediction)
    error = metrics.mean_absolute_error(table.truth, table.prediction)
    expected = [r2, np.corrcoef(truth, prediction)[0, 1], r2, -error]
    assert list(result.scores.values()) == pytest.approx(expected)
    assert "within-stratum R²" in repr(result)


@seeded
@given(site_sizes, st.integers(0, 99))
def test_auc_and_average_precision_use_mantel_haenszel_weights(sizes, seed):
    X, y, site = make_sites(sizes, 2, seed)
    functions = {
        "roc_auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
    }
    # One rounded feature gives tied decision values.
    result = evaluate(RidgeClassifier(), X[:, :1], y, strata=site, scoring=[*functions])
    cells = [cell for _, cell in result.table.groupby(["stratum", "fold"])]
    cells = [cell for cell in cells if cell.truth.nunique() == 2]
    weights = [sum(cell.truth) * sum(1 - cell.truth) / len(cell) for cell in cells]
    for name, function in functions.items():
        scores = [function(cell.truth, cell.decision) for cell in cells]
        assert result.scores[name] == pytest.approx(np.average(scores, weights=weights))


@seeded
@given(site_sizes, st.integers(2, 4), st.integers(0, 99))
def test_balanced_accuracy_averages_over_ordered_pairs(sizes, class_count, seed):
    X, y, site = make_sites(sizes, class_count, seed)
    names = ["balanced_accuracy", "recall_macro"]
    result = evaluate(RidgeClassifier(), X, y, strata=site, scoring=names)
    pair_means = []
    for c, d in permutations(range(class_count), 2):
        differences, weights = [], []
        for _, cell in result.table.groupby(["stratum", "fold"]):
            first, second = (cell.prediction[cell.truth == k] == c for k in (c, d))
            if len(first) and len(second):
                differences.append(first.mean() - second.mean())
                weights.append(len(first) * len(second) / (len(first) + len(second)))
        assume(weights)
        pair_means.append(np.average(differences, weights=weights))
    expected = 1 / class_count + (class_count - 1) / class_count * np.mean(pair_means)
    assert list(result.scores.values()) == pytest.approx([expected] * 2)
    assert result.chance["balanced_accuracy"] == pytest.approx(1 / class_count)


@pytest.mark.parametrize(
    ("sizes", "spreads"),
    [
        ([5] * 40, [1] * 40),
        ([7] * 30, [1] * 30),
        ([160, 10, 10, 10, 10], [1] * 5),
        ([50] * 4, [1, 1, 1, 0.05]),
        ([100, 100, 2], [1] * 3),
    ],
)
def test_within_stratum_r2_is_unbiased(sizes, spreads):
    site, biases = np.repeat(np.arange(len(sizes)), sizes), []
    variance = np.average(np.square(spreads), weights=sizes)
    for rng in map(np.random.default_rng, range(40)):
        y = site % 3 + np.take(spreads, site) * rng.standard_normal(len(site))
        X = y[:, None] + 1.2 * rng.standard_normal((len(site), 1))
        result = evaluate(Ridge(), X, y, strata=site)
        slopes = np.ravel([model.coef_ for model in result.fold_models])
        true_r2 = 1 - np.mean((1 - slopes) ** 2 + 1.44 * slopes**2 / variance)
        biases.append(result.score - true_r2)
    assert_mean_is(biases, 0, rounding=0.01)


@pytest.mark.parametrize("holds_out_sites", [False, True])
def test_repeated_measures_do_not_bias_r2_or_r(holds_out_sites):
    person, scores = np.arange(800) // 4, []
    site = person // (5 if holds_out_sites else 20)
    design = (
        {"groups": site, "blocks": person} if holds_out_sites else {"groups": person}
    )
    for rng in map(np.random.default_rng, range(30)):
        y = rng.standard_normal(200)[person]
        X = (y + rng.standard_normal(800))[:, None]
        result = evaluate(
            Ridge(), X, y, strata=site, scoring=["r2", "r"], cv=5, **design
        )
        scores.append(list(result.scores.values()))
    assert np.mean(scores, axis=0) == pytest.approx([0.5, 0.5**0.5], abs=0.02)


def test_single_subject_cells_have_undefined_r2():
    person = np.arange(60) // 2
    age = 3.0 * person + np.arange(60) % 2
    X = np.c_[age + np.cos(age), np.sin(age)]
    with pytest.raises(ValueError, match=r"among the groups .* larger folds"):
        evaluate(
            Ridge(), X, age, groups=person, strata=person % 3, cv=LeaveOneGroupOut()
        )


def test_held_out_narrow_range_sites_have_zero_null_r():
    rng, site = np.random.default_rng(0), np.arange(200) // 25
    age = 8 * site + np.sort(rng.standard_normal((8, 25))).ravel()
    X = age[:, None] + 2 * rng.standard_normal((200, 5))
    test = permutation_test(Ridge(), X, age, groups=site, strata=site, scoring="r")
    assert_mean_is(test.null_scores, 0)
    assert (test.score > 0.6, test.pvalue) == (True, 0.001)


def test_significant_score_below_chance_adds_note():
    rng, site = np.random.default_rng(0), np.arange(200) // 25
    age = 8 * site + rng.standard_normal(200)
    X = age[:, None] + 4 * rng.standard_normal((200, 3))
    test = permutation_test(Ridge(), X, age, strata=site, n_permutations=99)
    assert (test.score < 0, test.pvalue) == (True, 0.01)
    assert "beats permuted labels, but not chance" in test.notes[0]


@pytest.mark.parametrize("name", ["average_precision", "f1", "accuracy"])
def test_unequal_sites_do_not_inflate_null_score(name):
    site, excesses = np.arange(120) // 6, []
    for rng in map(np.random.default_rng, range(40)):
        y = rng.random(120) < np.linspace(0.2, 0.8, 20)[site]
        X = rng.standard_normal((120, 20)) + 9 * np.eye(20)[site]
        result = evaluate(RidgeClassifier(), X, y, strata=site, scoring=name)
        excesses.append(result.score - result.chance[name])
    assert np.mean(excesses) < 0.02


X, y, _ = make_sites([60], 2, 0)
ONE_CLASS_SCORES = {
    "sensitivity": metrics.recall_score,
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
    "jaccard": metrics.jaccard_score,
}


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
@pytest.mark.parametrize("labels", [(1, 2), ("AD", "CN"), (0, 1), (-1, 1)])
@pytest.mark.parametrize("positive_index", [0, 1])
def test_scores_and_table_use_pos_label(model, labels, positive_index):
    pos_label, negative = labels[positive_index], labels[1 - positive_index]
    f2 = metrics.make_scorer(metrics.fbeta_score, beta=2)
    names = ["roc_auc", "average_precision", "specificity", "neg_log_loss", f2]
    options = {"scoring": [*names, *ONE_CLASS_SCORES], "cv": StratifiedKFold(2)}
    result = evaluate(model, X, np.take(labels, y), pos_label=pos_label, **options)
    table = result.table
    for name, function in ONE_CLASS_SCORES.items():
        expected = function(table.truth, table.prediction, pos_label=pos_label)
        assert result.scores[name] == pytest.approx(expected)
    specificity = metrics.recall_score(
        table.truth, table.prediction, pos_label=negative
    )
    assert result.scores["specificity"] == pytest.approx(specificity)
    folds = [fold for _, fold in table.groupby("fold")]
    for column in {"decision", "probability"} & set(table):
        pairs = [(fold.truth == pos_label, fold[column]) for fold in folds]
        for name in names[:2]:
            scores = [getattr(metrics, f"{name}_score")(*pair) for pair in pairs]
            assert result.scores[name] == pytest.approx(np.mean(scores))
    f2_scores = [
        metrics.fbeta_score(fold.truth, fold.prediction, beta=2, pos_label=pos_label)
        for fold in folds
    ]
    assert result.scores["fbeta_score()"] == pytest.approx(np.mean(f2_scores))
    # repr computes each score's interval, so it is called on a result with one score.
    options = {"cv": result.splits, "pos_label": pos_label}
    printed = repr(evaluate(model, X, np.take(labels, y), **options))
    assert f"{result.scores['sensitivity']:.3f} (sensitivity)" in printed


@pytest.mark.parametrize("labels", [(1, 2), ("AD", "CN"), (-1, 1)])
@pytest.mark.parametrize(
    "scoring",
    [
        *ONE_CLASS_SCORES,
        "specificity",
        "average_precision",
        "positive_likelihood_ratio",
        metrics.make_scorer(metrics.fbeta_score, beta=2),
    ],
)
def test_single_class_metric_requires_pos_label(labels, scoring):
    with pytest.raises(ValueError, match=f"Pass pos_label={labels[0]!r} or"):
        evaluate(GaussianNB(), X, np.take(labels, y), scoring=scoring)


def test_table_auc_matches_result_without_pos_label():
    result = evaluate(LogisticRegression(), X, y + 1, scoring="roc_auc")
    actual = metrics.roc_auc_score(result.table.truth, result.table.decision)
    assert actual == pytest.approx(result.score, abs=0.05)
    assert "sensitivity" not in repr(result)


def test_invalid_pos_label_raises_error():
    with pytest.raises(ValueError, match=r"'1' is not one of the classes \[0, 1\]"):
        evaluate(GaussianNB(), X, y, pos_label="1")
    for model in (Ridge(), GaussianNB()):
        with pytest.raises(ValueError, match="requires a classifier and two classes"):
            evaluate(model, X, np.arange(60) % 3, pos_label=1)
    results = [evaluate(GaussianNB(), X, y, scoring="f1", pos_label=k) for k in (0, 1)]
    with pytest.raises(ValueError, match="differ in their pos_label"):
        compare(*results)
