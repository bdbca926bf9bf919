"""Settings for every test, and for the kernels that the tests start."""

import os

# Tests run side by side, and the labs' small matrices gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A progress bar shows only on a slow machine, so it is no part of a lab's output.
os.environ.setdefault("TQDM_DISABLE", "1")

import matplotlib
import matplotlib.pyplot as plt
import pytest

matplotlib.use("agg")


def pytest_collection_modifyitems(items):
    """Start the long modules first, so that no worker is left with one at the end.

    xdist's own order is by number of tests, and the long modules have few.
    """
    slow_directories = ("tests/browser/", "tests/site/")
    items.sort(key=lambda item: not item.nodeid.startswith(slow_directories))


@pytest.fixture(autouse=True)
def close_figures(monkeypatch):
    monkeypatch.setattr("fmrilabs.draw.show", lambda: plt.close("all"))
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def site():
    from book import SITE

    if not (SITE / "lite" / "index.html").exists():
        pytest.fail("Build the site first: `make site`, or `jupyter-book build .`")
    return SITE
