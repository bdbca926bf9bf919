"""The SVM grid search of Lab 39a, for many small simulated studies."""

from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVC

from ..validation.fast import svm
from ..validation.fast.folds import TransformedFold
from ..validation.metrics import PREDICT
from ..validation.splitters import Split


class QuickSVMSearch:
    """``GridSearchCV(SVC(), grid, cv=cv)`` by accuracy, for many simulated studies.

    ``grid`` lists values of ``C`` and ``gamma``, and y holds 0 and 1. It is about twice
    as fast as ``evaluate``, because it does not check the data or the folds.
    """

    def __init__(self, grid: dict[str, Any], cv: Any) -> None:
        if not set(grid) <= {"C", "gamma"}:
            raise ValueError(f"grid may list only C and gamma; got {list(grid)}.")
        self.cv = cv
        self.models = [SVC(**setting) for setting in ParameterGrid(grid)]

    def score_settings(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each setting's mean accuracy, as in ``mean_test_score``."""
        scores = [_score_models(self.models, X, y, s) for s in self.cv.split(X, y)]
        return np.column_stack(scores).mean(axis=1)

    def score_nested(self, X: np.ndarray, y: np.ndarray, outer_cv: Any) -> float:
        """The mean of ``cross_val_score(search, X, y, cv=outer_cv)``."""
        scores = []
        for train, test in outer_cv.split(X, y):
            best_model = self.models[self.score_settings(X[train], y[train]).argmax()]
            scores.append(_score_models([best_model], X, y, (train, test)))
        return float(np.mean(scores))


def _score_models(
    models: list[SVC], X: np.ndarray, y: np.ndarray, split: Split
) -> np.ndarray:
    """Each model's accuracy on the test rows of ``split``."""
    train, test = split
    X_train, X_test, y_train = X[train], X[test], y[train]
    if set(y_train.tolist()) != {0, 1}:
        raise ValueError(f"y must hold 0 and 1 in each fold; got {np.unique(y_train)}.")
    fold, class_weights = TransformedFold(split, (X_train, X_test)), np.ones(2)
    predicted = np.empty((len(models), len(test)))
    # Consecutive models with equal gamma share one kernel matrix.
    for index in sorted(range(len(models)), key=lambda i: hash(models[i].gamma)):
        model = models[index]
        if responses := svm.fit_predict(model, fold, y_train, class_weights):
            predicted[index] = responses[PREDICT]
        else:
            predicted[index] = model.fit(X_train, y_train).predict(X_test)
    return (predicted == y[test]).mean(axis=1)
