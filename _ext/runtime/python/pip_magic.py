"""Make `%pip` work on our Pyodide, whose micropip is older than piplite expects."""

from importlib import import_module
from unittest.mock import patch


async def _refuse_index_query(name: str, *_: object) -> None:
    raise ModuleNotFoundError(
        f"{name} is not among this site's packages, and the site cannot install it. "
        "Use Colab, or download the notebook."
    )


async def _install_packages(requirements: str | list[str], **_: object) -> None:
    """Accept installed packages and wheel URLs, and query no package index."""
    with patch("micropip.package_index.query_package", _refuse_index_query):
        await import_module("micropip").install(requirements)


def adapt_piplite() -> None:
    # piplite imports this class for annotations only.
    vars(import_module("micropip.package_index"))["CompatibilityLayer"] = object
    vars(import_module("piplite.piplite"))["_install"] = _install_packages
