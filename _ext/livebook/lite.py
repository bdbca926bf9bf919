"""Publish the runtime and the standalone labs, and build JupyterLite on them."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from jupyterlite_sphinx.jupyterlite_sphinx import jupyterlite_build
from sphinx.application import Sphinx
from sphinx.config import Config

from . import node, runtime
from .notebook_links import rewrite_links
from .paths import ROOT, WORK, compute_fingerprint, read_files
from .repository import get_colab_url
from .standalone import build_standalone

SOURCES = WORK / "lite"
# The kernel installs any of these that it is not told it already has.
PRELOADED_PACKAGES = "micropip piplite ipykernel comm pyodide-kernel jedi ipython"


@dataclass
class Published:
    """Addresses from the root of the site."""

    boot: str
    worker: str
    editions: dict[str, str]


published: WeakKeyDictionary[Sphinx, Published] = WeakKeyDictionary()


def _find_worker_script() -> str:
    """The kernel's worker for sites without COOP/COEP headers; its name is hashed."""
    [script] = runtime.INSTALLED_KERNEL.glob("comlink.worker.*.js")
    return f"lite/extensions/{runtime.KERNEL.as_posix()}/{script.name}"


def _write_settings(boot: str) -> None:
    kernel = {
        "pyodideUrl": f"./../{boot}",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": PRELOADED_PACKAGES.split()},
    }
    app = {
        "exposeAppInBrowser": True,
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
        "settingsOverrides": {
            "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
            # The default keeps every cell in the DOM, which slows each cell's run.
            "@jupyterlab/notebook-extension:tracker": {"windowingMode": "full"},
        },
    }
    settings = {"jupyter-lite-schema-version": 0, "jupyter-config-data": app}
    (SOURCES / "jupyter-lite.json").write_text(json.dumps(settings))
    build = {"LiteBuildConfig": {"no_sourcemaps": True}}
    (SOURCES / "build.json").write_text(json.dumps(build))


def publish_labs(app: Sphinx) -> None:
    downloads = Path(app.outdir, "notebooks")
    for directory in (downloads, SOURCES / "files"):
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
    notebooks = {lab.name: build_standalone(lab) for lab in ROOT.glob("labs/*.ipynb")}
    # A copy saved in the browser would hide a newer lab of the same name.
    editions = {
        name: name.replace(".ipynb", f"-{compute_fingerprint(notebook)[:6]}.ipynb")
        for name, notebook in notebooks.items()
    }
    colab = get_colab_url(app.config.html_theme_options["repository_url"], ROOT)
    colab_urls = {name: f"{colab}/{name}" for name in notebooks if colab}
    for name, notebook in notebooks.items():
        (downloads / name).write_bytes(rewrite_links(notebook, colab_urls).encode())
        lite_copy = SOURCES / "files" / editions[name]
        lite_copy.write_bytes(rewrite_links(notebook, editions).encode())
    boot = f"runtime/{runtime.publish_runtime(Path(app.outdir, 'runtime'))}"
    _write_settings(boot)
    worker = _find_worker_script()
    urls = {
        "boot": f"../../{boot}",
        "worker": f"../../{worker}",
        "startupPacks": [
            f"../../runtime/{name}" for name in runtime.list_startup_packs()
        ],
    }
    script = node.bundle_script("lite/main.ts", f"--define:RUNTIME={json.dumps(urls)}")
    (SOURCES / "book.js").write_text(script, encoding="utf-8")
    published[app] = Published(boot, worker, editions)


def configure_jupyterlite(app: Sphinx, config: Config) -> None:
    config.jupyterlite_dir = str(SOURCES)
    config.jupyterlite_config = str(SOURCES / "build.json")
    config.jupyterlite_content_dir = str(WORK / "lite-directives")
    config.jupyterlite_contents = [str(SOURCES / "files" / "*.ipynb")]
    config.jupyterlite_bind_ipynb_suffix = False


def _add_script(lite: Path) -> None:
    """Load _ext/lite in each page of the app, ahead of the app's own scripts."""
    script = (SOURCES / "book.js").read_bytes()
    name = f"book-{compute_fingerprint(script)}.js"
    (lite / name).write_bytes(script)
    for page in lite.glob("*/index.html"):
        # The list of files has no </body>.
        tag = f'<script src="../{name}"></script></html>'.encode()
        page.write_bytes(page.read_bytes().replace(b"</html>", tag))


def build_if_changed(app: Sphinx, error: Exception | None) -> None:
    build_sources = [
        file.read_bytes() for file in (Path(__file__), ROOT / "requirements.txt")
    ]
    key = compute_fingerprint(read_files(SOURCES), build_sources)
    built = Path(app.outdir, "lite", f".built-{key}")
    if not error and not built.exists():
        shutil.rmtree(built.parent, ignore_errors=True)
        jupyterlite_build(app, error)
        _add_script(built.parent)
        built.touch()


def setup(app: Sphinx) -> None:
    app.setup_extension("jupyterlite_sphinx")
    # Left alone, jupyterlite-sphinx builds the whole app again on every build.
    for listener in app.events.listeners["build-finished"]:
        if listener.handler is jupyterlite_build:
            app.disconnect(listener.id)
    app.connect("config-inited", configure_jupyterlite, priority=100)
    app.connect("builder-inited", publish_labs)
    app.connect("build-finished", build_if_changed)
