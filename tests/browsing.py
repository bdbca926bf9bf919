"""Find a browser, and drive a lab in it as a reader would."""

import os
import re
import shutil
from pathlib import Path

import pytest

from book import LABS

TIMEOUT_MS = 300_000
# Context options of a touch screen, on which no kernel starts before the first run.
NO_KERNEL = {"has_touch": True, "is_mobile": True}


def find_chromium(playwright, preferred=None):
    names = [
        os.environ.get("CHROMIUM"),
        preferred,
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    found = [shutil.which(name) for name in names if name]
    found.append(playwright.chromium.executable_path)
    return next((path for path in found if path and Path(path).exists()), None)


def skip_unless_in_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def read_pack_stages(site):
    """The stage of each pack of the runtime, by its path in the site."""
    script = next(site.glob("runtime/boot-*.js")).read_text(encoding="utf-8")
    packs = re.findall(r'"name":"(\w+\.\w+)","stage":"(.+?)"', script)
    return {f"runtime/{name}": stage for name, stage in packs}


def get_page_path(lab):
    return f"labs/{LABS[lab].stem}.html"


# What each cell of a page shows, in the form of `book.format_outputs`.
READ_OUTPUTS = """(document) => Object.fromEntries(
  [...document.querySelectorAll("div.cell")].map((cell) => [
    cell.id.replace("cell-", ""),
    [...cell.querySelectorAll(".cell_output > :not([hidden])")]
      .map((output) => (output.alt ? `${output.alt}\\n` : output.textContent))
      .join(""),
  ]))"""


class LabPage:
    def __init__(self, page, url):
        self.page = page
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(url)
        self.status = page.get_by_role("status").and_(page.locator("#lab-status"))

    def get_cell(self, cell_key):
        """A code cell, by its id or its index among the code cells."""
        if isinstance(cell_key, str):
            return self.page.locator(f"#cell-{cell_key}")
        return self.page.locator("div.cell").nth(cell_key)

    def get_editor(self, cell_key):
        return self.get_cell(cell_key).get_by_role("textbox")

    def read_code(self, cell_key):
        self.get_editor(cell_key).scroll_into_view_if_needed()
        return "\n".join(
            self.get_cell(cell_key).locator(".cm-line").all_text_contents()
        )

    def get_output(self, cell_key):
        return self.get_cell(cell_key).locator(".cell_output")

    def read_outputs(self):
        return self.page.evaluate(f"({READ_OUTPUTS})(document)")

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def is_stale(self, cell_key):
        return self.get_cell(cell_key).get_by_text("Out of date").is_visible()

    def select_code(self, cell_key):
        self.get_editor(cell_key).click()
        self.page.keyboard.press("ControlOrMeta+a")

    def type_code(self, cell_key, code):
        """Replace a cell's code, key by key."""
        self.select_code(cell_key)
        first, *others = code.split("\n")
        self.page.keyboard.type(first)
        for line in others:
            self.page.keyboard.press("Enter")
            # Type over the indent that the editor offers.
            self.page.keyboard.press("Shift+Home")
            self.page.keyboard.type(line)

    def paste_code(self, cell_key, code):
        self.select_code(cell_key)
        self.page.keyboard.insert_text(code)

    def add_files(self, *files):
        with self.page.expect_file_chooser() as chooser:
            self.click_button("Add files")
        chooser.value.set_files(files)
        self.status.filter(has_text=re.compile("^(Added|Not added)")).wait_for()
        return self.status.text_content()

    def start_cell(self, cell_key, code=None):
        if code is not None:
            self.paste_code(cell_key, code)
        self.get_cell(cell_key).get_by_role("button", name="Run cell").click()

    def wait_for_run(self):
        """Wait for the run to end, and return the status line."""
        busy = self.page.locator("[data-state=waiting], [data-state=running]")
        busy.first.wait_for(state="detached")
        self.page.wait_for_function(
            "!/^(Starting|Running)/.test(document.getElementById('lab-status').textContent)"
        )
        return self.status.text_content()

    def run_cell(self, cell_key, code=None):
        self.start_cell(cell_key, code)
        return self.wait_for_run()


class LiteNotebook:
    """A notebook in the JupyterLite app."""

    PANEL = "window.jupyterapp?.shell.currentWidget"

    def __init__(self, page, url):
        self.page = page
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(url)
        page.wait_for_function(f"{self.PANEL}?.sessionContext?.session?.kernel")

    def start_all(self):
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")

    def run_all(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        return self.read_cells()

    def read_cells(self):
        return self.page.evaluate(f"{self.PANEL}.content.model.toJSON().cells")
