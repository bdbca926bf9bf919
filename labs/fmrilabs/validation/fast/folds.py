"""A split's rows after some steps, in the forms that the fast fits use."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs
from scipy.linalg.lapack import dpstrf
from sklearn.preprocessing import StandardScaler

from ..inputs import Features, Study, convert_to_matrix
from ..inputs.estimators import Estimator
from ..inputs.limits import make_chunks
from ..splitters import Split

type Pair = tuple[Features, Features]  # The training rows and the test rows.


class Gram(NamedTuple):
    """Dot products of the rows minus a center. Centering keeps their precision."""

    products: np.ndarray
    center_products: np.ndarray  # Each centered row's product with the center.
    row_sums: np.ndarray
    center_mean: float
    center_variance: float

    def take_rows(self, rows: np.ndarray) -> "Gram":
        products = self.products.take(rows, axis=0).take(rows, axis=1)
        row_values = self.center_products[rows], self.row_sums[rows]
        return Gram(products, *row_values, *self[3:])


def compute_gram(
    get_columns: Callable[[slice], np.ndarray], row_count: int, width: int
) -> Gram:
    """Work on a chunk of columns at a time, so that X is never copied whole."""
    center_products, row_sums = np.zeros((2, row_count))
    center = np.empty(width)
    upper: Any = None
    for columns in make_chunks(width, row_count, minimum=256):
        chunk = get_columns(columns)
        chunk = np.ascontiguousarray(chunk, "f" if chunk.dtype.char == "f" else "d")
        center[columns] = means = chunk.mean(axis=0)
        chunk -= means
        # SciPy's BLAS, because NumPy has none in the browser.
        syrk = get_blas_funcs("syrk", [chunk])
        upper = syrk(1.0, chunk.T, 1.0, upper, trans=1, overwrite_c=1)
        center_products += np.einsum("ij,j->i", chunk, means)
        row_sums += np.einsum("ij->i", chunk)
    products = np.add(upper, upper.T, order="C", dtype=float)
    np.fill_diagonal(products, upper.diagonal())
    return Gram(products, center_products, row_sums, center.mean(), center.var())


def get_numeric_width(*matrices: np.ndarray | None) -> int:
    """The number of columns; or 0, unless all hold numbers too small to overflow."""
    for X in matrices:
        if X is None or not (X.dtype.kind in "biu" or X.dtype.char in "fd"):
            return 0
        if X.dtype.kind == "f" and not np.einsum("ij,ij->", X, X) < 1e30:
            return 0
    return 0 if X is None else X.shape[1]


class AllRows:
    """A dot product involves no third row, so all folds may share one Gram matrix."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def width(self) -> int:
        return get_numeric_width(self.study.matrix)

    @cached_property
    def gram(self) -> Gram:
        X = np.asarray(self.study.matrix)
        return compute_gram(lambda columns: X[:, columns].astype(float, "C"), *X.shape)


