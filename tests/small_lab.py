"""A lab page with a test's own cells, so that the test needs nothing of a real lab."""

import html
import json
import re
import subprocess
import sys
import tempfile
from functools import cache

from browsing import get_page_path

DATA = re.compile(r'(id="lab-data">)(.*?)(</script>)(.*)(</article>)', re.DOTALL)
MATHJAX_SCRIPT = re.compile(r"<script[^>]*/mathjax/.*?</script>")
RUN = """
import contextlib, io, json, sys
*earlier, last = json.load(sys.stdin)
names = {}
with contextlib.redirect_stdout(io.StringIO()):
    for source in earlier:
        exec(source, names)
exec(last, names)
"""


@cache
def run_in_new_python(*sources):
    """What the last cell prints in a new native Python, or the name of an error."""
    with tempfile.TemporaryDirectory() as directory:
        done = subprocess.run(
            [sys.executable, "-c", RUN],
            input=json.dumps(sources),
            capture_output=True,
            text=True,
            cwd=directory,
        )
    return re.findall(r"\w+Error", done.stderr)[-1] if done.returncode else done.stdout


def list_cell_chains(sections):
    """For each cell, the code of the opening and of its section down to it."""
    return [
        [*(sections[0] if number else []), *section[: index + 1]]
        for number, section in enumerate(sections)
        for index in range(len(section))
    ]


def build_small_page(site, sections):
    numbers = [number for number, section in enumerate(sections) for _ in section]
    cells, markup = [], ""
    for section, chain in zip(numbers, list_cell_chains(sections), strict=True):
        name = f"code-{len(cells) + 1}"
        cells.append({"id": name, "section": section, "source": chain[-1]})
        printed = html.escape(run_in_new_python(*chain)) if "print" in chain[-1] else ""
        markup += (
            f'<div class="cell docutils container" id="cell-{name}">'
            '<div class="cell_input"></div><div class="cell_output">'
            f"{printed and f'<pre>&#10;{printed}</pre>'}</div></div>"
        )

    def replace_cells(match):
        lab = json.loads(match[2]) | {"cells": cells}
        # The theme looks for each heading that the list of contents names.
        headings = re.findall(r"<section id=.*?</h\d>", match[4], re.DOTALL)
        body = "</section>".join([markup, *headings, ""])
        return f"{match[1]}{json.dumps(lab)}{match[3]}{body}{match[5]}"

    page = (site / get_page_path("38a")).read_text(encoding="utf-8")
    return DATA.sub(replace_cells, MATHJAX_SCRIPT.sub("", page))
