"""Call a reader's answer, validate its result, and print a verdict without raising."""

import sys
from collections.abc import Callable, Iterator, Set, Sized
from copy import copy
from functools import wraps
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

Answer = Callable[..., Any]

FIT_METHODS = {"fit", "fit_transform"}
PREDICT_METHODS = {"predict", "predict_proba", "decision_function", "score"}
TRACED_METHODS = {*FIT_METHODS, "transform", *PREDICT_METHODS}


class AnswerError(Exception):
    """An incorrect answer. The message is shown to the reader."""


def require_condition(condition: object, message: str) -> None:
    """Raise `AnswerError` with `message` unless `condition` is true."""
    if not condition:
        raise AnswerError(message)


def parse_array(result: Any, shape: tuple[int, ...], expected: str) -> np.ndarray:
    """Convert `result` to finite floats of `shape`, which is () for a scalar."""
    require_condition(
        result is not None, f"return {expected}. Your function returns nothing."
    )
    try:
        values = np.asarray(result, dtype=float)
    except (TypeError, ValueError) as error:
        raise AnswerError(f"return {expected} ({error}).") from None
    require_condition(
        values.shape == shape, f"return {expected}, not shape {values.shape}."
    )
    require_condition(
        np.isfinite(values).all(), f"return {expected}, with no NaN or infinity."
    )
    return values


def parse_proportion(result: Any, name: str) -> float:
    """Convert `result` to a float from 0 to 1."""
    expected = f"the {name} as one number from 0 to 1"
    value = float(parse_array(result, (), expected))
    require_condition(0 <= value <= 1, f"return {expected}, not {value:g}.")
    return value


def parse_indices(result: Any, n: int, name: str = "the result") -> np.ndarray:
    """Convert a mask, a list, a set or `np.where`'s tuple to row indices below n."""
    rows = np.asarray(list(result) if isinstance(result, Set | Iterator) else result)
    if rows.ndim == 2 and 1 in rows.shape:
        rows = rows.ravel()
    require_condition(rows.ndim == 1, f"{name} should be row indices, or a mask.")
    if rows.dtype == bool:
        require_condition(
            len(rows) == n, f"{name} is a mask of {len(rows)} rows, not {n}."
        )
        rows = np.flatnonzero(rows)
    require_condition(len(rows), f"{name} has no rows.")
    require_condition(
        np.isin(rows, range(n)).all(), f"{name} must be rows 0 to {n - 1}."
    )
    return rows.astype(int)


def parse_folds(result: Any, groups: np.ndarray, unit: str) -> list[list[np.ndarray]]:
    """Convert `result` to folds that split no group and test each row once."""
    message = "return a list of (train, test) pairs."
    require_condition(np.iterable(result), message)
    folds, test_counts = [], np.zeros(len(groups), dtype=int)
    for number, pair in enumerate(result, start=1):
        require_condition(isinstance(pair, Sized) and len(pair) == 2, message)
        name = f"a side of fold {number}"
        train, test = (parse_indices(side, len(groups), name) for side in pair)
        for shared in np.intersect1d(groups[train], groups[test]):
            raise AnswerError(f"{unit} {shared} is on both sides of fold {number}.")
        folds.append([train, test])
        np.add.at(test_counts, test, 1)
    for row, count in enumerate(test_counts):
        require_condition(
            count == 1, f"row {row} is tested {count} times, and should be once."
        )
    return folds


class ModelCall(NamedTuple):
    """One call of a fitted model's method, with the data of its last fit."""

    model: Any
    method: str
    X_train: np.ndarray
    y_train: np.ndarray | None
    X_test: np.ndarray


def trace_models(answer: Answer, *arguments: object) -> tuple[Any, list[ModelCall]]:
    """Return the answer's result, and each call of a scikit-learn model that it fits.

    A pipeline is recorded, and then each of its steps with the data that reach it.
    """
    from joblib import parallel_config

    fits, calls = {}, []

    def record_call(frame: FrameType, *_: object) -> None:
        method = frame.f_code.co_name
        if method not in TRACED_METHODS or not {"self", "X"} <= set(frame.f_locals):
            return
        model, X = frame.f_locals["self"], copy(frame.f_locals["X"])
        for caller, _line in walk_stack(frame.f_back):
            is_traced = caller.f_code.co_name in TRACED_METHODS
            if is_traced and caller.f_locals.get("self") is model:
                return  # One method of the model calls another.
        if method in FIT_METHODS:
            # The reference to the model keeps its id from being reused.
            fits[id(model)] = model, X, copy(frame.f_locals.get("y"))
        elif id(model) in fits:
            calls.append(ModelCall(copy(model), method, *fits[id(model)][1:], X))

    previous_tracer = sys.gettrace()
    # Calls in a worker process would not be recorded.
    with parallel_config(backend="sequential"):
        sys.settrace(record_call)
        try:
            return answer(*arguments), calls
        finally:
            sys.settrace(previous_tracer)


def print_verdict(check: Callable[[Answer], str]) -> Callable[[Answer], None]:
    """Decorate a check, which raises `AnswerError` or returns its success message."""

    @wraps(check)
    def run_check(answer: Answer) -> None:
        try:
            print(f"Correct: {check(answer)}")
        except AnswerError as error:
            print(f"Not yet: {error}")
        except Exception as error:
            name = type(error).__name__
            print(f"Not yet: trying your function raised {name}: {error}")

    return run_check
