"""Make folds from the design, and check that nothing lies on both sides of one."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .inputs import Study
from .inputs.columns import format_value, is_integer
from .inputs.design import Design, combine_codes
from .inputs.limits import check_size

type Split = tuple[np.ndarray, np.ndarray]  # The training rows and the test rows.

DEFAULT_FOLD_COUNT = 5
# Rows are compared only within a stratum's part of a fold, so it needs several groups.
MIN_GROUPS_PER_CELL = 4


class UnusableFoldsError(ValueError):
    """These labels cannot be fitted or scored on these folds."""


def read_cv(cv: Any, name: str) -> Any:
    """A number of folds, a splitter, or a list of splits that can be read again."""
    if is_integer(cv) and cv >= 2:
        return int(cv)
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    if not isinstance(cv, str | type):
        if hasattr(cv, "split"):
            return cv
        if isinstance(cv, Iterable):
            return list(cv)
    raise ValueError(
        f"{name} must be a number of folds, 2 or more, or a splitter such as "
        f"GroupKFold(5), not {cv!r}."
    )


@dataclass(frozen=True)
class Splitter:
    """Splits any subset of a study's rows in the way that ``cv`` specifies."""

    cv: Any
    name: str
    seed: int
    is_default: bool = False  # Folds that the caller did not choose may be adapted.
    repeats: int = 1

    def ignores_labels(self, study: Study) -> bool:
        return isinstance(self.cv, int) and study.classes is None

    def split(self, study: Study, y: np.ndarray, rows: np.ndarray) -> list[Split]:
        """Checked splits of these rows, as indices into ``rows``."""
        y, design = y[rows], study.design.take_rows(rows)
        if isinstance(self.cv, int):
            return self._make_default_splits(study, y, design, self.cv)
        try:
            splits = self._read_splits(study, y, design, rows)
            for number, split in enumerate(splits, start=1):
                self._check_disjoint(design, *split, f"fold {number} of {self.name}")
            return self._check_classes(study, y, splits)
        except ValueError:
            # Other splitters may encode an order in time, which shuffling would lose.
            is_grouped = design.group_names is not None
            if not (self.is_default and (is_grouped or "Stratified" in repr(self.cv))):
                raise
        return self._make_default_splits(study, y, design, DEFAULT_FOLD_COUNT)

    def _make_default_splits(
        self, study: Study, y: np.ndarray, design: Design, fold_count: int
    ) -> list[Split]:
        _, first_rows, groups = np.unique(design.groups, True, True)
        labels = np.zeros(len(y), np.intp) if study.classes is None else y
        counts = np.zeros((len(first_rows), labels.max() + 1))
        np.add.at(counts, (groups, labels), 1)
        if self.is_default:
            # If each group has one class, every fold should test every class.
            is_pure = np.count_nonzero(counts) == len(counts)
            limit = np.count_nonzero(counts, axis=0).min() if is_pure else len(counts)
            fold_count = max(2, min(fold_count, int(limit)))
        if fold_count > len(counts):
            noun = "row" if design.group_names is None else "group"
            raise ValueError(
                f"{self.name} asks for {fold_count} folds, but has only {len(counts)} "
                f"{noun}{'s' * (len(counts) > 1)} to split, so a test fold would be "
                f"empty. Use fewer folds, or more {noun}s."
            )
        _check_fold_memory(fold_count * self.repeats, len(y))
        rng = np.random.default_rng(self.seed)
        strata = combine_codes(design.strata[first_rows])
        splits = []
        for group_folds in assign_folds(counts, strata, fold_count, self.repeats, rng):
            for fold in np.unique(group_folds):
                is_tested = group_folds[groups] == fold
                splits.append((np.flatnonzero(~is_tested), np.flatnonzero(is_tested)))
        return self._check_classes(study, y, splits)

    def _read_splits(
        self, study: Study, y: np.ndarray, design: Design, rows: np.ndarray
    ) -> list[Split]:
        try:
            pairs = self.cv
            if not isinstance(pairs, list):
                pairs = self._call_splitter(study, y, design, rows)
            splits = [
                (_read_row_indices(a, len(y)), _read_row_indices(b, len(y)))
                for a, b in pairs
            ]
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.name} cannot split these {len(y)} rows: {error} "
                f"Give {self.name} a number of folds, or another splitter."
            ) from error
        if not splits:
            raise ValueError(
                f"{self.name} gave no splits. A generator can be read only once: "
                "pass the splitter itself, or a list."
            )
        return splits

    def _call_splitter(
        self, study: Study, y: np.ndarray, design: Design, rows: np.ndarray
    ) -> Iterable[Split]:
        # On a copy, shuffling is repeatable and the caller's splitter is unchanged.
        cv = copy.deepcopy(self.cv)
        if getattr(cv, "random_state", 0) is None:
            cv.random_state = self.seed
        # scikit-learn's splitters only count X's rows, and warn of unused groups.
        is_builtin = type(cv).__module__.startswith("sklearn.")
        X = np.empty((len(y), 0)) if is_builtin else study.take_features(rows)
        groups = None
        if design.group_names is not None and (not is_builtin or "Group" in repr(cv)):
            groups = design.group_names[design.groups]
        arguments = X, study.decode_labels(y), groups
        if hasattr(cv, "get_n_splits"):
            _check_fold_memory(int(cv.get_n_splits(*arguments)), len(y))
        return cv.split(*arguments)

    def _check_disjoint(
        self, design: Design, train: np.ndarray, test: np.ndarray, fold: str
    ) -> None:
        if not (len(train) and len(test)):
            side = "test" if len(train) else "training"
            raise ValueError(f"The {side} set in {fold} is empty. Use fewer folds.")
        test_counts = np.bincount(test, minlength=len(design.groups))
        if test_counts[train].any():
            raise ValueError(
                f"Row {train[test_counts[train].argmax()]} is on both sides of {fold}. "
                "Use a splitter whose training and test sets do not overlap."
            )
        if test_counts.max() > 1:
            raise ValueError(
                f"Row {test_counts.argmax()} is tested more than once in {fold}, so it "
                "would count more than once. List each test row once."
            )
        if (names := design.group_names) is not None:
            shared = np.intersect1d(design.groups[train], design.groups[test])
            if len(shared):
                raise ValueError(
                    f"Group {format_value(names[shared[0]])} is on both sides of "
                    f"{fold}. Give {self.name} a number of folds, or a splitter that "
                    "keeps groups whole, such as GroupKFold."
                )

    def _check_classes(
        self, study: Study, y: np.ndarray, splits: list[Split]
    ) -> list[Split]:
        if (classes := study.classes) is None:
            return splits
        for number, (train, _) in enumerate(splits, start=1):
            counts = np.bincount(y[train], minlength=len(classes))
            if not counts.all():
                remedy = "" if self.name == "cv" else "use more outer folds, or "
                remedy += "" if isinstance(self.cv, int) else "stratify the folds, or "
                raise UnusableFoldsError(
                    f"The training set in fold {number} of {self.name} has no row of "
                    f"class {format_value(classes[counts.argmin()])}, so the model "
                    "cannot learn it. A class must occur in 2 or more groups (or "
                    f"rows), and in more for tuning: {remedy}merge or drop that class."
                )
        return splits


