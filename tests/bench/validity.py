"""Measure false alarms, power and coverage over many simulated studies.

Run it as ``PYTHONPATH=labs:tests python tests/bench/validity.py``. It prints Markdown.
"""

import os
from itertools import product

os.environ.setdefault("TQDM_DISABLE", "1")

import numpy as np
from joblib import Parallel, delayed

from designs import DESIGNS, simulate_pvalues
from populations import (
    ERRORS,
    LAYOUTS,
    SCORES,
    SIGNALS,
    SMALL_SITES,
    Population,
    simulate_comparisons,
    simulate_coverage,
    simulate_small_site_coverage,
)

STUDY_COUNT = 1_000
INTERVAL_STUDY_COUNT = 300
PERSON_COUNTS = [40, 150]
parallel = Parallel(n_jobs=-1)


def format_rejection_rate(pvalues):
    tested = pvalues[np.isfinite(pvalues)]
    return f"{np.mean(tested <= 0.05):.1%}" if len(tested) else ""


def measure_design(name):
    null = simulate_pvalues(DESIGNS[name], 0, STUDY_COUNT)
    signal = simulate_pvalues(DESIGNS[name], 1, STUDY_COUNT // 10, n_permutations=99)
    rates = " | ".join(map(format_rejection_rate, (null, signal)))
    return f"| {name} | {np.isnan(null).mean():.0%} | {rates} |"


def print_permutations():
    print("| Design | Refused | False alarms | Power |\n|---|--:|--:|--:|")
    print(*parallel(map(delayed(measure_design), DESIGNS)), sep="\n", flush=True)


def print_intervals():
    print("\n| Task | Score | Signal | Coverage | Width ÷ width needed |")
    print("|---|---|---|--:|--:|")
    simulate = delayed(simulate_coverage)
    for task, signal in product(SCORES, SIGNALS):
        results = parallel(
            simulate(Population(task, signal, layout), count, INTERVAL_STUDY_COUNT)
            for layout, count in product(LAYOUTS, PERSON_COUNTS)
        )
        for name in SCORES[task]:
            coverages = [np.mean(each[name][0]) for each in results]
            widths = [each[name][1] for each in results]
            print(
                f"| {task} | `{name}` | {signal} | "
                f"{min(coverages):.1%} to {max(coverages):.1%} | "
                f"{min(widths):.2f} to {max(widths):.2f} |",
                flush=True,
            )


def print_small_site_intervals():
    names = " | ".join(f"`{name}`" for name in ERRORS)
    print(f"\n| Sites | {names} |\n|---|--:|--:|--:|")
    for design, sizes in SMALL_SITES.items():
        outcomes = simulate_small_site_coverage(sizes, INTERVAL_STUDY_COUNT).values()
        rates = " | ".join(f"{each.mean():.1%}" for each in outcomes)
        print(f"| {design} | {rates} |", flush=True)


def print_comparisons():
    print("\n| Task | Score | " + " | ".join(SIGNALS) + " |\n|---|---|--:|--:|--:|")
    simulate = delayed(simulate_comparisons)
    for task, name in [
        ("two classes", "accuracy"),
        ("two classes", "roc_auc"),
        ("four classes", "balanced_accuracy"),
        ("numbers", "r2"),
        ("numbers", "neg_mean_absolute_error"),
    ]:
        cells = []
        for signal in SIGNALS:
            results = parallel(
                simulate(population, person_count, INTERVAL_STUDY_COUNT, name)
                for population, person_count in [
                    (Population(task, signal, "one image", width=200), 100),
                    (Population(task, signal, "several, label between"), 30),
                    (Population(task, signal, "strata"), 100),
                ]
            )
            cells.append(", ".join(f"{np.mean(each):.1%}" for each in results))
        print(f"| {task} | `{name}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    print_permutations()
    print_comparisons()
    print_intervals()
    print_small_site_intervals()
