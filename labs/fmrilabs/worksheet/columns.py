"""Convert the columns that an analysis uses to labels or to numbers."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from .fields import FieldError, abbreviate_list, normalize_text
from .numbers import Notation, parse_numbers

# A class of at most this many people cannot be split over the five folds and scored.
MAX_RARE_CLASS_SIZE = 5
MAX_CODE_COUNT = 6


def format_cells(column: pd.Series) -> pd.Series:
    """Return the column as text, in which the number 1.0 is "1". NaN stays NaN."""
    cells = [cell if isinstance(cell, str) else f"{cell:.15g}" for cell in column]
    return pd.Series(cells, column.index, object, column.name).mask(column.isna())


class ColumnReader:
    """Reads the columns of one file, given its notation and the missing codes."""

    def __init__(self, notation: Notation, missing_codes: str) -> None:
        self.notation = notation
        codes = missing_codes.replace("−", "-").split(",")
        self.text_codes = {"", *map(normalize_text, codes)}
        parsed = [parse_numbers([code], Notation()) for code in codes]
        self.numeric_codes = [value[0] for value in parsed if value is not None]

    def _parse_cell(self, cell: str) -> float:
        values = parse_numbers([cell], self.notation)
        return np.nan if values is None else values[0]

    def read_labels(self, column: pd.Series) -> pd.Series:
        """Return text, with the spellings of a label merged into the commonest one."""
        text = format_cells(column)
        counts = Counter(text.dropna())
        labels: dict[str, str] = {}
        by_key: dict[str | float, str] = {}
        for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
            number = float(cell) if column.dtype == float else self._parse_cell(cell)
            if normalize_text(cell) in self.text_codes or number in self.numeric_codes:
                continue
            key = normalize_text(cell) if np.isnan(number) else number
            labels[cell] = by_key.setdefault(key, " ".join(cell.split()))
        return text.map(labels).astype(object)

    def is_numeric(self, column: pd.Series) -> bool:
        """Whether most values are numbers. The others are then errors, not labels."""
        if column.dtype == float:
            return True
        cells = self.read_labels(column).dropna()
        return (
            cells.str.fullmatch(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?").mean() > 0.5
        )

    def read_numbers(self, columns: pd.DataFrame, field: str) -> pd.DataFrame:
        is_float = (columns.dtypes == np.float64).to_numpy()
        values = np.empty(columns.shape)
        values[:, is_float] = columns.loc[:, is_float].to_numpy()
        for index in np.flatnonzero(~is_float):
            values[:, index] = self._parse_column(columns.iloc[:, index], field)
        for code in self.numeric_codes:
            values[values == code] = np.nan
        return pd.DataFrame(values, columns.index, columns.columns, copy=False)

    def _parse_column(self, column: pd.Series, field: str) -> np.ndarray:
        cells = [str(cell) for cell in column.tolist()]
        values = parse_numbers(cells, self.notation, self.text_codes)
        if values is not None:
            return values
        cells = ["nan" if normalize_text(c) in self.text_codes else c for c in cells]
        for person, cell in zip(column.index, cells, strict=True):
            if parse_numbers([cell], self.notation) is None:
                raise FieldError(
                    field,
                    f"Column {column.name!r} holds {cell!r} for {person}. If that "
                    "means no value, add it to missing_codes. Otherwise write numbers "
                    "with one kind of decimal mark and no unit or thousands "
                    "separator, or leave the column out.",
                )
        return np.array([self._parse_cell(cell) for cell in cells])

    def read_values(self, column: pd.Series, field: str) -> pd.Series:
        """Return numbers if the column is numeric, and otherwise labels."""
        if self.is_numeric(column):
            return self.read_numbers(column.to_frame(), field).iloc[:, 0]
        return self.read_labels(column)

    def read_outcome(self, column: pd.Series, kind: str) -> pd.Series:
        """Classes stay text. A few numbers may be codes or amounts, so they raise."""
        labels = self.read_labels(column)
        if kind == "auto" and labels.nunique() > 2 and self.is_numeric(column):
            if labels.nunique() <= MAX_CODE_COUNT:
                raise FieldError(
                    "outcome_is",
                    f"{column.name!r} holds only {sorted(set(labels))}. Set outcome_is "
                    "to 'classes' if these are codes, or to 'number' if amounts.",
                )
            kind = "number"
        if labels.nunique() < 2:
            message = (
                f"{column.name!r} is {labels.iloc[0]!r} in every row that is used."
            )
            raise FieldError("outcome", message)
        if kind == "number":
            return self.read_numbers(column.to_frame(), "outcome").iloc[:, 0]
        _refuse_rare_classes(labels)
        return labels


def _refuse_rare_classes(labels: pd.Series) -> None:
    counts = labels.index.to_series().groupby(labels.to_numpy()).nunique()
    limit = max(MAX_RARE_CLASS_SIZE, counts.sum() / 100 if len(counts) > 2 else 0)
    rare = counts[(counts <= limit) & (counts < counts.max() / 2)]
    if len(rare):
        label, name = rare.index[0], str(labels.name)
        people = abbreviate_list(labels.index[labels == label].unique())
        quoted_name = name if re.fullmatch(r"\w+", name) else f"`{name}`"
        raise FieldError(
            "outcome",
            f"Too few people have {name} {label!r} to make a class: {people}. Correct "
            f"it in the file, add it to missing_codes, or set row_filter to: "
            f"{quoted_name} != {label!r}",
        )


def refuse_infinity(values: pd.DataFrame, field: str) -> None:
    values = values.loc[:, values.dtypes == "float64"]
    for row, column in np.argwhere(np.isinf(values.to_numpy(float)))[:1]:
        raise FieldError(
            field,
            f"Column {values.columns[column]!r} holds '{values.iat[row, column]}' for "
            f"{values.index[row]}. Correct it, or add it to missing_codes.",
        )
