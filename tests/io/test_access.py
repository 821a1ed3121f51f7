"""Reading, writing and converting, whatever the format."""

import errno
import os
import struct

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps

from unspeck import UnspeckError, io

HOLDS = {
    ".png": ["bool", "uint8", "uint16"],
    ".pnm": ["bool", "uint8", "uint16", "float32"],
    ".bmp": ["bool", "uint8"],
    ".tif": ["bool", "int8", "uint16", "int32", "uint64", "float16", "float64"],
    ".fits": ["uint8", "int8", "uint16", "int16", "uint32", "uint64", "float32", "float64"],
    ".fits.fz": ["uint8", "uint16", "int32", "float32"],
}
SUFFIXES = [".png", ".jpg", ".webp", ".gif", ".bmp", ".pgm", ".tif", ".fits", ".npy"]


def saved(folder, pixels, name="source.npy"):
    np.save(folder / "source.npy", pixels)
    if name != "source.npy":
        io.write(io.read(folder / "source.npy"), folder / name)
    return folder / name


@pytest.mark.parametrize("suffix", HOLDS)
@given(data=st.data())
def test_what_a_format_holds_comes_back_exactly(tmp_path_factory, suffix, data):
    dtype = data.draw(st.sampled_from(HOLDS[suffix]))
    colour = dtype != "bool" and "fits" not in suffix and data.draw(st.booleans())
    shape = data.draw(st.tuples(st.integers(1, 9), st.integers(1, 9), *[st.just(3)] * colour))
    pixels = data.draw(arrays(dtype, shape))
    back = io.read(saved(tmp_path_factory.mktemp("exact"), pixels, f"a{suffix}")).pixels
    assert back.dtype == pixels.dtype
    assert np.array_equal(back, pixels, equal_nan=pixels.dtype.kind == "f")


