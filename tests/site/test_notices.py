"""The site names the software that it redistributes, and carries its licences."""

import json
import re

import pytest
from bs4 import BeautifulSoup

from book import ROOT


@pytest.fixture(scope="module")
def page(site):
    return BeautifulSoup((site / "chapters/licences.html").read_bytes(), "html.parser")


@pytest.fixture(scope="module")
def links(page):
    """Each row's name, and the address of its licence."""
    rows = [row.select("a") for row in page.select("article tbody tr")]
    return {name.text: licence["href"] for name, licence in rows}


def normalize_name(name):
    return re.sub(r"[-_]", "", name.lower())


def test_notices_list_every_shipped_package(site, links):
    boot = next(site.glob("runtime/boot-*.js")).read_text(encoding="utf-8")
    shipped = {*re.findall(r"site-packages/(\w+)-[^/]+\.dist-info/", boot)}
    assert "numpy" in shipped
    shipped |= {*json.loads((ROOT / "_ext/package.json").read_bytes())["dependencies"]}
    shipped |= {"OpenSSL", "OpenBLAS", "CPython", "SQLite"}
    # The first only builds, and the others are parts of CPython.
    shipped -= {"esbuild", "sqlite3", "ssl"}
    named = {normalize_name(name.split()[0].rstrip(",")) for name in links}
    assert {normalize_name(name) for name in shipped} - named == set()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("@codemirror/view", "Marijn Haverbeke"),
        ("matplotlib ", "DejaVu"),
        ("micropip", "Mozilla Public License"),
        ("numpy", "NumPy Developers"),
    ],
)
def test_licence_text_is_read_from_package(site, links, name, words):
    [link] = [link for row, link in links.items() if row.startswith(name)]
    assert words in (site / "chapters" / link).read_text(encoding="utf-8")


def test_page_includes_full_project_licence(page):
    assert (ROOT / "LICENSE").read_text(encoding="utf-8").strip() in page.text


def test_each_component_has_source_url(page):
    homes = [link["href"] for link in page.select("article td:first-child [href]")]
    assert homes
    assert [home for home in homes if not re.match(r"https?://\w[\w.-]+\.", home)] == []
