"""After Run all in Jupyter, any cell can be run again and prints the same.

Jupyter has one namespace. So a global that a cell takes from an earlier cell must
not be rebound, by that cell or by a later one, except by an import.
"""

import ast
import symtable

import pytest

from book import LABS, WORKSHEET, read_lab, select_code_cells


def find_globals(node):
    """The global names that a statement reads, and those that it binds."""
    module = symtable.symtable(ast.unparse(node), "<cell>", "exec")
    loop_variables = {
        name.id
        for loop in ast.walk(node)
        if isinstance(loop, ast.comprehension)
        for name in ast.walk(loop.target)
        if isinstance(name, ast.Name)
    }
    reads = {s.get_name() for s in module.get_symbols() if s.is_referenced()}
    binds = {s.get_name() for s in module.get_symbols() if s.is_local()}
    if isinstance(node, ast.AugAssign):
        reads |= binds
    scopes = module.get_children()
    for scope in scopes:
        reads |= {s.get_name() for s in scope.get_symbols() if s.is_global()}
        scopes.extend(scope.get_children())
    return reads - loop_variables, binds - loop_variables


def flatten_statements(statements):
    """Yield the simple statements, with a loop's header as an assignment."""
    for node in statements:
        if isinstance(node, ast.For):
            yield ast.Assign([node.target], node.iter, lineno=0)
            yield from flatten_statements(node.body)
        elif isinstance(node, ast.If):
            yield ast.Expr(node.test)
            yield from flatten_statements([*node.body, *node.orelse])
        else:
            yield node


def find_rebound_inputs(sources):
    """Describe each rebinding of a cell's input. `sources` maps cell ids to code."""
    first_readers, imports, errors = {}, set(), []
    for cell_id, source in sources.items():
        bound_here, function_inputs = set(), set()
        for node in flatten_statements(ast.parse(source).body):
            reads, binds = find_globals(node)
            for name in reads - bound_here:
                first_readers.setdefault(name, cell_id)
            bound_here |= binds
            if isinstance(node, ast.FunctionDef):
                function_inputs |= reads
            if isinstance(node, ast.Import | ast.ImportFrom):
                # The same import twice binds the same object.
                origins = {(name, getattr(node, "module", None)) for name in binds}
                binds = {name for name, _ in origins - imports}
                imports |= origins
            for name in sorted(binds & first_readers.keys()):
                errors.append(
                    f"{cell_id} rebinds {name}, read by {first_readers[name]}"
                )
        # A function reads its globals when it is called, which may be in a later cell.
        for name in function_inputs:
            first_readers.setdefault(name, cell_id)
    return errors


@pytest.mark.parametrize("lab", [lab for lab in LABS if lab != WORKSHEET])
def test_no_cell_input_is_rebound(lab):
    sources = {cell.id: cell.source for cell in select_code_cells(read_lab(lab).cells)}
    errors = find_rebound_inputs(sources)
    assert not errors, "\n".join(errors)


@pytest.mark.parametrize(
    ("sources", "error_count"),
    [
        (["y = 1", "print(y)", "y = 2"], 1),
        (["y = 1", "def f(): return y", "for y in []: pass"], 1),
        (["y = 1", "y += 1"], 1),
        (["y = 1\ndef f(): return y", "f()", "y = 2"], 1),
        (["from a import y", "y()", "from b import y"], 1),
        (["from a import y", "y()", "from a import y"], 0),
        (["y = 1; print(y)", "y = 2; print(y)"], 0),
        (["y = 1", "print(y)", "def f(y): return [y for y in y]"], 0),
    ],
)
def test_find_rebound_inputs_counts_rebindings(sources, error_count):
    assert len(find_rebound_inputs(dict(enumerate(sources)))) == error_count
