"""Labs on testing brain-decoding models, and cross-validation that does not leak."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = ["audit", "compare", "evaluate", "permutation_test"]

if TYPE_CHECKING:
    from .validation import audit, compare, evaluate, permutation_test
else:

    def __getattr__(name: str) -> object:
        # In the browser scikit-learn is a download, so it is imported lazily.
        if name in __all__:
            return getattr(import_module(".validation", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
