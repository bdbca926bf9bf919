"""The same responses as scikit-learn's, sooner. Without this directory all still works.

Steps before the last are fitted once a fold. Wide rows are replaced by their dot
products, or rotated onto as many columns as there are rows, which keeps those products.
Estimator types must match exactly, since a subclass may behave differently.
"""

from collections.abc import Callable
from copy import copy
from pickle import PicklingError
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn import config_context, get_config, linear_model, preprocessing
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_class_weight

from ...confounds import ConfoundRegressor
from ...models import LassoPCR
from ..engine import (
    Engine,
    concatenate_responses,
    find_tuners,
    fit_with_groups,
    make_grouped_cv,
    predict,
)
from ..inputs import Study, limits
from ..inputs.columns import is_integer
from ..inputs.estimators import (
    Candidate,
    Estimator,
    list_estimators,
    list_steps,
    takes_kernel,
)
from ..metrics import PREDICT, PROBABILITY, RANK, Methods
from ..predictions import Responses
from ..splitters import Split
from . import ridge, svm
from .folds import AllRows, Fold, InputFold, Pair, ScaledFold, TransformedFold

RIDGES = Ridge, RidgeClassifier, KernelRidge
DEFAULTS = {t: vars(t()) for t in (*RIDGES, SVC, SVR, preprocessing.StandardScaler)}
# These never read y, so permutations may share their work on a fold.
UNSUPERVISED_STEPS = (
    *(preprocessing.StandardScaler, preprocessing.MinMaxScaler, PCA, SimpleImputer),
    *(preprocessing.RobustScaler, preprocessing.Normalizer, VarianceThreshold),
    ConfoundRegressor,
)
# The classifiers of these scikit-learn packages predict their most probable class.
ARGMAX_MODULES = "neighbors._class", "ensemble._forest", "naive_bayes", "tree._classes"
# Rotating more rows than this takes longer than one logistic regression does.
MAX_ROTATED_ROWS_PER_FIT = 350


def _is_number(value: Any) -> bool:
    is_scalar = isinstance(value, float | np.float32) or is_integer(value)
    return is_scalar and abs(value) < np.inf


def _is_positive(value: Any) -> bool:
    return _is_number(value) and value > 0


def _match_any(*names: str) -> Callable[[object], bool]:
    return lambda value: isinstance(value, str) and value in names


# The values that our own code supports. Any other parameter must be at its default.
SUPPORTED_VALUES: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(["C", "alpha", "tol", "cache_size", "epsilon"], _is_positive),
    **dict.fromkeys(
        ["with_mean", "with_std", "fit_intercept", "shrinking", "copy", "copy_X"],
        lambda value: isinstance(value, bool),
    ),
    "kernel": _match_any("linear", "rbf", "poly", "sigmoid"),
    "gamma": lambda value: _is_positive(value) or _match_any("scale", "auto")(value),
    "degree": lambda value: is_integer(value) and 0 < value < 10,
    "coef0": _is_number,
    "class_weight": lambda value: (
        all(map(_is_positive, value.values()))
        if type(value) is dict
        else value == "balanced"
    ),
    "solver": _match_any("auto", "cholesky"),
    "random_state": lambda value: is_integer(value) and 0 <= value < 2**32,
}


def _is_supported(step: Estimator) -> bool:
    """Whether our own solver or scaler can replace this step."""
    defaults = DEFAULTS.get(type(step))
    if defaults is None or (type(step) is KernelRidge and isinstance(step.gamma, str)):
        return False
    for name, value in vars(step).items():
        if name not in defaults:
            return False
        is_default = type(value) is type(defaults[name]) and value == defaults[name]
        is_allowed = name in SUPPORTED_VALUES and SUPPORTED_VALUES[name](value)
        if not (is_default or is_allowed):
            return False
    return True


def _ignores_rotation(step: Estimator) -> bool:
    """Whether a last step's responses depend on the rows' dot products alone."""
    if type(step) not in (LogisticRegression, LinearSVC, LinearSVR):
        return False
    has_l1 = getattr(step, "penalty", None) in ("l1", "elasticnet")
    has_l1 = has_l1 or bool(getattr(step, "l1_ratio", 0))
    # These solvers stop by a rule that depends on the axes.
    uses_axes = str(getattr(step, "solver", "")).startswith(("sag", "newton-cd"))
    return not (has_l1 or uses_axes)


def _ignores_signs(step: Estimator) -> bool:
    """Whether negating a column, as PCA on rotated rows may, changes no response."""
    if type(step) in (Lasso, linear_model.ElasticNet, linear_model.LinearRegression):
        return not step.positive
    return _is_supported(step) or _ignores_rotation(step)


class Route(NamedTuple):
    steps: list[Estimator]  # All but the last.
    hashes: list[str]  # Equal for equal steps.
    last: Estimator
    is_supported: bool  # Whether one of our solvers takes the last step.

    @property
    def is_unsupervised(self) -> bool:
        return all(type(step) in UNSUPERVISED_STEPS for step in self.steps)

    @property
    def is_batched(self) -> bool:
        """Whether one factorization serves all labelings."""
        is_ridge = self.is_supported and type(self.last) in RIDGES
        is_weighted = getattr(self.last, "class_weight", None) is not None
        return is_ridge and self.is_unsupervised and not is_weighted


