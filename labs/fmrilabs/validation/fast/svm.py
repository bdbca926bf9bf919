"""SVC and SVR: scikit-learn's own libsvm, called without the checks around it."""

from functools import cache

import numpy as np
from sklearn.svm import SVC, SVR

from ..inputs import limits
from ..inputs.estimators import Estimator
from ..metrics import PREDICT, RANK
from ..predictions import Responses
from .folds import Fold, resolve_gamma


def fit_predict(
    model: Estimator, fold: Fold, y: np.ndarray, weights: np.ndarray
) -> Responses | None:
    """The responses to one labeling, or None if scikit-learn must compute them."""
    n = fold.train_count
    # The Gram matrix saves time on wide rows, and must be small, or small beside X.
    max_rows = min(limits.MAX_GRAM_ROWS, max(2_000, fold.width))
    if fold.width > 32 and fold.row_count <= max_rows:
        X, kernel, gamma = fold.get_kernel(model), "precomputed", 0.0
    else:
        X = fold.memoize("rows", True, lambda: fold.get_columns(slice(None)))
        X, kernel = X.astype(float, order="C"), model.kernel
        variance = X[:n].var() if model.gamma == "scale" else 0
        gamma = resolve_gamma(model.gamma, fold.width, variance)
    if X is None or not is_binding_valid():
        return None
    return _call_libsvm(model, kernel, gamma, X[:n], y, weights, X[n:])


def _call_libsvm(
    model: Estimator,
    kernel: str,
    gamma: float,
    X_train: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    X_test: np.ndarray,
) -> Responses | None:
    """The only function that calls scikit-learn's private binding."""
    import sklearn.svm._libsvm as binding

    options = {
        "svm_type": 3 if type(model) is SVR else 0,
        "kernel": kernel,
        "degree": model.degree,
        "gamma": gamma,
        "coef0": model.coef0,
        "cache_size": model.cache_size,
    }
    binding.set_verbosity_wrap(0)
    fitted = binding.fit(
        X_train,
        y.astype(float),
        C=model.C,
        tol=model.tol,
        epsilon=model.epsilon,
        shrinking=model.shrinking,
        class_weight=weights,
        **options,
    )[:5]
    if not np.isfinite(fitted[4]).all():
        return None
    if type(model) is SVR:
        return {PREDICT: binding.predict(X_test, *fitted, **options)}
    pairs = binding.decision_function(X_test, *fitted, **options)
    if len(weights) == 2:
        return {PREDICT: (pairs[:, 0] <= 0).astype(np.intp), RANK: -pairs[:, 0]}
    # Each pair of classes casts a vote. In the ranks, its margin breaks any tie.
    margins = np.zeros((len(pairs), len(weights), len(weights)))
    first, second = _list_class_pairs(len(weights))
    margins[:, first, second], margins[:, second, first] = pairs, -pairs
    wins = margins > 0
    wins[:, second, first] = pairs <= 0
    votes, total = wins.sum(axis=2), margins.sum(axis=2)
    return {PREDICT: votes.argmax(axis=1), RANK: votes + total / (3 * (abs(total) + 1))}


@cache
def _list_class_pairs(class_count: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(class_count, 1)


@cache
def is_binding_valid() -> bool:
    """Whether this release's binding gives what its public SVC and SVR give."""
    X = np.cos(np.arange(36.0) ** 2).reshape(12, 3)
    svr, gram, target = SVR(kernel="precomputed"), X @ X.T, X[:, 0].copy()
    try:
        actual = (
            _call_libsvm(svr, "precomputed", 0, gram, target, np.empty(0), gram) or {}
        )
        is_valid = np.allclose(actual[PREDICT], svr.fit(gram, target).predict(gram))
        for weights in (np.array([1.0, 2.0]), np.array([1.0, 2.0, 1.0])):
            y = np.arange(12) % len(weights)
            svc = SVC(gamma=0.5, class_weight=dict(enumerate(weights)), random_state=0)
            actual = _call_libsvm(svc, "rbf", 0.5, X, y, weights, X) or {}
            is_valid &= np.array_equal(actual[PREDICT], svc.fit(X, y).predict(X))
            is_valid &= np.allclose(actual[RANK], svc.decision_function(X))
    except Exception:  # A private function may change in any way.
        return False
    return is_valid
