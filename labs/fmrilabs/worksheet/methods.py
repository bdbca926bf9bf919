"""Write the title, the Methods and the references from the objects that were run."""

import platform
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ..validation import Evaluation, PermutationTest
from ..validation.intervals import MAX_REPLICATES
from .report import Section, Table
from .study import Study
from .wording import format_count, format_sample, get_score_name, join_words

# The text for each step of a pipeline, which is formatted with its parameters.
STEP_DESCRIPTIONS = {
    "SimpleImputer": "{strategy} imputation of missing values",
    "StandardScaler": "standardization of each feature",
    "Ridge": "ridge regression (penalty {alpha})",
    "RidgeClassifier": "a ridge classifier (penalty {alpha})",
    "LogisticRegression": "L2-penalized logistic regression",
    "SVC": "a support vector machine with a {kernel} kernel (C = {C})",
}
# By the citation in the text.
REFERENCES = {
    "Bates et al., 2024": "Bates S, Hastie T, Tibshirani R (2024). Cross-validation: "
    "what does it estimate and how well does it do it? Journal of the American "
    "Statistical Association 119, 1434–1445.",
    "Haufe et al., 2014": "Haufe S, Meinecke F, Görgen K, Dähne S, Haynes J-D, "
    "Blankertz B, Bießmann F (2014). On the interpretation of weight vectors of linear "
    "models in multivariate neuroimaging. NeuroImage 87, 96–110.",
    "Korn and Graubard, 1998": "Korn EL, Graubard BI (1998). Confidence intervals for "
    "proportions with small expected number of positive counts estimated from survey "
    "data. Survey Methodology 24, 193–201.",
    "Kott, 2001": "Kott PS (2001). The delete-a-group jackknife. Journal of Official "
    "Statistics 17, 521–526.",
    "Mantel and Haenszel, 1959": "Mantel N, Haenszel W (1959). Statistical aspects of "
    "the analysis of data from retrospective studies of disease. Journal of the "
    "National Cancer Institute 22, 719–748.",
    "Pedregosa et al., 2011": "Pedregosa F, Varoquaux G, Gramfort A, et al. (2011). "
    "Scikit-learn: machine learning in Python. Journal of Machine Learning Research "
    "12, 2825–2830.",
    "Snoek et al., 2019": "Snoek L, Miletić S, Scholte HS (2019). How to control for "
    "confounds in decoding analyses of neuroimaging data. NeuroImage 184, 741–760.",
    "Winkler et al., 2015": "Winkler AM, Webster MA, Vidaurre D, Nichols TE, Smith SM "
    "(2015). Multi-level block permutation. NeuroImage 123, 253–268.",
}
LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
    "fmrilabs": "fmrilabs",
}


def _format_setting(value: Any) -> str:
    return f"{value:,.6g}" if isinstance(value, float | int) else str(value)


def _write_data(study: Study) -> list[str]:
    outcome = str(study.y.name)
    if not study.is_number:
        outcome += f" ({join_words(sorted(set(study.y)))})"
    source = f", read from {join_words(study.files)}" if study.files else ""
    sentences = [
        f"We predicted {outcome} from {format_count(study.X.shape[1], 'feature')} in "
        f"{format_sample(study)}{source}."
    ]
    if expression := study.fields["row_filter"].strip():
        sentences.append(f"Only rows that met the condition “{expression}” were used.")
    if constant := study.unused.get("constant"):
        sentences.append(
            f"We removed {format_count(len(constant), 'constant feature')}."
        )
    return sentences


def _write_model(pipeline: Any, grid: Mapping[str, Any]) -> list[str]:
    steps = []
    for name, step in pipeline.steps:
        kind = type(step).__name__
        settings = {k: _format_setting(v) for k, v in step.get_params().items()}
        settings |= {k: "tuned" for k in settings if f"{name}__{k}" in grid}
        fallback = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", kind)
        text = STEP_DESCRIPTIONS.get(kind, f"scikit-learn's {fallback}").format_map(
            settings
        )
        if not getattr(step, "fit_intercept", True):
            text += " with no intercept"
        if settings.get("class_weight") == "balanced":
            text += " with balanced class weights"
        steps.append(text)
    sentences = [
        f"The model's steps were {join_words(steps)}.",
        "Every step was fitted on the training rows of each fold alone.",
    ]
    for name, values in grid.items():
        setting = name.split("__")[-1].replace("alpha", "the penalty")
        listed = "; ".join(map(_format_setting, values))
        sentences.append(f"Nested cross-validation chose {setting} from: {listed}.")
    return sentences


