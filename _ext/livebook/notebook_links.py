"""Rewrite a standalone notebook's relative links, which assume the book's layout."""

import re

import nbformat

# Jupyter and Colab name a heading's anchor differently, so a fragment is dropped.
RELATIVE_LINK = re.compile(r"\[([^\]]+)\]\(([\w./-]+\.(?:ipynb|md)|(?=#))(?:#[^)]*)?\)")


def rewrite_links(notebook_json: str, lab_urls: dict[str, str]) -> str:
    """Point links at `lab_urls`, by file name. Any other relative link becomes text."""

    def rewrite_link(link: re.Match[str]) -> str:
        text, file_name = link.groups()
        return f"[{text}]({lab_urls[file_name]})" if file_name in lab_urls else text

    notebook = nbformat.reads(notebook_json, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = RELATIVE_LINK.sub(rewrite_link, cell.source)
    return nbformat.writes(notebook)
