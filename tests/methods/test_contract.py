"""The array contract, which every method keeps."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import unspeck
from unspeck import engine

METHODS = ["auto", "sparse", "sparse-published"]

CLEAN = data.camera()[96:192, 192:304]
NOISY = unspeck.add_noise(CLEAN // 2 + 60, sigma=12, seed=0)


@pytest.fixture(params=METHODS, scope="module")
def denoise(request):
    return partial(unspeck.denoise, method=request.param)


def rms(a, b):
    return float(np.sqrt(np.mean((np.asarray(a, float) - b) ** 2)))


def test_removes_noise_and_leaves_the_input_alone(denoise):
    image = NOISY.copy()
    image.flags.writeable = False
    assert rms(denoise(image), CLEAN // 2 + 60) < 0.55 * rms(image, CLEAN // 2 + 60)


@pytest.mark.parametrize("dtype", ["i2", ">u2", "i4", "u8", "i8", "f2", ">f4", "f8"])
def test_every_dtype_comes_back_with_the_same_result(denoise, dtype):
    result = denoise(NOISY.astype(dtype))
    assert result.dtype == np.dtype(dtype)
    assert np.abs(result.astype(float) - denoise(NOISY)).max() <= 1.1


@pytest.mark.parametrize(("scale", "offset"), [(1 / 255, 0), (16, 100), (1e-9, 0), (3.7, -5000), (1, 1e9)])
def test_scale_and_offset_do_not_matter(denoise, scale, offset):
    result = (denoise(NOISY.astype(float) * scale + offset) - offset) / scale
    assert np.abs(result - denoise(NOISY, dtype=np.float32)).max() < 0.1


def test_large_integers_keep_their_precision(denoise):
    result = denoise(NOISY.astype(np.int32) + 2_000_000_000) - 2_000_000_000
    assert np.abs(result - denoise(NOISY)).max() <= 1


@settings(max_examples=20)
@given(
    shape=st.lists(st.integers(1, 11), min_size=2, max_size=3).map(tuple),
    dtype=st.sampled_from(["?", "i1", "u1", "u2", "f4"]),
    seed=st.integers(0, 99),
)
def test_any_small_array_keeps_its_shape_and_dtype(denoise, shape, dtype, seed):
    image = np.random.default_rng(seed).normal(50, 5, shape)
    image = np.full(shape, True) if dtype == "?" else image.astype(dtype)
    result = denoise(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert np.abs(result.astype(float) - image).max() < 40


def test_strides_do_not_matter(denoise):
    scattered = np.asfortranarray(np.repeat(NOISY[::-1], 2, 1))[::-1, ::2]
    np.testing.assert_array_equal(denoise(scattered), denoise(NOISY))


def test_channels_may_lie_on_any_axis(denoise):
    colour = unspeck.add_noise(data.astronaut()[64:128, 192:272] // 2 + 60, sigma=12, seed=0)
    first = denoise(np.moveaxis(colour, -1, 0), channel_axis=0)
    np.testing.assert_array_equal(np.moveaxis(first, 0, -1), denoise(colour))


def test_a_frame_does_not_depend_on_its_batch_mates(denoise):
    stack = np.stack([NOISY, np.zeros_like(NOISY), CLEAN])
    np.testing.assert_array_equal(denoise(stack)[0], denoise(NOISY))
    np.testing.assert_array_equal(denoise(np.moveaxis(stack[:2], 0, -1), channel_axis=-1)[..., 0], denoise(NOISY))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values_stay_and_do_not_spread(denoise, value):
    image = NOISY.astype(np.float32)
    image[40, 50] = value
    result = denoise(image)
    np.testing.assert_array_equal(result[40, 50], value)
    result[40, 50] = image[40, 50] = NOISY[40, 50]
    change = np.abs(result - denoise(image))
    change[37:44, 47:54] = 0
    assert change.max() < 2


def test_masked_samples_are_kept_and_never_read(denoise):
    gap = np.zeros(NOISY.shape, bool)
    gap[:, 30:50] = True
    dark, bright = (denoise(np.ma.MaskedArray(np.where(gap, np.uint8(v), NOISY), gap)) for v in (0, 255))
    np.testing.assert_array_equal(bright.mask, gap)
    assert (bright.data[gap] == 255).all()
    np.testing.assert_array_equal(dark.data[~gap], bright.data[~gap])


def test_protected_pixels_never_change(denoise):
    protect = np.zeros(NOISY.shape, bool)
    protect[10:40] = True
    np.testing.assert_array_equal(denoise(NOISY, protect=protect)[protect], NOISY[protect])


@pytest.mark.parametrize("colour", [(33, 25, 23), (0, 0, 0)])
def test_a_constant_image_is_unchanged(denoise, colour):
    image = np.full((40, 50, 3), colour, np.uint8)
    np.testing.assert_array_equal(denoise(image), image)


def test_rounding_keeps_a_mean_between_two_counts(denoise):
    image = np.rint(np.random.default_rng(0).normal(20.3, 3, (128, 128))).astype(np.uint16)
    assert denoise(image).mean() == pytest.approx(image.mean(), abs=0.05)


def test_tiles_leave_no_seam(denoise, monkeypatch):
    gradient = np.add.outer(np.linspace(0, 0.6, 257), np.linspace(0, 0.4, 331))
    image = unspeck.add_noise(gradient, sigma=0.08, seed=0)
    monkeypatch.setattr(engine, "SMALLEST_TILE", 10**9)
    whole = denoise(image)
    monkeypatch.setattr(engine, "SMALLEST_TILE", 4_000)
    monkeypatch.setattr(engine, "LARGEST_TILE", 4_000)
    tiles = []
    tiled = denoise(image, progress=lambda *counts: tiles.append(counts))
    assert len(tiles) >= 6
    assert tiles[-1] == (image.size, image.size)
    assert np.abs(tiled - whole).max() <= 1e-4 * np.ptp(image)


def test_threads_get_the_same_result(denoise):
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(denoise, [NOISY] * 3):
            np.testing.assert_array_equal(result, denoise(NOISY))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_gets_the_same_result(denoise):
    expected = denoise(NOISY)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(denoise, [NOISY]).get(60), expected)
