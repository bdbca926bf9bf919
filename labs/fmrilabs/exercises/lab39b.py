"""Checks for the exercises of Lab 39b."""

import numpy as np

from ..simulate.classes import patients
from .checking import (
    Answer,
    parse_folds,
    parse_indices,
    print_verdict,
    require_condition,
)
from .confound_removal import ROW_COUNT, require_removal


@print_verdict
def check_relatives(make_folds: Answer) -> str:
    rng = np.random.default_rng(391)
    family_by_participant = rng.permutation(np.repeat(np.arange(24), [1, 2, 3] * 8))
    participant = rng.permutation(np.repeat(np.arange(len(family_by_participant)), 2))
    family = family_by_participant[participant]
    parse_folds(make_folds(participant.copy(), family.copy()), family, "family")
    return "every row is tested once, by a model that saw nobody from its family."


@print_verdict
def check_buffer(training_rows: Answer) -> str:
    cases = [(60, 20, 30, 5), (45, 0, 9, 7), (50, 38, 48, 4), (30, 10, 15, 0)]
    for n, start, stop, gap in cases:
        test = np.arange(start, stop)
        train = parse_indices(training_rows(n, test.copy(), gap), n)
        case = f"with test rows {start} to {stop - 1} and a gap of {gap}"
        for row in range(n):
            distance = np.abs(test - row).min()
            error = "is in training" if row in train else "is left out for no reason"
            require_condition(
                (row in train) == (distance > gap),
                f"{case}, row {row}, at distance {distance}, {error}.",
            )
    return "the buffer is on both sides, and no wider than it need be."


@print_verdict
def check_residuals(prepare: Answer) -> str:
    age = np.random.default_rng(392).uniform(20, 80, ROW_COUNT)
    effect = np.outer(age, [0.2, -0.4, 0.1, 0.4]) + np.array([10, -6, 16, 4])
    require_removal(prepare, age, effect, "age")
    return "age is gone from both sides, and nothing was learned from the test rows."


@print_verdict
def check_copies(balanced_folds: Answer) -> str:
    _, y = patients(np.random.default_rng(393), 80, 1, prevalence=0.25)
    folds = parse_folds(balanced_folds(y.copy()), np.arange(len(y)), "row")
    for number, (train, _) in enumerate(folds, start=1):
        class_fraction = y[train].mean()
        require_condition(
            abs(class_fraction - 0.5) < 0.05,
            f"class 1 is {class_fraction:.0%} of training set {number}, "
            "and should be half.",
        )
    return "the training sets are balanced, and none holds a copy of a test row."
