"""Check X for values that would break a model, or that leak y."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from . import Study
from .columns import format_value, is_table
from .estimators import Estimator, list_steps, selects_columns, takes_kernel

ID_NAME_PATTERN = re.compile(
    r"unnamed: \d+|index|subject|subj|participant|(.*[ _.-]|subject|subj|sub)?id",
    re.IGNORECASE,
)


def screen_features(study: Study, models: list[Estimator]) -> list[str]:
    """Raise an error for an invalid X. Return notes on one that may be invalid."""
    if isinstance(study.X, list):
        return []
    row_count, column_count = study.X.shape[:2]
    if any(map(takes_kernel, models)):
        if row_count != column_count:
            raise ValueError(
                f"A precomputed kernel must be square, but X is {row_count} by "
                f"{column_count}. Pass the kernel between all rows, such as X @ X.T."
            )
        return []
    if sparse.issparse(study.X) or all(map(selects_columns, models)):
        return []
    if study.matrix is None:
        accepts_categories = all(
            hasattr(list_steps(m)[0], "categorical_features") for m in models
        )
        _check_numeric(study, accepts_categories)
    if is_table(study.X):
        _check_no_id(study)
    return [] if study.matrix is None else _check_target_copy(study, study.matrix)


def _name_column(study: Study, index: Any) -> str:
    name = study.X.columns[index] if is_table(study.X) else index
    return f"Column {format_value(name)} of X"


def _check_numeric(study: Study, accepts_categories: bool) -> None:
    X = study.X
    for index in range(X.shape[1]):
        column = X.iloc[:, index] if is_table(X) else X[:, index].ravel()
        categorical = column.dtype.name == "category"
        if column.dtype.kind in "biuf" or (categorical and accepts_categories):
            continue
        invalid = [v for v in column if v is not None and not _is_number(v)]
        if invalid or categorical:
            example = next((v for v in invalid if not _parses_as_number(v)), None)
            if example is None and not is_table(X):
                continue  # One word makes a whole array text. Find its column.
            example = (invalid or list(column))[0] if example is None else example
            raise ValueError(
                f"{_name_column(study, index)} is not numeric: it holds "
                f"{format_value(example):.60}. Drop it if it is an id, or encode it "
                "in a ColumnTransformer. If X came from a file, check the separator "
                "and the decimal mark."
            )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def _parses_as_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _check_no_id(study: Study) -> None:
    """Only in a table: in a bare array nothing tells an id from a feature."""
    candidates = [
        index
        for index, name in enumerate(study.X.columns)
        if isinstance(name, str) and ID_NAME_PATTERN.fullmatch(name)
    ]
    candidates = [p for p in candidates if (study.X.iloc[:, p] % 1 == 0).all()]
    if (X := study.matrix) is not None and X.shape[1] > 1:
        ids, counter = study.design.group_names, np.arange(len(X))
        candidates += _find_equal_columns(X, counter) + _find_equal_columns(
            X, counter + 1
        )
        if ids is not None and len(ids) > 2 and ids.dtype.kind in "iuf":
            candidates += _find_equal_columns(X, ids[study.design.groups])
    if candidates:
        raise ValueError(
            f"{_name_column(study, candidates[0])} looks like an id. Ids often follow "
            "the order of recruitment, and so leak y. Drop it from X; or, if it is a "
            "real feature, pass X.to_numpy()."
        )


def _check_target_copy(study: Study, X: np.ndarray) -> list[str]:
    labels = study.decode_labels(study.y)
    values = labels if labels.dtype.kind in "biuf" else study.y
    copies = _find_equal_columns(X, values, recoded=is_table(study.X))
    # If every column is y, X is a deliberate test of a perfect model.
    if len(copies) in (0, X.shape[1]):
        return []
    cause = (
        f"{_name_column(study, copies[0])} is a copy of y, so the score is meaningless."
    )
    # In a table it was left in by mistake. In an array it may be a positive control.
    if is_table(study.X):
        raise ValueError(
            f"{cause} Drop it from X; or, if it is meant, pass X.to_numpy()."
        )
    return [f"{cause} Unless that is meant, drop it from X."]


def _find_equal_columns(
    X: np.ndarray, values: np.ndarray, recoded: bool = False
) -> list[int]:
    """With ``recoded``, a column may differ from the values in origin and unit."""
    values = values.astype(float)
    origin, unit = np.zeros(X.shape[1]), np.ones(X.shape[1])
    with np.errstate(all="ignore"):
        if recoded:
            low, high = values.argmin(), values.argmax()
            unit = (X[high].astype(float) - X[low]) / np.ptp(values)
            origin = X[low] - unit * values[low]
        columns, tolerance = np.flatnonzero(unit), 1e-6 * np.ptp(values) * abs(unit)
        for row, value in zip(X, values, strict=True):
            residuals = row[columns] - origin[columns] - unit[columns] * value
            columns = columns[abs(residuals) <= tolerance[columns]]
            if not len(columns):
                break
    return columns.tolist()


def explain_failure(study: Study, error: Exception) -> str:
    """The likely cause of a failed fit. Some estimators accept text, NaN or inf."""
    X = study.matrix
    if X is None and is_table(study.X):
        for index, (_, column) in enumerate(study.X.items()):
            if any(isinstance(v, str) and repr(v) in str(error) for v in column):
                return f"{_name_column(study, index)} holds text. Drop it or encode it."
    remedies = {
        "infinity": "An imputer does not replace inf, so correct that value.",
        "NaN": "Drop that feature, or put a SimpleImputer in the Pipeline.",
    }
    for word, remedy in remedies.items():
        if X is None or word not in str(error):
            continue
        if (is_invalid := np.isnan(X) if word == "NaN" else np.isinf(X)).any():
            row, index = divmod(int(is_invalid.argmax()), X.shape[1])
            return (
                f"{_name_column(study, index)} is missing or not finite "
                f"({X[row, index]}) in row {row}, counting from 0. {remedy}"
            )
    return "Check estimator, param_grid and X."
