"""The build runs each lab natively. Its pages must show what the notebooks store."""

import pytest
from bs4 import BeautifulSoup

from book import LABS, read_lab, read_stored_outputs, select_code_cells
from browsing import get_page_path


@pytest.mark.parametrize("lab", LABS)
def test_built_page_matches_stored_source_and_outputs(site, lab):
    page = BeautifulSoup((site / get_page_path(lab)).read_bytes(), "html.parser")
    for cell in select_code_cells(read_lab(lab).cells):
        element = page.find(id=f"cell-{cell.id}")
        assert element.select_one(".cell_input").text.split() == cell.source.split()
        outputs = element.select(".cell_output :is(pre, img, a[download]:not(pre a))")
        text = "".join(
            output.text
            if output.name == "pre"
            else f"{output.get('alt', output.text)}\n"
            for output in outputs
        )
        assert text == read_stored_outputs(lab)[cell.id], cell.id
