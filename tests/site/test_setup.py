"""Setting up and serving the book on other people's machines, with mocks."""

import http.client
import os
import re
import shutil
import subprocess
import sys

import pytest

from book import ROOT
from livebook import node

# Python reads the registry of Windows in `mimetypes.init`, as it reads this file.
RUN_WITH_WRONG_MIME_TYPES = """
import mimetypes, runpy, sys
mimetypes.init(["registry.types"])
assert mimetypes.guess_type("a.js")[0] == "text/plain"
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
needs_make = pytest.mark.skipif(os.name == "nt", reason="Windows has no make")


@pytest.fixture
def port(site, tmp_path):
    (tmp_path / "registry.types").write_text("text/plain js css")
    command = [
        sys.executable,
        "-c",
        RUN_WITH_WRONG_MIME_TYPES,
        site / "serve.py",
        "--port=0",
    ]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            yield int(re.search(r"localhost:(\d+)", server.stdout.readline())[1])
        finally:
            server.terminate()


def test_server_ignores_system_mime_types(port):
    for name, kind in {"lab.js": "/javascript", "lab.css": "text/css"}.items():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("HEAD", f"/_static/{name}")
        with connection.getresponse() as response:
            assert response.status == 200
            assert response.headers["Content-Type"].endswith(kind)


@pytest.mark.skipif(os.name == "nt", reason="Windows lets two servers share a port")
def test_port_in_use_shows_error(site, port):
    command = [sys.executable, site / "serve.py", f"--port={port}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.startswith(f"Cannot use port {port}")


def create_mock_python(path, version):
    """A Python that reports another version to the code of `-c`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -c '
        f'"import sys; sys.version_info = {version}; $2"'
    )
    path.chmod(0o755)
    return path


def run_make_install(directory, python):
    for name in ("Makefile", ".python-version"):
        shutil.copy(ROOT / name, directory)
    pin = re.search(r"^uv==.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    (directory / "requirements.txt").write_text(pin[0])
    command = ["make", ".venv/book-installed", f"PYTHON={python}"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


@needs_make
@pytest.mark.parametrize("version", [(3, 9, 6), (3, 14, 8), None])
def test_old_or_missing_python_is_refused_before_venv_is_created(tmp_path, version):
    if version:
        create_mock_python(tmp_path / "python", version)
    done = run_make_install(tmp_path, tmp_path / "python")
    assert done.returncode != 0
    assert "needs Python 3.15 or later" in done.stderr
    assert "PYTHON=python3" in done.stderr
    assert not (tmp_path / ".venv").exists()


@needs_make
def test_broken_venv_is_replaced_and_valid_venv_is_kept(tmp_path):
    python = create_mock_python(tmp_path / ".venv/bin/python", (3, 9, 6))
    assert run_make_install(tmp_path, sys.executable).returncode == 0
    assert python.is_symlink()

    (tmp_path / ".venv/mine").touch()
    assert run_make_install(tmp_path, sys.executable).returncode == 0
    assert (tmp_path / ".venv/mine").exists()


@pytest.mark.skipif(os.name == "nt", reason="The mock programs are shell scripts")
@pytest.mark.parametrize(
    ("programs", "problem"),
    [
        ([], "'node' is not on PATH"),
        (["node"], "'npm' is not on PATH"),
        (["node", "npm"], "'node' is version 24.1.0"),
    ],
)
def test_old_or_missing_node_is_refused(tmp_path, monkeypatch, programs, problem):
    for name in programs:
        (tmp_path / name).write_text("#!/bin/sh\necho v24.1.0")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=f"needs Node.js 26 or later, and {problem}"):
        node.check_version()
