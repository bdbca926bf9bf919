"""Split a text file or a workbook into a header and rows of text cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from zipfile import BadZipFile

import pandas as pd

WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_LINE_COUNT = 20


@dataclass
class Grid:
    rows: dict[int, list[str]]  # By line number.
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)


def read_grid(content: bytes, sheet: str) -> Grid:
    """Return the header and the data rows, all of one length."""
    is_workbook = content.startswith(WORKBOOK_SIGNATURES)
    grid = _read_workbook(content, sheet) if is_workbook else _read_text(content)
    rows = {line: row for line, row in grid.rows.items() if any(map(str.strip, row))}
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    if widths.total() < 2:
        raise ValueError("it has no table with column names and at least one row.")
    width = max(widths, key=lambda length: (widths[length], length))

    # A title or a comment fills few cells. The name of an index column may be blank.
    first_lines = [line for line in rows if len(rows[line]) >= max(2, width - 1)]
    filled = {
        line: 1 + sum(map(bool, map(str.strip, rows[line][1:])))
        for line in first_lines[:SAMPLE_LINE_COUNT]
    }
    header_line = next(n for n in filled if filled[n] > max(filled.values()) / 2)
    header = rows[header_line]
    grid.rows = {n: row for n, row in rows.items() if n >= header_line and len(row) > 1}
    if len(header) == width - 1:
        has_row_names = any(row[-1].strip() for row in [*grid.rows.values()][1:])
        header.insert(0 if has_row_names else width, "")  # As R's write.table omits.
    for line, row in grid.rows.items():
        if len(row) < width or any(map(str.strip, row[width:])):
            raise ValueError(
                f"line {line} has {len(row)} cells, and most lines have {width}. "
                "Look for a missing or extra separator there."
            )
        del row[width:]
    if skipped := [str(line) for line in rows if line not in grid.rows]:
        grid.notes.append(f"skipped as titles or notes: line {', '.join(skipped)}")
    return grid


def _read_workbook(content: bytes, sheet: str) -> Grid:
    try:
        sheets = pd.read_excel(
            BytesIO(content), None, header=None, dtype=object, na_filter=False
        )
    except (BadZipFile, KeyError, OSError) as error:
        raise ValueError("it is not an intact Excel workbook.") from error
    if sheet and sheet not in sheets:
        raise ValueError(f"it has no sheet {sheet!r}, only {list(sheets)}.")
    sheet = sheet or max(sheets, key=lambda name: sheets[name].size)
    rows = [list(map(str, row)) for row in sheets[sheet].to_numpy()]
    grid = Grid(dict(enumerate(rows, 1)))
    if len(sheets) > 1:
        grid.notes.append(f"sheet {sheet!r} was read, of {list(sheets)}")
    return grid


def _read_text(content: bytes) -> Grid:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None:
        raise ValueError("it is not text in a known encoding. Save it as CSV UTF-8.")
    text = str(decoded).replace("\0", "").lstrip("\ufeff")
    lines = StringIO(text, newline=None).readlines()
    delimiter = _detect_delimiter(lines)
    if delimiter == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    try:
        for row in reader:
            rows[reader.line_num] = row
    except csv.Error as error:
        line = max(rows, default=0) + 1
        raise ValueError(f"the quotes on line {line} are unbalanced.") from error
    grid = Grid(rows, delimiter)
    if decoded.encoding == "cp1252" and not content.isascii():
        grid.notes.append("read as Windows-1252: if letters look wrong, save as UTF-8")
    return grid


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that gives the most lines the same number of cells."""
    lines = [line for line in lines if not line.isspace()]
    sample = lines[:: max(1, len(lines) // SAMPLE_LINE_COUNT)]
    sample = [re.sub('"[^"]*"', "", line) for line in sample]
    agreement = {" ": len(sample) / 3}  # Spaces delimit only if nothing else does.
    for delimiter in "\t;,|":
        counts = Counter(line.count(delimiter) for line in sample if delimiter in line)
        agreement[delimiter] = max(counts.values(), default=0)
    return max(agreement, key=agreement.__getitem__)
