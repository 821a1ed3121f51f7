import struct
import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence, PngImagePlugin

from unspeck import UnspeckError, io


def test_16_bit_colour_stays_16_bit(tmp_path, rng, rewrite):
    pixels = rng.integers(0, 65536, (9, 7, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert np.array_equal(io.read(tmp_path / "a.png").pixels, pixels)
    image, target, _ = rewrite(tmp_path / "a.png")
    assert np.array_equal(imagecodecs.png_decode(target.read_bytes()), image.pixels)
    assert np.array_equal(Image.open(target), image.pixels >> 8)


def test_a_palette_is_read_as_colours_and_written_with_the_same_alpha(tmp_path, rng, rewrite):
    picture = Image.fromarray(rng.integers(0, 4, (9, 7), np.uint8))
    picture.putpalette(rng.integers(0, 256, 12).tolist())
    picture.save(tmp_path / "a.png", transparency=bytes([0, 90, 255, 255]))
    shown = np.asarray(Image.open(tmp_path / "a.png").convert("RGBA"))
    assert np.array_equal(io.read(tmp_path / "a.png").pixels, shown[..., :3])
    image, target, _ = rewrite(tmp_path / "a.png")
    assert np.array_equal(np.asarray(Image.open(target)), np.dstack([image.pixels, shown[..., 3]]))


def test_a_black_and_white_palette_stays_one_bit(tmp_path, rng, rewrite):
    picture = Image.fromarray(rng.integers(0, 2, (9, 13), np.uint8))
    picture.putpalette([255, 255, 255, 0, 0, 0])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(io.read(tmp_path / "a.png").pixels, np.asarray(picture) == 0)
    assert Image.open(rewrite(tmp_path / "a.png")[1]).mode == "1"


def test_an_opaque_pixel_never_takes_the_transparent_colour(tmp_path):
    Image.fromarray(np.array([[7, 20, 30]], np.uint8)).save(tmp_path / "a.png", transparency=7)
    image = io.read(tmp_path / "a.png")
    layer = image.main_layer.with_pixels(np.array([[99, 7, 31]], np.uint8))
    io.write(replace(image, layers=(layer,)), tmp_path / "b.png")
    written = Image.open(tmp_path / "b.png")
    assert (written.mode, written.info["transparency"]) == ("L", 7)
    assert np.asarray(written).tolist() == [[7, 6, 31]]


def test_text_is_kept_and_a_chunk_tied_to_the_old_pixels_is_named(tmp_path, rng, rewrite):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("Title", "雨 <b>")
    info.add(b"prVT", b"offsets")
    Image.fromarray(rng.integers(0, 256, (6, 6), np.uint8)).save(tmp_path / "a.png", pnginfo=info)
    _, target, notes = rewrite(tmp_path / "a.png")
    assert Image.open(target).text == {"Title": "雨 <b>"}
    assert notes == ("Not carried over: PNG chunk prVT.",)


@pytest.mark.parametrize("poster", [False, True])
def test_an_animation_keeps_its_frames_and_timing(tmp_path, rng, rewrite, poster):
    frames = np.repeat(rng.integers(0, 256, (1, 9, 8, 3), np.uint8), 4, axis=0)
    for index, frame in enumerate(frames):
        frame[index : index + 2, 2:5] = 60 * index  # so that Pillow stores only a patch
    first, *rest = map(Image.fromarray, frames)
    durations = [30, 1250, 70, 40][poster:]
    first.save(
        tmp_path / "a.png",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=3,
        default_image=poster,
    )
    assert np.array_equal(io.read(tmp_path / "a.png").pixels, frames)
    image, target, _ = rewrite(tmp_path / "a.png")
    written = Image.open(target)
    seen = [(np.asarray(frame), frame.info.get("duration")) for frame in ImageSequence.Iterator(written)]
    assert np.array_equal([pixels for pixels, _ in seen], image.pixels)
    assert [duration for _, duration in seen][poster:] == durations
    assert written.info["loop"] == 3


def test_colour_is_not_written_at_one_bit(tmp_path, retype):
    Image.new("RGB", (3, 3)).save(tmp_path / "a.png")
    with pytest.raises(UnspeckError, match="at one bit"):
        io.write(retype(io.read(tmp_path / "a.png"), bool), tmp_path / "b.png")


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + zlib.crc32(header).to_bytes(4))
    with pytest.raises(UnspeckError, match=r"2,500 megapixels, and the limit .* 1,000"):
        io.read(tmp_path / "a.png")


def test_a_damaged_profile_is_kept_in_a_png_and_named_in_a_conversion(tmp_path, rng, rewrite):
    Image.fromarray(rng.integers(0, 256, (5, 6), np.uint8)).save(tmp_path / "a.png", icc_profile=b"profile")
    damaged = (tmp_path / "a.png").read_bytes().replace(b"ICC Profile\0\0x", b"ICC Profile\0\0?")
    (tmp_path / "a.png").write_bytes(damaged)
    assert b"ICC Profile\0\0?" in rewrite(tmp_path / "a.png")[1].read_bytes()
    assert rewrite(tmp_path / "a.png", "a.tif")[2] == ("Not carried over: malformed ICC profile.",)
