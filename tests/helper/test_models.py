"""GraphNet and LASSO-PCR solve the problems that they state, as estimators."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import fmrilabs
from fmrilabs.models import GraphNet, LassoPCR

property_settings = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def make_study(rng, voxels, n=24):
    X = rng.standard_normal((n, voxels))
    return X + 100, X.sum(axis=1) + rng.standard_normal(n) + 5


@pytest.mark.parametrize("model", [GraphNet(), LassoPCR()])
def test_models_pass_estimator_checks(model):
    checks = check_estimator(model, on_skip=None)
    assert sum(check["status"] == "passed" for check in checks) > 40


@property_settings
@given(
    seed=seeds,
    shape=st.lists(st.integers(1, 4), min_size=1, max_size=3),
    alpha=st.floats(0.02, 1),
    smoothness=st.floats(0, 5),
)
def test_graphnet_minimizes_its_objective(seed, shape, alpha, smoothness):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < 0.7
    mask.flat[0] = True
    X, y = make_study(rng, mask.sum())
    model = GraphNet(alpha, smoothness=smoothness, mask=mask, tol=1e-12).fit(X, y)

    weights, residuals = model.coef_, y - model.predict(X)
    gradient = X.T @ residuals / len(y)
    for (i, first_voxel), (j, second_voxel) in combinations(
        enumerate(np.argwhere(mask)), 2
    ):
        if np.abs(first_voxel - second_voxel).sum() == 1:
            gradient[[i, j]] += smoothness * (weights[[j, i]] - weights[[i, j]])
    # At the minimum, the lasso penalty cancels the gradient of the other terms.
    kept = weights != 0
    assert_allclose(gradient[kept], alpha * np.sign(weights[kept]), atol=1e-4)
    assert np.all(np.abs(gradient[~kept]) <= alpha + 1e-4)
    assert residuals.mean() == pytest.approx(0, abs=1e-9)


def test_graphnet_without_smoothness_equals_lasso():
    X, y = make_study(np.random.default_rng(0), 40)
    graphnet = GraphNet(0.3, smoothness=0, tol=1e-10).fit(X, y)
    assert_allclose(graphnet.coef_, Lasso(0.3, tol=1e-10).fit(X, y).coef_, atol=1e-6)


def test_graphnet_without_mask_uses_1d_adjacency():
    X, y = make_study(np.random.default_rng(0), 6)
    line = GraphNet(mask=[1] * 6).fit(X, y)
    assert_allclose(GraphNet().fit(X, y).coef_, line.coef_)


def test_mask_order_matches_nilearn():
    maskers = pytest.importorskip("nilearn.maskers")
    from nibabel import Nifti1Image

    rng = np.random.default_rng(0)
    mask, images = rng.random((3, 4, 5)) < 0.6, rng.random((3, 4, 5, 2))
    mask_image = Nifti1Image(mask.astype(np.uint8), np.eye(4))
    masker = maskers.NiftiMasker(mask_image, standardize=None).fit()
    assert_allclose(masker.transform(Nifti1Image(images, np.eye(4))), images[mask].T)


@property_settings
@given(seed=seeds, voxels=st.integers(5, 60), components=st.sampled_from([None, 1, 4]))
def test_lasso_pcr_equals_lasso_on_components(seed, voxels, components):
    rng = np.random.default_rng(seed)
    (X, y), (new, _) = make_study(rng, voxels), make_study(rng, voxels)
    model = LassoPCR(0.2, n_components=components).fit(X, y)
    steps = make_pipeline(PCA(components, svd_solver="full"), Lasso(0.2)).fit(X, y)
    assert_allclose(model.predict(new), steps.predict(new), atol=1e-8)
    assert_allclose(new @ model.coef_ + model.intercept_, model.predict(new))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GraphNet(mask=np.ones((3, 3))), "mask has 9 voxels but X has 6"),
        (GraphNet(mask=np.full((2, 3), 0.5)), "True and False"),
        (GraphNet(mask=(2, 3)), "True and False"),
        (GraphNet(mask="mask.nii.gz"), "NIfTI"),
        (GraphNet(mask=np.ones((1, 1, 2, 3))), "1 to 3 dimensions"),
        (GraphNet(smoothness=-1), "smoothness"),
        (GraphNet(alpha=0), "alpha"),
        (LassoPCR(alpha=0), "alpha"),
        (LassoPCR(n_components=7), "n_components"),
    ],
)
def test_invalid_parameter_error_names_parameter(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(*make_study(np.random.default_rng(0), 6))


@pytest.mark.parametrize("model", [GraphNet(mask=np.ones((2, 3))), LassoPCR()])
def test_evaluate_accepts_models(model):
    X, y = make_study(np.random.default_rng(0), 6, n=60)
    groups = np.arange(60) // 2
    plain = fmrilabs.evaluate(model, X, y, groups=groups)
    assert_allclose(plain.predictions, cross_val_predict(model, X, y, cv=plain.splits))
    grid = {"alpha": [100, 0.05]}
    tuned = fmrilabs.evaluate(model, X, y, groups=groups, param_grid=grid)
    assert tuned.score > 0.5
