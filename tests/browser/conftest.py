from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from browsing import LabPage, find_chromium, get_page_path, skip_unless_in_ci
from host import Host
from small_lab import build_small_page

COUNT_WORKERS = """
window.workersStarted = 0;
window.Worker = class extends Worker {
  constructor(...options) { super(...options); workersStarted++; }
}"""

# Not a dropped download, which the app reports as an unhandled rejection.
MOCK_WORKER = """
window.Worker = class extends Worker {
  constructor() {
    super("data:text/javascript,postMessage({ _download: { loaded: 0, total: 0 } })");
  }
}"""


# Not for the session: Playwright's event loop must end before a kernel's starts.
@pytest.fixture(scope="module")
def browser(request):
    # Emulating a GPU takes processor time from the kernel.
    arguments = ["--disable-gpu"]
    if request.node.get_closest_marker("short_runs"):
        arguments.append("--js-flags=--liftoff-only")
    with sync_playwright() as playwright:
        # The headless shell opens a page in half the processor time.
        chromium = find_chromium(playwright, preferred="chromium-headless-shell")
        if not chromium:
            skip_unless_in_ci(
                "No Chromium: install it, run `playwright install chromium`, "
                "or set CHROMIUM to its path."
            )
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def host(site):
    with Host(site) as server:
        yield server


@pytest.fixture
def create_context(browser, host):
    """Make a reader's browser, which must ask no other host and raise no error."""
    contexts, errors = [], []

    def record_request(request):
        if urlsplit(request.url).netloc not in ("", host.address):
            errors.append(request.url)

    def record_error(event):
        # One test crashes Python on purpose.
        if "Aborted(" not in event.error.message:
            errors.append(f"{event.error.message} {event.error.stack}")

    def create_checked_context(**options):
        # Each click would otherwise wait for a smooth scroll to end.
        options.setdefault("reduced_motion", "reduce")
        context = browser.new_context(proxy={"server": host.address}, **options)
        context.add_init_script(COUNT_WORKERS)
        context.on("request", record_request)
        context.on("weberror", record_error)
        contexts.append(context)
        return context

    yield create_checked_context
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def context(create_context):
    return create_context()


@pytest.fixture
def no_python(context):
    """Give each kernel an idle worker, for tests that run no code."""
    context.add_init_script(MOCK_WORKER)


@pytest.fixture
def open_lab(context, host):
    def open_in_new_tab(lab="38a"):
        return LabPage(context.new_page(), host.url + get_page_path(lab))

    return open_in_new_tab


@pytest.fixture
def lab(open_lab):
    return open_lab()


@pytest.fixture
def open_small_lab(open_lab, host, site, tmp_path):
    """Open a page whose opening and sections are these lists of code."""

    def open_sections(*sections):
        page = host.replaced[get_page_path("38a")] = tmp_path / "small.html"
        page.write_text(build_small_page(site, sections), encoding="utf-8")
        return open_lab()

    return open_sections