def _write_validation(
    study: Study, options: Mapping[str, Any], result: Evaluation, test: PermutationTest
) -> list[str]:
    repeats, family = options["repeats"], study.names.get("family")
    fold_count, name = len(result.splits) // repeats, get_score_name(result.scoring)
    groups = "sites" if study.holds_out_sites else "groups" if family else "people"
    repetition = f", repeated {repeats} times with new folds" if repeats > 1 else ""
    unit = f"group with the same {family}" if family else "person"
    sentences = [
        f"We used {fold_count}-fold cross-validation{repetition}. All rows of a "
        f"{'site' if study.holds_out_sites else unit} stayed in one fold."
    ]
    site = study.names.get("site")
    if not study.holds_out_sites:
        if not study.is_number:
            sentences.append("Folds were stratified by class.")
        if site:
            sentences.append(
                f"Each site was spread over as many folds as could each take four of "
                f"its {groups}, so a site of under eight was held out whole."
            )
    sentences.append(f"The primary score was {name}.")
    if site:
        pooling = (
            "Outcomes and predictions were centred in each such cell before R² was "
            "computed; errors were not centred."
            if study.is_number
            else "These cells were pooled with Mantel–Haenszel weights (Mantel and "
            "Haenszel, 1959)."
        )
        sentences.append(
            f"Scores compared only rows of the same site (column {site}) and fold, so "
            f"that knowing the site earned no credit. {pooling}"
        )
        if study.is_number and study.X.index.has_duplicates:
            sentences.append("R² compared only rows of different people.")
    elif study.is_number:
        sentences.append("R² and errors pooled the folds, and r was their mean.")
    else:
        sentences.append("Scores were averaged over the folds.")
    scales = (
        "on a logarithmic scale for 1 − R² and for errors, and on Fisher's z for r"
        if study.is_number
        else "as Wilson intervals on the effective sample size (Korn and Graubard, "
        "1998)"
    )
    scheme = test.permuted.replace("groups", groups).replace("stratum", "site")
    if study.holds_out_sites:
        scheme, groups = "within each site", "sites, or for one site over its people"
    if options["groups"].nunique() > MAX_REPLICATES:
        groups = f"{MAX_REPLICATES} random bundles of {groups}"
    if study.is_number and site and not study.holds_out_sites:
        groups += ", counting a site that was held out whole as one group for errors"
    return [
        *sentences,
        "The 95% confidence intervals (CI) describe the folds' models. They came from "
        f"a delete-a-group jackknife over {groups} (Kott, 2001), whose variance was "
        "doubled because training sets overlap (Bates et al., 2024), and were "
        f"computed {scales}.",
        f"For the p-value, we permuted the outcome {len(test.null_scores):,} times "
        f"({scheme}; Winkler et al., 2015), and repeated all fitting each time.",
    ]


def describe_methods(
    study: Study,
    pipeline: Any,
    options: Mapping[str, Any],
    result: Evaluation,
    test: PermutationTest,
    cohort: Study | None,
) -> Section:
    section = Section("Methods")
    section.add_paragraph(
        *_write_data(study), *_write_model(pipeline, options["param_grid"] or {})
    )
    section.add_paragraph(*_write_validation(study, options, result, test))
    sentences = []
    if study.confounds.shape[1]:
        baseline = "ridge regression" if study.is_number else "logistic regression"
        confounds = [
            name if values.dtype == float else f"{name} as categories"
            for name, values in study.confounds.items()
        ]
        sentences.append(
            f"We compared the model with a {baseline} on the confounds alone "
            f"({join_words(confounds)}), on the same folds, by a paired "
            "jackknife. We also regressed the confounds out of every feature, with a "
            "linear fit on the training rows of each fold (Snoek et al., 2019). The "
            "primary score is not adjusted for them."
        )
    if hasattr(result.final_model[-1], "coef_"):
        within = " within sites" if "site" in study.names else ""
        sentences.append(
            "Weights came from the model fitted on all rows, and their stability from "
            "the folds of the first repeat. A feature's activation pattern is its "
            f"covariance{within}, after preprocessing, with the model's standardized "
            "output (Haufe et al., 2014)."
        )
    if cohort:
        sentences.append(
            "The model fitted on all rows was frozen and applied to a new cohort of "
            f"{format_sample(cohort)}, with features matched by name. There the "
            "variance was not doubled, and only that cohort's outcomes were permuted."
        )
    section.add_paragraph(*sentences, f"The random seed was {options['random_state']}.")
    versions = [f"{k} {import_module(v).__version__}" for k, v in LIBRARIES.items()]
    section.appendix.append(
        f"We used Python {platform.python_version()} with scikit-learn "
        f"{import_module('sklearn').__version__} (Pedregosa et al., 2011), "
        f"{join_words(versions)}."
    )
    return section


def describe_sources(study: Study, methods: Section) -> Section:
    """List the works that the Methods cite, and the fields that reproduce the run."""
    text = " ".join(map(str, [*methods.blocks, *methods.appendix]))
    cited = [entry for citation, entry in REFERENCES.items() if citation in text]
    rows = [
        [name, value] for name, value in sorted(study.fields.items()) if value.strip()
    ]
    table = Table("The worksheet's fields.", [["Field", "Value"], *rows])
    return Section("References and settings", [*cited, table])
