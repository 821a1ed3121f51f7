from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from unspeck import UnspeckError, io
from unspeck.files.masks import MaskFile, mask_image

MARKS = np.arange(20).reshape(4, 5) % 7 == 1
COLOUR = io.Layer(np.zeros((4, 5, 3), np.uint8), channel_axis=-1)


def marks_in(path, layer, orientation=1):
    return MaskFile.read(path).marks_for(layer, 0, 1, orientation)


def turned_photo(orientation):
    return io.new_image([COLOUR], io.Metadata(exif=io.exif_for(orientation)))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".fits", ".npy"])
@given(data=st.data())
def test_a_saved_mask_is_read_back_exactly(tmp_path_factory, suffix, data):
    is_picture = suffix == ".png"
    shape = data.draw(st.lists(st.integers(1, 5), min_size=2, max_size=2 if is_picture else 4))
    axis = data.draw(st.sampled_from([None, -1, 0]))
    if axis is not None:
        shape.insert(len(shape) if axis else 0, 3 if is_picture else data.draw(st.integers(2, 5)))
    layer = io.Layer(np.zeros(shape), axis)
    flags = np.random.default_rng(0).random(shape) < 0.4
    path = tmp_path_factory.mktemp("mask") / f"mask{suffix}"
    io.write(mask_image(io.new_image([layer]), [(layer, flags)], path), path)
    assert np.array_equal(marks_in(path, layer), flags)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("paint", [(255, 0, 0), (0, 0, 0, 255), (0, 90, 0, 128)])
def test_paint_of_any_colour_marks_whole_pixels(tmp_path, suffix, paint):
    Image.fromarray(MARKS[..., None] * np.uint8(paint)).save(tmp_path / f"mask{suffix}")
    assert np.array_equal(marks_in(tmp_path / f"mask{suffix}", COLOUR), COLOUR.per_sample(MARKS))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_overlays_a_turned_photograph_in_a_viewer_and_may_be_drawn_there(tmp_path, orientation):
    flags = COLOUR.per_sample(MARKS)
    saved = tmp_path / "saved.png"
    io.write(mask_image(turned_photo(orientation), [(COLOUR, flags)], saved), saved)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(saved)))
    assert shown.shape == (5, 4, 3)
    Image.fromarray(shown).save(tmp_path / "drawn.png")
    for name in ("saved.png", "drawn.png"):
        assert np.array_equal(marks_in(tmp_path / name, COLOUR, orientation), flags)


def test_a_mask_that_fits_either_way_up_gets_a_note(tmp_path):
    Image.fromarray(MARKS).save(tmp_path / "mask.png")
    mask = MaskFile.read(tmp_path / "mask.png")
    assert [len(mask.doubts_about(turned_photo(each))) for each in (1, 3, 6)] == [0, 1, 0]
    tagged = MaskFile(replace(mask.image, metadata=turned_photo(3).metadata))
    assert tagged.doubts_about(turned_photo(3)) == ()


def test_a_file_s_quality_planes_are_its_masks(tmp_path):
    planes = [("SCI", np.ones((4, 5))), ("DQ", MARKS), ("SCI", np.ones((4, 5))), ("DQ", ~MARKS)]
    units = [fits.ImageHDU(data.astype(np.int16), name=name) for name, data in planes]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(tmp_path / "a.fits")
    mask, layer = MaskFile.read(tmp_path / "a.fits"), io.Layer(np.zeros((4, 5)))
    assert np.array_equal([mask.marks_for(layer, at, 2) for at in (0, 1)], [MARKS, ~MARKS])
    with pytest.raises(UnspeckError, match="2 masks for 3 datasets"):
        mask.marks_for(layer, 0, 3)
