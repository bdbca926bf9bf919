"""Confidence intervals from the delete-a-group jackknife (Kott, 2001).

A cross-validated score varies more than the jackknife shows, because each group also
trains the other folds' models (Bates, Hastie and Tibshirani, 2024). For a linear model
on noise the variance doubles, so it is doubled here.
"""

import math

import numpy as np
from scipy.special import stdtr, stdtrit

from .inputs.design import combine_codes
from .metrics import PREDICT, RANK, Metric
from .predictions import HeldOut

# More groups than this are deleted in this many random bundles, as Kott describes.
MAX_REPLICATES = 200
# Two groups give one difference, which says almost nothing about its own variance.
MIN_GROUPS = 3


def _compute_replicates(tables: list[HeldOut], metric: Metric) -> list[np.ndarray]:
    """Each table's score without each group in turn."""
    groups, strata = tables[0].groups, tables[0].strata
    if metric.pooling == "pooled" and np.ptp(strata):
        # The rows of an unseen stratum share its offset, so they are deleted together.
        groups = np.where(np.isin(strata, tables[0].unseen_strata), -1 - strata, groups)
    groups = combine_codes(groups)
    if not groups.any():
        return [np.full(1, np.nan)] * len(tables)
    if groups.max() >= MAX_REPLICATES:
        # Groups are ranked by their contents, so row order cannot change the bundles.
        truth = tables[0].truth
        columns = [truth, tables[0].folds, np.bincount(strata, truth)[strata]]
        columns += [t.responses.get(RANK, t.responses[PREDICT]) for t in tables]
        totals = [np.bincount(groups, c if c.ndim == 1 else c[:, 0]) for c in columns]
        ranks = np.lexsort(np.sort(np.array(totals, np.float32), axis=0)).argsort()
        bundles = np.random.default_rng(0).permutation(len(ranks)) % MAX_REPLICATES
        groups = bundles[ranks][groups]
    masks = groups != np.arange(groups.max() + 1)[:, None]
    truths = tables[0].truth[None]
    return [
        t.score_stack(metric, truths, t.responses[metric.methods][None], masks)[:, 0]
        for t in tables
    ]


def _compute_standard_error(replicates: np.ndarray, is_cross_validated: bool) -> float:
    """The standard error. It is infinite if a replicate is undefined."""
    if len(replicates) < MIN_GROUPS or not np.isfinite(replicates).all():
        return math.inf
    variance = (len(replicates) - 1) * replicates.var()
    return math.sqrt(2 * variance if is_cross_validated else variance)


def compute_interval(
    table: HeldOut, metric: Metric, is_cross_validated: bool
) -> tuple[float, float]:
    """A 95% interval, on a scale that keeps it within the range of the score."""
    score, worst, best = table.score_metric(metric), metric.worst, metric.best
    if math.isnan(score):
        return math.nan, math.nan
    table = table.take_rows(~table.find_unscored(metric))
    [replicates] = _compute_replicates([table], metric)
    error = _compute_standard_error(replicates, is_cross_validated)
    if math.isinf(error):
        return float(worst), float(best)
    t = float(stdtrit(len(replicates) - 1, 0.975))
    signs = np.array([-1, 1])
    if metric.name == "r":
        z_values = np.arctanh(np.clip([score, *replicates], -1 + 1e-15, 1 - 1e-15))
        error = _compute_standard_error(z_values[1:], is_cross_validated)
        limits = np.tanh(z_values[0] + signs * t * error)
    elif math.isfinite(span := best - worst):
        proportion = min(1, max(0, (score - worst) / span))
        size = _compute_effective_size(table, metric, proportion, error / span)
        half_width = t * math.sqrt(size * proportion * (1 - proportion) + t**2 / 4)
        wilson = (size * proportion + t**2 / 2 + signs * half_width) / (size + t**2)
        limits = worst + span * wilson.clip(0, 1)
    elif math.isinf(bound := best if math.isfinite(best) else worst):
        limits = score + signs * t * error
    else:  # The distance from the bound, such as 1 - R², is an error or a ratio.
        log_distances = np.log(abs(replicates - bound).clip(1e-300))
        error = _compute_standard_error(log_distances, is_cross_validated)
        limits = bound + (score - bound) * np.exp(signs * min(t * error, 100))
    return float(min(score, *limits)), float(max(score, *limits))


def _compute_effective_size(
    table: HeldOut, metric: Metric, proportion: float, error: float
) -> float:
    """The sample size of Korn and Graubard (1998), capped at the real one."""
    labels = table.truth if table.class_count else np.zeros_like(table.rows)
    # If all groups agree, nothing shows that a group's rows are independent.
    has_variance = error > 1e-9 and 0 < proportion < 1
    units = combine_codes(table.rows if has_variance else table.groups, labels)
    class_sizes = np.bincount(labels[np.unique(units, return_index=True)[1]])
    if metric.target_class is not None:
        real_size = float(class_sizes[metric.target_class])
    elif metric.has_fixed_chance:  # Classes count equally, so a rare one limits it.
        class_sizes = class_sizes[class_sizes > 0]
        real_size = len(class_sizes) ** 2 / (1 / class_sizes).sum()
    else:
        real_size = float(class_sizes.sum())
    if not has_variance:
        return real_size
    return min(real_size, proportion * (1 - proportion) / error**2)


def compare_tables(
    first: HeldOut, second: HeldOut, metric: Metric, is_cross_validated: bool
) -> tuple[float, tuple[float, float], float]:
    """The difference between two paired scores, its 95% interval and its p-value."""
    difference = first.score_metric(metric) - second.score_metric(metric)
    replicates = np.subtract(*_compute_replicates([first, second], metric))
    error = _compute_standard_error(replicates, is_cross_validated)
    degrees_of_freedom = max(1, len(replicates) - 1)
    pvalue = 2 * stdtr(degrees_of_freedom, -abs(difference) / max(error, 1e-12))
    if error < 1e-12:  # All groups favor one model equally, so use the sign test.
        pvalue = max(pvalue, 0.5**degrees_of_freedom)
    half_width = stdtrit(degrees_of_freedom, 0.975) * error
    span = metric.best - metric.worst
    low, high = np.clip([difference - half_width, difference + half_width], -span, span)
    return difference, (float(low), float(high)), float(pvalue)
