"""The matched rows of several tables, from which an analysis drops some."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import matching
from .columns import ColumnReader
from .fields import FieldError
from .matching import add_dropped, get_name
from .numbers import Notation


class MatchedRows:
    """A view of the tables that reads only the rows that are still in the analysis.

    ``frame`` has their ids and visits, and in column N their row indices in table N.
    """

    def __init__(
        self,
        tables: list[pd.DataFrame],
        person: str,
        visit: str,
        fields: dict[str, str],
    ) -> None:
        self.tables = tables
        self.sources = index_columns(tables)
        self.dropped: dict[str, list[str]] = {}
        self.notes: list[str] = []
        notations = [table.attrs.get("notation", Notation()) for table in tables]
        self.readers = [ColumnReader(n, fields["missing_codes"]) for n in notations]
        self.id_columns = [person]
        self.keys = [matching.read_keys(tables[0], person, visit)]
        people, named = self.keys[0], fields["person_in_features"]
        for table in tables[1:]:
            id_column = matching.find_id_column(table, named, person, people["id"])
            keys = matching.read_keys(table, id_column, visit)
            aligned = matching.align_ids(people["person"], keys["person"])
            for row in keys.index[aligned != keys["person"]][:1]:
                match = people["id"][people["person"] == aligned[row]].iloc[0]
                self.notes.append(
                    f"Ids in {get_name(table)} were matched in another spelling, "
                    f"such as {keys['id'][row]} to {match}."
                )
            self.id_columns.append(id_column)
            self.keys.append(keys.assign(person=aligned))
        self.frame = matching.join_keys(self.keys, tables, self.dropped)

    @property
    def feature_tables(self) -> dict[int, pd.DataFrame]:
        """The features tables by index, or the participants table if it is alone."""
        return dict(enumerate(self.tables[1:], 1)) or {0: self.tables[0]}

    def get_keys(self, index: int) -> pd.DataFrame:
        return self.keys[index].loc[self.frame[str(index)].unique()]

    def get_columns(self, index: int, names: list[str]) -> pd.DataFrame:
        table = self.tables[index]
        rows = self.frame[str(index)].to_numpy()
        columns = table.iloc[rows, table.columns.get_indexer_for(names)]
        is_repeated = columns.columns.duplicated()
        for name in columns.columns[is_repeated]:
            if len(columns[name].T.drop_duplicates()) > 1:
                message = f"{get_name(table)} has two columns {name!r}. Rename one."
                raise FieldError(table.attrs.get("field", "features"), message)
        columns.index = self.frame.index
        return columns.loc[:, ~is_repeated] if is_repeated.any() else columns

    def get_column(self, name: str) -> pd.Series:
        return self.get_columns(self.sources[name], [name])[name]

    def get_reader(self, name: str) -> ColumnReader:
        return self.readers[self.sources[name]]

    def read_labels(self, name: str) -> pd.Series:
        return self.get_reader(name).read_labels(self.get_column(name))

    def read_values(self, name: str, field: str = "row_filter") -> pd.Series:
        return self.get_reader(name).read_values(self.get_column(name), field)

    def drop_rows(self, mask: ArrayLike, reason: str, field: str = "person") -> None:
        mask = np.asarray(mask)
        if mask.all():
            message = f"Every row has {reason}, as {self.frame.index[0]!r} does."
            raise FieldError(field, message)
        add_dropped(self.dropped, reason, self.frame["id"][mask])
        self.frame = self.frame[~mask]

    def drop_repeated_lines(self, index: int, names: list[str]) -> None:
        """Keep one of the lines of a table that agree in their keys and ``names``."""
        keys = self.get_keys(index)[["person", "visit"]]
        keys = keys[keys.duplicated(keep=False)]
        if len(keys):
            table = self.tables[index]
            names = [name for name in names if name != self.id_columns[index]]
            values = table.iloc[keys.index, table.columns.isin(names)]
            lines = pd.concat([keys, values.set_axis(keys.index)], axis=1)
            lines.columns = pd.RangeIndex(lines.shape[1])
            repeated = keys.index[lines.duplicated()]
            self.drop_rows(self.frame[str(index)].isin(repeated), "a repeated line")

    def drop_conflicts(self) -> None:
        """Drop each scan that matches several rows of the participants table."""
        is_conflict = self.frame.groupby("1")["0"].transform("nunique").to_numpy() > 1
        ids = self.frame["id"][is_conflict].drop_duplicates()
        if len(ids) > self.frame["id"].nunique() / 4:
            raise FieldError(
                "visit",
                f"{ids.iloc[0]!r} is on several rows of the participants file, as are "
                f"{len(ids) - 1} more. Name a visit column that all files have, or "
                "choose one visit with row_filter.",
            )
        self.drop_rows(is_conflict, "conflicting values")


def index_columns(tables: list[pd.DataFrame]) -> dict[str, int]:
    """Map each column name to the index of the first table that has it."""
    sources: dict[str, int] = {}
    for index, table in enumerate(tables):
        for name in table.columns:
            sources.setdefault(name, index)
    return sources
