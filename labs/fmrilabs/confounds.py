"""Confound regression that is learned from the training rows alone."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.linalg import lstsq
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class ConfoundRegressor(TransformerMixin, BaseEstimator):
    """Remove from each feature what a linear fit on the confounds explains.

    The confounds travel as columns of ``X``, so that every splitter keeps them with
    their rows. They are left out of the result. In a pipeline, the fit is made on
    each training fold and applied unchanged to its test fold. One fit on all rows
    can push accuracy far below chance (Snoek, Miletić and Scholte, 2019).

    Parameters
    ----------
    columns : int, str, or a sequence of them
        The columns of ``X`` that hold confounds: positions, or names in a DataFrame.
        Code a category, such as site, as one column of 0 and 1 for each level.

    Attributes
    ----------
    is_confound_ : ndarray of shape (n_features_in,)
        Which columns are confounds.
    coef_ : ndarray of shape (n_confounds, n_features_out)
        The slope of each feature on each confound, both in the order of ``X``.
    intercept_ : ndarray of shape (n_features_out,)
        The value of each feature's fit where all confounds are zero.
    tolerance_ : ndarray of shape (n_features_out,)
        A smaller residual is rounding error, and becomes 0.
    n_features_in_ : int
        The number of columns seen in ``fit``, confounds included.
    feature_names_in_ : ndarray of shape (n_features_in,)
        Their names, if ``X`` had any.

    Notes
    -----
    Only a linear effect on the mean is removed, and a flexible model may find what
    remains. A confound that is constant in the training rows, such as the column of
    a held-out site, has no slope to learn, so its effect stays in the test rows.

    Examples
    --------
    The first column is age. The feature rises by 2 a year in the training rows, and
    the new participant lies 5 above that line.

    >>> from fmrilabs.confounds import ConfoundRegressor
    >>> remover = ConfoundRegressor(columns=0).fit([[20, 40], [30, 60], [40, 80]])
    >>> print(remover.transform([[50, 105]]).round(6))
    [[5.]]

    Put it first in a pipeline, and cross-validate the whole:

    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> model = make_pipeline(ConfoundRegressor(["age", "motion"]), SVC())
    """

    def __init__(self, columns: int | str | Sequence[int | str]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each feature's slopes on the confounds. ``y`` is not used."""
        X = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        self.is_confound_ = self._find_confounds()
        confounds, features = X[:, self.is_confound_], X[:, ~self.is_confound_]
        # A common scale makes the units irrelevant, and a constant gets no slope.
        spread = np.ptp(confounds, axis=0)
        spread[spread == 0] = np.inf
        centre, mean = confounds.mean(axis=0), features.mean(axis=0)
        design = (confounds - centre) / spread
        # The cut-off lets confounds be redundant, as a full set of site columns is.
        slopes, _, rank, _ = lstsq(design, features - mean, cond=1e-10)
        if len(X) <= rank + 1:
            raise ValueError(
                f"{len(X)} sample(s) are too few for {len(spread)} confound(s): "
                "the fit is perfect, and nothing of the features would remain."
            )
        self.tolerance_ = 1e-9 * np.ptp(features, axis=0)
        self.coef_ = slopes / spread[:, None]
        self.intercept_ = mean - centre @ self.coef_
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the features less their fitted values, without the confounds."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        fitted = X[:, self.is_confound_] @ self.coef_ + self.intercept_
        residuals = X[:, ~self.is_confound_] - fitted
        # Rounding error follows the confounds, and a scaler would magnify it again.
        return np.where(abs(residuals) < self.tolerance_, 0, residuals)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that are not confounds."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return names[~self.is_confound_]

    def _find_confounds(self) -> np.ndarray:
        count = self.n_features_in_
        names = list(getattr(self, "feature_names_in_", []))
        found = np.zeros(count, dtype=bool)
        for column in np.ravel(np.array(self.columns, dtype=object)):
            is_position = isinstance(column, Integral) and not isinstance(column, bool)
            if is_position and -count <= int(column) < count:
                found[int(column)] = True
            elif column in names:
                found[names.index(column)] = True
            else:
                raise ValueError(
                    f"X has no column {column!r}. Give a position from 0 to "
                    f"{count - 1}, or a name if X arrives here as a DataFrame."
                )
        if found.all() or not found.any():
            raise ValueError(
                f"columns picks {found.sum()} of the {count} columns of X. "
                "At least one must be a confound, and at least one a feature."
            )
        return found
