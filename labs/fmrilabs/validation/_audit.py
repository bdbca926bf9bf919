"""Run an analysis again with one shortcut, or one control, at a time."""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ..confounds import ConfoundRegressor
from .cross_validation import Procedure, make_engine
from .engine import Engine, fit_with_groups
from .inputs import Features, Study
from .inputs.columns import encode_one_hot, is_table
from .inputs.design import Design
from .inputs.duplicates import encode_features, hash_rows
from .inputs.estimators import Candidate, Estimator, list_steps
from .inputs.limits import make_chunks
from .metrics import Methods, read_metrics
from .predictions import Responses
from .splitters import DEFAULT_FOLD_COUNT, Split, Splitter

REMOVED_IN_FOLDS = "confounds removed in each fold"
REMOVED_ON_ALL_ROWS = "confounds removed on all rows"
REMOVED_FROM_SHUFFLED = "confounds removed from shuffled features"
# These are valid analyses, to be read beside the honest score.
CONTROLS = "site alone", "confounds alone", REMOVED_IN_FOLDS, REMOVED_FROM_SHUFFLED


@dataclass
class Variants:
    """Each method gives the score of one variant, or why it does not apply."""

    procedure: Procedure
    splits: list[Split]
    confounds: np.ndarray | None

    def score_all(self) -> dict[str, float | str]:
        variants: dict[str, Callable[[], float | str]] = {
            "in-sample": self.score_in_sample,
            "ignoring groups": self.score_without_groups,
            "preprocessing on all rows": self.score_preprocessed,
            "tuning without nesting": self.score_without_nesting,
        }
        if self.procedure.study.design.stratum_names is not None:
            variants["scoring across sites"] = self.score_across_strata
            variants["site alone"] = self.score_strata_alone
        if (confounds := self.confounds) is not None:
            study, seed = self.procedure.study, self.procedure.engine.seed
            shuffled_rows = np.random.default_rng(seed).permutation(study.rows)
            variants |= {
                "confounds alone": lambda: self._score_procedure(
                    self._build_baseline(confounds)
                ),
                REMOVED_IN_FOLDS: lambda: self.score_residuals(study.rows),
                REMOVED_ON_ALL_ROWS: lambda: self._score_procedure(
                    self._replace_study(
                        X=compute_residuals(study, confounds, study.rows)
                    )
                ),
                REMOVED_FROM_SHUFFLED: lambda: self.score_residuals(shuffled_rows),
            }
        outcomes = {}
        for name, score in variants.items():
            try:
                outcomes[name] = score()
            except ValueError as error:
                outcomes[name] = f"it cannot be run: {error}"
            self.procedure.engine.clear_cache()
        return outcomes

    def score_in_sample(self) -> float:
        rows = self.procedure.study.rows
        return self._score_procedure(self.procedure, [(rows, rows)])

    def score_without_groups(self) -> float | str:
        design = self.procedure.study.design
        if design.group_names is None:
            return "no groups were given"
        return self._score_on_random_folds(
            self._replace_study(design=design.drop_groups())
        )

    def score_preprocessed(self) -> float | str:
        engine = self.procedure.engine
        if not any(pop_preprocessing(clone(model)) for _, model in engine.candidates):
            return "the estimator has no steps before its last"
        engine = PreprocessedEngine(engine.study, engine.candidates, engine.seed)
        return self._score_procedure(replace(self.procedure, engine=engine))

    def score_without_nesting(self) -> float | str:
        if len(self.procedure.engine.candidates) == 1:
            return "there is no param_grid to choose from"
        y = self.procedure.study.y[None]
        return float(self.procedure.score_candidates(y, self.splits, False).max())

    def score_across_strata(self) -> float | str:
        design = self.procedure.study.design
        if design.groups_are_strata:
            return "whole sites are held out"
        return self._score_procedure(self._replace_study(design=design.drop_strata()))

    def score_strata_alone(self) -> float:
        """Scored across strata, since within one the stratum is constant."""
        design = self.procedure.study.design
        X = encode_one_hot(design.strata, "strata")
        if not design.groups_are_strata:
            return self._score_procedure(
                self._build_baseline(X, design=design.drop_strata())
            )
        design = design.drop_strata().drop_groups()
        return self._score_on_random_folds(self._build_baseline(X, design=design))

    def score_residuals(self, feature_rows: np.ndarray) -> float:
        """On shuffled rows, a score above chance is a leak (Hamdan et al., 2023)."""
        engine = self.procedure.engine
        engine = ResidualEngine(engine.study, engine.candidates, engine.seed)
        engine.confounds, engine.feature_rows = self.confounds, feature_rows
        return self._score_procedure(replace(self.procedure, engine=engine))

    def _build_baseline(self, X: np.ndarray, **changes: Any) -> Procedure:
        """A linear model, since the caller's may not suit so few columns."""
        metric = self.procedure.metrics[0]
        class_weight = "balanced" if metric.pooling == "weighted" else None
        last = LogisticRegression(class_weight=class_weight)
        model = make_pipeline(
            StandardScaler(), last if metric.is_for_classes else Ridge()
        )
        return self._replace_study([Candidate({}, model)], X=X, **changes)

    def _replace_study(
        self, candidates: list[Candidate] | None = None, **changes: Any
    ) -> Procedure:
        study, engine = replace(self.procedure.study, **changes), self.procedure.engine
        engine = make_engine(study, candidates or engine.candidates, engine.seed)
        # How r combines its cells depends on whether there are strata.
        metrics = read_metrics(self.procedure.metrics[0].source, study)
        return replace(self.procedure, engine=engine, metrics=metrics)

    def _score_on_random_folds(self, procedure: Procedure) -> float:
        # As large as the honest folds, so that the training sets are too.
        test_size = np.mean([len(test) for _, test in self.splits])
        fold_count = max(2, round(len(procedure.study.y) / test_size))
        outer, inner = replace(procedure.outer, cv=fold_count), procedure.inner
        inner_count = inner.cv if isinstance(inner.cv, int) else DEFAULT_FOLD_COUNT
        inner = Splitter(inner_count, inner.name, inner.seed, is_default=True)
        procedure = replace(procedure, outer=outer, inner=inner)
        return self._score_procedure(procedure, procedure.make_splits())

    def _score_procedure(
        self, procedure: Procedure, splits: list[Split] | None = None
    ) -> float:
        labelings = procedure.study.y[None]
        [score] = procedure.score_labelings(labelings, splits or self.splits)
        if np.isnan(score):
            raise ValueError("its score is undefined.")
        return float(score)


