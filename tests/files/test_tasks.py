"""What reaches the array functions from a file, and what reaches the file from them."""

import warnings

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

import unspeck
from unspeck.files import AddNoise, Clean, Selection, plan_jobs, run_job


@pytest.fixture
def calls(monkeypatch):
    """Stand in for the denoiser with one that adds 1 everywhere, so that every effect shows."""
    calls = []

    def recording(name):
        def function(image, **options):
            calls.append({"function": name, "image": image, **options})
            return (np.ma.getdata(image) + 1).astype(options["dtype"] or image.dtype)

        return function

    for name in ("denoise", "remove_impulses"):
        monkeypatch.setattr(unspeck, name, recording(name), raising=False)
    return calls


def run(source, task, name=None):
    (job,) = plan_jobs([source], str(source.parent / "out" / (name or source.name)), overwrite=True)
    return run_job(job, task)


@pytest.fixture
def exposure(tmp_path):
    planes = [
        fits.ImageHDU(np.full((6, 7), 5, np.float32), name=name) for name in ("SCI", "VAR", "DQ", "SCI")
    ]
    planes[0].header["CRVAL1"] = 12.5
    fits.HDUList([fits.PrimaryHDU(), *planes]).writeto(tmp_path / "a.fits")
    return tmp_path / "a.fits"


def first_values(path):
    with fits.open(path) as units:
        return [unit.data[0, 0] for unit in units[1:]]


def test_with_variance_planes_only_impulses_go_and_only_from_the_images(exposure, calls):
    outcome = run(exposure, Clean())
    assert [call["function"] for call in calls] == ["remove_impulses"] * 2
    assert first_values(outcome.target) == [6, 5, 5, 6]
    header = fits.getheader(outcome.target, 1)
    assert (header["CRVAL1"], list(header["HISTORY"])) == (12.5, ["unspeck removed impulses (method auto)"])
    assert "--with-grain" in outcome.notes[0]


@pytest.mark.parametrize("asking", [{"impulses_only": False}, {"sigma": 3}, {"strength": 1}])
def test_grain_goes_from_such_a_file_on_request(exposure, calls, asking):
    assert run(exposure, Clean(**asking)).notes == ()
    assert calls[0]["function"] == "denoise"


@pytest.mark.parametrize(("datasets", "expected"), [(("var",), [5, 6, 5, 5]), (("4", "DQ"), [5, 5, 6, 6])])
def test_datasets_are_picked_by_name_or_number(exposure, calls, datasets, expected):
    assert first_values(run(exposure, Clean(selection=Selection(datasets))).target) == expected


def test_an_unknown_dataset_gets_the_list(exposure, calls):
    assert "are 1 SCI, 2 VAR, 3 DQ, 4 SCI" in run(exposure, Clean(selection=Selection(("x",)))).error


def test_one_dataset_can_be_converted_where_all_cannot(exposure, calls):
    assert "4 separate images" in run(exposure, Clean(), "a.npy").error
    assert np.load(run(exposure, Clean(selection=Selection(("1",))), "a.npy").target).shape == (6, 7)


def test_a_bayer_pattern_comes_from_the_header_unless_given(tmp_path, calls):
    fits.writeto(tmp_path / "a.fits", np.zeros((4, 4)), fits.Header({"BAYERPAT": "RGGB"}))
    run(tmp_path / "a.fits", Clean())
    run(tmp_path / "a.fits", Clean(bayer="BGGR"))
    assert [call["bayer"] for call in calls] == ["RGGB", "BGGR"]


def test_nodata_is_no_signal_and_no_pixel_joins_it(tmp_path, calls):
    geo = [(42113, "s", 0, "9", True), (33550, "d", 3, (30.0, 30.0, 0.0), True)]
    tifffile.imwrite(tmp_path / "a.tif", np.int16([[9, 8, 1]]), extratags=geo)
    with tifffile.TiffFile(run(tmp_path / "a.tif", Clean()).target) as file:
        assert file.asarray().tolist() == [[9, 8, 2]]
        assert (file.pages.first.nodata, file.pages.first.tags[33550].value) == (9, (30, 30, 0))
    assert calls[0]["image"].mask.tolist() == [[True, False, False]]


