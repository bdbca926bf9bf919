"""A reader's own notebook of one cell, in the JupyterLite app."""

from browsing import LiteNotebook

RESTORE_DATABASE = """async ({ version, stores }) => {
  const base = new URL(".", location).pathname;
  const request = indexedDB.open(`JupyterLite Storage - ${base}`, version);
  request.onupgradeneeded = () => {
    for (const [name, records] of Object.entries(stores)) {
      const store = request.result.createObjectStore(name);
      for (const [key, record] of Object.entries(records)) store.put(record, key);
    }
  };
  await new Promise((resolve) => (request.onsuccess = resolve));
  request.result.close();
}"""
NOTEBOOK_NAME = "38a-principles-000000.ipynb"
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {
        "kernelspec": {"name": "python", "display_name": "Python (Pyodide)"},
    },
    "cells": [
        {
            "id": "my-code",
            "cell_type": "code",
            "source": "# σ",
            "metadata": {},
            "execution_count": 1,
            "outputs": [{"output_type": "stream", "name": "stdout", "text": "0.517\n"}],
        }
    ],
}


class Tab(LiteNotebook):
    """A reader at the keyboard, in a notebook of one cell."""

    def __init__(self, context, book, path=NOTEBOOK_NAME):
        super().__init__(context.new_page(), f"{book}lite/notebooks/?path={path}")
        self.notification = self.page.get_by_role("alert").filter(visible=True)

    def type_text(self, text, delay=0):
        self.page.locator(".jp-CodeCell .cm-content").first.click()
        self.page.keyboard.press("ControlOrMeta+End")
        self.page.keyboard.type(text, delay=delay)

    def clear_cell(self):
        self.page.locator(".jp-CodeCell .cm-content").first.click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.press("Delete")

    def run_code(self, code):
        self.type_text(f"\n{code}")
        self.page.keyboard.press("Control+Enter")
        return self.page.locator(".jp-OutputArea").first

    def get_path(self):
        return self.page.evaluate(f"{self.PANEL}.context.path")

    def wait_for_autosave(self):
        self.page.wait_for_function(f"!{self.PANEL}.context.model.dirty")

    def read_file(self, path):
        get = "path => jupyterapp.serviceManager.contents.get(path, {content: true})"
        return self.page.evaluate(get, path)["content"]

    def read_source(self, path):
        return self.read_file(path)["cells"][0]["source"]


def restore_database(context, book, database):
    page = context.new_page()
    page.goto(f"{book}lite/jupyter-lite.json")
    page.evaluate(RESTORE_DATABASE, database)
    page.close()


def store_notebook(context, book, **cell):
    record = {
        "name": NOTEBOOK_NAME,
        "path": NOTEBOOK_NAME,
        "type": "notebook",
        "format": "json",
        "mimetype": "application/json",
        "content": NOTEBOOK | {"cells": [NOTEBOOK["cells"][0] | cell]},
        "size": 1,
        "writable": True,
        "created": "2027-01-01T10:00:00.000Z",
        "last_modified": "2027-01-01T10:00:00.000Z",
    }
    restore_database(
        context, book, {"version": 1, "stores": {"files": {NOTEBOOK_NAME: record}}}
    )
    return book
