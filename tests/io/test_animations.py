"""WebP and GIF."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence

from unspeck import UnspeckError, io


def frames_of(path):
    frames = ImageSequence.Iterator(Image.open(path))
    shown = [(np.asarray(frame.convert("RGBA")), frame.info["duration"]) for frame in frames]
    return np.array([pixels for pixels, _ in shown]), [duration for _, duration in shown]


def test_lossless_webp_keeps_alpha_and_the_colours_under_it(tmp_path, rng, rewrite):
    pixels = rng.integers(0, 256, (9, 8, 4), np.uint8)
    pixels[:4, :, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "a.webp", lossless=True, exact=True)
    image, target, _ = rewrite(tmp_path / "a.webp")
    written = np.asarray(Image.open(target))
    assert np.array_equal(written, np.dstack([image.pixels, pixels[..., 3]]))
    assert np.array_equal(written[:4], pixels[:4])


def test_lossy_webp_is_written_exactly_on_request(tmp_path, rng, rewrite):
    Image.fromarray(rng.integers(0, 256, (9, 8, 3), np.uint8)).save(tmp_path / "a.webp")
    image, target, _ = rewrite(tmp_path / "a.webp", lossless=True)
    assert np.array_equal(np.asarray(Image.open(target)), image.pixels)


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_frames_that_become_equal_are_not_merged(tmp_path, rng, suffix):
    first, *rest = (Image.fromarray(rng.integers(0, 4, (6, 7), np.uint8) * 80) for _ in range(3))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[20, 50, 300], loop=0)
    image = io.read(tmp_path / "a.gif")
    layer = image.main_layer.with_pixels(image.pixels[[0, 0, 0]])
    io.write(replace(image, layers=(layer,)), tmp_path / f"b{suffix}")
    pixels, durations = frames_of(tmp_path / f"b{suffix}")
    assert durations == [20, 50, 300]
    assert np.array_equal(pixels[..., :3], layer.pixels)


def test_gif_takes_the_nearest_colour_of_its_palette(tmp_path):
    picture = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    picture.putpalette([0, 0, 0, 200, 0, 0, 0, 0, 200])
    picture.save(tmp_path / "a.gif")
    image = io.read(tmp_path / "a.gif")
    layer = image.main_layer.with_pixels(np.array([[[180, 9, 9], [200, 0, 0], [5, 5, 20]]], np.uint8))
    io.write(replace(image, layers=(layer,)), tmp_path / "b.gif")
    assert np.asarray(Image.open(tmp_path / "b.gif")).tolist() == [[1, 1, 0]]


def test_gif_frames_with_more_colours_than_one_palette_keep_them(tmp_path, rng):
    first = rng.integers(0, 256, (15, 15, 3), np.uint8)
    second = first.copy()
    second[:7] = rng.integers(0, 256, (7, 15, 3))
    # The second frame adds to what shows through of the first, beyond 256 colours in all.
    first = np.vstack([np.zeros_like(first), first])
    second = np.vstack([second, first[15:]])
    layer = io.Layer(np.stack([first, np.vstack([second[:15], np.zeros_like(second[15:])])]), channel_axis=-1)
    np.save(tmp_path / "a.npy", layer.pixels)
    timed = replace(io.read(tmp_path / "a.npy"), metadata=io.Metadata(timing=io.Timing((10, 10), 0)))
    io.write(timed, tmp_path / "a.gif")
    file = bytearray((tmp_path / "a.gif").read_bytes())
    control = file.rindex(b"!\xf9\x04")
    file[control + 3] |= 1  # black, the first entry, becomes transparent
    file[control + 6] = 0
    (tmp_path / "a.gif").write_bytes(file)
    image = io.read(tmp_path / "a.gif")
    assert np.array_equal(image.pixels[1], second)
    io.write(replace(image, layers=(replace(image.main_layer, edited=True),)), tmp_path / "b.gif")
    assert np.array_equal(frames_of(tmp_path / "b.gif")[0][..., :3], image.pixels)


def test_a_photograph_is_not_squeezed_into_a_gif(tmp_path, rng):
    np.save(tmp_path / "a.npy", rng.integers(0, 256, (20, 20, 3), np.uint8))
    with pytest.raises(UnspeckError, match="more than 256 colours"):
        io.write(io.read(tmp_path / "a.npy"), tmp_path / "a.gif")
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]