class FastEngine(Engine):
    def __init__(self, study: Study, candidates: list[Candidate], seed: int) -> None:
        super().__init__(study, candidates, seed)
        self._all_rows = AllRows(study)
        self._routes = [self._find_route(model) for _, model in candidates]
        # The latest split after each of its steps, with the key of that step.
        self._folds: list[tuple[object, Fold]] = []
        # To tune a classifier, each labeling needs inner folds of its own.
        shares_folds = len(candidates) == 1 or study.classes is None
        if shares_folds and all(route and route.is_batched for route in self._routes):
            self.batch_size = 1_000
        elif all(route and route.is_unsupervised for route in self._routes):
            self.batch_size = 10

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_folds": []}

    def clear_cache(self) -> None:
        self._folds = []

    def order_candidates(self) -> list[int]:
        keys = [route.hashes if route else [] for route in self._routes]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def fit_predict(
        self, index: int, labelings: np.ndarray, split: Split, methods: list[Methods]
    ) -> Responses:
        if (route := self._routes[index]) is None:
            return super().fit_predict(index, labelings, split, methods)
        responses = None
        if route.is_batched or len(labelings) == 1:
            with self.explain_errors(index, split):
                train_labelings = labelings[:, split[0]]
                fold = self._apply_steps(route, split, train_labelings[0])
                responses = self._fit_last_step(route, fold, train_labelings, methods)
        if responses is not None:
            return {key: responses[key] for key in methods if key in responses}
        if len(labelings) == 1:  # Rounding could change our solver's result.
            return super().fit_predict(index, labelings, split, methods)
        # Bisect, so that one labeling with a near tie does not unbatch all the others.
        halves = np.array_split(labelings, 2)
        results = [self.fit_predict(index, half, split, methods) for half in halves]
        return concatenate_responses(results)

    def _find_route(self, model: Estimator) -> Route | None:
        """None if scikit-learn must fit the model whole."""
        *steps, last = list_steps(model)
        parts = list_estimators(model) if isinstance(model, Pipeline) else []
        pipeline_types = {type(part) for part in parts if isinstance(part, Pipeline)}
        if (
            pipeline_types - {Pipeline}
            or any(find_tuners(step, self.study.design) for step in steps)
            or not all(hasattr(step, "fit_transform") for step in steps)
            or get_config()["transform_output"] != "default"
            or takes_kernel(model)
        ):
            return None
        if type(last) is LassoPCR and _is_positive(last.alpha):
            steps.append(PCA(last.n_components, svd_solver="full"))
            last = Lasso(last.alpha)
        has_grid = len(self.candidates) > 1
        hashes = [_hash_step(step) if has_grid else "" for step in steps]
        return Route(steps, hashes, last, _is_supported(last))

    def _apply_steps(self, route: Route, split: Split, y: np.ndarray) -> Fold:
        """The fold after all steps but the last, reusing those of the previous call."""
        keys: list[object] = [(split[0].tobytes(), split[1].tobytes())]
        for step, step_hash in zip(route.steps, route.hashes, strict=True):
            labels = None if type(step) in UNSUPERVISED_STEPS else y.tobytes()
            keys.append((step_hash, labels, _can_rotate(route, len(keys) - 1, len(y))))
        folds = self._folds[: len(keys)]
        while [key for key, _ in folds] != keys[: len(folds)]:
            folds.pop()
        self._folds = folds = folds or [(keys[0], InputFold(self._all_rows, split))]
        for index in range(len(folds), len(keys)):
            step, (_, parent) = route.steps[index - 1], folds[-1]
            rotates = _can_rotate(route, index - 1, len(y))
            fold = self._apply_step(step, parent, y, rotates)
            self._folds = folds = [*folds, (keys[index], fold)]
        return folds[-1][1]

    def _apply_step(
        self, step: Estimator, fold: Fold, y: np.ndarray, rotates: bool
    ) -> Fold:
        if _is_supported(step) and fold.width:
            return ScaledFold(fold, step)
        imputes_nan = type(step) is SimpleImputer and step.missing_values is np.nan
        if fold.width and imputes_nan and step.strategy in ("mean", "median"):
            return fold  # With a width, it has no NaN to replace.
        X_train, X_test = _get_inputs(fold, limits.MAX_GRAM_ROWS if rotates else 0)
        step = clone(step)
        X_train = step.fit_transform(X_train, self.study.decode_labels(y))
        return TransformedFold(fold.split, (X_train, step.transform(X_test)))

    def _fit_last_step(
        self, route: Route, fold: Fold, labelings: np.ndarray, methods: list[Methods]
    ) -> Responses | None:
        last, is_supported, y = route.last, route.is_supported, labelings[0]
        if type(last) in (linear_model.RidgeCV, linear_model.RidgeClassifierCV):
            last = self._choose_alpha(last, fold, y)
            is_supported = _is_supported(last)
        if not (is_supported and fold.width and set(methods) <= {PREDICT, RANK}):
            results = [self._fit_estimator(last, fold, y, methods) for y in labelings]
            return concatenate_responses(results, np.stack)
        weights = _compute_class_weights(last, self.study.classes, y)
        if type(last) in RIDGES:
            return ridge.fit_predict(last, fold, labelings, weights)
        responses = svm.fit_predict(last, fold, y, weights)
        return responses and {key: values[None] for key, values in responses.items()}

    def _fit_estimator(
        self, last: Estimator, fold: Fold, y: np.ndarray, methods: list[Methods]
    ) -> Responses:
        classes, labels = self.study.classes, self.study.decode_labels(y)
        if _ignores_rotation(last) and fold.width:
            max_rows = limits.MAX_GRAM_ROWS
            if type(last) is LogisticRegression:
                fit_count = len(self.candidates) * self.labeling_count
                max_rows = min(max_rows, MAX_ROTATED_ROWS_PER_FIT * fit_count)
            X_train, X_test = _get_inputs(fold, max_rows)
            # Small fits spend most of their time in checks, and X has been checked.
            with config_context(assume_finite=True):
                model = copy(last).fit(X_train, labels)
                return predict(model, X_test, methods, classes)
        X_train, X_test = fold.get_pair()
        design = self.study.design.take_rows(fold.split[0])
        last = fit_with_groups(clone(last), X_train, labels, design, self.seed)
        module = type(last).__module__.removeprefix("sklearn.")
        if not (module.startswith(ARGMAX_MODULES) and set(methods) == {PREDICT, RANK}):
            return predict(last, X_test, methods, classes)
        shares = predict(last, X_test, [PROBABILITY], classes)[PROBABILITY]
        ranks = shares[:, 1] if shares.shape[1] == 2 else shares
        return {PREDICT: shares.argmax(axis=1), RANK: ranks}

    def _choose_alpha(self, tuner: Estimator, fold: Fold, y: np.ndarray) -> Estimator:
        """RidgeCV with folds is Ridge with a grid, on rows that were prepared once."""
        design, classes = self.study.design.take_rows(fold.split[0]), self.study.classes
        class_weight = getattr(tuner, "class_weight", None)
        is_plain = tuner.scoring is None and class_weight is None
        if not (fold.width and is_plain and find_tuners(tuner, design)):
            return tuner
        model = Ridge() if classes is None else RidgeClassifier()
        model.set_params(fit_intercept=tuner.fit_intercept)
        grid = [copy(model).set_params(alpha=float(a)) for a in np.ravel(tuner.alphas)]
        X = (fold.rotated if fold.row_count <= fold.width else fold.get_pair())[0]
        candidates = [Candidate({}, model) for model in grid]
        engine = FastEngine(Study(X, y, classes, design), candidates, self.seed)
        cv = make_grouped_cv(tuner, y, design, classes is not None, self.seed)
        splits, score = cv.split(X, y), r2_score if classes is None else accuracy_score
        scores = np.empty((len(grid), len(splits)))
        for fold_index, index in np.ndindex(scores.T.shape):
            split = splits[fold_index]
            [predicted] = engine.fit_predict(index, y[None], split, [PREDICT])[PREDICT]
            scores[index, fold_index] = score(y[split[1]], predicted)
        return grid[scores.mean(axis=1).argmax()]


