"""The common scores, for many sets of predictions at once. An undefined score is NaN.

scikit-learn scores one set at a time, and its checks take longer than a fast fit.
"""

from typing import NamedTuple

import numpy as np


class Entries(NamedTuple):
    """Predictions in sets, each of which gets a score, and in cells within the sets."""

    truth: np.ndarray
    response: np.ndarray
    sets: np.ndarray  # Each entry's set.
    set_count: int
    cells: np.ndarray  # Each entry's cell.
    cell_sets: np.ndarray  # Each cell's set, in ascending order. Every set has a cell.
    class_count: int  # 0 for a regressor.
    is_stratified: bool
    clusters: np.ndarray | None = None  # Within cells, the entries of one person.

    def split_by_cell(self) -> "Entries":
        """The same entries, with each cell as a set of its own."""
        cells = np.arange(len(self.cell_sets))
        return self._replace(sets=self.cells, set_count=len(cells), cell_sets=cells)

    def sum_by_set(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.sets, values, self.set_count)

    def average_by_set(self, values: np.ndarray) -> np.ndarray:
        return self.sum_by_set(values) / self.sum_by_set()

    def count_classes(self) -> np.ndarray:
        """Shape (set_count, class_count)."""
        codes = self.sets * self.class_count + self.truth
        counts = np.bincount(codes, minlength=self.set_count * self.class_count)
        return counts.reshape(self.set_count, -1).astype(float)

    def center_in_sets(self, values: np.ndarray) -> np.ndarray:
        """Deviations from each set's mean. They are exactly 0 in a constant set."""
        deviations = values - self.average_by_set(values)[self.sets]
        rounding_bound = 1e-27 * self.sum_by_set(values**2)
        return deviations * (self.sum_by_set(deviations**2) > rounding_bound)[self.sets]

    def center_in_cells(self, values: np.ndarray) -> np.ndarray:
        """Deviations whose squares sum over a cell's pairs from different clusters.

        Centering alone would remove more of the variance between clusters than within.
        """
        deviations = self.split_by_cell().center_in_sets(values)
        if self.clusters is None:
            return deviations
        sizes = np.bincount(self.clusters)[self.clusters]
        means = np.bincount(self.clusters, deviations)[self.clusters] / sizes
        outside = 1 - sizes / np.bincount(self.cells)[self.cells]
        return means * (outside > 0) + np.sqrt(outside) * (deviations - means)

    def average_cells(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each set's weighted mean of the values that are defined in its cells."""
        weights = np.where(np.isfinite(values), weights, 0)
        starts = np.searchsorted(self.cell_sets, np.arange(self.set_count))
        totals = np.add.reduceat(np.where(weights, values, 0) * weights, starts)
        return totals / np.add.reduceat(weights, starts)


def _compute_confusion(entries: Entries) -> tuple[np.ndarray, np.ndarray]:
    """P(prediction | truth) of shape (cell, truth, prediction), and the class sizes."""
    count = entries.class_count
    codes = (entries.cells * count + entries.truth) * count + entries.response
    flat_counts = np.bincount(codes, minlength=len(entries.cell_sets) * count**2)
    counts = flat_counts.reshape(-1, count, count)
    class_sizes = counts.sum(axis=2, keepdims=True).astype(float)
    return counts / class_sizes, class_sizes


def _compute_pair_rates(entries: Entries) -> tuple[np.ndarray, np.ndarray]:
    """P(prediction = c | c) and P(prediction = c | d), each of shape (set, d, c).

    With strata, cells have the weights of Mantel and Haenszel (1959) for that pair of
    classes. Without, the folds that hold every class are weighted by size.
    """
    rates, sizes = _compute_confusion(entries)
    if entries.is_stratified:
        weights = 1 / (1 / sizes + 1 / sizes.mT)
    else:
        weights = sizes.sum(axis=1, keepdims=True) * sizes.all(axis=1, keepdims=True)
    weights = weights * (1 - np.eye(entries.class_count))
    recalls = np.broadcast_to(rates.diagonal(0, 1, 2)[:, None], rates.shape)
    hits = entries.average_cells(recalls, weights)
    return hits, entries.average_cells(rates, weights)


def _average_defined(values: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def compute_balanced_accuracy(entries: Entries) -> np.ndarray:
    hits, false_alarms = _compute_pair_rates(entries)
    chance = 1 / entries.class_count
    return chance + (1 - chance) * _average_defined(hits - false_alarms, axis=(1, 2))


compute_recall_macro = compute_balanced_accuracy


def compute_recall(class_index: int, entries: Entries) -> np.ndarray:
    return _average_defined(_compute_pair_rates(entries)[0][..., class_index], axis=1)


def compute_matthews_corrcoef(entries: Entries) -> np.ndarray:
    """Of the confusion matrix in which every cell has the set's mix of classes."""
    rates, sizes = _compute_confusion(entries)
    weights = sizes.sum(axis=1, keepdims=True) * sizes.all(axis=1, keepdims=True)
    true_shares = entries.count_classes() / entries.sum_by_set()[:, None]
    joint = entries.average_cells(rates, weights) * true_shares[..., None]
    predicted_shares = joint.sum(axis=1)
    covariance = joint.trace(0, 1, 2) - (true_shares * predicted_shares).sum(axis=1)
    variances = 1 - (np.array([true_shares, predicted_shares]) ** 2).sum(axis=2)
    return covariance / np.sqrt(variances.prod(axis=0).clip(1e-12))


def compute_accuracy(entries: Entries) -> np.ndarray:
    return entries.average_by_set(entries.response == entries.truth)


def _find_rank_range(entries: Entries) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order by set and response, and where each entry's ties start and end."""
    order = np.lexsort((entries.response, entries.sets))
    is_new = np.diff(entries.response[order]) != 0
    is_new |= np.diff(entries.sets[order]) != 0
    ties = np.concatenate([[0], is_new.cumsum()])
    tie_counts = np.bincount(ties)
    ends = tie_counts.cumsum()[ties]
    return order, ends - tie_counts[ties], ends


def compute_roc_auc(entries: Entries) -> np.ndarray:
    """The share of pairs in the right order, from the Mann-Whitney rank sum."""
    order, starts, ends = _find_rank_range(entries)
    negatives, positives = entries.count_classes().T
    set_starts = (negatives + positives).cumsum() - negatives - positives
    ranks = np.empty(len(order))
    ranks[order] = (starts + ends + 1) / 2
    rank_sums = entries.sum_by_set(ranks * entries.truth) - positives * set_starts
    return (rank_sums - positives * (positives + 1) / 2) / (positives * negatives)


def compute_average_precision(class_index: int, entries: Entries) -> np.ndarray:
    """The mean, over positive entries, of the precision at that entry's threshold."""
    descending = -entries.response if class_index else entries.response
    order, _, ends = _find_rank_range(entries._replace(response=descending))
    sets, is_positive = entries.sets[order], entries.truth[order] == class_index
    set_starts = np.searchsorted(sets, sets)
    hit_counts = np.concatenate([[0], is_positive.cumsum()])
    precisions = (hit_counts[ends] - hit_counts[set_starts]) / (ends - set_starts)
    counts = entries.count_classes()
    totals = np.bincount(sets, precisions * is_positive, entries.set_count)
    averages = totals / counts[:, class_index]
    return np.where(counts.all(axis=1), averages, np.nan)


def compute_neg_mean_squared_error(entries: Entries) -> np.ndarray:
    return -entries.average_by_set((entries.truth - entries.response) ** 2)


def compute_neg_root_mean_squared_error(entries: Entries) -> np.ndarray:
    return -np.sqrt(-compute_neg_mean_squared_error(entries))


def compute_neg_mean_absolute_error(entries: Entries) -> np.ndarray:
    return -entries.average_by_set(abs(entries.truth - entries.response))


def compute_r2(entries: Entries) -> np.ndarray:
    squared_error = entries.sum_by_set((entries.truth - entries.response) ** 2)
    deviations = entries.center_in_sets(entries.truth)
    return 1 - squared_error / entries.sum_by_set(deviations**2)


def compute_r(entries: Entries) -> np.ndarray:
    """Pearson's r of 3 or more entries. It is 0 if the prediction is constant."""
    truth = entries.center_in_sets(entries.truth)
    response = entries.center_in_sets(entries.response)
    response_squares = entries.sum_by_set(response**2)
    response_squares[response_squares == 0] = np.inf
    norms = np.sqrt(entries.sum_by_set(truth**2) * response_squares)
    correlations = entries.sum_by_set(truth * response) / norms
    return np.where(entries.sum_by_set() > 2, correlations, np.nan)
