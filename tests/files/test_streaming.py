"""A file that is streamed comes out as it does from memory, and is never held whole."""

import errno
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from skimage import data

import unspeck
from unspeck import UnspeckError, engine, io, lazy
from unspeck.files import (
    AddNoise,
    Clean,
    Selection,
    compare_files,
    inspect_file,
    plan_jobs,
    run_batch,
    run_job,
)
from unspeck.files.defect_maps import make_defect_map
from unspeck.io.samples import Samples
from unspeck.report import review

COLOUR = unspeck.add_noise(data.astronaut()[64:139, 192:275] // 2 + 60, sigma=10, density=0.02, seed=0)
GREY = COLOUR[..., 1] * np.uint16(16)
STACK = np.stack([GREY[at : at + 36, at : at + 40] for at in range(0, 40, 5)])
CLEAR = np.where(np.eye(75, 83, dtype=bool), 0, 255).astype(np.uint8)


@pytest.fixture
def streaming(monkeypatch):
    """Call it, and the files of these tests count as large."""
    return lambda: monkeypatch.setattr(lazy, "BLOCK_SAMPLES", 1500)


def hdf5(path, pixels, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=pixels, **options)


def run(source, task, folder="out", advance=None, **options):
    (job,) = plan_jobs([source], f"{source.parent / folder}/", **options)
    outcome = run_job(job, task, advance)
    assert outcome.error is None
    return outcome


def assert_within_a_step(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    difference = np.abs(result.astype(float) - expected)
    assert difference.max() <= 1
    assert difference.mean() < 0.01


@pytest.mark.parametrize(
    ("pixels", "tiff", "options"),
    [
        (STACK, {"compression": "zlib"}, {}),
        (GREY, {"tile": (16, 16)}, {"bayer": "RGGB"}),
        (GREY, {"compression": "lzw", "extratags": [(42113, "s", 0, "1600", True)]}, {"impulses_only": True}),
        (np.dstack([COLOUR, CLEAR]), {"photometric": "rgb"}, {}),
        (np.dstack([GREY] * 3), {"photometric": "rgb"}, {}),
    ],
    ids=["stack", "mosaic", "nodata", "alpha", "grey as colour"],
)
def test_the_result_and_its_mask_equal_those_from_memory(tmp_path, streaming, pixels, tiff, options):
    tifffile.imwrite(source := tmp_path / "a.tif", pixels, **tiff)
    np.save(tmp_path / "keep.npy", np.tri(*io.read(source).main_layer.plane_shape[-2:], -20, bool))
    task = Clean(keep_flags=True, protect=tmp_path / "keep.npy", **options)
    whole = run(source, task, "whole", save_mask=f"{tmp_path}/whole/")
    streaming()
    shares = []
    streamed = run(source, task, advance=lambda _, share: shares.append(share), save_mask=f"{tmp_path}/out/")
    assert_within_a_step(tifffile.imread(streamed.target), tifffile.imread(whole.target))
    assert (tifffile.imread(streamed.mask_target) != tifffile.imread(whole.mask_target)).mean() < 0.001
    assert streamed.pixels == whole.pixels
    assert streamed.changed_pixels == pytest.approx(whole.changed_pixels, abs=10)
    assert len(shares) > 4
    assert sum(shares) == pytest.approx(1)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.tif", "a.tif.mask.tif"]


def test_chunks_that_cross_all_frames_are_decoded_a_few_times_not_once_a_frame(
    tmp_path, streaming, monkeypatch
):
    zarr.create_array(tmp_path / "a.zarr", data=STACK, chunks=(8, 1, 40))
    streaming()
    rows, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(
        zarr.Array, "__getitem__", lambda self, key: rows.append(lazy.extent(key)[1]) or read(self, key)
    )
    target = run(tmp_path / "a.zarr", Clean()).target
    assert sum(rows) <= 2 * 36
    assert_within_a_step(io.read(target).pixels, unspeck.denoise(STACK))


def test_a_plane_in_one_chunk_is_not_decoded_for_each_patch(tmp_path, streaming, monkeypatch):
    zarr.create_array(tmp_path / "a.zarr", data=GREY, chunks=GREY.shape)
    streaming()
    reads, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda self, key: reads.append(key) or read(self, key))
    assert inspect_file(tmp_path / "a.zarr", Clean()).datasets[0].noise == unspeck.estimate_noise(GREY)
    assert len(reads) <= 2


def test_a_saved_mask_of_a_streamed_stack_can_be_applied(tmp_path, streaming):
    hdf5(tmp_path / "a.h5", STACK)
    streaming()
    saved = run(tmp_path / "a.h5", Clean(keep_flags=True), save_mask=f"{tmp_path}/masks/").mask_target
    marks = tifffile.imread(saved) != 0
    result = io.read(run(tmp_path / "a.h5", Clean(protect=saved), "again").target).pixels
    assert marks.any()
    np.testing.assert_array_equal(result[marks], STACK[marks])
    assert (result != STACK).mean() > 0.5


@pytest.mark.parametrize(("pixels", "place"), [(STACK, "frame "), (GREY, "rows ")])
def test_the_report_shows_the_most_changed_frame_or_part(tmp_path, streaming, monkeypatch, pixels, place):
    hdf5(tmp_path / "a.h5", pixels)
    streaming()
    monkeypatch.setattr(review, "_LARGEST_HELD", 5000)
    shown = run(tmp_path / "a.h5", Clean(crop_side=320)).review
    assert shown.subject.startswith(f"{pixels.shape[-1]}×{pixels.shape[-2]}, uint16; most changed: {place}")
    assert shown.noise == unspeck.estimate_noise(pixels)


def test_the_other_commands_take_a_streamed_file(tmp_path, streaming):
    hdf5(source := tmp_path / "a.h5", STACK)
    streaming()
    assert inspect_file(source, Clean()).datasets[0].noise == unspeck.estimate_noise(STACK)
    defects = make_defect_map([source], tmp_path / "map.png", Selection(), False)
    np.testing.assert_array_equal(defects, unspeck.find_defects(STACK))
    noisy = run(source, AddNoise(sigma=50, seed=1)).target
    np.testing.assert_array_equal(io.read(noisy).pixels, unspeck.add_noise(STACK, sigma=50, seed=1))
    assert compare_files(source, noisy).psnr == pytest.approx(20 * np.log10(65535 / 50), abs=0.2)


@pytest.mark.parametrize("name", ["a.tif", "a.fits", "a.npy", "a.h5", "a.zarr"])
@pytest.mark.parametrize("shape", [(64, 128, 128), (1024, 1024)], ids=["stack", "plane"])
def test_memory_stays_far_below_the_size_of_the_file(tmp_path, monkeypatch, name, shape):
    pixels = np.ones(shape)
    if name == "a.zarr":
        zarr.create_array(tmp_path / name, data=pixels, chunks=(1, 128, 128)[-len(shape) :])
    elif name == "a.h5":
        hdf5(tmp_path / name, pixels)
    elif name == "a.tif":
        tifffile.imwrite(tmp_path / name, pixels, tile=(128, 128))
    else:
        io.write(io.new_image([io.Layer(pixels)]), tmp_path / name)
    monkeypatch.setattr(lazy, "BLOCK_SAMPLES", 2**15)
    monkeypatch.setattr("unspeck.methods.auto.prepare", lambda survey, options: None)
    monkeypatch.setattr(engine, "_untreated", lambda pixels, options, dtype: np.asarray(pixels) + 1)
    monkeypatch.setattr("unspeck.frames.PATCHES", 4)
    io.format_named_by(Path(name)).codec  # noqa: B018 - so that its import is not counted
    tracemalloc.start()
    try:
        outcome = run(tmp_path / name, Clean())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < pixels.nbytes / 2
    assert outcome.changed_pixels == pixels.size
    assert (io.read(outcome.target).pixels == 2).all()


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, streaming, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    hdf5(tmp_path / "a.h5", STACK)
    streaming()
    monkeypatch.setattr(Samples, "write", full)
    (outcome,) = run_batch(plan_jobs([tmp_path / "a.h5"], f"{tmp_path}/out/"), Clean())
    assert f"scratch file in {tmp_path / 'out'}: no space left" in outcome.error
    assert not list((tmp_path / "out").iterdir())


def test_too_little_room_is_found_before_the_work(tmp_path, monkeypatch):
    hdf5(tmp_path / "a.h5", STACK)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1.5 * STACK.nbytes))
    monkeypatch.setattr("unspeck.methods.auto.prepare", None)
    (outcome,) = run_batch(plan_jobs([tmp_path / "a.h5"]), Clean())
    assert "for scratch and output" in outcome.error


def test_a_zarr_folder_is_one_input_and_one_output(tmp_path):
    for name in ("a.zarr", "b.ome.zarr", "bare", "a.clean.zarr"):
        zarr.create_array(tmp_path / name, data=STACK)
    targets = [job.target.name for job in plan_jobs([tmp_path], recursive=True)]
    assert targets == ["a.clean.zarr", "b.clean.ome.zarr", "bare.clean"]
    for output in ("a.clean.zarr", "new.zarr/"):
        assert plan_jobs([tmp_path / "a.zarr"], f"{tmp_path}/{output}")[0].target == tmp_path / output


def test_an_output_that_would_change_a_zarr_input_is_refused(tmp_path):
    zarr.create_group(tmp_path / "a.zarr").create_array("0", data=STACK)
    with pytest.raises(UnspeckError, match="lies inside the input"):
        plan_jobs([tmp_path / "a.zarr"], f"{tmp_path}/a.zarr/more/")
    with pytest.raises(UnspeckError, match="holds the input"):
        plan_jobs([tmp_path / "a.zarr/0"], f"{tmp_path}/a.zarr", overwrite=True)
