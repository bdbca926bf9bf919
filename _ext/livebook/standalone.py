"""Make the copy of a lab that runs alone, with the helper package inside it."""

import base64
import io
import re
import zipfile
from pathlib import Path

import nbformat

from .paths import HELPER, read_files

# Subpackages that hold data. A notebook includes only those that its code imports.
DATASETS = ("haxby", "pain")

SETUP_SOURCE = """\
# @title Run this cell first: it unpacks the labs' helper package, fmrilabs
import base64
import io
import sys
import tempfile
import zipfile

sys.path.insert(0, tempfile.mkdtemp(prefix="fmrilabs-"))
zipfile.ZipFile(io.BytesIO(base64.b64decode("{archive}"))).extractall(sys.path[0])"""


def _encode_helper_archive(lab_source: str) -> str:
    """Zip fmrilabs as base64, without the data that `lab_source` does not import."""
    excluded_prefixes = tuple(
        f"{dataset}/"
        for dataset in DATASETS
        if not re.search(rf"fmrilabs(\.| import .*)\b{dataset}\b", lab_source)
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in read_files(HELPER).items():
            if not name.startswith(excluded_prefixes):
                # A ZipInfo has a fixed date, so equal files give equal notebooks.
                entry = zipfile.ZipInfo(f"fmrilabs/{name}")
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def build_standalone(lab: Path) -> str:
    """The lab without its outputs, and with a first code cell that sets it up."""
    notebook = nbformat.read(lab, as_version=4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code_cells:
        cell.update(outputs=[], execution_count=None)
    archive = _encode_helper_archive("\n".join(cell.source for cell in code_cells))
    setup_cell = nbformat.v4.new_code_cell(
        SETUP_SOURCE.format(archive=archive),
        id="unpack-helper",
        metadata={"cellView": "form", "jupyter": {"source_hidden": True}},
    )
    notebook.cells.insert(notebook.cells.index(code_cells[0]), setup_cell)
    return nbformat.writes(notebook)
