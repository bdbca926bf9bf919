"""Repack Pyodide and its libraries, so that a reader downloads only what runs.

An import trace in Node finds the files that each stage of a visit reads, and compiles
them. Those go in packs that the browser fetches ahead. Every other file goes in
small packs that it fetches if Python ever opens one of them.
"""

import fnmatch
import json
import runpy
import shutil
import sys
import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from . import node, packs, wheels
from .paths import EXT, HELPER, WORK, compute_fingerprint, read_files

KERNEL = Path("@jupyterlite/pyodide-kernel-extension/static")
INSTALLED_KERNEL = Path(sys.prefix, "share/jupyter/labextensions") / KERNEL
STAGES = runpy.run_path(str(EXT / "runtime/python/import_trace.py"))["STAGES"]
FIRST_STAGE = next(iter(STAGES))
# Pure Python, so the copies that requirements.txt pins serve the browser too.
HOST_PACKAGES = [
    "charset-normalizer",
    "comm",
    "et-xmlfile",
    "openpyxl",
    "tqdm",
    "xlrd",
]
PREFETCH_PACK_BYTES = 3_000_000
ON_DEMAND_PACK_BYTES = 1_000_000


def publish_runtime(directory: Path) -> str:
    """Fill the site's runtime directory, and return the script that starts Python."""
    libraries = _build_library_packs()
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(libraries, directory, ignore=shutil.ignore_patterns("*.json"))
    index = json.loads((libraries / "index.json").read_bytes())

    helper = read_files(HELPER)
    for name, stage in reversed(STAGES.items()):
        files = {
            f"/{_get_site_packages()}/fmrilabs/{path}": helper.pop(path)
            for path in fnmatch.filter(helper, stage.helper)
        }
        index += packs.write_packs(files, name, directory, PREFETCH_PACK_BYTES)

    triggers = {name: stage.trigger for name, stage in STAGES.items()}
    script = f"self.PACKS={json.dumps(index, separators=(',', ':'))};"
    script += f"self.STAGES={json.dumps(triggers)};"
    script += node.bundle_script("runtime/boot.ts", "--format=esm")
    name = f"boot-{compute_fingerprint(script)}.js"
    (directory / name).write_text(script, encoding="utf-8")
    return name


def list_startup_packs() -> list[str]:
    """The names of the packs that Python starts on."""
    index = json.loads((_build_library_packs() / "index.json").read_bytes())
    return [pack["name"] for pack in index if pack["stage"] == FIRST_STAGE]


def _get_site_packages() -> str:
    return f"lib/python{wheels.get_python_version()}/site-packages"


def _build_library_packs() -> Path:
    versions = [
        distribution(name).version
        for name in [*HOST_PACKAGES, "jupyterlite-pyodide-kernel"]
    ]
    build_sources = [Path(file).read_bytes() for file in (__file__, packs.__file__)]
    expected_checksums = wheels.collect_checksums(wheels.LIBRARIES)
    key = compute_fingerprint(
        expected_checksums, versions, build_sources, read_files(EXT / "runtime")
    )
    directory = WORK / "runtime" / key
    if not (directory / "index.json").exists():
        print("Packing the browser runtime...")
        shutil.rmtree(directory.parent, ignore_errors=True)
        directory.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as temporary_directory:
            _unpack_runtime(Path(temporary_directory, "root"))
            index = _pack_files(
                Path(temporary_directory, "root"),
                _trace_imports(Path(temporary_directory)),
                directory,
            )
        (directory / "index.json").write_text(json.dumps(index))
    return directory


def fetch_archives() -> list[Path]:
    """Pyodide's libraries, and the kernel's own."""
    kernel = [
        next((INSTALLED_KERNEL / "pypi").glob(f"{name}-*.whl"))
        for name in ("ipykernel", "piplite", "pyodide_kernel")
    ]
    return wheels.fetch_wheels(wheels.collect_checksums(wheels.LIBRARIES)) + kernel


def _unpack_runtime(root: Path) -> None:
    """Lay out the file system that Python will see."""
    site_packages = root / _get_site_packages()
    shutil.unpack_archive(wheels.CORE / "python_stdlib.zip", site_packages.parent)
    for archive in fetch_archives():
        destination = site_packages if archive.suffix == ".whl" else root / "usr/lib"
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(destination)
    for name in HOST_PACKAGES:
        for file in distribution(name).files or []:
            if file.suffix == ".py" or file.name.startswith(("METADATA", "LICEN")):
                (site_packages / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), site_packages / file)
    for module in (EXT / "runtime" / "python").glob("*.py"):
        shutil.copy(module, site_packages)
    (root / "core").mkdir()
    for name in ("pyodide.mjs", "pyodide.asm.js"):
        shutil.copy(wheels.CORE / name, root / "core")
    # Every library is already in place, so Pyodide's loader has none to offer.
    lock = {"info": wheels.read_lock()["info"], "packages": {}}
    (root / "core" / "pyodide-lock.json").write_text(json.dumps(lock))


def _trace_imports(temporary_directory: Path) -> dict[str, list[str]]:
    """The files that each stage reads. Compiled copies are added to the tree."""
    script = temporary_directory / "trace_imports.cjs"
    script.write_text(
        node.bundle_script("runtime/trace_imports.ts", "--platform=node"), "utf-8"
    )
    node.run_script(
        script, temporary_directory / "root", temporary_directory / "stages.json"
    )
    return json.loads((temporary_directory / "stages.json").read_bytes())


def _pack_files(
    root: Path, stages: dict[str, list[str]], directory: Path
) -> list[packs.Pack]:
    files = {
        f"/{path.relative_to(root).as_posix()}": path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }
    stages[FIRST_STAGE] += [path for path in files if path.startswith("/core/")]
    interpreter = (wheels.CORE / "pyodide.asm.wasm").read_bytes()
    index = [packs.write_interpreter(interpreter, FIRST_STAGE, directory)]
    for stage, paths in stages.items():
        read = {path: files.pop(path) for path in paths}
        index += packs.write_packs(read, stage, directory, PREFETCH_PACK_BYTES)
    return index + packs.write_packs(
        files, "on demand", directory, ON_DEMAND_PACK_BYTES
    )
