"""Given the same folds, the fast fits equal scikit-learn."""

import shutil
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from book import ROOT
from fmrilabs import audit, evaluate, permutation_test
from fmrilabs.models import LassoPCR
from fmrilabs.validation import cross_validation
from fmrilabs.validation.api import build_engine
from fmrilabs.validation.engine import Engine
from fmrilabs.validation.fast import folds, ridge, svm
from fmrilabs.validation.inputs import limits
from fmrilabs.validation.metrics import PREDICT

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
class_weights = st.sampled_from([None, "balanced", {0: 3.0, 1: 0.5}])
kernels = st.sampled_from(["linear", "rbf", "poly", "sigmoid"])
scalers = st.sampled_from(
    [
        "passthrough",
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler(with_std=False),
    ]
)


@st.composite
def generate_studies(
    draw, means=(0, 3, 1000), dtypes=(np.float64, np.float32, np.int16)
):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    class_count = draw(st.sampled_from([2, 2, 3, 4]))
    n, width = draw(st.integers(24, 45)), draw(st.sampled_from([1, 5, 40, 90, 300]))
    y = np.r_[np.arange(20) % class_count, rng.integers(0, 2, n - 20)]
    X = rng.standard_normal((n, width)) + 0.3 * y[:, None] * rng.standard_normal(width)
    X[:, : draw(st.sampled_from([0, width // 3]))] = 0.1
    X = (2 * X + draw(st.sampled_from(means))).astype(draw(st.sampled_from(dtypes)))
    return X, y


def make_model(scaler, model):
    return Pipeline([("scale", scaler), ("model", model)])


def remove_large_offset(X, scaler, kernel):
    """libsvm itself can take minutes on a linear or polynomial kernel of such data."""
    centred = getattr(scaler, "with_mean", False)
    if X.mean() < 100 or kernel == "rbf" or centred:
        return X
    return X - (997 if kernel == "poly" else 990)


def run_nested_search(model, grid, X, y, outer, inner, scoring):
    """Plain scikit-learn's choices and predictions."""
    chosen, predictions = [], np.empty(len(y), y.dtype)
    for train, test in outer.split(X, y):
        search = GridSearchCV(model, grid, cv=inner, scoring=scoring)
        predictions[test] = search.fit(X[train], y[train]).predict(X[test])
        chosen.append(search.best_params_)
    return chosen, predictions


@pytest.fixture(name="general_fit_calls")
def record_general_fits(monkeypatch):
    """A list that grows with each fit on the general path."""
    calls, fit = [], Engine.fit
    monkeypatch.setattr(
        Engine, "fit", lambda *arguments: calls.append(1) or fit(*arguments)
    )
    return calls


@seeded
@given(
    generate_studies(),
    scalers,
    kernels,
    class_weights,
    st.sampled_from(["scale", "auto"]),
)
def test_svc_matches_sklearn(study, scaler, kernel, class_weight, gamma):
    X, y = remove_large_offset(study[0], scaler, kernel), study[1]
    model = make_model(
        scaler, SVC(kernel=kernel, gamma=gamma, class_weight=class_weight)
    )
    cv = StratifiedKFold(3)
    expected = cross_val_predict(model, X, y, cv=cv)
    assert evaluate(model, X, y, cv=cv).predictions.tolist() == expected.tolist()


@seeded
@given(generate_studies(), scalers, st.sampled_from(["linear", "rbf"]))
def test_svr_matches_sklearn(study, scaler, kernel):
    X, y = (
        remove_large_offset(study[0], scaler, kernel),
        study[1] + np.cos(range(len(study[1]))),
    )
    model = make_model(scaler, SVR(kernel=kernel, epsilon=0.2))
    expected = cross_val_predict(model, X, y, cv=KFold(3))
    # The solver stops within its tolerance, 1e-3, of the optimum.
    actual = evaluate(model, X, y, cv=KFold(3)).predictions
    np.testing.assert_allclose(actual, expected, atol=5e-3)


@seeded
@given(
    generate_studies(means=(0, 3, 1e3, 1e6), dtypes=(np.float64, np.int64)),
    scalers,
    st.sampled_from([1e-3, 1, 1e4]),
)
def test_ridge_matches_sklearn(study, scaler, alpha):
    X, y = study[0], study[1] + 100 + np.cos(range(len(study[1])))
    model = make_model(scaler, Ridge(alpha, fit_intercept=X.mean() > 1))
    expected = cross_val_predict(model, X, y, cv=KFold(3))
    actual = evaluate(model, X, y, cv=KFold(3)).predictions
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-6)


@seeded
@given(generate_studies(dtypes=[np.float32]), scalers)
def test_float32_ridge_matches_within_precision(study, scaler):
    X, y = study[0], study[1] + np.cos(range(len(study[1])))
    model = make_model(scaler, Ridge(10))
    expected = cross_val_predict(model, X, y, cv=KFold(3))
    actual = evaluate(model, X, y, cv=KFold(3)).predictions
    np.testing.assert_allclose(actual, expected, atol=2e-5 * abs(X).max())


@seeded
@given(generate_studies(), scalers, class_weights, st.sampled_from([1, 100, 1e6]))
def test_ridge_classifier_matches_sklearn(study, scaler, class_weight, alpha):
    X, y = study
    model = make_model(scaler, RidgeClassifier(alpha, class_weight=class_weight))
    cv = StratifiedKFold(3)
    expected = cross_val_predict(model, X, y, cv=cv)
    assert evaluate(model, X, y, cv=cv).predictions.tolist() == expected.tolist()


@settings(seeded, max_examples=20)
@given(
    generate_studies(means=[0]),
    scalers,
    st.sampled_from(["accuracy", "balanced_accuracy", "f1_macro"]),
    st.sampled_from(
        [
            (SVC(), {"model__C": [0.1, 1, 10], "model__gamma": [1e-3, 1]}),
            (RidgeClassifier(), {"model__alpha": [1, 1.001, 1e3]}),
        ]
    ),
)
def test_tuning_ties_match_grid_search(study, scaler, scoring, search):
    model, grid, cv = make_model(scaler, search[0]), search[1], StratifiedKFold(3)
    chosen, predictions = run_nested_search(model, grid, *study, cv, cv, scoring)
    result = evaluate(model, *study, param_grid=grid, cv=cv, scoring=scoring)
    assert result.best_params == chosen
    assert result.predictions.tolist() == predictions.tolist()


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
@pytest.mark.parametrize("width", [8, 120])
def test_tuned_regression_matches_sklearn(scoring, width):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((45, width)) * rng.uniform(0.1, 9, width)
    y = X[:, :4].sum(axis=1) + 9 * rng.standard_normal(45)
    model = make_model(StandardScaler(), Ridge())
    grid = {"model__alpha": np.logspace(-1, 3, 5)}
    chosen, predictions = run_nested_search(
        model, grid, X, y, KFold(3), KFold(3), scoring
    )
    result = evaluate(model, X, y, param_grid=grid, cv=KFold(3), scoring=scoring)
    assert result.best_params == chosen
    np.testing.assert_allclose(result.predictions, predictions)


def make_two_classes(width):
    y = np.arange(36) % 2
    return np.random.default_rng(1).standard_normal((36, width)) + 0.1 * y[:, None], y


@pytest.mark.parametrize("width", [5, 100])
@pytest.mark.parametrize(
    "model",
    [SVC(), RidgeClassifier(), make_pipeline(StandardScaler(), SVC(kernel="linear"))],
)
def test_auc_uses_fast_path(model, width, general_fit_calls):
    X, y = make_two_classes(width)
    options = {"cv": StratifiedKFold(3), "scoring": "roc_auc"}
    actual = evaluate(model, X, y, **options).fold_scores
    np.testing.assert_allclose(actual, cross_val_score(model, X, y, **options))
    assert not general_fit_calls


@pytest.mark.parametrize("width", [3, 100])
@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), RidgeClassifier()])
def test_class_ties_match_sklearn(model, width):
    X, y = np.full((36, width), 0.7), np.arange(36) % 3
    expected = cross_val_predict(model, X, y, cv=StratifiedKFold(3))
    actual = evaluate(model, X, y, cv=StratifiedKFold(3)).predictions
    assert actual.tolist() == expected.tolist()


