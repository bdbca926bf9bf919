"""What the public functions return, and how it prints."""

import math
import textwrap
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from . import permutation
from ._audit import CONTROLS, REMOVED_IN_FOLDS, REMOVED_ON_ALL_ROWS
from .engine import predict
from .exchangeability import find_exchange
from .inputs import Features, Study, columns, count_rows, read_features
from .inputs.columns import Column, format_value
from .inputs.design import read_design
from .inputs.estimators import (
    Estimator,
    Setting,
    format_setting,
    list_estimators,
    read_seed,
)
from .intervals import compute_interval
from .metrics import (
    PREDICT,
    PROBABILITY,
    RANK,
    Metric,
    check_responses,
    list_methods,
    make_recall_metric,
    read_metrics,
)
from .predictions import HeldOut
from .refit import Refit
from .splitters import Split

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

type Rows = list[tuple[str, ...]]


def format_number(value: float, sign: str = "") -> str:
    """Three decimals, or three digits of a tiny value, and never "-0.000"."""
    is_tiny = 1e-12 < abs(value) < 1e-3
    return f"{value:{sign}z.2e}" if is_tiny else f"{value:{sign}z.3f}"


def format_pvalue(pvalue: float) -> str:
    return "< 0.001" if pvalue < 0.001 else f"{pvalue:.3f}"


def format_interval(limits: tuple[float, float], metric: Metric) -> str:
    low, high = sorted(metric.display_sign * limit for limit in limits)
    if math.isinf(low) or math.isinf(high):
        return "unbounded"
    # An R² has no lower bound, and few groups can put its limit in the millions.
    is_extreme = metric.best == 1 and low < -10 < high
    start = "below -10" if is_extreme else format_number(low)
    return f"{start} to {format_number(high)}"


