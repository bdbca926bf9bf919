"""Run one simulated study many times, and summarize its results."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

Results = Mapping[str, np.ndarray]
Study = Callable[[np.random.Generator], Mapping[str, ArrayLike]]


def repeat(study: Study, times: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Call ``study(rng)`` many times, and collect each named result in an array."""
    rng = np.random.default_rng(seed)
    results = [study(rng) for _ in range(times)]
    return {name: np.array([each[name] for each in results]) for name in results[0]}


def standard_error(values: np.ndarray) -> float:
    """The standard error of the mean of independent values."""
    return np.std(values, ddof=1) / np.sqrt(len(values))


def print_means(results: Results, form: str = ".2f", prefix: str = "") -> None:
    """Print each result's mean over the studies, ± its standard error."""
    width = max(map(len, results))
    for name, values in results.items():
        mean, error = np.mean(values), standard_error(values)
        print(f"{prefix}{name:{width}}  {mean:z6{form}} ± {error:{form}}")
