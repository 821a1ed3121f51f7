"""Frames of a few photons a pixel."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import unspeck

GREY = data.camera()[::2, ::2] / 255
COLOUR = data.astronaut()[::3, ::3] / 255


def psnr(light, result):
    return peak_signal_noise_ratio(light, result.astype(float), data_range=light.max())


def best_blur(light, frame):
    widths = ((width, width, 0)[: light.ndim] for width in (1, 1.5, 2, 3, 5, 8))
    return max(psnr(light, ndimage.gaussian_filter(frame.astype(float), each)) for each in widths)


def counted(light):
    return np.random.default_rng(0).poisson(light).astype(np.uint16)


def denoised(frame, **options):
    return unspeck.denoise(frame, dtype=np.float32, **options)


@pytest.mark.parametrize("peak", [0.1, 0.3, 1, 4])
@pytest.mark.parametrize("scene", [GREY, COLOUR], ids=["grey", "colour"])
def test_counts_come_out_better_than_from_the_best_blur(scene, peak):
    counts = counted(peak * scene)
    result = denoised(counts)
    assert psnr(peak * scene, result) > best_blur(peak * scene, counts) + 0.5
    assert result.sum() == pytest.approx(counts.sum(), rel=0.005)


@settings(max_examples=12)
@given(
    st.integers(40, 90), st.integers(40, 90), st.floats(0.15, 2), st.floats(0.01, 50), st.integers(-99, 999)
)
def test_totals_are_kept_in_any_shape_and_units(rows, columns, mean, size, pedestal):
    counts = counted(np.full((rows, columns), mean))
    light = (unspeck.denoise(counts * size + pedestal) - pedestal) / size
    assert light.mean() == pytest.approx(counts.mean(), rel=0.01)
    assert light.min() > -1e-4
    assert light.std() < 0.3 * counts.std()


def test_the_report_gives_the_size_of_a_photon():
    report = unspeck.estimate_noise(counted(0.3 * GREY) * 16 + 100)
    assert report.gain == pytest.approx(16)
    assert report.impulse_density == 0


@pytest.mark.parametrize(
    "detect",
    [
        lambda counts, rng: counts / rng.normal(1, 0.05, counts.shape),
        lambda counts, rng: rng.normal(counts, 0.15),
        lambda counts, rng: rng.normal(rng.gamma(counts), 0.15),
    ],
    ids=["flat field", "read noise", "multiplier"],
)
def test_uneven_pulses_are_light_and_not_impulses(detect):
    frame = detect(counted(GREY), np.random.default_rng(1))
    result = denoised(frame)
    assert psnr(GREY, result) > best_blur(GREY, frame)
    assert result.sum() == pytest.approx(frame.sum(), rel=0.01)


def test_the_black_between_pulses_is_not_pepper():
    rng = np.random.default_rng(1)
    frame = np.rint(rng.normal(rng.gamma(2 * counted(0.3 * GREY), 10) - 1)).clip(0, 255).astype(np.uint8)
    assert denoised(frame).mean() == pytest.approx(frame.mean(), rel=0.1)


@pytest.mark.parametrize(("density", "values"), [(0.001, None), (0.05, (60000,)), (0.2, (60000,))])
def test_impulses_go_from_among_photons(density, values):
    counts, rng = counted(GREY), np.random.default_rng(1)
    heights = rng.choice(values or np.arange(100, 60000), counts.shape)
    spoilt = np.where(rng.random(counts.shape) < density, heights, counts).astype(np.uint16)
    assert psnr(GREY, denoised(spoilt)) > psnr(GREY, denoised(counts)) - 1.2


def test_stars_stay_sharp_on_a_nearly_empty_sky():
    points = np.zeros((192, 192))
    points[24::48, 24::48] = 300
    light = ndimage.gaussian_filter(points, 1.2) + 0.05
    counts = counted(light)
    result = denoised(counts)
    assert result[points > 0].mean() == pytest.approx(light.max(), rel=0.12)
    assert result[40:56].std() < 0.1 * counts[40:56].std()


def test_tiles_do_not_show():
    counts = counted(0.2 * np.tile(GREY, (1, 4)))[:250, :1001]
    np.testing.assert_allclose(denoised(counts, threads=2), denoised(counts, threads=1), atol=0.002)


def test_a_dark_picture_is_not_taken_for_photons():
    dark = np.rint(3.4 * GREY**3).astype(np.uint8)
    assert unspeck.estimate_noise(dark).sigma < 0.5 * dark.mean() ** 0.5


@pytest.mark.parametrize("noise", [{"sigma": 40}, {"density": 0.9, "values": (0,)}])
def test_clipped_grain_and_pepper_are_not_taken_for_photons(noise):
    clean = np.rint(50 * GREY).astype(np.uint8)
    assert np.abs(denoised(unspeck.add_noise(clean, seed=0, **noise)) - clean).mean() < 3
