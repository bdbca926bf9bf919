"""JupyterLite's storage, save conflicts and error notifications."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import TIMEOUT_MS, read_pack_stages
from host import SUB_PATH
from livebook.lite import _find_worker_script
from small_notebook import NOTEBOOK_NAME, Tab, restore_database, store_notebook

pytestmark = pytest.mark.short_runs

RECORD_REMOVAL = """if (window.ServiceWorkerRegistration)
  ServiceWorkerRegistration.prototype.unregister = () => { window.gone = true }"""
RECORD_WORKER_START = """
window.startedBeforeApp = [];
window.Worker = class extends Worker {
  constructor(...options) {
    super(...options);
    startedBeforeApp.push(!window.jupyterapp);
  }
}"""
HOLD_NEXT_SAVE = """() => {
  const { contents } = jupyterapp.serviceManager;
  contents.save = async (...file) => {
    delete contents.save;
    await new Promise((done) => (window.finishSave = done));
    return contents.save(...file);
  };
}"""
WORKER = _find_worker_script()


@pytest.fixture
def book(context, host):
    return store_notebook(context, host.url)


@pytest.fixture
def create_unchecked_context(browser):
    """Unlike a `create_context`, it lets the app raise errors over what it lacks."""
    with ExitStack() as opened:
        yield lambda proxy: opened.enter_context(
            browser.new_context(proxy={"server": proxy})
        )


def test_released_database_loads_without_loss(context, host, no_python):
    """The sample is JupyterLite 0.6's database. Add to it; never change it."""
    sample = json.loads(Path(__file__).with_name("stored_files.json").read_bytes())
    restore_database(context, host.url, sample)
    tab = Tab(context, host.url, "my notes.ipynb")
    files = sample["stores"]["files"]
    assert tab.read_cells() == files["my notes.ipynb"]["content"]["cells"]
    for path in ("data/scores.csv", "data/x.bin"):
        assert tab.read_file(path) == files[path]["content"]
    assert [file["name"] for file in tab.read_file("data")] == ["scores.csv", "x.bin"]

    tab.type_text(" # edited")
    tab.wait_for_autosave()
    assert tab.get_path() == "my notes.ipynb"
    assert tab.read_source("my notes.ipynb").endswith(" # edited")


def test_files_and_service_worker_persist_across_visits(context, book):
    first = Tab(context, book)
    written = first.run_code(
        "import pathlib; pathlib.Path('a.txt').write_text('x' * 77)"
    )
    expect(written).to_contain_text("77", timeout=TIMEOUT_MS)
    first.wait_for_autosave()
    first.page.close()

    context.add_init_script(RECORD_REMOVAL)
    context.add_init_script(RECORD_WORKER_START)
    second = Tab(context, book)
    assert second.page.evaluate("startedBeforeApp") == [True]
    second.clear_cell()
    read = second.run_code("open('a.txt').read()")
    expect(read).to_contain_text("x" * 77, timeout=TIMEOUT_MS)
    assert not second.page.evaluate("window.gone")
    expect(second.notification).to_have_count(0)


def test_save_conflict_creates_copy_without_dialog(context, book, no_python):
    first = Tab(context, book)
    first.type_text(" fir")
    first.wait_for_autosave()
    second = Tab(context, book)
    first.type_text("st")
    first.wait_for_autosave()
    # Slowly, so that autosave comes in mid-sentence.
    second.type_text(" a b c d e f g h", delay=250)
    second.wait_for_autosave()
    copy = NOTEBOOK_NAME.replace(".ipynb", " (2).ipynb")
    expect(second.notification.filter(has_text=copy)).to_be_visible()
    assert (first.get_path(), second.get_path()) == (NOTEBOOK_NAME, copy)
    expect(second.page.locator("#jp-title")).to_contain_text("(2)")

    for tab in (first, second):
        tab.type_text(" more")
        tab.wait_for_autosave()
    assert first.read_source(NOTEBOOK_NAME) == "# σ first more"
    assert first.read_source(copy) == "# σ fir a b c d e f g h more"
    second.page.reload()
    expect(second.page.get_by_text("g h more")).to_be_visible(timeout=TIMEOUT_MS)


