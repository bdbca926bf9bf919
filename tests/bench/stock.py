"""Build a stock JupyterLite, with the site's Pyodide and notebooks."""

import json
import shutil
import subprocess
import sys
from hashlib import sha256
from importlib.metadata import version

from book import SITE
from livebook import wheels
from livebook.paths import WORK

# The last JupyterLite whose kernel starts on our Pyodide without a patch.
JUPYTERLITE = [
    *("--from", "jupyterlite-core==0.6.4"),
    *("--with", "jupyterlite-pyodide-kernel==0.6.1"),
    *("--with", "jupyter-server"),
]
CORE_FILES = ["pyodide.js", "pyodide.asm.js", "pyodide.asm.wasm", "python_stdlib.zip"]


def build_stock_site():
    directory = WORK / "stock"
    shutil.rmtree(directory, ignore_errors=True)
    pyodide = directory / "static/pyodide"
    pyodide.mkdir(parents=True)
    shutil.copytree(SITE / "notebooks", directory / "files")
    libraries = wheels.fetch_wheels(
        wheels.collect_checksums([*wheels.LIBRARIES, "jedi"])
    )
    for file in [*libraries, *(wheels.CORE / name for name in CORE_FILES)]:
        shutil.copy(file, pyodide)

    lock = wheels.read_lock()
    for name in ("comm", "tqdm"):
        pip = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "-d",
            pyodide,
        ]
        subprocess.run([*pip, f"{name}=={version(name)}"], check=True)
        [wheel] = pyodide.glob(f"{name}-*.whl")
        lock["packages"][name] = lock["packages"]["six"] | {
            "name": name,
            "version": version(name),
            "imports": [name],
            "file_name": wheel.name,
            "sha256": sha256(wheel.read_bytes()).hexdigest(),
        }
    # The kernel sees only a cell's own imports, and not those inside fmrilabs.
    lock["packages"]["scikit-learn"]["depends"].append("tqdm")
    lock["packages"]["matplotlib"]["imports"].append("fmrilabs")
    (pyodide / "pyodide-lock.json").write_text(json.dumps(lock))

    kernel = {
        "@jupyterlite/pyodide-kernel-extension:kernel": {"disablePyPIFallback": True}
    }
    settings = {"exposeAppInBrowser": True, "litePluginSettings": kernel}
    (directory / "jupyter-lite.json").write_text(
        json.dumps({"jupyter-config-data": settings})
    )
    command = [sys.executable, "-m", "uv", "tool", "run", *JUPYTERLITE]
    command += ["jupyter-lite", "build", "--no-sourcemaps"]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return directory / "_output"
