"""Edits persist across reloads, tabs and editions."""

import json
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import Error, expect

from book import read_lab, select_code_cells
from browsing import LabPage, get_page_path

CELLS = select_code_cells(read_lab("38a").cells)
SMALL_LAB = ["a = 1", "b = 2", "c = 3"]
EDITED_SOURCE = "print('<b>mine</b> é 🧠')"


@pytest.fixture
def context(create_context):
    """A touch screen starts no kernel ahead, and these tests need none."""
    return create_context(has_touch=True, is_mobile=True)


def download_sources(lab):
    with lab.page.expect_download() as saved:
        lab.page.get_by_role("link", name="Download notebook").click()
    assert saved.value.suggested_filename == "38a-principles.ipynb"
    notebook = nbformat.read(saved.value.path(), 4)
    nbformat.validate(notebook)
    return {cell.id: cell.source for cell in notebook.cells}


def test_edits_persist_after_reload_and_crash(open_small_lab, open_lab):
    lab = open_small_lab(SMALL_LAB)
    lab.type_code(0, EDITED_SOURCE)
    lab.page.reload()
    assert lab.read_code(0) == EDITED_SOURCE
    lab.type_code(1, "x")
    lab.page.keyboard.press("Backspace")
    with lab.page.expect_event("crash"), pytest.raises(Error):
        lab.page.goto("chrome://crash")
    again = open_lab()
    assert [again.read_code(0), again.read_code(1)] == [EDITED_SOURCE, ""]


def test_concurrent_tabs_preserve_both_edits(open_small_lab, open_lab):
    lab, other = open_small_lab(SMALL_LAB), open_lab()
    lab.type_code(0, "one = 1")
    other.type_code(1, "two = 2")
    for tab in (lab, other, open_lab()):
        expect(tab.get_editor(0)).to_have_text("one = 1")
        expect(tab.get_editor(1)).to_have_text("two = 2")


def test_reset_restores_cell_and_page(open_small_lab):
    lab = open_small_lab(SMALL_LAB)
    for index in range(3):
        lab.type_code(index, EDITED_SOURCE)
    lab.click_button("Reset cell 1")
    assert [lab.read_code(0), lab.read_code(1)] == [SMALL_LAB[0], EDITED_SOURCE]
    lab.page.once("dialog", lambda dialog: dialog.dismiss())
    lab.click_button("Reset page")
    assert lab.read_code(1) == EDITED_SOURCE
    lab.page.once("dialog", lambda dialog: dialog.accept())
    lab.click_button("Reset page")
    lab.page.reload()
    assert [lab.read_code(index) for index in range(3)] == SMALL_LAB


def test_download_includes_edits_and_helper(lab):
    untouched = download_sources(lab)
    assert "unpack-helper" in untouched
    lab.type_code(1, EDITED_SOURCE)
    assert download_sources(lab) == untouched | {CELLS[1].id: EDITED_SOURCE}


def test_new_edition_lists_edits_to_changed_cells(lab, host, site, tmp_path):
    lab.type_code(0, EDITED_SOURCE)
    lab.type_code(1, "still = 'fits'")
    html = (site / get_page_path("38a")).read_text(encoding="utf-8")
    edition = host.replaced[get_page_path("38a")] = tmp_path / "edition.html"
    edition.write_text(html.replace('"source": "', '"source": "# new\\n', 1), "utf-8")
    lab.page.reload()
    assert lab.read_code(0) == f"# new\n{CELLS[0].source}"
    assert lab.read_code(1) == "still = 'fits'"

    lab.type_code(0, "newer = True")
    lab.page.reload()
    lab.page.get_by_text("Your edits to an earlier edition").click()
    expect(lab.page.locator("#lab-earlier pre")).to_have_text(EDITED_SOURCE)
    lab.page.on("dialog", lambda dialog: dialog.accept())
    lab.click_button("Put in cell 1")
    assert lab.read_code(0) == EDITED_SOURCE
    lab.click_button(f"Discard your edit of {CELLS[0].id}")
    expect(lab.page.locator("#lab-earlier")).to_be_hidden()


