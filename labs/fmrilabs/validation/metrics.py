"""What each score needs from a model, how its cells are combined, and its range."""

import inspect
import warnings
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from . import formulas
from .formulas import Entries
from .inputs import Study

# A response comes from the first of these methods that the model has.
type Methods = tuple[str, ...]
PREDICT: Methods = ("predict",)
RANK: Methods = ("decision_function", "predict_proba")
PROBABILITY: Methods = ("predict_proba",)


class Metric(NamedTuple):
    """A score. Each fold's model and each stratum has an offset, hence ``pooling``.

    pooled: all entries are scored together. averaged: each cell is scored alone.
    weighted: the formula averages rates over cells. centered: as pooled, but with
    strata each cell is centered first.
    """

    methods: Methods
    pooling: Literal["pooled", "averaged", "weighted", "centered"]
    worst: float
    best: float
    is_for_classes: bool = True
    has_fixed_chance: bool = False  # Whatever the distribution of y.
    name: str = ""
    formula: Callable[[Entries], np.ndarray] = formulas.compute_accuracy
    target_class: int | None = None  # The one class that the score is about.
    source: Any = None  # The name or the scorer that the caller gave.

    @property
    def display_sign(self) -> int:
        """scikit-learn negates errors, but they are printed as positive numbers."""
        return -1 if self.name.startswith("neg_") else 1