def pop_preprocessing(model: Estimator) -> list[Estimator]:
    """Remove every step but the last, even inside a wrapper, and return them."""
    if isinstance(model, Pipeline):
        *removed, last = model.steps
        model.steps = [*((name, "passthrough") for name, _ in removed), last]
        steps = list_steps(Pipeline(removed)) if removed else []
        return steps + pop_preprocessing(last[1])
    inner = getattr(model, "regressor", getattr(model, "estimator", None))
    steps = [] if inner is None else pop_preprocessing(inner)
    if steps and hasattr(model, "refit"):
        grids = getattr(model, "param_grid", getattr(model, "param_distributions", []))
        tuned = set().union(*([grids] if isinstance(grids, dict) else grids))
        parameters = model.estimator.get_params()
        if not tuned or any(
            str(parameters.get(n, "passthrough")) == "passthrough" for n in tuned
        ):
            raise ValueError(
                "its own search tunes those steps. Pass param_grid instead."
            )
    return steps


class PreprocessedEngine(Engine):
    """Every step but the last is fitted on all rows, with their labels."""

    def __init__(self, study: Study, candidates: list[Candidate], seed: int) -> None:
        super().__init__(study, candidates, seed)
        studies: dict[str, tuple[Study, np.ndarray]] = {}
        self._engines = []
        for setting, model in candidates:
            model = clone(model)
            steps = pop_preprocessing(model)
            if (key := joblib.hash(steps)) not in studies:
                studies[key] = self._preprocess_rows(steps)
            transformed, is_kept = studies[key]
            engine = make_engine(transformed, [Candidate(setting, model)], seed)
            self._engines.append((engine, is_kept))

    def fit_predict(
        self, index: int, labelings: np.ndarray, split: Split, methods: list[Methods]
    ) -> Responses:
        engine, is_kept = self._engines[index]
        # Rows that a sampler added may come from any row, and they train every fold.
        train = np.concatenate([split[0], engine.study.rows[len(self.study.y) :]])
        split = train[is_kept[train]], split[1]
        responses = engine.fit_predict(0, engine.study.y[None], split, methods)
        engine.clear_cache()
        return responses

    def _preprocess_rows(self, steps: list[Estimator]) -> tuple[Study, np.ndarray]:
        """The rows of X, then any that a sampler added; and which were not dropped."""
        study, is_kept = self.study, np.ones(len(self.study.y), bool)
        for step in steps:
            kept = np.flatnonzero(is_kept)
            labels = study.decode_labels(study.y[kept])
            if not hasattr(step, "fit_resample"):
                X = study.X if is_kept.all() else study.take_features(kept)
                fit_with_groups(
                    step,
                    _copy_if_needed(X, step),
                    labels,
                    study.design.take_rows(kept),
                    self.seed,
                )
                study = replace(study, X=step.transform(_copy_if_needed(study.X, step)))
                continue
            X, labels = step.fit_resample(study.take_features(kept), labels)
            originals = defaultdict(list)
            for row, key in zip(
                kept, hash_rows(encode_features(study.X)[kept]), strict=True
            ):
                originals[key].append(row)
            is_kept[:], added = False, []
            for index, key in enumerate(hash_rows(encode_features(X))):
                if originals[key]:
                    is_kept[originals[key].pop()] = True
                else:
                    added.append(index)
            is_kept = np.concatenate([is_kept, np.ones(len(added), bool)])
            X = np.concatenate([study.X, np.asarray(X)[added]])
            y = np.concatenate(
                [study.y, np.unique(labels, return_inverse=True)[1][added]]
            )
            study = Study(X, y, study.classes, Design(np.arange(len(y)), 0 * y))
        return study, is_kept