class Report:
    """A title, rows of cells and notes, as plain text or as HTML."""

    def _build_rows(self) -> tuple[str, Rows]:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, rows = self._build_rows()
        widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
        paragraphs = [
            ("  " + "".join(map(str.ljust, r[:-1], widths)), r[-1]) for r in rows
        ]
        paragraphs += [("Note: ", note) for note in getattr(self, "notes", [])]
        lines = [title]
        for prefix, text in paragraphs:
            wrapped = textwrap.wrap(
                text, 79, initial_indent=prefix, subsequent_indent=" " * len(prefix)
            )
            lines += wrapped or [prefix.rstrip()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        title, rows = self._build_rows()
        style = 'style="text-align: left"'
        html = f'<table><caption style="caption-side: top">{escape(title)}</caption>'
        for name, *cells in rows:
            html += f'<tr><th scope="row" {style}>{escape(name)}</th>'
            html += "".join(f"<td {style}>{escape(cell)}</td>" for cell in cells)
            html += "</tr>"
        notes = [f"<p>Note: {escape(note)}</p>" for note in getattr(self, "notes", [])]
        return f"{html}</table>{''.join(notes)}"


@dataclass(repr=False, eq=False)
class Evaluation(Report):
    """The result of :func:`evaluate`, or of :meth:`test`.

    Attributes
    ----------
    scores : dict of str to float
        Each score, by name. As in scikit-learn, errors are negated.
    best_params : list of dict
        The setting that each outer fold chose on its own training rows.
    splits : list of (ndarray, ndarray)
        Each outer fold's training rows and test rows, as positions.
    notes : list of str
        Cautions about reading the score. They are printed with it.
    pvalue : float or None
        After :meth:`test`, the first score's permutation p-value. It is NaN, with a
        note, if the cohort's labels cannot be permuted.
    """

    scores: dict[str, float]
    best_params: list[Setting]
    splits: list[Split]
    notes: list[str]
    _table: HeldOut
    _metrics: list[Metric]
    _study: Study  # Without its X.
    _refit: Refit
    _rank_name: str  # What the model ranks the classes by: "decision" or "probability".
    pvalue: float | None = None

    @property
    def scoring(self) -> str:
        """The name of the first score, which tunes the model."""
        return self._metrics[0].name

    @property
    def score(self) -> float:
        """The first score."""
        return self.scores[self.scoring]

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """For each score, a 95% interval for the fold models' score on new groups."""
        return {
            metric.name: compute_interval(self._table, metric, self._is_cross_validated)
            for metric in self._metrics
        }

    @property
    def interval(self) -> tuple[float, float]:
        """The first score's interval, as (low, high)."""
        return self.intervals[self.scoring]

    @property
    def chance(self) -> dict[str, float]:
        """For each score, what the best guess that ignores X would get."""
        return {m.name: self._table.compute_chance(m) for m in self._metrics}

    @property
    def fold_scores(self) -> np.ndarray:
        """Each fold's own first score, or NaN. Their spread is no standard error."""
        return self._table.score_parts(self._metrics[0], self._table.folds)

    @property
    def fold_predictions(self) -> list[np.ndarray]:
        """Each fold's predictions for its test rows."""
        predicted = self._study.decode_labels(self._table.responses[PREDICT])
        return np.split(predicted, np.flatnonzero(np.diff(self._table.folds)) + 1)

    @property
    def predictions(self) -> np.ndarray:
        """Each row's held-out prediction, in the order of X.

        A row that no fold tests gets NaN, or None if y holds classes. If a row is
        tested more than once this raises a ValueError: use ``table``.
        """
        rows, values = self._table.rows, np.concatenate(self.fold_predictions)
        counts = np.bincount(rows, minlength=len(self._study.y))
        if counts.max() > 1:
            raise ValueError(
                f"Row {counts.argmax()} is tested in {counts.max()} folds, so it has "
                "no single prediction. Use fold_predictions, or table."
            )
        if counts.all():
            return values[np.argsort(rows)]
        padded = np.full(len(counts), np.nan if self._study.classes is None else None)
        padded[rows] = values
        return padded

    @property
    def table(self) -> "DataFrame":
        """Each tested row's position, fold, group, truth and held-out responses.

        Of two classes, a decision or probability is that of ``pos_label``, or else of
        the last class in sorted order.
        """
        from pandas import DataFrame

        table, study, design = self._table, self._study, self._study.design
        data = {"row": table.rows, "fold": table.folds, "group": table.groups}
        if design.group_names is not None:
            data["group"] = design.group_names[table.groups]
        if design.stratum_names is not None:
            data["stratum"] = design.stratum_names[table.strata]
        data["truth"] = study.decode_labels(table.truth)
        data["prediction"] = study.decode_labels(table.responses[PREDICT])
        for methods, name in [(RANK, self._rank_name), (PROBABILITY, "probability")]:
            values = table.responses.get(methods, np.empty((0, 0)))
            if values.shape[1:] in ((), (2,)):
                data[name] = values if values.ndim == 1 else values[:, 1]
                if study.positive_index == 0:
                    data[name] = -data[name] if name == "decision" else 1 - data[name]
            elif study.classes is not None and values.shape[1] == table.class_count:
                names = (f"{name} {label}" for label in study.classes)
                data.update(zip(names, values.T, strict=True))
        return DataFrame(data).sort_values(["row", "fold"], ignore_index=True)

    def by(self, column: Column, *, intervals: bool = False) -> "DataFrame":
        """The number of tested rows, ``n``, and the scores, for each value of a column.

        The column has a value for each row of X. A score is NaN where it is undefined.
        With ``intervals``, each score also has the columns "NAME low" and "NAME high".
        """
        from pandas import DataFrame, Index, Series, factorize

        columns.read_shared_index(X=self._study.index, column=column)
        columns.check_length(column, "column", len(self._study.y))
        values = Series(column)
        codes, levels = factorize(values, sort=True, use_na_sentinel=False)
        columns.refuse_two_spellings(levels.dropna(), "column")
        records = []
        for code in range(len(levels)):
            part = self._table.take_rows(codes[self._table.rows] == code)
            record: dict[str, float] = {"n": len(np.unique(part.rows))}
            for metric in self._metrics if record["n"] else []:
                record[metric.name] = part.score_metric(metric)
                if intervals:
                    low, high = compute_interval(part, metric, self._is_cross_validated)
                    record |= {f"{metric.name} low": low, f"{metric.name} high": high}
            records.append(record)
        return DataFrame(records, Index(levels, name=values.name))

    def plot(self) -> "Axes | np.ndarray":
        """Draw the confusion matrix and ROC curve, or predicted against true."""
        from ..draw import results

        table, classes, metric = self._table, self._study.classes, self._metrics[0]
        title = f"{self._format_name(metric)} is {self._format_score(metric)}"
        truth, predicted = table.truth, table.responses[PREDICT]
        if classes is None:
            is_centered = table.is_stratified and metric.pooling == "centered"
            if is_centered:
                truth, predicted = map(table.center_in_cells, (truth, predicted))
            return results.plot_predictions(title, truth, predicted, is_centered)
        counts = np.zeros((len(classes), len(classes)))
        # With repeats, each row still counts once.
        np.add.at(counts, (truth, predicted), 1 / np.bincount(table.rows)[table.rows])
        ranks = table.responses.get(RANK) if len(classes) == 2 else None
        if ranks is not None and self._study.positive_index == 0:
            truth, ranks = 1 - truth, -ranks
        return results.plot_classes(
            title, classes, counts, truth, ranks, table.cells, table.is_stratified
        )

    @property
    def final_model(self) -> Estimator:
        """The model to use on new data: tuned and fitted on all rows, when asked."""
        return self._refit.final_model

    @property
    def final_params(self) -> Setting:
        """The setting that the same tuning chooses on all rows."""
        return dict(self._refit.settings[self._refit.final_index])

    @property
    def search_scores(self) -> np.ndarray:
        """Each setting's score in that tuning. Never report the highest."""
        return self._refit.search_scores

    @property
    def fold_models(self) -> list[Estimator]:
        """Each outer fold's model, fitted again when asked for."""
        return self._refit.fold_models

    def test(
        self,
        X: Features,
        y: Column,
        *,
        groups: Column = None,
        strata: Column = None,
        blocks: Column = None,
        scoring: Any = None,
        pos_label: Any = None,
        n_permutations: int = 999,
        permute: str = "auto",
        random_state: int | None = 0,
    ) -> "Evaluation":
        """Score the frozen final model on a new cohort, with a permutation p-value.

        The parameters are those of :func:`permutation_test`. ``scoring`` and
        ``pos_label`` default to this result's, and ``strata`` is required if it had
        any. A cohort that shares a group or an image with the training data is refused.
        """
        permutation.check_options(n_permutations, permute)
        seed = read_seed(random_state)
        model, classes = self.final_model, self._study.classes
        index = columns.read_shared_index(
            X=X, y=y, groups=groups, strata=strata, blocks=blocks
        )
        X = read_features(X, allow_list=len(list_estimators(model)) > 1)
        rows = np.arange(count_rows(X))
        if classes is None:
            y = columns.read_targets(y, len(rows))
        else:
            y = columns.read_column(y, "y", len(rows))
            y = columns.find_class_indices(y, classes, "y")
        positive_index = self._study.positive_index
        if pos_label is not None:
            positive_index = columns.read_pos_label(pos_label, classes)
        design = read_design(len(rows), groups, strata, blocks)
        cohort = Study(X, y, classes, design, index, positive_index)
        self._refit.check_cohort(cohort)
        scoring = [m.source for m in self._metrics] if scoring is None else scoring
        metrics, splits = read_metrics(scoring, cohort), [(rows[:0], rows)]
        methods = list_methods(metrics)
        responses = predict(model, cohort.take_features(rows), methods, classes)
        check_responses(responses, metrics)
        table = replace(HeldOut.from_splits(cohort, y, splits), responses=responses)
        scores, notes = table.summarize_scores(metrics)
        training_groups = self._refit.design.groups
        try:
            if design.group_names is None and np.bincount(training_groups).max() > 1:
                raise ValueError(
                    "With no groups given, each row counts as a new person, unlike in "
                    "training. Pass groups=, even if each has one row."
                )
            exchange = find_exchange(cohort, permute)
            pvalue = permutation.compute_frozen_pvalue(
                table, metrics[0], exchange, n_permutations, seed
            )
        except ValueError as error:
            pvalue = math.nan
            notes.append(f"There is no p-value. {error}")
        fields = table, metrics, replace(cohort, X=None), self._refit, self._rank_name
        return Evaluation(scores, [self.final_params], splits, notes, *fields, pvalue)

    @property
    def _is_cross_validated(self) -> bool:
        return self.pvalue is None

    def _format_name(self, metric: Metric) -> str:
        if metric.pooling == "centered" and self._table.is_stratified:
            return f"within-stratum {'R²' if metric.name == 'r2' else metric.name}"
        return metric.name.removeprefix("neg_")

    def _format_score(self, metric: Metric) -> str:
        score = format_number(metric.display_sign * self.scores[metric.name])
        interval = format_interval(self.intervals[metric.name], metric)
        return f"{score} (95% interval {interval})"

    def _build_rows(self) -> tuple[str, Rows]:
        table, study, design = self._table, self._study, self._study.design
        rows: Rows = []
        for metric, chance in zip(self._metrics, self.chance.values(), strict=True):
            text = self._format_score(metric)
            if chance != metric.best:  # Guessing one class gives it a recall of 1.
                text += f", chance {format_number(metric.display_sign * chance)}"
            rows.append((self._format_name(metric), text))
        if self.pvalue is not None and not math.isnan(self.pvalue):
            rows.append(("p-value", f"{format_pvalue(self.pvalue)}, by permutation"))
        for index, label in enumerate([] if study.classes is None else study.classes):
            recall = table.score_metric(make_recall_metric("", index))
            text = f"recall {format_number(recall)}"
            if study.positive_index is not None:
                is_positive = index == study.positive_index
                text += " (sensitivity)" if is_positive else " (specificity)"
            rows.append((f"class {format_value(label)}", text))
        data = f"{len(study.y)} rows"
        if design.group_names is not None:
            data += f" in {len(design.group_names)} groups"
        if design.stratum_names is not None:
            count = len(design.stratum_names)
            data += f", scored within {count} {'strata' if count > 1 else 'stratum'}"
        rows.append(("data", data))
        if not self._is_cross_validated:
            return "The final model on a new cohort", rows
        metric, count = self._metrics[0], len(self.splits)
        is_pooled = table.is_pooled(metric) or metric.pooling == "centered"
        text = f"{'pooled' if is_pooled else 'averaged'} over {count} folds"
        if count <= 12 and not np.isnan(scores := self.fold_scores).all():
            text += ": " + " ".join(map(format_number, metric.display_sign * scores))
        rows.append(("scores", text))
        if len(self._refit.settings) > 1:
            choices = Counter(map(format_setting, self.best_params))
            [(setting, n)] = choices.most_common(1)
            rows.append(("most chosen", f"{setting} ({n} of {count} folds)"))
        return "Cross-validation", rows


@dataclass(repr=False, eq=False)
class PermutationTest(Report):
    """The result of :func:`permutation_test`.

    Attributes
    ----------
    score : float
        The first score on the true labels, as from :func:`evaluate`.
    null_scores : ndarray of shape (n_permutations,)
        That score on each set of permuted labels: the null distribution.
    pvalue : float
        (1 + the null scores at least as high as ``score``) / (1 + n_permutations).
    permuted : str
        How the labels moved, such as ``"between groups"`` or ``"within groups"``.
    evaluation : Evaluation
        The whole result on the true labels.
    notes : list of str
        Cautions about reading the p-value. They are printed with it.
    """

    score: float
    null_scores: np.ndarray
    pvalue: float
    permuted: str
    evaluation: Evaluation
    notes: list[str]

    def plot(self) -> "Axes":
        """Draw the null distribution, with the score on the true labels."""
        from ..draw.results import plot_null_distribution

        metric = self.evaluation._metrics[0]
        name, sign = self.evaluation._format_name(metric), metric.display_sign
        return plot_null_distribution(
            sign * self.null_scores, sign * self.score, self.pvalue, name
        )

    def _build_rows(self) -> tuple[str, Rows]:
        metric, null = self.evaluation._metrics[0], self.null_scores
        values = np.array([self.score, null.mean(), np.quantile(null, 0.95)])
        score, mean, critical = map(format_number, metric.display_sign * values)
        percentile = "95th" if metric.display_sign > 0 else "5th"
        return "Permutation test", [
            (self.evaluation._format_name(metric), score),
            ("p-value", f"{format_pvalue(self.pvalue)}, from {len(null)} permutations"),
            ("null scores", f"mean {mean}, {percentile} percentile {critical}"),
            ("labels permuted", self.permuted),
        ]


@dataclass(repr=False, eq=False)
class Audit(Report):
    """The result of :func:`audit`.

    Attributes
    ----------
    scores : dict of str to float
        The ``"honest"`` score, then those of the shortcuts and controls that apply.
    skipped : dict of str to str
        The shortcuts that do not apply, each with the reason.
    evaluation : Evaluation
        The whole honest result.
    notes : list of str
        Cautions about reading the scores. They are printed with them.
    """

    scores: dict[str, float]
    skipped: dict[str, str]
    evaluation: Evaluation
    notes: list[str]

    @property
    def score(self) -> float:
        """The honest score."""
        return self.scores["honest"]

    @property
    def optimism(self) -> dict[str, float]:
        """Each shortcut's score minus that of the same analysis done properly."""
        baselines = {REMOVED_ON_ALL_ROWS: self.scores.get(REMOVED_IN_FOLDS, np.nan)}
        return {
            name: score - baselines.get(name, self.score)
            for name, score in self.scores.items()
            if name not in ("honest", *CONTROLS)
        }

    def plot(self) -> "Axes":
        """Draw each score beside the honest one, and return the axes."""
        from ..draw.audit import plot_shortcuts

        metric = self.evaluation._metrics[0]
        name = self.evaluation._format_name(metric)
        return plot_shortcuts(self.scores, name, CONTROLS, metric.display_sign)

    def _build_rows(self) -> tuple[str, Rows]:
        metric = self.evaluation._metrics[0]
        rows: Rows = []
        sign = metric.display_sign
        changes = {k: format_number(sign * v, "+") for k, v in self.optimism.items()}
        for name, score in self.scores.items():
            rows.append((name, format_number(sign * score), changes.get(name, "")))
        rows += [(name, "n/a", reason) for name, reason in self.skipped.items()]
        name = self.evaluation._format_name(metric)
        return f"Audit: {name}, and what each shortcut adds", rows


@dataclass(repr=False, eq=False)
class Comparison(Report):
    """The result of :func:`compare`.

    Attributes
    ----------
    scoring : str
        The name of the score.
    difference : float
        The first result's score minus the other's.
    interval : (float, float)
        A 95% confidence interval for that difference.
    pvalue : float
        Two-sided, against models that are equally good.
    """

    scoring: str
    difference: float
    interval: tuple[float, float]
    pvalue: float
    _result: Evaluation

    def _build_rows(self) -> tuple[str, Rows]:
        metric = self._result._metrics[0]
        name = self._result._format_name(metric)
        return f"Comparison: {name}, the first minus the second", [
            ("difference", format_number(metric.display_sign * self.difference, "+")),
            ("95% interval", format_interval(self.interval, metric)),
            ("p-value", format_pvalue(self.pvalue)),
        ]
