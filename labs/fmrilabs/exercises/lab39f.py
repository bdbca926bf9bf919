"""Checks for the exercises of Lab 39f, on simulated trials of several people."""

import numpy as np

from .checking import (
    Answer,
    parse_array,
    parse_proportion,
    print_verdict,
    require_condition,
)


@print_verdict
def check_forced_choice(score_forced_choice: Answer) -> str:
    rng = np.random.default_rng(3961)
    person = rng.permutation(np.repeat([3, 5, 8, 9], [12, 16, 24, 60]))
    is_hot = rng.random(len(person)) < 0.5
    effect = np.where(person == 9, 3, 0.6)
    response = 10 * person + effect * is_hot + rng.standard_normal(len(person))
    accuracies = []
    for each in np.unique(person):
        hot, cool = (response[(person == each) & rows] for rows in (is_hot, ~is_hot))
        accuracies.append(np.mean(hot[:, np.newaxis] > cool))
    score = parse_proportion(score_forced_choice(response, is_hot, person), "accuracy")
    require_condition(
        abs(score - np.mean(accuracies)) < 0.005,
        f"you report {score:.2f}, but these four people have "
        f"{np.round(accuracies, 2)}. "
        "Compare each hot trial with each cool trial of the same person, and then "
        "average over people.",
    )
    return "you compare trials within each person, and weight the people equally."


@print_verdict
def check_review(analyze_pain: Answer) -> str:
    rng = np.random.default_rng(3962)
    person = rng.permutation(np.repeat(np.arange(15), 60))
    X = rng.standard_normal((900, 30))
    noise = rng.standard_normal(900)

    def run_analysis(rating: np.ndarray) -> tuple[np.ndarray, float]:
        result = analyze_pain(X.copy(), rating.copy(), person.copy())
        require_condition(
            isinstance(result, tuple | list), "return predictions and a p-value."
        )
        predicted = parse_array(result[0], (900,), "one prediction a trial")
        return predicted, parse_proportion(result[1], "p-value")

    # Ratings rise with column 0 in 10 people, and fall with it in 5.
    rating = np.where(person < 10, 3, -3) * X[:, 0] + noise
    predicted, mixed_pvalue = run_analysis(rating)
    require_condition(
        np.array_equal(predicted, run_analysis(rating)[0]),
        "two calls give different predictions. Set each random_state.",
    )
    # A small change moves only fitted weights. A large one also moves a selection.
    is_changed = person == 0
    for change, message in [
        (1e-4 * noise, "a person's own ratings train the model that predicts them."),
        (1e3 * noise, "a person's own ratings help to select their parcels or model."),
    ]:
        changed, _ = run_analysis(rating + is_changed * change)
        require_condition(np.abs(changed - predicted)[is_changed].max() < 1e-9, message)
    require_condition(
        mixed_pvalue > 0.005,
        f"the signature works in 10 people and is reversed in 5, yet p = "
        f"{mixed_pvalue:.1g}. A claim about people needs a test over people.",
    )
    offset = 3 * rng.standard_normal(15)[person]
    _, pvalue = run_analysis(X[:, 0] + noise + offset)
    require_condition(
        pvalue < 0.01, f"the signal is clear within everyone, yet p = {pvalue:.2f}."
    )
    return "no person's ratings help to predict them, and the test is over people."


@print_verdict
def check_decoder(decode_regulation: Answer) -> str:
    from .. import pain

    require_condition(
        callable(decode_regulation), "define decode_regulation in the cell above."
    )
    rng = np.random.default_rng(3963)
    person = np.repeat(np.arange(1, 25), 8)
    is_up = (np.arange(192) // 4 + rng.integers(2, size=25)[person]) % 2 == 0

    def run_decoder(*data: np.ndarray) -> np.ndarray:
        order = np.random.default_rng(0).permutation(len(data[0]))
        result = decode_regulation(*(array[order] for array in data))
        return parse_array(result, (3,), "the accuracy and its interval's two ends")

    null_scores = []
    for _ in range(4):
        run_patterns = rng.standard_normal((48, 122)).repeat(4, axis=0)
        X = run_patterns + rng.standard_normal((192, 122))
        null_scores.append(run_decoder(X, is_up, person)[0])
    require_condition(
        0.3 < np.mean(null_scores) < 0.7,
        f"you score {np.mean(null_scores):.2f} where people share no effect. "
        "Keep the test person out of every step that learns.",
    )
    # A shared effect, reversed in 6 of 24 people, beside large personal offsets.
    effect = np.where(person <= 18, -1, 1) * (is_up - 0.5)
    X = (effect + np.linspace(-2, 2, 25)[rng.permutation(25)][person])[:, np.newaxis]
    # Noise that is constant within a person cancels for any linear model.
    X = X + 0.01 * rng.standard_normal((25, 122))[person]
    accuracy, low, high = run_decoder(X, is_up, person)
    require_condition(
        np.isclose(accuracy, 0.75),
        f"you score {accuracy:.2f} where 18 of 24 people share a clear effect. "
        "Compare each person's two means of a linear response, with no threshold.",
    )
    require_condition(
        0.5 < low < 0.6 and 0.86 < high < 0.94,
        f"your interval is {low:.2f} to {high:.2f} for 18 of 24 people. "
        "Compute a 95% interval in which each person counts once.",
    )
    trials = pain.load()
    accuracy, low, high = run_decoder(
        trials.X, trials.regulation == "up", trials.person
    )
    return f"on the real data you get {accuracy:.2f}, from {low:.2f} to {high:.2f}."
