"""Read y, ids and confounds, whatever their type, as plain arrays."""

import re
from collections.abc import Iterable
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import limits

# An array, a list or a pandas Series, with one value for each row of X.
type Column = Any


def is_table(value: object) -> bool:
    return hasattr(value, "iloc")


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def read_shared_index(**inputs: Any) -> Any:
    """The index of those inputs that are pandas objects, which must all agree."""
    tables = {name: value for name, value in inputs.items() if is_table(value)}
    for first, second in combinations(tables, 2):
        left, right = tables[first].index, tables[second].index
        if len(left) == len(right) and not left.equals(right):
            raise ValueError(
                f"{first} and {second} have different indexes, so their rows may not "
                f"match. Align them, as in {second}.loc[{first}.index], or pass "
                f"{second}.to_numpy() if the order is already right."
            )
    return next((table.index.to_series() for table in tables.values()), None)


def check_length(values: Column, name: str, row_count: int) -> None:
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise ValueError(
            f"{name} must hold one value for each row of X, but it is {values!r}. "
            "Pass an array, a list or a column of a table."
        )
    shape = getattr(values, "shape", (len(values),))
    if shape not in ((row_count,), (row_count, 1)):
        raise ValueError(
            f"X has {row_count} rows, but {name} has shape {shape}. "
            f"Give {name} as one column, with one value for each row of X."
        )


def read_column(values: Column, name: str, row_count: int) -> np.ndarray:
    """One value for each row of X, with none missing."""
    check_length(values, name, row_count)
    if name != "y" and isinstance(values, list) and tuple in map(type, values):
        values = np.fromiter(values, object)  # Such as (site, subject).
    # NumPy would turn the NaN in a list of strings into the string "nan".
    column: np.ndarray = np.array(
        values, dtype=None if hasattr(values, "shape") else object
    )
    check_length(column, name, row_count)
    column = column.reshape(row_count)
    if column.dtype.kind == "S":
        column = np.char.decode(column)
    missing = _find_missing(column)
    if np.ma.isMaskedArray(values):
        missing |= np.ma.getmaskarray(values).ravel()
    if missing.any():
        row = missing.argmax()
        raise ValueError(
            f"{name} is missing or not finite in row {row}, counting from 0. "
            "Fill it in, or drop that row from every input."
        )
    if column.dtype == object and all(isinstance(v, Real | np.bool_) for v in column):
        return np.array(column.tolist())
    return column


