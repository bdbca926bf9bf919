"""Load a lab's own functions, so that lesson tests run the code that readers see."""

import ast
from types import SimpleNamespace

from book import execute_cells, read_lab, split_sections


def load_cells(lab, cell_ids, **overrides):
    """Run the opening and these cells, and return their globals as attributes.

    `cell_ids` is separated by spaces. A cell that defines a function stops after its
    last one, which skips its simulation and figure. `overrides` replace globals, such
    as sliders, after each cell.
    """
    sources = {cell.id: cell.source for cell in read_lab(lab).cells}
    loaded = SimpleNamespace()
    namespace = execute_cells(split_sections(lab)[0], vars(loaded))
    for cell_id in cell_ids.split():
        module = ast.parse(sources[cell_id])
        if any(isinstance(node, ast.FunctionDef) for node in module.body):
            while not isinstance(module.body[-1], ast.FunctionDef):
                module.body.pop()
        exec(compile(module, cell_id, "exec"), namespace)
        namespace |= overrides
    return loaded
