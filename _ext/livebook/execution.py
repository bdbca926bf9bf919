"""Run a lab again when it, the helper or a library changes, and only then."""

import os
import shutil
from importlib import import_module

from sphinx.application import Sphinx
from sphinx.config import Config

from .paths import HELPER, ROOT, WORK, compute_fingerprint, read_files


def configure_execution(app: Sphinx, config: Config) -> None:
    # The cache looks at a notebook's code alone, so its directory name covers the rest.
    # Sphinx reads every page again when that directory, a setting, changes.
    key = compute_fingerprint(
        read_files(HELPER), (ROOT / "requirements.txt").read_bytes()
    )
    cache = WORK / "outputs" / key
    if not cache.exists():
        shutil.rmtree(cache.parent, ignore_errors=True)
        cache.mkdir(parents=True)
    config.nb_execution_cache_path = str(cache)

    # A progress bar, or the notice of a first font scan, would count as a warning.
    os.environ["TQDM_DISABLE"] = "1"
    import_module("matplotlib.font_manager")
    # The labs' matrices are small: threads only slow them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure_execution)
