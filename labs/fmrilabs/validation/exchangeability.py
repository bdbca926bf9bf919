"""Which labels are exchangeable under the null, after Winkler et al. (2015).

The rule follows from the design and y alone. A unit is a declared block, or else an
unbroken run of one value. No label leaves its stratum.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

from .inputs import Study
from .inputs.design import combine_codes, find_first_indices, varies_within

# With fewer arrangements of the labels than this, p cannot reach 0.05.
MIN_ARRANGEMENTS = 20
REMEDIES = (
    "If the rows are independent and not in order of time, or the order of labels was "
    "randomized in each group, pass permute='within'. If the groups are sites of "
    "separate people, pass blocks=person and strata=site. One order in all or nearly "
    "all runs confounds the label with time, which no test can undo."
)


@dataclass(frozen=True)
class Exchange:
    """A sequence is one or more units. It takes the labels of another in its pool."""

    description: str
    y: np.ndarray
    units: np.ndarray  # Each row's unit. Those of a sequence are consecutive.
    sequences: np.ndarray  # Each row's sequence.
    pools: np.ndarray  # Each row's pool.
    keeps_lengths: bool = False  # Whether a unit's length moves with its label.

    @cached_property
    def _layout(self) -> tuple[np.ndarray, ...]:
        """Each unit's first row; each sequence's first unit and pool; their order."""
        first_rows = find_first_indices(self.units)
        first_units = find_first_indices(self.sequences[first_rows])
        pools = self.pools[first_rows[first_units]]
        return first_rows, first_units, pools, np.argsort(pools, kind="stable")

    def draw_sources(self, rng: np.random.Generator) -> np.ndarray:
        """One permutation: for each row, the row whose label it takes."""
        first_rows, first_units, pools, pool_order = self._layout
        keys = rng.random(len(pools))
        if self.keeps_lengths:
            sources = np.empty_like(self.units)
            shuffled_rows = np.lexsort((keys[self.sequences], self.pools))
            sources[np.argsort(self.pools, kind="stable")] = shuffled_rows
            return sources
        partners = np.empty_like(pool_order)
        partners[pool_order] = np.argsort(pools + keys)
        unit_offsets = first_units[partners] - first_units
        return first_rows[self.units + unit_offsets[self.sequences]]

    @cached_property
    def log_arrangement_count(self) -> float:
        """The logarithm of the number of distinct labelings that can be drawn."""
        first_rows, first_units, pools, _ = self._layout
        labels = self.y[first_rows]
        if self.keeps_lengths:
            labels = combine_codes(labels, np.bincount(self.units))
        contents = combine_codes(pools, _encode_sequences(labels, first_units))
        order_count, tie_count = (
            gammaln(np.bincount(codes) + 1).sum() for codes in (pools, contents)
        )
        return float(order_count - tie_count)

    @property
    def arrangement_count(self) -> int:
        return round(math.exp(min(self.log_arrangement_count, 100)))

    def restrict_pools(self, codes: np.ndarray) -> Self:
        """The same rule, applied only among rows with equal codes."""
        return replace(self, pools=combine_codes(self.pools, codes))


def find_exchange(study: Study, permute: str) -> Exchange:
    """Apply the manual's table of rules, or refuse the design."""
    y, design = study.y, study.design
    groups, strata, blocks = design.groups, design.strata, design.blocks
    if blocks is not None and varies_within(y, blocks):
        # Such blocks are permuted as groups are, but never leave their own group.
        groups, strata, blocks = blocks, combine_codes(strata, groups), None
    if design.group_names is None:
        exchange = _exchange_sequences("between rows", y, groups, groups, strata)
        refuse_series(study, study.rows, strata)
    elif permute != "within" and not varies_within(y, groups):
        units = combine_codes(groups, strata)
        exchange = _exchange_sequences("between groups", y, units, groups, strata)
    else:
        exchange = _exchange_varying_labels(study, groups, strata, blocks, permute)
    if (count := exchange.arrangement_count) < MIN_ARRANGEMENTS:
        remedy = "The test needs more groups, or larger strata."
        if varies_within(y, groups):
            remedy = REMEDIES
        elif permute == "within":
            remedy = "y does not vary within groups, so leave permute at 'auto'."
        raise ValueError(
            f"Permuted {exchange.description}, the labels have only {count} "
            f"arrangement{'s' * (count > 1)}, so p cannot reach 0.05. {remedy}"
        )
    return exchange


def _exchange_varying_labels(
    study: Study,
    groups: np.ndarray,
    strata: np.ndarray,
    blocks: np.ndarray | None,
    permute: str,
) -> Exchange:
    y, pools = study.y, combine_codes(groups, strata)
    units = _find_units(y, groups, strata, blocks)
    first_rows, lengths = find_first_indices(units), np.bincount(units)
    has_one_unit = np.bincount(groups[first_rows])[groups] == 1
    is_paired = study.classes is not None
    is_paired &= combine_codes(groups, y).max() == units.max()
    are_sites = study.design.groups_are_strata and groups is study.design.groups
    has_common_order = _has_common_order(y[first_rows], groups[first_rows])
    if blocks is None:  # If no unit is one row, they may be blocks of a time series.
        is_declared = are_sites and lengths.min() == 1
    else:
        is_declared = are_sites or (lengths.max() == 1 and not has_common_order)
    # Reordering blocks would credit y with any drift in X that follows their commonest
    # order. Swapping whole sequences keeps the count of each order.
    is_within = is_declared or (
        is_paired and (lengths[units] == 1)[~has_one_unit].all()
    )
    if permute == "between" or (permute == "auto" and not is_within):
        if study.classes is None and blocks is None and lengths.min() == 1:
            units = _find_units(y, groups, strata, study.rows)  # Ties are not blocks.
        description = "between groups, each sequence whole"
        return _exchange_sequences(description, y, units, groups, strata)

    if permute == "auto" and has_common_order:
        refuse_drift(study, pools)
    description = "within groups"
    if np.ptp(lengths) == 0 and lengths[0] > 1:
        description += f", in blocks of {lengths[0]} rows"
    if blocks is None and not is_paired:
        refuse_series(study, first_rows, pools)
        # Where a label recurs, a run may be several trials, so its length moves too.
        return Exchange(description, y, units, units, pools, keeps_lengths=True)
    if permute == "auto" and has_one_unit.any():
        description = "between and within groups"
        pools = combine_codes(np.where(has_one_unit, -1, groups), strata)
    return Exchange(description, y, units, units, pools)


