"""The sections of a report, which print in the notebook and join into one HTML file."""

import textwrap
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .files import Download
from .study import Study
from .wording import format_sample

STYLE = """
body { font: 11pt/1.5 Georgia, serif; max-width: 46em; margin: auto; padding: 1em }
table { font-size: 9.5pt; margin-bottom: 1.5em; width: 100% }
p, td { overflow-wrap: break-word }
img { max-width: 100% }
figure { margin: 1em 0 }
tr, figure { break-inside: avoid }
h2, h3, .caption { break-after: avoid }
@media print { body { margin: 0; max-width: none } a[download] { display: none } }
"""
# Word keeps only inline styles when a table is pasted.
CELL_STYLE = "border-bottom: 1px solid #999; padding: 2px 8px; text-align: left"


class Table(NamedTuple):
    caption: str
    rows: list[list[str]]  # The first is the header.


class Image(NamedTuple):
    caption: str
    png: bytes


@dataclass(repr=False)
class Section:
    """Paragraphs, tables, figures and links. All text is plain, and escaped in HTML."""

    title: str
    blocks: list[str | Table | Image | Download] = field(default_factory=list)
    # These go into the file, but are not printed in the notebook.
    appendix: list[str | Table] = field(default_factory=list)

    def add_paragraph(self, *sentences: str) -> None:
        if any(sentences):
            self.blocks.append(" ".join(filter(None, sentences)))

    def add_figure(self, axes: Any, caption: str) -> None:
        """Store the figure without its title, which the caption replaces."""
        figure, buffer = np.ravel(axes)[0].figure, BytesIO()
        title = figure.suptitle(figure.get_suptitle(), visible=False)
        figure.savefig(buffer, format="png", dpi=150)
        title.set_visible(True)
        self.blocks.append(Image(caption, buffer.getvalue()))

    def __repr__(self) -> str:
        parts = []
        for block in self.blocks:
            if isinstance(block, str):
                parts.append(textwrap.fill(block, 79, break_on_hyphens=False))
            elif isinstance(block, Table):
                parts.append(_format_table(block))
        return "\n\n".join(parts)


def _format_table(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table.rows]
    return "\n".join([textwrap.fill(table.caption, 79), *lines])


def _render_table(table: Table, number: int) -> str:
    header, *body = table.rows
    head = "".join(f'<th style="{CELL_STYLE}">{escape(text)}</th>' for text in header)
    rows = [
        "".join(f'<td style="{CELL_STYLE}">{escape(text)}</td>' for text in row)
        for row in body
    ]
    return (
        f'<p class="caption"><b>Table {number}.</b> {escape(table.caption)}</p>\n'
        '<table style="border-collapse: collapse; border-top: 1px solid #000">\n'
        f"<thead><tr>{head}</tr></thead>\n"
        f"<tbody><tr>{'</tr>\n<tr>'.join(rows)}</tr></tbody></table>"
    )


def build_report(
    study: Study, sections: Iterable[Section | None], notes: str
) -> Download:
    """Return a link to one HTML file that holds the sections and the reader's notes."""
    title = escape(f"Prediction of {study.y.name} in {format_sample(study)}")
    included = [section for section in sections if section]
    if paragraphs := [line for line in notes.splitlines() if line.strip()]:
        included.insert(0, Section("Author's notes", list(paragraphs)))
    parts, table_numbers, figure_numbers = [f"<h1>{title}</h1>"], count(1), count(1)
    for section in included:
        parts.append(f"<h2>{escape(section.title)}</h2>")
        for block in [*section.blocks, *section.appendix]:
            if isinstance(block, str):
                parts.append(f"<p>{escape(block)}</p>")
            elif isinstance(block, Table):
                parts.append(_render_table(block, next(table_numbers)))
            elif isinstance(block, Image):
                data, caption = b64encode(block.png).decode(), escape(block.caption)
                parts.append(
                    f'<figure><img alt="{caption}" src="data:image/png;base64,{data}">'
                    f"<figcaption><b>Figure {next(figure_numbers)}.</b> {caption}"
                    "</figcaption></figure>"
                )
            else:
                parts.append(f"<p>{block.link}</p>")
    html = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title><style>{STYLE}</style></head>\n"
        f"<body>\n{'\n'.join(parts)}\n</body></html>\n"
    )
    return Download(html, "report.html")
