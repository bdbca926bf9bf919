"""Folds keep groups whole in both loops, and scores are pooled only where sound."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import (
    LassoCV,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.metrics import (
    fbeta_score,
    get_scorer,
    get_scorer_names,
    log_loss,
    make_scorer,
    mean_squared_error,
    r2_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from fmrilabs import evaluate
from fmrilabs.validation.splitters import assign_folds
from monte_carlo import assert_mean_is

g = np.repeat(np.arange(6), 2)
y = g % 2
X = np.random.default_rng(0).standard_normal((12, 3))
rows = np.arange(12)


def make_study(n=40, seed=0):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).standard_normal((n, 4)) + 0.7 * y[:, None], y


class LeakDetector(RegressorMixin, BaseEstimator):
    """Reads each row's group from X, and fails if it is tested on one that it saw."""

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return self

    def predict(self, X):
        if self.seen_ & set(X[:, 0]):
            raise RuntimeError("leak")
        return X[:, 1]


class FirstColumnRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize("inner_cv", [None, 2, GroupKFold(2), LeaveOneGroupOut()])
@pytest.mark.parametrize("cv", [3, GroupKFold(6), GroupShuffleSplit(3)])
def test_groups_are_disjoint_in_both_loops(cv, inner_cv):
    groups = np.tile(np.arange(6), 2)
    options = {"cv": cv, "inner_cv": inner_cv, "param_grid": {"setting": [0, 1]}}
    result = evaluate(
        LeakDetector(), np.c_[groups, X], X[:, 2] + 1, groups=groups, **options
    )
    assert all(not set(groups[a]) & set(groups[b]) for a, b in result.splits)


def test_groups_propagate_to_cv_estimator():
    groups = np.tile(np.arange(6), 2)
    search = GridSearchCV(
        LeakDetector(), {"setting": [0, 1]}, cv=2, error_score="raise"
    )
    data = np.c_[groups, X], X[:, 2] + 1
    with pytest.raises(RuntimeError, match="leak"):
        search.fit(*data)
    assert np.isfinite(evaluate(search, *data, groups=groups, cv=3).score)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda search: make_pipeline(FunctionTransformer(), search),
        TransformedTargetRegressor,
        lambda search: StackingRegressor([("search", search)]),
        lambda search: GridSearchCV(search, {"refit": [True]}, error_score="raise"),
    ],
)
def test_groups_propagate_to_wrapped_search(wrap):
    groups = np.tile(np.arange(20), 2)
    search = GridSearchCV(
        LeakDetector(), {"setting": [0, 1]}, cv=2, error_score="raise"
    )
    features, target = np.c_[groups, make_study()[0]], np.cos(range(40))
    result = evaluate(wrap(search), features, target, groups=groups, cv=2)
    assert np.isfinite(result.score)


@pytest.mark.parametrize(
    "model",
    [
        OneVsOneClassifier(RidgeClassifierCV()),
        OneVsRestClassifier(RidgeClassifierCV()),
        StackingClassifier([("ridge", RidgeClassifierCV())]),
        StackingRegressor([("ridge", make_pipeline(StandardScaler(), RidgeCV()))]),
        CalibratedClassifierCV(RidgeClassifierCV()),
        make_pipeline(RFECV(RidgeClassifier()), SVC()),
        make_pipeline(StandardScaler(), LassoCV()),
        RidgeCV(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_cv_estimator_clone_fits_new_rows(model):
    groups = np.arange(72) // 2
    labels = groups % 3
    features = make_study(72)[0] + 4 * labels[:, None]
    result = evaluate(model, features, labels, groups=groups, cv=2)
    assert result.score > 0.6
    assert clone(result.final_model).fit(features[:50], labels[:50])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 9)), min_size=2, max_size=30),
    st.integers(2, 6),
    st.integers(0, 99),
)
def test_default_folds_are_stratified_when_feasible(groups, fold_count, seed):
    assume(len(groups) >= fold_count)
    labels, sizes = np.transpose(groups)
    counts, rng = np.eye(3)[labels] * sizes[:, None], np.random.default_rng(seed)
    [folds] = assign_folds(counts, 0 * labels, fold_count, 1, rng)
    assert set(folds) == set(range(min(fold_count, np.bincount(labels).max())))
    for label in set(labels):
        members = labels == label
        assert np.ptp(np.bincount(folds[members], minlength=fold_count)) <= 1
        fold_sizes = np.bincount(folds[members], sizes[members], fold_count)
        assert np.ptp(fold_sizes) <= 2 * sizes[members].max()


