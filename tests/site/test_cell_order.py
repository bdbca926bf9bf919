"""How a lab page brings Python back to the state that a cell must start from."""

import sys
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from book import ROOT

OPENING = "import numpy as np\nlog = []"
SETUP = """
x = np.arange(6.0)
view = x[::2]
rng = np.random.default_rng(0)
class Box:
    size = 1
box = Box()
def count(seen=[]):
    seen.append(1)
    return len(seen)
"""
# Each changes something that the report then shows.
CELLS = [
    "pass",
    "x = x + 1",
    "x += 1",
    "view[0] = 9",
    "rng.shuffle(x)",
    "rng.random()",
    "log.append(1)",
    "Box.size += 1",
    "box.size = 5",
    "count()",
    "max = min",
    "lazy = (n for n in range(99))",
    "log.append(next(lazy))",
    "np.random.seed(0); seeded = True",
    "log.append('seeded' in dir() and np.random.rand())",
    "from pathlib import Path; Path(f'file{len(log)}').touch()",
    "log.append(2); 1 / 0",
]
REPORT = """import os
files = sorted(os.listdir())
report = repr([x, view, rng.random(), log, box.size, count(), max, files])
"""


@pytest.fixture
def page(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "_ext/runtime/python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)
    return import_module("lab_page")


class Kernel:
    def __init__(self, page, directory):
        self.names = {"__name__": "__main__"}
        self.session = page.Session(self.names, directory)

    def run_chain(self, *chain):
        """Run the last cell as the page does, and return all the cells that ran."""
        retained_count = self.session.prepare_cell(list(chain[:-1]))
        for source in chain[retained_count:]:
            self.session.begin_cell(source)
            try:
                exec(source, self.names)
            except NameError, ZeroDivisionError:
                self.session.end_cell(False)
                break
            self.session.end_cell(True)
        return list(chain[retained_count:])


@pytest.fixture
def kernel(page, tmp_path):
    return Kernel(page, tmp_path / "lab")


@settings(
    derandomize=True,
    max_examples=200,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(CELLS), st.booleans())))
def test_random_edits_and_runs_match_fresh_run(page, tmp_path, actions):
    kernel, cells = Kernel(page, tmp_path / "lab"), ["pass"] * 4
    for index, source, is_edit in actions:
        cells[index] = source if is_edit else cells[index]
        kernel.run_chain(OPENING, SETUP, *cells[: index + 1])
    kernel.run_chain(OPENING, SETUP, *cells, REPORT)
    fresh = Kernel(page, tmp_path / "fresh")
    fresh.run_chain(OPENING, SETUP, *cells, REPORT)
    assert kernel.names.get("report") == fresh.names.get("report")


def test_only_mutated_cells_are_rerun(kernel):
    kernel.run_chain(OPENING, SETUP, "y = x + 1")
    assert kernel.run_chain(OPENING, SETUP, "y = x + 2") == ["y = x + 2"]
    assert kernel.run_chain(OPENING, SETUP, "x += 1") == ["x += 1"]
    assert kernel.run_chain(OPENING, SETUP, "x += 1") == [SETUP, "x += 1"]
    assert kernel.run_chain(OPENING, "other = 1") == ["other = 1"]
    assert "x" not in kernel.names


def test_mutated_figure_is_recreated(kernel):
    figure = "from matplotlib.figure import Figure\nax = Figure().subplots()"
    for source, ran in [("n = 1", 2), ("ax.plot([1])", 1), ("n = 1", 2)]:
        assert len(kernel.run_chain(figure, source)) == ran


def test_checkpoint_detects_model_mutation_without_fitting(kernel):
    evaluation = """from fmrilabs import evaluate
from sklearn.linear_model import Ridge
X = np.random.default_rng(0).random((30, 3))
result = evaluate(Ridge(), X, X[:, 0])"""
    kernel.run_chain(OPENING, evaluation, "n = 1")
    assert "final_model" not in vars(kernel.names["result"]._refit)
    assert kernel.run_chain(OPENING, evaluation, "n = 2") == ["n = 2"]
    kernel.run_chain(OPENING, evaluation, "result._refit.final_model.coef_[:] = 0")
    assert kernel.run_chain(OPENING, evaluation, "n = 3") == [evaluation, "n = 3"]


def test_checkpoint_keeps_every_name(kernel):
    for _ in range(2):
        ran = kernel.run_chain("site = 'site'; nothing = None", "both = site, nothing")
    assert (len(ran), kernel.names["both"]) == (1, ("site", None))


def test_large_namespace_skips_checkpoint(kernel):
    kernel.run_chain(OPENING, "big = np.zeros(9_000_000)", "del big")
    assert kernel.session.steps[-1].before is None


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        ("np.pi = 3", True),
        ("del np.linalg.norm", True),
        ("def later(): np.e += 1", True),
        ("plt.rcParams['font.size'] = 3", True),
        ("plt.rcParams.update(a=1)", True),
        ("np.set_printoptions(2)", True),
        ("np.seterr(all='raise')", True),
        ("set_config(transform_output='pandas')", True),
        ("SVC.fit = None", True),
        ("setattr(np, 'pi', 3)", True),
        ("plt.ioff()", True),
        ("plt.switch_backend('agg')", True),
        ("%precision 1", True),
        ("%xmode Minimal", True),
        ("%time x = [1]", False),
        ("x[0] = np.pi", False),
        ("x = np.append(x, set([1]))", False),
        ("x.append(1); plt.plot(x); plt.setp(x)", False),
        ("SVC().set_params(C=1)", False),
        ("SVC?", False),
        ("x = (", False),
    ],
)
def test_library_mutation_is_detected(page, source, changes):
    names = {"x": []}
    exec("import numpy as np, matplotlib.pyplot as plt", names)
    exec("from sklearn import set_config\nfrom sklearn.svm import SVC", names)
    assert page.mutates_library(source, names) == changes


def test_undoing_library_mutation_requires_restart(kernel):
    patch = "import math\nmath.pi = math.pi"
    kernel.run_chain(patch, "n = 1")
    assert kernel.session.prepare_cell([patch]) == 1
    assert kernel.session.prepare_cell([]) is None