def test_every_storage_format_loads_without_loss(lab):
    """The sample is what readers' browsers hold. Add to it; never change it."""
    sample = json.loads(Path(__file__).with_name("stored_edits.json").read_bytes())
    lab.page.evaluate("sample => Object.assign(localStorage, sample)", sample)
    lab.page.reload()
    assert sorted(lab.page.locator("#lab-earlier pre").all_text_contents()) == [
        "k = 'format 2'",
        "n = 99\nprint(n)",
        '{"version": 1, "cut off',
    ]


@pytest.mark.parametrize(
    "refusal",
    [
        "Storage.prototype.setItem = () => { throw new DOMException('full') }",
        """const real = localStorage;
        Object.defineProperty(window, 'localStorage', { get() {
          if (new Error().stack.includes('lab.js')) throw new DOMException('denied');
          return real;
        }})""",
    ],
    ids=["full", "denied"],
)
def test_storage_error_shows_warning_and_edits_download(lab, refusal):
    lab.page.evaluate(f"() => {{ {refusal} }}")
    lab.type_code(0, EDITED_SOURCE)
    expect(lab.page.get_by_role("alert")).to_contain_text("refuses to store your edits")
    lab.page.evaluate("dispatchEvent(new Event('focus'))")
    assert download_sources(lab)[CELLS[0].id] == EDITED_SOURCE


def open_second_book(lab, host):
    host.sub_paths.append("/next-year/")
    url = f"http://{host.address}/next-year/{get_page_path('38a')}"
    return LabPage(lab.page.context.new_page(), url)


def reset_page(lab):
    lab.page.once("dialog", lambda dialog: dialog.accept())
    lab.click_button("Reset page")


def test_edits_are_isolated_between_books(open_small_lab, host):
    lab = open_small_lab(SMALL_LAB)
    lab.type_code(0, EDITED_SOURCE)
    other = open_second_book(lab, host)
    assert other.read_code(0) == SMALL_LAB[0]
    other.type_code(0, "theirs = 1")
    reset_page(other)
    lab.page.reload()
    assert lab.read_code(0) == EDITED_SOURCE


def test_format_1_entry_loads_and_is_never_deleted(open_small_lab, host):
    lab = open_small_lab(["n = 30"])
    key = "fmrilabs/38a-principles/code-1/8b511715"
    entry = {
        "version": 1,
        "cell": "code-1",
        "original": "n = 30",
        "source": EDITED_SOURCE,
    }
    lab.page.evaluate("e => Object.assign(localStorage, e)", {key: json.dumps(entry)})
    other = open_second_book(lab, host)
    assert other.read_code(0) == EDITED_SOURCE
    reset_page(other)
    for book, code in ((other, "n = 30"), (lab, EDITED_SOURCE)):
        book.page.reload()
        assert book.read_code(0) == code
    lab.type_code(0, "newer = 1")
    lab.page.reload()
    assert lab.read_code(0) == "newer = 1"
    expect(lab.page.locator("#lab-earlier")).to_be_hidden()
    assert json.loads(lab.page.evaluate("key => localStorage[key]", key)) == entry


@pytest.mark.parametrize("vendor", ["Apple Computer, Inc.", "Google Inc."])
def test_safari_shows_storage_expiry_warning(context, open_small_lab, vendor):
    context.add_init_script(
        f"Object.defineProperty(navigator, 'vendor', {{value: '{vendor}'}})"
    )
    lab = open_small_lab(SMALL_LAB)
    notice = lab.page.get_by_text("Safari erases your edits")
    expect(notice).to_be_hidden()
    lab.type_code(0, "x")
    expect(notice).to_be_visible(visible="Apple" in vendor)
    lab.page.reload()
    expect(notice).to_be_visible(visible="Apple" in vendor)
