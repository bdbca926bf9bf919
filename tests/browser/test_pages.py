"""Every page can be read: by anyone, on any screen, and on paper."""

import re
import unicodedata

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from book import LABS, ROOT, get_stdout, read_lab, select_code_cells
from browsing import NO_KERNEL, TIMEOUT_MS, LabPage, get_page_path

pytestmark = pytest.mark.short_runs

PAGES = [f"chapters/{page.stem}.html" for page in sorted(ROOT.glob("chapters/*.md"))]
PAGES += [*map(get_page_path, LABS), "search.html?q=leakage"]
AXE = ROOT / "_ext/node_modules/axe-core/axe.min.js"
TOO_WIDE = """parts => parts
  .filter((part) => part.clientWidth && part.scrollWidth > part.clientWidth + 2)
  .map((part) => part.textContent)"""

# axe's time grows with the text, so skip blocks that add no new kind of element.
REPEATED_BLOCKS = "article :is(div.cell, section > details, section > p, div.math)"
HIDE_DUPLICATES = """blocks => {
  const seen = new Set();
  for (const block of blocks) {
    const count = seen.size;
    for (const part of [block, ...block.querySelectorAll(":not(mjx-container *)")]) {
      const attributes = part.getAttributeNames();
      seen.add([block.tagName, part.tagName, part.classList, attributes].join());
    }
    if (seen.size === count) block.style.display = "none";
  }
}"""


