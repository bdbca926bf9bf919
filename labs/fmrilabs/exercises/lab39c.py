"""Checks for the exercises of Lab 39c."""

import numpy as np

from .checking import Answer, parse_array, print_verdict, require_condition


@print_verdict
def check_margin(participants_needed: Answer) -> str:
    for accuracy, expected in (0.7, 0.04), (0.6, 0.08), (0.85, 0.02):
        n = parse_array(participants_needed(accuracy, expected), (), "a sample size")
        require_condition(n >= 1 and n % 1 == 0, f"a study cannot have {n:g} people.")
        actual = 1.96 * np.sqrt(accuracy * (1 - accuracy) / n)
        direction = "few" if actual > expected else "many"
        require_condition(
            0.95 < actual / expected < 1.0001,
            f"at an accuracy of {accuracy}, {n:g} people give a half-width of "
            f"{actual:.4f}, not {expected}: too {direction}.",
        )
    return "studies of those sizes reach the half-widths that were asked for."


@print_verdict
def check_interval(accuracy_interval: Answer) -> str:
    rng = np.random.default_rng(395)
    subject = rng.permutation(np.repeat(np.arange(30), 40))
    for concentration in 2, 10:
        z_scores = []
        # A bootstrap is noisy, so its endpoints are averaged over studies.
        for _ in range(20):
            true_accuracies = rng.beta(2 * concentration, concentration, 30)
            correct = rng.random(len(subject)) < true_accuracies[subject]
            scores = np.bincount(subject, correct) / 40
            result = accuracy_interval(correct, subject.copy())
            endpoints = parse_array(result, (2,), "two numbers, low and high")
            z_scores.append(
                (endpoints - scores.mean()) / scores.std(ddof=1) * np.sqrt(30)
            )
        low, high = np.mean(z_scores, axis=0)
        summary = (
            f"it runs from {low:+.1f} to {high:+.1f} standard errors of the people's "
            "mean accuracy. A 95% interval runs from about -2 to +2"
        )
        require_condition(high - low > 3.6, f"{summary}: yours covers too little.")
        require_condition(high - low < 4.4, f"{summary}: yours covers too much.")
        # An interval for a proportion need not be exactly symmetric about the mean.
        require_condition(abs(low + high) < 0.6, f"{summary}: yours is off centre.")
    return "it reaches about two standard errors each way, with people as the unit."


@print_verdict
def check_shuffle(shuffle_labels: Answer) -> str:
    rng = np.random.default_rng(396)
    ids = np.arange(101, 125, 2)
    subject = rng.permutation(np.repeat(ids, rng.integers(2, 7, len(ids)).tolist()))
    y = np.isin(subject, ids[:5]).astype(int)
    draws = []
    for _ in range(100):
        result = shuffle_labels(y.copy(), subject.copy(), rng)
        shuffled = parse_array(result, y.shape, "one label for each image")
        label_sets = [set(shuffled[subject == person]) for person in ids]
        for person, labels in zip(ids, label_sets, strict=True):
            require_condition(
                len(labels) == 1, f"subject {person} now has two different labels."
            )
        draws.append([labels.pop() for labels in label_sets])
        require_condition(
            sorted(draws[-1]) == [0] * 7 + [1] * 5,
            f"5 people had label 1, and now {draws[-1].count(1)} do.",
        )
    require_condition(
        len(np.unique(draws, axis=0)) > 80 and np.ptp(draws, axis=0).all(),
        "the same labels keep coming back. Shuffle among all the people, using rng.",
    )
    return "each person keeps one label, and the labels move between people."


@print_verdict
def check_winner(compare_models: Answer) -> str:
    from scipy import stats

    rng = np.random.default_rng(397)
    for n_folds, n_train, n_test, gain in (50, 80, 20, 0.025), (5, 180, 45, -0.09):
        old = rng.uniform(0.55, 0.85, n_folds)
        new = old + rng.normal(gain, 0.05, n_folds)
        result = compare_models(new.copy(), old.copy(), n_train, n_test)
        pvalue = float(parse_array(result, (), "one p-value"))
        inflation = 1 + n_folds * n_test / n_train
        t = stats.ttest_rel(new, old).statistic / np.sqrt(inflation)
        expected = 2 * stats.t.sf(abs(t), n_folds - 1)
        require_condition(
            not np.isclose(2 * pvalue, expected, rtol=0.1),
            "that p-value is one-sided, but either model might have won.",
        )
        hint = "Allow for the overlap of the training sets."
        if pvalue > expected / 2:
            hint = "Check the variance, the ratio of sizes and each use of J."
        require_condition(
            np.isclose(pvalue, expected, rtol=0.01),
            f"on {n_folds} folds you give p = {pvalue:.3f}, and the corrected test "
            f"gives {expected:.3f}. {hint}",
        )
    return "your p-values are paired, two-sided, and allow for the overlap."
