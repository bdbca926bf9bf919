"""What every exercise's check relies on."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fmrilabs.exercises.checking import (
    AnswerError,
    parse_array,
    parse_indices,
    trace_models,
)

MASK = np.array([False, True, False, True, False])


@pytest.mark.parametrize(
    "answer",
    [
        *(MASK, MASK.tolist(), pd.Series(MASK), np.where(MASK), np.argwhere(MASK)),
        *([1, 3], (1, 3), {1, 3}, range(1, 5, 2), iter([1, 3]), np.array([1.0, 3.0])),
    ],
)
def test_parse_indices_accepts_masks_and_collections(answer):
    assert parse_indices(answer, 5).tolist() == [1, 3]


@pytest.mark.parametrize(
    "answer", [None, 3, [], [5], [-1], [0.5], ["a"], MASK[:4], MASK & ~MASK, np.eye(2)]
)
def test_parse_indices_rejects_invalid_input(answer):
    with pytest.raises(AnswerError):
        parse_indices(answer, 5)


@pytest.mark.parametrize("answer", [None, 1, "ab", [1, np.nan], [1, [2]], [[1, 2]]])
def test_parse_array_rejects_wrong_shape_and_non_finite_values(answer):
    with pytest.raises(AnswerError, match="return a pair"):
        parse_array(answer, (2,), "a pair")


def test_trace_models_records_the_input_of_each_pipeline_step():
    X, y = np.arange(12.0).reshape(-1, 1), np.arange(12) % 2
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    tracer = sys.gettrace()
    scores, calls = trace_models(
        lambda: cross_val_score(model, X, y, cv=KFold(3), n_jobs=2)
    )
    assert sys.gettrace() is tracer
    assert len(scores) == 3
    steps = [type(call.model).__name__ for call in calls]
    assert steps == ["Pipeline", "StandardScaler", "RidgeClassifier"] * 3
    for call, (train, test) in zip(calls[::3], KFold(3).split(X), strict=True):
        assert call.X_train.ravel().tolist() == train.tolist()
        assert call.y_train.tolist() == y[train].tolist()
        assert call.X_test.ravel().tolist() == test.tolist()
