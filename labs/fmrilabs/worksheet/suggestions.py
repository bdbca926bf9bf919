"""List what a form can offer in the column fields, given the named files."""

import re
from collections import Counter
from typing import Any

from .columns import ColumnReader
from .fields import FieldError
from .files import read_tables
from .numbers import MISSING_CODES

MAX_CLASS_COUNT = 12


def list_columns(participants_file: str, features_file: str) -> dict[str, Any]:
    """Return the files' columns, the classes in each, and patterns such as ``lh_*``."""
    try:
        tables = read_tables(participants_file, features_file)
    except FieldError as error:
        return {"error": str(error)}
    classes: dict[str, list[str]] = {}
    for table in reversed(tables):
        reader = ColumnReader(table.attrs["notation"], MISSING_CODES)
        for index, level_count in enumerate(table.nunique()):
            if level_count <= MAX_CLASS_COUNT:
                labels = reader.read_labels(table.iloc[:, index]).dropna()
                classes[table.columns[index]] = sorted(set(labels))
    features = list(dict.fromkeys(n for table in tables[1:] or tables for n in table))
    patterns: Counter[str] = Counter()
    for name in features:
        if parts := re.fullmatch(r"([^\W_]+[_.-])(?:.*([_.-][^\W\d_]+)|.*)", name):
            patterns.update([f"{parts[1]}*", *([f"*{parts[2]}"] if parts[2] else [])])
    common = [pattern for pattern, count in patterns.most_common(8) if count > 2]
    return {
        "participants": list(dict.fromkeys(tables[0])),
        "features": features,
        "patterns": common,
        "classes": classes,
    }
