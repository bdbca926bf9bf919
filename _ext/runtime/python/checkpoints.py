"""Note the state of Python between two cells, so that it can be brought back.

A checkpoint copies no object. It keeps the names, and a digest of what they hold, which
tells whether a later cell has changed any of it in place.
"""

import pickle
import random
import sys
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

Names = dict[str, Any]

# Past this, a digest would slow every cell, and old checkpoints would waste memory.
MAX_BYTES = 64_000_000
# What Python itself keeps in a class.
INTERNAL_ATTRIBUTES = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl"}


class Digest:
    """A file to pickle into, which keeps only a checksum."""

    def __init__(self) -> None:
        self.checksum, self.size = 0, 0

    def write(self, data: Any) -> None:
        content = pickle.PickleBuffer(data).raw()
        self.size += content.nbytes
        if self.size > MAX_BYTES:
            raise OverflowError
        self.checksum = zlib.crc32(content, self.checksum)


class ContentPickler(pickle.Pickler):
    """Pickle what a cell could change. The result is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            content = [value.__defaults__, value.__kwdefaults__, vars(value), enclosed]
            is_user_defined = value.__module__ == "__main__"
            return int, (hash(value.__code__),), content if is_user_defined else None
        if isinstance(value, type) and value.__module__ == "__main__":
            attributes = {
                k: v for k, v in vars(value).items() if k not in INTERNAL_ATTRIBUTES
            }
            return int, (id(value),), attributes
        # Pickling a result of fmrilabs would fit its final model. Take those it has.
        if type(value).__name__ == "Refit":
            models = [vars(value).get(name) for name in ("final_model", "fold_models")]
            return int, (id(value),), models
        # Matplotlib's registries of callbacks count each time that they are pickled.
        is_registry = type(value).__name__ == "CallbackRegistry"
        if is_registry or (isinstance(value, ModuleType | type) and value is not int):
            return int, (id(value),)
        return NotImplemented


def compute_digest(names: Names) -> tuple[int, int] | None:
    """A checksum of these objects and of the working directory, if one can be made."""
    file = Digest()
    try:
        stats = {str(path): path.stat() for path in Path().rglob("*")}
        files = {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
        with warnings.catch_warnings(action="ignore"):
            ContentPickler(file, protocol=5).dump([names, files])
    except Exception:
        return None
    return file.checksum, file.size


@dataclass
class Checkpoint:
    names: Names
    digest: tuple[int, int]
    style: Names | None

    @classmethod
    def capture(cls, names: Names) -> "Checkpoint | None":
        matplotlib = sys.modules.get("matplotlib")
        style = dict.copy(matplotlib.rcParams) if matplotlib else None
        checksum = compute_digest(names)
        return cls(names, checksum, style) if checksum else None

    def is_intact(self) -> bool:
        return compute_digest(self.names) == self.digest


def reset_libraries(style: Names | None) -> None:
    """Undo what any cell does to them: it styles figures, and draws random numbers."""
    random.seed()
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if matplotlib := sys.modules.get("matplotlib"):
        settings = dict.copy(style or matplotlib.rcParamsOrig)
        # The first figure sets these two, once, to have figures shown.
        del settings["backend"], settings["interactive"]
        dict.update(matplotlib.rcParams, settings)
