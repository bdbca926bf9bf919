"""Write the book's text, by section and passage, for the search page to index."""

import copy
import json
import re
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx

PASSAGES = "article :is(p[id^=passage-], div.cell[id], div.highlight-python)"
PLAIN_TEX = re.compile(r"[^\\{^_]*")


def add_passage_ids(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each paragraph an id, so that a search result can link to it."""
    for index, paragraph in enumerate(doctree.findall(nodes.paragraph)):
        if not paragraph["ids"]:
            paragraph["ids"].append(f"passage-{index}")


def _extract_text(element: Tag) -> str:
    """The text of `element`, with "[formula]" for TeX that is unreadable as text."""
    element = copy.copy(element)
    for link in element.select(".headerlink"):
        link.decompose()
    for formula in element.select(".math"):
        tex = formula.text[2:-2].replace("^2", "²")
        formula.replace_with(tex if PLAIN_TEX.fullmatch(tex) else "[formula]")
    return " ".join(element.text.split())


def _find_headings(passage: Tag) -> list[Tag]:
    """The glossary terms, API signature or section heading that `passage` is under."""
    for parent in passage.parents:
        if parent.name == "section":
            return parent.select("h1, h2, h3, h4, h5, h6", limit=1)
        terms: list[Tag] = []
        for sibling in parent.find_previous_siblings() if parent.name == "dd" else []:
            if sibling.name != "dt" or not sibling.has_attr("id"):
                break
            terms.insert(0, sibling)
        if terms:
            return terms
    return []


def _get_title(heading: Tag) -> str:
    """For an API signature, its name without the parameters."""
    name_parts = heading.select(".sig-prename, .sig-name")
    return "".join(part.text for part in name_parts) or _extract_text(heading)


def _extract_passage(element: Tag) -> dict[str, Any]:
    if row := element.find_parent("tr"):
        # A table's cell means little without the rest of its row.
        text = " · ".join(map(_extract_text, row.select("th, td")))
    else:
        text = _extract_text(element.select_one("pre") or element)
    # A listing has no id of its own.
    target = (
        element
        if element.has_attr("id")
        else element.find_all_previous(id=True, limit=1)[0]
    )
    return {
        "anchor": target["id"],
        "text": text,
        "isProse": element.name == "p" and not row,
    }


def extract_sections(html: bytes, url: str) -> list[dict[str, Any]]:
    page = BeautifulSoup(html, "html.parser")
    page_title = _extract_text(page.select("article h1")[0])
    sections: dict[int, dict[str, Any]] = {}
    for element in page.select(PASSAGES):
        headings = _find_headings(element)
        titles = [_get_title(heading) for heading in headings]
        empty_section = {
            "url": url,
            "page": page_title,
            "titles": titles,
            "passages": [],
        }
        passages = sections.setdefault(id(headings[0]), empty_section)["passages"]
        passage = _extract_passage(element)
        if not passages or passage["text"] != passages[-1]["text"]:
            passages.append(passage)
    return list(sections.values())


def write_sections(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    sections = []
    for page in sorted(app.env.found_docs):
        url = f"{page}.html"
        sections += extract_sections(Path(app.outdir, url).read_bytes(), url)
    content = json.dumps(sections, ensure_ascii=False)
    Path(app.outdir, "sections.json").write_text(content, encoding="utf-8")


def disable_sphinx_search(app: Sphinx) -> None:
    app.builder.search = False  # type: ignore[attr-defined]
    app.config.html_additional_pages["search"] = "search.html"


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", disable_sphinx_search)
    app.connect("doctree-resolved", add_passage_ids)
    app.connect("build-finished", write_sections)
