"""The levels of a study, as the caller declared them: strata, groups and blocks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .columns import Column, read_ids


@dataclass(frozen=True)
class Design:
    """Each row's ids, as integer codes. Names are None for an undeclared level."""

    groups: np.ndarray  # If undeclared, each row is its own group.
    strata: np.ndarray  # If undeclared, the study is one stratum.
    blocks: np.ndarray | None = None
    group_names: np.ndarray | None = None
    stratum_names: np.ndarray | None = None

    @property
    def groups_are_strata(self) -> bool:
        return bool(self.strata.any()) and np.array_equal(self.groups, self.strata)

    def take_rows(self, rows: np.ndarray) -> Self:
        blocks = None if self.blocks is None else self.blocks[rows]
        groups, strata = self.groups[rows], self.strata[rows]
        return replace(self, groups=groups, strata=strata, blocks=blocks)

    def drop_groups(self) -> Self:
        rows = np.arange(len(self.groups))
        return replace(self, groups=rows, group_names=None, blocks=None)

    def drop_strata(self) -> Self:
        return replace(self, strata=np.zeros_like(self.strata), stratum_names=None)


def read_design(
    row_count: int, groups: Column, strata: Column, blocks: Column
) -> Design:
    design = Design(np.arange(row_count), np.zeros(row_count, np.intp))
    # With no groups, blocks are the groups: dependent rows must share a fold.
    if groups is not None or blocks is not None:
        name, ids = ("blocks", blocks) if groups is None else ("groups", groups)
        names, codes = read_ids(ids, name, row_count)
        design = replace(design, groups=codes, group_names=names)
    if strata is not None:
        names, codes = read_ids(strata, "strata", row_count)
        is_fractional = names.dtype.kind == "f" and (names % 1).any()
        is_sparse = np.mean(np.bincount(codes)[codes] == 1) > 0.5
        if is_sparse or (is_fractional and len(names) > (design.groups.max() + 1) / 2):
            raise ValueError(
                f"strata looks continuous: it has {len(names)} values in {row_count} "
                "rows, and only rows with one value are compared. Pass the site or "
                "scanner, and give a number such as age to audit(confounds=)."
            )
        design = replace(design, strata=codes, stratum_names=names)
    if groups is not None and blocks is not None:
        # Each group may number its blocks from the start.
        _, codes = read_ids(blocks, "blocks", row_count)
        design = replace(design, blocks=combine_codes(design.groups, codes))
    return design


def combine_codes(*columns: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination of values, in lexicographic order."""
    combined = np.unique(columns[0], return_inverse=True)[1]
    for column in columns[1:]:
        values, codes = np.unique(column, return_inverse=True)
        pairs = combined.astype(np.int64) * len(values) + codes
        combined = np.unique(pairs, return_inverse=True)[1]
    return combined


def find_first_indices(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_index=True)[1]


def varies_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether any two rows with the same code, counting from 0, differ in value."""
    return bool((values != values[find_first_indices(codes)][codes]).any())
