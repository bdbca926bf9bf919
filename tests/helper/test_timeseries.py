"""BufferedKFold preserves its gap, and implements the splitter interface."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_predict,
    cross_val_score,
)

from fmrilabs import evaluate
from fmrilabs.simulate.leaks import series
from fmrilabs.timeseries import BufferedKFold


@settings(derandomize=True, deadline=None, max_examples=60)
@given(n=st.integers(40, 90), n_splits=st.integers(2, 20), gap=st.integers(0, 12))
def test_splits_exclude_gap_and_test_every_row(n, n_splits, gap):
    splitter, rows = BufferedKFold(n_splits, gap=gap), np.arange(n)
    folds = list(splitter.split(rows))
    assert len(folds) == splitter.get_n_splits() == n_splits
    np.testing.assert_array_equal(np.concatenate([test for _, test in folds]), rows)
    for train, test in folds:
        distance = np.abs(rows[:, None] - test).min(axis=1)
        np.testing.assert_array_equal(train, rows[distance > gap])


@pytest.mark.parametrize("container", [list, np.array, pd.DataFrame])
def test_zero_gap_equals_kfold(container):
    X = container([[value] for value in range(11)])
    np.testing.assert_equal(
        list(BufferedKFold(3, gap=0).split(X)), list(KFold(3).split(X))
    )


@settings(derandomize=True, deadline=None, max_examples=20)
@given(n=st.integers(80, 120), gap=st.integers(0, 6))
def test_inner_splits_preserve_gap(n, gap):
    splitter = BufferedKFold(4, gap=gap)
    for times, _ in splitter.split(range(n)):
        for train, test in splitter.split(times):
            assert np.abs(times[train, None] - times[test]).min() > gap


def test_nested_search_accepts_splitter():
    X, y = series(np.random.default_rng(0), 80, 3, 0.5)
    splitter = pickle.loads(pickle.dumps(BufferedKFold(4, gap=3)))
    assert repr(splitter) == "BufferedKFold(gap=3, n_splits=4)"
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=splitter)
    assert cross_val_score(search, X, y + 9 * X[:, 0], cv=splitter).min() > 0.9


def test_evaluate_preserves_gap_in_both_loops():
    X, y = series(np.random.default_rng(1), 120, 10, 0.9)
    splitter, grid = BufferedKFold(5, gap=8), {"alpha": np.logspace(-1, 3, 9)}
    scoring = "neg_mean_squared_error"
    result = evaluate(Ridge(), X, y, cv=splitter, param_grid=grid, scoring=scoring)
    search = GridSearchCV(Ridge(), grid, cv=splitter, scoring=scoring)
    expected = cross_val_predict(search, X, y, cv=splitter)
    np.testing.assert_allclose(result.predictions, expected, atol=1e-8)


@pytest.mark.parametrize("gap", [-1, 2.5, None, "3"])
def test_invalid_gap_raises_error(gap):
    with pytest.raises(ValueError, match="gap must be a whole number"):
        BufferedKFold(gap=gap)


def test_infeasible_folds_raise_error():
    with pytest.raises(ValueError, match="n_splits=1"):
        BufferedKFold(1, gap=0)
    with pytest.raises(ValueError, match="greater than the number of samples"):
        list(BufferedKFold(5, gap=0).split(range(4)))
    with pytest.raises(ValueError, match="rows 3 to 5 leaves no row to train on"):
        list(BufferedKFold(3, gap=3).split(range(9)))


def test_groups_argument_is_not_silently_ignored():
    with pytest.warns(UserWarning, match="groups parameter is ignored"):
        list(BufferedKFold(2, gap=0).split(range(4), groups=[0, 0, 1, 1]))