def test_alpha_is_split_off_and_hidden_colour_is_no_signal(tmp_path, calls):
    Image.fromarray(np.uint8([[[1, 2, 3, 0], [4, 5, 6, 77]]])).save(tmp_path / "a.png")
    assert np.asarray(Image.open(run(tmp_path / "a.png", Clean()).target)).tolist() == [
        [[1, 2, 3, 0], [5, 6, 7, 77]]
    ]
    assert calls[0]["image"].mask.tolist() == [[[True] * 3, [False] * 3]]


def test_grey_saved_as_rgb_is_cleaned_as_grey(tmp_path, calls):
    Image.new("RGB", (5, 4), (9, 9, 9)).save(tmp_path / "a.png")
    assert Image.open(run(tmp_path / "a.png", Clean()).target).getpixel((0, 0)) == (10, 10, 10)
    assert calls[0]["image"].shape == (4, 5)


def test_the_channel_axis_is_taken_only_where_the_file_does_not_say(tmp_path, calls):
    pixels = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)
    np.save(tmp_path / "a.npy", pixels)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    task = Clean(selection=Selection(channel_axis=0))
    converted = run(tmp_path / "a.npy", task, "a.png").target
    run(tmp_path / "a.tif", task)
    assert [call["channel_axis"] for call in calls] == [0, None]
    assert np.array_equal(Image.open(converted), np.moveaxis(pixels + 1, 0, -1))


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "P"])
def test_a_mask_means_the_same_however_it_was_saved(tmp_path, calls, mode):
    marks = np.eye(4, 5, dtype=bool)
    Image.fromarray(marks).convert(mode).save(tmp_path / "mask.png")
    np.save(tmp_path / "a.npy", np.zeros((2, 4, 5), np.uint8))
    run(tmp_path / "a.npy", Clean(mask=tmp_path / "mask.png", protect=tmp_path / "mask.png"))
    assert np.array_equal(calls[0]["mask"], [marks, marks])
    assert np.array_equal(calls[0]["protect"], [marks, marks])


def test_a_mask_of_another_size_is_named(tmp_path, calls):
    np.save(tmp_path / "a.npy", np.zeros((4, 5)))
    np.save(tmp_path / "m.npy", np.zeros((5, 4)))
    assert (
        "m.npy has shape (5, 4), but the image has (4, 5)"
        in run(tmp_path / "a.npy", Clean(mask=tmp_path / "m.npy")).error
    )


def test_another_dtype_keeps_opaque_pixels_opaque(tmp_path, calls):
    Image.new("LA", (2, 2), (40, 255)).save(tmp_path / "a.png")
    assert "float32" in run(tmp_path / "a.png", Clean(dtype="float32")).error
    assert tifffile.imread(run(tmp_path / "a.png", Clean(dtype="float32"), "a.tif").target)[
        0, 0
    ].tolist() == [41, 1]


def test_extensions_get_different_noise_from_one_seed(exposure):
    first = run(exposure, AddNoise(sigma=1, seed=4)).target.read_bytes()
    outcome = run(exposure, AddNoise(sigma=1, seed=4))
    assert outcome.target.read_bytes() == first
    assert len(set(first_values(outcome.target))) == 3


def test_a_method_s_warning_is_a_note_on_every_file(tmp_path, monkeypatch):
    def warning(image, **options):
        warnings.warn_explicit("Look out.", UserWarning, "method.py", 1, "unspeck.methods.x", registry)
        return image

    registry = {}
    monkeypatch.setattr(unspeck, "denoise", warning, raising=False)
    np.save(tmp_path / "a.npy", np.zeros((4, 5)))
    assert [run(tmp_path / "a.npy", Clean()).notes for _ in range(2)] == [("Look out.",)] * 2
