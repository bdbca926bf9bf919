"""The expected best accuracy among independent random classifiers, computed exactly."""

import numpy as np
from scipy.stats import binom

from fmrilabs import draw

model_counts = 2 ** np.arange(8)
ax = draw.panels(
    "The best of many guessers looks skilled, most of all in small samples"
)
for n in [20, 80, 320]:
    # The mean of a count is the sum of its chances of exceeding 0, 1, 2, ...
    cdf = binom.cdf(np.arange(n), n, 0.5)
    best = [(1 - cdf**m).sum() / n for m in model_counts]
    ax.plot(model_counts, best, "o-", label=f"{n} test cases")
ax.axhline(0.5, color=draw.TRUTH, linestyle="--", label="true accuracy")
ax.set(
    xscale="log",
    xlabel="independent guessers",
    ylabel="expected best accuracy",
)
ax.set_xticks(model_counts, map(str, model_counts))
ax.minorticks_off()
draw.legend_below(ax)