def _has_common_order(labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether most pairs of groups have the same sequence of labels."""
    counts = np.bincount(_encode_sequences(labels, find_first_indices(groups)))
    return bool(2 * counts @ (counts - 1) > counts.sum() * (counts.sum() - 1))


def _find_units(
    y: np.ndarray, groups: np.ndarray, strata: np.ndarray, blocks: np.ndarray | None
) -> np.ndarray:
    """Each row's unit, numbered by group and then in the order of acquisition."""
    if blocks is None:
        order = np.argsort(groups, kind="stable")
        is_new_run = np.diff(combine_codes(groups, strata, y)[order], prepend=-1) != 0
        blocks = is_new_run.cumsum()[order.argsort()]
    blocks = combine_codes(blocks, strata)
    return combine_codes(groups, find_first_indices(blocks)[blocks])


def _exchange_sequences(
    description: str,
    y: np.ndarray,
    units: np.ndarray,
    groups: np.ndarray,
    strata: np.ndarray,
) -> Exchange:
    """Groups swap labels if they have equally many units, in the same strata."""
    first_rows = find_first_indices(units)
    pools = _encode_sequences(
        strata[first_rows], find_first_indices(groups[first_rows])
    )
    return Exchange(description, y, units, groups, pools[groups])


def _encode_sequences(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A code for each slice of ``values`` from ``starts``, equal for equal slices."""
    if len(starts) == len(values):
        return combine_codes(values)
    codes: dict[bytes, int] = {}
    keys = (part.tobytes() for part in np.split(values, starts[1:]))
    return np.array([codes.setdefault(key, len(codes)) for key in keys])


def refuse_drift(study: Study, pools: np.ndarray) -> None:
    """Refuse if, among a group's rows with one label, X follows their order."""
    cells = combine_codes(pools, study.y)
    if study.matrix is None or cells.max() + 1 == len(cells):
        return
    X = _subtract_means(_sample_columns(study.matrix), cells)
    X /= np.linalg.norm(X, axis=0).clip(1e-300)
    rng = np.random.default_rng(0)
    # The true order, and 99 random ones: a permutation test at the 1% level.
    keys = np.vstack([study.rows, rng.random((99, len(cells)))])
    positions = np.array([np.lexsort((key, cells)).argsort() for key in keys])
    trends = ((positions @ X) ** 2).sum(axis=1)
    if trends[0] > trends[1:].max():
        raise ValueError(
            "Most groups have their labels in one order, and X drifts along their "
            "rows. That confounds the label with time, which no test can undo. If the "
            "rows are not in order of time, pass permute='within'."
        )


def refuse_series(study: Study, rows: np.ndarray, pools: np.ndarray) -> None:
    """Refuse to permute these rows if y and the residuals of X are autocorrelated."""
    if study.matrix is None:
        return
    y, pools = study.y[rows], combine_codes(pools[rows])
    X = _sample_columns(study.matrix)[rows]
    if study.classes is None:
        # A cubic spans the effect of y on X, even if that is curved.
        terms = _subtract_means(np.vander((y - y.mean()) / y.std(), 4), pools)
        X = _subtract_means(X, pools)
        target, X = y[:, None], X - terms @ np.linalg.lstsq(terms, X, rcond=1e-10)[0]
    else:
        target = np.eye(len(study.classes))[y]
        X = _subtract_means(X, combine_codes(pools, y))
    target = _subtract_means(target, pools)
    correlations = _compute_autocorrelation(target), _compute_autocorrelation(X)
    # Each must be 3.5 standard errors above 0. Their product is about half the share
    # by which the null variance is too small, so below 0.05 it does no harm.
    is_significant = min(correlations) > 3.5 / math.sqrt(len(y))
    if X.shape[1] > 2 and is_significant and math.prod(correlations) > 0.05:
        raise ValueError(
            "Neighbouring rows resemble each other in both X and y, so permuting "
            "single rows would give too small a p-value. Say what they share: strata= "
            "for sites, groups= for people or runs, or blocks= within those. Cut one "
            "long series into stretches, drop a gap after each, and make them groups."
        )


def _sample_columns(X: np.ndarray) -> np.ndarray:
    sample = X[:, :: max(1, X.shape[1] // 50)].astype(float)
    return np.nan_to_num(sample, posinf=0, neginf=0)


def _subtract_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    values = values - values[find_first_indices(codes)][codes]  # Constants become 0.
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    np.add.at(sums, codes, values)
    return values - (sums / np.bincount(codes)[:, None])[codes]


def _compute_autocorrelation(values: np.ndarray) -> float:
    """The median over columns of the correlation of each row with the next."""
    power = (values**2).sum(axis=0)
    lagged = (values[1:] * values[:-1]).sum(axis=0)
    return float(np.median(lagged[power > 0] / power[power > 0])) if power.any() else 0
