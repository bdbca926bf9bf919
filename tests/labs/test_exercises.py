"""Each check accepts right answers, and rejects the starter code and wrong answers.

Exercise NAME is the cells NAME-task, NAME-starter, NAME-check and NAME-solution.
answers/LAB.toml holds further answers, which run after the starter cell:

    [[NAME.right]]   `method` describes how it differs from the others, and `code`
    [[NAME.wrong]]   `message` is a substring of the expected verdict, and `code`
"""

import ast
import re
import tomllib
from itertools import takewhile

import pytest

from book import (
    LABS,
    ROOT,
    WORKSHEET,
    execute_cells,
    read_lab,
    read_solutions,
    select_code_cells,
    split_sections,
)

EXERCISES = [
    (lab, cell.id.removesuffix("-starter"))
    for lab in LABS
    for cell in read_lab(lab).cells
    if cell.id.endswith("-starter")
]
each_exercise = pytest.mark.parametrize(("lab", "name"), EXERCISES)


def get_cell(lab, cell_id):
    [cell] = [cell for cell in read_lab(lab).cells if cell.id == cell_id]
    return cell


def load_answers(lab, name, kind):
    path = ROOT / "tests/labs/answers" / f"{lab}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))[name].get(kind, [])


def get_preceding_imports(lab, cell_id):
    """The import statements that come before this cell in its section."""
    [cells] = [
        cells for cells in split_sections(lab) if cell_id in [c.id for c in cells]
    ]
    preceding_cells = select_code_cells(
        takewhile(lambda cell: cell.id != cell_id, cells)
    )
    statements = [
        each for cell in preceding_cells for each in ast.parse(cell.source).body
    ]
    imports = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    return "".join(f"{ast.unparse(statement)}\n" for statement in imports)


@pytest.fixture
def get_verdict(lab, name, capsys):
    def run_check(code):
        namespace = execute_cells(split_sections(lab)[0], {})
        exec(code, namespace)
        capsys.readouterr()
        execute_cells([get_cell(lab, f"{name}-check")], namespace)
        return capsys.readouterr().out

    return run_check


@each_exercise
def test_check_accepts_correct_answers(lab, name, get_verdict):
    assert read_solutions(lab)[name]
    # A solution is pasted over the starter, whose imports are then gone.
    imports = get_preceding_imports(lab, f"{name}-starter")
    for solution in read_solutions(lab)[name]:
        verdict = get_verdict(imports + solution)
        assert verdict.startswith("Correct: "), verdict
    starter = get_cell(lab, f"{name}-starter").source
    for answer in load_answers(lab, name, "right"):
        verdict = get_verdict(f"{starter}\n{answer['code']}")
        assert verdict.startswith("Correct: "), f"{answer['method']}: {verdict}"


@each_exercise
def test_check_rejects_incorrect_answers(lab, name, get_verdict):
    starter = get_cell(lab, f"{name}-starter").source
    assert get_verdict(starter).startswith("Not yet: ")
    for answer in load_answers(lab, name, "wrong"):
        verdict = get_verdict(f"{starter}\n{answer['code']}")
        assert verdict.startswith("Not yet: "), answer["code"]
        assert answer["message"] in verdict


@each_exercise
def test_exercise_has_three_correct_and_three_incorrect_answers(lab, name):
    correct_answers = [answer["code"] for answer in load_answers(lab, name, "right")]
    # Answers that differ in method call different sets of functions.
    called_functions = set()
    for code in [*read_solutions(lab)[name], *correct_answers]:
        calls = [n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Call)]
        called_functions.add(frozenset(ast.unparse(call.func) for call in calls))
    assert len(called_functions) >= 3
    # An answer that crashes or returns the wrong type is not a plausible one.
    messages = [answer["message"] for answer in load_answers(lab, name, "wrong")]
    assert sum(not re.match("raised|return", message) for message in messages) >= 3


@each_exercise
def test_solution_cell_has_a_hint_and_a_solution(lab, name):
    source = get_cell(lab, f"{name}-solution").source
    assert re.findall("<summary>(.*?)</summary>", source) == ["Hint", "Solution"]


@pytest.mark.parametrize("lab", [lab for lab in LABS if lab != WORKSHEET])
def test_lab_has_three_exercises(lab):
    assert sum(owner == lab for owner, _ in EXERCISES) >= 3


def test_book_has_six_leak_exercises():
    tasks = [c for lab in LABS for c in read_lab(lab).cells if c.id.endswith("-task")]
    assert sum("find the leak" in task.source.lower() for task in tasks) >= 6
