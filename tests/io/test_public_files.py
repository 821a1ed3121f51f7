"""Every public sample is edited and written, then checked by a reader other than the one in use."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageSequence

from unspeck import io

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::astropy.utils.exceptions.AstropyWarning"
)


@pytest.fixture
def samples(shared_data, rewrite):
    def samples(*suffixes):
        paths = sorted(path for path in (shared_data / "formats").rglob("*") if path.suffix in suffixes)
        assert paths
        for path in paths:
            image, target, _ = rewrite(path, f"{path.parent.name}/{path.name}")
            yield path, image, target

    return samples


def same(first, second):
    return np.array_equal(np.squeeze(first), np.squeeze(second), equal_nan=first.dtype.kind == "f")


def pillow_info(path, *ignored):
    with Image.open(path) as picture:
        picture.load()
        return {key: value for key, value in picture.info.items() if key not in ignored}


def test_no_sample_is_of_a_kind_that_the_tests_below_leave_out(shared_data):
    suffixes = {path.suffix for path in (shared_data / "formats").glob("*/*")} - {".txt"}
    assert suffixes <= set(".png .jpg .webp .gif .bmp .pbm .pgm .ppm .pfm .tif .tiff .fits".split())  # noqa: SIM905


def test_png(samples):
    for source, image, target in samples(".png"):
        layer = image.main_layer
        assert pillow_info(target, "interlace", "transparency") == pillow_info(
            source, "interlace", "transparency"
        )
        keyed = layer.alpha is not None and target.read_bytes()[25] in (0, 2)
        if layer.pixels.dtype == np.uint16:
            exact = np.atleast_3d(imagecodecs.png_decode(target.read_bytes())).astype(int)
            assert np.abs(exact - np.atleast_3d(layer.interleaved())).max() <= keyed, source
            seen = np.atleast_3d(Image.open(target))  # only the high bytes, unless it is plain grey
            shift = 8 * (seen.dtype == np.uint8)
            assert same(seen[..., : layer.channels], exact[..., : layer.channels] >> shift), source
            continue
        step = 255 // (layer.maximum or io.full_scale(layer.pixels.dtype))
        seen = np.asarray(Image.open(target).convert("RGBA")).astype(int)
        assert np.abs(seen[..., :3] - np.atleast_3d(layer.pixels.astype(int)) * step).max() <= keyed * step, (
            source
        )
        assert same(seen[..., 3], np.asarray(Image.open(source).convert("RGBA"))[..., 3]), source


def test_jpeg(samples):
    coding = ("adobe", "adobe_transform")
    for source, image, target in samples(".jpg"):
        assert pillow_info(target, *coding) == pillow_info(source, *coding), source
        before, after = Image.open(source), Image.open(target)
        assert after.mode == before.mode
        assert (
            np.max(list(after.quantization.values()), 0) <= np.min(list(before.quantization.values()), 0)
        ).all()
        seen = imagecodecs.jpeg8_decode(target.read_bytes())
        seen = 255 - seen if image.main_layer.cmyk else seen  # Adobe stores ink inverted
        # Luminance only: the scrambled rows' colours are too sharp for subsampled chroma.
        weights = {"L": [1], "RGB": [0.299, 0.587, 0.114], "CMYK": [0.25] * 4}[after.mode]
        assert np.abs((np.atleast_3d(seen).astype(int) - np.atleast_3d(image.pixels)) @ weights).mean() < 2, (
            source
        )


def test_webp(samples):
    for source, image, target in samples(".webp"):
        layer = image.main_layer
        assert pillow_info(target) == pillow_info(source), source
        last = len(layer.pixels) - 1 if image.metadata.timing else ...
        seen = imagecodecs.webp_decode(target.read_bytes(), index=0 if last is ... else last, hasalpha=True)
        assert layer.alpha is None or same(seen[..., 3], layer.alpha[last]), source
        error = (seen[..., :3].astype(int) - layer.pixels[last]) @ [0.299, 0.587, 0.114]
        assert np.abs(error).mean() <= (2 if image.lossy else 0), source
        assert io.read(target).metadata == image.metadata


def test_gif(samples):
    for source, image, target in samples(".gif"):
        layer = image.main_layer
        seen = imagecodecs.gif_decode(target.read_bytes())[..., :3].reshape(layer.pixels.shape)
        visible = np.ones(layer.plane_shape, bool) if layer.alpha is None else layer.alpha > 0
        # The scrambling copies the transparent entry's colour into a few opaque pixels, where it may not go.
        assert (seen == layer.pixels).all(-1)[visible].mean() >= (1 if layer.alpha is None else 0.9), source
        before, after = (
            [
                (frame.info.get("duration", 0), frame.convert("RGBA").getchannel("A").tobytes())
                for frame in frames
            ]
            for frames in map(ImageSequence.Iterator, map(Image.open, (source, target)))
        )
        assert before == after, source
        assert all(
            pillow_info(target).get(key) == pillow_info(source).get(key) for key in ("loop", "comment")
        )
        palette = Image.open(source).getpalette()
        assert Image.open(target).getpalette()[: len(palette)] == palette


def test_bmp(samples):
    for source, image, target in samples(".bmp"):
        seen = imagecodecs.bmp_decode(target.read_bytes())
        assert (np.atleast_3d(seen).astype(image.pixels.dtype) == np.atleast_3d(image.pixels)).all(), source
        assert Image.open(target).info["dpi"] == Image.open(source).info["dpi"]


def test_pnm(samples):
    for source, image, target in samples(".pbm", ".pgm", ".ppm", ".pfm"):
        assert target.read_bytes()[:2] == source.read_bytes()[:2]
        for path, pixels in ((source, io.read(source).pixels), (target, image.pixels)):
            seen = np.asarray(Image.open(path).convert("L") if pixels.dtype == bool else Image.open(path))
            if pixels.dtype == np.uint16 and pixels.ndim == 3:  # Pillow gives 8 bits
                assert same(np.frombuffer(path.read_bytes()[-pixels.nbytes :], ">u2"), pixels.ravel())
            else:
                assert same(seen.astype(pixels.dtype), pixels), source


def test_tiff(samples):
    layout = {258, 259, 262, 266, 273, 277, 279, 284, 317, 320, 324, 325, 339, 347, 280, 281, 530, 532}
    checked_by_libtiff = 0
    for source, image, target in samples(".tif", ".tiff"):
        for written, reread in zip(image.layers, io.read(target).layers, strict=True):
            assert written.pixels.dtype == reread.pixels.dtype
            assert same(written.interleaved(), reread.interleaved()), source
        with tifffile.TiffFile(source) as before, tifffile.TiffFile(target) as after:
            for old, new in zip(before.pages, after.pages, strict=True):
                old, new = old.aspage(), new.aspage()
                kept = [(tag.code, repr(tag.value)) for tag in old.tags if tag.code not in layout]
                now = [(tag.code, repr(tag.value).replace(target.name, source.name)) for tag in new.tags]
                assert [each for each in now if each[0] not in layout] == kept, source
                if old.photometric != tifffile.PHOTOMETRIC.PALETTE:
                    assert new.bitspersample == old.bitspersample
                assert new.compression == old.compression or image.lossy
                if new.photometric == tifffile.PHOTOMETRIC.SEPARATED:  # which the wrapper turns into RGB
                    assert same(np.asarray(Image.open(target)), image.pixels)
                elif new.bitspersample != 12:  # which the libtiff wrapper does not unpack
                    assert same(
                        imagecodecs.tiff_decode(target.read_bytes(), index=new.index), new.asarray()
                    ), source
                    checked_by_libtiff += 1
    assert checked_by_libtiff > 90


def test_fits(samples):
    ignored = ("CHECKSUM", "DATASUM", "EXTEND", "")
    for source, image, target in samples(".fits"):
        with fits.open(source) as before, fits.open(target) as after:
            layers = {layer.number: layer for layer in image.layers}
            for number, (old, new) in enumerate(zip(before, after, strict=True)):
                cards = [
                    [(card.keyword, card.value) for card in unit.header.cards if card.keyword not in ignored]
                    for unit in (old, new)
                ]
                assert type(new) is type(old)
                assert cards[0] == cards[1], source
                if number in layers and layers[number].nodata is None:
                    tolerance = 1e-6 if new.data.dtype != layers[number].pixels.dtype else 0
                    np.testing.assert_allclose(
                        new.data, layers[number].pixels, rtol=tolerance, err_msg=str(source)
                    )
        with (
            fits.open(target, disable_image_compression=True) as after,
            fits.open(source, disable_image_compression=True) as before,
        ):
            assert [unit.verify_checksum() for unit in after] == [
                unit.verify_checksum() for unit in before
            ], source
