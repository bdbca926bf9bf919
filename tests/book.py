"""Read the labs as the tests need them: by section, by cell and by printed text."""

import re
from functools import cache
from pathlib import Path

import nbformat

ROOT = Path(__file__).parent.parent
SITE = ROOT / "_build" / "html"
LABS = {path.name[:3]: path for path in sorted((ROOT / "labs").glob("*.ipynb"))}
WORKSHEET = "you"  # your-study.ipynb


@cache
def read_lab(lab):
    return nbformat.read(LABS[lab], as_version=4)


def select_code_cells(cells):
    return [cell for cell in cells if cell.cell_type == "code"]


def split_sections(lab):
    """The cells under each `##` heading, after those that open the lab."""
    found = [[]]
    for cell in read_lab(lab).cells:
        if cell.cell_type == "markdown" and cell.source.startswith("## "):
            found.append([])
        found[-1].append(cell)
    return found


def get_stdout(cells):
    """What the cells wrote to standard output."""
    return "".join(
        output["text"]
        for cell in select_code_cells(cells)
        for output in cell.outputs
        if output.get("name") == "stdout"
    )


def format_outputs(outputs):
    """Outputs as text, a figure as its description, to compare two runs of a cell."""
    parts = []
    for output in outputs:
        text = "".join(output.get("text", output.get("traceback", "")))
        if "data" in output:
            text = "".join(output["data"]["text/plain"]) + "\n"
        # A progress bar erases itself; anything else on stderr is a warning.
        if output.get("name") == "stderr":
            text = re.sub(r"\r[^\n]*(?=\r)", "", text).strip()
        parts.append(text)
    return "".join(parts)


def read_stored_outputs(lab):
    """What each code cell shows in the committed notebook."""
    return {
        cell.id: format_outputs(cell.outputs)
        for cell in select_code_cells(read_lab(lab).cells)
    }


def read_solutions(lab):
    """The right answers that are folded into each exercise, by its name."""
    return {
        cell.id.removesuffix("-solution"): re.findall(
            r"```python\n(.*?)```", cell.source, re.DOTALL
        )
        for cell in read_lab(lab).cells
        if cell.id.endswith("-solution")
    }


def get_cell_stdout(lab, cell_id):
    """What one cell printed, with runs of spaces closed up."""
    [cell] = [cell for cell in read_lab(lab).cells if cell.id == cell_id]
    return re.sub(" +", " ", get_stdout([cell]))


def execute_cells(cells, namespace):
    for cell in select_code_cells(cells):
        exec(compile(cell.source, cell.id, "exec"), namespace)
    return namespace


def load_definitions(lab, *cell_ids):
    """The names that the lab's opening and these cells define.

    Lesson tests call them, so that they test the very code that a reader sees.
    """
    cells = {cell.id: cell for cell in read_lab(lab).cells}
    return execute_cells(
        [*split_sections(lab)[0], *(cells[name] for name in cell_ids)], {}
    )
