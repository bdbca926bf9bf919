"""The conventions of a lab on which the site, Colab and the other tests rely."""

import re

import nbformat
import pytest

from book import (
    LABS,
    read_lab,
    select_code_cells,
    split_sections,
)

pytestmark = pytest.mark.parametrize("lab", LABS)


def test_notebook_is_valid_with_python_metadata(lab):
    notebook = read_lab(lab)
    nbformat.validate(notebook)
    assert notebook.metadata.language_info.name == "python"
    assert notebook.metadata.kernelspec.name == "python3"


def test_cells_have_stable_ids(lab):
    # A reader's edits are stored by cell id, so an id must outlive a refresh.
    for cell in read_lab(lab).cells:
        assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", cell.id), cell.id


def test_every_cell_was_executed_without_an_error(lab):
    for cell in select_code_cells(read_lab(lab).cells):
        assert cell.execution_count is not None, cell.id
        assert "raises-exception" not in cell.metadata.get("tags", []), cell.id


def test_outputs_are_stdout_or_figures_with_alt_text(lab):
    for cell in select_code_cells(read_lab(lab).cells):
        for output in cell.outputs:
            is_link = "<a download=" in output.get("data", {}).get("text/html", "")
            if output.get("name") != "stdout" and not is_link:
                assert "image/png" in output.get("data", {}), cell.id
                assert re.match(r"Figure: \w", output.data["text/plain"]), cell.id


def test_markdown_has_no_myst_or_mid_cell_section(lab):
    for cell in read_lab(lab).cells:
        if cell.cell_type == "markdown":
            assert not re.search(r"```\{|:::|\{\w+(:\w+)?\}`", cell.source), cell.id
            assert "\n## " not in cell.source, cell.id


def test_first_section_imports_no_large_library(lab):
    for cell in select_code_cells(split_sections(lab)[0]):
        assert not re.search("sklearn|scipy|pandas", cell.source), cell.id
