"""Report the features that a linear model uses: weights, patterns and stability."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .. import draw
from ..validation import Evaluation
from .files import Download
from .report import Section, Table
from .study import Study
from .wording import exceeds_chance, format_amount, format_score

MAIN_FEATURE_COUNT = 10


def _get_weights(model: Any, study: Study) -> pd.DataFrame:
    """Return a row for each feature, and a column for what each output rises with."""
    last = model[-1]
    weights = np.atleast_2d(last.coef_)
    if study.is_number:
        targets = [f"higher {study.y.name}"]
    elif positive := study.get_positive_class():
        weights = weights if positive == last.classes_[1] else -weights
        targets = [f"{study.y.name} = {positive}"]
    elif hasattr(last, "support_"):  # An SVM fits each pair of classes.
        targets = [f"{a} rather than {b}" for a, b in combinations(last.classes_, 2)]
    else:
        targets = [f"{study.y.name} = {label}" for label in last.classes_]
    return pd.DataFrame(weights.T, model[:-1].get_feature_names_out(), targets)


def list_weights(study: Study, result: Evaluation) -> pd.DataFrame | None:
    """Return every feature's weight, pattern and stability, or None if not linear."""
    model = result.final_model
    if not hasattr(model[-1], "coef_"):
        return None
    weights = _get_weights(model, study)
    fold_weights, tested_count = [], 0
    for (train, test), setting in zip(result.splits, result.best_params, strict=True):
        fold_model = clone(model).set_params(**setting)
        fold_model.fit(study.X.iloc[train], study.y.iloc[train])
        fold_weights.append(
            _get_weights(fold_model, study).reindex(weights.index, fill_value=0)
        )
        if (tested_count := tested_count + len(test)) >= len(study.X):
            break  # The first repeat is complete.

    # Haufe et al. (2014): each feature's covariance with the standardized output.
    features = pd.DataFrame(np.asarray(model[:-1].transform(study.X)))
    site = study.get_role("site")
    sites = np.zeros(len(features)) if site is None else site.to_numpy()
    centered = (features - features.groupby(sites).transform("mean")).to_numpy()
    tables = []
    for target, weight in weights.items():
        output = centered @ weight.to_numpy()
        folds = np.array([each[target] for each in fold_weights])
        columns = {
            "feature": weights.index,
            "direction": target,
            "weight": weight.to_numpy(),
            "pattern": output @ centered / len(output) / (output.std() or 1),
            "lowest_fold_weight": folds.min(axis=0),
            "highest_fold_weight": folds.max(axis=0),
            "folds_with_same_sign": (folds * weight.to_numpy() > 0).sum(axis=0),
            "folds": len(folds),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values(
        "pattern", key=lambda pattern: -pattern.abs().round(9), kind="stable"
    )


def describe_weights(
    study: Study, result: Evaluation, weights: pd.DataFrame | None
) -> Section:
    section = Section("Main features")
    if weights is None:
        section.add_paragraph(
            "The model is not linear, so its features have no weights."
        )
        return section
    main = weights.head(MAIN_FEATURE_COUNT)
    targets = weights["direction"].unique()
    labels = main["feature"]
    if len(targets) > 1:
        labels = labels + " (" + main["direction"] + ")"
    section.add_paragraph(
        f"The largest activation pattern was that of {labels.iloc[0]} "
        f"({format_score(main['pattern'].iloc[0])}).",
        "A pattern shows which features vary with the model's output, whereas a weight "
        "may also cancel noise. Neither is a significance test.",
        "Both ignore the confounds." if study.confounds.shape[1] else "",
        ""
        if exceeds_chance(result.interval[0], result)
        else "The score is not clearly above chance, so this ranking may be noise.",
    )
    scale = main["weight"].abs().max()
    rows = [["Feature", "Pattern", "Weight", "Range over folds", "Same sign"]]
    for label, row in zip(labels, main.itertuples(), strict=True):
        weight, low, high = (
            format_amount(value, scale)
            for value in (row.weight, row.lowest_fold_weight, row.highest_fold_weight)
        )
        agreement = f"{row.folds_with_same_sign} of {row.folds}"
        rows.append(
            [label, format_score(row.pattern), weight, f"{low} to {high}", agreement]
        )
    direction = targets[0] if len(targets) == 1 else "the class in brackets"
    caption = (
        f"The features with the largest patterns. Positive values point to {direction}."
    )
    section.blocks.append(Table(caption, rows))

    axes = draw.panels(
        f"The {len(main)} features with the largest activation patterns",
        columns=2,
        height=1.4 + 0.28 * len(main),
        sharey=True,
    )
    positions = np.arange(len(main))
    ranges = main["lowest_fold_weight"], main["highest_fold_weight"]
    axes[0].barh(positions, main["pattern"], color=draw.RIGHT)
    axes[1].hlines(positions, *ranges, color=draw.NEUTRAL)
    axes[1].plot(main["weight"], positions, "o", color=draw.RIGHT)
    for ax, label in zip(axes, ("activation pattern", "weight"), strict=True):
        ax.axvline(0, color=draw.TRUTH, linewidth=1)
        ax.set(xlabel=label, ylim=(len(main) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=4)
    axes[0].set_yticks(positions, labels, parse_math=False)
    section.add_figure(axes, f"{caption} Lines span the weights of the folds' models.")
    section.blocks.append(Download(weights, "feature-weights.csv"))
    return section
