from dataclasses import replace
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unspeck import UnspeckError, io


@given(
    dtype=st.sampled_from(["u1", "i1", "u2", "i2", "u4", "f2", "f4", "f8"]),
    size=st.tuples(st.integers(1, 3), st.integers(2, 40), st.integers(2, 40)),
    planar=st.sampled_from([None, "contig", "separate"]),
    compression=st.sampled_from([None, "lzw", "zlib", "packbits", "zstd"]),
    layout=st.fixed_dictionaries(
        {"byteorder": st.sampled_from("<>"), "bigtiff": st.booleans()},
        optional={"tile": st.just((16, 32)), "rowsperstrip": st.just(7)},
    ),
    predictor=st.booleans(),
)
def test_any_layout_takes_new_pixels(
    tmp_path_factory, scramble, dtype, size, planar, compression, layout, predictor
):
    folder = tmp_path_factory.mktemp("tiff")
    pixels = (np.random.default_rng(0).random((*size, 3) if planar else size) * 120).astype(dtype)
    tifffile.imwrite(
        folder / "a.tif",
        np.moveaxis(pixels, -1, 1) if planar == "separate" else pixels,
        photometric="rgb" if planar else "minisblack",
        planarconfig=planar,
        compression=compression,
        predictor=predictor and compression in ("lzw", "zlib"),
        **layout,
    )
    assert np.array_equal(io.read(folder / "a.tif").pixels, pixels)
    image = scramble(io.read(folder / "a.tif"))
    io.write(image, folder / "b.tif")
    seen = np.array(
        [imagecodecs.tiff_decode((folder / "b.tif").read_bytes(), index=page) for page in range(size[0])]
    )
    assert np.array_equal(np.moveaxis(seen, 1, -1) if planar == "separate" else seen, image.pixels)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}])
