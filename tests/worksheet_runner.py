"""Execute the worksheet's cells, with field values overridden."""

from book import WORKSHEET, execute_cells, read_lab, select_code_cells

LAST_CELL = "download-table"


def execute_worksheet(until=LAST_CELL, notebook=None, **fields):
    """Return the names that the worksheet has defined by the end of cell ``until``."""
    namespace, fields = {}, {"n_permutations": 19, "repeats": 1} | fields
    for cell in select_code_cells((notebook or read_lab(WORKSHEET)).cells):
        execute_cells([cell], namespace)
        if "@param" in cell.source:
            namespace |= fields
        if cell.id == until:
            return namespace
    raise KeyError(until)
