"""The held-out table, with an entry for each tested row, and its scores.

A cell is one stratum's part of one test fold. Rows are compared only within a cell.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from .formulas import Entries
from .inputs import Study
from .inputs.design import combine_codes, find_first_indices, varies_within
from .inputs.limits import make_chunks
from .metrics import PREDICT, Methods, Metric, ScorerFormula
from .splitters import Split, UnusableFoldsError

type Responses = dict[Methods, np.ndarray]


@dataclass(frozen=True)
class HeldOut:
    rows: np.ndarray  # Indices into X. With repeats, a row has several entries.
    folds: np.ndarray
    groups: np.ndarray
    strata: np.ndarray
    people: np.ndarray  # The groups or, if no stratum has two, the blocks or rows.
    truth: np.ndarray
    responses: Responses
    class_count: int  # 0 for a regressor.
    is_stratified: bool
    # Without strata, folds that mostly lack a class (leave-one-out) must be pooled.
    lacks_classes: bool
    unseen_strata: tuple[int, ...] = ()  # Those that cross-validation held out whole.

    @classmethod
    def from_splits(cls, study: Study, y: np.ndarray, splits: list[Split]) -> Self:
        """The table of these splits, with no responses yet."""
        tests = [test for _, test in splits]
        rows = np.concatenate(tests)
        folds = np.arange(len(tests)).repeat([len(test) for test in tests])
        class_count = 0 if study.classes is None else len(study.classes)
        is_stratified = study.design.stratum_names is not None
        lacks_classes = False
        if class_count and not is_stratified:
            counts = np.array([len(set(y[test].tolist())) for test in tests])
            lacks_classes = bool(np.mean(counts[folds] == class_count) < 0.5)
        design = study.design
        people = design.groups
        if is_stratified and not varies_within(design.groups, design.strata):
            people = study.rows if design.blocks is None else design.blocks
        columns = rows, folds, design.groups[rows], design.strata[rows], people[rows]
        return cls(*columns, y[rows], {}, class_count, is_stratified, lacks_classes)

    @cached_property
    def cells(self) -> np.ndarray:
        if self.is_stratified:
            return combine_codes(self.folds, self.strata)
        return self.folds

    def take_rows(self, mask: np.ndarray) -> Self:
        names = "rows", "folds", "groups", "strata", "people", "truth"
        columns = {name: getattr(self, name)[mask] for name in names}
        responses = {methods: each[mask] for methods, each in self.responses.items()}
        return replace(self, responses=responses, **columns)

    def center_in_cells(self, values: np.ndarray) -> np.ndarray:
        """The values that a within-stratum R² or r is computed from."""
        clusters = combine_codes(self.cells, self.people)
        cell_sets = np.zeros(self.cells.max() + 1, np.intp)
        layout = cell_sets[self.cells], 1, self.cells, cell_sets, 0, True, clusters
        return Entries(values, values, *layout).center_in_cells(values)

    def is_pooled(self, metric: Metric) -> bool:
        """Whether the score ignores the cells."""
        if metric.pooling == "weighted":
            return self.lacks_classes
        if metric.pooling == "centered":
            return not self.is_stratified
        return metric.pooling == "pooled"

    def score_stack(
        self,
        metric: Metric,
        truths: np.ndarray,
        responses: np.ndarray,
        masks: np.ndarray | None = None,
        parts: np.ndarray | None = None,
    ) -> np.ndarray:
        """Score many versions of the table at once. This is the only scoring path.

        ``truths``, ``responses`` and ``masks`` have a row for each version, or one
        row for all. ``parts`` divides the entries into sets that are scored
        separately. The result has shape (version, part).
        """
        cells = np.zeros_like(self.folds) if self.is_pooled(metric) else self.cells
        if parts is None:
            parts, cell_parts = 0 * cells, np.zeros(cells.max() + 1, np.intp)
        else:
            cells = combine_codes(parts, cells)
            cell_parts = parts[find_first_indices(cells)]
        part_count, cell_count = int(parts.max()) + 1, len(cell_parts)
        count = max(len(truths), len(responses), 1 if masks is None else len(masks))
        truths = np.broadcast_to(truths, (count, *truths.shape[1:]))
        responses = np.broadcast_to(responses, (count, *responses.shape[1:]))
        clusters = None
        if metric.pooling == "centered" and self.is_stratified:
            clusters = combine_codes(cells, self.people)
        scores = []
        for chunk in make_chunks(count, len(cells) + cell_count * self.class_count**2):
            versions = np.arange(len(truths[chunk]))[:, None]
            mask = slice(None) if masks is None else masks[chunk].ravel()
            entries = Entries(
                truth=truths[chunk].ravel()[mask],
                response=responses[chunk].reshape(-1, *responses.shape[2:])[mask],
                sets=(versions * part_count + parts).ravel()[mask],
                set_count=len(versions) * part_count,
                cells=(versions * cell_count + cells).ravel()[mask],
                cell_sets=(versions * part_count + cell_parts).ravel(),
                class_count=self.class_count,
                is_stratified=self.is_stratified,
            )
            if clusters is not None and clusters.max() + 1 < len(clusters):
                stacked = (versions * len(clusters) + clusters).ravel()[mask]
                entries = entries._replace(clusters=stacked)
            scores.append(_score_entries(metric, entries))
        return np.concatenate(scores).reshape(count, part_count)

    def score_parts(self, metric: Metric, parts: np.ndarray | None) -> np.ndarray:
        responses = self.responses[metric.methods][None]
        return self.score_stack(metric, self.truth[None], responses, None, parts)[0]

    def score_metric(self, metric: Metric) -> float:
        return float(self.score_parts(metric, None)[0])

    def check_defined(self, metric: Metric, scores: np.ndarray | float) -> None:
        if np.isnan(scores).any():
            need = "rows of every class" if self.class_count else "a y that varies"
            need = f"3 or more rows, and {need}" if metric.name == "r" else need
            where, remedy = "here", "Use another score"
            if self.folds.any():
                where, remedy = "in every test fold", f"{remedy}, or larger folds"
            if self.is_stratified:
                need += " among the groups of one stratum"
                remedy += "; or check that strata does not determine y"
            raise UnusableFoldsError(
                f"{metric.name} is undefined {where}: it needs {need}. {remedy}."
            )

    def compute_chance(self, metric: Metric) -> float:
        """The best score of a guess that uses the stratum, but not X."""
        baselines = np.array(self.make_baselines(metric))
        scores = self.score_stack(metric, self.truth[None], baselines)
        if metric.name == "average_precision" and self.class_count == 2:
            # In small cells, a random ranking scores well above a constant one.
            rankings = np.random.default_rng(0).random((100, len(self.rows)))
            scores = self.score_stack(metric, self.truth[None], rankings).mean()
        return float(np.fmax.reduce(scores, axis=None))

    def make_baselines(self, metric: Metric) -> list[np.ndarray]:
        strata = combine_codes(self.strata)
        members = [strata == stratum for stratum in range(strata.max() + 1)]
        if not self.class_count:
            means = np.array([self.truth[each].mean() for each in members])
            medians = np.array([np.median(self.truth[each]) for each in members])
            return [means[strata], medians[strata]]
        one_hot = np.eye(self.class_count)[self.truth]
        shares = np.array([one_hot[each].mean(axis=0) for each in members])[strata]
        if metric.methods != PREDICT:
            is_vector = self.responses[metric.methods].ndim == 1
            return [shares[:, 1] if is_vector else shares]
        baselines = [np.full_like(self.truth, i) for i in range(self.class_count)]
        if self.class_count == 2 and not metric.has_fixed_chance:
            thresholds = np.unique(shares[:, 1])
            return baselines + [1 * (shares[:, 1] >= each) for each in thresholds]
        return [*baselines, shares.argmax(axis=1)]

    def find_unscored(self, metric: Metric) -> np.ndarray:
        """Which entries lie in cells that contribute nothing to the score."""
        if self.is_pooled(metric):
            return np.zeros(len(self.rows), bool)
        cells = combine_codes(self.cells)
        if metric.pooling == "centered":
            first_entries = find_first_indices(combine_codes(cells, self.people))
            return np.bincount(cells[first_entries])[cells] == 1
        return np.isnan(self.score_parts(metric, cells))[cells]

    def summarize_scores(
        self, metrics: list[Metric]
    ) -> tuple[dict[str, float], list[str]]:
        """The scores, and notes on unused rows. An undefined score is an error."""
        scores, notes = {}, []
        for metric in metrics:
            scores[metric.name] = self.score_metric(metric)
            self.check_defined(metric, scores[metric.name])
            response = self.responses[metric.methods]
            if isinstance(metric.formula, ScorerFormula) and metric.pooling == "pooled":
                strict = metric._replace(formula=partial(metric.formula, strict=True))
                self.score_metric(strict)
            if metric.name == "r" and not varies_within(response, self.folds):
                raise ValueError(
                    "r is undefined, because the predictions in each fold are "
                    "constant. Use scoring='r2', or a weaker penalty."
                )
            if count := self.find_unscored(metric).sum():
                cause = "lacks a class" if self.class_count else "has too few groups"
                notes.append(
                    f"{metric.name} leaves out {count} of {len(self.rows)} "
                    f"predictions, made where a fold or a stratum {cause}."
                )
        return scores, notes

    def check_fold_bias(
        self, metric: Metric, y: np.ndarray, splits: list[Split]
    ) -> list[str]:
        """Holding out rows of one class makes that class rarer in training.

        That biases a pooled score, so far as the model favors the majority class.
        """
        if not (self.class_count and self.is_pooled(metric)):
            return []
        if all(len(np.unique(y[test])) == self.class_count for _, test in splits):
            return []
        counts = np.array([np.bincount(y[train]) for train, _ in splits])
        is_majority = counts == counts.max(axis=1, keepdims=True)
        majority_shares = is_majority / is_majority.sum(axis=1, keepdims=True)
        truth_is_majority = majority_shares[self.folds, self.truth]
        predicts_majority = majority_shares[self.folds, self.responses[PREDICT]]
        class_sizes = np.bincount(self.truth).clip(1)
        baseline = np.mean(np.bincount(self.truth, truth_is_majority) / class_sizes)
        # The bias is about what guessing would lose, times how much the model guesses.
        guess_rate = np.mean(predicts_majority - truth_is_majority)
        if (1 - baseline * self.class_count) * guess_rate < 0.05:
            return []
        note = (
            "These folds bias the score downwards: holding out a class makes it rarer "
            "in training, so guessing the commonest class has a balanced accuracy of "
            f"{baseline:.2f}. Use folds that each hold every class."
        )
        # Over 15 folds, so many majority predictions are implausible by chance.
        if len(splits) >= 15 and np.mean(predicts_majority > 0) >= 0.9:
            raise ValueError(f"This model only guesses the commonest class. {note}")
        return [note]


def _score_entries(metric: Metric, entries: Entries) -> np.ndarray:
    by_cell = entries.split_by_cell()
    with np.errstate(all="ignore"):
        if metric.pooling == "centered" and entries.is_stratified:
            truth = entries.center_in_cells(entries.truth)
            response = entries.center_in_cells(entries.response)
            entries = entries._replace(truth=truth, response=response)
        if metric.pooling != "averaged":
            scores = metric.formula(entries)
        else:
            weights = np.ones(by_cell.set_count)  # As in scikit-learn.
            if entries.is_stratified and entries.class_count:
                weights = 1 / (1 / by_cell.count_classes()).sum(axis=1)
            elif entries.is_stratified:
                weights = by_cell.sum_by_set()
            scores = entries.average_cells(metric.formula(by_cell), weights)
    return np.where(np.isfinite(scores), scores, np.nan)
