"""A row of three plots is illegible at a phone's width of 375 px."""

import ast

import pytest

from book import LABS, ROOT, read_lab, select_code_cells

MAX_COLUMNS = 2


def find_column_counts(source):
    """The `columns` argument of each call of `draw.panels` that passes one."""
    counts = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("panels"):
            keywords = [each.value for each in node.keywords if each.arg == "columns"]
            counts += map(ast.literal_eval, [*node.args[1:2], *keywords])
    return counts


def test_find_column_counts_reads_positional_and_keyword_arguments():
    source = "draw.panels(title, 3, 1); panels(title, rows=5, columns=4)"
    assert find_column_counts(source) == [3, 4]


@pytest.mark.parametrize("lab", LABS)
def test_lab_figures_have_at_most_two_columns(lab):
    for cell in select_code_cells(read_lab(lab).cells):
        assert max(find_column_counts(cell.source), default=1) <= MAX_COLUMNS, cell.id


def test_chapter_figures_have_at_most_two_columns():
    scripts = list(ROOT.glob("chapters/figures/*.py"))
    assert scripts
    for script in scripts:
        counts = find_column_counts(script.read_text(encoding="utf-8"))
        assert max(counts, default=1) <= MAX_COLUMNS, script.name
