"""Write the Results: the score, the sites, the confounds and the audit."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import draw
from ..validation import Audit, Comparison, Evaluation, PermutationTest
from .report import Section, Table
from .study import Study
from .wording import (
    ALPHA,
    MAE,
    capitalize_text,
    exceeds_chance,
    format_count,
    format_estimate,
    format_limits,
    format_pvalue,
    format_sample,
    format_score,
    format_value,
    get_score_name,
    join_words,
    write_verdict,
)

SHORTCUTS = {
    "in-sample": "Scoring the model on its own training rows",
    "ignoring groups": "Folds of single rows, ignoring people and families",
    "preprocessing on all rows": "Filling and scaling with all rows",
    "tuning without nesting": "Tuning without nesting",
    "confounds removed in each fold": "No shortcut, confounds removed",
    "confounds removed on all rows": "Removing the confounds with all rows",
    "confounds removed from shuffled features": (
        "Control: shuffled features, confounds removed"
    ),
}


def label_score(study: Study, scoring: str) -> str:
    is_within = "site" in study.names and not scoring.startswith("neg_")
    return ("within-site " if is_within else "") + get_score_name(scoring)


def add_scores(
    section: Section, study: Study, result: Evaluation, lead: str, verdict: str
) -> None:
    """Add a paragraph and a table of every score. ``lead`` starts the paragraph."""
    first, chance, outcome = result.scoring, result.chance, study.y.name
    sentences = [
        f"{lead}, {label_score(study, first)} was {format_estimate(result)}, where "
        f"chance is {format_value(chance[first], first)}.",
        verdict,
    ]
    labels = {name: capitalize_text(label_score(study, name)) for name in result.scores}
    positive = study.get_positive_class()
    if {"sensitivity", "specificity"} <= labels.keys():
        [negative] = set(study.y) - {positive}
        labels["sensitivity"] += f" ({outcome} = {positive})"
        labels["specificity"] += f" ({outcome} = {negative})"
        sentences.append(
            f"With {outcome} = {positive} as the positive class, sensitivity was "
            f"{format_estimate(result, 'sensitivity')} and specificity "
            f"{format_estimate(result, 'specificity')}."
        )
    for name in ("roc_auc", "r"):
        if name in labels and name != first:
            sentences.append(f"{labels[name]} was {format_estimate(result, name)}.")
    is_ordered = "r" in labels and round(result.intervals["r"][0], 3) > 0
    if is_ordered and not exceeds_chance(result.interval[0], result):
        sentences.append(
            "So the predictions correlate with the outcome, even though R², which also "
            "penalizes a wrong scale, does not show them to be accurate."
        )
    if MAE in labels:
        labels[MAE] += f", in units of {outcome}"
        baseline = "each site's median" if "site" in study.names else "the median"
        sentences.append(
            f"The mean absolute error was {format_estimate(result, MAE)} in units of "
            f"{outcome}, against {format_value(chance[MAE], MAE)} for always "
            f"predicting {baseline}."
        )
        if "site" in study.names and result.scores[MAE] < chance[MAE]:
            sentences.append(
                "So the model's error was the larger. Unlike the within-site scores, "
                "it includes any offset of a whole site's predictions."
            )
    section.add_paragraph(*sentences)
    secondary = result.scores.keys() - {first}
    notes = [note for note in result.notes if note.split()[0] not in secondary]
    if len(result.table) > len(study.X):
        notes = [note.replace(", made", " (over all repeats), made") for note in notes]
    section.add_paragraph(*map(_reword_note, notes))
    rows = [["Score", "Estimate", "95% CI", "Chance"]]
    for name, score in result.scores.items():
        # A guess can reach any sensitivity, at the cost of specificity.
        has_chance = name not in ("sensitivity", "specificity")
        limits = format_limits(result.intervals[name], name, score)
        baseline = format_value(chance[name], name) if has_chance else ""
        rows.append([labels[name], format_value(score, name), limits, baseline])
    section.blocks.append(
        Table(f"Prediction of {outcome} in {format_sample(study)}.", rows)
    )


def _reword_note(note: str) -> str:
    note = re.sub(r"^\w+(?= leaves out)", lambda name: get_score_name(name[0]), note)
    note = note.replace("too few groups", "too few people or families")
    return capitalize_text(note.replace("stratum", "site").replace("strata", "sites"))


def _reword_axes(axes: Any) -> Any:
    for ax in np.ravel(axes):
        ax.set_xlabel(ax.get_xlabel().replace("stratum", "site").replace("r2", "R²"))
    return axes


def describe_score(study: Study, result: Evaluation, test: PermutationTest) -> Section:
    section = Section("Prediction")
    source = f" (data: {join_words(study.files)})" if study.files else ""
    unit = "sites" if study.holds_out_sites else "people"
    lead = (
        f"We predicted {study.y.name} from {format_count(study.X.shape[1], 'feature')}"
        f"{source}. In held-out {unit if study.files else f'simulated {unit}'}"
    )
    verdict = write_verdict(result, test.pvalue, len(test.null_scores))
    add_scores(section, study, result, lead, verdict)
    section.add_paragraph(*(n for n in test.notes if n not in test.evaluation.notes))
    caption = f"Held-out predictions of {study.y.name} against its true values."
    if study.is_number:
        caption += " Each row has a point for each repeat."
    else:
        caption += " Counts are averaged over repeats."
    if "site" in study.names and study.is_number:
        caption += " Both axes are centred within each site and fold."
    elif "site" in study.names:
        caption += (
            " They pool the sites, so they can differ from the within-site scores."
        )
    section.add_figure(_reword_axes(result.plot()), caption)
    caption = "The score with the true outcomes, and with permuted outcomes."
    section.add_figure(_reword_axes(test.plot()), caption)
    return section


def describe_sites(
    study: Study,
    result: Evaluation,
    per_site: Evaluation,
    across: Evaluation | None,
    audit: Audit,
) -> Section:
    """``per_site`` has the folds of ``result``, and groups that lie inside sites."""
    section, scoring = Section("Sites"), result.scoring
    site, name = study.table[study.names["site"]], get_score_name(scoring)
    sentences = [f"Within sites, {name} was {format_estimate(result)}."]
    if across:
        sentences.append(
            f"Across sites it was {format_estimate(across)}, but that score also "
            "depends on differences between sites."
        )
    if "site alone" in audit.scores:
        alone = format_value(audit.scores["site alone"], scoring)
        folds = "" if across else " in folds that split each site"
        sentences.append(f"Scored across sites{folds}, the site alone gave {alone}.")
    section.add_paragraph(*sentences)

    by_site = per_site.by(site, intervals=True).astype(float)
    estimates = by_site[["n", scoring, f"{scoring} low", f"{scoring} high"]].copy()
    estimates.columns = pd.Index(["n", "score", "low", "high"])
    for label, each in {"Within sites": result, "Across sites": across}.items():
        if each:
            estimates.loc[label] = [len(site), each.score, *each.interval]
    # A site with a narrow range of outcomes has a very low R², whatever its r.
    others = [other for other in ("r", MAE, "roc_auc") if other in result.scores]
    headings = [capitalize_text(get_score_name(other)) for other in others]
    rows = [[str(site.name), "n", capitalize_text(name), "95% CI", *headings]]
    for label, size, score, low, high in estimates.itertuples():
        limits = "" if math.isnan(score) else format_limits((low, high), scoring)
        rows.append([label, f"{size:,.0f}", format_value(score, scoring), limits])
        for other in others:
            is_site = label in by_site.index
            rows[-1].append(
                format_value(by_site[other][label], other) if is_site else ""
            )
    caption = f"{capitalize_text(name)} at each site"
    section.blocks.append(Table(f"{caption}.", rows))
    caption += ", with 95% intervals. The dashed line marks chance."
    if scoring == "r2":
        caption += " An arrow marks a score or an interval that goes below −1."
    section.add_figure(_plot_forest(estimates, site.nunique(), result), caption)
    return section


def _plot_forest(estimates: pd.DataFrame, site_count: int, result: Evaluation) -> Axes:
    name = get_score_name(result.scoring)
    title = f"Within sites, {name} is {format_value(result.score, result.scoring)}"
    ax = draw.panels(title, height=1.4 + 0.28 * len(estimates))
    floor = -1  # An R² has no lower bound, and one site would compress the axis.
    for index, (_, _, score, low, high) in enumerate(estimates.itertuples()):
        if not math.isnan(score):
            color = draw.NEUTRAL if index < site_count else draw.RIGHT
            ax.hlines(index, max(low, floor), max(high, floor), color=color)
            if score >= floor:
                ax.plot(score, index, "o", color=color)
            if low < floor:
                ax.plot(floor, index, "<", color=color)
    chance = result.chance[result.scoring]
    ax.axvline(chance, color=draw.TRUTH, linestyle="--", linewidth=1)
    ax.set_yticks(range(len(estimates)), estimates.index, parse_math=False)
    ax.set(xlabel=name, ylim=(len(estimates) - 0.5, -0.5))
    return ax


def describe_confounds(
    study: Study,
    result: Evaluation,
    alone: Evaluation,
    comparison: Comparison,
    adjusted: Evaluation,
) -> Section:
    section, name = Section("Confounds"), label_score(study, result.scoring)
    direction = "better" if comparison.difference > 0 else "worse"
    relation = f"scored significantly {direction} than"
    if comparison.pvalue > ALPHA:
        relation = "did not differ significantly from"
    conclusion = "so we cannot show that they predict beyond the confounds"
    if exceeds_chance(adjusted.interval[0], adjusted):
        conclusion = (
            "which is above chance, though confounds that are measured with error or "
            "act nonlinearly may still contribute"
        )
    elif not exceeds_chance(result.interval[0], result):
        conclusion = "which, like the unadjusted score, is not clearly above chance"
    limits = format_limits(comparison.interval, "")
    section.add_paragraph(
        f"From the confounds alone ({join_words(study.confounds)}), {name} was "
        f"{format_estimate(alone)}.",
        f"The features {relation} the confounds alone (difference "
        f"{format_score(comparison.difference)}, 95% CI {limits}, two-sided "
        f"{format_pvalue(comparison.pvalue)}).",
        "With the confounds regressed out in each fold, the features gave "
        f"{format_estimate(adjusted)}, {conclusion}.",
    )
    rows = [["Predictors", capitalize_text(name), "95% CI"]]
    labels = "Features", "Confounds alone", "Features, confounds removed"
    for label, each in zip(labels, (result, alone, adjusted), strict=True):
        limits = format_limits(each.interval, each.scoring)
        rows.append([label, format_value(each.score, each.scoring), limits])
    section.blocks.append(Table("The features against the confounds.", rows))
    return section


def describe_audit(study: Study, audit: Audit) -> Section:
    scoring = audit.evaluation.scoring
    rows = [["Analysis", capitalize_text(label_score(study, scoring))]]
    for line, label in {"honest": "No shortcut", **SHORTCUTS}.items():
        if line in audit.scores:
            rows.append([label, format_value(audit.scores[line], scoring)])
    caption = (
        "What invalid shortcuts would have scored, beside the valid analysis, with one "
        "repeat of the folds. These are not results."
    )
    return Section("Audit", [Table(caption, rows)])


def list_predictions(study: Study, result: Evaluation) -> pd.DataFrame:
    """Return each row's held-out prediction in each repeat, by person and visit."""
    table = result.table.rename(columns={"stratum": "site"}).round({"decision": 4})
    rows = table.pop("row")
    table.insert(0, "person", study.X.index[rows])
    if study.visits.ne("").any():
        table.insert(1, "visit", study.visits.to_numpy()[rows])
    return table
