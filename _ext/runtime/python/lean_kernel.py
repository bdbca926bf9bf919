"""Import JupyterLite's kernel without the parts of IPython that a browser lacks."""

import gc
import sys
from importlib import import_module
from types import SimpleNamespace

from pip_magic import adapt_piplite

TERMINAL = "IPython.terminal.embed"


def _embed_shell(*arguments: object, **options: object) -> None:
    import_module(TERMINAL).embed(*arguments, **options)


def _refuse_exit(*_: object) -> None:
    raise RuntimeError(
        "exit() cannot end Python in the browser. To start afresh, press Reset page, "
        "or in JupyterLite restart the kernel."
    )


def start_kernel() -> None:
    # IPython imports its whole terminal interface for this one function.
    sys.modules[TERMINAL] = SimpleNamespace(embed=_embed_shell)  # type: ignore[assignment]
    adapt_piplite()
    shell = import_module("pyodide_kernel").ipython_shell
    del sys.modules[TERMINAL]
    # The site does not ship jedi; IPython's own completer serves.
    shell.Completer.use_jedi = False
    # IPython's `exit` and `quit` call a method that JupyterLite's shell lacks.
    type(shell.exiter).__call__ = _refuse_exit
    # In the app, each look at the working directory waits for the page's main thread.
    sys.path.sort(key=lambda directory: directory == "")
    gc.freeze()
    gc.enable()
