"""Time the site in Chromium. chapters/speed.md gives the method."""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import stock
from playwright.sync_api import sync_playwright

from book import LABS, SITE, WORKSHEET
from browsing import LabPage, LiteNotebook, find_chromium, get_page_path
from host import Host

NETWORK = {"bits_per_second": 20e6, "latency": 0.04, "max_age": 0}
READING_SECONDS = 20
VISITS = ["Cold cache", "Later visit", "Cold, after reading"]
# Timed inside the page, so that the driver's own delays do not count.
WAIT_FOR_NEW_ELEMENT = """(selector) => new Promise((done, fail) => {
  const start = performance.now();
  const before = new Set(document.querySelectorAll(selector));
  setTimeout(fail, 120_000, new Error(`No new ${selector}`));
  const timer = setInterval(() => {
    const now = [...document.querySelectorAll(selector)];
    if (now.every((found) => before.has(found))) return;
    clearInterval(timer);
    done((performance.now() - start) / 1000);
  }, 10);
})"""


@contextmanager
def open_browser(playwright, host, profile):
    """A browser that starts afresh, and keeps its cache in the profile."""
    with playwright.chromium.launch_persistent_context(
        profile,
        executable_path=find_chromium(playwright),
        proxy={"server": host.address},
        # Tall, because JupyterLite draws only the cells that are in view.
        viewport={"width": 1280, "height": 2400},
    ) as context:
        yield context.pages[0]


def wait_for_new_element(page, selector):
    return page.evaluate(WAIT_FOR_NEW_ELEMENT, selector)


def time_lab_page(page, host, name, reading):
    LabPage(page, host.url + get_page_path(name))
    time.sleep(reading)
    start = time.monotonic()
    page.evaluate("document.getElementById('lab-run-all').click()")
    wait_for_new_element(page, ".cell_output > img[src^='data:']")
    return time.monotonic() - start


def time_jupyterlite(page, host, name, reading):
    [file] = host.directory.glob(f"**/files/{name}-*.ipynb")
    app = file.parent.parent.relative_to(host.directory) / "notebooks/index.html"
    start = time.monotonic()
    notebook = LiteNotebook(page, f"{host.url}{app.as_posix()}?path={file.name}")
    if reading:
        time.sleep(reading)
        start = time.monotonic()
    notebook.start_all()
    page.wait_for_function(
        f"""[...{notebook.PANEL}.content.model.cells].some(({{ outputs }}) =>
          outputs?.length && outputs.get(outputs.length - 1).data["image/png"])""",
        polling=20,
    )
    return time.monotonic() - start


def benchmark_first_figure(playwright, runs, names, beside):
    targets = {
        "Stock": (stock.build_stock_site(), time_jupyterlite),
        "Our page": (SITE, time_lab_page),
        "Our JupyterLite": (SITE, time_jupyterlite),
    }
    if beside:
        targets |= {
            "Other page": (beside, time_lab_page),
            "Other JupyterLite": (beside, time_jupyterlite),
        }
    print(
        "| Lab | Visit | Stock |",
        *(f"{target} | Ratio |" for target in list(targets)[1:]),
    )
    print("|---" * (2 * len(targets) + 1) + "|")
    for name in names:
        times, sent = defaultdict(list), {}
        for _ in range(runs):
            for target, (directory, measure) in targets.items():
                with (
                    Host(directory, **NETWORK) as host,
                    tempfile.TemporaryDirectory() as returning,
                    tempfile.TemporaryDirectory() as new,
                ):
                    plans = [(returning, 0), (returning, 0), (new, READING_SECONDS)]
                    for label, (profile, reading) in zip(VISITS, plans, strict=True):
                        with open_browser(playwright, host, profile) as page:
                            times[label, target].append(
                                measure(page, host, name, reading)
                            )
                            sent.setdefault(target, round(host.sent / 1e6))
                            page.wait_for_timeout(3000 if label == VISITS[0] else 0)
        for label in VISITS:
            baseline, *ours = (median(times[label, target]) for target in targets)
            cells = " | ".join(
                f"{seconds:.1f} s | {baseline / seconds:.1f}×" for seconds in ours
            )
            print(f"| {name} | {label} | {baseline:.1f} s | {cells} |", flush=True)
        print(f"<!-- {name}: MB sent by the first figure: {sent} -->")


