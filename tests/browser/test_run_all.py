"""Each lab runs whole on its page, and shows what the notebook stores.

The page runs each section on the opening alone, so this also tests their independence.
"""

import pytest

from book import LABS, WORKSHEET, read_solutions, read_stored_outputs
from browsing import read_pack_stages


@pytest.mark.parametrize("name", LABS)
def test_run_all_matches_stored_outputs_and_solutions_pass(open_lab, host, site, name):
    lab = open_lab(name)
    lab.page.locator(".cell_output").evaluate_all(
        "areas => areas.forEach(area => area.replaceChildren('not run'))"
    )
    # One run serves both checks. JupyterLite and Firefox run the unsolved exercises.
    solutions = read_solutions(name)
    for exercise, (solution, *_) in solutions.items():
        lab.paste_code(f"{exercise}-starter", solution)
    lab.click_button("Run all")
    assert lab.wait_for_run() == "Finished"
    outputs, expected = lab.read_outputs(), read_stored_outputs(name)
    for exercise in solutions:
        assert outputs[f"{exercise}-check"].startswith("Correct: ")
        for cell_id in (f"{exercise}-starter", f"{exercise}-check"):
            del outputs[cell_id], expected[cell_id]
    assert outputs == expected
    assert not host.missing
    assert lab.page.evaluate("window.workersStarted") == 1, "A cell changes a library"

    stages = read_pack_stages(site)
    fetched = {stages[path] for path in host.requested if path in stages}
    assert "on demand" not in fetched, "Add what the lab now uses to import_trace.py"
    assert ("haxby" in fetched) == (name == "39d")
    assert "spreadsheets" not in fetched
    assert "encodings" not in fetched or name == WORKSHEET
    assert ("pain" in fetched) == (name == "39f")
