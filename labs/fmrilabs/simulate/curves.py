"""Noisy samples of a known function of one variable, for polynomial fits."""

import numpy as np


def true_curve(x: np.ndarray) -> np.ndarray:
    """The outcome without its noise: sin 2x."""
    return np.sin(2 * x)


def sample_curve(
    rng: np.random.Generator, n: int, noise: float, *, even: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Draw x from 0 to 4, at random or evenly spaced, and y with noise of this SD."""
    x = np.linspace(0, 4, n) if even else 4 * rng.random(n)
    return x, true_curve(x) + noise * rng.standard_normal(n)


def compute_polynomial_errors(
    x_train: np.ndarray,
    y_train: np.ndarray,
    x_test: np.ndarray,
    y_test: np.ndarray,
    degrees: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The training and test MSE of ``Polynomial.fit`` at each of ``degrees``, faster.

    The fit of degree d uses the first d + 1 columns of the design matrix, so one QR
    decomposition serves every degree.
    """
    column_count, train_count = np.max(degrees) + 1, len(x_train)
    if column_count > train_count:
        raise ValueError(
            f"A fit of degree {column_count - 1} needs {column_count} points, "
            f"but x_train has {train_count}."
        )
    x = np.concatenate([x_train, x_test])
    scaled_x = 2 * (x - x_train.min()) / np.ptp(x_train) - 1
    design = np.vander(scaled_x, column_count, increasing=True)
    Q, R = np.linalg.qr(design[:train_count])
    # Column d holds the coefficients of the fit of degree d.
    coefficients = np.cumsum(np.linalg.inv(R) * (y_train @ Q), axis=1)
    predicted = design @ coefficients[:, degrees]
    errors = (np.concatenate([y_train, y_test])[:, None] - predicted) ** 2
    return errors[:train_count].mean(axis=0), errors[train_count:].mean(axis=0)
