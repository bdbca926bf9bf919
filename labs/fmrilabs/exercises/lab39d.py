"""Checks for the exercises of Lab 39d, on simulated block designs."""

import numpy as np

from .checking import (
    Answer,
    parse_array,
    parse_folds,
    parse_proportion,
    print_verdict,
    require_condition,
    trace_models,
)


def _make_design(rng: np.random.Generator, run_count: int) -> list[np.ndarray]:
    """Return each volume's label, run and block. A run has 4 blocks of 3 to 8."""
    categories = np.tile(["cat", "chair", "face", "shoe"], (run_count, 1))
    lengths = rng.integers(3, 9, categories.size).tolist()
    blocks = np.repeat(np.arange(categories.size), lengths)
    return [rng.permuted(categories, axis=1).ravel()[blocks], blocks // 4, blocks]


@print_verdict
def check_halves(make_folds: Answer) -> str:
    rng = np.random.default_rng(3941)
    # A split by row index can match the run boundaries of one design, but not of all.
    for run_count in (6, 7, 12):
        y, runs, _ = _make_design(rng, run_count)
        parse_folds(make_folds(y.copy(), runs.copy()), runs, "run")
    return "every volume is tested, by a model that saw nothing of its run."


@print_verdict
def check_cleaning(clean_runs: Answer) -> str:
    rng = np.random.default_rng(3942)
    runs = np.repeat(np.arange(3), [60, 80, 70])
    activity = rng.standard_normal((len(runs), 5))
    baseline, slope, gain = rng.uniform(1, 3, (3, 3, 5))[:, runs]
    X = 500 * baseline + slope * np.arange(len(runs))[:, None] + 9 * gain * activity
    cleaned = parse_array(clean_runs(X, runs.copy()), X.shape, "an array shaped like X")
    for run in range(3):
        series, prefix = cleaned[runs == run], f"in run {run}, a voxel"
        drift = np.polyfit(np.linspace(0, 1, len(series)), series, 1)[0]
        require_condition(
            np.allclose(series.mean(0), 0, atol=0.01), f"{prefix} is not centred."
        )
        # The tolerance admits a high-pass filter, which leaves a slight trend.
        require_condition(np.allclose(drift, 0, atol=0.3), f"{prefix} still drifts.")
        require_condition(
            np.allclose(series.std(0), 1, atol=0.02), f"{prefix}'s SD is not 1."
        )
        run_activity = activity[runs == run]
        correlation = np.mean(series * run_activity)
        require_condition(
            correlation > 0.8, f"{prefix} has lost its activity with its drift."
        )
    return "each run is centred, detrended and scaled on its own."


@print_verdict
def check_shuffle(shuffle_labels: Answer) -> str:
    rng = np.random.default_rng(3943)
    y, runs, blocks = _make_design(rng, 6)
    starts = np.unique(blocks, return_index=True)[1]
    sorted_starts = starts[np.lexsort((y[starts], runs[starts]))]
    draws = []
    for _ in range(40):
        shuffled = np.asarray(shuffle_labels(y.copy(), runs.copy(), rng))
        require_condition(
            shuffled.shape == y.shape, "return one label for each volume."
        )
        is_split = shuffled != shuffled[starts][blocks]
        require_condition(
            not is_split.any(),
            f"a block of run {runs[is_split.argmax()]} now holds several labels. "
            "Its volumes must stay together, and blocks differ in length.",
        )
        for run in range(6):
            require_condition(
                set(shuffled[runs == run]) == set(y[runs == run]),
                f"run {run} no longer has one block of each category.",
            )
        draws.append(shuffled[sorted_starts].reshape(6, 4))
    # For each run and draw, what its four categories became.
    permutations = np.swapaxes(draws, 0, 1)
    for run, permutation in enumerate(permutations):
        require_condition(
            len(np.unique(permutation, axis=0)) > 12,
            f"the labels of run {run} hardly change between calls. Shuffle every run.",
        )
    require_condition(
        len(np.unique(permutations, axis=0)) == 6,
        "runs get the same swap, which only renames the categories. "
        "Shuffle each run on its own.",
    )
    return "whole blocks swap labels, within each run and afresh in each."


@print_verdict
def check_region(decode: Answer) -> str:
    rng = np.random.default_rng(3944)
    blocks = np.repeat(np.arange(48), 3)
    runs, is_face = blocks // 8, blocks % 2 == 0
    y = np.where(is_face, "face", "house")

    def make_noise() -> np.ndarray:
        return 2 * rng.standard_normal((48, 200))[blocks] + rng.normal(size=(144, 200))

    def trace_training_sets(X: np.ndarray) -> set[bytes]:
        """Return the training data of each classifier that makes a prediction."""
        _, calls = trace_models(decode, X.copy(), y.copy(), runs.copy())
        require_condition(
            calls, "fit a scikit-learn model, so that the check can trace it."
        )
        # A pipeline sees all voxels, and hides what its classifier sees.
        return {
            np.asarray(call.X_train).tobytes()
            for call in [call for call in calls if call.method != "transform"] or calls
            if not hasattr(call.model, "steps")
        }

    X = make_noise()
    noise_accuracy = parse_proportion(
        decode(X.copy(), y.copy(), runs.copy()), "accuracy"
    )
    before = trace_training_sets(X)
    for run in range(6):
        after = trace_training_sets(np.where(runs[:, None] == run, make_noise(), X))
        require_condition(
            before & after,
            f"changing only run {run} changed the training data of every classifier. "
            "Test each run with voxels and a classifier from the other runs.",
        )
    require_condition(
        noise_accuracy < 0.68, f"you score {noise_accuracy:.0%} on pure noise."
    )
    X = (X + 8 * np.outer(is_face - 0.5, np.arange(200) > 170)) * (runs != 2)[:, None]
    score = parse_proportion(decode(X, y.copy(), runs.copy()), "mean accuracy")
    require_condition(
        0.8 < score < 0.98, f"with one run in six blank, you get {score:.0%}."
    )
    return "you find a real signal, and no run helps to build the model that tests it."
