"""Each failure says what happened and what to do."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from browsing import TIMEOUT_MS, LabPage, get_page_path, read_pack_stages

pytestmark = pytest.mark.short_runs

FILES = {
    "worker": "pyodide-kernel-extension",
    "boot": "runtime/boot",
    "interpreter": r"\.wasm$",
}


@pytest.fixture
def lab(open_small_lab):
    return open_small_lab(["pass"])


@pytest.mark.parametrize(
    "asset", ["worker", "boot", "interpreter", "kernel", "figures", "on demand"]
)
def test_failed_download_can_be_retried(open_small_lab, host, site, asset):
    packs = [path for path, stage in read_pack_stages(site).items() if stage == asset]
    host.drop = FILES.get(asset) or "|".join(packs)
    lab = open_small_lab(["pass"])
    assert lab.run_cell(0, "import numpy, this").startswith("A download was dropped")
    host.drop = None
    lab.click_button("Retry")
    assert lab.wait_for_run() == "Finished"
    expect(lab.get_output(0)).to_contain_text("The Zen of Python")


def test_wasm_loads_with_wrong_mime_type(open_small_lab, host, site, tmp_path):
    [file] = site.glob("runtime/*.wasm")
    host.replaced[f"runtime/{file.name}"] = tmp_path / "of-unknown-type"
    shutil.copy(file, tmp_path / "of-unknown-type")
    assert open_small_lab(["print(1)"]).run_cell(0) == "Finished"


def test_status_shows_download_progress(open_small_lab, host):
    host.bits_per_second = 40e6
    lab = open_small_lab(["import numpy"])
    lab.start_cell(0)
    progress = re.compile(r"downloading, [\d.]+ of [\d.]+ MB")
    expect(lab.status).to_have_text(progress, timeout=60_000)


def test_out_of_memory_shows_error_and_recovers(lab):
    allocation_code = (
        "import numpy as np\nkept = [np.empty(50_000_000) for _ in range(99)]"
    )
    assert "ran out of memory" in lab.run_cell(0, allocation_code)
    assert (
        lab.run_cell(0, "import numpy as np\nprint(np.ones(20_000_000).sum())")
        == "Finished"
    )


def test_kernel_crash_shows_error_and_recovers(lab):
    assert lab.run_cell(0, "import os\nos.abort()").startswith("Python crashed")
    assert lab.run_cell(0, "print(1)") == "Finished"


def test_file_url_shows_serving_instructions(context, site):
    lab = LabPage(context.new_page(), (site / get_page_path("38a")).as_uri())
    expect(lab.status).to_contain_text("opened from a file")
    expect(lab.status).to_contain_text("make serve")


def test_unsupported_browser_shows_colab_link(context, open_lab):
    context.add_init_script("delete window.DecompressionStream")
    lab = open_lab()
    expect(lab.status).to_have_text(re.compile("too old.*Colab"))
    expect(lab.page.get_by_text("Open in Colab", exact=True)).to_be_visible()
    expect(lab.page.get_by_role("button", name="Run all")).to_be_hidden()


@pytest.mark.parametrize("asset", ["boot", "interpreter", "figures"])
def test_stalled_download_can_be_retried(context, open_small_lab, host, site, asset):
    packs = [path for path, stage in read_pack_stages(site).items() if stage == asset]
    host.stall = FILES.get(asset) or "|".join(packs)
    context.clock.install()
    lab = open_small_lab(["pass"])
    lab.start_cell(0, "import numpy")
    while "stalled" not in lab.status.text_content():
        lab.page.wait_for_timeout(250)
        if any(re.search(host.stall, path) for path in host.requested):
            context.clock.fast_forward(60_000)
    host.stall = None
    lab.click_button("Retry")
    assert lab.wait_for_run() == "Finished"


def test_outdated_page_prompts_for_reload(create_context, host, site, tmp_path):
    path = get_page_path("38a")
    html = (site / path).read_text(encoding="utf-8")
    host.replaced[path] = tmp_path / "old.html"
    host.replaced[path].write_text(html.replace("/boot-", "/old-boot-"), "utf-8")
    lab = LabPage(
        create_context(has_touch=True, is_mobile=True).new_page(), host.url + path
    )
    del host.replaced[path]
    lab.start_cell(0, "print('mine')")
    expect(lab.status).to_contain_text("A new edition", timeout=TIMEOUT_MS)
    with lab.page.expect_navigation():
        lab.click_button("Reload")
    assert lab.run_cell(0) == "Finished"
    expect(lab.get_output(0)).to_have_text("mine")


def test_error_status_links_to_cell_and_clears_on_reset(open_small_lab):
    lab = open_small_lab(
        ["pass"], ["n = 1", "print('\\n' * 99)", "print(1 / n)"], ["pass"]
    )
    lab.type_code(1, "n = 0")
    lab.type_code(4, "print('another section'); oops")
    lab.click_button("Run all")
    assert lab.wait_for_run().startswith("Cell 4 raised an error")
    expect(lab.get_output(4)).to_contain_text("another section")
    lab.page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
    lab.status.get_by_role("link", name="Cell 4").click()
    expect(lab.get_output(3)).to_be_in_viewport()
    lab.click_button("Reset cell 2")
    expect(lab.get_output(3)).to_have_text("1.0")
    expect(lab.status).to_contain_text("Cell 5 raised an error")
    lab.click_button("Reset cell 5")
    expect(lab.status).to_contain_text("Ready")