def compute_decisions(model, X, y):
    """Ours and scikit-learn's: decision values if there are any, else predictions."""
    table = evaluate(model, X, y, cv=KFold(3)).table
    method = "decision_function" if hasattr(model, "decision_function") else "predict"
    actual = table.filter(like="prediction" if method == "predict" else "decision")
    return actual.squeeze(), cross_val_predict(model, X, y, cv=KFold(3), method=method)


exact = generate_studies(means=(0, 3), dtypes=[np.float64])


@settings(seeded, max_examples=50)
@given(
    exact,
    scalers,
    st.sampled_from(
        [
            LinearSVC(C=0.01, random_state=0, max_iter=10**5),
            LinearSVC(C=0.01, loss="hinge", random_state=0, max_iter=10**5),
            LinearSVC(C=0.01, class_weight="balanced", dual=False, tol=1e-10),
            LinearSVR(C=0.01, random_state=0, max_iter=10**5),
            LassoPCR(0.05),
            LassoPCR(0.05, n_components=1),
            KernelRidge(),
            KernelRidge(0.1, kernel="rbf"),
            KernelRidge(kernel="poly", gamma=0.01),
            make_pipeline(PCA(0.9, svd_solver="full", whiten=True), RidgeClassifier()),
        ]
    ),
)
def test_rotation_invariant_models_match_sklearn(study, scaler, model):
    assume(study[0].shape[1] > 1)
    np.testing.assert_allclose(
        *compute_decisions(make_model(scaler, model), *study), atol=1e-6
    )


