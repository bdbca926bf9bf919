"""Tell whether a cell has changed a library, which only a new Python can undo."""

import ast
import re
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

# As in `np.set_printoptions(2)`, `warnings.simplefilter("ignore")` or `os.chdir("..")`.
SETTER = re.compile(
    r"(re)?set(?!p$).*|use|simplefilter|filterwarnings|chdir|register.*"
    r"|ioff|interactive|switch_backend|basicConfig"
    r"|update|append|extend|insert|remove|pop|clear"
)
# What these change cannot be read from the code.
INDIRECT = {"setattr", "delattr", "vars", "exec"}
# Any other magic may change a setting, as `%precision` does. `SVC?` is `%pinfo SVC`.
HARMLESS_MAGICS = {"pinfo", "pinfo2", "time", "timeit"}


def _find_mutation_target(node: ast.AST) -> ast.expr | None:
    """What this piece of code assigns into, or calls a setter of."""
    match node:
        case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
            return node.value
        case ast.Expr(ast.Call(ast.Attribute(attr=name) | ast.Name(name) as called)):
            return called if SETTER.fullmatch(name) else None
    return None


def _has_unknown_effects(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant(magic), *_]):
            return magic not in HARMLESS_MAGICS
    return isinstance(node, ast.Name) and node.id in INDIRECT


def _is_in_library(node: ast.expr | None, names: dict[str, Any]) -> bool:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    value = names.get(node.id) if isinstance(node, ast.Name) else None
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return value.__module__ != "__main__"
    return isinstance(value, ModuleType)


def mutates_library(source: str, names: dict[str, Any]) -> bool:
    """`names` are those that the cell left behind."""
    try:
        tree = ast.parse(TransformerManager().transform_cell(source))
    except (SyntaxError, ValueError):
        return False
    return any(
        _has_unknown_effects(node) or _is_in_library(_find_mutation_target(node), names)
        for node in ast.walk(tree)
    )
