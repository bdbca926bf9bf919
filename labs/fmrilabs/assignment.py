"""Write a capstone: ``python -m fmrilabs.assignment FOLDER --students 30 --seed N``."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .confounds import ConfoundRegressor
from .simulate import studies
from .validation import evaluate
from .worksheet.study import Study

# The worksheet's fields that prevent every leak. None of them is a default.
SOLUTION = {
    "outcome": "group",
    "outcome_is": "auto",
    "features": "region_*",
    "person": "subject",
    "person_in_features": "",
    "visit": "scan",
    "family": "household",
    "site": "scanner",
    "confounds": "mean_fd",
    "positive_class": "patient",
}
COLUMN_NAMES = {
    "scan_of": "subject",
    "family": "household",
    "site": "scanner",
    "motion": "mean_fd",
    "diagnosis": "group",
}


def simulate_tables(
    rng: np.random.Generator, trap: str, signal: bool
) -> list[pd.DataFrame]:
    """Return a participants table and a features table, each with a row for each scan.

    Two columns invite a wrong field: ``scan`` is an id, but not a person's, and
    ``symptom_score`` is a consequence of the diagnosis, not a confound.
    """
    people, scans = studies.tables(rng, trap, signal)
    is_patient = people["diagnosis"] == "patient"
    people["symptom_score"] = (
        10 + 8 * is_patient + rng.normal(0, 2, len(people))
    ).round()
    ids = pd.DataFrame({"scan": [f"scan-{n + 1:03}" for n in range(len(scans))]})
    scans = ids.join(scans.rename(columns=lambda name: name.replace("roi", "region")))
    people = people.rename(columns={"participant_id": "scan_of"})
    people = scans[["scan", "scan_of"]].merge(people).sort_values(["scan_of", "scan"])
    return [table.rename(columns=COLUMN_NAMES) for table in (people, scans)]


def compute_answers(people: pd.DataFrame, scans: pd.DataFrame) -> dict[str, float]:
    """Accuracy on random folds, and the worksheet's score with ``SOLUTION``."""
    table = people.merge(scans)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    ridge, regions = RidgeClassifier(studies.FEATURES), table.filter(like="region_")
    naive = cross_val_score(ridge, regions, table["group"], cv=folds).mean()

    study = Study([people, scans], SOLUTION)
    ridge = RidgeClassifier(studies.FEATURES, fit_intercept=False)
    model = make_pipeline(ConfoundRegressor(0), StandardScaler(), ridge)
    X = np.column_stack([study.confounds, study.X])
    result = evaluate(model, X, study.y, repeats=10, **study.get_design())
    low, high = result.interval
    return {
        "naive": naive,
        "honest": result.score,
        "honest_from": low,
        "honest_to": high,
    }


def write_capstone(output_directory: Path, student_count: int, seed: int) -> None:
    """Every 12 students get each trap with and without a signal, in random order."""
    (handouts := output_directory / "students").mkdir(parents=True)
    kinds = [(trap, signal) for trap in studies.TRAPS for signal in (False, True)]
    rng, key = np.random.default_rng(seed), []
    for index in range(student_count):
        if index % len(kinds) == 0:
            rng.shuffle(kinds)
        name, (trap, signal) = f"study-{index + 1:02}", kinds[index % len(kinds)]
        people, scans = simulate_tables(rng, trap, signal)
        people.to_csv(handouts / f"{name}-participants.csv", index=False)
        scans.to_csv(handouts / f"{name}-features.csv", index=False)
        truth = {"study": name, "trap": trap, "signal": signal}
        key.append(truth | compute_answers(people, scans))
    key_path = output_directory / "key.csv"
    pd.DataFrame(key).round(3).to_csv(key_path, index=False, mode="x")


def main() -> None:
    parser = argparse.ArgumentParser("python -m fmrilabs.assignment", None, __doc__)
    parser.add_argument("folder", type=Path, help="a new or empty output directory")
    parser.add_argument("--students", type=int, default=30, help="from 1 to 1000")
    parser.add_argument("--seed", type=int, required=True, help="a long, secret number")
    arguments = parser.parse_args()
    if not 1 <= arguments.students <= 1000 or arguments.seed < 0:
        parser.error("--students must be from 1 to 1000, and --seed 0 or more")
    if any((directory := arguments.folder.expanduser()).glob("*")):
        parser.error(f"{directory} is not empty, and nothing is overwritten")
    try:
        write_capstone(directory, arguments.students, arguments.seed)
    except OSError as error:
        parser.exit(1, f"Cannot write to {directory}: {error.strerror}.\n")
    handouts, key_path = directory / "students", directory / "key.csv"
    print(f"Hand out the files in {handouts}. Keep {key_path}.")


if __name__ == "__main__":
    main()