@settings(seeded, max_examples=30)
@given(exact, scalers, class_weights)
def test_logistic_regression_error_is_comparable_to_sklearn(study, scaler, weights):
    model = LogisticRegression(class_weight=weights, max_iter=10**4)
    actual, reference = compute_decisions(make_model(scaler, model), *study)
    tight = make_model(scaler, clone(model).set_params(tol=1e-10))
    actual_tight, best = compute_decisions(tight, *study)
    np.testing.assert_allclose(actual_tight, best, atol=5e-3)
    # The stopping rule depends on the axes, so either fit may be slightly closer.
    error, reference_error = (np.linalg.norm(d - best) for d in (actual, reference))
    assert error <= 1.1 * reference_error + 1e-3


@pytest.mark.parametrize("width", [5, 300])
@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        make_pipeline(StandardScaler(), RidgeClassifierCV([1, 100, 1e4])),
        make_pipeline(RidgeCV([1, 100, 1e4], fit_intercept=False)),
        make_pipeline(SimpleImputer(), SelectKBest(k=3), StandardScaler(), SVC()),
        make_pipeline(MinMaxScaler(), PCA(3, svd_solver="full"), GaussianNB()),
        make_pipeline(
            MinMaxScaler(), StandardScaler(copy=False), KNeighborsClassifier()
        ),
        RandomForestClassifier(3),
    ],
)
def test_tables_and_null_scores_are_engine_independent(model, width, monkeypatch):
    X, groups = make_two_classes(width)[0], np.arange(36) // 2

    def compute_results():
        options = {"groups": groups, "cv": 3, "n_permutations": 3}
        test = permutation_test(model, X, groups % 3, **options)
        return np.r_[test.evaluation.table.to_numpy().ravel(), test.null_scores]

    fast = compute_results()
    monkeypatch.setattr(cross_validation, "make_engine", Engine)
    np.testing.assert_allclose(fast, compute_results(), atol=1e-6)


@pytest.fixture(name="rotation_calls")
def record_rotations(monkeypatch):
    """A list that grows each time a fold is rotated."""
    calls, factorize = [], folds.dpstrf
    monkeypatch.setattr(
        folds, "dpstrf", lambda *a, **k: calls.append(1) or factorize(*a, **k)
    )
    return calls


