"""Overlapping windows, and the families that they are sorted into."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unspeck.sparse import two_pass
from unspeck.sparse.basis import load_basis
from unspeck.sparse.families import LEAST_SHARE, RANK, learn_families
from unspeck.sparse.windows import AREA, average_windows


@given(rows=st.integers(1, 40), columns=st.integers(1, 40), stride=st.sampled_from([1, 2]))
def test_untouched_windows_give_the_picture_back_whatever_their_weights(rows, columns, stride):
    rng = np.random.default_rng(0)
    planes = rng.random((2, rows * stride, columns * stride), np.float32)

    def untouched(windows):
        return windows.copy(), rng.random(windows.shape[:2], np.float32) + np.float32(0.1)

    np.testing.assert_allclose(average_windows(planes, untouched, stride, two_pass.TAPER), planes, atol=1e-5)


def test_the_quick_misfit_follows_its_formula():
    families = load_basis().families
    patches = np.random.default_rng(0).normal(size=(70, AREA)).cumsum(1).astype(np.float32)
    patches -= patches.mean(1, keepdims=True)
    variances = families.spectra.astype(float) + LEAST_SHARE
    variances[:, RANK:] = variances[:, RANK:].mean(1, keepdims=True)
    distances = (np.einsum("pi,fci->pfc", patches, families.bases) ** 2 / variances).sum(-1)
    expected = (AREA - 1) * np.log(distances) + np.log(variances).sum(1)
    np.testing.assert_allclose(families.misfit(patches), expected, atol=0.05)


def test_planted_families_are_told_apart():
    rng = np.random.default_rng(0)
    stripes = np.tile(rng.normal(size=(1000, 1, 8)), (1, 8, 1)) * rng.uniform(1, 100, (1000, 1, 1))
    patches = np.concatenate([stripes, stripes.transpose(0, 2, 1)]).reshape(-1, AREA).astype(np.float32)
    patches -= patches.mean(1, keepdims=True)
    upright, level = np.split(learn_families(patches, rng, count=4).misfit(patches).argmin(1), 2)
    assert not set(upright) & set(level)
