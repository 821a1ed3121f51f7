"""A streamed file gives the pixels, and takes the edits, that it does when it is decoded whole."""

import math
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from unspeck import UnspeckError, io, lazy
from unspeck.io import limits
from unspeck.io.pyramids import shrunk
from unspeck.io.samples import Samples
from unspeck.lazy import is_lazy

BLOCK = 600
STACK = np.random.default_rng(0).integers(0, 4000, (2, 3, 5, 21, 23), np.uint16)
PLANE = np.random.default_rng(1).integers(0, 256, (70, 90, 4), np.uint8)
FRAMES = STACK.reshape(-1, 21, 23)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_SAMPLES", BLOCK)
    monkeypatch.setattr("unspeck.io.samples._PAGE_BYTES", 64)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **{"photometric": "minisblack", **options})


def pyramid(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(PLANE[..., :3], tile=(16, 16), compression="zlib", subifds=1)
        writer.write(PLANE[::2, ::2, :3], tile=(16, 16), compression="zlib", subfiletype=1)


def cube(path):
    scaled = fits.ImageHDU(FRAMES.astype(np.int16))
    scaled.header.update(BSCALE=0.5, BZERO=3.0, BLANK=7)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1.0])])
    odd = fits.ImageHDU(PLANE[:69, :89, 0])
    fits.HDUList([fits.PrimaryHDU(FRAMES), table, scaled, odd]).writeto(path, checksum=True)


SOURCES = {
    "plain.tif": tiff(FRAMES, byteorder=">"),
    "strips.tif": tiff(FRAMES, compression="lzw", predictor=True, rowsperstrip=4),
    "channels.ome.tif": tiff(STACK, compression="zlib", metadata={"axes": "TCZYX"}),
    "imagej.tif": tiff(STACK, imagej=True, truncate=True, metadata={"axes": "TZCYX"}),
    "white.tif": tiff(FRAMES, photometric="miniswhite", bitspersample=12),
    "alpha.tif": tiff(PLANE, photometric="rgb", tile=(16, 32), compression="zstd"),
    "planar.tif": tiff(PLANE.T[:3], photometric="rgb", planarconfig="separate", rowsperstrip=5),
    "jpeg.tif": tiff(PLANE[..., :3], photometric="rgb", tile=(16, 16), compression="jpeg"),
    "nodata.tif": tiff(PLANE[..., 0], tile=(16, 16), extratags=[(42113, "s", 0, "9", True)]),
    "volume.tif": tiff(FRAMES, tile=(2, 16, 16), volumetric=True, compression="zlib"),
    "bits.tif": tiff(FRAMES > 2000, rowsperstrip=4),
    "pyramid.tif": pyramid,
    "cube.fits": cube,
    "stack.npy": lambda path: np.save(path, FRAMES.astype(">f4")),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(PLANE)),
}


