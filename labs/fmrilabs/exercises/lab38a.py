"""Checks for the exercises of Lab 38a."""

from numbers import Integral

import numpy as np

from ..simulate.features import noise_study
from .checking import (
    Answer,
    ModelCall,
    parse_array,
    parse_proportion,
    print_verdict,
    require_condition,
    trace_models,
)


@print_verdict
def check_choose_degree(choose_degree: Answer) -> str:
    """The degree must be low for a linear function, and high for a sinusoid."""
    rng = np.random.default_rng(381)

    def call_answer(frequency: float, noise: float) -> int:
        x = 4 * rng.random(60)
        y = np.sin(frequency * x) + noise * rng.standard_normal(60)
        degree = choose_degree(x, y)
        require_condition(
            isinstance(degree, Integral) and 1 <= int(degree) <= 12,
            f"return one whole number from 1 to 12, not {degree}.",
        )
        return int(degree)

    # A cross-validated choice is noisy, so only the second lowest must be low.
    line_degrees = sorted(call_answer(0.02, noise=0.2) for _ in range(7))
    require_condition(
        line_degrees[1] <= 4,
        f"on seven nearly straight lines you chose degrees {line_degrees}, which fit "
        "the noise. Take the lowest error on points that the fit has not seen.",
    )
    # With no noise to overfit, the highest degrees always predict a wave best.
    wave_degrees = sorted(call_answer(3, noise=0) for _ in range(7))
    require_condition(
        wave_degrees[0] >= 9,
        f"on seven clean waves you chose degrees {wave_degrees}, and some underfit. "
        "Let the squared error of the predictions of y decide.",
    )
    return "you chose low degrees for lines, and higher ones for waves."


@print_verdict
def check_split_error(split_error: Answer) -> str:
    """Both parts must match those of refits whose bias and spread we set."""
    rng = np.random.default_rng(382)
    truth = np.linspace(-2, 2, 30)
    offset, refit_sd = 0.5 * np.cos(2 * truth), np.linspace(0.2, 1, 30)
    predictions = truth + offset + refit_sd * rng.standard_normal((2000, 30))
    expected = "two numbers, bias² and variance, each averaged over the points"
    parts = parse_array(split_error(predictions, truth), (2,), expected)
    # The tolerance admits either ddof, and a correction for the number of refits.
    require_condition(
        np.isclose(parts[0], np.mean(offset**2), rtol=0.05),
        f"your bias² is {parts[0]:.2f}, and these refits have "
        f"{np.mean(offset**2):.2f}. Average the refits, subtract the truth, and "
        "square the gap at each point before you average over the points.",
    )
    require_condition(
        np.isclose(parts[1], np.mean(refit_sd**2), rtol=0.05),
        f"your variance is {parts[1]:.2f}, and these refits have "
        f"{np.mean(refit_sd**2):.2f}. Take the variance across refits at each point.",
    )
    return "your bias² and variance are those of the refits."


@print_verdict
def check_decode(decode: Answer) -> str:
    """Chance on noise, high on a real effect, and no fit that depends on test rows."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import StratifiedKFold

    rng = np.random.default_rng(384)
    folds = StratifiedKFold(4, shuffle=True, random_state=384)

    class Classifier(RidgeClassifier):
        """A subclass has no fast path in `evaluate`, so every fit is traced."""

    def run_decoder(effect: float) -> float:
        X, y = noise_study(rng, 40, 1000)
        X[:, rng.permutation(1000)[:100]] += effect / 2 * y[:, None]
        return parse_proportion(decode(Classifier(), X, y, folds), "accuracy")

    noise_accuracy = np.mean([run_decoder(0) for _ in range(16)])
    require_condition(
        noise_accuracy < 0.6,
        f"on pure noise you report {noise_accuracy:.0%}, where chance is 50%. The test "
        "rows' labels still help to choose the voxels or to fit the model.",
    )
    signal_accuracy = run_decoder(1.5)
    require_condition(
        signal_accuracy > 0.75,
        f"on a strong real effect you report only {signal_accuracy:.0%}. The analysis "
        "must still find a signal that is there.",
    )

    # A mild leak is smaller than the noise of a score. But without leakage, changing
    # a fold's test rows cannot change the training data of that fold's classifier.
    X, y = noise_study(rng, 40, 1000)
    train, test = next(folds.split(X, y))

    def trace_outer_models() -> tuple[float, dict[tuple[float, bytes], ModelCall]]:
        reported, calls = trace_models(decode, Classifier(), X.copy(), y, folds)
        return reported, {
            (call.model.alpha, np.round(call.X_train, 6).tobytes()): call
            for call in calls
            if isinstance(call.model, Classifier) and len(call.X_train) == len(train)
        }

    reported, before = trace_outer_models()
    require_condition(
        before, "use the classifier and the folds that your function is given."
    )
    X[test] = 10 * rng.standard_normal((len(test), 1000))
    unchanged = before.keys() & trace_outer_models()[1].keys()
    require_condition(
        unchanged,
        "when only the test rows of fold 1 changed, so did the data that its "
        "classifier was trained on. Some step still learns from all the rows, or you "
        "are not using the folds that you are given.",
    )
    require_condition(
        len(unchanged) == 1,
        "you try several models on fold 1, so its test rows can help to choose "
        "among them. Fix one set of rules, or choose within the training rows.",
    )
    fold_scores = [
        call.model.score(call.X_test, y[rows])
        for call, (_, rows) in zip(before.values(), folds.split(X, y), strict=False)
    ]
    expected = np.mean(fold_scores)
    require_condition(
        np.isclose(reported, expected), "return the mean over all the folds."
    )
    return (
        f"you report {noise_accuracy:.0%} on noise and {signal_accuracy:.0%} on a real "
        "effect, and the test rows do not change the training data."
    )


@print_verdict
def check_clinic_precision(clinic_precision: Answer) -> str:
    """The precision must be the clinic's, whatever the study's share of patients."""
    rng = np.random.default_rng(385)
    is_patient = rng.random(20_000) < 0.4
    scores = 2 * is_patient + rng.standard_normal(20_000)
    for threshold, base_rate in [(1.5, 0.05), (0.5, 0.3)]:
        true_positive_fraction = base_rate * np.mean(scores[is_patient] > threshold)
        false_positive_fraction = (1 - base_rate) * np.mean(
            scores[~is_patient] > threshold
        )
        expected = true_positive_fraction / (
            true_positive_fraction + false_positive_fraction
        )
        answer = clinic_precision(is_patient, scores, threshold, base_rate)
        precision = parse_proportion(answer, "precision")
        require_condition(
            abs(precision - expected) < 0.02,
            f"at a base rate of {base_rate:.0%} you report {precision:.2f}. "
            f"But of 1,000 people, {1000 * true_positive_fraction:.0f} patients and "
            f"{1000 * false_positive_fraction:.0f} controls would be flagged: "
            f"{expected:.2f}.",
        )
    return "your precision follows the clinic's base rate, not the study's."
