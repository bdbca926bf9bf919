"""Read X, y and the design into one study whose rows are known to match."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from .columns import is_table
from .design import Design
from .limits import check_size

# An array, a sparse matrix, a DataFrame, or a list of images or time series.
type Features = Any


@dataclass(frozen=True)
class Study:
    X: Features  # As the estimator will get it.
    y: np.ndarray  # Numbers, or each row's index into classes.
    classes: np.ndarray | None
    design: Design
    index: Any = None  # The pandas index of the rows, if any input had one.
    positive_index: int | None = None  # The index of pos_label in classes.

    @cached_property
    def matrix(self) -> np.ndarray | None:
        return convert_to_matrix(self.X)

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.y))

    def decode_labels(self, y: np.ndarray) -> np.ndarray:
        return y if self.classes is None else self.classes[y]

    def take_features(self, rows: np.ndarray) -> Features:
        """A copy of these rows of X, which an estimator may overwrite."""
        subset = _safe_indexing(self.X, rows)
        # Asked for all its rows in order, pandas may return a view.
        return (
            subset.copy() if is_table(subset) and len(rows) == len(self.y) else subset
        )


def count_rows(X: Features) -> int:
    return len(X) if isinstance(X, list) else X.shape[0]


def read_features(X: Features, allow_list: bool) -> Features:
    """With ``allow_list``, X may hold items that a Pipeline turns into features."""
    remedy = "Use a mask or a parcellation to keep fewer features, or a larger machine."
    if sparse.issparse(X):
        check_size("X", X.nnz, remedy)
        return X.tocsr()
    if allow_list and _is_list_of_items(X):
        return list(X)
    if hasattr(X, "shape"):
        check_size("X", math.prod(X.shape), remedy)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    try:
        X = X if is_table(X) else np.asarray(X)
    except ValueError:
        raise ValueError(
            "The rows of X differ in length. Give every row the same features, or "
            "start the Pipeline with a step that makes them."
        ) from None
    if X.ndim < 2 or 0 in X.shape:
        raise ValueError(
            f"X has shape {X.shape}, but needs a row for each image and a column for "
            "each feature. For a single feature, use np.reshape(X, (-1, 1)). For a "
            "list of images, start a Pipeline with a masker."
        )
    return X


def _is_list_of_items(X: Features) -> bool:
    """Whether each row is an image, a path or a time series, not a row of a table."""
    if not (isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1):
        return False
    if all(isinstance(item, int | float | np.number) for item in X):
        return False
    shapes = {np.shape(item) for item in X}
    return len(shapes) > 1 or len(shapes.pop()) != 1


def convert_to_matrix(X: Features) -> np.ndarray | None:
    """X as a dense numeric array, or None if it is not one."""
    if sparse.issparse(X) or getattr(X, "ndim", 0) != 2:
        return None
    dtypes = set(X.dtypes) if is_table(X) else {X.dtype}
    if any(dtype.kind not in "biuf" for dtype in dtypes):
        return None
    if not is_table(X):
        return X
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return X.to_numpy()
    return X.to_numpy(dtype=float, na_value=np.nan)
