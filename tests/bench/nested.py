"""Lab 39a's nested experiment, both ways. This source also runs in the browser.

Each function returns the nested accuracy on each of 15 data sets of pure noise.
"""

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from fmrilabs import evaluate

GRID = {"C": [0.1, 1, 10, 100], "gamma": [1e-3, 1e-2, 0.1, 1]}


def make_noise(repeats):
    rng = np.random.default_rng(7)
    for _ in range(repeats):
        yield rng.standard_normal((40, 50)), rng.integers(0, 2, 40)


def run_sklearn(repeats=15):
    search = GridSearchCV(SVC(), GRID, cv=StratifiedKFold(3))
    return [
        float(cross_val_score(search, X, y, cv=StratifiedKFold(5)).mean())
        for X, y in make_noise(repeats)
    ]


def run_fmrilabs(repeats=15):
    folds = {"cv": StratifiedKFold(5), "inner_cv": StratifiedKFold(3)}
    return [
        evaluate(SVC(), X, y, param_grid=GRID, scoring="accuracy", **folds).score
        for X, y in make_noise(repeats)
    ]