def test_eight_pairs_yield_four_stratified_folds():
    groups = np.arange(16) // 2
    for seed in range(20):
        options = {"groups": groups, "cv": 4, "random_state": seed}
        result = evaluate(SVC(), make_study(16)[0], groups % 2, **options)
        assert all((groups[test] % 2).sum() == 2 for _, test in result.splits)


def test_inner_fold_count_decreases_to_include_every_class():
    options = {"groups": g, "cv": 3, "scoring": "roc_auc", "param_grid": {"C": [1, 2]}}
    assert evaluate(SVC(), X + 9 * y[:, None], y, **options).score == 1


def test_inherited_inner_cv_falls_back_to_default_folds():
    grid = {"param_grid": {"C": [1, 2]}}
    separable = X + 9 * y[:, None]
    assert evaluate(SVC(), separable, y, groups=g, cv=KFold(3), **grid).score == 1
    assert evaluate(SVC(), separable, y, cv=StratifiedKFold(6), **grid).score == 1


def test_singleton_groups_propagate_to_group_search():
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=GroupKFold(2))
    assert evaluate(search, X + 9 * y[:, None], y, groups=rows, cv=6).score == 1


def test_default_folds_are_platform_independent():
    strata, rng = np.arange(30) // 10, np.random.default_rng(0)
    [folds] = assign_folds(np.eye(2)[np.arange(30) % 2] * 8, strata, 5, 1, rng)
    assert "".join(map(str, folds)) == "144144114422322233231011000100"
    counts = np.c_[np.arange(30) % 3, np.arange(30) % 4 + 1.0]
    [folds] = assign_folds(counts, 0 * strata, 5, 1, rng)
    assert "".join(map(str, folds)) == "202044143030141402321311430223"


