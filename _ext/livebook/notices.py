"""The `notices` directive: the redistributed software and its licences."""

import json
import re
import shutil
import tomllib
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, PathDistribution, distribution
from pathlib import Path
from typing import NamedTuple

import jinja2
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from . import runtime
from .paths import EXT

# The build's own packages that put scripts, styles or fonts into the site.
SHIPPED_PACKAGES = [
    "accessible-pygments",
    "jupyterlab-pygments",
    "jupyterlite-core",
    "jupyterlite-pyodide-kernel",
    "jupyterlite-sphinx",
    "myst-nb",
    "pydata-sphinx-theme",
    "sphinx",
    "sphinx-book-theme",
    "sphinx-copybutton",
    "sphinx-design",
]
# Pyodide's wheels leave out the notices of the C libraries in them. PyPI's have them.
BUNDLED_LIBRARIES = {
    "pillow": "FreeType, libjpeg, libtiff, libwebp, bzip2, xz and zlib",
    "scipy": "OpenBLAS and LAPACK",
}
# These hold no licence, so notices.toml has them.
MANUALLY_LISTED = ["@mathjax/mathjax-newcm-font", "pyodide", "sqlite3", "ssl"]
BUILD_ONLY_PACKAGES = re.compile(r"/(@?esbuild|@types|ws)\b")
LICENCE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE)(?!.*\.py$)")
TABLE = """<table class="table">
<thead><tr><th>Software</th><th>Licence</th></tr></thead>
<tbody>{% for part in parts %}<tr>
<td><a{% if part.source %} href="{{ part.source }}"{% endif %}>{{ part.name }}</a></td>
<td><a href="{{ part.link }}">{{ part.licence }}</a></td>
</tr>{% endfor %}</tbody>
</table>"""


class Component(NamedTuple):
    name: str
    licence: str
    source: str
    link: str
    text: bytes = b""


def _create_component(
    name: str, licence: str, source: str, texts: list[bytes]
) -> Component:
    file = re.sub(r"[^\w.]+", "-", name).strip("-")
    return Component(
        name, licence, source, f"../licences/{file}.txt", b"\n\n".join(texts)
    )


def _get_licence_name(package: Distribution) -> str:
    fields = package.metadata.json
    named = [
        classifier.rpartition(" :: ")[2]
        for classifier in fields.get("classifier", [])
        if classifier.startswith("License ::")
    ]
    stated = str(fields.get("license", "See its text")).splitlines()[0]
    return str(fields.get("license_expression") or ", ".join(named) or stated)


def _get_source_url(package: Distribution) -> str:
    fields = package.metadata.json
    urls = [*fields.get("project_url", []), f"Home, {fields.get('home_page', '')}"]
    best = [url for url in urls if re.match("(?i)source|repo|code|github|home", url)]
    return best[0].partition(", ")[2] or urls[0].partition(", ")[2]


def _describe_python_packages(packages: Iterable[Distribution]) -> Iterator[Component]:
    for package in packages:
        files = [file for file in package.files or [] if LICENCE_FILE.match(file.name)]
        yield _create_component(
            f"{package.name} {package.version}",
            _get_licence_name(package),
            _get_source_url(package),
            [file.read_binary() for file in files],
        )


def _read_runtime_distributions() -> Iterator[Distribution]:
    for archive in runtime.fetch_archives():
        for directory in zipfile.Path(archive).iterdir():
            if directory.name.endswith(".dist-info"):
                yield PathDistribution(directory)


def _get_repository_url(field: str | dict[str, str]) -> str:
    """npm allows "owner/name" for GitHub, and git's own schemes."""
    url = field if isinstance(field, str) else field["url"]
    return f"https://{url.partition('://')[2] or f'github.com/{url}'}"


def _describe_npm_packages() -> Iterator[Component]:
    lock = json.loads((EXT / "package-lock.json").read_bytes())
    for directory, package in lock["packages"].items():
        if (
            directory
            and not package.get("dev")
            and not BUILD_ONLY_PACKAGES.search(directory)
        ):
            manifest = json.loads((EXT / directory / "package.json").read_bytes())
            yield _create_component(
                f"{manifest['name']} {manifest['version']}",
                manifest["license"],
                _get_repository_url(manifest["repository"]),
                [
                    file.read_bytes()
                    for file in sorted(
                        (EXT / directory).glob("LICEN*", case_sensitive=False)
                    )
                ],
            )


def list_components() -> list[Component]:
    names = [*SHIPPED_PACKAGES, *runtime.HOST_PACKAGES]
    components = [
        *_describe_python_packages(
            [*_read_runtime_distributions(), *map(distribution, names)]
        )
    ]
    components += _describe_npm_packages()
    components = [
        part for part in components if part.name.split()[0] not in MANUALLY_LISTED
    ]
    for package, libraries in BUNDLED_LIBRARIES.items():
        [carrier] = _describe_python_packages([distribution(package)])
        components.append(
            _create_component(libraries, "Their own", carrier.source, [carrier.text])
        )
    listed = tomllib.loads((EXT / "notices.toml").read_text(encoding="utf-8"))
    for name, part in listed.items():
        components.append(
            Component(name, part["licence"], part["source"], link=part["text"])
        )
    return sorted(components, key=lambda part: part.name.lstrip("@").lower())


class Notices(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        # The packages change without the page.
        self.env.note_reread()
        directory = Path(self.env.app.outdir, "licences")
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        components = list_components()
        for part in components:
            if part.text:
                (directory / Path(part.link).name).write_bytes(part.text)
        table = jinja2.Template(TABLE, autoescape=True).render(parts=components)
        return [nodes.raw("", table, format="html")]


def setup(app: Sphinx) -> None:
    app.add_directive("notices", Notices)
