"""Mutation testing: each check rejects every single-point mutant of its solutions.

A mutant that is still right is listed in answers/LAB.toml, under
[EXERCISE.equivalent-mutants], as
`"part of the changed line" = "why it is still right"`.
"""

import ast
import copy
import re
import tomllib

import pytest
from sklearn.model_selection import KFold

from book import LABS, ROOT, execute_cells, read_lab, read_solutions, split_sections

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.Eq: [ast.NotEq, ast.Lt],
    ast.NotEq: [ast.Eq, ast.Lt],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
}
NAME_PAIRS = ["train test", "train new", "min max", "mean sum", "std var", "sf cdf"]
NAME_SWAPS = [pair.split()[::step] for pair in NAME_PAIRS for step in (1, -1)]
# Seeds, solvers, the number of folds and the settings to try are the reader's choice.
UNCONSTRAINED = re.compile(
    r"(random_state|shuffle|svd_solver|alphas|k|max_features)=|cv=\d+$"
    r"|[\w.]*(KFold|default_rng)\([^()]*\)$|grid = "
)


def replace_fields(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def swap_name_parts(name):
    words = name.split("_")
    for word, other in NAME_SWAPS:
        if word in words:
            yield "_".join(other if each == word else each for each in words)


def generate_mutations(node, parameters):
    """What a reader might have typed in place of this node."""
    match node:
        case ast.BinOp(left=left, op=op, right=right):
            yield from (
                replace_fields(node, op=new()) for new in OPERATORS.get(type(op), [])
            )
            yield from (left, right)
        case ast.AugAssign(target=target, value=value):
            yield ast.Assign([target], value, lineno=0)
        case ast.Compare(ops=[op]):
            for new in OPERATORS.get(type(op), []):
                yield replace_fields(node, ops=[new()])
        case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner):
            yield inner
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1 if value != 1 else 0)
        case ast.Constant(value=float(value)):
            levels = {0.95: [0.9, 0.99], 1.96: [1.645, 2.576]}
            yield from map(ast.Constant, levels.get(value, [value / 5]))
        case ast.Name(id=name, ctx=ast.Load()):
            others = [
                *swap_name_parts(name),
                *(parameters if name in parameters else []),
            ]
            yield from (replace_fields(node, id=other) for other in others)
        case ast.Attribute(attr=name):
            yield from (
                replace_fields(node, attr=other) for other in swap_name_parts(name)
            )
        case ast.Tuple(elts=[first, second], ctx=ast.Load()):
            yield replace_fields(node, elts=[second, first])
        case ast.Call(args=arguments, keywords=keywords):
            if len(arguments) == 1 and ast.unparse(node.func) != "list":
                yield arguments[0]
            for dropped in keywords:
                if not UNCONSTRAINED.match(ast.unparse(dropped)):
                    yield replace_fields(
                        node, keywords=[k for k in keywords if k != dropped]
                    )
        case ast.FunctionDef(body=[*start, ast.For() as loop, ast.Return() as end]):
            yield replace_fields(
                node, body=[*start, replace_fields(loop, body=[*loop.body, end])]
            )


def generate_mutants(node, parameters=()):
    """Copies of the tree, each with one mutation."""
    code = ast.unparse(node)
    if re.fullmatch(r"\w*Group\w*\([^()]*\)", code):
        yield ast.parse("KFold(5, shuffle=True, random_state=0)", mode="eval").body
    if UNCONSTRAINED.match(code):
        return
    if isinstance(node, ast.FunctionDef):
        parameters = [*parameters, *(parameter.arg for parameter in node.args.args)]
    yield from generate_mutations(node, parameters)
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            for new in generate_mutants(value, parameters):
                yield replace_fields(node, **{field: new})
        for index, child in enumerate(value if isinstance(value, list) else []):
            for new in (
                generate_mutants(child, parameters)
                if isinstance(child, ast.AST)
                else []
            ):
                children = [*value[:index], new, *value[index + 1 :]]
                yield replace_fields(node, **{field: children})


def find_mutated_line(code, original):
    """The line that holds the mutation."""
    lines = zip(code.splitlines(), original.splitlines(), strict=True)
    return next(new.strip() for new, old in lines if new != old)


@pytest.mark.filterwarnings("ignore")  # A warning does not stop a reader's code.
@pytest.mark.parametrize(
    ("lab", "name"), [(lab, name) for lab in LABS for name in read_solutions(lab)]
)
def test_check_rejects_mutants(lab, name, capsys):
    cells = {cell.id: cell for cell in read_lab(lab).cells}
    start = execute_cells([*split_sections(lab)[0], cells[f"{name}-starter"]], {})
    path = ROOT / "tests/labs/answers" / f"{lab}.toml"
    answers = tomllib.loads(path.read_text(encoding="utf-8"))[name]

    def is_accepted(code):
        # A mutation may make a loop endless.
        bounded = re.sub(r"\bwhile ", "while next(iterations) and ", code)
        namespace = start | {"KFold": KFold, "iterations": iter(range(1, 20_000))}
        try:
            exec(bounded, namespace)
        except Exception:
            return False
        execute_cells([cells[f"{name}-check"]], namespace)
        return "Correct: " in capsys.readouterr().out

    survivors = set()
    for tree in map(ast.parse, read_solutions(lab)[name]):
        original = ast.unparse(tree)
        codes = {ast.unparse(mutant) for mutant in generate_mutants(tree)} - {original}
        assert is_accepted(original)
        survivors |= {find_mutated_line(c, original) for c in codes if is_accepted(c)}

    equivalent = answers.get("equivalent-mutants", {})
    errors = [
        f"accepted: {line}"
        for line in sorted(survivors)
        if not any(part in line for part in equivalent)
    ] + [
        f"listed, but never accepted: {part}"
        for part in equivalent
        if not any(part in line for line in survivors)
    ]
    assert not errors, "\n".join(errors)
