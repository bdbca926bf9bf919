"""Give the site its own scripts, styles, maths and fonts."""

import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from . import node
from .paths import EXT, NODE_MODULES

SCRIPTS = {
    "book.js": "page/book.ts",
    "lab.js": "page/main.ts",
    "search.js": "search/main.ts",
}
# The parts of MathJax that _config.yml loads, by directory in node_modules.
MATHJAX_FILES = {
    "mathjax": [
        "LICENSE",
        "startup.js",
        "core.js",
        "a11y/assistive-mml.js",
        "input/tex.js",
        "input/tex/extensions/*.js",
        "output/chtml.js",
    ],
    "@mathjax": ["*/chtml.js", "*/chtml/*/*"],
}


def _copy_mathjax(output_directory: Path) -> None:
    for name, patterns in MATHJAX_FILES.items():
        source_directory = NODE_MODULES / name
        for pattern in patterns:
            for source in source_directory.glob(pattern):
                target = output_directory / source.relative_to(source_directory)
                target.parent.mkdir(parents=True, exist_ok=True)
                source.copy(target)


def write_assets(app: Sphinx) -> None:
    static = Path(app.outdir, "_static")
    static.mkdir(parents=True, exist_ok=True)
    for name, entry in SCRIPTS.items():
        script = node.bundle_script(entry, "--target=es2020")
        (static / name).write_text(script, encoding="utf-8")
    for styles in (EXT / "page").glob("*.css"):
        shutil.copy(styles, static)
    _copy_mathjax(static / "mathjax")
    # GitHub Pages would drop every directory whose name starts with an underscore.
    Path(app.outdir, ".nojekyll").touch()


def drop_lite_assets(app: Sphinx, page: str, _: str, context: Any, *__: Any) -> None:
    """jupyterlite-sphinx adds a Google font and a script for buttons that we lack."""
    for kind in ("css_files", "script_files"):
        context[kind][:] = [
            file
            for file in context[kind]
            if "fonts.googleapis.com" not in str(file.filename)
            and "jupyterlite_sphinx" not in str(file.filename)
        ]


def fix_aria_roles(app: Sphinx, page: str, _: str, context: Any, *__: Any) -> None:
    """docutils gives a bibliography's entries a role that ARIA has withdrawn."""
    if "body" in context:
        old, new = 'role="doc-biblioentry"', 'role="listitem"'
        context["body"] = context["body"].replace(old, new)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_assets)
    app.connect("html-page-context", drop_lite_assets)
    app.connect("html-page-context", fix_aria_roles)
    app.add_css_file("book.css", priority=900)
    # Before MathJax and the editors, so that it marks plain text.
    app.add_js_file("book.js", priority=300, loading_method="defer")