def test_input_during_save_is_persisted(context, book, no_python):
    tab = Tab(context, book)
    tab.page.evaluate(HOLD_NEXT_SAVE)
    tab.type_text(" early")
    tab.page.wait_for_function("!!window.finishSave")
    tab.type_text(" late")
    tab.page.evaluate("finishSave()")
    tab.wait_for_autosave()
    assert (tab.get_path(), tab.read_source(NOTEBOOK_NAME)) == (
        NOTEBOOK_NAME,
        "# σ early late",
    )


def test_autosave_recreates_deleted_notebook(context, book, no_python):
    tab = Tab(context, book)
    tab.page.evaluate(
        "path => jupyterapp.serviceManager.contents.delete(path)", NOTEBOOK_NAME
    )
    tab.type_text(" kept")
    tab.wait_for_autosave()
    assert tab.read_source(NOTEBOOK_NAME) == "# σ kept"


def test_two_books_on_one_host_have_separate_storage(context, book, host, no_python):
    tab = Tab(context, book)
    tab.type_text(" this year")
    tab.wait_for_autosave()

    host.sub_paths.append("/some/next/")
    other = Tab(context, store_notebook(context, book.replace("course", "next")))
    other.type_text(" next year")
    other.wait_for_autosave()
    assert other.read_source(NOTEBOOK_NAME) == "# σ next year"
    assert tab.read_source(NOTEBOOK_NAME) == "# σ this year"


@pytest.mark.parametrize("asset", ["app", "worker", "boot", "kernel"])
def test_failed_startup_download_shows_error(
    create_unchecked_context, host, site, asset
):
    packs = [path for path, stage in read_pack_stages(site).items() if stage == asset]
    scripts = {"app": "remoteEntry", "worker": WORKER, "boot": "runtime/boot"}
    host.drop = scripts.get(asset) or "|".join(packs)
    context = create_unchecked_context(host.address)
    page = context.new_page()
    page.goto(
        f"{store_notebook(context, host.url)}lite/notebooks/?path={NOTEBOOK_NAME}"
    )
    expect(page.get_by_text("A download was dropped")).to_be_visible(timeout=TIMEOUT_MS)


def test_failed_cell_download_shows_error_and_reload_recovers(
    context, book, host, site
):
    packs = [
        path for path, stage in read_pack_stages(site).items() if stage == "figures"
    ]
    host.drop = "|".join(packs)
    tab = Tab(context, book)
    tab.run_code("import numpy; numpy.e")
    expect(tab.notification).to_contain_text(
        "A download was dropped", timeout=TIMEOUT_MS
    )
    tab.wait_for_autosave()

    host.drop = None
    with tab.page.expect_event("load"):
        tab.notification.get_by_role("button", name="Reload").click()
    tab.page.wait_for_function(f"{tab.PANEL}?.sessionContext?.session?.kernel")
    expect(tab.run_code("")).to_contain_text("2.718", timeout=TIMEOUT_MS)
    expect(tab.notification).to_have_count(0)


@pytest.mark.parametrize("script", ["jlab_core", "runtime/boot-", ".wasm"])
def test_stalled_startup_shows_notification(create_unchecked_context, host, script):
    context = create_unchecked_context(host.address)
    book = store_notebook(context, host.url)
    host.stall = script
    context.clock.install()
    page = context.new_page()
    with context.expect_event("request", lambda r: script in r.url, timeout=TIMEOUT_MS):
        page.goto(f"{book}lite/notebooks/?path={NOTEBOOK_NAME}", wait_until="commit")
    notification = page.get_by_text("still waiting for a download")
    # Each chunk that still arrives restarts the timer.
    for _ in range(200):
        context.clock.fast_forward(21_000)
        if notification.is_visible():
            break
        page.wait_for_timeout(250)
    expect(notification).to_be_visible()


def test_insecure_origin_shows_file_system_warning(create_unchecked_context, host):
    context = create_unchecked_context(host.address)
    # Our proxy answers for this name, which unlike 127.0.0.1 is not secure.
    host.address = "classroom.test"
    book = f"http://{host.address}{SUB_PATH}"
    tab = Tab(context, store_notebook(context, book))
    expect(tab.run_code("6 * 7")).to_contain_text("42", timeout=TIMEOUT_MS)
    expect(tab.notification).to_contain_text("Python cannot read the files")
    tab.wait_for_autosave()
    assert tab.read_source(NOTEBOOK_NAME) == "# σ\n6 * 7"
