"""The code in the manual runs, and prints what the manual shows."""

import doctest
import re

import pytest

from book import ROOT

MANUAL = (ROOT / "chapters/validation.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module", name="doctest_results")
def run_manual_doctest():
    """The worked example's results, and the globals that it defines."""
    test = doctest.DocTestParser().get_doctest(MANUAL, {}, "manual", None, 0)
    return doctest.DocTestRunner().run(test, clear_globs=False), test.globs


def test_manual_example_passes_doctest(doctest_results):
    results, _ = doctest_results
    assert results.attempted > 10
    assert not results.failed


def test_cluster_example_output_matches_local_output(doctest_results, capsys):
    pytest.importorskip("distributed", reason="needs dask[distributed]")
    [recipe] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    _, names = doctest_results
    recipe = recipe.replace("n_permutations=99", "n_permutations=5")
    exec(recipe, namespace := names | {"__name__": "__main__"})
    assert capsys.readouterr().out.startswith("Permutation test")
    expected = names["test"].null_scores[:5]
    assert namespace["test"].null_scores == pytest.approx(expected)
