import gzip
from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

from unspeck import UnspeckError, io


def edited(path, pixels):
    image = io.read(path)
    return replace(image, layers=(image.main_layer.with_pixels(pixels),))


@pytest.mark.parametrize("method", ["RICE_1", "GZIP_1", "HCOMPRESS_1"])
@pytest.mark.parametrize("dtype", ["float32", "uint16", "int32"])
def test_tile_compression_does_not_quantise_again(tmp_path, rng, method, dtype):
    sky = rng.normal(40000, 30, (32, 40)).astype(dtype)
    fits.CompImageHDU(sky, fits.Header({"OBJECT": "M 13"}), compression_type=method).writeto(
        tmp_path / "a.fits.fz"
    )
    expected = fits.getdata(tmp_path / "a.fits.fz")
    expected[5, 6] = 123
    io.write(edited(tmp_path / "a.fits.fz", expected), tmp_path / "b.fits.fz")
    with fits.open(tmp_path / "b.fits.fz") as units:
        assert isinstance(units[1], fits.CompImageHDU)
        assert (units[1].header["OBJECT"], units[1].data.dtype.name) == ("M 13", dtype)
        assert np.array_equal(units[1].data, expected)


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_scaled_integers_stay_so_and_no_pixel_becomes_blank(tmp_path, kind):
    unit = kind(np.array([[10, -99, 20, -90]], np.int16))
    unit.header.update(BSCALE=0.5, BZERO=100, BLANK=-99)
    unit.writeto(tmp_path / "a.fits")
    assert np.array_equal(io.read(tmp_path / "a.fits").pixels, [[105, np.nan, 110, 55]], equal_nan=True)
    io.write(edited(tmp_path / "a.fits", np.array([[105, np.nan, 1e9, 50.5]])), tmp_path / "b.fits")
    with fits.open(tmp_path / "b.fits", do_not_scale_image_data=True) as units:
        assert [units[1].header[key] for key in ("BITPIX", "BSCALE", "BZERO", "BLANK")] == [16, 0.5, 100, -99]
        assert units[1].data.tolist() == [[10, -99, 32767, -98]]


def test_blank_integers_are_absent_and_become_nan_as_floats(tmp_path, retype):
    unit = fits.PrimaryHDU(np.array([[1, -32768, 3]], np.int16))
    unit.header.update(BZERO=32768, BLANK=-32768)
    unit.writeto(tmp_path / "a.fits")
    image = io.read(tmp_path / "a.fits")
    assert (image.pixels.dtype, image.main_layer.absent().tolist()) == (np.uint16, [[False, True, False]])
    io.write(retype(image, "float32"), tmp_path / "b.fits")
    assert np.array_equal(fits.getdata(tmp_path / "b.fits"), [[32769, np.nan, 32771]], equal_nan=True)


def test_history_is_added_and_checksums_stay_true(tmp_path, rng, rewrite):
    units = [fits.PrimaryHDU(), fits.ImageHDU(rng.integers(0, 60000, (6, 7), np.uint16))]
    fits.HDUList(units).writeto(tmp_path / "a.fits", checksum=True)
    _, target, _ = rewrite(tmp_path / "a.fits", history="cleaned\né")
    with fits.open(target) as written:
        assert [(unit.verify_checksum(), unit.verify_datasum()) for unit in written] == [(1, 1), (1, 1)]
        assert [list(unit.header["HISTORY"]) for unit in written] == [[r"cleaned\n\xe9"]] * 2


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("SCI", "image"),
        ("VARSTAR", "image"),
        ("VAR_POISSON", "uncertainty"),
        ("WHT", "uncertainty"),
        ("DQ", "quality"),
    ],
)
def test_an_extension_s_name_tells_its_role(tmp_path, name, role):
    fits.ImageHDU(np.zeros((3, 3)), name=name).writeto(tmp_path / "a.fits")
    assert io.read(tmp_path / "a.fits").layers[0].role == role


def test_the_bayer_pattern_follows_its_offsets(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.zeros((4, 4)), fits.Header({"BAYERPAT": "RGGB", "XBAYROFF": 1}))
    assert io.read(tmp_path / "a.fits").main_layer.bayer == "GRBG"


def test_gzip_follows_the_suffix(tmp_path, rng, rewrite):
    fits.writeto(tmp_path / "a.fits.gz", rng.random((5, 6)))
    image, target, _ = rewrite(tmp_path / "a.fits.gz")
    assert gzip.decompress(target.read_bytes()).startswith(b"SIMPLE")
    assert np.array_equal(fits.getdata(target), image.pixels)
    io.write(io.read(target), tmp_path / "plain.fits")
    assert (tmp_path / "plain.fits").read_bytes().startswith(b"SIMPLE")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("size", [3000, 9000, 12000])
def test_a_file_that_is_cut_short_is_refused(tmp_path, size):
    fits.HDUList([fits.PrimaryHDU(np.ones((20, 20))), fits.ImageHDU(np.ones((20, 20)))]).writeto(
        tmp_path / "a.fits"
    )
    (tmp_path / "a.fits").write_bytes((tmp_path / "a.fits").read_bytes()[:size])
    with pytest.raises(UnspeckError, match=r"truncated|cut short"):
        io.read(tmp_path / "a.fits")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("checksum", [False, True])
@pytest.mark.parametrize(
    "card", [b"OBSERVER= 'Jos\xe9'", b"CCD-TEMP= -10 / \xc2\xb0C", b"exp time= 1,5 s", b"NOTE    = 'open"]
)
def test_a_card_that_breaks_the_standard_stays_as_written(tmp_path, rng, rewrite, card, checksum):
    fits.writeto(tmp_path / "a.fits", rng.random((5, 6)), fits.Header({"STAND-IN": 1}), checksum=checksum)
    file = (tmp_path / "a.fits").read_bytes()
    at = file.index(b"STAND-IN")
    (tmp_path / "a.fits").write_bytes(file[:at] + card.ljust(80) + file[at + 80 :])
    image, target, notes = rewrite(tmp_path / "a.fits", history="cleaned")
    written = target.read_bytes()
    assert written[at : at + 80] == card.ljust(80)
    assert np.array_equal(fits.getdata(target), image.pixels)
    assert bool(notes) == (checksum and not card.isascii()) == (checksum and b"CHECKSUM" not in written)
    if b"CHECKSUM" in written:  # a true one makes the words sum to all ones, with carries wrapped round
        assert int(np.frombuffer(written, ">u4").sum(dtype=np.uint64)) % (2**32 - 1) == 0


@pytest.mark.parametrize(
    ("cards", "pattern"),
    [
        (["BAYERPAT= 'bggr'", "XBAYROFF= ''"], "BGGR"),
        (["BAYERPAT= RGGB", "YBAYROFF= 1.0"], "GBRG"),
        (["BAYERPAT= 'VALID'"], "RGGB"),
        (["BAYERPAT= 'INVALID'"], None),
    ],
)
def test_a_bayer_card_is_read_however_it_was_written(tmp_path, cards, pattern):
    start = fits.PrimaryHDU(np.zeros((4, 4), np.uint8)).header.tostring(endcard=False, padding=False)
    header = start + "".join(card.ljust(80) for card in (*cards, "END"))
    (tmp_path / "a.fits").write_bytes(header.ljust(2880).encode() + bytes(2880))
    assert io.read(tmp_path / "a.fits").main_layer.bayer == pattern
