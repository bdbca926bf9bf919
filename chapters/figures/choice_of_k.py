"""The learning curve of a nearest-mean classifier, and where each k reads it."""

import numpy as np
from scipy.stats import norm

from fmrilabs import draw

rng = np.random.default_rng(0)
features, people = 50, 60
pattern = np.full(features, 1 / np.sqrt(features))  # The class means are ± this.
noise, offset = rng.standard_normal((2, 2000, features))


def compute_accuracy(n: int) -> float:
    """The mean accuracy on new people of a model fitted to n, half in each class."""
    weights = pattern + noise / np.sqrt(n)
    separation = (weights * (pattern - offset / np.sqrt(n))).sum(axis=1)
    return norm.cdf(separation / np.linalg.norm(weights, axis=1)).mean()


ax = draw.panels("Fewer folds mean less training data, and a lower score")
sizes = range(10, 71, 2)
ax.plot(sizes, [compute_accuracy(n) for n in sizes], color=draw.NEUTRAL)
for k in [2, 3, 5, 10]:
    n = people - people // k
    ax.plot(n, compute_accuracy(n), "o", color="C0")
    ax.text(n, compute_accuracy(n) - 0.008, f"k = {k}", va="top")
ax.plot(people, compute_accuracy(people), "o", color=draw.TRUTH)
ax.text(people, compute_accuracy(people) + 0.005, f"all {people}", ha="right")
ax.set(xlabel="people in the training set", ylabel="accuracy on new people")
