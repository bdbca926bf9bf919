"""The attributes, output and methods of the result classes."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import (
    balanced_accuracy_score,
    f1_score,
    r2_score,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fmrilabs import audit, compare, evaluate, permutation_test


def make_cohort(seed, first=0, person_count=40):
    person = first + np.arange(2 * person_count) // 2
    noise = np.random.default_rng(seed).standard_normal((2 * person_count, 6))
    labels = np.where(person % 2, "patient", "control")
    return noise + 0.6 * (person % 2)[:, None], labels, [f"sub-{p}" for p in person]


X, y, people = make_cohort(0)
SCORE_NAMES = ["balanced_accuracy", "roc_auc"]


def run_evaluation(model=None, X=X, y=y, **options):
    options = {"groups": people, "scoring": SCORE_NAMES, **options}
    return evaluate(model or LogisticRegression(), X, y, **options)


def test_multiple_metrics_tune_on_first_and_match_single_runs():
    grid = {"gamma": [1e-4, 0.1, 3]}
    for names in (SCORE_NAMES, SCORE_NAMES[::-1]):
        result = run_evaluation(SVC(), param_grid=grid, scoring=names)
        alone = run_evaluation(SVC(), param_grid=grid, scoring=names[0])
        assert (result.score, result.best_params) == (alone.score, alone.best_params)
        assert list(result.scores) == list(result.intervals) == names
    assert run_evaluation().scores["roc_auc"] == run_evaluation(scoring="roc_auc").score


def test_table_contains_fold_model_responses():
    result = run_evaluation()
    table = result.table
    assert list(table) == ["row", "fold", "group", "truth", "prediction", "decision"]
    assert (table.group.tolist(), table.truth.tolist()) == (people, y.tolist())
    for fold, model in enumerate(result.fold_models):
        part = table[table.fold == fold]
        np.testing.assert_allclose(part.decision, model.decision_function(X[part.row]))
    assert run_evaluation(GaussianNB()).table.probability.between(0, 1).all()
    three = run_evaluation(y=np.arange(80) // 2 % 3, scoring="neg_log_loss").table
    np.testing.assert_allclose(three.filter(like="probability").sum(axis=1), 1)


def test_repr_shows_interval_chance_and_recalls():
    result = run_evaluation()
    for label in ("patient", "control"):
        recall = recall_score(y, result.predictions, pos_label=label)
        assert re.search(f"class '{label}' +recall {recall:.3f}\n", repr(result))
    assert "{:.3f} to {:.3f}), chance 0.500".format(*result.interval) in repr(result)


def test_errors_print_as_positive_numbers():
    arguments = Ridge(), X, X[:, 0] + np.cos(range(80))
    options = {"scoring": "neg_mean_absolute_error"}
    result = evaluate(*arguments, **options)
    low, high = result.interval
    assert f"  mean_absolute_error  {-result.score:.3f}" in repr(result)
    assert f"(95% interval {-high:.3f} to {-low:.3f})" in repr(result)
    test = permutation_test(*arguments, n_permutations=19, **options)
    checks = audit(*arguments, **options)
    for printed in map(repr, (result, test, test.plot().figure, checks.plot().figure)):
        assert f"{-result.score:.2f}"[:3] in printed
        assert not re.search(r"neg_|-\d", printed)
    assert f"honest{-result.score:.3f}" in repr(checks).replace(" ", "")


def test_pvalue_never_prints_as_zero():
    features = X + 9 * (y == "patient")[:, None]
    test = permutation_test(RidgeClassifier(), features, y, n_permutations=4_000)
    perfect, null_result = (
        run_evaluation(Ridge(), x, X[:, 0] * 9, scoring="r2") for x in (X, X[:, 1:])
    )
    for result in (test, compare(perfect, null_result)):
        assert re.search("p-value +< 0.001", repr(result))


def test_chance_equals_best_baseline_score():
    rare = np.arange(80) < 20
    names = ["accuracy", "f1", "average_precision", "neg_brier_score"]
    chance = run_evaluation(y=rare, X=X + 2 * rare[:, None], scoring=names).chance
    # The expected average precision of a random ranking of 4 positives in 16.
    random_ranking = 3 / 15 + 12 / (16 * 15) * np.sum(1 / np.arange(1, 17))
    assert chance.pop("average_precision") == pytest.approx(random_ranking, abs=0.02)
    assert list(chance.values()) == pytest.approx([0.75, 0.4, -0.1875])
    target = np.exp(np.cos(range(80)))
    chance = run_evaluation(
        Ridge(), y=target, scoring=["r2", "r", "neg_mean_absolute_error"]
    ).chance
    error = abs(target - np.median(target)).mean()
    assert list(chance.values()) == pytest.approx([0, 0, -error])


def test_by_scores_each_level_including_missing():
    target, sex = X[:, 0] + np.cos(range(80)), pd.Series(["F", "M", "M", None] * 20)
    result = run_evaluation(Ridge(), y=target, scoring="r2")
    table, women = result.by(sex), (sex == "F").to_numpy()
    assert table.n.tolist() == [20, 40, 20]
    expected = r2_score(target[women], result.predictions[women])
    assert table.r2["F"] == pytest.approx(expected)
    assert run_evaluation().by(y).roc_auc.isna().all()
    for message, column in {
        "80 rows, but column has shape": sex[1:],
        "written in two ways": ["Male", "male"] * 40,
        "different indexes": sex[::-1],
    }.items():
        with pytest.raises(ValueError, match=message):
            run_evaluation(X=pd.DataFrame(X)).by(column)


def test_plots_show_predictions_and_literal_labels():
    labels = np.where(y == "patient", r"$\wrong$", "<b>")
    result = run_evaluation(y=labels, repeats=2)
    matrix, curve = result.plot()
    matrix.figure.canvas.draw()
    assert sum(int(text.get_text()) for text in matrix.texts) == pytest.approx(
        80, abs=2
    )
    area = np.trapezoid(*curve.lines[0].get_data()[::-1])
    assert area == pytest.approx(result.scores["roc_auc"], abs=0.01)
    for shown in (result, result.table, result.by(labels)):
        assert "<b>" not in shown._repr_html_()
    regression = run_evaluation(Ridge(), y=X.sum(axis=1), scoring="r2")
    assert len(regression.plot().lines[0].get_xdata()) == 80
    assert len(run_evaluation(y=np.arange(80) // 2 % 3, scoring=None).plot()) == 1


@pytest.mark.parametrize("scoring", ["r2", "r", "neg_mean_absolute_error"])
def test_plotted_points_reproduce_stratified_score(scoring):
    rng, person = np.random.default_rng(0), np.arange(120) // 3
    target = person % 4 + rng.standard_normal(40)[person]
    features = target[:, None] + rng.standard_normal((120, 2))
    result = evaluate(
        Ridge(), features, target, groups=person, strata=person % 4, scoring=scoring
    )
    predicted, truth = result.plot().lines[0].get_data()
    scores = {
        "r2": 1 - np.sum((truth - predicted) ** 2) / np.sum(truth**2),
        "r": np.corrcoef(truth, predicted)[0, 1],
        "neg_mean_absolute_error": -abs(truth - predicted).mean(),
    }
    assert result.score == pytest.approx(scores[scoring])


def test_search_scores_match_grid_search():
    grid, cv = {"C": [0.01, 1]}, KFold(4)
    result = run_evaluation(SVC(), groups=None, param_grid=grid, cv=cv)
    search = GridSearchCV(SVC(), grid, cv=cv, scoring=SCORE_NAMES[0]).fit(X, y)
    np.testing.assert_allclose(
        result.search_scores, search.cv_results_["mean_test_score"]
    )


@pytest.mark.parametrize("saved", [False, True])
def test_external_cohort_uses_final_model_and_rejects_overlap(saved):
    result = pickle.loads(pickle.dumps(run_evaluation())) if saved else run_evaluation()
    X_new, y_new, new_people = make_cohort(1, first=100)
    tested, model = result.test(X_new, y_new, groups=new_people), result.final_model
    expected = [
        balanced_accuracy_score(y_new, model.predict(X_new)),
        roc_auc_score(y_new, model.decision_function(X_new)),
    ]
    assert list(tested.scores.values()) == pytest.approx(expected)
    assert tested.final_model is model
    assert tested.table.group.tolist() == new_people
    assert tested.interval[0] < tested.score < tested.interval[1]
    ungrouped = result.test(X_new, y_new)
    assert "each row counts as a new person" in ungrouped.notes[0]
    assert np.isnan(ungrouped.pvalue)

    with pytest.raises(ValueError, match="Group 'SUB-07' is also in the training"):
        result.test(X_new, y_new, groups=["SUB-07", *new_people[1:]])
    with pytest.raises(ValueError, match="Row 79 of X is an exact duplicate"):
        result.test(np.r_[X_new[1:], X[:1]].astype("f4"), y_new, groups=new_people)
    with pytest.raises(ValueError, match="'other', that is not among the classes"):
        result.test(X_new, ["other", *y_new[1:]], groups=new_people)


@pytest.mark.parametrize("features", [X, pd.DataFrame(X), X[:, :1]])
def test_pickle_excludes_x_and_includes_final_model(features):
    arguments, options = (LogisticRegression(), features, y), {"groups": people}
    result = evaluate(*arguments, **options)
    test = permutation_test(*arguments, n_permutations=1, **options)
    saved = pickle.dumps([result, test, audit(*arguments, **options)])
    assert not any(value.tobytes() in saved for value in X.ravel())
    loaded = pickle.loads(saved)[0]
    np.testing.assert_array_equal(loaded.final_model.coef_, result.final_model.coef_)
    assert (repr(loaded), len(result.fold_models)) == (repr(result), 5)
    with pytest.raises(ValueError, match="A saved result holds no X"):
        loaded.fold_models  # noqa: B018


def test_compare_detects_difference_and_returns_zero_for_self():
    signal_result, null_result = (
        run_evaluation(X=X + 2 * (y == "patient")[:, None]),
        run_evaluation(X=make_cohort(1)[0][::-1] ** 2 % 1),
    )
    comparison = compare(signal_result, null_result)
    assert comparison.difference == pytest.approx(
        signal_result.score - null_result.score
    )
    assert 0 < comparison.interval[0] < comparison.difference < comparison.interval[1]
    assert comparison.pvalue == pytest.approx(
        compare(null_result, signal_result).pvalue
    )
    assert comparison.pvalue < 0.01
    assert (
        compare(signal_result, signal_result).difference,
        compare(signal_result, signal_result).pvalue,
    ) == (0, 1)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("differ in their folds", {"random_state": 1}),
        ("differ in their folds", {"repeats": 2}),
        ("differ in their y", {"y": y[::-1]}),
        ("differ in their y", {"X": X[2:], "y": y[2:], "groups": people[2:]}),
        ("has no balanced_accuracy", {"scoring": "accuracy"}),
    ],
)
def test_compare_rejects_unpaired_results(message, options):
    with pytest.raises(ValueError, match=message):
        compare(run_evaluation(), run_evaluation(**options))


@pytest.mark.parametrize("pos_label", ["patient", "control"])
def test_external_cohort_accepts_scoring_override(pos_label):
    X_new, y_new, _ = make_cohort(1)
    result = run_evaluation()
    tested = result.test(
        X_new, y_new, scoring=["f1", "neg_log_loss"], pos_label=pos_label
    )
    expected = f1_score(y_new, result.final_model.predict(X_new), pos_label=pos_label)
    assert (tested.scoring, tested.score) == ("f1", pytest.approx(expected))
    with pytest.raises(ValueError, match="no predict_proba"):
        run_evaluation(SVC()).test(X_new, y_new, scoring="neg_log_loss")


def test_external_cohort_requires_strata_and_features():
    X_new, y_new, _ = make_cohort(1)
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    result = run_evaluation(model, strata=np.arange(80) // 40)
    with pytest.raises(ValueError, match="the cohort needs strata too"):
        result.test(X_new, y_new)
    assert "within 1 stratum" in repr(result.test(X_new, y_new, strata=["new"] * 80))
    X_new[:, :4] = np.nan
    with pytest.raises(ValueError, match="4 of the cohort's 6 features are NaN"):
        result.test(X_new, y_new, strata=["new"] * 80)


def test_external_pvalue_is_valid_and_detects_signal():
    result, rng = run_evaluation(), np.random.default_rng(2)
    X_new, y_new, new_people = make_cohort(1, first=100)
    assert result.pvalue is None
    assert result.test(X_new, y_new, groups=new_people).pvalue == 0.001
    pvalues = [
        result.test(
            rng.standard_normal((40, 6)).repeat(2, axis=0),
            y_new,
            groups=new_people,
            n_permutations=19,
            random_state=seed,
        ).pvalue
        for seed in range(100)
    ]
    assert np.sum(np.array(pvalues) <= 0.05) <= binom.ppf(0.995, 100, 0.05)


def test_unpermutable_cohort_retains_score():
    X_new, y_new, new_people = make_cohort(1, first=100, person_count=4)
    tested = run_evaluation().test(X_new, y_new, groups=new_people)
    assert np.isfinite(tested.score)
    assert np.isnan(tested.pvalue)
    assert "only 6 arrangements" in tested.notes[0]
