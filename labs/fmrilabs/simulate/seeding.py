"""The random numbers of each experiment in Wager and Lindquist's Chapter 38 lab."""

import numpy as np

# Their lab uses one default_rng(2026). These count its 64-bit draws before each part.
OFFSETS = {"fits": 0, "refits": 881, "lasso": 9974, "leak": 13394, "roc": 2057227}


def source_rng(experiment: str) -> np.random.Generator:
    """Return a generator that draws the numbers which their `experiment` drew."""
    return np.random.Generator(np.random.PCG64(2026).advance(OFFSETS[experiment]))
