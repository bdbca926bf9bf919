"""Whole studies as two tables, each with one source of bias, named by ``trap``."""

import numpy as np
import pandas as pd

from . import classes, leaks, subjects

TRAPS = "repeat visits", "families", "site", "motion", "duplicated rows", "imbalance"
ROWS, FEATURES = 200, 200


def tables(rng: np.random.Generator, trap: str, signal: bool) -> list[pd.DataFrame]:
    """Return the participants and their features. All traps have the same columns."""
    X, y = classes.patients(rng, ROWS, FEATURES, 0.15 if trap == "imbalance" else 0.5)
    person = family = np.arange(ROWS)
    site = np.argsort(np.argsort(y, kind="stable")) % 4  # Stratified by y.
    motion = rng.standard_normal(ROWS)
    if trap == "repeat visits":
        X, person = subjects.repeated_images(rng, ROWS // 3, 3, FEATURES, 1)
        y, family, site, motion = y[person], person, site[person], motion[person]
    elif trap == "families":
        X, liability, family = leaks.twins(rng, ROWS // 2, FEATURES, 0.9)
        y, site = (liability > 0).astype(int), site[family]
    elif trap == "site":
        X, y, site = leaks.sites(rng, ROWS // 4, FEATURES, 0.25, 0.3)
    elif trap == "motion":
        X, y, motion = leaks.confounded(rng, ROWS, FEATURES, 0.7)
    pattern = rng.choice([-1, 1], FEATURES) / np.sqrt(FEATURES)
    # Fewer people, or a confound to remove, make a signal harder to find.
    effect = 3.5 if trap in ("repeat visits", "motion") else 2.5
    X = X + signal * effect * np.outer(y, pattern)
    if trap == "duplicated rows":  # Scans entered again, under new ids.
        rows = np.append(np.arange(130), rng.choice(130, ROWS - 130, replace=False))
        X, y, site, motion = X[rows], y[rows], site[rows], motion[rows]

    ids = [f"sub-{number:03}" for number in rng.permutation(ROWS)[person] + 1]
    columns = {
        "participant_id": ids,
        "family": [f"fam-{number:03}" for number in rng.permutation(ROWS)[family] + 1],
        "site": rng.permutation(list("ABCD"))[site],
        "motion": (0.25 + 0.05 * motion).round(3),
        "diagnosis": np.where(y, "patient", "control"),
    }
    participants = pd.DataFrame(columns).drop_duplicates().sort_values("participant_id")
    scans = pd.DataFrame(X.round(3), pd.Index(ids, name="scan_of")).add_prefix("roi_")
    return [participants, scans.sample(frac=1, random_state=rng).reset_index()]
