"""Where the build finds its sources and keeps its work."""

from hashlib import sha256
from pathlib import Path

EXT = Path(__file__).resolve().parent.parent
ROOT = EXT.parent
HELPER = ROOT / "labs" / "fmrilabs"
NODE_MODULES = EXT / "node_modules"
WORK = ROOT / "_build" / ".work"


def read_files(directory: Path) -> dict[str, bytes]:
    """Every source file under a directory, by its path there, in a fixed order."""
    paths = {
        path.relative_to(directory).as_posix(): path
        for path in directory.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    return {name: paths[name].read_bytes() for name in sorted(paths)}


def compute_fingerprint(*contents: object) -> str:
    """A short name that changes whenever the contents do."""
    return sha256(repr(contents).encode()).hexdigest()[:12]