def time_slider(lab, slider):
    """Seconds to a first new figure, to the end of the run, and for the move back."""
    highest = slider.evaluate("input => +input.value === +input.max")
    move, back = ("ArrowLeft", "ArrowRight") if highest else ("ArrowRight", "ArrowLeft")
    slider.scroll_into_view_if_needed()
    slider.press(move)
    start = time.monotonic()
    figure = wait_for_new_element(lab.page, ".cell_output > img")
    assert lab.wait_for_run() == "Finished"
    section = time.monotonic() - start
    slider.press(back)
    start = time.monotonic()
    wait_for_new_element(lab.page, ".cell_output > img")
    assert lab.wait_for_run() == "Finished"
    return figure, section, time.monotonic() - start


def time_run_all(lab):
    start = time.monotonic()
    lab.click_button("Run all")
    assert lab.wait_for_run() == "Finished"
    return time.monotonic() - start


def benchmark_loaded_page(page, host, names):
    print("| Lab | Run all | Sliders | First figure | Section | Section at defaults |")
    print("|---" * 6 + "|")
    for name in names:
        lab = LabPage(page, host.url + get_page_path(name))
        time.sleep(READING_SECONDS)
        whole = time_run_all(lab)
        times = [time_slider(lab, each) for each in page.get_by_role("slider").all()]
        slowest = " | ".join(f"{seconds:.1f} s" for seconds in np.max(times, axis=0))
        print(f"| {name} | {whole:.1f} s | {len(times)} | {slowest} |", flush=True)


def benchmark_worksheet(page, host):
    """The default fields, on 1,000 people and 400 features from 20 sites."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((1_000, 400)).round(4)).add_prefix("roi_")
    table = table.assign(
        participant_id=[f"sub-{number}" for number in range(1_000)],
        site=rng.integers(0, 20, 1_000),
        motion=rng.random(1_000),
        diagnosis=rng.choice(["control", "patient"], 1_000),
    )
    lab = LabPage(page, host.url + get_page_path(WORKSHEET))
    time.sleep(READING_SECONDS)
    content = table.to_csv(index=False).encode()
    lab.add_files({"name": "study.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_label("participants_file", exact=True).fill("study.csv")
    print(f"Worksheet: {time_run_all(lab):.0f} s")


def benchmark_nested_cv(page, host, runs):
    code = Path(__file__).with_name("nested.py").read_text(encoding="utf-8")
    code += f"""
from timeit import timeit
assert np.allclose(run_sklearn(2), run_fmrilabs(2))
jobs = (run_sklearn, run_fmrilabs)
seconds = [[timeit(job, number=1) for job in jobs] for _ in range({runs})]
baseline, helper = np.median(seconds, axis=0)
print(f"Nested: {{baseline:.1f}} s, {{helper:.2f}} s, {{baseline / helper:.0f}}×")
"""
    lab = LabPage(page, host.url + get_page_path("39a"))
    assert lab.run_cell(0, code) == "Finished"
    print(lab.get_output(0).text_content().strip())


def main():
    parts = ["first-figure", "loaded", "worksheet", "nested"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--labs", nargs="+", choices=LABS)
    parser.add_argument("--beside", type=Path, help="another edition's _build/html")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        if options.only in (None, "first-figure"):
            names = options.labs or ["38a", "39a"]
            benchmark_first_figure(playwright, options.runs, names, options.beside)
        with (
            Host(SITE) as host,
            tempfile.TemporaryDirectory() as profile,
            open_browser(playwright, host, profile) as page,
        ):
            if options.only in (None, "loaded"):
                names = options.labs or sorted(LABS.keys() - {WORKSHEET})
                benchmark_loaded_page(page, host, names)
            if options.only in (None, "worksheet"):
                benchmark_worksheet(page, host)
            if options.only in (None, "nested"):
                benchmark_nested_cv(page, host, options.runs)


if __name__ == "__main__":
    main()
