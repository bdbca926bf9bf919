"""Linear regressions for brain images, built from scikit-learn's lasso."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data


class _WeightMap(RegressorMixin, BaseEstimator):
    """A regression that ends with one weight a voxel, and an intercept."""

    coef_: np.ndarray
    intercept_: float

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the outcome of each row of X."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_


class GraphNet(_WeightMap):
    """A lasso that also asks neighbouring voxels for similar weights.

    It minimizes, over the weights ``w`` and the intercept ``b``::

        mean((y - X @ w - b) ** 2) / 2
        + alpha * sum(abs(w))
        + smoothness * sum((w[i] - w[j]) ** 2 for neighbours i, j) / 2

    Parameters
    ----------
    alpha : float, default=0.1
        The lasso penalty, above 0, as in ``sklearn.linear_model.Lasso``.
    smoothness : float, default=1.0
        The penalty on differences between neighbours. At 0 this is the lasso.
    mask : array of bool with 1 to 3 dimensions, default=None
        Where the voxels lie: a row of X is ``image[mask]``, which is also the order
        of nilearn's ``NiftiMasker``. Voxels that share a face are neighbours. With
        no mask the columns of X lie on a line, which is wrong for an image.
    max_iter : int, default=10000
        The most passes that the lasso's solver may make.
    tol : float, default=1e-4
        The solver's tolerance.

    Attributes
    ----------
    coef_ : ndarray of shape (n_voxels,)
        The weight map.
    intercept_ : float
        The prediction for an image of zeros.
    n_iter_ : int
        The passes that the solver made.

    Notes
    -----
    Both penalties depend on the units of the data, so tune both. The method is that
    of Grosenick et al. (2013), NeuroImage 72:304.

    Examples
    --------
    >>> import numpy as np
    >>> from fmrilabs.models import GraphNet
    >>> blob = np.zeros((6, 6))
    >>> blob[1:4, 1:4] = 1
    >>> X = np.random.default_rng(0).standard_normal((40, 36))
    >>> model = GraphNet(smoothness=0.1, mask=np.ones((6, 6), dtype=bool))
    >>> weights = model.fit(X, X @ blob.ravel()).coef_.reshape(6, 6)
    >>> np.array_equal(weights > 0.4, blob)
    True
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        smoothness: float = 1.0,
        mask: ArrayLike | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-4,
    ) -> None:
        self.alpha = alpha
        self.smoothness = smoothness
        self.mask = mask
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to images X, one a row, and their outcomes y."""
        _check_alpha(self.alpha)
        check_scalar(self.smoothness, "smoothness", Real, min_val=0)
        images, outcome = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        n, voxels = images.shape
        mean_image = images.mean(axis=0)

        # Each pair of neighbours becomes one more row, whose target is 0.
        pairs = np.sqrt(n * self.smoothness) * _build_difference_matrix(
            self.mask, voxels
        )
        design = sparse.vstack([sparse.csc_matrix(images - mean_image), pairs], "csc")
        target = np.concatenate([outcome - outcome.mean(), np.zeros(pairs.shape[0])])
        # Lasso averages its loss over all the rows, and ours is over the images.
        alpha = self.alpha * n / len(target)
        lasso = Lasso(alpha, fit_intercept=False, max_iter=self.max_iter, tol=self.tol)
        self.coef_ = lasso.fit(design, target).coef_
        self.intercept_ = outcome.mean() - mean_image @ self.coef_
        self.n_iter_ = lasso.n_iter_
        return self


class LassoPCR(_WeightMap):
    """A lasso on the principal components of the images.

    The map is sparse in components, not in voxels. The components come from the
    rows given to ``fit`` alone, so they cannot leak across folds.

    Parameters
    ----------
    alpha : float, default=0.1
        The lasso penalty, above 0. The components keep their own variances, so the
        small ones are the first to be dropped.
    n_components : int, default=None
        How many components the lasso may choose from. The default is all.

    Attributes
    ----------
    coef_ : ndarray of shape (n_voxels,)
        The weight map, carried back from components to voxels.
    intercept_ : float
        The prediction for an image of zeros.
    component_coef_ : ndarray of shape (n_components,)
        The weight of each component, zero for those that were dropped.

    Notes
    -----
    The method follows Wager et al. (2011), Journal of Neuroscience 31:439. The
    weights are the lasso's own: they are not refitted by least squares.

    Examples
    --------
    >>> import numpy as np
    >>> from fmrilabs.models import LassoPCR
    >>> rng = np.random.default_rng(0)
    >>> y = rng.standard_normal(40)
    >>> X = y[:, None] + rng.standard_normal((40, 100))
    >>> model = LassoPCR(alpha=0.5).fit(X, y)
    >>> print(np.count_nonzero(model.component_coef_), np.count_nonzero(model.coef_))
    1 100
    """

    def __init__(self, alpha: float = 0.1, *, n_components: int | None = None) -> None:
        self.alpha = alpha
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to images X, one a row, and their outcomes y."""
        _check_alpha(self.alpha)
        images, outcome = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        # The default solver is randomized on large inputs.
        pca = PCA(self.n_components, svd_solver="full")
        lasso = Lasso(self.alpha).fit(pca.fit_transform(images), outcome)
        self.component_coef_ = lasso.coef_
        self.coef_ = lasso.coef_ @ pca.components_
        self.intercept_ = lasso.intercept_ - pca.mean_ @ self.coef_
        return self


def _check_alpha(alpha: float) -> None:
    check_scalar(alpha, "alpha", Real, min_val=0, include_boundaries="neither")


def _build_difference_matrix(mask: ArrayLike | None, voxels: int) -> sparse.csc_matrix:
    """One row for each pair of neighbours, with 1 at one and -1 at the other."""
    mask_array = np.ones(voxels, dtype=bool) if mask is None else np.asarray(mask)
    if not 1 <= mask_array.ndim <= 3 or not np.isin(mask_array, [0, 1]).all():
        raise ValueError(
            "mask must be an array of True and False with 1 to 3 dimensions. "
            "For a NIfTI image, pass image.get_fdata() > 0."
        )
    if np.count_nonzero(mask_array) != voxels:
        raise ValueError(
            f"The mask has {np.count_nonzero(mask_array)} voxels but X has {voxels} "
            "columns. Each row of X must be image[mask], with no column dropped."
        )
    indices = np.full(mask_array.shape, -1)
    indices[mask_array.astype(bool)] = np.arange(voxels)
    views = [indices.swapaxes(0, axis) for axis in range(indices.ndim)]
    pairs = np.vstack([np.stack([v[:-1], v[1:]], -1).reshape(-1, 2) for v in views])
    pairs = pairs[(pairs >= 0).all(axis=1)]
    rows, values = np.arange(len(pairs)).repeat(2), np.tile([1.0, -1.0], len(pairs))
    return sparse.csc_matrix((values, (rows, pairs.ravel())), (len(pairs), voxels))