class Fold:
    """The training rows, then the test rows."""

    def __init__(self, split: Split, width: int) -> None:
        self.split = split
        self.width = width  # 0 if the fast fits cannot take these rows.
        self.train_count = len(split[0])
        self.row_count = len(split[0]) + len(split[1])
        self._cache: dict[str, tuple[object, Any]] = {}

    def get_columns(self, columns: slice) -> np.ndarray:
        """A copy of these columns."""
        raise NotImplementedError

    def get_pair(self) -> Pair:
        """A copy, which a step may overwrite."""
        rows = self.get_columns(slice(None))
        return rows[: self.train_count], rows[self.train_count :]

    def memoize(self, name: str, key: object, compute: Callable[[], Any]) -> Any:
        """Keep the latest value of each name."""
        entry = self._cache.get(name)
        if entry is None or entry[0] != key:
            entry = self._cache[name] = None, None  # Free the old value first.
            entry = self._cache[name] = key, compute()
        return entry[1]

    @cached_property
    def gram(self) -> Gram:
        return compute_gram(self.get_columns, self.row_count, self.width)

    def compute_products(self, rows: slice) -> np.ndarray:
        """The uncentered dot products of all rows with these."""
        products, center_products, _, mean, variance = self.gram
        products = products[:, rows] + center_products[:, None]
        products += center_products[rows] + self.width * (variance + mean**2)
        return products

    @cached_property
    def rotated(self) -> Pair:
        """Rows with the same dot products, on as many columns as there are rows."""
        products = self.compute_products(slice(None))
        lower, pivots, rank, _ = dpstrf(products.T, lower=1, overwrite_a=1)
        lower[:, rank:] = 0
        rows = np.tril(lower)[np.argsort(pivots)]
        rows.flags.writeable = False
        return rows[: self.train_count], rows[self.train_count :]

    def get_kernel(self, model: Estimator) -> np.ndarray | None:
        """Every row against each training row, or None if rounding would decide it."""
        key = model.kernel, model.gamma, model.degree, model.coef0
        return self.memoize("kernel", key, lambda: self._compute_kernel(model))

    def _compute_kernel(self, model: Estimator) -> np.ndarray | None:
        n = self.train_count
        centered, center_products, row_sums, mean, variance = self.gram
        norms = centered.diagonal()
        if norms.max() <= 1e-7 * self.width * (variance + mean**2):
            return None
        if model.gamma == "scale":  # It needs the variance of all training values.
            squares = norms[:n] + 2 * (center_products[:n] - mean * row_sums[:n])
            offset = row_sums[:n].mean() / self.width
            variance = squares.mean() / self.width + variance - offset**2
        gamma = resolve_gamma(model.gamma, self.width, variance)
        if model.kernel == "rbf":
            distances = np.add.outer(norms, norms[:n])
            distances -= 2 * centered[:, :n]
            distances *= -gamma
            return np.exp(distances, out=distances)
        products = self.compute_products(slice(n))
        if model.kernel == "linear":
            return products
        products = gamma * products + model.coef0
        return products**model.degree if model.kernel == "poly" else np.tanh(products)


def resolve_gamma(gamma: float | str | None, width: int, variance: float) -> float:
    if gamma == "scale":
        return 1 / (width * variance) if variance > 0 else 1.0
    return 1 / width if gamma is None or isinstance(gamma, str) else gamma


class InputFold(Fold):
    """The rows of X, before any step."""

    def __init__(self, all_rows: AllRows, split: Split) -> None:
        super().__init__(split, all_rows.width)
        self.all_rows, self.order = all_rows, np.concatenate(split)

    def get_columns(self, columns: slice) -> np.ndarray:
        return np.asarray(self.all_rows.study.matrix)[self.order, columns]

    def get_pair(self) -> Pair:
        return tuple(map(self.all_rows.study.take_features, self.split))

    @cached_property
    def gram(self) -> Gram:
        return self.all_rows.gram.take_rows(self.order)


class ScaledFold(Fold):
    """After a StandardScaler, without its slow checks or a whole copy of X."""

    def __init__(self, parent: Fold, scaler: StandardScaler) -> None:
        super().__init__(parent.split, parent.width)
        self.parent, self.scaler = parent, scaler

    def get_columns(self, columns: slice) -> np.ndarray:
        chunk, n = self.parent.get_columns(columns), self.train_count
        chunk = chunk if chunk.dtype.kind == "f" else chunk.astype(float)
        mean = (chunk[:n].sum(axis=0, dtype=float) / n).astype(chunk.dtype)
        centered = chunk if self.scaler.with_mean else chunk.copy()
        centered -= mean
        if self.scaler.with_std:
            variance = np.einsum("ij,ij->j", centered[:n], centered[:n]) / n
            # scikit-learn's test of a constant, from Chan, Golub and LeVeque (1983).
            is_constant = variance <= (n * np.finfo(float).eps * mean) ** 2
            chunk /= np.sqrt(np.where(is_constant, 1, variance))
        return chunk


class TransformedFold(Fold):
    """After any other step, which scikit-learn fits."""

    def __init__(self, split: Split, pair: Pair) -> None:
        super().__init__(split, get_numeric_width(*map(convert_to_matrix, pair)))
        self.pair = pair

    def get_columns(self, columns: slice) -> np.ndarray:
        return np.concatenate([np.asarray(side)[:, columns] for side in self.pair])

    def get_pair(self) -> Pair:
        return deepcopy(self.pair)
