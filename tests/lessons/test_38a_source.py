"""Lab 38a prints the results of Wager and Lindquist's Chapter 38 lab.

These literals are theirs. Do not change one to match a refreshed output.
"""

import pytest

from book import get_cell_stdout

SOURCE = [
    ("overfitting-errors", "lowest test MSE at degree 7\n"),
    ("variance-refits", "degree 1: bias² 0.465, variance 0.044\n"),
    ("variance-refits", "degree 3: bias² 0.076, variance 0.065\n"),
    ("variance-refits", "degree 12: bias² 428, variance 2.25e+04\n"),
    (
        "penalties-counts",
        "\n0 1 3 5 6 7 10 11 13 19 23 25 28 30 31 32 33 36 37 38 39 40\n",
    ),
    ("selection-repeats", "wrong: 91.2% (80% to 100%)"),
    ("selection-repeats", "right: 54.1% (38% to 74%)"),
    ("selection-repeats", "optimism: +37.1 points\n"),
    ("roc-curves", "informative AUC: 0.86\nuninformative AUC: 0.49\n"),
]


@pytest.mark.parametrize(("cell_id", "text"), SOURCE)
def test_lab_output_matches_source_result(cell_id, text):
    assert text in get_cell_stdout("38a", cell_id)
