import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from unspeck import UnspeckError, io

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def picture():
    ramp = np.add.outer(np.arange(24) * 3, np.arange(40) * 4).astype(np.uint8)
    return Image.fromarray(np.dstack([ramp, ramp, ramp // 2 + 60]))


@pytest.fixture
def photo(tmp_path, picture):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Maker"
    exif[0x8769] = {0x8827: 3200, 0x9003: "2020:01:02 03:04:05"}
    exif[0x8825] = {1: "N", 2: (1.0, 2.0, 3.0)}
    path = tmp_path / "photo.jpg"
    picture.save(path, quality=98, icc_profile=PROFILE, exif=exif, xmp=b"<x/>", dpi=(300, 150), comment="hi")
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_colour_profile_orientation_and_camera_data_are_kept(photo, rewrite, suffix):
    _, target, notes = rewrite(photo, f"a{suffix}")
    written = Image.open(target)
    exif = written.getexif()
    assert written.info["icc_profile"] == PROFILE
    assert written.info["xmp"] == b"<x/>"
    assert (exif[0x0112], exif[0x010F], exif.get_ifd(0x8769)[0x8827]) == (6, "Maker", 3200)
    assert exif.get_ifd(0x8825)[2] == (1, 2, 3)
    assert ImageOps.exif_transpose(written).size == (24, 40)
    assert suffix == ".webp" or written.info["dpi"] == pytest.approx((300, 150), abs=0.02)
    lost = {".jpg": None, ".webp": "DPI, JPEG comment"}.get(suffix, "JPEG comment")
    assert notes == ((f"Not carried over: {lost}.",) if lost else ())


def test_camera_data_survives_a_round_through_tiff(photo, rewrite):
    _, target, _ = rewrite(rewrite(photo, "a.tif")[1], "b.jpg")
    exif = Image.open(target).getexif()
    assert (exif[0x0112], exif.get_ifd(0x8769)[0x8827], exif.get_ifd(0x8825)[1]) == (6, 3200, "N")


def test_quality_is_not_lowered(photo, rewrite):
    _, target, _ = rewrite(photo)
    finest = Image.open(photo).quantization[0]
    assert all((np.array(table) <= finest).all() for table in Image.open(target).quantization.values())


def test_appended_pictures_can_still_be_found(tmp_path, picture, rewrite):
    picture.save(
        tmp_path / "a.jpg", "MPO", save_all=True, append_images=[picture.resize((20, 12))], quality=50
    )
    _, target, _ = rewrite(tmp_path / "a.jpg")
    before, after = Image.open(tmp_path / "a.jpg"), Image.open(target)
    before.seek(1)
    after.seek(1)
    assert after.tobytes() == before.tobytes()


def test_an_appended_video_is_kept(photo, rewrite):
    photo.write_bytes(photo.read_bytes() + b"ftypmp42\xff\xd9 frames")
    assert rewrite(photo)[1].read_bytes().endswith(b"\xff\xd9ftypmp42\xff\xd9 frames")


def test_cmyk_needs_tiff_to_be_written_exactly(tmp_path, picture, photo):
    picture.convert("CMYK").save(tmp_path / "a.jpg")
    assert (io.exact_suffix(tmp_path / "a.jpg"), io.exact_suffix(photo)) == (".tif", ".png")
    with pytest.raises(UnspeckError, match="PNG cannot hold CMYK"):
        io.write(io.read(tmp_path / "a.jpg"), tmp_path / "a.png")


def test_a_jpeg_coded_as_rgb_keeps_its_colours(tmp_path, picture, rewrite):
    picture.save(tmp_path / "a.jpg", keep_rgb=True, quality=98)
    image, target, _ = rewrite(tmp_path / "a.jpg")
    assert np.abs(np.asarray(Image.open(target)) - image.pixels.astype(int)).mean() < 3
