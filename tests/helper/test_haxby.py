"""The real slice is the published one, and its cleaning stays within runs."""

import hashlib
from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import detrend
from scipy.stats import zscore

from fmrilabs import haxby
from fmrilabs.haxby.derive import derive_slice


def test_slice_values_match_archive():
    # Computed from the archive's NIfTI files, without derive.py.
    values = haxby.load().X.astype("<i2").tobytes()
    assert hashlib.sha256(values).hexdigest().startswith("f12e68510c487b812cf89f6d")


def test_runs_have_one_nine_volume_block_per_category():
    _, labels, runs, _ = haxby.load()
    task = np.flatnonzero(labels != "rest").reshape(12, 8, 9)
    assert (np.diff(task) == 1).all()
    assert (runs[task] == np.arange(12)[:, None, None]).all()
    assert (labels[task] == labels[task[..., :1]]).all()
    assert all(len(set(run)) == 8 for run in labels[task[..., 0]])


def test_clean_detrends_and_scales_runs_independently():
    X, _, runs, _ = haxby.load()
    before = X.copy()
    cleaned = haxby.clean(X, runs)
    assert_allclose(cleaned[runs == 3], zscore(detrend(X[runs == 3], 0)), atol=1e-9)
    assert (before == X).all()


def test_clean_rejects_constant_voxel():
    X = np.random.default_rng(0).standard_normal((20, 3))
    X[10:, 2] = 700
    with pytest.raises(ValueError, match=r"Voxel 2 .* run 1"):
        haxby.clean(X, np.repeat([0, 1], 10))


def test_package_includes_the_licence():
    licence = (files(haxby) / "LICENSE.txt").read_text(encoding="utf-8")
    for words in ["Haxby JV", "PyMVPA", "CC BY-SA 3.0", "What we changed"]:
        assert words in licence


def test_derive_slice_rejects_wrong_checksum(tmp_path):
    archive, output_path = tmp_path / "pymvpa2.tar.gz", tmp_path / "slice.npz"
    archive.write_bytes(b"a truncated download")
    with pytest.raises(ValueError, match="sha256"):
        derive_slice(archive, output_path)
    assert not output_path.exists()


def test_correlate_volumes_matches_corrcoef():
    X = haxby.load().X[:50]
    np.testing.assert_allclose(haxby.correlate_volumes(X), np.corrcoef(X))
