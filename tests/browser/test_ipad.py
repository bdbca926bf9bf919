"""Pyodide must take the path that does not crash an iPad. Chromium imitates one."""

import pytest

from browsing import NO_KERNEL, LabPage, get_page_path

pytestmark = pytest.mark.short_runs

MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15"
USES_WASM_GC = """import pyodide_js
print(bool(pyodide_js._module._PyEM_CountArgsPtr))"""


@pytest.mark.parametrize(
    ("browser_name", "uses_wasm_gc"),
    [("Version/18.3 Safari/605.1.15", False), ("Chrome/140.0 Safari/537.36", True)],
)
def test_wasm_gc_is_disabled_only_on_webkit(
    create_context, host, browser_name, uses_wasm_gc
):
    page = create_context(user_agent=f"{MAC} {browser_name}", **NO_KERNEL).new_page()
    lab = LabPage(page, host.url + get_page_path("38a"))
    # Compiled libraries must work on the path that is left.
    code = USES_WASM_GC if uses_wasm_gc else f"import sklearn.svm\n{USES_WASM_GC}"
    assert lab.run_cell(0, code) == "Finished"
    assert lab.get_output(0).text_content().strip() == str(uses_wasm_gc)
