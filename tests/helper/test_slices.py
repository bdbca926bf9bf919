"""The simulated slices are as the labs describe them, and are drawn in place."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from fmrilabs.draw.maps import gallery
from fmrilabs.simulate import slices


def test_voxels_have_unit_variance_and_spatial_autocorrelation():
    X = slices.smooth_images(np.random.default_rng(0), 5000)
    assert X.var(axis=0) == pytest.approx(1, abs=0.1)
    # A Gaussian blur of SD 1 correlates voxels d apart at exp(-d² / 4).
    correlations = np.corrcoef(X[:, 208:213], rowvar=False)[0]
    assert correlations == pytest.approx(np.exp(-(np.arange(5) ** 2) / 4), abs=0.05)


def test_sparse_map_has_five_voxels():
    assert np.count_nonzero(slices.true_maps()["sparse"]) == 5


def test_within_subject_scans_correlate_and_share_outcome():
    X, y, subjects = slices.rescanned_cohort(np.random.default_rng(0), 10, 3)
    same = subjects == subjects[:, None]
    assert np.array_equal(y == y[:, None], same)
    assert np.corrcoef(X)[same].min() > np.corrcoef(X)[~same].max()


def test_suppressor_is_uncorrelated_with_outcome():
    X, y = slices.shared_noise_cohort(np.random.default_rng(0), 5000, 1.0)
    assert np.polyfit(y, X, 1)[0] == pytest.approx(1.0 * slices.regions()[0], abs=0.1)


def test_brain_map_is_masked_with_symmetric_color_limits():
    mask = np.array([[True, False], [True, True]])
    gallery("A finding", {"map": np.array([1, -4, 2]), "empty": np.zeros(3)}, mask)
    drawn, empty = (ax.images[0] for ax in plt.gcf().axes[:2])
    assert drawn.get_array().tolist() == [[0.25, None], [-1, 0.5]]
    assert drawn.get_clim() == (-1, 1)
    assert not empty.get_array().any()
