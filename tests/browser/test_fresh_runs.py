"""An output equals a fresh run of the opening and its section, or is marked stale."""

import os
import random

import pytest
from playwright.sync_api import expect

from small_lab import list_cell_chains, run_in_new_python

pytestmark = pytest.mark.short_runs

# `make bench` tries more.
SEED_COUNT = int(os.environ.get("SEED_COUNT", 1))
MIN_ROUNDS = 25
SLIDER = '  # @param {type:"slider", min:1, max:50, step:1}'
LAB = [
    ["import math\nshared = [1]"],
    [
        f"n = 3{SLIDER}",
        "data = list(range(n))\nprint(data, shared)",
        "data.append(max(data))\nprint(data)",
        "print(sum(data), round(math.pi, 2))",
    ],
    [f"k = 2{SLIDER}", "shared.append(k)\nprint(shared)", "print(max(shared), math.e)"],
]
# Lines that a reader might put first in a cell.
EDITS = [
    "shared.append(7)",
    "shared += [8]; print(shared)",
    "data = [5, 6]",
    "data.reverse()",
    "print(data)",
    "n = k = 9",
    "max = min",
    "math.pi = math.e = 3",
    "import builtins; builtins.sum = len",
    "import random; random.seed(1); shared.append(random.random())",
    "open('note', 'a').write('x'); print(open('note').read())",
    "del shared",
    "1/0",
]


class RandomUser:
    """Does one thing at random at a time, and does not always wait for its end."""

    def __init__(self, lab, seed):
        self.lab, self.random = lab, random.Random(seed)
        self.originals = [source for section in LAB for source in section]

    def choose_cell(self):
        return self.random.randrange(len(self.originals))

    def edit_cell(self):
        cell = self.choose_cell()
        # The new line comes first, so that the editor indents nothing.
        for key in ("ControlOrMeta+Home", "Enter", "ControlOrMeta+Home"):
            self.lab.get_editor(cell).press(key)
        self.lab.page.keyboard.type(self.random.choice(EDITS))
        return cell

    def edit_and_run(self):
        self.lab.start_cell(self.edit_cell())

    def delete_line(self):
        cell = self.choose_cell()
        if self.lab.read_code(cell).split("\n")[0] in EDITS:
            self.lab.get_editor(cell).press("ControlOrMeta+Home")
            self.lab.page.keyboard.press("ControlOrMeta+Shift+k")
        self.lab.start_cell(cell)

    def move_slider(self):
        slider = self.lab.page.get_by_role("slider").nth(self.random.randrange(2))
        slider.press(self.random.choice(["ArrowLeft", "ArrowRight"]))

    def run_cell(self):
        self.lab.start_cell(self.choose_cell())

    def run_all(self):
        self.lab.click_button("Run all")

    def start_and_stop(self):
        self.run_all()
        self.lab.page.keyboard.press("Escape")

    def reset_cell(self):
        buttons = self.lab.page.get_by_role("button", name="Reset cell").all()
        if buttons:
            self.random.choice(buttons).click()

    def reset_page(self):
        self.lab.click_button("Reset page")

    def reload_page(self):
        self.lab.page.reload()

    def perform_random_action(self):
        often = [self.edit_and_run, self.run_cell, self.run_all, self.reset_cell]
        sometimes = [self.edit_cell, self.delete_line, self.move_slider]
        seldom = [self.start_and_stop, self.reset_page, self.reload_page]
        action = self.random.choice(4 * often + 3 * sometimes + seldom)
        action()
        return action.__name__

    def list_current_outputs(self):
        """Each output that is not marked, and what a fresh run of its code gives."""
        code = (self.lab.read_code(index) for index in range(len(self.originals)))
        sections = [[next(code) for _ in section] for section in LAB]
        pairs = zip(
            self.lab.read_outputs().values(), list_cell_chains(sections), strict=True
        )
        return [
            (shown, run_in_new_python(*chain))
            for index, (shown, chain) in enumerate(pairs)
            if not self.lab.is_stale(index)
        ]


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_random_actions_leave_no_unmarked_stale_output(open_small_lab, seed):
    lab = open_small_lab(*LAB)
    lab.page.on("dialog", lambda dialog: dialog.accept())
    user, done, compared = RandomUser(lab, seed), [], []
    for round_index in range(2 * MIN_ROUNDS):
        if round_index >= MIN_ROUNDS and len(set(compared)) > 10:
            break
        done += [
            user.perform_random_action()
            for _ in range(user.random.choice([1, 1, 2, 3]))
        ]
        lab.wait_for_run()
        for shown, fresh in user.list_current_outputs():
            assert fresh in shown if fresh.endswith("Error") else shown == fresh, done
            compared.append(fresh)
    # Marking everything as out of date must not pass.
    assert len(set(compared)) > 10


def record_runs(lab):
    lab.page.evaluate("""() => {
      window.ran = [];
      new MutationObserver((changes) => changes.forEach(({ target }) => {
        if (target.dataset.state === "running") ran.push(+target.id.split("-").pop());
      })).observe(document.body, { attributeFilter: ["data-state"], subtree: true });
    }""")

    def take_executed_cells():
        assert lab.wait_for_run() == "Finished"
        return lab.page.evaluate("ran.splice(0)")

    return take_executed_cells


