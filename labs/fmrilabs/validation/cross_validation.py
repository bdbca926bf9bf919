"""The one cross-validation loop: split, tune on the training rows, fit and test."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from .engine import Engine, concatenate_responses
from .inputs import Study
from .metrics import Methods, Metric, check_responses
from .predictions import HeldOut, Responses
from .splitters import Split, Splitter

make_engine: type[Engine] = Engine
with suppress(ImportError):  # Without that directory, only the speed changes.
    from .fast import FastEngine

    make_engine = FastEngine

PROGRESS_DELAY_SECONDS = 2.0
BATCHES_PER_WORKER = 8  # A worker gets a copy of the data with each batch.

type MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


class _ProgressBar(tqdm):
    # The browser has no threads and no locks between processes.
    monitor_interval = 0
    _lock = threading.RLock()


def map_in_parallel(
    n_jobs: int | None, function: Callable[[Any], Any], items: Sequence[Any]
) -> Iterator[Any]:
    """``map`` on joblib's workers, with a progress bar if it takes long."""
    batch_size = math.ceil(len(items) / BATCHES_PER_WORKER / effective_n_jobs(n_jobs))
    parallel = Parallel(n_jobs, return_as="generator", batch_size=batch_size)
    results = parallel(delayed(function)(item) for item in items)
    delay = PROGRESS_DELAY_SECONDS
    return iter(_ProgressBar(results, total=len(items), delay=delay, leave=False))


@dataclass(frozen=True)
class Procedure:
    """A whole analysis. Its methods take labelings: y, or permutations of it."""

    engine: Engine
    metrics: list[Metric]  # The first one tunes.
    outer: Splitter
    inner: Splitter
    map_tasks: MapFunction

    @property
    def study(self) -> Study:
        return self.engine.study

    def make_splits(self) -> list[Split]:
        return self.outer.split(self.study, self.study.y, self.study.rows)

    def cross_validate(
        self, labelings: np.ndarray, splits: list[Split], methods: list[Methods]
    ) -> tuple[Responses, np.ndarray]:
        """For each labeling, the held-out responses and each fold's choice."""
        size = self.engine.batch_size
        batches = [slice(i, i + size) for i in range(0, len(labelings), size)]
        # All labelings of a split are consecutive, so they share the work done on X.
        keys = list(product(range(len(splits)), batches))
        tasks = [(labelings[batch], splits[fold]) for fold, batch in keys]
        results = self.map_tasks(partial(self._run_fold, methods), tasks)
        offsets = np.cumsum([0] + [len(test) for _, test in splits])
        choices = np.empty((len(labelings), len(splits)), np.intp)
        responses: Responses = {}
        available = set(methods)
        for (chosen, result), (fold, batch) in zip(results, keys, strict=True):
            choices[batch, fold] = chosen
            available &= result.keys()
            for key, values in result.items():
                if key not in responses:
                    shape: Any = len(labelings), offsets[-1], *values.shape[2:]
                    responses[key] = np.empty(shape, values.dtype)
                responses[key][batch, offsets[fold] : offsets[fold + 1]] = values
        return {key: responses[key] for key in methods if key in available}, choices

    def score_labelings(self, labelings: np.ndarray, splits: list[Split]) -> np.ndarray:
        """The first score of each labeling, or NaN where it is undefined."""
        metric = self.metrics[0]
        responses, _ = self.cross_validate(labelings, splits, [metric.methods])
        table = HeldOut.from_splits(self.study, labelings[0], splits)
        truths = labelings[:, table.rows]
        return table.score_stack(metric, truths, responses[metric.methods])[:, 0]

    def search(self, labelings: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The score of each labeling and candidate on inner folds of these rows."""
        if len(labelings) > 1 and not self.inner.ignores_labels(self.study):
            return np.concatenate([self.search(y[None], rows) for y in labelings])
        inner_splits = self.inner.split(self.study, labelings[0], rows)
        splits = [(rows[train], rows[test]) for train, test in inner_splits]
        return self.score_candidates(labelings, splits, average_folds=True)

    def score_candidates(
        self, labelings: np.ndarray, splits: list[Split], average_folds: bool
    ) -> np.ndarray:
        """With ``average_folds`` and no strata, as GridSearchCV does where it can."""
        metric, order = self.metrics[0], self.engine.order_candidates()
        by_split = []
        for split in splits:
            results = [
                self._fit_candidate(i, labelings, split, [metric.methods])
                for i in order
            ]
            by_split.append(np.concatenate([each[metric.methods] for each in results]))
        table = HeldOut.from_splits(self.study, labelings[0], splits)
        truths = np.tile(labelings[:, table.rows], (len(order), 1))
        score = partial(table.score_stack, metric, truths, np.hstack(by_split))
        scores = np.array(np.nan)
        if average_folds and not table.is_stratified:
            scores = score(parts=table.folds).mean(axis=1)
        if np.isnan(scores).any():
            scores = score()
            table.check_defined(metric, scores)
        return scores.reshape(len(order), -1)[np.argsort(order)].T

    def _run_fold(
        self, methods: list[Methods], task: tuple[np.ndarray, Split]
    ) -> tuple[np.ndarray, Responses]:
        labelings, split = task
        chosen = np.zeros(len(labelings), np.intp)
        if len(self.engine.candidates) == 1:
            return chosen, self._fit_candidate(0, labelings, split, methods)
        # Ties go to the first candidate.
        chosen = self.search(labelings, split[0]).argmax(axis=1)
        results = [
            self._fit_candidate(index, labelings[chosen == index], split, methods)
            for index in np.unique(chosen)
        ]
        order = np.argsort(chosen, kind="stable").argsort()
        joined = concatenate_responses(results)
        return chosen, {key: values[order] for key, values in joined.items()}

    def _fit_candidate(
        self, index: int, labelings: np.ndarray, split: Split, methods: list[Methods]
    ) -> Responses:
        responses = self.engine.fit_predict(index, labelings, split, methods)
        check_responses(responses, [m for m in self.metrics if m.methods in methods])
        return responses