REFUSED = [
    (r"Group \d is on both sides of fold 1 of cv", {"cv": KFold(3, shuffle=True)}),
    (
        "Group . is on both sides of fold . of inner_cv",
        {"inner_cv": KFold(3), "param_grid": {"C": [1, 2]}},
    ),
    ("3 folds, but has only 2 groups", {"groups": rows // 6}),
    ("13 folds, but has only 12 rows", {"groups": None, "cv": 13}),
    ("no row of class True", {"y": g == 0}),
    ("cv must be a number", {"cv": 1}),
    ("cv must be a number", {"cv": None}),
    ("cv must be a number", {"cv": "loo"}),
    ("cv must be a number", {"cv": KFold}),
    ("cv cannot split .*'groups'", {"cv": GroupKFold(2), "groups": None}),
    ("Row 6 is on both sides", {"cv": [(rows[:8], rows[6:])]}),
    ("Row 8 is tested more than once", {"cv": [(rows[:8], [8, 8, 9, 10])]}),
    ("row positions from 0 to 11", {"cv": [(rows[:8], [-1, -12])]}),
    ("test set in fold 1 of cv is empty", {"cv": [(rows, [])]}),
    ("gave no splits", {"cv": iter([])}),
    ("undefined here: it needs rows of every class", {"cv": [(rows[:10], rows[10:])]}),
    ("inner_cv cannot be a fixed list", {"inner_cv": [(rows[:4], rows[4:8])]}),
    ("scores a regressor", {"scoring": "r2"}),
    ("scores a classifier", {"scoring": "accuracy", "estimator": Ridge()}),
    ("compares clusterings", {"scoring": "adjusted_rand_score"}),
    ("always 1 with two classes", {"scoring": "top_k_accuracy"}),
    ("scoring must be", {"scoring": "auc"}),
    ("listed twice", {"scoring": ["f1", "f1"]}),
    ("scoring must be", {"scoring": []}),
    ("needs two classes", {"scoring": "roc_auc", "y": g % 3}),
    ("groups has only one value", {"groups": 0 * g}),
    ("strata looks continuous", {"strata": X[:, 0]}),
    ("n_jobs must be a nonzero integer or None, not '2'", {"n_jobs": "2"}),
    ("strata looks continuous", {"strata": X[g, 0]}),
    ("blocks is missing", {"groups": None, "blocks": [None] * 12}),
    ("n_jobs must be", {"n_jobs": 0}),
    ("n_jobs must be", {"n_jobs": 1.5}),
    ("repeats must be", {"repeats": 0}),
    ("repeats=2 requires an integer cv", {"repeats": 2, "cv": GroupKFold(2)}),
    ("make_scorer", {"scoring": lambda model, X, y: 1}),
    ("greater_is_better=False", {"scoring": make_scorer(mean_squared_error)}),
    (
        "in every test fold",
        {"scoring": make_scorer(fbeta_score, beta=2), "cv": GroupKFold(6)},
    ),
    ("no predict_proba", {"scoring": "neg_log_loss"}),
    ("undefined", {"scoring": "precision", "estimator": DummyClassifier()}),
    ("roc_auc is undefined in every", {"scoring": "roc_auc", "cv": GroupKFold(6)}),
    (
        "r is undefined .* 3 or more rows",
        {"scoring": "r", "estimator": Ridge(), "cv": LeaveOneOut(), "groups": None},
    ),
    (
        "predictions in each fold are constant",
        {"scoring": "r", "estimator": DummyRegressor(), "y": np.cos(rows)},
    ),
    (
        "predictions are not finite",
        {"estimator": FirstColumnRegressor(), "X": X * [np.nan, 1, 1]},
    ),
    (
        "divides by y, which is 0 in row 0",
        {"scoring": "neg_mean_absolute_percentage_error", "estimator": Ridge()},
    ),
]


@pytest.mark.parametrize(("message", "arguments"), REFUSED)
def test_invalid_folds_and_scoring_raise_error(message, arguments):
    defaults = {"estimator": SVC(), "X": X, "y": y, "groups": g, "cv": 3}
    with pytest.raises(ValueError, match=message):
        evaluate(**defaults | arguments)


def test_r2_matches_sklearn_under_distribution_shift():
    predicted, truth = [[0], [0], [10.5], [12]], [-1, 1, 10, 11]
    result = evaluate(FirstColumnRegressor(), predicted, truth, cv=[([0, 1], [2, 3])])
    assert result.score == pytest.approx(r2_score([10, 11], [10.5, 12]))
    np.testing.assert_array_equal(result.predictions, [np.nan, np.nan, 10.5, 12])


def test_leave_one_out_r2_is_pooled_and_tunable():
    baseline = evaluate(DummyRegressor(), X, y, cv=LeaveOneOut())
    assert baseline.score == pytest.approx(r2_score(y, baseline.predictions))
    grid = {"alpha": [1e3, 1e-3]}
    result = evaluate(Ridge(), X, X.sum(axis=1), cv=LeaveOneOut(), param_grid=grid)
    assert result.score > 0.99
    assert result.best_params == [{"alpha": 1e-3}] * 12


def test_r_is_averaged_over_folds():
    X, y = make_study()
    result = evaluate(Ridge(), X, y, scoring="r")
    each = [np.corrcoef(y[t], result.predictions[t])[0, 1] for _, t in result.splits]
    assert result.score == pytest.approx(np.mean(each))


@pytest.mark.parametrize("name", get_scorer_names())
def test_every_sklearn_scorer_matches_or_raises_error(name):
    X, y = make_study()
    model, cv = LogisticRegression(), KFold(2)
    if any(word in name for word in ("error", "r2", "deviance", "variance")):
        model, y = Ridge(), y + 5 + np.cos(range(40))
    elif "_ov" in name or "top_k" in name:
        y = np.arange(40) % 3
    refused = (
        "_info",
        "rand_",
        "completeness",
        "homog",
        "v_meas",
        "fowlkes",
        "samples",
    )
    if any(word in name for word in refused):
        with pytest.raises(ValueError, match=name):
            evaluate(model, X, y, cv=cv, scoring=name)
        return
    result = evaluate(model, X, y, cv=cv, scoring=name)
    expected = cross_val_score(model, X, y, cv=cv, scoring=name)
    np.testing.assert_allclose(result.fold_scores, expected)
    low, high = result.interval
    assert low <= result.score <= high
    assert np.isfinite(result.chance[name])
    averaged = "roc_auc", "average_precision", "balanced", "recall_macro"
    if name.startswith(averaged):
        assert result.score == pytest.approx(expected.mean())
    elif not any(word in name for word in ("log_loss", "brier", "top_k")):
        pooled = cross_val_predict(model, X, y, cv=cv)[:, None]
        assert result.score == pytest.approx(
            get_scorer(name)(FirstColumnRegressor(), pooled, y)
        )


def compute_max_error(truth, predicted):
    return abs(truth - predicted).max()


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (SVC(), make_scorer(fbeta_score, beta=2)),
        (SVC(), make_scorer(compute_max_error, response_method="decision_function")),
        (Ridge(), make_scorer(compute_max_error, greater_is_better=False)),
        (
            LogisticRegression(),
            make_scorer(
                log_loss,
                greater_is_better=False,
                response_method="predict_proba",
                labels=[0, 1],
            ),
        ),
    ],
)
def test_custom_scorer_is_averaged_over_folds(model, scoring):
    X, y = make_study()
    # From scikit-learn 1.10, LogisticRegression has alpha in place of C.
    grid = {"alpha" if hasattr(model, "alpha") else "C": [0.3, 30]}
    options = {"cv": StratifiedKFold(3), "scoring": scoring}
    expected = cross_val_score(GridSearchCV(model, grid, **options), X, y, **options)
    result = evaluate(model, X, y, param_grid=grid, **options)
    np.testing.assert_allclose(result.fold_scores, expected)
    assert result.score == pytest.approx(expected.mean())
    assert "averaged over 3 folds" in repr(result)


