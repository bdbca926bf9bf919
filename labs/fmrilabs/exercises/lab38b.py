"""Checks for the exercises of Lab 38b."""

from numbers import Integral

import numpy as np

from .checking import (
    Answer,
    parse_array,
    print_verdict,
    require_condition,
    trace_models,
)


@print_verdict
def check_fair_test(fit_and_test: Answer) -> str:
    rng = np.random.default_rng(3801)
    train, test, validation = rng.standard_normal((3, 80, 50))
    weights = np.where(np.arange(50) < 3, 0.2, 0)
    noise = rng.standard_normal((3, 80))

    def score_validation_set(outcomes: np.ndarray, test_sign: int = 1) -> float:
        y_train, y_test, y_validation = outcomes
        result = fit_and_test(train, y_train, test, test_sign * y_test)
        require_condition(
            isinstance(result, tuple | list)
            and len(result) == 2
            and hasattr(result[0], "predict"),
            "return two things: the fitted model, and its R² on the test set.",
        )
        model, reported = result
        errors = test_sign * y_test - model.predict(test)
        # R² may be taken against the mean of either set.
        baselines = [
            test_sign * y_test - m for m in (test_sign * y_test.mean(), y_train.mean())
        ]
        require_condition(
            any(np.isclose(reported, 1 - errors @ errors / (b @ b)) for b in baselines),
            "the score that you return is not your model's R² on the test set.",
        )
        return (
            1
            - np.mean((y_validation - model.predict(validation)) ** 2)
            / y_validation.var()
        )

    low_noise_y = np.array([train, test, validation]) @ weights + 0.05 * noise
    low_noise_score = score_validation_set(low_noise_y)
    require_condition(
        low_noise_score > 0.8,
        f"on a clear signal your model reaches an R² of only {low_noise_score:.2f}. "
        "Its penalty is too strong for these data: tune it.",
    )
    reversed_score = score_validation_set(low_noise_y, test_sign=-1)
    require_condition(
        reversed_score > 0.8,
        "your model depends on the test outcomes. When they alone were reversed, "
        f"its R² on new data fell from {low_noise_score:.2f} to {reversed_score:.2f}.",
    )
    require_condition(
        score_validation_set(3 * noise) > -0.5,
        "on pure noise your model overfits. Choose the penalty on rows that "
        "the fit has not seen: the training error always prefers the weakest.",
    )
    return "the penalty suits the data, and the test outcomes play no part in it."


@print_verdict
def check_selection(selection_frequency: Answer) -> str:
    rng = np.random.default_rng(3802)
    X = rng.standard_normal((80, 60))
    y = 2 * X[:, 0] - 2 * X[:, 1] + rng.standard_normal(80)
    frequencies = parse_array(
        selection_frequency(X, y, 0.15), (60,), "one share a voxel"
    )
    require_condition(
        frequencies.min() >= 0 and frequencies.max() <= 1,
        "give each voxel a share of the resamples, from 0 to 1.",
    )
    require_condition(
        frequencies[0] > 0.9,
        f"voxel 0 has a strong effect, but a share of {frequencies[0]:.2f}. "
        "Does each image keep its own outcome?",
    )
    require_condition(
        frequencies[1] > 0.9,
        f"voxel 1 has a strong negative effect, but a share of {frequencies[1]:.2f}.",
    )
    require_condition(
        np.mean((frequencies > 0) & (frequencies < 1)) > 0.15,
        "nearly every voxel is kept always or never, so all your fits see "
        "the same participants. Resample them: a new order is not a new sample.",
    )
    require_condition(
        frequencies[2:].mean() < 0.6,
        "voxels with no effect are kept most of the time. Use the given alpha.",
    )
    return "the two real voxels are kept nearly always, and the others come and go."


@print_verdict
def check_components(choose_components: Answer) -> str:
    rng = np.random.default_rng(3803)
    subjects = rng.permutation(np.repeat(np.arange(45), 3))

    def call_answer(sizes: np.ndarray, noise: float) -> int:
        """The choice when y is the sum of the first components, of these sizes."""
        subject_features = rng.standard_normal((45, 50))
        y = subject_features[:, : len(sizes)].sum(axis=1) + noise * rng.standard_normal(
            45
        )
        subject_features[:, : len(sizes)] *= sizes
        X = subject_features[subjects] + 0.05 * rng.standard_normal((len(subjects), 50))
        # The outcome varies between scans, so it cannot serve as a group id.
        y = y[subjects] + 0.01 * rng.standard_normal(len(subjects))
        chosen, calls = trace_models(choose_components, X, y, subjects)
        require_condition(isinstance(chosen, Integral), "return one whole number.")
        # Components average zero over the very rows that they were learned from.
        inputs = [call.X_train for call in calls if hasattr(call.model, "coef_")]
        require_condition(
            all(np.allclose(np.mean(scores, axis=0), 0) for scores in inputs),
            "the components must be learned from each fold's training rows alone. "
            "Keep the PCA inside the pipeline.",
        )
        return chosen

    # A cross-validated choice is noisy, so take the minimum of three trials.
    low_rank_count = 50
    for _ in range(3):
        low_rank_count = min(
            low_rank_count, chosen := call_answer(np.array([20, 15]), noise=1.5)
        )
        require_condition(
            chosen < 20,
            f"you chose {chosen} components where 2 carry all the signal. The rest "
            "help only to recognize a subject, so subjects must be on both sides of "
            "your folds. Their scans need not be in adjacent rows.",
        )
    high_rank_count = call_answer(np.linspace(20, 10, 9), noise=0.1)
    require_condition(
        high_rank_count >= 9,
        f"you chose {high_rank_count} components where 9 carry signal.",
    )
    require_condition(
        low_rank_count < high_rank_count,
        f"you chose {low_rank_count} components where 2 carry the signal, and "
        f"{high_rank_count} where 9 do. Let folds of whole subjects decide.",
    )
    return "your choice follows the signal, and gains nothing from knowing a subject."


@print_verdict
def check_pattern(forward_pattern: Answer) -> str:
    rng = np.random.default_rng(3804)
    signal, artefact = 3 * rng.standard_normal((2, 500))
    X = np.column_stack([signal + artefact, artefact, rng.standard_normal(500)])
    weights = np.array([2.0, -2.0, 0.0])
    expected = np.polyfit(X @ weights, X, 1)[0]

    def compute_pattern(rows: np.ndarray) -> np.ndarray:
        return parse_array(
            forward_pattern(rows, weights.copy()), (3,), "one value a voxel"
        )

    centred = compute_pattern(X - X.mean(axis=0))
    require_condition(
        abs(centred[1]) < 0.2 * abs(centred[0]),
        "voxel 1 only cancels noise, but it is large in your pattern.",
    )
    require_condition(
        np.allclose(centred, expected),
        f"voxel 0 should have {expected[0]:.4f}, not {centred[0]:.4f}. Divide by the "
        "variance of the predictions, with the same ddof as the covariance.",
    )
    require_condition(
        np.allclose(compute_pattern(X + np.array([90, 70, 80])), expected),
        "your pattern changes with the voxels' baselines. Subtract their means.",
    )
    return "the voxel that only cancels noise has dropped out of the pattern."