@pytest.mark.parametrize(
    ("later_steps", "is_rotated"),
    [
        ([LinearRegression()], True),
        ([StandardScaler(), Ridge()], True),
        ([LinearRegression(positive=True)], False),
        ([Lasso(0.01, positive=True)], False),
        ([Ridge(positive=True)], False),
        ([MinMaxScaler(), Ridge(fit_intercept=False)], False),
    ],
)
def test_pca_is_rotated_only_before_sign_invariant_steps(
    later_steps, is_rotated, rotation_calls
):
    X, y = make_two_classes(200)
    model = make_pipeline(PCA(8, svd_solver="full"), *later_steps)
    np.testing.assert_allclose(*compute_decisions(model, X, y + 3 * X[:, 0]), atol=1e-6)
    assert bool(rotation_calls) == is_rotated


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("last", [SVR(tol=1e-9), Ridge(), Lasso(0.1)])
def test_full_rank_pca_matches_sklearn(last, whiten):
    X, y = make_two_classes(200)
    model = make_pipeline(PCA(svd_solver="full", whiten=whiten), last)
    np.testing.assert_allclose(*compute_decisions(model, X, y + X[:, 0]), atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_ridge_cv_matches_fold_models(seed):
    X, groups = (
        np.random.default_rng(seed).standard_normal((90, 30)),
        np.arange(90) // 2,
    )
    y = groups % 4 == 0
    model = RidgeClassifierCV([0.1, 10, 1e3, 1e4], class_weight="balanced")
    result = evaluate(model, X + 0.4 * y[:, None], y, groups=groups, cv=2)
    for fold, part in result.table.groupby("fold"):
        expected = result.fold_models[fold].decision_function(
            (X + 0.4 * y[:, None])[part.row]
        )
        np.testing.assert_allclose(part.decision, expected, atol=1e-8)


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVR(), LogisticRegression(), LassoPCR()]
)
def test_wide_linear_models_are_fitted_on_rotated_rows(
    model, rotation_calls, general_fit_calls
):
    permutation_test(model, *make_two_classes(200), n_permutations=2)
    assert (len(rotation_calls), general_fit_calls) == (10, [])


def test_both_logistic_penalty_parameters_enable_rotation(rotation_calls):
    model = LogisticRegression(tol=1e-10)
    grids = [{"C": [0.1]}] + [{"alpha": [10.0]}] * hasattr(model, "alpha")
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        expected = compute_decisions(
            clone(model).set_params(C=0.1), *make_two_classes(200)
        )[1]
        for grid in grids:
            result = evaluate(
                model, *make_two_classes(200), param_grid=grid, cv=KFold(3)
            )
            np.testing.assert_allclose(result.table["decision"], expected, atol=1e-4)
    assert len(rotation_calls) == 3 * (1 + len(grids))


@pytest.mark.parametrize("error", [AttributeError, TypeError])
def test_fast_path_exception_propagates(error, monkeypatch):
    def raise_error(*arguments, **options):
        raise error("defect")

    monkeypatch.setattr(folds, "dpstrf", raise_error)
    with pytest.raises((error, ValueError), match="defect"):
        evaluate(LinearSVC(), *make_two_classes(200))


@pytest.mark.parametrize("model", [Ridge(), RidgeClassifier()])
@pytest.mark.parametrize("width", [5, 200])
def test_permutations_share_one_factorization_per_fold(model, width, monkeypatch):
    calls, factorize = [], ridge._factorize_system
    monkeypatch.setattr(
        ridge, "_factorize_system", lambda *a: calls.append(1) or factorize(*a)
    )
    arguments = make_model(StandardScaler(), model), *make_two_classes(width)
    actual = permutation_test(*arguments, repeats=3, n_permutations=12).null_scores
    assert len(calls) == 2 * 15  # The true labels, then all the permutations.
    monkeypatch.setattr(cross_validation, "make_engine", Engine)
    expected = permutation_test(*arguments, repeats=3, n_permutations=12).null_scores
    np.testing.assert_allclose(actual, expected)


def test_near_tie_in_one_labeling_preserves_batching(monkeypatch, general_fit_calls):
    X, y = make_two_classes(5)
    engine = build_engine(RidgeClassifier(), None, X, y)
    labelings = np.random.default_rng(0).permuted(np.tile(y, (64, 1)), axis=1)
    arguments = 0, labelings, (np.arange(30), np.arange(30, 36)), [PREDICT]
    expected = engine.fit_predict(*arguments)[PREDICT]
    batch_sizes, fit_predict = [], ridge.fit_predict

    def simulate_tie(model, fold, batch, weights):
        batch_sizes.append(len(batch))
        has_tie = (batch == labelings[40, :30]).all(axis=1).any()
        return None if has_tie else fit_predict(model, fold, batch, weights)

    monkeypatch.setattr(ridge, "fit_predict", simulate_tie)
    np.testing.assert_array_equal(engine.fit_predict(*arguments)[PREDICT], expected)
    assert len(batch_sizes) == 1 + 2 * np.log2(64)
    assert len(general_fit_calls) == 1


def test_in_place_step_does_not_affect_other_fits():
    def negate_in_place(X):
        X *= -2
        return X

    step = FunctionTransformer(negate_in_place)
    model = make_pipeline(MinMaxScaler(), step, Ridge())
    np.testing.assert_allclose(*compute_decisions(model, *make_two_classes(5)))


