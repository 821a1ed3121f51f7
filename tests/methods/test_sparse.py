"""Sparse-code shrinkage, as its users meet it."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from skimage import data
from skimage.restoration import denoise_nl_means

import unspeck
from unspeck.errors import UnspeckError

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = data.camera()[96:224, 192:320]
NOISY = unspeck.add_noise(CLEAN.astype(np.float32), sigma=25, seed=0)
COLOUR = data.astronaut()[64:160, 176:272].astype(np.float32)

sparse = partial(unspeck.denoise, method="sparse")
both_rules = pytest.mark.parametrize("method", ["sparse", "sparse-published"])


def error(result, clean=CLEAN):
    return float(np.sqrt(np.mean((result.astype(float) - clean) ** 2)))


def test_the_default_rule_beats_the_published_one_and_non_local_means():
    published = error(unspeck.denoise(NOISY, method="sparse-published"))
    assert published < 11
    assert error(sparse(NOISY)) < 0.92 * published
    assert error(sparse(NOISY)) < error(denoise_nl_means(NOISY, 5, 6, h=15, sigma=25))


@pytest.mark.parametrize(("side", "sigma"), [(128, 5), (128, 25), (128, 60), (40, 25), (40, 60)])
def test_the_estimate_of_sigma_does_as_well_as_the_truth(sigma, side):
    clean = CLEAN[:side, :side]
    noisy = unspeck.add_noise(clean.astype(np.float32), sigma=sigma, seed=0)
    assert error(sparse(noisy), clean) < 1.05 * error(sparse(noisy, sigma=sigma), clean)


def test_a_flat_margin_does_not_hide_the_grain():
    assert error(sparse(np.pad(NOISY, ((0, 0), (200, 0))))[:, 200:]) < 1.1 * error(sparse(NOISY))


def test_colour_gains_from_being_decorrelated():
    noisy = unspeck.add_noise(COLOUR, sigma=25, seed=0)
    apart = np.stack([sparse(noisy[..., channel]) for channel in range(3)], -1)
    assert error(sparse(noisy), COLOUR) < 0.9 * error(apart, COLOUR)


def test_grey_stored_as_colour_stays_grey():
    result = sparse(np.stack([NOISY] * 3, -1))
    np.testing.assert_allclose(result, np.stack([sparse(NOISY)] * 3, -1), atol=0.5)


def test_clean_pictures_are_spared():
    graphic = np.full((96, 96), 240, np.uint8)
    graphic[20:60:4, 10:80], graphic[70:90, 30:50] = 0, 128
    np.testing.assert_array_equal(sparse(graphic), graphic)
    assert error(sparse(CLEAN)) < 2


def test_strength_scales_the_removal():
    removed = [error(sparse(NOISY, strength=strength), NOISY) for strength in (0, 0.5, 1, 2)]
    assert removed[:2] == pytest.approx([0, removed[2] / 2], abs=1e-3)
    assert removed[3] > removed[2]


@pytest.mark.parametrize("sigma", [1e-30, 1e30])
@both_rules
def test_an_extreme_sigma_gives_finite_values(method, sigma):
    assert np.isfinite(unspeck.denoise(NOISY[:32, :32], method=method, sigma=sigma)).all()


@pytest.mark.parametrize("strength", [0, 1])
def test_masked_impulses_are_filled(strength):
    mask = np.random.default_rng(0).random(CLEAN.shape) < 0.05
    result = sparse(np.where(mask, np.uint8(255), CLEAN), mask=mask, strength=strength)
    assert error(result[mask], CLEAN[mask]) < 15


@pytest.mark.parametrize(
    "noise",
    [
        {"density": 0.03},
        {"density": 0.3},
        {"density": 0.9, "values": (0, 255)},
        {"density": 0.2, "values": (16, 239), "jitter": 8},
        {"density": 0.05, "values": (0, 255), "sigma": 25},
    ],
)
@both_rules
def test_impulses_are_refused_and_the_default_method_is_named(method, noise):
    with pytest.raises(UnspeckError, match=f"impulses, which the {method} method cannot remove.*'auto'"):
        unspeck.denoise(unspeck.add_noise(CLEAN, seed=0, **noise), method=method)


@pytest.mark.parametrize(("density", "sigma"), [(0.001, None), (0.02, 5)])
def test_few_impulses_or_a_given_sigma_only_warn(density, sigma):
    noisy = unspeck.add_noise(data.camera()[:256, :256], sigma=5, density=density, values=(0, 255), seed=0)
    with pytest.warns(UserWarning, match="holds impulses.*'auto'"):
        assert (sparse(noisy, sigma=sigma) != noisy).mean() > 0.5


@pytest.mark.parametrize("noise", [{"sigma": 3}, {"sigma": 50}, {"gain": 2}])
@pytest.mark.parametrize("clean", [CLEAN, data.camera()[:128, :128], data.coins()[:128, :128]])
def test_clipped_grain_and_shot_noise_are_not_taken_for_impulses(clean, noise):
    noisy = unspeck.add_noise(clean, seed=0, **noise)
    assert error(sparse(noisy), clean) < error(noisy, clean)


@pytest.mark.parametrize("side", [16, 20, 33, 40])
def test_the_repeats_in_a_small_frames_survey_are_not_taken_for_impulses(side):
    clean = CLEAN[:side, :side]
    noisy = unspeck.add_noise(np.stack([clean] * 12), sigma=40, seed=0)
    assert error(sparse(noisy), clean) < error(noisy, clean)


@both_rules
def test_what_it_cannot_honour_is_refused(method, tmp_path):
    with pytest.raises(UnspeckError, match="takes no polarity"):
        unspeck.denoise(NOISY, method=method, polarity="bright")
    with pytest.raises(UnspeckError, match="Cannot read the basis"):
        unspeck.denoise(NOISY, method=method, model=tmp_path / "missing.npz")
    for function in (unspeck.remove_impulses, unspeck.detect_impulses):
        with pytest.raises(UnspeckError, match=r"finds no impulses.*'auto'"):
            function(NOISY, method=method)


def test_no_network_is_run():
    script = """
import sys
sys.modules["onnxruntime"] = sys.modules["torch"] = sys.modules["sklearn"] = None
import numpy as np, unspeck
assert unspeck.denoise(np.random.default_rng(0).normal(size=(64, 64)), method="sparse").std() < 0.2
"""
    subprocess.run([sys.executable, "-c", script], check=True)
