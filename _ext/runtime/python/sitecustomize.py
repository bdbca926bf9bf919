"""Runs first in the browser's Python, so that imports load no more than they need."""

import _imp
import gc
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

# These modules try a large import that they can do without.
OPTIONAL_IMPORTERS = {
    "pandas": ("sklearn.utils.fixes", "sklearn.utils._missing"),
    "ssl": ("asyncio.", "http.client", "urllib.request"),
}


class OptionalImports:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name not in OPTIONAL_IMPORTERS:
            return
        frame: FrameType = sys._getframe(1)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        if frame.f_globals.get("__name__", "").startswith(OPTIONAL_IMPORTERS[name]):
            raise ModuleNotFoundError(name, name=name)


def create_linked_module(spec: ModuleSpec) -> ModuleType:
    """Python's own loader cannot find the shared libraries that a module needs."""
    from linker import link

    link(spec.origin)
    return create_dynamic(spec)


# Start-up makes no garbage worth looking for. lean_kernel.py turns this on again.
gc.disable()
sys.meta_path.insert(0, OptionalImports)
create_dynamic = _imp.create_dynamic
_imp.create_dynamic = create_linked_module  # type: ignore[assignment]
