"""Give each lab's page its toolbar, and what the script needs to run its cells."""

from pathlib import Path
from typing import Any

import jinja2
import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from .lite import PRELOADED_PACKAGES, published
from .paths import EXT, ROOT
from .repository import get_colab_url


def _read_cells(app: Sphinx, page: str) -> list[Any]:
    source = Path(app.env.doc2path(page))
    return nbformat.read(source, 4).cells if source.suffix == ".ipynb" else []


def label_cells(app: Sphinx, doctree: nodes.document) -> None:
    """Carry each cell's id, and each figure's description, into the page."""
    cells = _read_cells(app, app.env.docname)
    for node in doctree.findall(nodes.container):
        if node.get("nb_element") == "cell_code":
            node["ids"].append(f"cell-{cells[node['cell_index']].id}")
        if node.get("nb_element") == "mime_bundle":
            forms = {child["mime_type"]: child for child in node.children}
            for image in node.findall(nodes.image):
                image["alt"] = forms["text/plain"].astext()


def describe_code_cells(cells: list[Any]) -> list[dict[str, Any]]:
    descriptions, section = [], 0
    for cell in cells:
        if cell.cell_type == "code":
            descriptions.append(
                {"id": cell.id, "section": section, "source": cell.source}
            )
        elif cell.source.startswith("## "):
            section += 1
    return descriptions


def add_toolbar(app: Sphinx, page: str, _: str, context: Any, doctree: Any) -> None:
    cells = describe_code_cells(_read_cells(app, page)) if doctree else []
    if not cells:
        return
    name, site = Path(page).name, published[app]
    repository = app.config.html_theme_options["repository_url"]
    template = (EXT / "page" / "toolbar.html").read_text(encoding="utf-8")
    toolbar = jinja2.Template(template, autoescape=True).render(
        name=name,
        edition=site.editions[f"{name}.ipynb"],
        colab=get_colab_url(repository, ROOT),
        lab={
            "name": name,
            "cells": cells,
            "worker": f"../{site.worker}",
            "boot": f"../{site.boot}",
            "present": PRELOADED_PACKAGES.split(),
        },
    )
    context["body"] = context["body"].replace("</h1>", f"</h1>\n{toolbar}", 1)
    app.add_css_file("lab.css", priority=900)
    app.add_js_file("lab.js", loading_method="defer")


def list_lab_pages(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """A lab's page names scripts and a repository that change without it."""
    return [page for page in env.found_docs if page.startswith("labs/")]


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", label_cells)
    app.connect("env-updated", list_lab_pages)
    app.connect("html-page-context", add_toolbar)
