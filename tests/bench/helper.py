"""Time fmrilabs beside plain scikit-learn, and measure its peak memory.

Run it as ``PYTHONPATH=labs python tests/bench/helper.py``, with words after it to pick
the jobs whose names hold them. It prints Markdown.
"""

import os
import sys
import time
import tracemalloc
import warnings
from copy import copy
from functools import partial
from statistics import median

os.environ.setdefault("TQDM_DISABLE", "1")

import nested
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    cross_val_predict,
    permutation_test_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from threadpoolctl import threadpool_limits

from fmrilabs import audit, evaluate, permutation_test
from fmrilabs.models import LassoPCR

ROUNDS = int(os.environ.get("ROUNDS", 3))


def make_study(image_count, voxel_count, dtype=np.float64):
    """Five images of each subject, who has a fingerprint, a class and a rating."""
    rng = np.random.default_rng(0)
    subjects = np.arange(image_count) // 5
    X = rng.standard_normal((image_count, voxel_count), dtype)
    X += rng.standard_normal((image_count // 5, voxel_count), dtype)[subjects]
    labels = subjects % 2
    X[:, : min(200, voxel_count // 4)] += 0.5 * labels[:, None]
    return X, labels, labels + rng.standard_normal(image_count // 5)[subjects], subjects


def is_selected(job):
    return not sys.argv[1:] or any(word in job for word in sys.argv[1:])


def compare_timings(run_sklearn, run_fmrilabs, scale=1, tolerance=1e-9):
    """Each side's processor time, taken in turn. Their answers must agree."""
    times = {run_sklearn: [], run_fmrilabs: []}
    for _ in range(ROUNDS):
        answers = []
        for side, durations in times.items():
            start = time.process_time()
            answers.append(np.asarray(side(), float))
            durations.append(time.process_time() - start)
        assert abs(answers[0] - answers[1]).mean() <= tolerance, answers
    return scale * median(times[run_sklearn]), median(times[run_fmrilabs])


def print_comparison(job, target, *sides, **options):
    if is_selected(job):
        slow, fast = compare_timings(*sides, **options)
        times = f"{slow:,.2f} s{', scaled' * ('scale' in options)} | {fast:.2f} s"
        print(f"| {job} | {times} | {slow / fast:,.1f}× | {target}× |", flush=True)


def measure_permutations(
    name, target, count, model, X, y, groups, timed=1, tolerance=1e-9
):
    """scikit-learn runs the true labels and `timed` permutations, on our folds."""
    job = f"{name}, {count} permutations"
    if not is_selected(job):
        return
    scoring = "neg_mean_squared_error" if y.dtype == float else "accuracy"
    options = {"groups": groups, "scoring": scoring}
    splits = evaluate(model, X, y, **options).splits

    def run_sklearn():
        # Given groups, it would permute inside them, so here it permutes images.
        folds = {"cv": splits, "scoring": scoring, "n_permutations": timed}
        return permutation_test_score(model, X, y, **folds)[0]

    def run_fmrilabs():
        test = permutation_test(model, X, y, n_permutations=count, **options)
        return test.evaluation.fold_scores.mean()

    scale = {} if timed == count else {"scale": (count + 1) / (timed + 1)}
    print_comparison(
        job, target, run_sklearn, run_fmrilabs, tolerance=tolerance, **scale
    )


def make_evaluations(model, X, y, groups, grid=None):
    """The held-out predictions, by scikit-learn and by us."""
    options = {"groups": groups, "cv": GroupKFold(5)}

    def run_sklearn():
        if grid is None:
            return cross_val_predict(model, X, y, **options)
        scoring = "r2" if y.dtype == float else "balanced_accuracy"
        search = GridSearchCV(model, grid, cv=GroupKFold(5), scoring=scoring)
        return cross_val_predict(search, X, y, params={"groups": groups}, **options)

    return (
        run_sklearn,
        lambda: evaluate(model, X, y, param_grid=grid, **options).predictions,
    )


def measure_speed():
    print("| Job | scikit-learn | `fmrilabs` | Ratio | Target |\n|---|--:|--:|--:|--:|")
    print_comparison(
        "Lab 39a's nested experiment", 10, nested.run_sklearn, nested.run_fmrilabs
    )
    X, labels, ratings, subjects = make_study(300, 20_000)
    classes, numbers = (X, labels, subjects), (X, ratings, subjects)
    measure_permutations("Linear `SVC`", 100, 999, SVC(kernel="linear"), *classes)
    measure_permutations("`Ridge`", 50, 999, Ridge(), *numbers, timed=4)
    measure_permutations("`LinearSVC`", 40, 99, LinearSVC(random_state=0), *classes)
    logistic = LogisticRegression()
    measure_permutations(
        "`LogisticRegression`", 10, 99, logistic, *classes, 9, tolerance=0.02
    )
    measure_permutations("`LassoPCR`", 40, 99, LassoPCR(), *numbers, tolerance=1e-6)
    measure_permutations("`KernelRidge`", 20, 99, KernelRidge(), *numbers, timed=4)

    scaler, costs = StandardScaler(), np.logspace(-4, 0, 5)
    for name, target, model, data, values in [
        ("`StandardScaler` + `Ridge`", 5, Ridge(), numbers, np.logspace(1, 6, 10)),
        (
            "`StandardScaler` + `LinearSVC`",
            5,
            LinearSVC(random_state=0),
            classes,
            costs,
        ),
        ("`SelectKBest` + `SVC`", 3, SVC(), classes, 1_000 * costs),
    ]:
        pipeline = make_pipeline(
            SelectKBest(k=500) if "Best" in name else scaler, model
        )
        grid = {
            f"{pipeline.steps[-1][0]}__{'alpha' if data is numbers else 'C'}": values
        }
        job = f"{name}, nested over {len(values)} settings"
        print_comparison(job, target, *make_evaluations(pipeline, *data, grid))
    # Plain scikit-learn ignores the groups when it tunes, so its answer differs.
    print_comparison(
        "`RidgeCV` with groups", 1, *make_evaluations(RidgeCV(), *numbers), tolerance=1
    )

    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(10_000), rng.integers(1, 6, 10_000))
    tall = rng.standard_normal((len(people), 10)), people % 2, people
    name = "10,000 groups of unequal size, `RidgeClassifier`"
    measure_permutations(name, 1, 19, RidgeClassifier(), *tall, timed=19)

    if is_selected("AUC"):
        test = partial(
            permutation_test, SVC(kernel="linear"), X, labels, groups=subjects
        )
        sides = (lambda: test(scoring="roc_auc").score, lambda: test().score)
        auc, balanced = compare_timings(*sides, tolerance=1)
        print(f"\nPermuting for AUC takes {auc / balanced:.2f} times as long.")


def list_pipelines():
    scaler = StandardScaler()
    return [
        (make_pipeline(scaler, SVC()), 1),
        (make_pipeline(scaler, SVR(kernel="linear", C=1e-3)), 2),
        (make_pipeline(scaler, Ridge()), 2),
        (RidgeClassifier(class_weight="balanced"), 1),
        (make_pipeline(scaler, LogisticRegression()), 1),
        (make_pipeline(SimpleImputer(), scaler, LinearSVC(C=0.01, random_state=0)), 1),
        (make_pipeline(PCA(20, random_state=0), LinearDiscriminantAnalysis()), 1),
        (make_pipeline(SelectPercentile(f_regression), ElasticNet(0.1)), 2),
        (make_pipeline(RobustScaler(), KernelRidge(kernel="rbf")), 2),
        (make_pipeline(MinMaxScaler(), GaussianNB()), 1),
        (KNeighborsClassifier(), 1),
        (RandomForestClassifier(10, random_state=0), 1),
    ]


def measure_single_evaluations():
    """One evaluation of each, with nothing to share: the hardest case to win."""
    studies = {
        "300 × 20,000": make_study(300, 20_000),
        "300 × 20,000, float32": make_study(300, 20_000, np.float32),
        "3,000 × 60": make_study(3_000, 60),
    }
    print("\n| Pipeline | " + " | ".join(studies) + " |\n|---|--:|--:|--:|")
    for model, outcome in list_pipelines():
        steps = [step for _, step in getattr(model, "steps", [("", model)])]
        name = " + ".join(f"`{type(step).__name__}`" for step in steps)
        if is_selected(f"single {name}"):
            jobs = (
                make_evaluations(model, s[0], s[outcome], s[3])
                for s in studies.values()
            )
            times = (compare_timings(*job, tolerance=0.02) for job in jobs)
            ratios = " | ".join(f"{slow / fast:.2f}×" for slow, fast in times)
            print(f"| {name} | {ratios} |", flush=True)


def measure_memory():
    shapes = [(3_000, 20_000), (300, 200_000), (300, 20_000)]
    names = " | ".join(f"{rows:,} × {columns:,}" for rows, columns in shapes)
    print(f"\n| Peak memory ÷ X | {names} |\n|---|--:|--:|--:|")
    scaler, peaks = StandardScaler(), {}
    for shape in shapes if is_selected("memory") else []:
        X, labels, ratings, subjects = make_study(*shape)
        for name, model, y in [
            ("`SVC`", SVC(), labels),
            ("`Ridge`", Ridge(), ratings),
            ("`StandardScaler` + `Ridge`", make_pipeline(scaler, Ridge()), ratings),
            ("`LogisticRegression`", LogisticRegression(max_iter=5), labels),
        ]:
            tracemalloc.start()
            permutation_test(model, X, y, groups=subjects, n_permutations=2)
            peak = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            peaks.setdefault(name, []).append(f"{peak:.2f}")
        tracemalloc.start()
        model = make_pipeline(scaler, Ridge())
        audit(model, X, ratings, groups=subjects, confounds=np.cos(subjects), cv=2)
        peak = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        peaks.setdefault("`audit` with a confound", []).append(f"{peak:.2f}")
    for name, row in peaks.items():
        print(f"| {name} | {' | '.join(row)} |")


def measure_scaling():
    """Ratios between two of our own jobs, which should grow no faster than the work."""
    if not is_selected("scaling"):
        return
    model = make_pipeline(StandardScaler(), RidgeClassifier())

    def make_test(row_count, width, repeats=1):
        X = np.random.default_rng(0).standard_normal((row_count, width))
        y = np.arange(row_count) % 2
        return lambda: permutation_test(model, X, y, repeats=repeats).score

    def make_interval(scoring):
        X, y, _, subjects = make_study(1_000, 20)
        options = {"groups": subjects, "strata": subjects // 10, "scoring": scoring}
        result = evaluate(model, X, y, **options)
        return lambda: copy(result).interval

    print("\n| Job | Against | Ratio |\n|---|---|--:|")
    for job, baseline, *sides in [
        (
            "999 permutations, `repeats=10`, 1,000 × 400",
            "`repeats=1`",
            make_test(1_000, 400, 10),
            make_test(1_000, 400),
        ),
        (
            "999 permutations, 4,000 × 380",
            "1,000 × 380",
            make_test(4_000, 380),
            make_test(1_000, 380),
        ),
        (
            "The interval for average precision, with 20 strata",
            "That for AUC",
            make_interval("average_precision"),
            make_interval("roc_auc"),
        ),
    ]:
        larger, smaller = compare_timings(*sides, tolerance=1)
        print(f"| {job} | {baseline} | {larger / smaller:.1f}× |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        measure_speed()
        measure_single_evaluations()
        measure_memory()
        measure_scaling()