def test_three_slices_are_frames_and_not_colours(tmp_path, rng, kind):
    tifffile.imwrite(
        tmp_path / "a.tif",
        rng.integers(0, 99, (3, 8, 3), np.uint16),
        photometric="minisblack",
        metadata={"axes": "ZYX"},
        **kind,
    )
    layer = io.read(tmp_path / "a.tif").main_layer
    assert (layer.pixels.shape, layer.channel_axis, layer.axes) == ((3, 8, 3), None, "ZYX")


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_ome_keeps_axes_channel_names_and_pixel_size(tmp_path, rng, scramble, retype, dtype):
    metadata = {"axes": "TZCYX", "PhysicalSizeX": 0.25, "Channel": {"Name": ["DAPI", "µ-GFP"]}}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", rng.integers(0, 999, (2, 3, 2, 8, 9), np.uint16), metadata=metadata
    )
    image = retype(scramble(io.read(tmp_path / "a.ome.tif")), dtype)
    io.write(image, tmp_path / "b.ome.tif")
    with tifffile.TiffFile(tmp_path / "b.ome.tif") as file:
        assert (file.series[0].axes, file.series[0].dtype) == ("TZCYX", dtype)
        assert np.array_equal(np.moveaxis(file.asarray(), 2, -1), image.pixels)
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert (pixels.get("PhysicalSizeX"), pixels.get("Type")) == ("0.25", dtype.removesuffix("32"))
    assert [channel.get("Name") for channel in pixels.findall("{*}Channel")] == ["DAPI", "µ-GFP"]


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("truncate", [False, True])
def test_imagej_keeps_axes_labels_and_pixel_size(tmp_path, rng, scramble, retype, dtype, truncate):
    metadata = {"axes": "ZCYX", "spacing": 1.5, "unit": "um", "Labels": list("abcdef")}
    pixels = rng.integers(0, 999, (3, 2, 8, 9), np.uint16)
    options = {"imagej": True, "byteorder": ">", "truncate": truncate}
    tifffile.imwrite(tmp_path / "a.tif", pixels, resolution=(4, 4), metadata=metadata, **options)
    image = retype(scramble(io.read(tmp_path / "a.tif")), dtype)
    io.write(image, tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as before, tifffile.TiffFile(tmp_path / "b.tif") as after:
        assert after.imagej_metadata == before.imagej_metadata
        assert (after.pages.first.resolution, after.series[0].dtype.name) == ((4, 4), dtype)
        assert np.array_equal(np.moveaxis(after.asarray(), 1, -1), image.pixels)


def test_ome_refers_to_its_new_name(rewrite, tmp_path, rng):
    xml = (
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:1">'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint8" SizeX="6" SizeY="5" '
        'SizeZ="1" SizeC="1" SizeT="1"><TiffData><UUID FileName="a.ome.tif">urn:uuid:1</UUID></TiffData>'
        "</Pixels></Image></OME>"
    )
    tifffile.imwrite(
        tmp_path / "a.ome.tif", rng.integers(0, 9, (5, 6), np.uint8), description=xml, metadata=None
    )
    _, target, _ = rewrite(tmp_path / "a.ome.tif", "é & 'b'.ome.tif")
    assert (
        ElementTree.fromstring(tifffile.tiffcomment(target)).find(".//{*}UUID").get("FileName") == target.name
    )


def test_min_is_white_and_palette_are_read_as_a_viewer_shows_them(tmp_path, rng, rewrite):
    stored = rng.integers(0, 256, (8, 9), np.uint8)
    tifffile.imwrite(tmp_path / "white.tif", stored, photometric="miniswhite")
    tifffile.imwrite(
        tmp_path / "palette.tif", stored, colormap=rng.integers(0, 256, (3, 256), np.uint16) * 257
    )
    for name, mode in (("white.tif", "L"), ("palette.tif", "RGB")):
        assert np.array_equal(io.read(tmp_path / name).pixels, Image.open(tmp_path / name).convert(mode))
        image, target, _ = rewrite(tmp_path / name)
        assert np.array_equal(image.pixels, Image.open(target).convert(mode))


def test_an_imagej_lookup_table_does_not_turn_intensities_into_colours(tmp_path, rng, rewrite):
    stored, table = rng.integers(0, 256, (8, 9), np.uint8), rng.integers(0, 65536, (3, 256), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stored, colormap=table, imagej=True)
    assert np.array_equal(io.read(tmp_path / "a.tif").pixels, stored)
    with tifffile.TiffFile(rewrite(tmp_path / "a.tif")[1]) as file:
        assert np.array_equal(file.pages.first.colormap, table)


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_a_fax_stays_one_bit(tmp_path, rng, rewrite, compression):
    Image.fromarray(rng.random((30, 21)) > 0.8).save(
        tmp_path / "a.tif", compression=compression, strip_size=24
    )
    image, target, _ = rewrite(tmp_path / "a.tif")
    written = Image.open(target)
    assert (written.mode, written.info["compression"]) == ("1", "group4")
    assert np.array_equal(np.asarray(written.convert("L")) > 0, image.pixels)


def test_overviews_show_the_new_pixels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(np.zeros((32, 32), np.uint16), tile=(16, 16), compression="zlib", subifds=1)
        writer.write(np.zeros((16, 16), np.uint16), tile=(16, 16), compression="zlib", subfiletype=1)
    image = io.read(tmp_path / "a.tif")
    (layer,) = image.layers
    stripes = np.tile(np.uint16([100, 300]), (32, 16))
    io.write(replace(image, layers=(layer.with_pixels(stripes),)), tmp_path / "b.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif", level=1), np.full((16, 16), 200))


@pytest.mark.parametrize(
    ("dtype", "text", "nodata"),
    [
        ("i2", "-9999", -9999),
        ("f4", "-3.40282346639e+38", np.finfo("f4").min),
        ("u1", "-1", None),
        ("f4", "nan", None),
    ],
)
def test_nodata_is_read_in_the_samples_type(tmp_path, dtype, text, nodata):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 5), dtype), extratags=[(42113, "s", 0, text, True)])
    assert io.read(tmp_path / "a.tif").main_layer.nodata == nodata


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True}, {"imagej": True, "truncate": True}]
)
def test_a_stack_that_is_cut_short_is_refused(tmp_path, rng, options):
    tifffile.imwrite(tmp_path / "a.tif", rng.integers(0, 256, (6, 30, 30), np.uint8), **options)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:4000])
    with pytest.raises(UnspeckError, match=r"truncated|cut short"):
        io.read(tmp_path / "a.tif")


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    tiles = iter([b"\0"] * 16)
    tifffile.imwrite(
        tmp_path / "a.tif", tiles, shape=(65536, 65536), dtype="u1", tile=(16384, 16384), compression=8
    )
    with pytest.raises(UnspeckError, match="4,295 megapixels"):
        io.read(tmp_path / "a.tif")
