"""Evaluate the ``row_filter`` field, such as ``SEX == 1 and AGE < 18``."""

import re

import pandas as pd

from .fields import FieldError, find_name, normalize_text
from .rows import MatchedRows

TOKEN = re.compile(
    r"""`(?P<quoted_name>[^`]+)`|["'“\u2018](?P<label>.*?)["'”’](?!\w)"""
    r"|(?<![\w.])(?P<name>[^\W\d][\w.]*)|(?P<equals>(?<![<>=!])=(?!=))"
)
TEXT_COMPARISON = re.compile(r"""\s*(==?|!=|(not )?in)[\s[(]*["'“\u2018]""", re.I)
KEYWORDS = {"and", "or", "not", "in"}
SYNTAX = (
    'Write conditions such as: age < 18 and site in ["A", "B"]. Put text in quotes, '
    "and a column name with spaces or signs in `backticks`."
)


def evaluate_filter(
    expression: str, rows: MatchedRows, checks_labels: bool
) -> pd.Series:
    """Return which rows pass. A missing value passes only ``!=`` and ``not in``.

    With ``checks_labels``, text that its column never holds is an error.
    """
    columns: dict[str, pd.Series] = {}

    def translate_token(token: re.Match[str]) -> str:
        if token["equals"]:
            return "=="
        if token["label"] is not None:
            if not columns:
                raise FieldError("row_filter", f"Start with a column name. {SYNTAX}")
            column = [*columns.values()][-1]
            return _translate_label(token["label"], column, rows, checks_labels)
        name = token["quoted_name"] or token["name"]
        if token["name"] and name.lower() in KEYWORDS:
            return name.lower()
        try:
            name = find_name(name, rows.sources, "row_filter", "column")
        except FieldError as error:
            error.args = (f"{error} {SYNTAX}",)
            raise
        variable = f"column_{len(columns)}"
        is_text = TEXT_COMPARISON.match(token.string, token.end())
        columns[variable] = (rows.read_labels if is_text else rows.read_values)(name)
        return variable

    code = TOKEN.sub(translate_token, expression.replace("−", "-").strip())
    for variable, column in columns.items():
        if column.dtype != float:
            number = r"[\s[(]*('[^']*',\s*)*-?\d"
            if re.search(rf"\b{variable}\s*(==|!=|(not )?in){number}", code):
                raise FieldError("row_filter", f"{column.name!r} holds text. {SYNTAX}")
            columns[variable] = column.map(normalize_text, na_action="ignore")
    try:
        passes = pd.eval(code, engine="python", resolvers=[columns])
    except Exception:  # pandas raises many classes for an invalid expression.
        passes = None
    if not isinstance(passes, pd.Series) or passes.dtype != bool:
        raise FieldError("row_filter", f"Cannot read {expression!r}. {SYNTAX}")
    if not passes.any():
        raise FieldError("row_filter", f"No row meets {expression!r}.")
    return passes


def _translate_label(
    label: str, column: pd.Series, rows: MatchedRows, checks_labels: bool
) -> str:
    if column.dtype == float:
        raise FieldError("row_filter", f"{column.name!r} holds numbers. {SYNTAX}")
    if checks_labels:
        name = str(column.name)
        cells = rows.tables[rows.sources[name]][[name]].iloc[:, 0]
        labels = set(rows.get_reader(name).read_labels(cells).dropna())
        label = find_name(label, labels, "row_filter", f"value of {name}")
    return repr(normalize_text(label))
