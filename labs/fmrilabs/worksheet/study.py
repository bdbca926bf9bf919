"""Build X, y and the design from the tables, and record all that is left out."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..validation.inputs.screening import ID_NAME_PATTERN
from .columns import format_cells, refuse_infinity
from .fields import FieldError, abbreviate_list, find_columns, find_name
from .numbers import MISSING_CODES
from .repeats import VISIT_NAME, check_repeats, find_copies
from .row_filter import evaluate_filter
from .rows import MatchedRows, index_columns

DEFAULT_FIELDS = {
    "missing_codes": MISSING_CODES,
    "row_filter": "",
    "positive_class": "",
}
# Groups that are larger on average are sites, whose people are exchangeable.
MAX_FAMILY_SIZE = 10
DEMOGRAPHIC_NAME = re.compile(r"(interview_)?(age|sex|gender|m/f)([\W_].*)?", re.I)
SITE_NAME = re.compile(r"site.*", re.IGNORECASE)


class Study:
    """The rows of one analysis, labelled by person and sorted by id.

    Parameters
    ----------
    tables : list of DataFrame
        The participants table and any features tables, as ``read_table`` returns.
    fields : mapping of str to str
        The worksheet's fields, by name.
    training : Study, optional
        For a new cohort: the study whose feature columns it must have.

    Attributes
    ----------
    X, y, confounds, demographics
        Classes and categories are text, and all else floats.
    table : DataFrame
        The participants' other columns. Those named in a field hold labels.
    names : dict of str to str
        The column of each role that is set, such as ``"site"``.
    dropped, unused : dict of str to list of str
        The ids, and the columns, that were left out for each reason.
    notes : list of str
        The ids and labels that were respelled.
    """

    X: pd.DataFrame
    y: pd.Series

    def __init__(
        self,
        tables: list[pd.DataFrame],
        fields: Mapping[str, str],
        training: "Study | None" = None,
    ) -> None:
        self.fields = fields = {**DEFAULT_FIELDS, **fields}
        self.files = [table.attrs["name"] for table in tables if table.attrs]
        columns = index_columns(tables)
        person = find_name(fields["person"], tables[0].columns, "person", "column")
        self.names = {"person": person}
        for role in ["outcome", "visit", "family", "site"]:
            if role == "outcome" or fields[role].strip():
                self.names[role] = find_name(fields[role], columns, role, "column")
        confounds = find_columns(fields["confounds"], columns, "confounds")
        if (outcome := self.names["outcome"]) in confounds:
            message = f"{outcome!r} is the outcome, so it cannot be a confound."
            raise FieldError("confounds", message)
        # The field that names each column.
        roles = dict.fromkeys(confounds, "confounds")
        roles = {name: role for role, name in self.names.items()} | roles

        rows = MatchedRows(tables, person, self.names.get("visit", ""), fields)
        self.dropped, self.notes = rows.dropped, rows.notes
        self.unused: dict[str, list[str]] = {}
        self._features: list[str] = (
            training._features if training else self._select_features(rows, roles)
        )
        self._select_rows(rows, roles, checks_labels=training is None)
        self._read_features(rows, training)
        self._check_repeats(rows)
        self._read_roles(rows, training)
        self._read_confounds(rows, confounds)
        site = self.get_role("site")
        if not training and site is not None and site.nunique() == 1:
            del self.names["site"]
        family = self.get_role("family")
        if not training and family is not None and family.nunique() == 1:
            message = f"Every row has the same {family.name}, so none can be held out."
            raise FieldError("family", f"{message} Empty this field.")

    @property
    def is_number(self) -> bool:
        return self.y.dtype == float

    @property
    def person_count(self) -> int:
        return self.X.index.nunique()

    def get_role(self, role: str) -> pd.Series | None:
        return self.table[self.names[role]] if role in self.names else None

    def get_design(self) -> dict[str, Any]:
        """Return the ``groups``, ``blocks`` and ``strata`` that the fields declare."""
        person, family, site = map(self.get_role, ["person", "family", "site"])
        if site is not None and self.y.groupby(site.to_numpy()).nunique().max() < 2:
            message = f"Each {site.name} has only one {self.y.name}"
            raise FieldError("site", f"{message}: the two are confounded.")
        if family is None or family.name == self.names["person"]:
            return {"groups": person, "blocks": None, "strata": site}
        are_sites = (
            self.holds_out_sites or len(family) > MAX_FAMILY_SIZE * family.nunique()
        )
        has_blocks = self.X.index.has_duplicates or are_sites
        return {
            "groups": family,
            "blocks": person if has_blocks else None,
            "strata": site,
        }

    @property
    def holds_out_sites(self) -> bool:
        return "site" in self.names and self.names["site"] == self.names.get("family")

    def get_positive_class(self) -> str | None:
        """Return the class that sensitivity is about, or None unless there are two."""
        classes = sorted(set(self.y))
        if self.is_number or len(classes) != 2:
            return None
        named = self.fields["positive_class"].strip()
        if not named and classes == ["0", "1"]:
            return "1"
        noun = f"class of {self.y.name}"
        return find_name(named.removesuffix(".0"), classes, "positive_class", noun)

    def _select_features(self, rows: MatchedRows, roles: dict[str, str]) -> list[str]:
        tables = list(rows.feature_tables.values())
        text = self.fields["features"].strip()
        selected = find_columns(text or "*", index_columns(tables), "features")
        ids = [
            name
            for name in selected
            if name in roles
            or name in rows.id_columns
            or ID_NAME_PATTERN.fullmatch(name.removesuffix(".1"))
            or VISIT_NAME.fullmatch(name)
        ]
        words = []
        for table in tables if text in ("", "*") else []:
            for name, column in table.loc[:, table.dtypes != "float64"].items():
                has_numbers = format_cells(column).str.match(r"[-+−.]?\d").any()
                if not has_numbers and name not in ids:
                    words.append(name)
        excluded = {*ids, *words}
        covariates = [
            name
            for name in ([] if text else selected)
            if DEMOGRAPHIC_NAME.fullmatch(name) or SITE_NAME.fullmatch(name)
            if name not in excluded
        ]
        self.unused = {"an id, or in another field": ids, "text": words}
        self.unused["age, sex or site"] = covariates
        excluded.update(covariates)
        return [name for name in selected if name not in excluded]

    def _select_rows(
        self, rows: MatchedRows, roles: dict[str, str], checks_labels: bool
    ) -> None:
        if expression := self.fields["row_filter"].strip():
            passes = evaluate_filter(expression, rows, checks_labels)
            rows.drop_rows(~passes, "values outside the filter")
        for index in range(len(rows.tables)):
            used = [name for name in roles if rows.sources[name] == index]
            used += self._features if index in rows.feature_tables else []
            rows.drop_repeated_lines(index, used)
        if len(rows.tables) > 1:
            rows.drop_conflicts()
        for name, field in roles.items():
            if name != self.names["person"]:
                rows.drop_rows(
                    rows.read_labels(name).isna(), f"no value for {name}", field
                )

    def _check_repeats(self, rows: MatchedRows) -> None:
        visit = self.names.get("visit", "")
        if visit != self.names["person"] or len(rows.tables) > 2:
            for index, table in rows.feature_tables.items():
                others = [other for other in rows.tables if other is not table]
                check_repeats(rows.get_keys(index), table, others, visit)

    def _read_features(self, rows: MatchedRows, training: "Study | None") -> None:
        X = pd.DataFrame(index=rows.frame.index)
        for index, table in rows.feature_tables.items():
            columns = rows.get_columns(index, [n for n in self._features if n in table])
            part = rows.readers[index].read_numbers(columns, "features")
            # FreeSurfer repeats eTIV in each table. Columns that differ are all kept.
            shared = part.columns.intersection(X.columns)
            part = part.drop(columns=[n for n in shared if part[n].equals(X[n])])
            part = part.rename(columns={n: f"{n} (file {index})" for n in shared})
            X = pd.concat([X, part], axis=1)
        if training:
            if absent := [name for name in training.X if name not in X]:
                message = f"These features are missing: {abbreviate_list(absent)}."
                raise FieldError("features", message)
            X = X[training.X.columns]
        else:
            values = X.to_numpy(float)
            varies = np.fmin.reduce(values) < np.fmax.reduce(values)
            self.unused["constant"] = list(X.columns[~varies])
            X = X.loc[:, varies]
        if X.empty:
            listed = abbreviate_list(n for names in self.unused.values() for n in names)
            message = f"No feature is left. These are ids, text or constant: {listed}."
            raise FieldError("features", message)
        refuse_infinity(X, "features")

        is_empty = np.isnan(X.to_numpy()).all(axis=1)
        rows.drop_rows(is_empty, "no features", "features")
        X = X[~is_empty]
        outcome = rows.read_labels(self.names["outcome"])
        is_copy, is_conflict = find_copies(X, outcome, rows.frame[["person", "visit"]])
        rows.drop_rows(is_conflict, "conflicting values")
        rows.drop_rows(is_copy[~is_conflict], "copied features")
        self.X = X[~is_copy & ~is_conflict]

    def _read_roles(self, rows: MatchedRows, training: "Study | None") -> None:
        first, person = rows.tables[0], self.names["person"]
        is_other = ~first.columns.isin(self.X.columns) & ~first.columns.duplicated()
        self.table = first.iloc[rows.frame["0"], is_other].set_axis(self.X.index)
        self.table[person] = self.X.index
        for name in dict.fromkeys(n for n in self.names.values() if n != person):
            self.table[name] = labels = rows.read_labels(name)
            pairs = zip(format_cells(rows.get_column(name)), labels, strict=True)
            if merged := sorted(
                {f"{old} as {new}" for old, new in pairs if old != new}
            ):
                self.notes.append(f"In {name}, we read {abbreviate_list(merged)}.")
        visit = self.get_role("visit")
        self.visits = rows.frame["visit"] if visit is None else visit
        family = self.table[self.names.get("family", person)]
        if (counts := family.groupby(level=0).nunique()).max() > 1:
            message = f"{counts.idxmax()!r} has two values of {family.name!r}."
            raise FieldError("family", message)
        name, kind = self.names["outcome"], self.fields["outcome_is"]
        if training and not training.is_number:
            labels, classes = self.table[name], set(training.y)
            noun = f"class of {name} in the study"
            self.y = labels.map(
                {c: find_name(c, classes, "outcome", noun) for c in set(labels)}
            )
            if self.y.nunique() < 2:
                message = f"{name!r} is {self.y.iloc[0]!r} in every row that is used."
                raise FieldError("outcome", message)
        else:
            self.y = rows.get_reader(name).read_outcome(rows.get_column(name), kind)
        refuse_infinity(self.y.to_frame(), "outcome")

    def _read_confounds(self, rows: MatchedRows, names: list[str]) -> None:
        self.confounds = pd.DataFrame(index=self.X.index)
        self.demographics = pd.DataFrame(index=self.X.index)
        for name in filter(DEMOGRAPHIC_NAME.fullmatch, rows.sources):
            if name != self.y.name:
                with suppress(FieldError):  # An unused column must not stop the run.
                    if (values := rows.read_values(name)).notna().mean() > 0.5:
                        self.demographics[name] = values
        for name in names:
            is_site = name == self.names.get("site")
            values = (
                self.table[name] if is_site else rows.read_values(name, "confounds")
            )
            if values.dtype != float and values.nunique() > max(2, len(values) / 2):
                message = f"{name!r} is text with {values.nunique()} different values."
                raise FieldError("confounds", f"{message} Give numbers or categories.")
            if values.nunique() == 1:
                self.notes.append(f"{name} was constant, so it was not a confound.")
                continue
            self.confounds[name] = values
            if not is_site:
                self.demographics[name] = values
        refuse_infinity(self.confounds, "confounds")
        # FreeSurfer's eTIV has a second name, EstimatedTotalIntraCranialVol.
        is_copy = np.zeros(self.X.shape[1], bool)
        for confound in self.confounds.select_dtypes(float).to_numpy().T:
            is_copy |= (self.X.to_numpy() == confound[:, None]).all(axis=0)
        self.unused["a copy of a confound"] = list(self.X.columns[is_copy])
        self.X = self.X.loc[:, ~is_copy]