def test_builtin_scorer_is_pooled_like_its_name():
    result = evaluate(Ridge(), *make_study(), scoring=make_scorer(r2_score))
    assert (result.scoring, result.score) == (
        "r2",
        evaluate(Ridge(), *make_study()).score,
    )


def test_large_grid_does_not_inflate_null_score():
    grid = {"C": [0.1, 1, 10, 100], "gamma": [1e-3, 1e-2, 0.1, 1]}
    noise = np.random.default_rng(0).standard_normal((100, 40, 20))
    scores = [evaluate(SVC(), X, np.arange(40) % 2, param_grid=grid) for X in noise]
    assert_mean_is([each.score for each in scores], 0.5)


def test_leave_one_out_bias_adds_note_or_raises_error():
    X, y = make_study()
    with pytest.raises(ValueError, match="bias the score downwards"):
        evaluate(SVC(C=0.01), X, y, cv=LeaveOneOut())
    assert "bias the score downwards" in repr(evaluate(SVC(), X, y, cv=LeaveOneOut()))
    assert evaluate(SVC(), X, y).notes == []


def test_unbalanced_folds_add_note_only_if_biased():
    groups = np.arange(24) // 2
    X, y = make_study(24)[0], groups % 2
    options = {"groups": groups, "cv": LeaveOneGroupOut()}
    [note] = evaluate(SVC(C=0.01), X, y, **options).notes
    assert "each hold every class" in note
    assert evaluate(SVC(C=0.01), X, y, groups=groups).notes == []
    assert evaluate(SVC(), X + 9 * y[:, None], y, **options).notes == []


def test_imbalanced_accuracy_reports_baseline():
    X, _ = make_study()
    result = evaluate(SVC(), X, np.arange(40) < 8, scoring="accuracy")
    assert "chance 0.800" in repr(result)


@pytest.mark.parametrize(
    "cv",
    [RepeatedStratifiedKFold(n_splits=2, n_repeats=3), ShuffleSplit(6, test_size=9)],
)
def test_splits_allow_overlapping_test_sets(cv):
    result = evaluate(SVC(), *make_study(), cv=cv, scoring="accuracy")
    assert result.score == pytest.approx(result.fold_scores.mean())
    assert len(result.fold_predictions) == 6
    with pytest.raises(ValueError, match="Use fold_predictions"):
        result.predictions  # noqa: B018


def test_splits_allow_untested_and_unused_rows():
    options = {"cv": TimeSeriesSplit(2, gap=2), "param_grid": {"C": [1, 2]}}
    result = evaluate(SVC(), *make_study(60), **options)
    assert [each is None for each in result.predictions] == [True] * 20 + [False] * 40


def test_cv_accepts_generator_masks_and_predefined_split():
    folds = rows // 4
    expected = evaluate(SVC(), X, y, cv=KFold(3)).predictions.tolist()
    masks = [(folds != fold, folds == fold) for fold in range(3)]
    for cv in (KFold(3).split(X), masks, PredefinedSplit(folds)):
        result = evaluate(SVC(), X, y, cv=cv, groups=g)
        assert result.predictions.tolist() == expected


def test_final_model_is_tuned_and_fitted_on_all_rows():
    X, y = make_study()
    grid, cv = {"gamma": [100, 0.1, 10]}, StratifiedKFold(4)
    result = evaluate(SVC(), X, y, param_grid=grid, cv=cv)
    search = GridSearchCV(SVC(), grid, cv=cv, scoring="balanced_accuracy").fit(X, y)
    for each in (pickle.loads(pickle.dumps(result)), result):
        assert each.final_params == search.best_params_ == {"gamma": 0.1}
        actual = each.final_model.decision_function(X)
        np.testing.assert_array_equal(actual, search.decision_function(X))


def test_final_model_detects_modified_x():
    X, y = make_study()
    result = evaluate(SVC(), X, y)
    X[0] += 1
    with pytest.raises(ValueError, match="changed in place"):
        result.final_model  # noqa: B018


def test_html_is_escaped():
    grid = {"setting": ["<b>", "<b>"]}
    result = evaluate(LeakDetector(), np.c_[rows, X], X[:, 2] + 1, param_grid=grid)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert "setting='<b>' (5 of 5 folds)" in repr(result)
