"""When the kernel and its libraries are preloaded."""

import pytest
from playwright.sync_api import expect

from browsing import TIMEOUT_MS, LabPage, get_page_path, read_pack_stages
from small_notebook import Tab, store_notebook

pytestmark = pytest.mark.short_runs

PHONE = {
    "is_mobile": True,
    "has_touch": True,
    "viewport": {"width": 375, "height": 700},
}
SAVE_DATA = "Object.defineProperty(navigator, 'connection', {value: {saveData: true}})"
RECORD_WORKERS = """
window.started = [];
window.Worker = class extends Worker {
  constructor(...options) { super(...options); started.push(document.readyState); }
}"""
RECORD_WARMING = """
window.warmed = "";
window.Worker = class extends Worker {
  postMessage(message, transfer) {
    if (message.path?.includes("callPage")) warmed += message.argumentList[1].value;
    super.postMessage(message, transfer);
  }
}"""
IMPORTS = "import this\nfrom fmrilabs import draw\nfrom scipy.special import expit"
LIST_IMPORTED = (
    "import sys; 'Loaded', [name for name in "
    "('this', 'fmrilabs', 'numpy', 'scipy.special') if name in sys.modules]"
)


@pytest.mark.parametrize(
    ("options", "script", "path", "expected"),
    [
        ({}, "", get_page_path("38a"), ["complete"]),
        ({}, "", "chapters/index.html", []),
        ({}, SAVE_DATA, get_page_path("38a"), []),
        (PHONE, "", get_page_path("38a"), []),
    ],
    ids=["lab", "other page", "Save-Data", "phone"],
)
def test_kernel_preloads_only_on_desktop_lab_pages(
    create_context, host, options, script, path, expected
):
    page = create_context(**options).new_page()
    page.add_init_script(f"{script};{RECORD_WORKERS}")
    page.goto(host.url + path)
    page.evaluate(
        "new Promise(done => requestAnimationFrame(() => setTimeout(done, 999)))"
    )
    assert page.evaluate("started") == expected
    assert expected or not any("runtime/" in path for path in host.requested)


def test_phone_renders_first_figure_without_scikit_learn(create_context, host, site):
    stages = read_pack_stages(site).items()
    host.drop = "|".join(p for p, stage in stages if stage not in ("kernel", "figures"))
    lab = LabPage(create_context(**PHONE).new_page(), host.url + get_page_path("38a"))
    lab.get_cell(2).get_by_role("button", name="Run cell").tap()
    assert lab.wait_for_run() == "Finished"
    assert lab.get_output(2).locator("img").get_attribute("src").startswith("data:")
    assert lab.page.evaluate("document.documentElement.scrollWidth") == 375


def test_second_visit_uses_cached_packs(open_small_lab, open_lab, host):
    host.max_age = 0
    lab = open_small_lab(["import numpy"])
    assert lab.run_cell(0) == "Finished"
    first = {path for path in host.requested if path.endswith(".pack")}
    lab.page.close()
    host.requested.clear()
    assert open_lab().run_cell(0) == "Finished"
    assert len(first - set(host.requested)) >= 10
    assert not any(path.endswith(".wasm") for path in host.requested)


def test_app_preloads_only_known_libraries(context, host):
    context.add_init_script(RECORD_WARMING)
    tab = Tab(context, store_notebook(context, host.url, source=IMPORTS))
    tab.page.wait_for_function("warmed.includes('scipy.special')")
    # The kernel must outlast whatever the warming has left behind.
    tab.page.request_gc()
    tab.clear_cell()
    loaded = "('Loaded', ['numpy', 'scipy.special'])"
    expect(tab.run_code(LIST_IMPORTED)).to_contain_text(loaded, timeout=TIMEOUT_MS)


def test_app_prefetches_runtime_without_kernel(context, host, site):
    *others, last = [
        p for p, stage in read_pack_stages(site).items() if stage == "kernel"
    ]
    page = context.new_page()
    with page.expect_response(lambda got: got.url.endswith(last), timeout=TIMEOUT_MS):
        page.goto(f"{host.url}lite/tree/", wait_until="commit")
    assert set(others) <= set(host.requested)
    assert page.evaluate("workersStarted") == 0


def test_save_data_disables_app_preloading(context, host):
    context.add_init_script(SAVE_DATA)
    tab = Tab(context, store_notebook(context, host.url, source=IMPORTS))
    tab.page.wait_for_function(
        f"{tab.PANEL}.sessionContext.kernelDisplayStatus == 'idle'"
    )
    tab.page.wait_for_timeout(999)
    tab.clear_cell()
    expect(tab.run_code(LIST_IMPORTED)).to_contain_text(
        "('Loaded', [])", timeout=TIMEOUT_MS
    )
