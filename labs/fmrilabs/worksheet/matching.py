"""Match the rows of several tables by person and visit, never by position."""

import re
from collections.abc import Callable

import pandas as pd

from .columns import format_cells
from .fields import FieldError, find_name, match_name, normalize_text, split_list

# The visit at the end of an id: sub-01_ses-2, OAS1_0001_MR2, s01_tp2.long.s01.
VISIT_SUFFIX = re.compile(
    r"(?P<person>.*?\d.*?|sub-.+?)[_.-](?P<visit>(?:ses|run|task|acq)-.+"
    r"|(?:ses|session|visit|run|scan|wave|time|tp|mr|v)[_-]?\d\d?(?:\D.*)?"
    r"|mr_d\d+|baseline|follow-?up.*)",
    re.IGNORECASE,
)
# The name of a first column that holds people's ids, as in FreeSurfer's tables.
PERSON_COLUMN_NAME = re.compile(
    r"[lr]h\.\w+\..+|Measure:.+|(sub|subj|subject|participant)([ _]?id)?", re.IGNORECASE
)
NOT_IDS = {"", "-", ".", "?", "total", "mean", "average", "n/a", "na", "nan"}
# A join that multiplies rows by more than this has repeated ids on both sides.
MAX_JOIN_GROWTH = 20


def read_keys(table: pd.DataFrame, id_column: str, visit_column: str) -> pd.DataFrame:
    """Return each row's ``id`` as shown, and its ``person`` and ``visit`` keys."""
    table = table.loc[:, ~table.columns.duplicated()]
    ids = format_cells(table[id_column]).fillna("")
    keys = pd.DataFrame(map(_split_id, ids), columns=["id", "visit"], dtype=object)
    if visit_column in table and visit_column != id_column:
        keys["visit"] = format_cells(table[visit_column]).fillna("(blank)").to_numpy()
    keys["visit"] = keys["visit"].map(normalize_id)
    keys["person"] = keys["id"].map(normalize_text)
    keys["id"] = keys.groupby("person")["id"].transform("min")
    return keys


def _split_id(text: str) -> tuple[str, str]:
    scan, _, template = text.partition(".long.")
    if match := VISIT_SUFFIX.fullmatch(scan):
        return match["person"], match["visit"]
    return (template, scan) if template else (text, "")


def normalize_id(text: str) -> str:
    """Drop BIDS's prefix and leading zeros, so that sub-007 equals 7."""
    return re.sub(r"^(sub|ses)-|(?<!\d)0+(?=\d)", "", normalize_text(text))


def find_id_column(table: pd.DataFrame, named: str, person: str, ids: pd.Series) -> str:
    """Return the column of a features table that holds the participants' ``ids``."""
    for name in [*split_list(named, table.columns), person]:
        if match := match_name(name, table.columns):
            return match
    # Plain numbers could match row numbers, so only text columns are candidates.
    known = set(ids.map(normalize_id)) - NOT_IDS
    match_counts = {}
    for name, column in table.loc[:, table.dtypes != "float64"].items():
        cells = format_cells(column).dropna()
        cells = cells[~cells.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?")]
        found = {normalize_id(_split_id(cell)[0]) for cell in cells}
        match_counts[name] = len(known & found)
    if any(match_counts.values()):
        return max(match_counts, key=match_counts.__getitem__)
    if PERSON_COLUMN_NAME.fullmatch(table.columns[0]):
        return table.columns[0]
    if named.strip():
        find_name(named, table.columns, "person_in_features", "column")
    raise FieldError(
        "person_in_features",
        f"No column of {get_name(table)} is sure to hold ids such as {ids.iloc[0]!r}. "
        "Give its name as person_in_features.",
    )


def get_name(table: pd.DataFrame) -> str:
    return table.attrs.get("name", "the table")


def align_ids(people: pd.Series, scans: pd.Series) -> pd.Series:
    """Respell the person keys of ``scans`` as in ``people``, if more then match.

    A rule applies only if it keeps different ids different in both files.
    """
    rules: list[Callable[[str], str]] = [normalize_id]
    known, found = set(people) - NOT_IDS, set(scans) - NOT_IDS
    is_numeric = [all(map(str.isdecimal, ids)) for ids in (known, found)]
    if any(is_numeric) and not known & found:
        # 2 matches IXI002-Guys-0828, and 50003 matches Leuven_1_0050003.
        rules += [lambda id: _get_number(id, 0), lambda id: _get_number(id, -1)]
    aligned = scans
    for rule in rules:
        by_key = {rule(person): person for person in known}
        if len(by_key) == len(known) and len(set(map(rule, found))) == len(found):
            respelled = scans.map({id: by_key.get(rule(id), id) for id in set(scans)})
            if respelled.isin(known).sum() > aligned.isin(known).sum():
                aligned = respelled
    return aligned


def _get_number(text: str, index: int) -> str:
    numbers = re.findall(r"\d+", text)
    return str(int(numbers[index])) if numbers else text


def join_keys(
    keys: list[pd.DataFrame], tables: list[pd.DataFrame], dropped: dict[str, list[str]]
) -> pd.DataFrame:
    """Return the matched rows, sorted by id. Column N holds row indices of table N.

    The ids of unmatched rows are added to ``dropped``.
    """
    valid = []
    for index, table_keys in enumerate(keys):
        has_id = ~table_keys["person"].isin(NOT_IDS)
        add_dropped(dropped, "no id", table_keys["id"][~has_id].replace("", "(blank)"))
        valid.append(table_keys[has_id].reset_index(names=str(index)))
    rows = valid[0]
    if rows.empty:
        raise FieldError("person", f"That column of {get_name(tables[0])} is empty.")
    seen_keys: set[tuple[str, ...]] = set()
    for scans, table in zip(valid[1:], tables[1:], strict=True):
        has_visits = [side["visit"].ne("").any() for side in (rows, scans)]
        on = ["person", "visit"] if all(has_visits) else ["person"]
        left, right = (pd.MultiIndex.from_frame(side[on]) for side in (rows, scans))
        size = (left.value_counts() * right.value_counts()).sum()
        if not size or size > MAX_JOIN_GROWTH * (len(rows) + len(scans)):
            shown = ["id", *on[1:]]
            examples = [" ".join(side[shown].head(1).stack()) for side in (rows, scans)]
            raise FieldError(
                "visit" if size else "person",
                f"{'Many rows match each' if size else 'No row matches any'} row of "
                f"{get_name(table)} by {' and '.join(on)}. Its first is "
                f"{examples[1]!r}, and that of {get_name(tables[0])} {examples[0]!r}.",
            )
        name = get_name(table) if len(tables) > 2 else "the features file"
        add_dropped(dropped, f"no match in {name}", rows["id"][~left.isin(right)])
        seen_keys.update(left)  # So that no id is listed for two files.
        is_extra = [key not in seen_keys for key in right]
        add_dropped(dropped, "no match among participants", scans["id"][is_extra])
        seen_keys.update(right)
        if not all(has_visits):
            rows = rows if has_visits[0] else rows.drop(columns="visit")
            scans = scans.drop(columns="visit") if has_visits[0] else scans
        rows = rows.merge(scans.drop(columns="id"), on=on)
    rows = rows.sort_values(["id", "visit"], kind="stable")
    return rows.set_axis(pd.Index(rows["id"].to_numpy(), dtype=object))


def add_dropped(dropped: dict[str, list[str]], reason: str, ids: pd.Series) -> None:
    if len(ids):
        dropped.setdefault(reason, []).extend(ids)
