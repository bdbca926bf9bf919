"""Tell repeat visits from mistyped ids, long tables and copied scans."""

import re

import numpy as np
import pandas as pd

from ..validation.inputs.duplicates import is_duplicate
from .fields import FieldError, abbreviate_list
from .matching import get_name

VISIT_NAME = re.compile(r"(visit|ses|session|run|wave|time_?point)(_?id)?", re.I)


def check_repeats(
    keys: pd.DataFrame, table: pd.DataFrame, others: list[pd.DataFrame], visit: str
) -> None:
    """Raise unless the repeated ids among ``keys`` are visits.

    ``keys`` holds the used rows of ``table``, and ``visit`` is the field's value.
    """
    is_repeat = keys.duplicated(["person", "visit"])
    if not is_repeat.any():
        return
    ids = keys["id"][is_repeat].unique()
    problem = f"{get_name(table)} has repeated ids: {abbreviate_list(ids, 6)}."
    if visit in table or keys["visit"].ne("").any():
        raise FieldError("visit", f"{problem} They repeat within one visit.")
    if visit:
        remedy = f"It has no column {visit!r}: give that column one name in all files."
        raise FieldError("visit", f"{problem} {remedy}")

    used = table.iloc[keys.index, ~table.columns.duplicated()].set_axis(keys.index)
    for name in filter(VISIT_NAME.fullmatch, used.columns):
        is_key = not used[[name]].assign(_person=keys["person"]).duplicated().any()
        if is_key and not any(name in other for other in others):
            return
    # A column of few values that differ within a person holds visits or regions.
    level_limit = min(2 * keys["person"].value_counts().max(), len(keys) // 2)
    for name in used.columns[used.nunique() <= level_limit]:
        if used[name].groupby(keys["person"]).nunique().gt(1).mean() > 0.5:
            raise FieldError(
                "visit",
                f"{problem} If {name!r} holds visits, name it here. If it holds "
                "regions, reshape the table to a row for each scan and a column for "
                "each region.",
            )
    if len(ids) <= keys["person"].nunique() / 2 or len(others) > 1:
        raise FieldError(
            "visit",
            f"{problem} Correct any that is mistyped, and leave a placeholder out with "
            "row_filter. If they are repeat visits, name the visit column here, or the "
            "id column if there is none.",
        )


def find_copies(
    X: pd.DataFrame, outcome: pd.Series, keys: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks of rows whose features equal another's, beyond chance.

    The first marks the later copies, and the second copies whose records disagree: in
    outcome or, for one person and visit (``keys``), in any other used column.
    """
    values = X.to_numpy()
    codes = pd.factorize(np.array([hash(row.tobytes()) for row in values]))[0]
    _, distinct, counts = np.unique(codes, return_index=True, return_counts=True)
    is_copy, is_conflict = np.zeros((2, len(X)), bool)
    for code in np.flatnonzero(counts > 1):
        rows = np.flatnonzero(codes == code)
        outcomes_differ = outcome.iloc[rows].nunique() > 1
        # As in evaluate: a match in under five columns counts only if y matches too.
        if outcomes_differ and X.shape[1] < 5:
            continue
        if is_duplicate(values, int(rows[0]), distinct):
            if outcomes_differ or keys.iloc[rows].duplicated().any():
                is_conflict[rows] = True
            else:
                is_copy[rows[1:]] = True
    return is_copy, is_conflict
