"""Lab 39f's lessons hold at other penalties, folds and shuffles of the real data."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from book import load_definitions, read_solutions
from monte_carlo import assert_mean_above, assert_mean_below

LAB = load_definitions("39f")
trials, X, rating, person = (LAB[name] for name in ["trials", "X", "rating", "person"])
average_by_person, correlate = LAB["average_by_person"], LAB["correlate"]
correlate_within_people = LAB["correlate_within_people"]
ALPHAS = [10, 30, 300, 1000]


def predict_held_out_trials(alpha, outcome=rating, trial_seed=None):
    model = make_pipeline(StandardScaler(), Ridge(alpha))
    if trial_seed is None:
        return cross_val_predict(
            model, X, outcome, cv=LeaveOneGroupOut(), groups=person
        )
    folds = KFold(10, shuffle=True, random_state=trial_seed)
    return cross_val_predict(model, X, outcome, cv=folds)


def correlate_person_means(first, second):
    return correlate(average_by_person(first), average_by_person(second))


def average_by_level(values):
    masks = [trials.level == level for level in range(1, 6)]
    return np.column_stack([average_by_person(values, rows) for rows in masks])


@pytest.fixture(scope="module")
def responses():
    return {alpha: predict_held_out_trials(alpha) for alpha in ALPHAS}


@pytest.mark.parametrize("alpha", ALPHAS)
def test_prediction_generalizes_only_within_person(alpha, responses):
    leaky, response = predict_held_out_trials(alpha, trial_seed=alpha), responses[alpha]
    assert correlate(leaky, rating) > correlate(response, rating) + 0.1
    assert correlate_person_means(leaky, rating) > 0.25
    assert correlate_person_means(response, rating) < 0
    assert_mean_above(correlate_within_people(response, rating), 0.1)


def test_between_person_r_falls_as_alpha_rises(responses):
    between = [correlate_person_means(responses[alpha], rating) for alpha in ALPHAS]
    assert (np.diff(between) < 0).all()


def test_split_trials_predict_shuffled_person_means():
    rng, means = np.random.default_rng(1), average_by_person(rating)
    correlations = []
    for seed in range(20):
        outcome = rating + (rng.permutation(means) - means)[person - 1]
        predicted = predict_held_out_trials(30, outcome, trial_seed=seed)
        correlations.append(correlate_person_means(predicted, outcome))
    assert_mean_above(correlations, 0.45)


def test_between_person_r_is_negative_on_average_without_signal():
    # Ridge is linear in the outcome, so one fit a fold serves all the shuffles.
    rng, means = np.random.default_rng(2), average_by_person(rating)
    shifts = np.column_stack([rng.permutation(means) - means for _ in range(400)])
    outcomes = rating[:, np.newaxis] + shifts[person - 1]
    predicted = predict_held_out_trials(30, outcomes)
    correlations = list(
        map(correlate_person_means, predicted.T, outcomes.T, strict=True)
    )
    assert_mean_below(correlations, 0)
    assert np.percentile(correlations, 25) < -0.12 < np.percentile(correlations, 75)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_trial_averaging_and_forced_choice_increase_score(alpha, responses):
    table = average_by_level(responses[alpha])
    averaged = list(map(correlate, table, average_by_level(rating), strict=True))
    assert_mean_above(averaged - correlate_within_people(responses[alpha], rating), 0)
    forced_choice = np.mean(table[:, [4]] > table[:, :4], axis=0)
    auc = roc_auc_score(np.tile([0, 1], 33), table[:, [0, 4]].ravel())
    assert forced_choice[0] > auc + 0.05
    assert forced_choice[0] > forced_choice[3] + 0.2
    assert (np.diff(forced_choice) <= 0).all()


def test_regulation_interval_contains_zero_and_the_expected_effect():
    lab = load_definitions("39f", "regulation-effects", "regulation-interval")
    assert lab["lower"] < 0 < lab["expected"] < lab["upper"]
    assert_mean_above(lab["effects"]["rating"], 0)


def test_pattern_peaks_in_the_insula_and_is_more_stable_than_the_weights():
    lab = load_definitions("39f", "maps-settings", "maps-fit", "maps-figure")
    agreement = lab["agreement"]
    assert_mean_above(
        np.subtract(agreement["forward pattern"], agreement["weights"]), 0
    )
    # MIST's parcels, counted from 1.
    anterior_insula, dorsal_cingulate, visual = {89, 91, 108}, 52, range(110, 123)
    descending = 1 + np.argsort(-lab["maps"]["forward pattern"])
    assert set(descending[:3]) == anterior_insula
    assert dorsal_cingulate in descending[:5]
    assert descending[-1] in visual
    assert correlate(lab["maps"]["forward pattern"], np.polyfit(rating, X, 1)[0]) > 0.99


def test_signature_correlates_with_ratings_after_motion_regression():
    scores = load_definitions("39f", "maps-settings", "maps-fit", "maps-motion")[
        "scores"
    ]
    assert_mean_above(scores["signature, motion removed"], 0.1)


def test_solution_decodes_regulation_with_75_percent_accuracy():
    namespace = {"np": np}
    exec(read_solutions("39f")["decoder"][0], namespace)
    is_up = trials.regulation == "up"
    accuracy, low, _ = namespace["decode_regulation"](X, is_up, person)
    assert accuracy == pytest.approx(0.75, abs=0.05)
    assert low > 0.5
    # The order of the two instructions is balanced, so time cannot explain this.
    assert is_up[trials.run == 3].mean() == pytest.approx(0.5, abs=0.02)
