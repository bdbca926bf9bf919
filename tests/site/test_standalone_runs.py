"""The labs run away from the checkout: downloaded, or installed with the helper."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from book import LABS, ROOT, format_outputs, read_stored_outputs, select_code_cells
from browsing import skip_unless_in_ci
from livebook.paths import WORK, compute_fingerprint

UV = [sys.executable, "-m", "uv", "--quiet", "--no-config", "--no-python-downloads"]
COLAB_PYTHON_VERSION = "3.13"
COLAB_REQUIREMENTS = Path(__file__).with_name("colab.txt")
USE_INSTALLED_HELPER = """
import fmrilabs, fmrilabs.draw, fmrilabs.haxby, fmrilabs.pain
fmrilabs.haxby.load(), fmrilabs.pain.load(), fmrilabs.draw.panels("A finding")
print(fmrilabs.__file__)
"""


def run_command(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def python():
    """A Python of Colab's version that has Colab's libraries and nothing of ours."""
    find_python = [*UV, "python", "find", "--system", COLAB_PYTHON_VERSION]
    if subprocess.run(find_python, capture_output=True).returncode:
        skip_unless_in_ci(f"Colab's Python, {COLAB_PYTHON_VERSION}, is not on PATH.")
    key = compute_fingerprint(COLAB_REQUIREMENTS.read_bytes(), COLAB_PYTHON_VERSION)
    directory = WORK / f"colab-{key}"
    executable = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (executable.exists() and (directory / "installed").exists()):
        run_command(*UV, "venv", "--clear", "--python", COLAB_PYTHON_VERSION, directory)
        run_command(
            *UV, "pip", "install", "--python", executable, "-r", COLAB_REQUIREMENTS
        )
        (directory / "installed").touch()
    return str(executable)


def test_environment_has_colabs_versions(python):
    assert run_command(python, "--version").startswith(
        f"Python {COLAB_PYTHON_VERSION}."
    )
    installed = run_command(
        sys.executable, "-m", "uv", "pip", "freeze", "--python", python
    )
    pins = COLAB_REQUIREMENTS.read_text().replace("_", "-").split()
    assert {pin for pin in pins if "==" in pin} <= set(installed.split())


def run_notebook(path, python, environment):
    manager = AsyncKernelManager()
    command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command)
    notebook = nbformat.read(path, 4)
    client = NotebookClient(notebook, km=manager)
    client.execute(cwd=path.parent, env=environment, cleanup_kc=True)
    return {
        cell.id: format_outputs(cell.outputs)
        for cell in select_code_cells(notebook.cells)
    }


@pytest.fixture
def environment():
    # Without stored bytecode, each run would compile Colab's libraries again.
    excluded_names = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    return {
        name: value for name, value in os.environ.items() if name not in excluded_names
    }


@pytest.mark.parametrize("lab", LABS)
def test_download_matches_stored_outputs_on_colab_versions(
    site, python, environment, tmp_path, lab
):
    download = Path(shutil.copy(site / "notebooks" / LABS[lab].name, tmp_path))
    outputs = run_notebook(download, python, environment)
    assert outputs == {"unpack-helper": "", **read_stored_outputs(lab)}
    assert list(tmp_path.iterdir()) == [download]


def build_wheel(work_directory):
    run_command(*UV, "build", "--wheel", "--out-dir", work_directory, ROOT)
    return next(work_directory.glob("fmrilabs-*.whl"))


def create_git_url(work_directory):
    # A new repository, so that uncommitted changes are tested too.
    shutil.copytree(ROOT / "labs", work_directory / "labs")
    (work_directory / "_ext").mkdir()
    shutil.copy(ROOT / "_ext/hatch_build.py", work_directory / "_ext")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, work_directory)
    git = [
        "git",
        "-C",
        work_directory,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@test",
    ]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run_command(*git, *step)
    return f"git+{work_directory.as_uri()}"


@pytest.mark.parametrize("source", [build_wheel, create_git_url])
def test_install_includes_types_data_and_labs(
    python, environment, tmp_path_factory, source
):
    work_directory, target, course = map(
        tmp_path_factory.mktemp, ["src", "lib", "course"]
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run_command(
        *pip, "install", "--no-deps", "--target", target, source(work_directory)
    )
    assert (target / "fmrilabs" / "py.typed").exists()

    environment["PYTHONPATH"] = str(target)
    location = run_command(
        python, "-c", USE_INSTALLED_HELPER, cwd=course, env=environment
    )
    assert location.startswith(str(target))

    directory = course / "my labs"
    copy_labs = [python, "-m", "fmrilabs", directory]
    run_command(*copy_labs, cwd=course, env=environment)
    copies = {path.name: path.read_bytes() for path in directory.iterdir()}
    assert copies == {path.name: path.read_bytes() for path in LABS.values()}

    (directory / LABS["38a"].name).write_text("my work")
    assert "kept" in run_command(*copy_labs, cwd=course, env=environment)
    assert (directory / LABS["38a"].name).read_text() == "my work"


def test_copying_labs_onto_file_shows_error(tmp_path):
    (tmp_path / "taken").touch()
    command = [sys.executable, "-m", "fmrilabs", tmp_path / "taken"]
    done = subprocess.run(command, cwd=ROOT / "labs", capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Cannot write to")