def test_common_actions_execute_each_cell_once(open_small_lab):
    lab = open_small_lab(
        ["import numpy as np\nfrom fmrilabs import draw"],
        [f"n = 3{SLIDER}", "x = np.arange(n)", "ax = draw.panels('A')", "print(x)"],
        ["k = 1", "print(k)"],
    )
    take_executed_cells = record_runs(lab)
    lab.click_button("Run all")
    assert take_executed_cells() == [1, 2, 3, 4, 5, 6, 7]
    lab.page.get_by_role("slider").press("ArrowRight")
    assert take_executed_cells() == [2, 3, 4, 5]
    lab.start_cell(4, "print(x / 2)")
    assert take_executed_cells() == [5]
    lab.click_button("Reset cell 5")
    lab.start_cell(4)
    assert take_executed_cells() == [1, 2, 3, 4, 5]
    lab.click_button("Reset cell 2")
    assert take_executed_cells() == [2, 3, 4, 5]
    for cell in (5, 6):
        lab.start_cell(cell)
        assert take_executed_cells() == [cell + 1]
    assert lab.page.evaluate("workersStarted") == 2


def test_section_is_isolated_from_other_sections_and_deleted_code(open_small_lab):
    lab = open_small_lab(["pass"], ["noise = 0.1"], ["noise = 0.5", "print(noise)"])
    lab.click_button("Run all")
    lab.wait_for_run()
    lab.type_code(2, "nosie = 0.9")
    assert lab.run_cell(3).startswith("Cell 4 raised an error")
    expect(lab.get_output(3)).to_contain_text("NameError")


def test_section_is_isolated_from_other_settings_and_history(open_small_lab):
    lab = open_small_lab(["pass"], ["%precision 1\n41 + 1"], ["3.14159", "Out"])
    lab.click_button("Run all")
    assert lab.wait_for_run().startswith("Cell 4 raised an error")
    expect(lab.get_output(1)).to_have_text("42")
    expect(lab.get_output(2)).to_have_text("3.14159")
    expect(lab.get_output(3)).to_contain_text("NameError")


@pytest.mark.parametrize("button", ["Reset cell 2", "Reset page"])
def test_reset_undoes_indirect_library_mutation(open_small_lab, button):
    lab = open_small_lab(["import math"], ["pass", "print(math.tau > 6)"])
    lab.page.on("dialog", lambda dialog: dialog.accept())
    lab.type_code(1, "for module in [[math]]: module[0].tau = 0")
    lab.run_cell(2)
    expect(lab.get_output(2)).to_have_text("False")
    lab.click_button(button)
    assert lab.run_cell(2) == "Finished"
    expect(lab.get_output(2)).to_have_text("True")


def test_reset_interrupts_edited_cell_and_restores_output(open_small_lab):
    lab = open_small_lab(["pass"], ["print('stored')"])
    lab.start_cell(1, "print('mine')\nwhile True: pass")
    lab.get_output(1).get_by_text("mine", exact=True).wait_for()
    lab.click_button("Reset cell 2")
    lab.wait_for_run()
    assert (lab.read_outputs()["code-2"], lab.is_stale(1)) == ("stored\n", False)


def test_unpicklable_objects_fall_back_to_replay(open_small_lab):
    deep = "deep = []\nfor _ in range(9999): deep = [deep]"
    lab = open_small_lab([deep, "lazy = (n for n in 'ab')", "print(next(lazy))"])
    for _ in range(2):
        assert lab.run_cell(2) == "Finished"
        expect(lab.get_output(2)).to_have_text("a")


def test_deleting_code_resets_style_and_seed(open_small_lab):
    opening = "import matplotlib.pyplot as plt, numpy as np\nfrom fmrilabs import draw"
    report = "print(plt.rcParams['axes.spines.top'], np.random.rand() == first)"
    lab = open_small_lab(
        [f"{opening}\nfirst = np.random.RandomState(0).rand()"], ["", ""]
    )
    lab.paste_code(1, "draw.panels('A'); np.random.seed(0)")
    for _ in range(2):
        lab.run_cell(2, report)
        expect(lab.get_output(2)).to_have_text("False True")
    lab.run_cell(1)
    lab.type_code(1, "pass")
    lab.run_cell(2)
    expect(lab.get_output(2)).to_have_text("True False")
    lab.run_cell(2, "plt.plot([1]);")
    expect(lab.get_output(2).locator("img")).to_be_visible()
    assert lab.page.evaluate("workersStarted") == 1


def test_edit_during_run_marks_outputs_stale_on_screen_and_in_print(open_small_lab):
    lab = open_small_lab(["n = 1"], ["pass", "print(n)"])
    lab.paste_code(1, "import time\nprint('started')\ntime.sleep(2)")
    lab.click_button("Run all")
    lab.get_output(1).get_by_text("started").wait_for()
    lab.type_code(0, "n = 2")
    assert lab.wait_for_run() == "Finished"
    expect(lab.get_output(2)).to_have_text("1")
    expect(lab.get_cell(2)).to_contain_text("Out of date: cell 1 changed")
    lab.page.emulate_media(media="print")
    assert lab.is_stale(2)
    expect(lab.page.get_by_role("button", name="Run cell")).to_have_count(0)
