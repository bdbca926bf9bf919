"""Smooth brain slices, and outcomes that depend on them through a known map."""

import numpy as np

SIDE = 20
MASK = np.ones((SIDE, SIDE), dtype=bool)


def _make_blob(row: int, column: int, radius: float) -> np.ndarray:
    """Return a paraboloid of height 1 that falls to zero at `radius`."""
    rows, columns = np.indices(MASK.shape)
    squared = (rows - row) ** 2 + (columns - column) ** 2
    return np.maximum(1 - squared / radius**2, 0)[MASK]


def true_maps() -> dict[str, np.ndarray]:
    """Two weight maps: a pair of round regions, and five isolated voxels."""
    sparse_voxels = [(3, 4, 1), (5, 15, -1), (10, 9, 1), (15, 3, -1), (16, 14, 1)]
    return {
        "blobs": _make_blob(6, 6, 4) - _make_blob(13, 13, 4),
        "sparse": np.sum(
            [sign * _make_blob(i, j, 1) for i, j, sign in sparse_voxels], axis=0
        ),
    }


def _make_blur_matrix(blur: float) -> np.ndarray:
    """The matrix that blurs along one axis, and leaves each voxel with variance 1."""
    kernel = np.exp(-0.5 * ((np.arange(SIDE)[:, None] - np.arange(SIDE)) / blur) ** 2)
    return kernel / np.linalg.norm(kernel, axis=1, keepdims=True)


def smooth_images(rng: np.random.Generator, n: int, blur: float = 1.0) -> np.ndarray:
    """Draw n slices of noise, one a row, blurred by a Gaussian of SD `blur` voxels."""
    kernel = _make_blur_matrix(blur)
    return (kernel @ rng.standard_normal((n, SIDE, SIDE)) @ kernel.T).reshape(n, -1)


def _compute_signal(X: np.ndarray, truth: np.ndarray, blur: float) -> np.ndarray:
    """The weighted sum of each image, scaled to variance 1 in the population."""
    kernel = _make_blur_matrix(blur)
    return X @ truth / np.linalg.norm(kernel.T @ truth.reshape(MASK.shape) @ kernel)


def cohort(
    rng: np.random.Generator,
    n: int,
    truth: np.ndarray,
    noise: float = 1.0,
    blur: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw one image and one outcome for each of n participants.

    The outcome is a signal of variance 1 plus noise of SD `noise`, so that no model
    can do better than R² = 1 / (1 + noise²).
    """
    X = smooth_images(rng, n, blur)
    return X, _compute_signal(X, truth, blur) + noise * rng.standard_normal(n)


def rescanned_cohort(
    rng: np.random.Generator, n: int, scans: int, noise: float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scan each of n subjects several times, and return X, y and each row's subject.

    A subject has one outcome, set by the blobs. Scans differ by smooth noise.
    """
    images, outcomes = cohort(rng, n, true_maps()["blobs"], noise)
    subjects = np.repeat(np.arange(n), scans)
    X = images[subjects] + 0.4 * smooth_images(rng, len(subjects))
    return X, outcomes[subjects], subjects


def regions() -> tuple[np.ndarray, np.ndarray]:
    """The voxels of two regions: one that responds, and a suppressor."""
    return _make_blob(9, 5, 3) > 0, _make_blob(9, 14, 3) > 0


def shared_noise_cohort(
    rng: np.random.Generator, n: int, shared_noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw images in which one region responds to y, and both share an artefact."""
    responding, suppressor = regions()
    y, artefact = rng.standard_normal((2, n))
    X = np.outer(y, responding) + rng.standard_normal((n, MASK.size))
    return X + shared_noise * np.outer(artefact, responding | suppressor), y
