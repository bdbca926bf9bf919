"""Put scores into words. Each verdict is decided by the numbers as they are printed."""

import math
from collections.abc import Iterable

from ..validation import Evaluation
from .study import Study

ALPHA = 0.05
MAE = "neg_mean_absolute_error"
SCORE_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "AUC",
    "r2": "R²",
    "r": "Pearson's r",
    MAE: "mean absolute error",
}


def get_score_name(scoring: str) -> str:
    return SCORE_NAMES.get(scoring, scoring.removeprefix("neg_").replace("_", " "))


def capitalize_text(text: str) -> str:
    return text[:1].upper() + text[1:]


def join_words(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_score(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−")


def format_amount(value: float, scale: float) -> str:
    """Format a measurement with the decimals that give ``scale`` three digits."""
    if math.isnan(value):
        return "n/a"
    magnitude = math.floor(math.log10(scale)) if 0 < scale < math.inf else 0
    return f"{value:z,.{max(0, 2 - magnitude)}f}".replace("-", "−")


def format_pvalue(pvalue: float) -> str:
    if pvalue < 0.001:
        return "p < 0.001"
    # Rounding must not move p across the threshold.
    is_borderline = pvalue > ALPHA >= round(pvalue, 3)
    return f"p = {pvalue:.{5 if is_borderline else 3}f}"


def format_value(value: float, scoring: str, scale: float | None = None) -> str:
    """An error is shown as a positive amount, and any other score with 3 decimals."""
    if scoring.startswith("neg_"):
        return format_amount(-value, abs(value if scale is None else scale))
    return "not defined" if math.isnan(value) else format_score(value)


def format_limits(
    limits: tuple[float, float], scoring: str, scale: float | None = None
) -> str:
    if not all(map(math.isfinite, limits)):
        return "unbounded"
    low, high = limits[::-1] if scoring.startswith("neg_") else limits
    is_extreme = scoring == "r2" and low < -10 < high
    start = "< −10" if is_extreme else format_value(low, scoring, scale)
    return f"{start} to {format_value(high, scoring, scale)}"


def format_estimate(result: Evaluation, scoring: str = "") -> str:
    scoring = scoring or result.scoring
    limits = format_limits(result.intervals[scoring], scoring, result.scores[scoring])
    return f"{format_value(result.scores[scoring], scoring)} (95% CI {limits})"


def exceeds_chance(value: float, result: Evaluation) -> bool:
    return round(value, 3) > round(result.chance[result.scoring], 3)


def format_sample(study: Study) -> str:
    adjective = "" if study.files else "simulated "
    people = format_count(
        study.person_count, f"{adjective}person", f"{adjective}people"
    )
    return (
        f"{len(study.X):,} scans of {people}"
        if study.X.index.has_duplicates
        else people
    )


def write_verdict(result: Evaluation, pvalue: float, permutation_count: int) -> str:
    """Say what the score, its interval and the permutation test show together."""
    low, high = result.interval
    is_above = exceeds_chance(low, result)
    if math.isnan(pvalue) or 1 / (permutation_count + 1) > ALPHA:
        position = "lies above chance" if is_above else "does not rule out chance"
        # The result's notes say why a p-value is NaN.
        reason = "" if math.isnan(pvalue) else " Too few permutations ran for a test."
        return f"The interval {position}.{reason}"
    test = f"one-sided {format_pvalue(pvalue)}, {permutation_count:,} permutations"
    if pvalue > ALPHA:
        start = f"This is not significantly better than with permuted outcomes ({test})"
        if is_above:
            return f"{start}, but its interval lies above chance. This is inconclusive."
        if exceeds_chance(high, result):
            limit = format_value(high, result.scoring)
            return (
                f"{start}. We found no evidence of prediction, but cannot rule out a "
                f"score as high as {limit}."
            )
        return f"{start}, and its whole interval lies at or below chance."
    if is_above:
        return f"This is above chance, and better than with permuted outcomes ({test})."
    if exceeds_chance(result.score, result):
        return (
            f"This is better than with permuted outcomes ({test}), but the interval "
            "includes chance, so the predictions may have little or no accuracy."
        )
    return (
        "The predictions were therefore no more accurate than a guess that ignores the "
        f"features. Permuted outcomes scored worse still ({test}), which indicates an "
        "association, but not a usable prediction."
    )