def _can_rotate(route: Route, index: int, train_count: int) -> bool:
    """Whether this step is a PCA whose columns may be negated without effect."""
    step, later_steps = route.steps[index], [*route.steps[index + 1 :], route.last]
    if type(step) is not PCA or step.svd_solver != "full":
        return False
    # Component number train_count has no variance, and so an arbitrary direction.
    is_truncated = _is_number(step.n_components) and step.n_components < train_count
    is_ignored = type(later_steps[0]) is Lasso and not (
        step.whiten or step.n_components == "mle"
    )
    return (is_truncated or is_ignored) and all(map(_ignores_signs, later_steps))


def _get_inputs(fold: Fold, max_rotated_rows: int) -> Pair:
    is_wide = fold.row_count <= max_rotated_rows and 3 * fold.row_count <= fold.width
    return fold.rotated if is_wide else fold.get_pair()


def _hash_step(step: Estimator) -> str:
    try:
        return joblib.hash(step)
    except (PicklingError, TypeError):  # It holds a lambda, for example.
        return str(id(step))


def _compute_class_weights(
    model: Estimator, classes: np.ndarray | None, y: np.ndarray
) -> np.ndarray:
    """A weight for each class, and so none for a regressor."""
    if classes is None:
        return np.empty(0)
    if isinstance(model.class_weight, dict):
        return compute_class_weight(model.class_weight, classes=classes, y=classes)
    if model.class_weight == "balanced":
        return len(y) / (len(classes) * np.bincount(y))
    return np.ones(len(classes))