# A name belongs to the first entry with a pattern that matches it.
METRICS = {
    "balanced_accuracy recall_macro": Metric(PREDICT, "weighted", 0, 1, True, True),
    "sensitivity specificity": Metric(PREDICT, "weighted", 0, 1),
    "matthews_corrcoef": Metric(PREDICT, "weighted", -1, 1, has_fixed_chance=True),
    "accuracy f1* precision* recall* jaccard*": Metric(PREDICT, "pooled", 0, 1),
    "positive_likelihood_ratio": Metric(PREDICT, "pooled", 0, inf),
    "neg_negative_likelihood_ratio": Metric(PREDICT, "pooled", -inf, 0),
    "roc_auc": Metric(RANK, "averaged", 0, 1, has_fixed_chance=True),
    "roc_auc_*": Metric(PROBABILITY, "averaged", 0, 1, has_fixed_chance=True),
    "average_precision": Metric(RANK, "averaged", 0, 1),
    "top_k_accuracy": Metric(RANK, "pooled", 0, 1),
    "neg_log_loss neg_brier*": Metric(PROBABILITY, "pooled", -inf, 0),
    "d2_log_loss* d2_brier*": Metric(PROBABILITY, "pooled", -inf, 1),
    "r2 d2_* explained_variance": Metric(PREDICT, "centered", -inf, 1, False, True),
    "neg_* max_error": Metric(PREDICT, "pooled", -inf, 0, is_for_classes=False),
    "r": Metric(PREDICT, "averaged", -1, 1, False, True),
}
POS_LABEL_SCORES = {
    *("sensitivity", "specificity", "recall", "precision", "f1", "jaccard"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
}


def make_recall_metric(name: str, class_index: int) -> Metric:
    formula = partial(formulas.compute_recall, class_index)
    metric = METRICS["sensitivity specificity"]
    return metric._replace(name=name, formula=formula, target_class=class_index)


def list_methods(metrics: list[Metric]) -> list[Methods]:
    """The responses that a result keeps, for its table and for its scores."""
    always = [PREDICT, RANK] if metrics[0].is_for_classes else [PREDICT]
    return list(dict.fromkeys(always + [metric.methods for metric in metrics]))


def check_responses(responses: Collection[Methods], metrics: list[Metric]) -> None:
    for metric in metrics:
        if metric.methods not in responses:
            raise ValueError(
                f"The estimator has no {' or '.join(metric.methods)}, which "
                f"{metric.name} needs. Use another score, or another estimator."
            )


def read_metrics(scoring: Any, study: Study) -> list[Metric]:
    default = "r2" if study.classes is None else "balanced_accuracy"
    if not (isinstance(scoring, list | tuple) and scoring):
        scoring = [default if scoring is None else scoring]
    metrics = [_read_metric(each, study)._replace(source=each) for each in scoring]
    for metric in metrics:
        if metric.is_for_classes == (study.classes is None):
            cause = f"scores a {'classifier' if metric.is_for_classes else 'regressor'}"
        elif metric.name == "top_k_accuracy" and _is_binary(study):
            cause = "is always 1 with two classes"
        elif metric.name in {"roc_auc", *POS_LABEL_SCORES} and not _is_binary(study):
            cause = "needs two classes"
        elif "percentage_error" in metric.name and not study.y.all():
            cause = f"divides by y, which is 0 in row {abs(study.y).argmin()}"
        elif [other.name for other in metrics].count(metric.name) > 1:
            cause = "is listed twice"
        else:
            continue
        raise ValueError(
            f"scoring={metric.name!r} {cause}. Use a score that suits this task, such "
            f"as {default!r}."
        )
    return metrics


def _read_metric(name: Any, study: Study) -> Metric:
    if hasattr(name, "_score_func"):
        return _read_scorer(name, study)
    if name not in ["r", "sensitivity", "specificity", *get_scorer_names()]:
        raise ValueError(
            "scoring must be 'r', 'sensitivity', 'specificity', one of "
            "sklearn.metrics.get_scorer_names() such as 'roc_auc' or 'r2', "
            "make_scorer(metric) for a metric(y_true, y_pred) of your own, or a list "
            f"of these, not {name!r}."
        )
    matches = [key for key in METRICS if any(fnmatch(name, p) for p in key.split())]
    if not matches:
        raise ValueError(
            f"scoring={name!r} compares clusterings, and would reward swapped labels. "
            "Use a score of predictions, such as 'balanced_accuracy'."
        )
    metric = METRICS[matches[0]]._replace(name=name)
    labels = None if study.classes is None else np.arange(len(study.classes))
    if name == "r" and study.design.stratum_names is not None:
        metric = metric._replace(pooling="centered")
    if name in {"average_precision", *POS_LABEL_SCORES} and _is_binary(study):
        positive = _require_pos_label(name, study)
        if name in ("sensitivity", "specificity"):
            class_index = positive if name == "sensitivity" else 1 - positive
            return make_recall_metric(name, class_index)
        metric = metric._replace(target_class=positive)
        if name == "average_precision":
            formula = partial(formulas.compute_average_precision, positive)
            return metric._replace(formula=formula)
        labels = np.array([1 - positive, positive])  # scikit-learn's pos_label is 1.
    elif name in ("sensitivity", "specificity"):
        return metric  # read_metrics refuses it.
    function = getattr(formulas, f"compute_{name}", None)
    if function is None or name in ("recall", "average_precision"):
        function = ScorerFormula(name, get_scorer(name), metric.methods, labels)
    return metric._replace(formula=function)


def _is_binary(study: Study) -> bool:
    return study.classes is not None and len(study.classes) == 2


def _require_pos_label(name: str, study: Study) -> int:
    if study.positive_index is None:
        first, second = study.decode_labels(np.arange(2)).tolist()
        raise ValueError(
            f"scoring={name!r} depends on which class is positive. Pass "
            f"pos_label={first!r} or pos_label={second!r}."
        )
    return study.positive_index


def _read_scorer(scorer: Any, study: Study) -> Metric:
    """The only function that reads the private fields of scikit-learn's scorers."""
    for name in get_scorer_names():
        builtin = get_scorer(name)
        if builtin._score_func is scorer._score_func:
            if builtin._sign != scorer._sign:
                raise ValueError(
                    f"{scorer!r} would rank the worst model first, because higher "
                    f"must be better. Set greater_is_better={builtin._sign > 0}."
                )
            if repr(builtin) == repr(scorer):
                return _read_metric(name, study)
    # The parentheses distinguish a function called r2 from the score of that name.
    name = getattr(scorer._score_func, "__name__", "score") + "()"
    takes_pos_label = "pos_label" in inspect.signature(scorer._score_func).parameters
    is_one_class = scorer._kwargs.get("average") in (None, "binary")
    is_unset = "pos_label" not in scorer._kwargs
    if takes_pos_label and is_one_class and is_unset and _is_binary(study):
        scorer = deepcopy(scorer)
        labels = study.decode_labels(np.arange(2)).tolist()
        scorer._kwargs["pos_label"] = labels[_require_pos_label(name, study)]
    methods = tuple(np.atleast_1d(scorer._response_method).tolist())
    formula = ScorerFormula(name, scorer, methods, study.classes)
    is_for_classes = study.classes is not None
    return Metric(methods, "averaged", -inf, inf, is_for_classes, False, name, formula)


@dataclass(frozen=True)
class ScorerFormula:
    """Adapts one of scikit-learn's scorers to the interface of ``formulas``."""

    name: str
    scorer: Callable[..., float]
    methods: Methods
    labels: np.ndarray | None  # The label that the scorer gets for each class.

    def __call__(self, entries: Entries, strict: bool = False) -> np.ndarray:
        """Unless ``strict``, 0/0 counts as 0, as it does in GridSearchCV."""
        truth, response = entries.truth, entries.response
        if self.labels is None:
            is_defined = entries.sum_by_set() > 0
        else:
            is_defined = entries.count_classes().all(axis=1)
            truth = self.labels[truth]
            response = self.labels[response] if self.methods == PREDICT else response
        # A regressor's scorer calls only predict, so any classes will do.
        model = _IdentityModel(np.arange(3) if self.labels is None else self.labels)
        order = np.argsort(entries.sets, kind="stable")
        members = np.split(order, entries.sum_by_set().cumsum()[:-1])
        scores = np.full(entries.set_count, np.nan)
        try:
            with warnings.catch_warnings(action="ignore"):
                if strict:
                    warnings.simplefilter("error", UndefinedMetricWarning)
                for index in np.flatnonzero(is_defined):
                    rows = members[index]
                    scores[index] = self.scorer(model, response[rows], truth[rows])
        except (ValueError, UndefinedMetricWarning) as error:
            raise ValueError(
                f"scoring={self.name!r} is undefined for these labels and predictions. "
                f"Use another score. scikit-learn says: {error}"
            ) from error
        return scores


class _IdentityModel(ClassifierMixin, BaseEstimator):
    """Gives a scorer responses that have already been computed."""

    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict(self, responses: np.ndarray) -> np.ndarray:
        return responses

    # No aliases: a scorer reads each method's name to interpret its output.
    def predict_proba(self, responses: np.ndarray) -> np.ndarray:
        return responses

    def decision_function(self, responses: np.ndarray) -> np.ndarray:
        return responses