def edited(image, dtype=None):
    def edit(pixels):
        return (~pixels if pixels.dtype == bool else pixels // 2).astype(dtype or pixels.dtype)

    return replace(
        image, layers=tuple(each.with_pixels(lazy.mapped(edit, each.pixels)) for each in image.layers)
    )


def assert_same_layers(first, second):
    for one, other in zip(first.layers, second.layers, strict=True):
        np.testing.assert_array_equal(np.asarray(one.pixels), other.pixels, strict=True)
        np.testing.assert_array_equal(lazy.loaded(one.alpha), other.alpha)
        assert (one.channel_axis, one.nodata, one.maximum) == (
            other.channel_axis,
            other.nodata,
            other.maximum,
        )


def written_both_ways(source, name, dtype=None):
    """Returns the two files, and the most samples that were read at once."""
    streamed, whole = source.parent / "streamed" / name, source.parent / "whole" / name
    io.write(edited(io.read(source), dtype), whole, history="edited")
    sizes = []

    def noting(array):
        def read(region):
            sizes.append(math.prod(lazy.extent(region)))
            return array.read(region)

        return replace(array, read=read)

    with io.opened(source) as image:
        assert is_lazy(image.main_layer.pixels)
        layers = tuple(replace(layer, pixels=noting(layer.pixels)) for layer in image.layers)
        io.write(edited(replace(image, layers=layers), dtype), streamed, history="edited")
    return streamed, whole, max(sizes)


@pytest.mark.parametrize("name", SOURCES)
def test_an_edit_gives_the_same_bytes_from_small_parts(tmp_path, name):
    SOURCES[name](tmp_path / name)
    with io.opened(tmp_path / name) as image:
        assert_same_layers(image, io.read(tmp_path / name))
    streamed, whole, most = written_both_ways(tmp_path / name, name)
    assert streamed.read_bytes() == whole.read_bytes()
    assert most <= 4 * BLOCK


@pytest.mark.parametrize("name", sorted(set(SOURCES) - {"bits.tif"}))
def test_another_dtype_gives_the_same_pixels(tmp_path, name):
    SOURCES[name](tmp_path / name)
    streamed, whole, _ = written_both_ways(tmp_path / name, name, np.float32)
    assert_same_layers(io.read(streamed), io.read(whole))


@pytest.mark.parametrize("name", ["channels.ome.tif", "planar.tif", "nodata.tif", "stack.npy"])
@pytest.mark.parametrize("suffix", [".tif", ".fits", ".fits.fz", ".npy", ".h5", ".zarr"])
def test_a_conversion_gives_the_same_pixels(tmp_path, name, suffix):
    SOURCES[name](tmp_path / name)
    streamed, whole, _ = written_both_ways(tmp_path / name, f"converted{suffix}")
    assert_same_layers(io.read(streamed), io.read(whole))


def test_the_checksums_of_a_streamed_cube_are_true(tmp_path):
    cube(tmp_path / "a.fits")
    streamed, _, _ = written_both_ways(tmp_path / "a.fits", "a.fits")
    with fits.open(streamed) as units:
        assert [(unit.verify_checksum(), unit.verify_datasum()) for unit in units] == [(1, 1)] * 4


def test_the_public_files_stream_to_the_same_pixels(shared_data, monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_SAMPLES", 0)
    streamed = 0
    for path in sorted((shared_data / "formats").rglob("*")):
        if path.suffix.lower() in (".tif", ".tiff", ".btf", ".fits", ".npy"):
            with io.opened(path) as image:
                assert_same_layers(image, io.read(path))
                streamed += any(is_lazy(layer.pixels) for layer in image.layers)
    assert streamed > 20


def test_only_what_must_be_whole_meets_the_size_limit(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", PLANE[..., 0])
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    with io.opened(tmp_path / "a.npy") as image:
        io.write(edited(image), tmp_path / "b.npy")
        with pytest.raises(UnspeckError, match="limit for a file that is decoded whole"):
            io.check_writable(image, tmp_path / "b.png")


@pytest.mark.parametrize("name", ["stack.npy", "cube.fits", "strips.tif", "imagej.tif"])
@pytest.mark.filterwarnings("ignore")
def test_a_truncated_file_is_refused_before_any_work(tmp_path, name):
    SOURCES[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(UnspeckError, match="truncated"), io.opened(path):
        pass


@given(npst.array_shapes(min_dims=2, max_dims=4, max_side=20), st.data())
def test_any_region_of_raw_samples_is_read_and_written(shape, data):
    array = np.arange(math.prod(shape), dtype=">f8").reshape(shape)
    starts = [data.draw(st.integers(0, size - 1)) for size in shape]
    region = tuple(
        slice(at, data.draw(st.integers(at + 1, size))) for at, size in zip(starts, shape, strict=True)
    )
    stream = BytesIO(b"head" + array.tobytes())
    samples = Samples(stream, 4, shape, array.dtype)
    np.testing.assert_array_equal(samples.read(region), array[region])
    array[region] *= -1
    samples.write(region, array[region])
    assert stream.getvalue() == b"head" + array.tobytes()


@pytest.mark.parametrize("rows", [34, 35])
def test_a_pyramid_level_holds_means_whichever_way_an_odd_side_was_halved(rows):
    level = np.asarray(shrunk(io.Layer(PLANE[:69, :, 0].astype(float)), (rows, 45)))
    np.testing.assert_allclose(level[:34], PLANE[:68, :, 0].reshape(34, 2, 45, 2).mean((1, 3)))
