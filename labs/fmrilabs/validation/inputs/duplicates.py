"""Recognize an image: in two folds, in two cohorts, or after X has been changed."""

import math
from hashlib import blake2b

import numpy as np
from scipy import sparse

from . import Features, Study, convert_to_matrix
from .columns import is_table

# How many repeated rows are examined, and how many others each is compared with.
MAX_CANDIDATES, MAX_REFERENCE_ROWS = 20, 2_000


def encode_features(X: Features) -> Features:
    """A dense or sparse table of numbers whose rows are equal where X's are."""
    if isinstance(X, list):
        items = (np.asarray(getattr(item, "dataobj", item)) for item in X)
        return np.array([list(_hash_bytes(_serialize_array(item))) for item in items])
    if sparse.issparse(X):
        return X
    table = X if X.ndim == 2 else X.reshape(len(X), -1)
    if (matrix := convert_to_matrix(table)) is not None:
        return matrix
    columns = [column for _, column in table.items()] if is_table(table) else table.T
    return np.column_stack([_encode_column(column) for column in columns])


def _encode_column(column: Features) -> np.ndarray:
    try:
        return np.asarray(column, float)
    except (TypeError, ValueError):
        return np.array(
            [int.from_bytes(_hash_bytes(str(v).encode())[:3]) for v in column]
        )


def _serialize_array(item: np.ndarray) -> bytes:
    return (item.astype(str) if item.dtype == object else item).tobytes()


def _hash_bytes(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


def compute_checksums(numbers: Features) -> np.ndarray:
    """A quick weighted sum of each row, which equal rows share."""
    weights = np.sin(np.arange(1.0, numbers.shape[1] + 1))
    if sparse.issparse(numbers):
        return np.nan_to_num(numbers @ weights)
    checksums = np.einsum("ij,j->i", numbers, weights)
    for row in np.flatnonzero(~np.isfinite(checksums)):
        checksums[row] = np.einsum(
            "j,j", np.nan_to_num(numbers[row], True, 0, 0, 0), weights
        )
    return checksums


def hash_rows(numbers: Features) -> list[bytes]:
    """A hash of each row, which survives float32 and from which no value is read."""
    rows = (_take_dense(numbers, [row])[0] for row in range(numbers.shape[0]))
    return [_hash_bytes(row.astype(np.float32).tobytes()) for row in rows]


def _take_dense(numbers: Features, rows: np.ndarray | list[int]) -> np.ndarray:
    return numbers[rows].toarray() if sparse.issparse(numbers) else numbers[rows]


def refuse_duplicates(
    study: Study, checksums: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> None:
    _, distinct, images = np.unique(checksums, return_index=True, return_inverse=True)
    # So few different rows describe conditions, and not images.
    condition_count = 4 if study.classes is None else 2 * len(study.classes)
    if len(distinct) == len(checksums) or len(distinct) <= condition_count:
        return
    pairs: list[tuple[int, int]] = []
    for train, test in splits:
        training_rows = np.full(len(distinct), -1)
        training_rows[images[train]] = train
        matches = training_rows[images[test]]
        is_repeated = matches >= 0
        test_rows, train_rows = test[is_repeated], matches[is_repeated]
        pairs += zip(test_rows.tolist(), train_rows.tolist(), strict=True)
    # A chance match is likeliest in the commonest rows, so examine the rarest.
    counts = np.bincount(images)
    pairs.sort(key=lambda pair: (counts[images[pair[0]]], sorted(pair)))
    numbers = encode_features(study.X)
    for row, match in pairs[:MAX_CANDIDATES]:
        first, second = _take_dense(numbers, [row, match])
        is_equal = np.array_equal(first, second, equal_nan=True)
        # A match in few columns is weak evidence, so there y must match too.
        is_conclusive = numbers.shape[1] >= 5 or study.y[row] == study.y[match]
        if is_equal and is_conclusive and is_duplicate(numbers, row, distinct):
            raise ValueError(
                f"Rows {min(row, match)} and {max(row, match)} of X are exact "
                "duplicates, and lie on both sides of a fold. Drop the duplicates or "
                "give them one group. In place of oversampling, use class_weight."
            )


def is_duplicate(numbers: Features, row: int, distinct: np.ndarray) -> bool:
    """Whether an exact match of this row is implausible by chance.

    Where rows match by chance, as answers to a few questions do, others nearly match.
    So measure the surprisal of the columns in which the nearest other row differs.
    """
    step = max(1, numbers.shape[1] // 5_000)
    sample = _take_dense(numbers[:, ::step], [row, *distinct[:MAX_REFERENCE_ROWS]])
    sample = np.nan_to_num(sample.astype(float), posinf=0, neginf=0)
    differs = sample[1:] != sample[0]
    differs = differs[differs.any(axis=1)]
    if not len(differs) or _follows_one_variable(sample[1:]):
        return False
    shares = 1 - differs.sum(axis=0) / (len(differs) + 1)
    surprisal = (differs * -np.log(shares)).sum(axis=1).min()
    # One column has a surprisal of log(n) at most. Require a tenth of that chance.
    return bool(surprisal > math.log(10 * (len(differs) + 1)))


def _follows_one_variable(sample: np.ndarray) -> bool:
    """Whether the columns all follow one variable, such as age and its powers."""
    if sample.shape[1] > 10:
        return False
    orders = np.argsort(sample.T, kind="stable")
    steps = np.diff(sample[orders], axis=1)
    slopes = np.sign(steps)
    # In the order of that variable, a power has one turning point at most.
    turning_points = (slopes[:, 1:] * slopes[:, :-1] < 0).sum(axis=1)
    return bool(turning_points.max(axis=1).min() <= len(sample) // 8)