def assign_folds(
    counts: np.ndarray,
    strata: np.ndarray,
    fold_count: int,
    repeats: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """For each repeat, each group's fold, given its stratum and its rows of each class.

    Sorts are stable and no BLAS is used, so a seed gives the same folds everywhere.
    """
    group_counts = np.bincount(strata)
    cell_counts = np.clip(group_counts // MIN_GROUPS_PER_CELL, 1, fold_count)
    if len(group_counts) == 1:
        cell_counts[0] = fold_count
    members = np.split(np.argsort(strata, kind="stable"), group_counts.cumsum()[:-1])
    # Repeats reshuffle matched sets of groups, each of which holds every class. Labels
    # permuted within the sets then leave the folds of every repeat stratified. With
    # two sets a fold or fewer, the repeats would differ too little.
    smallest_class = np.count_nonzero(counts, axis=0).min()
    is_matched = repeats > 1 and counts.shape[1] > 1 and smallest_class > 2 * fold_count
    matched_sets = []
    for groups, cell_count in zip(members, cell_counts, strict=True):
        if is_matched:
            class_sizes = np.count_nonzero(counts[groups], axis=0)
            set_count = max(cell_count, class_sizes[class_sizes > 0].min())
            matched_sets.append(_partition_groups(counts[groups], set_count, rng))
    for _ in range(repeats):
        folds, fold_sizes = np.empty(len(strata), np.intp), np.zeros(fold_count)
        for stratum in np.lexsort((rng.random(len(members)), -cell_counts)):
            groups, cell_count = members[stratum], cell_counts[stratum]
            sizes = counts[groups].sum(axis=1)
            if is_matched:
                sets = matched_sets[stratum]
                set_sizes = np.bincount(sets, sizes)[:, None]
                cells = _partition_groups(set_sizes, cell_count, rng)[sets]
            else:
                cells = _partition_groups(counts[groups], cell_count, rng)
            # The largest cell goes to the smallest fold so far.
            cell_ranks = np.argsort(-np.bincount(cells, sizes), kind="stable").argsort()
            folds[groups] = np.argsort(fold_sizes, kind="stable")[cell_ranks[cells]]
            fold_sizes += np.bincount(folds[groups], sizes, fold_count)
        yield folds


def _partition_groups(
    counts: np.ndarray, part_count: int | np.integer, rng: np.random.Generator
) -> np.ndarray:
    """Sort groups by class and size, and spread each ``part_count`` over the parts."""
    has_class, sizes = counts > 0, counts.sum(axis=1)
    rarest_class = np.where(has_class, has_class.sum(axis=0), np.inf).argmin(axis=1)
    class_sizes = has_class.sum(axis=0)[rarest_class]
    sort_keys = (
        rng.random(len(sizes)),
        -sizes,
        counts[:, 0] / sizes,
        rarest_class,
        class_sizes,
    )
    order = np.lexsort(sort_keys)
    positions = np.arange(len(order))
    if has_class.sum() == len(order):
        # Each class starts at position 0, so equal classes stay equal in training.
        _, starts, classes = np.unique(rarest_class[order], True, True)
        positions -= starts[classes]
    # Shuffle each round of part_count groups. Those of equal position and size get
    # equal keys in every class, which keeps the classes' row counts equal too.
    keys = rng.random(len(order))[combine_codes(positions, sizes[order])]
    rounds = np.cumsum(positions % part_count == 0)
    parts = np.empty(len(order), np.intp)
    parts[order[np.lexsort((keys, rounds))]] = positions % part_count
    return parts


def _check_fold_memory(fold_count: int, row_count: int) -> None:
    name = f"A list of {fold_count:,} folds"
    check_size(name, fold_count * row_count, "Use fewer folds.")


def _read_row_indices(side: Any, row_count: int) -> np.ndarray:
    side = np.asarray(side)
    if side.dtype == bool and side.shape == (row_count,):
        return np.flatnonzero(side)
    is_integral = side.ndim == 1 and (side.dtype.kind in "iu" or not side.size)
    if not is_integral or ((side < 0) | (side >= row_count)).any():
        raise ValueError(f"A split must list row positions from 0 to {row_count - 1}.")
    return side.astype(np.intp)
