"""Memory, size limits, workers and progress."""

import threading
import tracemalloc

import joblib
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fmrilabs import audit, evaluate, permutation_test
from fmrilabs.validation import cross_validation
from fmrilabs.validation.inputs import limits


def make_study(row_count, column_count, dtype=np.float64):
    X = np.random.default_rng(0).standard_normal((row_count, column_count), dtype)
    y = np.arange(row_count) % 2
    X[:, 0] += 6 * y
    return X, y


def measure_peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(450, 3_000), (90, 15_000)])
@pytest.mark.parametrize(
    "model", [SVC(), Ridge(), make_pipeline(StandardScaler(), RidgeClassifier())]
)
def test_peak_memory_is_below_three_times_x(model, shape, dtype, monkeypatch):
    # X is 2% of the full size, so the fixed allowances shrink too.
    monkeypatch.setattr(limits, "BATCH_BYTES", int(limits.BATCH_BYTES * 0.15**2))
    monkeypatch.setattr(limits, "CHUNK_BYTES", limits.CHUNK_BYTES // 4)
    X, y = make_study(*shape, dtype)
    options = {"groups": np.arange(len(y)) // 3, "n_permutations": 2}
    extra = measure_peak_bytes(lambda: permutation_test(model, X, y, **options))
    alone = measure_peak_bytes(lambda: evaluate(model, X, y))
    assert X.nbytes + max(extra, alone) < 3 * X.nbytes


@pytest.mark.parametrize(
    ("model", "shape"), [(Ridge(), (50_000, 20)), (SVC(kernel="linear"), (4_000, 70))]
)
def test_tall_input_skips_gram_matrix(model, shape):
    X, y = make_study(*shape)
    assert measure_peak_bytes(lambda: evaluate(model, X, y)) < 4 * X.nbytes


@pytest.mark.parametrize(
    ("model", "dtype"),
    [(SVC(), "f4"), (make_pipeline(StandardScaler(), Ridge()), "f8")],
)
def test_audit_peak_memory_is_below_three_times_x(model, dtype, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", limits.CHUNK_BYTES // 8)
    X, y = make_study(90, 15_000, dtype)
    options = {"groups": np.arange(90) // 3, "confounds": np.cos(range(90)), "cv": 2}
    assert (
        X.nbytes + measure_peak_bytes(lambda: audit(model, X, y, **options))
        < 3 * X.nbytes
    )


def test_high_cardinality_confound_is_rejected_before_encoding():
    X, y = make_study(30_000, 2)
    confounds = {"clinic": np.char.add("c", (np.arange(30_000) // 3).astype(str))}

    def run_audit():
        with pytest.raises(ValueError, match=r"'clinic' .* 10,000 levels"):
            audit(Ridge(), X, y, confounds=confounds)

    assert measure_peak_bytes(run_audit) < 50 * 10**6


def test_oversized_input_is_rejected_before_allocation():
    oversized = np.broadcast_to(0.0, (10**6, 10**6))
    X, y = make_study(1_000_000, 1)

    def run_evaluation():
        with pytest.raises(ValueError, match="X would take 8,000,000 MB"):
            evaluate(SVC(), oversized, y)

    assert measure_peak_bytes(run_evaluation) < 10**6
    with pytest.raises(ValueError, match="1,000,000 folds would take"):
        evaluate(Ridge(), X, y, cv=LeaveOneOut())


def test_browser_uses_separate_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "IN_BROWSER", True)
    with pytest.raises(ValueError, match="in the browser is 400 MB"):
        evaluate(SVC(), np.broadcast_to(0.0, (300, 200_000)), np.arange(300) % 2)


def compute_results(n_jobs):
    X, y = make_study(36, 80)
    options = {"groups": np.arange(36) // 4, "cv": 3, "n_jobs": n_jobs}
    values = []
    for model, grid in [
        (SVC(), {"C": [0.1, 10]}),
        (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 100]}),
        (ExtraTreesClassifier(1), None),
    ]:
        options["param_grid"] = grid
        test = permutation_test(
            model, X, y, n_permutations=5, permute="within", **options
        )
        values += [*test.null_scores, *test.evaluation.predictions]
        values += audit(model, X, y, **options).scores.values()
    return values


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_results_are_independent_of_n_jobs(backend):
    with joblib.parallel_config(backend=backend):
        assert compute_results(2) == compute_results(1)


def test_dask_backend_runs_tasks_with_identical_results():
    distributed = pytest.importorskip("distributed", reason="needs dask[distributed]")
    expected = compute_results(1)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert compute_results(-1) == expected
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(task_counts.values()) > 0


def test_progress_bar_is_delayed_and_starts_no_thread(capsys, monkeypatch):
    class Enabled(cross_validation._ProgressBar):
        def __init__(self, items, **options):
            assert "disable" not in options  # That choice is left to TQDM_DISABLE.
            super().__init__(items, disable=False, **options)

    monkeypatch.setattr(cross_validation, "_ProgressBar", Enabled)
    threads = set(threading.enumerate())
    permutation_test(SVC(), *make_study(20, 3), n_permutations=3)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(cross_validation, "PROGRESS_DELAY_SECONDS", 0)
    permutation_test(SVC(), *make_study(20, 3), n_permutations=3)
    assert "0/5" in capsys.readouterr().err
    assert set(threading.enumerate()) <= threads
