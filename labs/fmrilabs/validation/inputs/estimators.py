"""Read the estimator and its grid as a list of seeded, unfitted models."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .columns import format_value, is_integer

# Anything with scikit-learn's interface. Its classes share no typed base.
type Estimator = Any
type Setting = dict[str, Any]

COLUMN_SELECTORS = ("ColumnTransformer", "FunctionTransformer", "Encoder")


class Candidate(NamedTuple):
    setting: Setting
    model: Estimator


def read_seed(random_state: Any) -> int:
    """One integer, from which every random choice of a run follows."""
    if is_integer(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(deepcopy(random_state).random() * 2**32)
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(deepcopy(random_state)).random() * 2**32)
    raise ValueError(
        "random_state must be a whole number from 0 to 2**32 - 1, or None for a "
        f"fresh one, not {random_state!r}."
    )


def read_candidates(estimator: Estimator, grid: Any, seed: int) -> list[Candidate]:
    """A model for each setting, in GridSearchCV's order."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise ValueError(
            "estimator must be a scikit-learn estimator or Pipeline, such as SVC() "
            f"with its brackets, not {estimator!r}."
        )
    try:
        settings = list(ParameterGrid({} if grid is None else grid)) or [{}]
        template = clone(estimator)
        candidates = [Candidate(setting, deepcopy(template)) for setting in settings]
        for setting, model in candidates:
            model.set_params(**clone(setting, safe=False))
    except (TypeError, ValueError) as error:
        raise ValueError(
            "param_grid must map the estimator's parameters to lists of values, as in "
            f"{{'C': [1, 10]}}, or {{'svc__C': [1, 10]}} for a Pipeline. {error}"
        ) from error
    for _, model in candidates:
        for part in list_estimators(model):
            _check_estimator(part)
            for each in (part, getattr(part, "cv", None)):
                if each is not None and getattr(each, "random_state", 0) is None:
                    each.random_state = seed
    if len({is_classifier(model) for _, model in candidates}) > 1:
        raise ValueError("param_grid mixes classifiers and regressors. Keep one kind.")
    return candidates


def list_estimators(model: Estimator) -> list[Estimator]:
    """A model and every estimator inside it. ``get_params`` is far slower."""
    if isinstance(model, list | tuple):
        return [part for item in model for part in list_estimators(item)]
    if not hasattr(model, "get_params") or isinstance(model, type):
        return []
    return [model, *list_estimators(list(vars(model).values()))]


def list_steps(model: Estimator) -> list[Estimator]:
    """The active steps of a pipeline, or the estimator alone."""
    if not isinstance(model, Pipeline):
        return [model]
    chain = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in chain for inner in list_steps(step)]


def is_classifier(model: Estimator) -> bool:
    last = list_steps(model)[-1]
    kind = get_tags(last).estimator_type if hasattr(last, "__sklearn_tags__") else None
    kind = kind or getattr(last, "_estimator_type", None)  # The older convention.
    if kind == "classifier" or isinstance(last, ClassifierMixin):
        return True
    if kind == "regressor" or isinstance(last, RegressorMixin):
        return False
    raise ValueError(
        f"{type(last).__name__} is neither a classifier nor a regressor. End the "
        "pipeline with one, or let your class inherit ClassifierMixin or "
        "RegressorMixin."
    )


def takes_kernel(model: Estimator) -> bool:
    """Whether X holds a kernel or distances, with a column for each row."""
    first = list_steps(model)[0]
    return hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.pairwise


def selects_columns(model: Estimator) -> bool:
    """Whether the model's first step may drop or encode columns by itself."""
    first, *rest = list_steps(model)
    if rest and not type(first).__module__.startswith(("sklearn.", "imblearn.")):
        return True
    return any(
        type(part).__name__.endswith(COLUMN_SELECTORS)
        for part in list_estimators(model)
    )


def format_setting(setting: Setting) -> str:
    return ", ".join(
        f"{name}={_format_parameter(value)}" for name, value in setting.items()
    )


def _format_parameter(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return type(value).__name__ if hasattr(value, "get_params") else format_value(value)


def _check_estimator(part: Estimator) -> None:
    if type(part).__module__.startswith("nilearn.decoding"):
        raise ValueError(
            f"nilearn's {type(part).__name__} runs its own cross-validation, which "
            "groups and strata cannot reach. Pass its steps as a Pipeline, such as "
            "make_pipeline(NiftiMasker(), SelectPercentile(), LinearSVC())."
        )
    prefit = getattr(part, "prefit", False) or getattr(part, "cv", None) == "prefit"
    if isinstance(part, FrozenEstimator) or prefit:
        raise ValueError(
            f"{type(part).__name__} holds a model that is already fitted, perhaps on "
            "the test rows. Pass it unfitted; or, if it was fitted on another study, "
            "apply it to X beforehand."
        )
