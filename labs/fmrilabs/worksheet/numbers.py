"""Parse numbers in the notation of the file that holds them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

MISSING_CODES = "n/a, NA, NaN, NULL, #N/A, #NULL!, #DIV/0!, ., -, ?, -999, -9999"
# A number whose mark {0} cannot be a thousands separator, as that of 1,234 can.
DECIMAL = (
    r"^[-+−]?(?:[\d{1} ]*{0}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}|\d+{1}[\d{1}]+){0}\d+)$"
)


class Notation(NamedTuple):
    decimal_mark: str = "."
    thousands_separators: str = " '"


def detect_notation(cells: Sequence[str], delimiter: str) -> Notation:
    """Choose the decimal mark from the cells that can be read in only one way.

    The other mark separates thousands only if no cell uses it as a decimal mark.
    """
    text = "\n".join(map(str.strip, cells))
    if "," not in text:
        return Notation()
    point_count = len(re.findall(DECIMAL.format(r"\.", ","), text, re.MULTILINE))
    comma_count = len(re.findall(DECIMAL.format(",", r"\."), text, re.MULTILINE))
    if delimiter != "," and comma_count > point_count:
        return Notation(",", " '" if point_count else " '.")
    if point_count:
        return Notation(".", " '" if comma_count else " ',")
    # Spreadsheets delimit with semicolons where the comma is the decimal mark.
    has_points = re.search(r"^-?\d+\.\d+$", text, re.MULTILINE)
    has_commas = re.search(r"^-?\d+,\d+$", text, re.MULTILINE)
    if has_commas and not has_points and (delimiter == ";" or comma_count):
        return Notation(",")
    return Notation()


def parse_numbers(
    cells: Sequence[str], notation: Notation, missing: Collection[str] = ()
) -> np.ndarray | None:
    """Return the cells as floats, or None if one is neither a number nor missing."""
    text = "\0".join(cells)
    if "_" in text:  # float() would read the id 1_2 as 12.
        return None
    if notation.decimal_mark == "." or "." not in text:
        try:
            plain = (
                cells
                if notation.decimal_mark == "."
                else _normalize_decimal_marks(text)
            )
            return np.fromiter(map(float, plain), float, len(cells))
        except ValueError:
            pass
    cells = ["nan" if cell.strip().lower() in missing else cell for cell in cells]
    text = normalize("NFKC", "\0".join(cells)).replace("−", "-")
    for separator in notation.thousands_separators:
        if separator in text:
            grouped = rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+(?!\d)"
            text = re.sub(grouped, lambda match: re.sub(r"\D", "", match[0]), text)
    if ("," if notation.decimal_mark == "." else ".") in text:
        return None
    try:
        return np.fromiter(
            map(float, _normalize_decimal_marks(text)), float, len(cells)
        )
    except ValueError:
        return None


def _normalize_decimal_marks(text: str) -> list[str]:
    return text.replace(",", ".").split("\0")
