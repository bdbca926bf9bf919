"""Ridge regressions: one set of products serves every alpha and every labeling."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs
from scipy.linalg.lapack import dpotrf, dpotrs
from sklearn.kernel_ridge import KernelRidge

from ..inputs import limits
from ..inputs.estimators import Estimator
from ..metrics import PREDICT, RANK
from ..predictions import Responses
from .folds import Fold


class System(NamedTuple):
    """predictions = test @ inverse(matrix + alpha) @ train.T @ targets."""

    matrix: np.ndarray
    test: np.ndarray
    scale: float  # The magnitude of the numbers that the matrix came from.
    train: np.ndarray | None = None  # None is the identity, as in the dual form.


def fit_predict(
    model: Estimator, fold: Fold, labelings: np.ndarray, class_weights: np.ndarray
) -> Responses | None:
    """Responses to labelings with equal row weights, or None if rounding matters."""
    if not len(class_weights):
        fitted = _solve_ridge(model, fold, labelings.T, np.ones(fold.train_count))
        return None if fitted is None else {PREDICT: fitted.T}
    # Each class is coded as +1 against -1. Two classes need only the second's code.
    is_binary = len(class_weights) == 2
    coded_classes = np.array([1]) if is_binary else np.arange(len(class_weights))
    targets = 2.0 * (labelings.T[..., None] == coded_classes) - 1
    targets = targets.reshape(fold.train_count, -1)
    fitted = _solve_ridge(model, fold, targets, class_weights[labelings[0]])
    if fitted is None:
        return None
    ranks = fitted.reshape(len(fitted), len(labelings), -1).swapaxes(0, 1)
    if is_binary:
        ranks = ranks[..., 0]
        predicted, margin = (ranks > 0).astype(np.intp), 2 * abs(ranks).min()
    else:
        predicted = ranks.argmax(axis=2)
        margin = np.diff(np.sort(ranks)[..., -2:]).min()
    is_float32 = fold.get_columns(slice(1)).dtype == np.float32
    if margin < (1e-5 if is_float32 else 1e-9):
        return None
    return {PREDICT: predicted, RANK: ranks}


def _solve_ridge(
    model: Estimator, fold: Fold, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray | None:
    """Predictions for each column of targets, or None if ill-conditioned."""
    is_kernel = type(model) is KernelRidge
    is_centered = not is_kernel and model.fit_intercept
    is_dual = is_kernel or fold.row_count <= fold.width
    if (fold.row_count if is_dual else fold.width) > limits.MAX_GRAM_ROWS:
        return None
    if is_kernel:
        if (kernel := fold.get_kernel(model)) is None:
            return None
        key: tuple = model.kernel, model.gamma, model.degree, model.coef0
        n = fold.train_count
        system = System(kernel[:n], kernel[n:], abs(kernel).max())
    else:
        key = weights.tobytes(), is_centered
        build = _build_dual if is_dual else _build_primal
        system = fold.memoize("system", key, lambda: build(fold, weights, is_centered))
    key = *key, model.alpha
    factor = fold.memoize("factor", key, lambda: _factorize_system(system, model.alpha))
    if factor is None:
        return None
    offsets = np.einsum("i,ij->j", weights / weights.sum(), targets) * is_centered
    targets = np.sqrt(weights)[:, None] * (targets - offsets)
    test_count, size = system.test.shape
    if test_count > min(size, targets.shape[1]):
        if system.train is not None:
            targets = _multiply_matrices(system.train.T, targets)
        coefficients = dpotrs(factor, targets, lower=1)[0]
        return _multiply_matrices(system.test, coefficients) + offsets
    # With more targets than test rows, the hat matrix takes fewer operations.
    hat = dpotrs(factor, system.test.T, lower=1)[0]
    hat = hat if system.train is None else _multiply_matrices(system.train, hat)
    return _multiply_matrices(hat.T, targets) + offsets


def _factorize_system(system: System, alpha: float) -> np.ndarray | None:
    penalized = system.matrix.astype(float).T  # Symmetric, and now in LAPACK's order.
    np.fill_diagonal(penalized, penalized.diagonal() + alpha)
    factor, status = dpotrf(penalized, overwrite_a=1, clean=0, lower=1)
    is_stable = status == 0 and factor.diagonal().min() ** 2 > 1e-9 * system.scale
    return factor if is_stable else None


def _multiply_matrices(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A product through SciPy's BLAS, with no copy of ``left``."""
    gemm, is_row_major = get_blas_funcs("gemm", [left]), left.flags.c_contiguous
    return gemm(1.0, left.T if is_row_major else left, right, trans_a=is_row_major)


def _build_dual(fold: Fold, weights: np.ndarray, is_centered: bool) -> System:
    """For more columns than rows: an equation for each training row."""
    n, shares, roots = fold.train_count, weights / weights.sum(), np.sqrt(weights)
    products = (
        fold.gram.products[:, :n] if is_centered else fold.compute_products(slice(n))
    )
    norms = products.diagonal().copy()
    if is_centered:
        # Center on the training mean, without reading the columns again.
        means = products @ shares
        products = products - means[:, None]
        products -= means[:n] - means[:n] @ shares
        # Centering leaves a null direction. The centered targets are orthogonal to it,
        # so filling it changes no result, and keeps a small alpha well conditioned.
        products[:n] += norms.mean() / n
    products *= roots
    products[:n] *= roots[:, None]
    return System(products[:n], products[n:], (norms * weights).max())


def _build_primal(fold: Fold, weights: np.ndarray, is_centered: bool) -> System:
    """For more rows than columns: an equation for each column."""
    n, rows = fold.train_count, fold.get_columns(slice(None))
    rows = np.ascontiguousarray(rows, None if rows.dtype.kind == "f" else float)
    if is_centered:
        means = np.einsum("i,ij->j", weights / weights.sum(), rows[:n])
        rows -= means.astype(rows.dtype)
    if (weights != 1).any():
        rows[:n] *= np.sqrt(weights)[:, None]
    lower = get_blas_funcs("syrk", [rows])(1.0, rows[:n].T, lower=1)
    return System(lower.T, rows[n:], lower.diagonal().max(), rows[:n])
