"""Editing and running cells on the page."""

import re
import string

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.short_runs


@pytest.fixture
def lab(open_small_lab):
    return open_small_lab(["pass"])


def test_every_printable_key_types_its_character(lab):
    keys = f"# {string.digits}{string.ascii_letters}{string.punctuation}"
    lab.type_code(0, keys)
    assert lab.read_code(0) == keys
    lab.type_code(0, "for n in (1, 3):\n    print(n/2)")
    assert lab.run_cell(0) == "Finished"
    expect(lab.get_output(0)).to_have_text("0.5 1.5")


def test_keyboard_supports_edit_run_undo_and_tab(open_small_lab):
    lab = open_small_lab(["import math"])
    expect(lab.get_cell(0).locator(".tok-keyword").first).to_have_text("import")
    lab.get_editor(0).focus()
    keyboard = lab.page.keyboard
    keyboard.press("ControlOrMeta+End")
    keyboard.type("\nprint(84 // 2)")
    keyboard.press("Shift+Enter")
    assert lab.wait_for_run() == "Finished"
    expect(lab.get_output(0)).to_have_text("42")
    for _ in "print(84 // 2)":
        keyboard.press("ControlOrMeta+z")
    assert lab.read_code(0) == "import math"
    keyboard.press("Tab")
    expect(
        lab.page.get_by_role("button", name="Run cell 1", exact=True)
    ).to_be_focused()


def test_each_output_type_is_rendered(lab):
    output = lab.get_output(0)
    lab.run_cell(0, "import pandas as pd\npd.DataFrame({'score': [0.75]})")
    expect(output.get_by_role("cell", name="0.75")).to_be_visible()

    lab.run_cell(0, "from fmrilabs import draw\ndraw.panels('A finding')\ndraw.show()")
    expect(output.get_by_role("img", name="Figure: A finding.")).to_be_visible()

    lab.run_cell(0, "print('  0%', end='')\nprint('\\r 50%', end='')\nprint('\\r100%')")
    expect(output).to_have_text("100%")

    lab.run_cell(0, "display('old', display_id=True).update('new')")
    expect(output).to_have_text("'new'")

    status = lab.run_cell(0, "import numpy as np\nnp.linspace(0, 1, -1)")
    assert status.startswith("Cell 1 raised an error")
    expect(output).to_contain_text("ValueError: Number of samples, -1")
    expect(output).to_contain_text("raise ValueError(")
    assert "\x1b" not in output.text_content()

    lab.run_cell(0, "input()")
    expect(output).to_contain_text("RuntimeError: input() cannot ask")

    for code in ("exit()", "quit()", "exit(1)"):
        lab.run_cell(0, code)
        expect(output).to_contain_text("RuntimeError: exit() cannot end Python")

    assert lab.run_cell(0, "%pip install seaborn").startswith("Cell 1 raised an error")
    expect(output).to_contain_text("seaborn is not among this site's packages")
    assert lab.run_cell(0, "%pip install numpy") == "Finished"


def test_markup_in_output_is_escaped_or_sanitized(lab):
    markup = "<img src=x onerror='window.ran = 1'><b>bold</b>"
    lab.run_cell(0, f"print({markup!r})\nraise ValueError({markup!r})")
    expect(lab.get_output(0)).to_contain_text(markup)
    expect(lab.get_output(0).locator("img, b")).to_have_count(0)

    lab.run_cell(0, f"from IPython.display import HTML\nHTML({markup!r})")
    expect(lab.get_output(0).locator("b")).to_have_text("bold")
    assert lab.page.evaluate("window.ran") is None


def test_stdout_streams_and_escape_interrupts_infinite_loop(lab):
    lab.start_cell(0, "print('started')\nwhile True: pass")
    lab.get_output(0).get_by_text("started").wait_for()
    expect(lab.status).to_have_text(re.compile(r"Running cell 1 of \d+"))
    lab.start_cell(0, "print('again')")
    expect(lab.status).to_contain_text("If it does not end, press Stop")
    lab.get_editor(0).press("Escape")
    assert lab.wait_for_run().startswith("Stopped")
    expect(lab.get_cell(0)).to_contain_text("stopped before it finished")
    assert lab.run_cell(0, "print('again')") == "Finished"
    expect(lab.get_output(0)).to_have_text("again")


def test_infinite_output_is_truncated_and_interruptible(lab):
    for flood in ("print('x')", "print('x' * 5000)", "print(1); display(2)"):
        lab.start_cell(0, f"while True: {flood}")
        lab.get_output(0).get_by_text("left out").first.wait_for()
        lab.page.wait_for_timeout(500)
        lab.click_button("Stop")
        assert lab.wait_for_run().startswith("Stopped")
        text = lab.get_output(0).text_content()
        assert len(text) < 110_000
        assert text.count("\n") <= 1_000


def test_untraced_modules_load_on_demand(lab):
    code = """
import ssl, sqlite3, matplotlib.pyplot as plt
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
plt.title(r"$\\sum x$", family="serif")
plt.savefig("x.pdf")
print(open("x.pdf", "rb").read(4), ssl.OPENSSL_VERSION[:7])
print(RandomForestClassifier(3, bootstrap=False).fit([[0], [1]], [0, 1]).predict([[1]]))
print(get_ipython().kernel.complete("plt.savef", 9)["matches"])
"""
    assert lab.run_cell(0, code) == "Finished"
    expect(lab.get_output(0)).to_have_text(
        re.compile(r"b'%PDF' OpenSSL\s+\[1\]\s.*savefig")
    )
    expect(lab.get_output(0).locator(".stderr")).to_have_count(0)
    assert lab.run_cell(0, "from sklearn.svm import SVC\nhelp(SVC)") == "Finished"
    expect(lab.get_output(0)).to_contain_text("C-Support Vector Classification")


def test_progress_bar_updates_during_execution(lab):
    code = "import time, tqdm.auto\nfor _ in tqdm.auto.trange(9999): time.sleep(0.05)"
    lab.start_cell(0, code)
    lab.get_output(0).get_by_text(re.compile(r" [1-9]\d+/9999")).wait_for()
    assert lab.get_output(0).text_content().count("/9999") == 1
    expect(lab.get_output(0)).not_to_contain_text("Warning")


def test_cell_output_can_link_large_download(lab):
    code = """import base64
from IPython.display import HTML
data = base64.b64encode("é,1\\n".encode() * 1_500_000).decode()
HTML(f'<a download="held-out.csv" href="data:text/csv;base64,{data}">Save it</a>')"""
    assert lab.run_cell(0, code) == "Finished"
    with lab.page.expect_download() as saved:
        lab.page.get_by_role("link", name="Save it").click()
    assert saved.value.suggested_filename == "held-out.csv"
    assert saved.value.path().read_bytes() == "é,1\n".encode() * 1_500_000
