"""What Lab 39d teaches holds over many shuffles, with the lab's own code."""

import numpy as np
import pytest

from book import execute_cells, load_definitions, read_lab
from fmrilabs import permutation_test
from monte_carlo import assert_mean_above, assert_mean_below, assert_mean_is


def run_cells(name, *cells):
    return load_definitions("39d", *(f"{name}-{cell}" for cell in ("settings", *cells)))


@pytest.fixture(scope="module")
def leak_lab():
    return run_cells("leak", "folds", "one-fold", "scoring", "seed", "shuffling")


@pytest.mark.parametrize("voxel", [0, 155, 529])
def test_title_names_block_with_highest_mean(voxel):
    lab = run_cells("slice", "raw") | {"voxel": voxel}
    ax = execute_cells(
        [c for c in read_lab("39d").cells if c.id == "slice-cleaned"], lab
    )["ax"]
    heights = [bar.get_segments()[0][0, 1] for bar in ax.collections]
    assert len(heights) == 8
    assert ax.texts[np.argmax(heights)].get_text() in ax.figure.get_suptitle()


@pytest.mark.parametrize(
    ("categories", "repeats"),
    [(None, 6), (["bottle", "scissors"], 25), (["face", "house"], 25)],
)
def test_shuffled_labels_score_above_chance_only_with_random_folds(
    leak_lab, categories, repeats
):
    rows = np.isin(leak_lab["y"], categories or leak_lab["y"])
    X, y, runs = (leak_lab[name][rows] for name in ("X", "y", "runs"))
    rng, chance = np.random.default_rng(1), 1 / len(set(y))
    shuffles = (leak_lab["shuffle_blocks"](y, rng) for _ in range(repeats))
    results = [leak_lab["evaluate_both_splits"](X, labels, runs) for labels in shuffles]
    assert_mean_above([leaky.mean() for leaky, _ in results], chance + 0.2)
    assert_mean_is([grouped.mean() for _, grouped in results], chance)


def test_volume_shuffle_masks_block_leak(leak_lab):
    rows = np.isin(leak_lab["y"], ["bottle", "scissors"])
    X, y, runs = (leak_lab[name][rows] for name in ("X", "y", "runs"))
    rng = np.random.default_rng(0)
    shuffles = (rng.permuted(y.reshape(12, -1), axis=1).ravel() for _ in range(20))
    assert_mean_below(
        [leak_lab["evaluate_both_splits"](X, s, runs)[0].mean() for s in shuffles], 0.55
    )


def test_manual_fold_matches_first_evaluate_fold(leak_lab):
    _, grouped = leak_lab["evaluate_both_splits"](
        leak_lab["X"], leak_lab["y"], leak_lab["runs"]
    )
    manual_score = np.mean(leak_lab["predicted"] == leak_lab["y"][leak_lab["test"]])
    assert grouped[0] == pytest.approx(manual_score)


@pytest.mark.parametrize(("run_count", "drift_degree"), [(4, 1), (6, 4), (12, 2)])
def test_random_folds_reverse_ranking_at_nondefault_settings(run_count, drift_degree):
    lab = run_cells("preprocessing")
    lab |= {"run_count": run_count, "drift_degree": drift_degree}
    ids = [f"preprocessing-{name}" for name in ["versions", "scores", "honest"]]
    execute_cells([cell for cell in read_lab("39d").cells if cell.id in ids], lab)
    random_scores, run_scores = lab["random_scores"], lab["run_scores"]
    assert random_scores["whole session"] > random_scores["detrended runs"]
    assert run_scores["whole session"] < run_scores["detrended runs"]


def test_rest_autocorrelation_exceeds_within_block_correlation():
    lab = run_cells("slice", "raw", "cleaned", "likeness")
    is_rest, cleaned = ~lab["is_task"], lab["cleaned"]
    is_pair = is_rest[1:] & is_rest[:-1] & (np.diff(lab["all_runs"]) == 0)
    lagged = np.mean(cleaned[1:] * cleaned[:-1], axis=1)[is_pair]
    assert_mean_above(lagged, lab["r"][lab["pairs"]["same block"]].mean())


def test_block_permutation_controls_type_i_error():
    lab, rng = run_cells("permutation", "blocks", "real"), np.random.default_rng(1)
    rows = np.isin(lab["y_blocks"], ["bottle", "scissors"])
    X, y, runs = (lab[name][rows] for name in ("X_blocks", "y_blocks", "run_of_block"))
    options = {"groups": runs, "cv": lab["four_folds"], "n_permutations": 19}
    pvalues = []
    for seed in range(100):
        shuffled_labels = rng.permuted(y.reshape(12, 2), axis=1).ravel()
        test = permutation_test(
            lab["linear_svm"], X, shuffled_labels, random_state=seed, **options
        )
        pvalues.append(test.pvalue)
    assert_mean_is(np.array(pvalues) <= 0.05, 0.05)


def test_volume_permutation_inflates_type_i_error():
    lab = run_cells("permutation", "blocks", "real", "eight", "shuffles")
    lab["n_permutations"] = 400
    ids = "permutation-right", "permutation-wrong"
    execute_cells([cell for cell in read_lab("39d").cells if cell.id in ids], lab)
    assert_mean_above(lab["significant"], 0.1)
    assert lab["by_volume"].pvalue < 0.05 < lab["by_block"].pvalue


def fit_random_halves(first, second):
    lab, rng = run_cells("map", "fit"), np.random.default_rng(0)
    for _ in range(20):
        half = np.isin(lab["all_runs"], rng.permutation(12)[:6])
        yield [lab["fit_half"](rows, first, second)[1] for rows in (half, ~half)]


def correlate_halves(halves, name):
    return np.array([np.corrcoef(a[name], b[name])[0, 1] for a, b in halves])


def test_face_house_pattern_replicates_better_than_weights():
    halves = list(fit_random_halves("face", "house"))
    pattern = correlate_halves(halves, "pattern")
    assert_mean_above(pattern - correlate_halves(halves, "weights"), 0.1)
    assert np.abs(pattern - correlate_halves(halves, "difference")).max() < 0.03
    for maps, _ in halves:
        assert np.corrcoef(maps["pattern"], maps["difference"])[0, 1] > 0.99
    squares = [
        np.average(m["pattern"] > 0, weights=m["pattern"] ** 2) for m, _ in halves
    ]
    assert_mean_above(squares, 0.75)


def test_cat_chair_pattern_replicates_no_better_than_weights():
    halves = list(fit_random_halves("cat", "chair"))
    assert_mean_below(
        correlate_halves(halves, "pattern") - correlate_halves(halves, "weights"), 0.05
    )
    assert_mean_below(correlate_halves(halves, "weights"), 0.4)
