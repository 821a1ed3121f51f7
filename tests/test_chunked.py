"""A Dask array gives the in-memory result, lazily, however it is chunked."""

from functools import cache

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import unspeck
from unspeck import UnspeckError, chunked, engine

SCENE = data.camera()[100:164, 200:272] // 2 + 60
STACK = np.stack([unspeck.add_noise(SCENE, sigma=sigma, density=0.03, seed=sigma) for sigma in (4, 12, 25)])
PLANE = unspeck.add_noise(np.tile(SCENE, (7, 1))[:441, :49], sigma=10, density=0.01, seed=0)


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(chunked, "LARGEST_PICTURE", 1000)
    monkeypatch.setattr(chunked, "TILE_SIDE", 400)
    monkeypatch.setattr(chunked, "MARGIN", 200)


def assert_within_a_step(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    difference = np.abs(result.astype(float) - expected)
    assert difference.max() <= 1
    assert difference.mean() < 0.001  # a dither from the wrong place would move many samples by one


@cache
def cleaned_stack():
    return unspeck.denoise(STACK)


@settings(max_examples=5)
@given(st.tuples(st.integers(1, 3), st.integers(9, 64), st.integers(9, 72)))
def test_any_chunking_gives_the_in_memory_result(chunks):
    image = da.from_array(STACK, chunks)
    result = unspeck.denoise(image)
    assert result.chunks == image.chunks
    assert_within_a_step(result.compute(), cleaned_stack())


def test_nothing_is_read_until_it_is_asked_for_and_then_only_that():
    read = []

    def frame(number):
        read.append(number)
        return STACK[number]

    image = da.stack([da.from_delayed(dask.delayed(frame)(at), SCENE.shape, np.uint8) for at in range(3)])
    result = unspeck.denoise(image, dtype=np.float32)
    assert (read, result.dtype) == ([], np.float32)
    result[1].compute()
    assert read == [1]


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (PLANE, {}),
        (PLANE.T, {"bayer": "RGGB"}),
        (PLANE, {"mask": np.eye(441, 49, dtype=bool), "protect": PLANE > 150}),
        (np.stack([PLANE, PLANE[::-1], PLANE // 2], -1), {}),
        (np.stack([PLANE, PLANE[::-1] // 2]), {"channel_axis": 0}),
    ],
    ids=["grey", "mosaic", "masks", "colour", "two channels"],
)
def test_the_tiles_of_a_huge_plane_share_one_measurement(small_tiles, image, options):
    result = unspeck.denoise(da.from_array(image, 37), **options)
    assert_within_a_step(result.compute(), unspeck.denoise(image, **options))


def test_a_huge_plane_is_not_held_whole_while_it_is_measured(small_tiles, monkeypatch):
    monkeypatch.setattr(chunked, "plan_frame", lambda frame, options: None)
    plane, held = da.random.default_rng(0).random((16_000, 100), chunks=(500, 100)), []

    def note(key, result, graph, state, worker):
        arrays = (each for each in state["cache"].values() if isinstance(each, np.ndarray))
        held.append(sum(each.size for each in arrays))

    with Callback(posttask=note):
        unspeck.detect_impulses(plane).any().compute(scheduler="synchronous")
    assert max(held) < plane.size / 2


def test_a_model_that_sees_past_the_overlap_is_refused(small_tiles, monkeypatch):
    monkeypatch.setattr(chunked, "MARGIN", 8)
    with pytest.raises(UnspeckError, match="sees further"):
        unspeck.denoise(da.from_array(PLANE)).compute()


def test_two_calls_with_other_options_are_other_tasks():
    image = da.from_array(STACK[1])
    weak, strong = dask.compute(unspeck.denoise(image, strength=0.1), unspeck.denoise(image))
    assert (weak != strong).mean() > 0.5


def test_masks_may_be_dask_arrays_and_a_masked_one_stays_masked():
    image, protect = np.ma.masked_greater(STACK, 200), STACK < 80
    result = unspeck.remove_impulses(da.from_array(image, 40), protect=da.from_array(protect, 25)).compute()
    np.testing.assert_array_equal(result.mask, image.mask)
    assert_within_a_step(result.data, unspeck.remove_impulses(image, protect=protect).data)


def test_tasks_start_no_threads_of_their_own(monkeypatch):
    monkeypatch.setattr(engine, "available_cores", lambda: 4)
    monkeypatch.setattr("unspeck.runtime.threads.ThreadPoolExecutor", None)
    assert unspeck.detect_impulses(da.from_array(STACK[0])).compute().dtype == bool


def test_measurements_equal_those_in_memory():
    assert unspeck.estimate_noise(da.from_array(STACK, 30)) == unspeck.estimate_noise(STACK)
    np.testing.assert_array_equal(unspeck.find_defects(da.from_array(STACK, 30)), unspeck.find_defects(STACK))


def test_a_huge_plane_is_measured_as_in_memory(small_tiles):
    assert unspeck.estimate_noise(da.from_array(PLANE, 30)) == unspeck.estimate_noise(PLANE)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda image: unspeck.denoise(image, progress=print), "Dask's own bar"),
        (lambda image: unspeck.denoise(image, method="median"), "method must be"),
        (lambda image: unspeck.denoise(image, mask=np.ones((2, 2))), "mask has shape"),
        (lambda image: unspeck.denoise(image[image[:, 0, 0] > 0]), "compute_chunk_sizes"),
        (lambda image: unspeck.add_noise(image, sigma=1), "compute the Dask array first"),
    ],
)
def test_what_cannot_work_is_refused_before_computing(call, cause):
    with pytest.raises(UnspeckError, match=cause):
        call(da.from_array(STACK))
