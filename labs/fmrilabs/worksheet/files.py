"""Read the reader's tables, and offer files for download."""

import csv
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from .fields import FieldError, abbreviate_list, find_name, split_list
from .grid import Grid, read_grid
from .numbers import MISSING_CODES, Notation, detect_notation, parse_numbers

MISSING_TEXT = {"", *re.split(", ", MISSING_CODES.lower())} - {"-999", "-9999"}
# Integers that float() would alter: 007, an id of over 15 digits, or 12E3.
INTEGER_ID = re.compile(r"\0(?:0\d|\d{16}|\d+[eE]\d)")
FORMULA = re.compile(r"^(?!-?[\d.]+$)(?=\s*[=+\-@])")
SAMPLE_CELL_COUNT = 100_000


def read_tables(
    participants_file: str, features_file: str, prefix: str = ""
) -> list[pd.DataFrame]:
    """Read the files that two fields name. ``prefix`` starts those fields' names."""
    tables = []
    if participants_file.strip():
        tables.append(read_table(participants_file, f"{prefix}participants_file"))
    for name in split_list(features_file, [path.name for path in Path().iterdir()]):
        tables.append(read_table(name, f"{prefix}features_file"))
    return tables


def read_table(name: str, field: str = "file") -> pd.DataFrame:
    """Read a delimited text file or an Excel workbook. ``name`` may end in ``#sheet``.

    A column of numbers becomes floats. Any other stays text, as do ids such as 007.
    ``attrs`` holds the file's name, its field, its notation and notes on the reading.
    """
    path, sheet = Path(name.strip()).expanduser(), ""
    if not path.is_file() and (parts := re.fullmatch(r"(.+\.xls\w?)#(.+)", str(path))):
        path, sheet = Path(parts[1]), parts[2]
    if not path.is_file():
        files = [str(file) for file in path.parent.glob("*") if file.is_file()]
        path = Path(find_name(str(path), files, field, "file"))
    try:
        table = _build_table(read_grid(path.read_bytes(), sheet))
    except ImportError as error:
        remedy = "Run: pip install charset-normalizer openpyxl xlrd"
        raise FieldError(field, f"Cannot read {path.name}: {error}. {remedy}") from None
    except Exception as error:  # Each Excel reader has its own exception classes.
        if isinstance(error, MemoryError):
            raise
        raise FieldError(field, f"Cannot read {path.name}: {error}") from error
    table.attrs |= {"name": path.name, "field": field}
    return table


def _build_table(grid: Grid) -> pd.DataFrame:
    header, *rows = grid.rows.values()
    sample = rows[:: max(1, len(rows) * len(header) // SAMPLE_CELL_COUNT)]
    notation = detect_notation([cell for row in sample for cell in row], grid.delimiter)
    if _is_description(rows, notation):
        grid.notes.append(f"line {list(grid.rows)[1]} describes the columns: skipped")
        del rows[0]

    numbers, text = {}, {}
    for index, cells in enumerate(zip(*rows, strict=True)):
        values = parse_numbers(cells, notation, MISSING_TEXT)
        if values is None or _is_integer_id(cells, values):
            text[index] = [normalize("NFC", cell.strip()) or np.nan for cell in cells]
        else:
            numbers[index] = values
    matrix = np.reshape(list(numbers.values()), (len(numbers), len(rows))).T
    parts = [pd.DataFrame(matrix, columns=[*numbers]), pd.DataFrame(text, dtype=object)]
    table = pd.concat(parts, axis=1).sort_index(axis=1)

    names = [" ".join(normalize("NFC", name).split()) for name in header]
    for index in [index for index, name in enumerate(names) if not name]:
        default = f"Unnamed: {index}"
        names[index] = f"{default}.1" if default in names else default
    table.columns = pd.Index(names, dtype=object)
    table.attrs = {"notation": notation, "notes": grid.notes}
    return table


def _is_integer_id(cells: Sequence[str], values: np.ndarray) -> bool:
    has_fractions = (np.floor(values) < values).any()
    return not has_fractions and bool(INTEGER_ID.search("\0" + "\0".join(cells)))


def _is_description(rows: list[list[str]], notation: Notation) -> bool:
    """Whether the first row has words above all the numbers, as NDA's files do."""
    word_count = 0
    for first, *others in zip(*rows[:20], strict=True):
        if first.strip().lower() in MISSING_TEXT:
            continue
        if parse_numbers([first], notation) is not None or first[0].isdigit():
            return False
        values = parse_numbers(others, notation, MISSING_TEXT) if others else None
        word_count += values is not None and not np.isnan(values).all()
    return word_count > 1


def describe_tables(tables: list[pd.DataFrame]) -> str:
    lines = []
    for table in tables:
        name, columns = table.attrs.get("name", "Table"), abbreviate_list(table)
        lines.append(f"{name}: {len(table)} rows, with the columns {columns}")
        lines += [f"  {note}" for note in table.attrs.get("notes", [])]
    return "\n".join(lines)


class Download:
    """Displays as a link to a table, or to HTML. No text opens as a formula."""

    def __init__(self, content: pd.DataFrame | str, name: str = "held-out.csv") -> None:
        self.name, media_type = name, "text/html"
        if isinstance(content, pd.DataFrame):
            escaped = content.replace(FORMULA, "'", regex=True)
            escaped = escaped.rename(
                columns=lambda column: FORMULA.sub("'", str(column))
            )
            content = escaped.set_index(escaped.columns[0]).to_csv(
                quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )
            media_type = "text/csv"
        data = b64encode(content.encode("utf-8-sig")).decode()
        self.link = (
            f'<a download="{name}" href="data:{media_type};base64,{data}">{self}</a>'
        )

    def __repr__(self) -> str:
        return f"Download {self.name}"

    def _repr_html_(self) -> str:
        return f"<pre>{self.link}\n</pre>"
