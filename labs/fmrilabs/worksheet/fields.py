"""Resolve the text of the worksheet's fields to names, and report a field's errors."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from unicodedata import normalize

OPTIONAL_COLUMN_FIELDS = {"visit", "family", "site", "confounds"}


class FieldError(ValueError):
    """An error that the reader corrects in a field. Its text is ``field: message``."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}")

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines instead of the call stack."""
        return [str(self)]


def normalize_text(text: str) -> str:
    """Return a comparison key that ignores case, whitespace and Unicode form."""
    return "".join(normalize("NFKC", text).casefold().split())


def abbreviate_list(names: Iterable[str], limit: int = 14) -> str:
    """Join the names with commas, omitting the middle if there are over ``limit``."""
    listed = list(names)
    if len(listed) > limit:
        listed = [*listed[: limit // 2], "...", *listed[-3:]]
    return ", ".join(listed)


def match_name(name: str, names: Collection[str]) -> str | None:
    """Return the exact match, or else the only match by ``normalize_text``."""
    if name.strip() in names:
        return name.strip()
    key = normalize_text(name)
    matches = {other for other in names if normalize_text(other) == key}
    return matches.pop() if len(matches) == 1 else None


def find_name(name: str, names: Collection[str], field: str, noun: str) -> str:
    """Return the match of ``name``, or raise an error that lists the nearest names."""
    if match := match_name(name, names):
        return match
    if not name.strip():
        raise FieldError(field, f"Name a {noun}, from: {abbreviate_list(names)}.")
    by_key = {normalize_text(other): other for other in names}
    keys = get_close_matches(normalize_text(name), by_key, 5, cutoff=0)
    nearest = [by_key[key] for key in keys]
    remedy = f"The nearest names are {nearest}." if nearest else "Add it first."
    if field in OPTIONAL_COLUMN_FIELDS:
        remedy += " Empty the field if your study has no such column."
    raise FieldError(field, f"There is no {noun} {name.strip()!r}. {remedy}")


def split_list(text: str, names: Collection[str]) -> list[str]:
    """Split ``text`` at its commas, except those inside one of ``names``."""
    keys_with_commas = {normalize_text(name) for name in names if "," in name}
    parts, items = text.split(","), []
    while parts:
        length = len(parts) if keys_with_commas else 1
        while (
            length > 1
            and normalize_text(",".join(parts[:length])) not in keys_with_commas
        ):
            length -= 1
        items.append(",".join(parts[:length]).strip())
        del parts[:length]
    return [item for item in items if item]


def find_columns(text: str, names: Collection[str], field: str) -> list[str]:
    """Resolve a comma-separated list of names, in which ``*`` matches any text."""
    found = []
    for item in split_list(text, names):
        pattern = item.replace("[", "[[]")
        matches = [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            matches = [n for n in names if fnmatchcase(n.lower(), pattern.lower())]
        found += matches or [find_name(item, names, field, "column")]
    return list(dict.fromkeys(found))
