"""Lab 39a prints the source's results. A refresh of its outputs cannot move these."""

import pytest

from book import get_cell_stdout


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("nested-repeats", "non-nested 0.602 ±"),
        ("nested-repeats", "\nnested 0.517 ±"),
        ("nested-repeats", "optimism +0.085\n"),
        ("subjects-scores", "mean 0.979\n each: 1.000 1.000 0.979 0.958 0.958\n"),
        ("subjects-scores", "mean 0.483\n each: 0.333 0.667 0.625 0.292 0.500\n"),
        ("shrinkage-scores", "in-sample 0.877 3.651 0.764\n"),
        ("shrinkage-scores", "5-fold 0.718 2.061 0.503\n"),
        ("shrinkage-scores", "independent 0.775 2.452 0.590\n"),
        ("shrinkage-scores", "shifted 0.552 1.324 -1.438\n"),
    ],
)
def test_lab_output_matches_source_result(cell, text):
    assert text in get_cell_stdout("39a", cell)