def _find_missing(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "biufmM":
        return ~np.isfinite(column)
    # Missing values become these strings when a column is converted to text.
    blanks = {"", "nan", "<NA>", "NaT"}
    blank = np.array([v is None or str(v).strip() in blanks for v in column])
    return blank | [isinstance(v, float) and not np.isfinite(v) for v in column]


def read_ids(
    values: Column, name: str, row_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids and each row's index among them, in order of appearance.

    With that order, renaming the ids does not change the folds.
    """
    names, codes = encode_values(read_column(values, name, row_count), name)
    order = np.argsort(np.unique(codes, return_index=True)[1])
    return names[order], np.argsort(order)[codes]


def encode_values(column: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in sorted order, and each row's index among them."""
    if column.dtype.kind in "OU":
        refuse_two_spellings(column.tolist(), name)
    try:
        return np.unique(column, return_inverse=True)
    except TypeError:
        if name != "y":
            return encode_values(np.array([str(value) for value in column]), name)
        raise ValueError(
            f"{name} mixes text and numbers. Give all its labels one type."
        ) from None


def refuse_two_spellings(values: Iterable[object], name: str) -> None:
    spellings: dict[str, object] = {}
    for value in dict.fromkeys(values):
        other = spellings.setdefault(normalize_id(value), value)
        if other is not value:
            raise ValueError(
                f"{name} holds both {other!r} and {value!r}, which look like one "
                "value written in two ways. Write each value in one way."
            )


def normalize_id(value: object) -> str:
    """A key that is equal for "Sub-01 " and "sub-1", but not for "a" and "A"."""
    text = re.sub(r"(?<![\d.])0+(?=\d)|\.0$", "", str(value).strip())
    return text.casefold() if len(text) > 3 else text


def read_classes(y: Column, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes that a classifier is to learn, and each row's index among them."""
    classes, codes = encode_values(read_column(y, "y", row_count), "y")
    fractional = classes.dtype.kind == "f" and (classes % 1).any()
    if fractional or len(classes) > max(2, row_count / 2):
        raise ValueError(
            f"The estimator is a classifier, but y looks continuous: it has "
            f"{len(classes)} values, such as {format_value(classes[0])}. Use a "
            "regressor such as Ridge, or name the classes with integers or text."
        )
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {format_value(classes[0])}, so there is nothing to "
            "predict. Check that it is the right column."
        )
    return classes, codes


def read_pos_label(pos_label: object, classes: np.ndarray | None) -> int | None:
    """The index of the positive class. Only 0 and 1, or Booleans, have a default."""
    labels = [] if classes is None else classes.tolist()
    if pos_label is None:
        return 1 if labels == [0, 1] else None
    if len(labels) != 2:
        raise ValueError(
            f"pos_label={pos_label!r} requires a classifier and two classes in y."
        )
    if pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not one of the classes {labels}.")
    return labels.index(pos_label)


def find_class_indices(
    labels: np.ndarray, classes: np.ndarray, name: str
) -> np.ndarray:
    indices = {label: index for index, label in enumerate(classes.tolist())}
    try:
        return np.array([indices[label] for label in labels.tolist()], np.intp)
    except KeyError as error:
        raise ValueError(
            f"{name} has a label, {error}, that is not among the classes "
            f"{list(indices)}."
        ) from None


def read_targets(y: Column, row_count: int) -> np.ndarray:
    """The numbers that a regressor is to predict."""
    column = read_column(y, "y", row_count)
    if not _is_numeric(column, y):
        raise ValueError(
            "The estimator is a regressor, but y holds categories or text, such as "
            f"{format_value(column[0])}. Use a classifier, or convert y to numbers."
        )
    targets = column.astype(float)
    if np.ptp(targets) <= 1e-14 * np.abs(targets).max():  # Rounding error at most.
        raise ValueError(
            f"y is constant, at {targets[0]:g}, so there is nothing to predict. "
            "Check that it is the right column."
        )
    return targets


def read_confounds(confounds: Any, row_count: int) -> np.ndarray:
    """Shape (row_count, n_columns), with a column of 0 and 1 for each level of text."""
    if getattr(confounds, "ndim", 2) == 2 and hasattr(confounds, "items"):
        named = list(confounds.items())
    elif is_table(confounds):
        named = [(confounds.name, confounds)]
    else:
        table = np.array(confounds, dtype=object, ndmin=1)
        named = list(enumerate(table.reshape(len(table), -1).T))
    if not named:
        raise ValueError("confounds has no columns. Give it one, or leave it out.")
    columns = []
    for label, values in named:
        name = f"column {format_value(label)} of confounds"
        column = read_column(values, name, row_count)
        if _is_numeric(column, values):
            columns.append(column.astype(float))
            continue
        levels, codes = encode_values(column, name)
        if len(levels) > row_count / 2:
            raise ValueError(
                f"The {name} holds {len(levels)} distinct strings, such as "
                f"{format_value(levels[-1])}. Convert it to numbers, or drop it."
            )
        columns.append(encode_one_hot(codes, f"The {name}"))
    return np.column_stack(columns)


def encode_one_hot(codes: np.ndarray, name: str) -> np.ndarray:
    level_count = int(codes.max()) + 1
    if level_count > limits.MAX_CATEGORY_LEVELS:
        raise ValueError(
            f"{name} has {level_count:,} levels, and the limit is "
            f"{limits.MAX_CATEGORY_LEVELS}. Merge levels, or drop it if it is an id."
        )
    limits.check_size(name, len(codes) * level_count, "Merge some of its levels.")
    return np.eye(level_count)[codes]


def _is_numeric(column: np.ndarray, original: Column) -> bool:
    unordered = getattr(getattr(original, "dtype", None), "ordered", None) is False
    return column.dtype.kind in "biuf" and not unordered


def format_value(value: object) -> str:
    """A label or a setting as Python writes it, on any release of NumPy."""
    return repr(value.item() if isinstance(value, np.generic) else value)
