"""The simulations of Lab 39a's lessons that are too long for the tests.

A false lesson raises `AssertionError`.
"""

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from fmrilabs import evaluate
from fmrilabs.simulate.repeats import repeat
from fmrilabs.simulate.searches import search_scores
from lessons.test_39a import (
    GRID,
    SEED,
    assert_random_folds_mask_task_effect,
    load_tuning,
)
from monte_carlo import assert_mean_above, assert_mean_is


def assert_only_non_nested_score_is_optimistic():
    tuning = load_tuning()

    def run_study(rng):
        X, y = tuning.simulate_signal(rng, 40)
        new = tuning.simulate_signal(rng, 500)
        cv = StratifiedKFold(5)
        result = evaluate(
            SVC(), X, y, param_grid=GRID, cv=cv, inner_cv=cv, scoring="accuracy"
        )
        # The nested score estimates a model tuned on four fifths of the rows.
        subset = X[:32], y[:32]
        scores = search_scores(SVC(), GRID, *subset, cv, "accuracy")
        C, gamma = np.unravel_index(scores.argmax(), (4, 4))
        smaller_model = SVC(C=GRID["C"][C], gamma=GRID["gamma"][gamma]).fit(*subset)
        return {
            "non-nested": result.search_scores.max() - result.final_model.score(*new),
            "nested": result.score - smaller_model.score(*new),
        }

    errors = repeat(run_study, 120, SEED)
    assert_mean_above(errors["non-nested"], 0)
    assert_mean_is(errors["nested"], 0)


def assert_unequal_classes_inflate_only_unbalanced_accuracy():
    tuning = load_tuning()

    def run_study(rng):
        X, y = tuning.simulate_coin_flips(rng)
        balanced = evaluate(SVC(), X, y, param_grid=GRID, inner_cv=3).score
        return tuning.estimate_both_ways(X, y) | {"balanced accuracy": balanced}

    scores = repeat(run_study, 100, SEED)
    assert_mean_above(scores["nested"], 0.5)
    # Selection explains about half of the excess.
    assert_mean_is(scores["nested"] - 0.5 - (scores["non-nested"] - 0.5) / 2, 0)
    assert_mean_is(scores["balanced accuracy"], 0.5)


if __name__ == "__main__":
    assert_unequal_classes_inflate_only_unbalanced_accuracy()
    assert_only_non_nested_score_is_optimistic()
    assert_random_folds_mask_task_effect(SVC(kernel="linear"), 0, study_count=16)
    print("Lab 39a: the long simulations agree with the lab")