class FitRecorder(TransformerMixin, BaseEstimator):
    recorded_inputs = None

    def fit(self, X, y):
        self.recorded_inputs.append((X.tobytes(), y.tobytes()))
        return self

    def transform(self, X):
        return X


def test_transformer_is_fitted_once_per_fold_and_labeling(monkeypatch):
    monkeypatch.setattr(FitRecorder, "recorded_inputs", [])
    model, grid = make_model(FitRecorder(), SVC()), {"model__C": [0.1, 1, 10]}
    permutation_test(
        model, *make_two_classes(5), param_grid=grid, cv=3, n_permutations=2
    )
    assert (
        len(FitRecorder.recorded_inputs)
        == len(set(FitRecorder.recorded_inputs))
        == 3 * 3 * (3 + 1)
    )


def test_package_runs_without_fast_subpackage(tmp_path):
    ignored = shutil.ignore_patterns("fast", "haxby", "pain")
    shutil.copytree(ROOT / "labs/fmrilabs", tmp_path / "fmrilabs", ignore=ignored)
    code = """
import numpy as np, fmrilabs
from sklearn.svm import SVC
X, y = np.random.default_rng(0).standard_normal((30, 40)), np.arange(30) % 2
print(fmrilabs.permutation_test(SVC(), X, y, n_permutations=9))
print(fmrilabs.audit(SVC(), X, y))
"""
    without, whole = (
        subprocess.check_output([sys.executable, "-c", code], cwd=directory)
        for directory in (tmp_path, ROOT / "labs")
    )
    assert without == whole


class InvertedSVC(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    "model",
    [
        InvertedSVC(),
        SVC(break_ties=True),
        SVC(max_iter=10**6),
        SVC(kernel=lambda left, right: left @ right.T),
        RidgeClassifier(positive=True),
        RidgeClassifier(solver="lsqr"),
        RidgeClassifier(alpha=0),
        make_pipeline(MinMaxScaler(), SVC()),
    ],
)
def test_unsupported_models_match_sklearn(model):
    X, y = make_two_classes(5)
    actual = evaluate(model, X, y, cv=KFold(3)).predictions
    assert actual.tolist() == cross_val_predict(model, X, y, cv=KFold(3)).tolist()


@pytest.mark.parametrize(
    "model", [SVC(C=-1), SVC(gamma="wide"), SVC(class_weight={"x": 2}), Ridge(-1)]
)
def test_invalid_parameters_raise_error(model):
    with pytest.raises(ValueError, match="failed on a fold"):
        evaluate(model, *make_two_classes(5))


@pytest.mark.parametrize("change", [lambda *_: 1 / 0, lambda *_: (np.zeros(12),) * 2])
def test_changed_libsvm_binding_falls_back_to_sklearn(
    change, monkeypatch, general_fit_calls
):
    expected = evaluate(SVC(), *make_two_classes(5)).score
    assert not general_fit_calls
    monkeypatch.setattr(svm, "_call_libsvm", change)
    monkeypatch.setattr(svm, "is_binding_valid", svm.is_binding_valid.__wrapped__)
    assert evaluate(SVC(), *make_two_classes(5)).score == expected
    assert len(general_fit_calls) == 5


@pytest.mark.parametrize("width", [5, 100])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (SVC(class_weight="balanced"), {"model__gamma": [0.01, 0.1]}),
        (RidgeClassifier(class_weight="balanced"), {"model__alpha": [1, 100]}),
        (Ridge(), {"model__alpha": [1, 100], "scale": [None, StandardScaler()]}),
    ],
)
def test_permutations_and_audits_match_general_path(model, grid, width, monkeypatch):
    X, y = make_two_classes(width)
    y[:6] = [0, 0, 1, 0, 0, 0]
    arguments = make_model(StandardScaler(), model), X, y
    options = {"groups": np.arange(36) // 6, "param_grid": grid, "cv": 3, "inner_cv": 2}

    def compute_scores():
        test = permutation_test(
            *arguments, n_permutations=4, permute="within", **options
        )
        return [*test.null_scores, *audit(*arguments, **options).scores.values()]

    batched = compute_scores()
    monkeypatch.setattr(limits, "BATCH_BYTES", 0)
    np.testing.assert_allclose(compute_scores(), batched, rtol=1e-10)
    monkeypatch.setattr(cross_validation, "make_engine", Engine)
    np.testing.assert_allclose(compute_scores(), batched)