def set_layout(page, theme, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    expect(page.locator("html")).to_have_attribute("data-theme", theme)


def find_violations(page):
    # The theme makes scrollable blocks focusable 300 ms after a resize.
    page.wait_for_function("""() => [
      ...document.querySelectorAll("pre, .pst-scrollable-table-container"),
    ].every((box) => box.scrollWidth <= box.clientWidth || box.tabIndex === 0)""")
    if not page.evaluate("'axe' in window"):
        page.add_script_tag(path=AXE)
    return page.evaluate("""async () => {
      const { violations } = await axe.run({ resultTypes: ["violations"] });
      return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    }""")


@pytest.mark.parametrize("path", PAGES)
def test_page_is_accessible_without_overflow(create_context, host, path):
    page = create_context(
        viewport={"width": 375, "height": 800}, **NO_KERNEL
    ).new_page()
    page.goto(host.url + path)
    page.evaluate("window.MathJax?.startup?.promise")
    if path.startswith("search"):
        page.locator("#search-results li").first.wait_for()
    page.evaluate(
        "document.querySelectorAll('article details').forEach(d => d.open = 1)"
    )
    expect(page.locator("mjx-merror, .math:not(:has(mjx-container))")).to_have_count(0)
    layouts = [("dark", 375), ("light", 1280)]
    for theme, width in layouts:
        set_layout(page, theme, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        blocks = page.locator("div.math > *, .cell_output pre")
        assert blocks.evaluate_all(TOO_WIDE) == []
    page.locator(REPEATED_BLOCKS).evaluate_all(HIDE_DUPLICATES)
    for theme, width in reversed(layouts):
        set_layout(page, theme, width)
        assert find_violations(page) == []
    assert not host.missing


def test_live_output_is_accessible(open_small_lab):
    lab = open_small_lab(["pass"])
    code = """import sys, pandas, fmrilabs.draw
display(pandas.DataFrame({'a': [1, 2]}))
print('wide ' * 99); print('note', file=sys.stderr)
fmrilabs.draw.panels('A finding')
1 / 0"""
    lab.run_cell(0, code)
    expect(
        lab.get_output(0).locator("table, img, .stdout, .stderr, .traceback")
    ).to_have_count(5)
    for theme in ("light", "dark"):
        set_layout(lab.page, theme, 1280)
        assert find_violations(lab.page) == []


def test_lab_content_is_visible_without_javascript(create_context, host):
    page = create_context(java_script_enabled=False).new_page()
    lab = LabPage(page, host.url + get_page_path("38a"))
    # test_native_outputs.py checks every lab's markup. This checks that it is visible.
    visible_text = " ".join(page.locator("article").inner_text().split())
    for cell in select_code_cells(read_lab("38a").cells):
        assert " ".join(cell.source.split()) in visible_text
        assert " ".join(get_stdout([cell]).split()[:5]) in visible_text
    expect(page.locator(".cell_output img").first).to_be_visible()
    expect(lab.page.get_by_role("button", name="Run all")).to_be_hidden()
    expect(lab.page.get_by_role("link", name="Download notebook")).to_be_visible()


def test_toc_link_closes_dialog_and_scrolls_to_heading(create_context, host):
    page = create_context(
        viewport={"width": 390, "height": 800}, **NO_KERNEL
    ).new_page()
    page.goto(host.url + get_page_path("38a"), wait_until="networkidle")
    page.locator(".secondary-toggle").tap()
    page.locator("dialog[open] .toc-h2 > a").nth(1).tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    heading = page.locator("article h2").nth(1)
    expect(heading).to_be_in_viewport()
    toolbar = page.locator(".lab-toolbar").bounding_box()
    assert heading.bounding_box()["y"] >= toolbar["y"] + toolbar["height"]


@pytest.mark.parametrize("selector", [".primary-toggle", ".secondary-toggle"])
def test_menu_button_has_focus_ring_and_escape_restores_focus(
    create_context, host, selector
):
    page = create_context(
        viewport={"width": 390, "height": 800}, **NO_KERNEL
    ).new_page()
    page.goto(f"{host.url}chapters/how-to-run.html")
    button = page.locator(selector)
    button.focus()
    expect(button).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator("dialog[open]")).to_be_visible()
    page.keyboard.press("Escape")
    expect(button).to_be_focused()


def test_tab_along_sticky_controls_does_not_scroll(context, open_lab, no_python):
    page = open_lab().page
    page.evaluate("MathJax.startup.promise")
    for first_control in (".btn-fullscreen-button", "#lab-run-all"):
        page.evaluate("scrollTo(0, 5000)")
        page.locator(first_control).focus()
        page.keyboard.press("Tab")
        assert page.evaluate("scrollY") == pytest.approx(5000, abs=50)


def test_dark_theme_prints_dark_text(create_context, host, tmp_path):
    page = create_context(color_scheme="dark", **NO_KERNEL).new_page()
    page.goto(f"{host.url}chapters/how-to-run.html")
    page.pdf(path=tmp_path / "page.pdf")
    fills, inks = [], []

    def record_colors(operator, operands, *_):
        if operator == b"rg":
            fills.append(sum(operands) / 3)
        if operator in (b"Tj", b"TJ"):
            inks.append(fills[-1])

    PdfReader(tmp_path / "page.pdf").pages[-1].extract_text(
        visitor_operand_before=record_colors
    )
    assert max(inks) < 0.55
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_front_page_link_runs_first_lab(context, host):
    page = context.new_page()
    page.goto(host.url)
    page.get_by_role("link", name="Run the first lab").click()
    figure = page.locator(".cell_output img[src^='data:']").first
    expect(figure).to_be_visible(timeout=TIMEOUT_MS)


def test_printed_lab_includes_all_content_and_no_controls(
    create_context, host, tmp_path
):
    lab = LabPage(
        create_context(**NO_KERNEL).new_page(), host.url + get_page_path("38a")
    )
    lab.page.pdf(path=tmp_path / "lab.pdf", format="A4")
    pages = PdfReader(tmp_path / "lab.pdf").pages
    text = re.sub(r"\s", "", "".join(page.extract_text() for page in pages))
    cells = select_code_cells(read_lab("38a").cells)
    for line in "\n".join(cell.source for cell in cells).splitlines():
        assert re.sub(r"\s", "", line) in text
    figures = sum("data" in output for cell in cells for output in cell.outputs)
    assert sum(len(page.images) for page in pages) >= figures
    hints = lab.page.locator("section > details:not([id]) > p:not(:has(.math))")
    assert hints.count()
    for hint in hints.all_text_contents():
        assert re.sub(r"\s", "", hint)[:20] in unicodedata.normalize("NFKC", text)
    expect(lab.page.locator("article details[open]")).to_have_count(0)
    assert "Resetpage" not in text
    assert "▶" not in text
