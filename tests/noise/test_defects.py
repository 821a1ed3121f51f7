import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

import unspeck
from unspeck import UnspeckError
from unspeck.cli.defects import defects
from unspeck.cli.denoise import denoise


def darks(count=10):
    return np.random.default_rng(0).normal(500, 8, (count, 80, 100)).astype(np.uint16)


def places(flags):
    return [tuple(place) for place in np.argwhere(flags).tolist()]


def test_a_pixel_stuck_at_a_middling_value_is_found():
    stack = darks()
    stack[:, 30, 40] = 500
    assert places(unspeck.find_defects(stack)) == [(30, 40)]


def test_a_stuck_pixel_is_found_under_a_moving_scene():
    scenes = np.stack([data.camera()[100:180, 20 * shift : 20 * shift + 100] for shift in range(12)])
    stack = unspeck.add_noise(scenes, sigma=4, seed=0)
    stack[:, 30, 40] = np.median(stack[:, 30, 40])
    assert (30, 40) in (found := places(unspeck.find_defects(stack)))
    assert len(found) <= 3


@pytest.mark.parametrize("count", [2, 3, 40])
def test_passing_hits_are_not_defects(count):
    stack = darks(count)
    stack[:, 10, 10] += 300
    stack[0, 50, 20:30] += 5000
    stack[-1, 60, 60] = 0
    assert places(unspeck.find_defects(stack)) == [(10, 10)]


def test_a_warm_pixel_that_no_single_frame_shows_is_found():
    stack = darks(25)
    stack[:, 10, 10] += 24
    assert places(unspeck.find_defects(stack)) == [(10, 10)]


def test_pixels_that_repeat_by_chance_are_not_stuck():
    faint = np.rint(np.random.default_rng(0).normal(100, 0.6, (8, 80, 100)))
    assert not unspeck.find_defects(faint).any()


def test_a_colour_stack_gets_one_map():
    stack = np.moveaxis(darks(30).reshape(10, 3, 80, 100), 1, -1)
    stack[:, 5, 6, 2] += 900
    assert places(unspeck.find_defects(stack)) == [(5, 6)]


@pytest.fixture
def frame_files(tmp_path):
    stack = darks()
    stack[:, 30, 40] = 500
    for index, frame in enumerate(stack):
        tifffile.imwrite(tmp_path / f"dark{index}.tif", frame)
    return sorted(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".png", ".tif", ".fits", ".npy"])
def test_the_command_writes_a_map_that_mask_applies(frame_files, tmp_path, suffix):
    defects([tmp_path], tmp_path / f"map{suffix}")
    light = darks()[0] + 10
    light[30, 40] = 500
    tifffile.imwrite(tmp_path / "light.tif", light)
    denoise([tmp_path / "light.tif"], impulses_only=True, mask=tmp_path / f"map{suffix}")
    assert places(tifffile.imread(tmp_path / "light.clean.tif") != light) == [(30, 40)]


def test_the_command_refuses_what_would_lose_data(frame_files, tmp_path):
    with pytest.raises(UnspeckError, match="never replaced"):
        defects(frame_files, frame_files[3], overwrite=True)
    with pytest.raises(UnspeckError, match="lossless"):
        defects(frame_files, tmp_path / "map.jpg")
    Image.new("L", (9, 9)).save(tmp_path / "other.png")
    with pytest.raises(UnspeckError, match=r"other\.png differ in size"):
        defects([tmp_path], tmp_path / "map.png")
