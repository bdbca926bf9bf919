"""The scores that an analysis gives on permuted labels, and the p-value from them."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from .cross_validation import Procedure
from .exchangeability import Exchange
from .inputs import limits
from .inputs.columns import is_integer
from .inputs.design import combine_codes
from .metrics import Metric
from .predictions import HeldOut
from .splitters import Split, UnusableFoldsError

MAX_ATTEMPTS = 200
# A restriction to the folds is used if it leaves this many arrangements, or all.
MIN_RESTRICTED_ARRANGEMENTS = 1_000


def check_options(count: int, permute: str) -> None:
    if permute not in ("auto", "between", "within"):
        raise ValueError(
            f"permute must be 'auto', 'between' or 'within', not {permute!r}."
        )
    if not (is_integer(count) and 1 <= count <= limits.MAX_PERMUTATIONS):
        raise ValueError(
            "n_permutations must be a whole number from 1 to "
            f"{limits.MAX_PERMUTATIONS:,}, not {count!r}."
        )


def compute_pvalue(score: float, null_scores: np.ndarray) -> float:
    # Equal scores can differ in their last digits, and a tie must count.
    tolerance = 1e-10 * max(abs(score), float(np.median(abs(null_scores))))
    return (1 + int((null_scores >= score - tolerance).sum())) / (1 + len(null_scores))


def refuse_size_confound(
    table: HeldOut, metric: Metric, exchange: Exchange, count: int
) -> None:
    """Refuse a score for which a guess that ignores X would itself be significant.

    That happens if large units have alike labels, which then move to smaller units.
    """
    keeps_sizes = exchange.keeps_lengths or np.ptp(np.bincount(exchange.units)) == 0
    if keeps_sizes or metric.has_fixed_chance:
        return
    table = replace(table, folds=0 * table.folds)  # They suit only the true labels.
    permuted = _draw_labelings(exchange, 0, range(np.clip(count, 19, 99)))
    truths = np.vstack([exchange.y, permuted])[:, table.rows]
    scores = [
        table.score_stack(metric, truths, g[None]) for g in table.make_baselines(metric)
    ]
    best_scores = np.nan_to_num(np.fmax.reduce(scores)[:, 0])
    if compute_pvalue(best_scores[0], best_scores[1:]) <= 0.05:
        raise ValueError(
            "The labels differ in rows per group or block, which alone can make "
            f"{metric.name} significant. Use scoring='balanced_accuracy', 'roc_auc' or "
            "'r2', or average each group's rows into one."
        )


def compute_null_scores(
    procedure: Procedure, exchange: Exchange, splits: list[Split], count: int
) -> np.ndarray:
    """Repeat the whole analysis on ``count`` permutations of y."""
    procedure.engine.labeling_count = count
    seed, study = procedure.outer.seed, procedure.study
    shared = _restrict_to_folds(procedure, exchange, splits)
    scores = np.full(count, np.nan)
    if shared is not None:
        exchange = shared
        values_per_labeling = sum(len(test) for _, test in splits) + len(study.y)
        values_per_labeling *= len(procedure.engine.candidates)
        size = max(1, limits.BATCH_BYTES // (8 * values_per_labeling))
        for start in range(0, count, size):
            batch = slice(start, start + size)
            labelings = _draw_labelings(exchange, seed, range(count)[batch])
            try:
                scores[batch] = procedure.score_labelings(labelings, splits)
            except UnusableFoldsError:
                break
    # The rest run one by one, since they have folds of their own or need a new draw.
    remaining = np.flatnonzero(np.isnan(scores))
    if len(remaining):
        serial = replace(procedure, map_tasks=map)
        task = partial(_score_permutation, serial, exchange, splits, shared is None)
        scores[remaining] = list(procedure.map_tasks(task, remaining.tolist()))
    procedure.engine.clear_cache()
    return scores


def compute_frozen_pvalue(
    table: HeldOut, metric: Metric, exchange: Exchange, count: int, seed: int
) -> float:
    """The p-value of fixed responses, against ``count`` permutations of y."""
    refuse_size_confound(table, metric, exchange, count)
    response, scores = table.responses[metric.methods][None], []
    for chunk in limits.make_chunks(count, len(exchange.y)):
        labelings = _draw_labelings(exchange, seed, range(count)[chunk])
        scores.append(table.score_stack(metric, labelings, response))
    null_scores = np.concatenate(scores)
    null_scores = null_scores[~np.isnan(null_scores)]
    return compute_pvalue(table.score_metric(metric), null_scores)


def _draw_labelings(exchange: Exchange, seed: int, indices: range) -> np.ndarray:
    return np.array(
        [exchange.y[exchange.draw_sources(_make_rng(seed, i))] for i in indices]
    )


def _make_rng(seed: int, index: int) -> np.random.Generator:
    """Each permutation has its own stream, so it is the same on any worker."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[index]))


def _restrict_to_folds(
    procedure: Procedure, exchange: Exchange, splits: list[Split]
) -> Exchange | None:
    """An exchange that may use the true labels' folds, or None if there is none.

    Folds may be stratified on the true labels, and permuted labels need the same
    advantage. They have it if they stay in their folds, or if their folds move with
    them. Both are valid, but only the first can share the work done on X.
    """
    groups = procedure.study.design.groups
    tests_one_group = all(np.ptp(groups[test]) == 0 for _, test in splits)
    if tests_one_group or procedure.outer.ignores_labels(procedure.study):
        return exchange
    roles = [_encode_roles(split, len(groups)) for split in splits]
    restricted = exchange.restrict_pools(combine_codes(*roles))
    log_count = exchange.log_arrangement_count
    required = max(log_count / 2, min(log_count, math.log(MIN_RESTRICTED_ARRANGEMENTS)))
    return restricted if restricted.log_arrangement_count >= required - 1e-9 else None


def _encode_roles(split: Split, row_count: int) -> np.ndarray:
    """1 for a training row, 2 for a test row, and 0 for an unused one."""
    roles = np.zeros(row_count, np.intp)
    roles[split[0]], roles[split[1]] = 1, 2
    return roles


def _score_permutation(
    procedure: Procedure,
    exchange: Exchange,
    splits: list[Split],
    moves_folds: bool,
    index: int,
) -> float:
    rng, y = _make_rng(procedure.outer.seed, index), procedure.study.y
    # The true labels could be fitted and scored, so they are compared only with
    # permutations that can be. That keeps the test exact.
    for _ in range(MAX_ATTEMPTS):
        sources, moved = exchange.draw_sources(rng), splits
        if moves_folds:
            roles = [_encode_roles(split, len(y))[sources] for split in splits]
            moved = [(np.flatnonzero(s == 1), np.flatnonzero(s == 2)) for s in roles]
        with suppress(UnusableFoldsError):
            [score] = procedure.score_labelings(y[sources][None], moved)
            if not np.isnan(score):
                return score
    raise ValueError(
        "Almost no permutation of y can be scored on these folds. Give cv and inner_cv "
        "a number of folds."
    )