@pytest.mark.parametrize("suffix", [".png", ".webp", ".bmp", ".pam", ".tif"])
def test_alpha_survives_conversion(tmp_path, rng, rewrite, suffix):
    pixels = rng.integers(0, 256, (5, 6, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    image, target, _ = rewrite(tmp_path / "a.png", f"b{suffix}")
    assert np.array_equal(io.read(target).main_layer.interleaved(), np.dstack([image.pixels, pixels[..., 3]]))


def test_pfm_samples_that_look_like_spaces_are_samples(tmp_path):
    pixels = np.frombuffer(b" \n\x80?\0\0\0@", "<f4").reshape(1, 2)
    assert np.array_equal(io.read(saved(tmp_path, pixels, "a.pfm")).pixels, pixels)


def test_premultiplied_alpha_is_undone_for_png(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.uint8([[[10, 20, 51, 51]]]), extrasamples=["assocalpha"], photometric="rgb"
    )
    io.write(io.read(tmp_path / "a.tif"), tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").getpixel((0, 0)) == (50, 100, 255, 51)


def test_a_narrow_range_is_kept_or_stretched_so_that_white_stays_white(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P2\n# scope\n2 1\n4095\n0 4095\n")
    notes = io.write(io.read(tmp_path / "a.pgm"), tmp_path / "a.png")
    assert np.asarray(Image.open(tmp_path / "a.png")).tolist() == [[0, 65535]]
    assert notes == (
        "Not carried over: PNM comments.",
        "Values from 0 to 4095 were stretched to PNG's full range.",
    )
    io.write(io.read(tmp_path / "a.pgm"), tmp_path / "a.tif")
    layer = io.read(tmp_path / "a.tif").main_layer
    assert (layer.pixels.tolist(), layer.maximum) == ([[0, 4095]], 4095)
    assert layer.with_pixels(np.uint16([[1, 5000]])).pixels.tolist() == [[1, 4095]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_format_without_exif_gets_upright_pixels(tmp_path, rng, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(rng.integers(0, 256, (3, 5, 3), np.uint8)).save(tmp_path / "a.png", exif=exif)
    assert io.write(io.read(tmp_path / "a.png"), tmp_path / "a.bmp") == ("Not carried over: EXIF.",)
    assert np.array_equal(
        Image.open(tmp_path / "a.bmp"), ImageOps.exif_transpose(Image.open(tmp_path / "a.png"))
    )


@pytest.mark.parametrize(
    ("pixels", "suffix", "reason"),
    [
        (np.zeros((5, 6), "u2"), ".jpg", "uint16 samples without loss of depth"),
        (np.zeros((5, 6), "f4"), ".png", "float32 samples"),
        (np.zeros((5, 6), "i2"), ".pnm", "int16 samples"),
        (np.zeros((2, 5, 6), "u1"), ".png", "a stack of 2 frames"),
        (np.zeros((5, 6, 4), "u1"), ".webp", "4 colour channels"),
        (np.zeros((5, 6, 3), "u1"), ".pgm", "cannot hold this depth, colour or alpha"),
        (np.zeros((5, 6), "u1"), ".xyz", "suffix names none of the formats"),
    ],
)
def test_a_conversion_that_would_lose_something_is_refused(tmp_path, pixels, suffix, reason):
    with pytest.raises(UnspeckError, match=reason):
        saved(tmp_path, pixels, f"a{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == ["source.npy"]


def test_alpha_is_not_dropped_for_jpeg(tmp_path):
    Image.new("LA", (4, 4)).save(tmp_path / "a.png")
    with pytest.raises(UnspeckError, match="JPEG cannot hold the alpha channel"):
        io.write(io.read(tmp_path / "a.png"), tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_bytes_are_copied_where_no_pixel_changed(tmp_path, rng, suffix):
    source = saved(tmp_path, rng.integers(0, 256, (9, 9), np.uint8), f"a{suffix}")
    source.write_bytes(source.read_bytes() + b"\n")  # which no encoder would write
    io.write(io.read(source), tmp_path / f"b{suffix}")
    assert (tmp_path / f"b{suffix}").read_bytes() == source.read_bytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_a_truncated_file_is_named(tmp_path, rng, suffix, share):
    source = saved(tmp_path, rng.integers(0, 256, (90, 90), np.uint8), f"a{suffix}")
    source.write_bytes(source.read_bytes()[: int(share * source.stat().st_size)])
    with pytest.raises(UnspeckError, match=rf"^Cannot read .*a\{suffix}: [^\n]+\.$"):
        io.read(source)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("a.NEF", b"MM\0*\0\0\0\x08"),
        ("a.jpg", b"\0\0\0\x18ftypheic"),
        ("IM0001", bytes(128) + b"DICM"),
    ],
)
def test_raw_heic_and_dicom_are_to_be_converted_first(tmp_path, name, head):
    (tmp_path / name).write_bytes(head)
    with pytest.raises(UnspeckError, match=r"convert it to .* first"):
        io.read(tmp_path / name)


@pytest.mark.parametrize(
    "head",
    [
        b"P5\n40000 40000\n255\n",
        b"\x93NUMPY\1\0C\0{'descr': '|u1', 'fortran_order': False, 'shape': (40000, 40000), }",
        b"GIF89a" + struct.pack("<HH", 40000, 40000) + bytes(3),
        b"BM" + bytes(8) + struct.pack("<IIiiHH", 54, 40, 40000, 40000, 1, 24) + bytes(24),
        b"RIFF\x16\0\0\0WEBPVP8X\n\0\0\0" + bytes(4) + (39999).to_bytes(3, "little") * 2,
        b"\xff\xd8\xff\xc0\0\x0b\x08"
        + struct.pack(">HH", 40000, 40000)
        + b"\1\1\x11\0\xff\xda\0\x08\1\1\0\0\x3f\0",
    ],
)
def test_the_size_limit_needs_only_the_header(tmp_path, head):
    (tmp_path / "a").write_bytes(head)
    with pytest.raises(UnspeckError, match="1,600 megapixels"):
        io.read(tmp_path / "a")


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".gif", ".bmp"])
def test_pillows_lower_limit_neither_applies_nor_is_lost(tmp_path, monkeypatch, suffix):
    path = (tmp_path / "a").with_suffix(suffix)
    Image.new("RGB", (20, 10)).save(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert io.read(path).pixels.shape == (10, 20, 3)
    assert io.exact_suffix(path) == (".png" if suffix == ".jpg" else suffix)
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.zeros(5), "not an image"),
        (np.zeros((0, 4)), "not an image"),
        (np.zeros((3, 3), complex), "complex128"),
    ],
)
def test_an_array_that_is_no_image_is_refused(tmp_path, array, reason):
    with pytest.raises(UnspeckError, match=reason):
        io.read(saved(tmp_path, array))


def test_a_file_under_the_wrong_suffix_keeps_its_real_format(tmp_path, rng, rewrite):
    Image.fromarray(rng.integers(0, 256, (5, 5, 4), np.uint8)).save(tmp_path / "a.jpg", "PNG")
    assert Image.open(rewrite(tmp_path / "a.jpg")[1]).format == "PNG"


def test_a_full_disk_leaves_the_earlier_output_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    image = io.read(saved(tmp_path, np.zeros((4, 4), np.uint8)))
    (tmp_path / "a.png").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnspeckError, match="no space left on device"):
        io.write(image, tmp_path / "a.png", overwrite=True)
    assert (tmp_path / "a.png").read_bytes() == b"earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_final_name_appears_only_at_the_end(tmp_path):
    with io.atomic_output(tmp_path / "a.png", overwrite=False) as stream:
        stream.write(b"half")
        assert not (tmp_path / "a.png").exists()
    assert (tmp_path / "a.png").read_bytes() == b"half"


def test_neither_the_input_nor_an_unasked_output_is_replaced(tmp_path):
    source = saved(tmp_path, np.zeros((4, 4), np.uint8), "a.png")
    with pytest.raises(UnspeckError, match="never replaced"):
        io.write(io.read(source), source, overwrite=True)
    with pytest.raises(UnspeckError, match="already exists"):
        io.write(io.read(tmp_path / "source.npy"), source)


@pytest.mark.parametrize("suffix", [".tif", ".bmp"])
def test_malformed_exif_is_named_and_stops_no_conversion(tmp_path, rewrite, suffix):
    Image.linear_gradient("L").save(tmp_path / "a.jpg", exif=b"Exif\0\0not a directory")
    image, target, notes = rewrite(tmp_path / "a.jpg", f"b{suffix}")
    assert np.array_equal(Image.open(target), image.pixels)
    assert "EXIF" in notes[0]


def test_a_file_without_a_suffix_keeps_its_format(tmp_path, rng, rewrite):
    Image.fromarray(rng.integers(0, 256, (5, 6), np.uint8)).save(tmp_path / "scan", "PNG")
    assert Image.open(rewrite(tmp_path / "scan", "scan.clean")[1]).format == "PNG"


def test_a_jpeg_that_was_meant_to_be_exact_says_that_it_is_not(tmp_path, rng, rewrite):
    np.save(tmp_path / "a.npy", rng.integers(0, 256, (5, 6), np.uint8))
    assert rewrite(tmp_path / "a.npy", "a.jpg")[2] == ()
    assert "every pixel" in rewrite(tmp_path / "a.npy", "b.jpg", lossless=True)[2][0]


@pytest.mark.parametrize("suffix", [".npy", ".png", ".tif", ".fits"])
def test_a_last_axis_of_one_is_a_grey_channel(tmp_path, rng, rewrite, suffix):
    np.save(tmp_path / "a.npy", rng.integers(0, 256, (5, 6, 1), np.uint8))
    image, target, _ = rewrite(tmp_path / "a.npy", f"b{suffix}")
    assert image.main_layer.plane_shape == (5, 6)
    assert np.array_equal(io.read(target).pixels.squeeze(), image.pixels.squeeze())