def _copy_if_needed(X: Features, step: Estimator) -> Features:
    """X, or a copy of it unless the step promises to make its own."""
    return X if getattr(step, "copy", None) is True else deepcopy(X)


class ResidualEngine(Engine):
    """The confounds are regressed out of X, by a fit on each training set."""

    confounds: Any
    feature_rows: np.ndarray  # The row of X that each row of the study is given.
    _latest: tuple[bytes, Engine] | None = None

    def fit_predict(
        self, index: int, labelings: np.ndarray, split: Split, methods: list[Methods]
    ) -> Responses:
        key, latest = split[0].tobytes(), self._latest
        if latest is None or latest[0] != key:
            self._latest = latest = None  # Free the previous residuals first.
            X = compute_residuals(
                self.study, self.confounds, split[0], self.feature_rows
            )
            engine = make_engine(replace(self.study, X=X), self.candidates, self.seed)
            self._latest = latest = key, engine
        return latest[1].fit_predict(index, labelings, split, methods)


def compute_residuals(
    study: Study, confounds: np.ndarray, train: np.ndarray, feature_rows: Any = None
) -> Features:
    """X minus what the confounds explain of it in the training rows. NaN stays NaN."""
    if study.matrix is None:
        raise ValueError("X is not a dense table of numbers.")
    X = study.matrix[study.rows if feature_rows is None else feature_rows]
    X = X if X.dtype.kind == "f" else X.astype(float)
    remover = ConfoundRegressor(range(confounds.shape[1]))
    # Each feature keeps its mean, which a step such as a logarithm may need.
    centered = confounds - confounds[train].mean(axis=0)
    for columns in make_chunks(X.shape[1], len(X), minimum=confounds.shape[1] * 8):
        known = X[train, columns]
        is_missing = np.isnan(known)
        means = np.nansum(known, axis=0) / (~is_missing).sum(axis=0).clip(1)
        remover.fit(
            np.column_stack([confounds[train], np.where(is_missing, means, known)])
        )
        residuals = X[:, columns] - centered @ remover.coef_
        is_rounding_error = abs(residuals - means) < remover.tolerance_
        X[:, columns] = np.where(is_rounding_error, means, residuals)
    return (
        type(study.X)(X, columns=study.X.columns, copy=False)
        if is_table(study.X)
        else X
    )
