"""Describe who is in a study, who was left out, and its most extreme values."""

import numpy as np
import pandas as pd

from .fields import abbreviate_list
from .files import Download
from .report import Section, Table
from .study import Study
from .wording import (
    capitalize_text,
    format_amount,
    format_count,
    format_sample,
    join_words,
)

EXTREME_VALUE_COUNT = 8
MAX_LEVEL_COUNT = 8


def write_exclusions(study: Study) -> str:
    counts = [
        f"{format_count(len(ids), 'record')} with {reason}"
        for reason, ids in study.dropped.items()
    ]
    return f"We left out {join_words(counts)}." if counts else "No record was left out."


def describe_sample(study: Study, title: str = "Participants") -> Section:
    section = Section(title)
    site, family = study.get_role("site"), study.get_role("family")
    sentence = f"The analysis included {format_sample(study)}"
    if site is not None:
        sentence += f" from {format_count(site.nunique(), 'site')}"
    if family is not None and not study.holds_out_sites:
        sentence += f", in {family.nunique():,} groups by {family.name}"
    missing = study.X.isna().to_numpy()
    section.add_paragraph(
        f"{sentence}.",
        write_exclusions(study),
        f"Missing feature values: {missing.sum():,}, in "
        f"{format_count(missing.any(axis=1).sum(), 'row')}."
        if missing.any()
        else "No feature value was missing.",
        *study.notes,
    )
    if study.dropped:
        rows = [
            [
                capitalize_text(reason),
                f"{len(ids):,}",
                abbreviate_list(dict.fromkeys(ids), 10),
            ]
            for reason, ids in study.dropped.items()
        ]
        section.blocks.append(
            Table("Records left out.", [["Reason", "n", "Ids"], *rows])
        )
        if any(len(ids) > 10 for ids in study.dropped.values()):
            pairs = [
                (id, reason) for reason, ids in study.dropped.items() for id in ids
            ]
            table = pd.DataFrame(pairs, columns=["id", "reason"])
            section.blocks.append(Download(table, "left-out.csv"))

    variables = pd.concat([study.y, study.demographics], axis=1)
    legend = "Values are mean (SD) or n (%)"
    legend += ", over scans." if study.X.index.has_duplicates else "."
    if study.is_number:
        rows, by_class = _summarize_variables(variables, None), ""
    else:
        rows, by_class = (
            _summarize_variables(study.demographics, study.y),
            f", by {study.y.name}",
        )
    columns = [list(column) for column in zip(*rows, strict=True)]
    section.blocks.append(Table(f"The sample{by_class}. {legend}", columns))
    if site is not None and site.nunique() > 1:
        rows = _summarize_variables(variables, site, omits_first_level=True)
        section.blocks.append(Table(f"The sample, by {site.name}. {legend}", rows))
    return section


def _summarize_variables(
    variables: pd.DataFrame, by: pd.Series | None, omits_first_level: bool = False
) -> list[list[str]]:
    """Return a header, a row for each value of ``by``, and a row for all."""
    masks = {} if by is None else {k: (by == k).to_numpy() for k in sorted(set(by))}
    subsets = [*masks.values(), np.ones(len(variables), bool)]
    columns = {"" if by is None else str(by.name): [*masks, "All"]}
    columns["People"] = [f"{variables.index[mask].nunique():,}" for mask in subsets]
    if variables.index.has_duplicates:
        columns["Scans"] = [f"{mask.sum():,}" for mask in subsets]
    for name, values in variables.items():
        levels = sorted(set(values.dropna()))
        if values.dtype == float and len(levels) > 2:
            scale = values.std()
            columns[str(name)] = [
                f"{format_amount(values[mask].mean(), scale)} "
                f"({format_amount(values[mask].std(), scale)})"
                for mask in subsets
            ]
        elif len(levels) <= MAX_LEVEL_COUNT:
            # Of two levels, the second is enough in a table that is wide already.
            for level in levels[omits_first_level and len(levels) == 2 :]:
                label = f"{level:g}" if values.dtype == float else level
                matches = [(values[mask] == level).to_numpy() for mask in subsets]
                columns[f"{name} = {label}"] = [
                    f"{match.sum():,} ({match.mean():.0%})" for match in matches
                ]
        if values.isna().any():
            columns[f"{name} missing"] = [
                f"{values[m].isna().sum():,}" for m in subsets
            ]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def describe_values(study: Study) -> Section:
    """List the features, and the values that lie farthest from their column's mean."""
    section, X = Section("Check of the data"), study.X
    section.add_paragraph(
        f"{format_count(X.shape[1], 'feature')}: {abbreviate_list(X)}."
    )
    for reason, names in study.unused.items():
        if names:
            listed = abbreviate_list(names)
            section.add_paragraph(f"Not used as features ({reason}): {listed}.")
    others = pd.concat([study.y, study.confounds], axis=1).select_dtypes(float)
    names = [*others, *X]
    values = np.hstack([others.to_numpy(float), X.to_numpy()])
    means, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    z_scores = (values - means) / np.where(deviations, deviations, 1)
    distances = np.nan_to_num(abs(z_scores))
    # One value a column, so that one faulty column cannot fill the list.
    outlier_rows, largest = distances.argmax(axis=0), distances.max(axis=0)
    rows = [["Id", "Column", "Value", "Column mean (SD)", "SDs away"]]
    for column in np.argsort(-largest.round(9), kind="stable")[:EXTREME_VALUE_COUNT]:
        row, scale = outlier_rows[column], deviations[column]
        is_equal = values[:, column] == values[row, column]
        value, mean, deviation = (
            format_amount(x, scale) for x in (values[row, column], means[column], scale)
        )
        ids = X.index[row]
        if is_equal.sum() > 1:
            ids += f" and {is_equal.sum() - 1} more"
        distance = f"{largest[column]:.1f}"
        rows.append([ids, names[column], value, f"{mean} ({deviation})", distance])
    caption = "The most extreme values, at most one for each column. All were kept."
    section.blocks.append(Table(caption, rows))
    return section
