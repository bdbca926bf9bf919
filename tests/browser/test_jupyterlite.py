"""Labs run whole in the JupyterLite app, reached by the button on its page."""

import pytest

from book import WORKSHEET, format_outputs, read_stored_outputs
from browsing import LiteNotebook, get_page_path


@pytest.fixture
def open_notebook(create_context, context, host):
    # With scripts off, the lab's page starts no second kernel.
    reader = create_context(java_script_enabled=False).new_page()

    def open_from_lab_page(name):
        reader.goto(host.url + get_page_path(name))
        link = reader.get_by_role("link", name="Open in JupyterLite")
        return LiteNotebook(context.new_page(), link.evaluate("link => link.href"))

    return open_from_lab_page


# The app has the pages' kernel, so only labs with data or downloads run in it too.
@pytest.mark.parametrize("name", ["39d", WORKSHEET])
def test_lab_matches_stored_outputs_without_warnings(open_notebook, name):
    cells = open_notebook(name).run_all()
    outputs = {
        c["id"]: format_outputs(c["outputs"]) for c in cells if c["cell_type"] == "code"
    }
    assert outputs == {"unpack-helper": "", **read_stored_outputs(name)}


def test_worksheet_link_opens_notebook(open_notebook, context, no_python):
    page = open_notebook("39d").page
    # The app attaches only the cells that are in view.
    page.evaluate(f"""() => {{
      const {{ content }} = {LiteNotebook.PANEL};
      const hasLink = ({{ model }}) => model.sharedModel.source.includes("your-study-");
      return content.scrollToItem(content.widgets.findLastIndex(hasLink));
    }}""")
    with context.expect_page() as new_tab:
        page.locator("a[href*='your-study-']").last.click(timeout=60_000)
    page.close()
    is_open = f"{LiteNotebook.PANEL}?.context?.isReady"
    new_tab.value.wait_for_function(is_open, timeout=60_000)
    source = f"{LiteNotebook.PANEL}.content.model.cells.get(0).sharedModel.source"
    assert "Your own study" in new_tab.value.evaluate(source)


def test_new_edition_preserves_saved_copy(open_notebook, host, no_python):
    notebook = open_notebook("38a")
    page = notebook.page
    edition = page.evaluate(f"{notebook.PANEL}.context.path")
    # The reader's copy of an older edition, saved by autosave alone.
    context, older = f"{notebook.PANEL}.context", "'38a-principles-000000.ipynb'"
    page.evaluate(f"{context}.save().then(() => {context}.rename({older}))")
    page.evaluate(
        f"{notebook.PANEL}.content.model.cells.get(0).sharedModel.setSource('My notes')"
    )
    # Not the dirty flag, which drops for a moment when an earlier save ends.
    stored_file = f"jupyterapp.serviceManager.contents.get({older}, {{content: true}})"
    for _ in range(120):
        if page.evaluate(stored_file)["content"]["cells"][0]["source"] == "My notes":
            break
        page.wait_for_timeout(250)

    app = f"{host.url}lite/notebooks/index.html?path="
    assert (
        LiteNotebook(page, app + edition)
        .read_cells()[0]["source"]
        .startswith("# Lab 38a")
    )
    page.goto(f"{host.url}lite/tree/index.html")
    page.get_by_text("38a-principles-000000.ipynb").wait_for()
    old = LiteNotebook(page, app + "38a-principles-000000.ipynb")
    assert old.read_cells()[0]["source"] == "My notes"
