"""Install the pinned npm packages, and bundle our scripts with them."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .paths import EXT, NODE_MODULES, compute_fingerprint


def _run_program(name: str, *arguments: str | Path) -> str:
    # On Windows, npm is a .cmd file, which only `which` finds.
    command = [shutil.which(name) or name, *arguments]
    return subprocess.check_output(command, cwd=EXT, encoding="utf-8")


def check_version() -> None:
    """Exit with a message, and no traceback, unless Node.js meets package.json."""
    package = json.loads((EXT / "package.json").read_bytes())
    required = int(package["engines"]["node"].removeprefix(">="))
    if missing := [name for name in ("node", "npm") if not shutil.which(name)]:
        problem = f"'{missing[0]}' is not on PATH"
    else:
        version = _run_program("node", "--version").strip().removeprefix("v")
        if int(version.partition(".")[0]) >= required:
            return
        problem = f"'node' is version {version}"
    raise SystemExit(
        f"The book needs Node.js {required} or later, and {problem}. "
        "Install it from nodejs.org, then build again."
    )


@cache
def install_packages() -> None:
    check_version()
    lock = (EXT / "package-lock.json").read_bytes()
    installed = NODE_MODULES / f".installed-{compute_fingerprint(lock)}"
    if not installed.exists():
        _run_program("npm", "ci", "--ignore-scripts")
        installed.touch()


def run_script(*arguments: str | Path) -> str:
    """Run a script in Node, and return what it printed."""
    install_packages()
    return _run_program("node", *arguments)


def bundle_script(entry: str, *options: str) -> str:
    """One script that holds an entry point and all that it imports."""
    esbuild = NODE_MODULES / "esbuild" / "bin" / "esbuild"
    return run_script(
        esbuild, entry, "--bundle", "--minify", "--log-level=warning", *options
    )
