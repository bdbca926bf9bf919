"""Checks for the exercises of Lab 39a."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..simulate.cohorts import cohort, random_pattern
from .checking import (
    Answer,
    parse_array,
    parse_proportion,
    print_verdict,
    require_condition,
    trace_models,
)

NO_PREDICTIONS = "the model that your function is given never predicts new rows."


class Evaluation(NamedTuple):
    """One call of a fitted model: its hyperparameter, its rows and its accuracy."""

    setting: int
    train: frozenset[int]
    test: frozenset[int]
    accuracy: float


def _trace_search(answer: Answer) -> tuple[float, list[Evaluation]]:
    """Call the answer with a classifier whose hyperparameter selects a column.

    Every feature is binary, so it survives scaling. The last six encode a row's id.
    """
    from sklearn.base import BaseEstimator, ClassifierMixin

    class ColumnClassifier(ClassifierMixin, BaseEstimator):
        def __init__(self, column: int = 0) -> None:
            self.column = column

        def fit(self, X: np.ndarray, y: np.ndarray) -> "ColumnClassifier":
            self.classes_, self.midpoints_ = np.unique(y), (X.min(0) + X.max(0)) / 2
            return self

        def predict(self, X: np.ndarray) -> np.ndarray:
            return (self.midpoints_ < X)[:, self.column].astype(int)

    rng = np.random.default_rng(3901)
    ids, bit_values = rng.permutation(60), 2 ** np.arange(6)
    # Each setting is correct on exactly half of the rows. So a high score on some rows
    # implies a low one on the rest, and inner and outer scores cannot agree by chance.
    columns = [(ids + rng.permutation(60)) % 2 for _ in range(6)]
    X = np.column_stack([*columns, ids[:, None] // bit_values % 2]).astype(float)
    grid = {"column": list(range(6))}
    result, calls = trace_models(answer, ColumnClassifier(), grid, X, ids % 2)
    evaluations = []
    for model, _, X_train, _, X_test in calls:
        if isinstance(model, ColumnClassifier):
            train = (X_train > model.midpoints_)[:, 6:] @ bit_values
            test = (X_test > model.midpoints_)[:, 6:] @ bit_values
            accuracy = np.mean(model.predict(X_test) == test % 2)
            rows = frozenset(train), frozenset(test)
            evaluations.append(Evaluation(model.column, *rows, accuracy))
    return parse_proportion(result, "accuracy"), evaluations


@print_verdict
def check_tuning(tuned_accuracy: Answer) -> str:
    score, evaluations = _trace_search(tuned_accuracy)
    held_out = [each for each in evaluations if each.train.isdisjoint(each.test)]
    require_condition(held_out, NO_PREDICTIONS)
    settings = {each.setting for each in evaluations}
    require_condition(len(settings) > 1, "you try only one setting. Search the grid.")
    searches = {(each.setting, each.train | each.test) for each in held_out}
    # An outer evaluation is one whose training rows held the whole search, and not
    # only a shortlist that was chosen on other rows.
    outer = [
        each
        for each in held_out
        if {setting for setting, rows in searches if rows <= each.train} == settings
    ]
    # A search for the final model may use the outer folds too. It tries each setting
    # equally often there, so the selected setting has the higher call count.
    counts = Counter((each.train, each.setting) for each in outer)
    accuracies = [
        each.accuracy
        for each in outer
        if counts[each.train, each.setting]
        > min(counts[each.train, s] for s in settings)
    ]
    require_condition(
        accuracies, "every row that you score also helps to choose the setting."
    )
    expected = np.mean(accuracies)
    require_condition(
        abs(score - expected) < 0.02,
        f"your outer folds average {expected:.2f}, but you return {score:.2f}.",
    )
    return "each setting is chosen without the rows that score it."


@print_verdict
def check_sessions(diagnosis_accuracy: Answer) -> str:
    from scipy.spatial.distance import cdist
    from sklearn.neighbors import NearestCentroid

    rng = np.random.default_rng(3902)
    order = rng.permutation(120)
    subjects, sessions = order // 6, order % 2
    y = subjects % 2
    # Four of the 20 subjects resemble the other class, so the true accuracy is 0.8.
    class_means = 2 * (2 * y - 1) * np.where(subjects < 4, -1, 1)
    # A subject's images nearly coincide, and still do after any preprocessing.
    X = class_means[:, None] + rng.standard_normal((20, 12))[subjects]
    X += rng.normal(0, 0.002, X.shape)
    arguments = NearestCentroid(), X, y, subjects, sessions
    result, calls = trace_models(diagnosis_accuracy, *arguments)
    score = parse_proportion(result, "accuracy")
    folds = [
        (call.X_train, call.X_test)
        for call in calls
        if isinstance(call.model, NearestCentroid)
        and not np.array_equal(call.X_train, call.X_test)
    ]
    require_condition(folds, NO_PREDICTIONS)
    for X_train, X_test in folds:
        distances = cdist(X_train, X_test)
        is_separated = distances.min() > 0.001 * distances.max()
        require_condition(is_separated, "a subject has images on both sides of a fold.")
    for fold in folds:
        # Features average exactly zero only over the rows that centred them.
        require_condition(
            not np.allclose(np.vstack(fold).mean(axis=0), 0),
            "the test rows help to scale or reduce the features. Put that step in a "
            "pipeline, so that it is fitted to the training rows alone.",
        )
    require_condition(
        len(folds) > 1, "you test only once. Cross-validate, to test more people."
    )
    require_condition(
        abs(score - 0.8) < 0.15,
        f"the model is right about 0.80 of the images, but you return {score:.2f}.",
    )
    return "no subject is on both sides of any fold."


@print_verdict
def check_frozen(frozen_r_squared: Answer) -> str:
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(3903)
    pattern = random_pattern(rng)
    (X, y), (X_new, y_new) = cohort(rng, pattern), cohort(rng, pattern)
    y_new = 0.4 * y_new + 1
    result = frozen_r_squared(Ridge(10), X, y, X_new, y_new.copy())
    score = float(parse_array(result, (), "R² as one number"))

    predicted = Ridge(10).fit(X, y).predict(X_new)
    error = np.mean((y_new - predicted) ** 2)
    expected = 1 - error / np.mean((y_new - y.mean()) ** 2)
    require_condition(
        abs(score - np.corrcoef(y_new, predicted)[0, 1] ** 2) > 0.005,
        "that is the square of r, which corrects the scale and offset on the new data.",
    )
    require_condition(
        abs(score - (1 - error / y_new.var())) > 0.005,
        "the leak is gone, but your baseline is the new cohort's mean, as in r2_score. "
        "The task asks for the training mean.",
    )
    require_condition(
        abs(score - expected) <= 0.005,
        f"the frozen model has R² = {expected:.2f} here, but you return {score:.2f}. "
        "Do the new outcomes change the model or its predictions?",
    )
    return "the new outcomes score the predictions, and do nothing else."
