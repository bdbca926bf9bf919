"""Every link in the site, and in the repository's documents, leads somewhere."""

import re
from functools import cache
from urllib.parse import parse_qs, unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from book import ROOT
from livebook.notebook_links import rewrite_links


@cache
def parse_page(page):
    return BeautifulSoup(page.read_bytes(), "html.parser")


def list_pages(site):
    return [
        *site.glob("*.html"),
        *site.glob("chapters/*.html"),
        *site.glob("labs/*.html"),
    ]


def test_links_and_anchors_exist(site):
    broken = []
    for page in list_pages(site):
        for tag in parse_page(page).select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag.get("src") or "")
            if url.scheme and tag.name == "a":
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if "path" in parse_qs(url.query):
                target = site / "lite/files" / parse_qs(url.query)["path"][0]
            found = target.is_file() and not url.netloc and not url.path.startswith("/")
            if found and url.fragment not in ("", "run"):
                found = parse_page(target).find(id=unquote(url.fragment))
            if not found:
                broken.append(f"{page.name}: {url.geturl()}")
    assert not broken


@pytest.mark.parametrize("directory", ["notebooks", "lite/files"])
def test_standalone_notebooks_have_no_dead_link(site, directory):
    # A download is alone in its directory, so only JupyterLite has relative links.
    siblings = {path.name for path in site.glob("lite/files/*") if "lite" in directory}
    urls = []
    for notebook in (site / directory).glob("*.ipynb"):
        for cell in nbformat.read(notebook, 4).cells:
            html = MarkdownIt().render(cell.source * (cell.cell_type == "markdown"))
            urls += re.findall(r'(?:href|src)="(.*?)"', html)
    assert urls
    assert {url for url in urls if not urlsplit(url).scheme} <= siblings


def test_rewrite_links_maps_labs_and_strips_other_relative_links():
    source = "[a](a.ipynb#top) [b](../b.md) [d](#d) [c](https://c.test/c.md) `f[0](x)`"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(source)])
    rewritten = rewrite_links(nbformat.writes(notebook), {"a.ipynb": "a-1f.ipynb"})
    expected = "[a](a-1f.ipynb) b d [c](https://c.test/c.md) `f[0](x)`"
    assert nbformat.reads(rewritten, 4).cells[0].source == expected


def test_paragraph_that_quotes_a_result_links_to_a_section():
    links = [
        link
        for chapter in ROOT.glob("chapters/3*.md")
        for paragraph in chapter.read_text("utf-8").split("\n\n")
        if re.search(r"<!-- 3\d[a-z]:", paragraph)
        for link in re.findall(r"\(\.\./labs/(.*?)\)", paragraph)
    ]
    assert links
    assert [link for link in links if "#" not in link] == []


def test_every_figure_has_descriptive_alt_text(site):
    figures = [
        img
        for page in list_pages(site)
        for img in parse_page(page).select("article img")
    ]
    assert figures
    assert [i for i in figures if not re.match(r"Figure: (\S+ ){4}", i["alt"])] == []


@pytest.mark.parametrize("name", ["README.md", ".github/CONTRIBUTING.md"])
def test_repository_docs_link_to_existing_files(name):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", (ROOT / name).read_text("utf-8"))
    assert links
    assert [link for link in links if not ((ROOT / name).parent / link).exists()] == []
