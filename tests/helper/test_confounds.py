"""ConfoundRegressor removes a linear fit that it learned from the training rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fmrilabs import audit, evaluate
from fmrilabs.confounds import ConfoundRegressor

property_settings = settings(derandomize=True, deadline=None, max_examples=30)
seeds = st.integers(0, 10_000)


def make_matrix(seed, rows=30):
    return np.random.default_rng(seed).standard_normal((rows, 5))


def test_confound_regressor_passes_estimator_checks():
    results = check_estimator(ConfoundRegressor(0), on_skip=None)
    not_passed = {each["check_name"] for each in results if each["status"] != "passed"}
    # That one runs only where SciPy's array API support is switched on.
    assert not_passed <= {"check_array_api_input"}


@property_settings
@given(seed=seeds, columns=st.lists(st.integers(-5, 4), min_size=1, max_size=3))
def test_transform_subtracts_training_fit(seed, columns):
    train, test = make_matrix(seed), make_matrix(seed + 1, rows=7)
    fit = LinearRegression().fit(train[:, columns], np.delete(train, columns, axis=1))
    expected = np.delete(test, columns, axis=1) - fit.predict(test[:, columns])
    result = ConfoundRegressor(columns).fit(train).transform(test)
    np.testing.assert_allclose(result, expected, atol=1e-9)


@property_settings
@given(seed=seeds, power=st.integers(-12, 12), offset=st.floats(-1e4, 1e4))
def test_residuals_are_invariant_to_confound_scale(seed, power, offset):
    X = make_matrix(seed)
    changed = X.copy()
    changed[:, 2:] += 7 * X[:, :1]
    changed[:, 0] = (X[:, 0] + offset) * 10.0**power
    remover = ConfoundRegressor([0, 1])
    residuals = remover.fit_transform(changed)
    np.testing.assert_allclose(residuals, remover.fit_transform(X), atol=1e-8)
    np.testing.assert_allclose(X[:, :2].T @ residuals, 0, atol=1e-8)


def test_one_hot_site_columns_center_each_site():
    X, site = make_matrix(0), np.arange(30) % 3
    result = ConfoundRegressor([0, 1, 2]).fit_transform(np.c_[np.eye(3)[site], X])
    means = np.array([X[site == each].mean(axis=0) for each in range(3)])
    np.testing.assert_allclose(result, X - means[site], atol=1e-12)


def test_constant_confound_has_zero_coefficient():
    train, test = make_matrix(0), make_matrix(1)
    train[:, 0] = 0.1
    result = ConfoundRegressor(0).fit(train).transform(test)
    np.testing.assert_allclose(result, test[:, 1:] - train[:, 1:].mean(axis=0))


def test_dataframe_columns_are_selected_by_name():
    frame = pd.DataFrame(make_matrix(0), columns=["a", "age", "b", "motion", "c"])
    before = frame.copy()
    remover = ConfoundRegressor(["motion", "age"]).set_output(transform="pandas")
    result = remover.fit_transform(frame)
    assert list(result.columns) == ["a", "b", "c"]
    np.testing.assert_allclose(
        result, ConfoundRegressor([1, 3]).fit_transform(make_matrix(0))
    )
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("column", [1, "age"])
def test_evaluate_fits_confound_regressor_per_fold(column):
    X, y = make_matrix(0), make_matrix(1)[:, 0]
    data = X if column == 1 else pd.DataFrame(X, columns=["a", "age", "b", "c", "d"])
    result = evaluate(make_pipeline(ConfoundRegressor(column), Ridge()), data, y)
    for train, test in result.splits:
        model = make_pipeline(ConfoundRegressor(1), Ridge()).fit(X[train], y[train])
        np.testing.assert_allclose(result.predictions[test], model.predict(X[test]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (5, "no column 5"),
        ("age", "no column 'age'"),
        (1.5, "no column 1.5"),
        ([True, False], "no column True"),
        ([], "picks 0 of the 5"),
        (range(5), "picks 5 of the 5"),
    ],
)
def test_invalid_columns_raise_error(columns, message):
    with pytest.raises(ValueError, match=message):
        ConfoundRegressor(columns).fit(make_matrix(0))


def test_saturated_fit_raises_error():
    with pytest.raises(ValueError, match="too few for 2 confound"):
        ConfoundRegressor([0, 1]).fit(make_matrix(0, rows=3))


def test_collinear_feature_has_zero_residuals():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    volume = 1.5e6 + 1e5 * (3 * y + rng.standard_normal(200))
    age = rng.uniform(20, 80, 200)
    X = np.c_[volume, volume / 1000 + 3 * age, rng.standard_normal((200, 3))]
    table = np.c_[volume, age, X]
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    remover = ConfoundRegressor([0, 1])
    assert not remover.fit_transform(table)[:, :2].any()
    assert evaluate(make_pipeline(remover, model), table, y).score < 0.6
    scores = audit(model, X, y, confounds=table[:, :2]).scores
    assert scores["confounds removed in each fold"] < 0.6 < scores["honest"]
