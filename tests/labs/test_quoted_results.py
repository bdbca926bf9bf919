"""Every result that the prose quotes is what a cell printed.

A quote names the line that it comes from: `0.602<!-- non-nested -->` in a lab, and
`0.602<!-- 39a: non-nested -->` on any other page. A figure that is no result of
ours stands in maths or code, or is marked `<!-- given -->`.
"""

import re

import pytest

from book import LABS, ROOT, get_stdout, read_lab, split_sections

NUMBER = r"(?<![\w.])[-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?"
QUOTE = re.compile(rf"({NUMBER})\**<!--\s*(.+?)\s*-->")
NOT_PROSE = re.compile(
    r"^(`{3,}).*?^\1|`[^`]*`|\$\$.*?\$\$|\$[^$]*\$|\]\([^)]*\)|^#+ [\d.]+|CC BY\S* \S+",
    re.DOTALL | re.MULTILINE,
)
CONVENTIONAL = {"0.5", "50%", "0.05", "5%", "95%", "100%"}
# These pages hold versions and timings, which no lab prints.
MANUALS = {"how-to-run.md", "speed.md", "validation.md", "api.md"}
PAGES = sorted(ROOT.glob("chapters/*.md"))


def normalize_number(number):
    return number.replace("−", "-").replace(",", "").lstrip("+")


def is_printed(number, label, output):
    """Whether the one line that starts with the label goes on to hold the number."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    prefix = re.compile(re.escape(label) + r"(?!\w|\.\d)", re.IGNORECASE)
    suffixes = {line[len(label) :] for line in lines if prefix.match(line)}
    if len(suffixes) != 1:
        return False
    printed_numbers = map(normalize_number, re.findall(NUMBER, *suffixes))
    return normalize_number(number) in printed_numbers


def find_misquotes(prose, output=""):
    errors = []
    for number, label in QUOTE.findall(prose):
        lab, _, label_in_lab = label.partition(": ")
        if lab in LABS:
            is_valid = is_printed(number, label_in_lab, get_stdout(read_lab(lab).cells))
        else:
            is_valid = label == "given" or is_printed(number, label, output)
        if not is_valid:
            errors.append(f"{number} is not on the one line that starts {label!r}")
    return errors


def find_unlabelled_numbers(prose):
    remainder = NOT_PROSE.sub(" ", QUOTE.sub("quoted", prose))
    numbers = [n for n in re.findall(NUMBER, remainder) if re.search("[.%]", n)]
    numbers += re.findall(rf"\*\*({NUMBER})\*\*", remainder)
    return [f"{n} has no label" for n in numbers if n not in CONVENTIONAL]


@pytest.mark.parametrize("lab", LABS)
def test_lab_quotes_match_cell_output(lab):
    errors = []
    for cells in split_sections(lab):
        # The opening and the wrap-up print nothing, and may quote any section.
        output = get_stdout(cells) or get_stdout(read_lab(lab).cells)
        for cell in cells:
            if cell.cell_type == "markdown":
                cell_errors = find_misquotes(
                    cell.source, output
                ) + find_unlabelled_numbers(cell.source)
                errors += [f"{cell.id}: {error}" for error in cell_errors]
    assert not errors, "\n".join(errors)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "README.md"], ids=lambda p: p.name)
def test_page_quotes_match_lab_output(page):
    prose = page.read_text(encoding="utf-8")
    errors = find_misquotes(prose)
    if page in PAGES and page.name not in MANUALS:
        errors += find_unlabelled_numbers(prose)
    assert not errors, "\n".join(errors)


def test_changed_digit_is_detected():
    output = "non-nested 0.602\nnested     0.517\n"
    assert not find_misquotes("**0.517**<!-- nested -->", output)
    assert find_misquotes("**0.518**<!-- nested -->", output)
    assert find_misquotes("0.602<!-- nested -->", output)
    assert find_unlabelled_numbers("It scored 0.517, then **7**.") == [
        "0.517 has no label",
        "7 has no label",
    ]
