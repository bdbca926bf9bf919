"""Fit candidates on a split with scikit-learn, and predict its test rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone

from .inputs import Features, Study, count_rows
from .inputs.columns import find_class_indices, is_table
from .inputs.design import Design, combine_codes
from .inputs.estimators import (
    Candidate,
    Estimator,
    format_setting,
    is_classifier,
    list_estimators,
    takes_kernel,
)
from .inputs.screening import explain_failure
from .metrics import PREDICT, RANK, Methods
from .predictions import Responses
from .splitters import DEFAULT_FOLD_COUNT, Split, Splitter, UnusableFoldsError, read_cv


class Engine:
    """A labeling is one version of y. A permutation test fits many on each split."""

    batch_size = 1  # How many labelings fit_predict should get at once.
    labeling_count = 1  # How many it will get in all.

    def __init__(self, study: Study, candidates: list[Candidate], seed: int) -> None:
        self.study, self.candidates, self.seed = study, candidates, seed

    def fit_predict(
        self, index: int, labelings: np.ndarray, split: Split, methods: list[Methods]
    ) -> Responses:
        """One candidate's responses, with a row for each labeling."""
        train, test = split
        responses = []
        with self.explain_errors(index, split):
            for y in labelings:
                model = self.fit(index, y, train)
                X = self._take_inputs(model, test, train)
                responses.append(predict(model, X, methods, self.study.classes))
        return concatenate_responses(responses, np.stack)

    def fit(self, index: int, y: np.ndarray, train: np.ndarray) -> Estimator:
        model = clone(self.candidates[index].model)
        X, labels = self._take_inputs(model, train, train), self.study.decode_labels(y)
        design = self.study.design.take_rows(train)
        return fit_with_groups(model, X, labels[train], design, self.seed)

    def order_candidates(self) -> list[int]:
        """The order in which consecutive fits share the most work."""
        return list(range(len(self.candidates)))

    def clear_cache(self) -> None:
        """Free whatever was kept to save time."""

    @contextmanager
    def explain_errors(self, index: int, split: Split) -> Iterator[None]:
        try:
            yield
        except UnusableFoldsError:
            raise
        except (ValueError, TypeError, ArithmeticError) as error:
            setting, model = self.candidates[index]
            raise ValueError(
                f"{type(model).__name__} failed on a fold of {len(split[0])} training "
                f"rows{f' with {format_setting(setting)}' if setting else ''}. "
                f"{explain_failure(self.study, error)} The cause: {error}"
            ) from error

    def _take_inputs(
        self, model: Estimator, rows: np.ndarray, train: np.ndarray
    ) -> Features:
        X = self.study.take_features(rows)
        if not takes_kernel(model):
            return X
        return (X.to_numpy() if is_table(X) else X)[:, train]


def concatenate_responses(
    results: Sequence[Responses], join: Callable[..., np.ndarray] = np.concatenate
) -> Responses:
    """Join the responses of those kinds that all results have."""
    keys = [key for key in results[0] if all(key in each for each in results)]
    return {key: join([each[key] for each in results]) for key in keys}


def predict(
    model: Estimator, X: Features, methods: list[Methods], classes: np.ndarray | None
) -> Responses:
    """A fitted model's responses, of those kinds for which it has a method."""
    responses, row_count = {}, count_rows(X)
    for key in methods:
        name = next((name for name in key if hasattr(model, name)), None)
        if name is None:
            continue
        response = np.asarray(getattr(model, name)(X))
        if response.shape == (row_count, 1):
            response = response[:, 0]
        if len(response) != row_count or (name == "predict" and response.ndim > 1):
            raise ValueError(
                f"{name} gave shape {response.shape} for {row_count} rows."
            )
        if key == PREDICT and classes is not None:
            responses[key] = find_class_indices(response, classes, "The prediction")
            continue
        if not np.isfinite(response).all():
            raise ValueError("Its predictions are not finite (NaN or infinity).")
        if key == RANK and response.shape[1:] == (2,):
            response = response[:, 1]  # As a decision value does, it ranks class 1.
        responses[key] = response.astype(float)
    return responses


@dataclass(repr=False, eq=False)
class GroupedCV:
    """The ``cv`` of an estimator that tunes itself, which keeps the groups whole.

    A wrapper may fit that estimator on a subset, which is recognized by its labels.
    """

    splitter: Splitter
    design: Design
    is_classifier: bool
    subsets: list[tuple[np.ndarray, np.ndarray]]  # Rows, and the ranks of their labels.

    def split(self, X: Features, y: Any, groups: Any = None) -> list[Split]:
        y = np.ravel(y)
        values, ranks = np.unique(y, return_inverse=True)
        for rows, subset_ranks in self.subsets:
            if len(y) == len(self.design.groups) or np.array_equal(ranks, subset_ranks):
                y, classes = (ranks, values) if self.is_classifier else (y, None)
                study = Study(X, y, classes, self.design.take_rows(rows))
                return self.splitter.split(study, y, study.rows)
        raise ValueError(
            f"{self.splitter.name} lies inside a wrapper through which groups cannot "
            "reach it. Tune with param_grid instead."
        )

    def get_n_splits(self, X: Features, y: Any, groups: Any = None) -> int:
        return len(self.split(X, y))


def find_tuners(model: Estimator, design: Design) -> list[Estimator]:
    """The estimators in ``model`` whose own folds need the groups, outermost first."""
    if design.group_names is None:
        return []
    tuners = [part for part in list_estimators(model) if hasattr(part, "cv")]
    if tuners and np.bincount(design.groups).max() == 1:  # Any folds keep those whole.
        return [tuner for tuner in tuners if "Group" in repr(tuner.cv)]
    return tuners


def make_grouped_cv(
    tuner: Estimator, y: np.ndarray, design: Design, classifies: bool, seed: int
) -> GroupedCV:
    name = f"{type(tuner).__name__}'s cv"
    cv = read_cv(DEFAULT_FOLD_COUNT if tuner.cv is None else tuner.cv, name)
    splitter = Splitter(cv, name, seed, is_default=isinstance(cv, int))
    return GroupedCV(
        splitter, design, classifies, [(np.arange(len(y)), combine_codes(y))]
    )


def fit_with_groups(
    model: Estimator, X: Features, y: np.ndarray, design: Design, seed: int
) -> Estimator:
    originals = [(tuner, tuner.cv) for tuner in find_tuners(model, design)]
    classifies = bool(originals) and hasattr(model, "predict") and is_classifier(model)
    # A wrapper may fit its parts on two of the classes, or on its own training folds.
    pairs = combinations(np.unique(y), 2) if classifies else ()
    subsets = [np.flatnonzero(np.isin(y, pair)) for pair in pairs]
    for tuner, _ in originals:
        tuner.cv = make_grouped_cv(tuner, y, design, classifies, seed)
        tuner.cv.subsets += [(rows, combine_codes(y[rows])) for rows in subsets]
        if len(list_estimators(tuner)) > 1:
            subsets += [train for train, _ in tuner.cv.split(X, y)]
    model.fit(X, y)
    # Those folds suit these rows alone, and the model may be cloned for others.
    for tuner, cv in originals:
        tuner.cv = cv
    return model
