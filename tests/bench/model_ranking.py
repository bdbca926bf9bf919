"""Check Lab 38b's ranking of six models over more studies than CI can run."""

from contextlib import redirect_stdout

import matplotlib
import numpy as np

from book import load_definitions
from fmrilabs.simulate import slices
from fmrilabs.simulate.repeats import print_means
from monte_carlo import assert_mean_above, assert_mean_below

CELL_IDS = [f"penalties-{name}" for name in ["settings", "models", "tuning", "study"]]


def simulate_scores(shape, study_count, names=None, n=100):
    """Return each model's R² by study, and print the means."""
    with redirect_stdout(None):
        lab = load_definitions("38b", "penalties-data", *CELL_IDS)
    lab["n"] = n
    names = names or list(lab["candidates"])
    truth = slices.true_maps()[shape]
    studies = [lab["run_study"](100 + i, truth, names)[0] for i in range(study_count)]
    scores = {name: np.array([study[name] for study in studies]) for name in names}
    print(f"R² on the {shape} map, n = {n}, {study_count} studies:")
    print_means(scores, ".3f")
    return scores


def main():
    blobs = simulate_scores("blobs", 30)
    for name in blobs.keys() - {"GraphNet"}:
        assert_mean_above(blobs["GraphNet"] - blobs[name], 0)
    assert_mean_above(blobs["lasso"] - blobs["ridge"], -0.05)
    assert_mean_below(blobs["lasso"] - blobs["ridge"], 0.05)

    sparse = simulate_scores("sparse", 80, ["lasso", "GraphNet"])
    lead = sparse["lasso"] - sparse["GraphNet"]
    assert_mean_above(lead, 0)
    assert_mean_below(lead, 0.05)

    small = simulate_scores("sparse", 120, ["lasso", "GraphNet"], n=60)
    assert_mean_below(small["lasso"] - small["GraphNet"], lead.mean())


if __name__ == "__main__":
    matplotlib.use("agg")
    main()
