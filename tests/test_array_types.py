"""Tensors and labelled arrays come back as what they were."""

import multiprocessing
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr
from skimage import data
from torch.utils.data import DataLoader

import unspeck
from unspeck import UnspeckError
from unspeck.runtime import threads

COLOUR = unspeck.add_noise(data.astronaut()[64:104, 192:240], sigma=12, density=0.03, seed=0)
BATCH = np.stack([COLOUR, COLOUR[::-1]]).transpose(0, 3, 1, 2)
GREY = COLOUR[..., 1].copy()
LABELLED = xr.DataArray(
    BATCH,
    {"time": [0.5, 1.5], "x": np.arange(48) * 0.1, "where": (("y", "x"), GREY)},
    ("time", "band", "y", "x"),
    "counts",
    {"units": "ADU"},
)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.float16, torch.bfloat16, torch.float64])
def test_a_tensor_comes_back_as_a_tensor_of_its_dtype(dtype):
    tensor = torch.tensor(BATCH).to(dtype)
    result = unspeck.denoise(tensor, channel_axis=1)
    assert (result.dtype, result.device, result.shape) == (dtype, tensor.device, tensor.shape)
    assert np.abs(result.double().numpy().clip(0, 255) - unspeck.denoise(BATCH, channel_axis=1)).max() < 2
    assert torch.equal(tensor, torch.tensor(BATCH).to(dtype))


def test_options_may_be_pytorchs_own_and_the_result_is_outside_autograd():
    tensor = torch.tensor(GREY, dtype=torch.float32, requires_grad=True)
    result = unspeck.denoise(tensor, protect=tensor > 128, dtype=torch.bfloat16)
    assert (result.dtype, result.requires_grad) == (torch.bfloat16, False)
    np.testing.assert_array_equal(result.float()[tensor > 128], GREY[GREY > 128])


@pytest.mark.parametrize(
    "function",
    [
        unspeck.remove_impulses,
        unspeck.detect_impulses,
        unspeck.find_defects,
        lambda image, **options: unspeck.add_noise(image, sigma=5, seed=1, **options),
    ],
)
@pytest.mark.parametrize("image", [torch.tensor(BATCH), LABELLED], ids=["tensor", "xarray"])
def test_every_function_returns_the_type_that_it_was_given(function, image):
    result = function(image, channel_axis=1)
    assert type(result) is type(image)
    np.testing.assert_array_equal(np.asarray(result.data.tolist()), function(BATCH, channel_axis=1))


def test_noise_is_measured_whatever_the_type():
    expected = unspeck.estimate_noise(BATCH, channel_axis=1)
    assert unspeck.estimate_noise(torch.tensor(BATCH), channel_axis=1) == expected
    assert unspeck.estimate_noise(LABELLED, channel_axis="band") == expected


def test_labels_stay_and_a_chunked_xarray_stays_lazy():
    expected = LABELLED.copy(data=unspeck.denoise(BATCH, channel_axis=1))
    xr.testing.assert_identical(unspeck.denoise(LABELLED, channel_axis="band"), expected)
    lazily = unspeck.denoise(LABELLED.chunk(x=20), channel_axis="band")
    assert isinstance(lazily.data, da.Array)
    xr.testing.assert_identical(lazily.compute(), expected)


def test_a_defect_map_keeps_the_labels_of_its_plane():
    found = unspeck.find_defects(LABELLED, channel_axis="band")
    assert (found.dims, set(found.coords)) == (("y", "x"), {"x", "where"})


def test_a_labelled_mask_is_matched_by_name():
    image = LABELLED[0, 1, :, :40]
    protect = image.copy(data=np.tri(40, dtype=bool))
    xr.testing.assert_equal(unspeck.denoise(image, protect=protect.T).where(protect), image.where(protect))
    with pytest.raises(UnspeckError, match="protect has other sizes or coordinates"):
        unspeck.denoise(image, protect=protect.assign_coords(x=protect.x + 1))


def test_a_gap_in_a_masked_stack_is_no_defect():
    frames = np.random.default_rng(0).normal(100, 5, (9, 40, 40))
    frames[:, 7, 7] = frames[:, 30, 30] = 100
    found = unspeck.find_defects(np.ma.MaskedArray(frames, np.broadcast_to(np.arange(40) == 7, frames.shape)))
    assert (found[7, 7], found[30, 30]) == (False, True)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (LABELLED.to_dataset(), "pass one of them"),
        (torch.eye(4).to_sparse(), "pass a dense one"),
        (torch.eye(4, dtype=torch.complex64), "complex"),
    ],
)
def test_what_holds_no_image_is_refused(image, cause):
    with pytest.raises(UnspeckError, match=cause):
        unspeck.denoise(image)


@pytest.mark.parametrize("options", [{}, {"bayer": "RGGB"}, {"protect": GREY > 128}])
def test_a_last_axis_of_one_is_one_grey_image(options):
    expected = unspeck.denoise(GREY, **options)[..., None]
    np.testing.assert_array_equal(unspeck.denoise(GREY[..., None], **options), expected, strict=True)


@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_data_loader_workers_get_the_same_result(start, monkeypatch):
    expected = unspeck.denoise(torch.tensor(GREY))
    monkeypatch.setattr(threads, "ThreadPoolExecutor", None)  # a forked worker must keep to its one thread
    loader = DataLoader(
        [torch.tensor(GREY)],
        batch_size=None,
        collate_fn=unspeck.denoise,
        num_workers=1,
        multiprocessing_context=start,
        timeout=120,
    )
    assert torch.equal(*loader, expected)


def test_none_of_these_libraries_is_imported_for_a_numpy_array():
    script = "import sys, numpy, unspeck; unspeck.denoise(numpy.eye(40) + 1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "unspeck.array_types" in loaded
    assert not {"torch", "xarray", "dask", "zarr", "h5py"} & set(loaded)
