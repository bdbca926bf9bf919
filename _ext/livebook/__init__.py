"""The Sphinx extension that turns the book into a site whose labs run."""

import sys
from typing import Any

from sphinx.application import Sphinx

from . import assets, drawings, execution, lab_pages, lite, notices, search
from .paths import HELPER


def setup(app: Sphinx) -> dict[str, Any]:
    # Here and not on the command line, so that a plain build is as strict as CI's.
    app.warningiserror = True
    # The API reference and the chapters' figures import the helper.
    sys.path.insert(0, str(HELPER.parent))
    for part in (execution, assets, drawings, lab_pages, lite, notices, search):
        part.setup(app)
    return {"parallel_read_safe": False}
