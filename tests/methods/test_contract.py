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

METHODS = ["auto", "sparse", "sparse-published", "two-stage"]
FOR_IMPULSES_ONLY = {"two-stage"}

CLEAN = data.camera()[96:192, 192:304]


@pytest.fixture(params=METHODS, scope="module")
def method(request):
    return request.param


@pytest.fixture(scope="module")
def denoise(method):
    return partial(unspeck.denoise, method=method)


@pytest.fixture(scope="module")
def spoil(method):
    """Adds noise of the kind that the method is for."""

    def spoil(image, sigma=12, values=(16, 239), **options):
        noise = {"density": 0.3, "values": values} if method in FOR_IMPULSES_ONLY else {"sigma": sigma}
        return unspeck.add_noise(image, seed=0, **noise, **options)

    return spoil


@pytest.fixture(scope="module")
def noisy(spoil):
    return spoil(CLEAN // 2 + 60)


def rms(a, b):
    return float(np.sqrt(np.mean((np.asarray(a, float) - b) ** 2)))


def test_removes_noise_and_leaves_the_input_alone(denoise, noisy):
    image = noisy.copy()
    image.flags.writeable = False
    assert rms(denoise(image), CLEAN // 2 + 60) < 0.55 * rms(image, CLEAN // 2 + 60)


@pytest.mark.parametrize("dtype", ["i2", ">u2", "i4", "u8", "i8", "f2", ">f4", "f8"])
def test_every_dtype_comes_back_with_the_same_result(denoise, noisy, dtype):
    result = denoise(noisy.astype(dtype))
    assert result.dtype == np.dtype(dtype)
    assert np.abs(result.astype(float) - denoise(noisy)).max() <= 1.1


@pytest.mark.parametrize(("scale", "offset"), [(1 / 255, 0), (16, 100), (1e-9, 0), (3.7, -5000), (1, 1e9)])
def test_scale_and_offset_do_not_matter(denoise, noisy, scale, offset):
    result = (denoise(noisy.astype(float) * scale + offset) - offset) / scale
    assert np.abs(result - denoise(noisy, dtype=np.float32)).max() < 0.1


def test_large_integers_keep_their_precision(denoise, noisy):
    result = denoise(noisy.astype(np.int32) + 2_000_000_000) - 2_000_000_000
    assert np.abs(result - denoise(noisy)).max() <= 1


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


def test_strides_do_not_matter(denoise, noisy):
    scattered = np.asfortranarray(np.repeat(noisy[::-1], 2, 1))[::-1, ::2]
    np.testing.assert_array_equal(denoise(scattered), denoise(noisy))


def test_channels_may_lie_on_any_axis(denoise, spoil):
    colour = spoil(data.astronaut()[64:128, 192:272] // 2 + 60)
    first = denoise(np.moveaxis(colour, -1, 0), channel_axis=0)
    np.testing.assert_array_equal(np.moveaxis(first, 0, -1), denoise(colour))


def test_a_frame_does_not_depend_on_its_batch_mates(denoise, noisy):
    stack = np.stack([noisy, np.zeros_like(noisy), CLEAN])
    np.testing.assert_array_equal(denoise(stack)[0], denoise(noisy))
    np.testing.assert_array_equal(
        denoise(np.moveaxis(stack[:2], 0, -1), channel_axis=-1)[..., 0], denoise(noisy)
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values_stay_and_do_not_spread(denoise, noisy, value):
    image = noisy.astype(np.float32)
    image[40, 50] = value
    result = denoise(image)
    np.testing.assert_array_equal(result[40, 50], value)
    result[40, 50] = image[40, 50] = noisy[40, 50]
    change = np.abs(result - denoise(image))
    change[37:44, 47:54] = 0
    assert change.max() < 2


def test_masked_samples_are_kept_and_never_read(denoise, noisy):
    gap = np.zeros(noisy.shape, bool)
    gap[:, 30:50] = True
    dark, bright = (denoise(np.ma.MaskedArray(np.where(gap, np.uint8(v), noisy), gap)) for v in (0, 255))
    np.testing.assert_array_equal(bright.mask, gap)
    assert (bright.data[gap] == 255).all()
    np.testing.assert_array_equal(dark.data[~gap], bright.data[~gap])


def test_protected_pixels_never_change(denoise, noisy):
    protect = np.zeros(noisy.shape, bool)
    protect[10:40] = True
    np.testing.assert_array_equal(denoise(noisy, protect=protect)[protect], noisy[protect])


@pytest.mark.parametrize("colour", [(33, 25, 23), (0, 0, 0)])
def test_a_constant_image_is_unchanged(denoise, colour):
    image = np.full((40, 50, 3), colour, np.uint8)
    np.testing.assert_array_equal(denoise(image), image)


def test_rounding_keeps_a_mean_between_two_counts(denoise, spoil):
    shade = np.random.default_rng(1).random((128, 128)) < 0.3
    image = spoil(20.0 + shade, sigma=3, values=(0, 60), dtype=np.uint16)
    assert denoise(image).mean() == pytest.approx(image[(image > 0) & (image < 60)].mean(), abs=0.05)


def test_tiles_leave_no_seam(denoise, spoil, monkeypatch):
    gradient = np.add.outer(np.linspace(0, 0.6, 257), np.linspace(0, 0.4, 331))
    image = spoil(gradient, sigma=0.08, values=(0.06, 0.94))
    monkeypatch.setattr(engine, "SMALLEST_TILE", 10**9)
    whole = denoise(image)
    monkeypatch.setattr(engine, "SMALLEST_TILE", 4_000)
    monkeypatch.setattr(engine, "LARGEST_TILE", 4_000)
    tiles = []
    tiled = denoise(image, progress=lambda *counts: tiles.append(counts))
    assert len(tiles) >= 6
    assert tiles[-1] == (image.size, image.size)
    assert np.abs(tiled - whole).max() <= 1e-4 * np.ptp(image)


def test_threads_get_the_same_result(denoise, noisy):
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(denoise, [noisy] * 3):
            np.testing.assert_array_equal(result, denoise(noisy))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_gets_the_same_result(denoise, noisy):
    expected = denoise(noisy)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(denoise, [noisy]).get(60), expected)
