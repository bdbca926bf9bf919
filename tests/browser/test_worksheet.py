"""A researcher takes their own files through the worksheet's page."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from book import WORKSHEET
from browsing import LabPage, get_page_path
from fmrilabs.simulate.studies import tables
from worksheet_runner import execute_worksheet

# The released edition's cell, whose default for repeats has since changed.
RELEASED_MODEL_CELL = """\
model = "ridge"  # @param ["ridge", "tuned ridge", "logistic regression", "linear SVM"]
repeats = 1  # @param {type:"integer"}
n_permutations = 999  # @param {type:"integer"}"""


def get_field(lab, name):
    return lab.page.get_by_label(name, exact=True)


def type_fields(lab, **fields):
    for name, text in fields.items():
        get_field(lab, name).press("ControlOrMeta+a")
        lab.page.keyboard.press("Delete")
        lab.page.keyboard.type(text)


def choose_option(lab, name, value):
    get_field(lab, f"Choices for {name}").select_option(label=value)


def save_download(lab, name):
    with lab.page.expect_download() as download:
        lab.page.get_by_role("link", name=f"Download {name}").press("Enter")
    assert download.value.suggested_filename == name
    return download.value.path()


@pytest.fixture
def open_idle_worksheet(create_context, host):
    """A touch screen starts no kernel ahead, and these tests need none."""
    context = create_context(has_touch=True, is_mobile=True)
    return lambda: LabPage(context.new_page(), host.url + get_page_path(WORKSHEET))


def test_added_files_produce_report(open_lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people, scans = tables(np.random.default_rng(0), "families", signal=True)
    people = people.rename(columns={"diagnosis": "<b>Größe</b>"})
    people.to_excel("my people.xlsx", index=False)
    scans.iloc[:, :31].to_csv("scans.csv", sep=";", decimal=",", index=False)
    links = (lab := open_lab(WORKSHEET)).page.locator(".cell_output a[download]")
    expect(lab.page.locator(".page-toc").get_by_text("Step 7")).to_be_visible()

    lab.add_files(tmp_path / "my people.xlsx", tmp_path / "scans.csv")
    expect(links).to_have_count(0)
    lab.click_button("Run all")
    expect(get_field(lab, "participants_file")).to_have_accessible_description(
        "Choose which of your files to use: my people.xlsx, scans.csv."
    )
    choose_option(lab, "participants_file", "my people.xlsx")
    choose_option(lab, "features_file", "scans.csv")
    expect(get_field(lab, "outcome")).to_have_accessible_description(
        re.compile("simulated study's column"), timeout=120_000
    )
    choose_option(lab, "outcome", "<b>Größe</b>")
    choose_option(lab, "family", "family")
    type_fields(lab, site=" sites ", n_permutations="19", repeats="2")
    lab.click_button("Run all")
    assert lab.wait_for_run() == "Check the field site, then press Run all."
    expect(get_field(lab, "site")).to_be_focused()
    expect(lab.get_cell("name-columns")).to_contain_text("nearest names are ['site'")
    assert "Traceback" not in lab.read_outputs()["match-rows"]

    choose_option(lab, "site", "(empty)")
    expect(lab.get_cell("name-columns")).not_to_contain_text("nearest names")
    lab.click_button("Run all")
    assert lab.wait_for_run() == "Finished"
    fields = {"participants_file": "my people.xlsx", "features_file": "scans.csv"}
    fields |= {"outcome": "<b>Größe</b>", "family": "family", "site": ""}
    native = execute_worksheet(**fields, repeats=2)
    for cell, section in {"match-rows": "sample", "write-methods": "methods"}.items():
        assert lab.read_outputs()[cell].strip() == str(native[f"{section}_section"])
    held_out = pd.read_csv(save_download(lab, "held-out.csv"))
    pd.testing.assert_frame_equal(held_out, native["held_out"], check_dtype=False)

    get_field(lab, "notes").press_sequentially("First <i>line\nSecond line")
    assert lab.run_cell("save-report") == "Finished"
    report = lab.page.context.new_page()
    report.set_content(save_download(lab, "report.html").read_text("utf-8-sig"))
    expect(report.locator("h1")).to_have_text(
        "Prediction of <b>Größe</b> in 200 people"
    )
    expect(report.locator("p").first).to_have_text("First <i>line")
    expect(report.locator("body")).to_contain_text(native["score_section"].blocks[0])
    assert (
        report.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 3
    )
    report.close()

    type_fields(lab, confounds="absent")
    expect(links.locator("visible=true")).to_have_count(0)
    lab.click_button("Run all")
    lab.wait_for_run()
    expect(links).to_have_count(0)
    assert lab.read_outputs()["honest-score"] == ""

    assert "replaced the earlier scans.csv" in lab.add_files(tmp_path / "scans.csv")
    lab.page.reload()
    expect(lab.page.locator("#lab-absent-files")).to_contain_text(
        "add my people.xlsx, scans.csv."
    )


def test_fields_are_isolated_between_tabs(open_idle_worksheet):
    first = open_idle_worksheet()
    type_fields(first, outcome="sex", participants_file="a.csv")
    second = open_idle_worksheet()
    expect(get_field(second, "outcome")).to_have_value("sex")
    type_fields(second, outcome="age", participants_file="b.csv")
    first.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(get_field(first, "outcome")).to_have_value("sex")
    first.page.reload()
    expect(get_field(first, "outcome")).to_have_value("sex")

    type_fields(first, site="centre")
    third = open_idle_worksheet()
    expect(get_field(third, "participants_file")).to_have_value("a.csv")
    expect(get_field(second, "site")).to_have_value("site")


def test_released_field_values_are_migrated(open_idle_worksheet):
    lab = open_idle_worksheet()
    edited = RELEASED_MODEL_CELL.replace("999", "99")
    edit = {"version": 2, "cell": "choose-model", "original": RELEASED_MODEL_CELL}
    lab.page.evaluate(
        """value => {
          const book = encodeURIComponent(new URL("..", location.href).pathname);
          localStorage[`fmrilabs@${book}/your-study/choose-model/0`] = value;
        }""",
        json.dumps(edit | {"source": edited}),
    )
    for tab in (open_idle_worksheet(), open_idle_worksheet()):
        expect(get_field(tab, "n_permutations")).to_have_value("99")
        expect(get_field(tab, "repeats")).to_have_value("10")
        expect(tab.page.locator("#lab-earlier")).to_be_hidden()
