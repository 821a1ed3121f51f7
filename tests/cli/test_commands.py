"""The commands as a user runs them, with the shipped networks."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

import unspeck


def test_add_noise_then_denoise_then_compare(run):
    assert run("add-noise", "photo.png", "--density", "0.2", "--values", "0,255", "--seed", "1").status == 0
    assert run("denoise", "photo.noisy.png") == (0, "photo.noisy.png -> photo.noisy.clean.png\n", "")
    noisy = np.asarray(Image.open("photo.noisy.png"))
    clean = np.asarray(Image.open("photo.png"))
    assert np.array_equal(noisy, unspeck.add_noise(clean, density=0.2, values=(0, 255), seed=1))
    assert np.array_equal(Image.open("photo.noisy.clean.png"), unspeck.denoise(noisy))
    psnr = 10 * np.log10(255**2 / np.mean((noisy - clean.astype(float)) ** 2))
    assert run("compare", "photo.png", "photo.noisy.png").out.startswith(f"PSNR {psnr:.2f} dB\nSSIM 0.")
    assert json.loads(run("compare", "photo.png", "photo.png", "--json").out)["psnr"] is None


def test_impulses_only_writes_a_jpeg_as_png_with_the_other_pixels_exact(run):
    Image.open("photo.png").save("shot.JPG")
    marks = np.eye(48, 64, dtype=bool)
    Image.fromarray(~marks).save("keep.png")
    assert run("denoise", "shot.JPG", "--impulses-only", "--protect", "keep.png").status == 0
    written = Image.open("shot.clean.png")
    assert written.format == "PNG"
    assert np.array_equal(np.asarray(written)[~marks], np.asarray(Image.open("shot.JPG"))[~marks])


def test_a_truncated_file_is_named_and_the_rest_are_done(run):
    whole = Path("photo.png").read_bytes()
    Path("bad.png").write_bytes(whole[:-30])
    Path("雨 1.PNG").write_bytes(whole)
    result = run("denoise", ".", "-o", "out", "--json")
    assert (result.status, result.err) == (1, "unspeck: Cannot read bad.png: the file is truncated.\n")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [(line["input"], line["status"]) for line in lines] == [
        ("bad.png", "failed"),
        ("photo.png", "written"),
        ("雨 1.PNG", "written"),
    ]
    assert sorted(path.name for path in Path("out").iterdir()) == ["photo.png", "雨 1.PNG"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("denoise missing.png", "missing.png: no such file"),
        ("denoise photo.png other.png --sigma -1", "sigma must be"),
        ("denoise photo.png other.png --method magic", "magic"),
        ("denoise photo.png other.png --model photo.png", "photo.png"),
        ("denoise photo.png other.png --mask missing.png", "missing.png"),
        ("denoise photo.png --dtype text", "dtype must be"),
        ("denoise photo.png --channel-axis x", "--channel-axis takes"),
        ("denoise photo.png --impulses-only --sigma 2", "--impulses-only"),
        ("denoise photo.png -o photo.png --overwrite", "never replaced"),
        ("denoise photo.png --overwrite --skip-existing", "not both"),
        ("denoise photo.png --save-mask photo.png --overwrite", "never replaced"),
        ("denoise photo.png --save-mask --json", "needs a file or folder"),
        ("denoise photo.png --save-mask mask.jpg", "A mask is saved as"),
        ("denoise photo.png --save-mask a.png -o a.png", "would both be written"),
        ("denoise photo.png --save-mask mask.png --method sparse", "finds no impulses"),
        ("denoise photo.png --report other.png", "ends in .html"),
        ("denoise photo.png --report photo.png/a.html", "photo.png is a file"),
        ("denoise photo.png -o photo.png/a.png", "photo.png is a file"),
        pytest.param(f"denoise {'x' * 300}.png", "Cannot read xxx", id="long input"),
        pytest.param(f"denoise photo.png -o {'x' * 300}.png", "Cannot write xxx", id="long output"),
        ("denoise missing.png --report r.html", "missing.png: no such file"),
        ("inspect missing.png", "missing.png: no such file"),
        ("inspect photo.png other.png --model photo.png", "photo.png"),
        ("add-noise photo.png", "Say which noise"),
        ("add-noise photo.png other.png --density 20", "density must be"),
        ("add-noise photo.png --density 0.1 --values a", "--values takes"),
        ("compare photo.png missing.png", "missing.png: no such file"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(run, arguments, cause):
    before = Path("photo.png").read_bytes()
    result = run(*arguments.split())
    assert result.status != 0
    assert cause in result.err
    assert result.err.count("\n") == 1
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"photo.png": before}


@pytest.mark.parametrize("command", ["denoise", "inspect", "add-noise --sigma 1", "compare photo.png"])
@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.ones(5), "(5,)"), (np.ones((0, 5)), "(0, 5)"), (np.ones((5, 5), complex), "complex")],
)
def test_an_array_that_is_no_image_gets_one_sentence(run, command, array, cause):
    np.save("a.npy", array)
    status, _, err = run(*command.split(), "a.npy")
    assert (status != 0, cause in err, err.count("\n")) == (True, True, 1)


@pytest.fixture
def specks(run):
    """Bright specks on one diagonal and dark ones on another; returns the noisy pixels."""
    pixels = np.array(Image.open("photo.png"))
    pixels = unspeck.add_noise(pixels, sigma=2, seed=0)
    steps = np.arange(4, 44, 4)
    pixels[steps, steps], pixels[steps, steps + 14] = 255, 0
    Image.fromarray(pixels).save("specks.png")
    return pixels


@pytest.mark.parametrize(("polarity", "gone", "kept"), [("bright", 255, 0), ("dark", 0, 255)])
def test_polarity_spares_the_other_side(run, specks, polarity, gone, kept):
    run("denoise", "specks.png", "--impulses-only", "--polarity", polarity)
    cleaned = np.asarray(Image.open("specks.clean.png"))
    assert ((cleaned == gone).sum(), (cleaned == kept).sum()) == (0, 10)


def test_a_mask_is_filled_and_protection_wins(run, specks):
    specks[20:26, 44:50] = 90
    Image.fromarray(specks).save("specks.png")
    bad, keep = np.zeros((2, *specks.shape), bool)
    bad[20:26, 44:50] = keep[20, 44] = keep[4, 4] = True
    Image.fromarray(bad).save("bad.png")
    Image.fromarray(keep).save("keep.png")
    run("denoise", "specks.png", "--mask", "bad.png", "--protect", "keep.png")
    cleaned = np.asarray(Image.open("specks.clean.png"))
    assert cleaned[keep].tolist() == [255, 90]
    assert cleaned[bad & ~keep].min() > 110


def test_a_fits_mosaic_keeps_its_colour_sites(run):
    sites = np.tile([[3000, 1000], [1000, 200]], (32, 32))
    mosaic = unspeck.add_noise(sites.astype(np.uint16), sigma=10, seed=0)
    mosaic[20, 21] = 9000
    fits.writeto("light.fit", mosaic, fits.Header({"BAYERPAT": "RGGB"}))
    assert run("denoise", "light.fit").status == 0
    assert np.abs(fits.getdata("light.clean.fit") - sites).max() < 100


def test_a_saved_mask_holds_what_was_replaced_and_can_be_given_back(run, specks):
    record = json.loads(run("denoise", "specks.png", "--save-mask", "mask.png", "--json").out)
    saved = np.asarray(Image.open(record["mask"]))
    assert np.array_equal(saved, unspeck.detect_impulses(specks) * 255)
    assert saved[4, 4] == saved[4, 18] == 255
    run("denoise", "specks.png", "--impulses-only", "--protect", "mask.png", "-o", "same.png")
    assert Path("same.png").read_bytes() == Path("specks.png").read_bytes()


def test_a_batch_saves_a_mask_for_each_file_and_resumes_without_taking_them_for_inputs(run):
    Image.open("photo.png").convert("CMYK").save("photo.jpg")
    np.save("stack.npy", np.zeros((2, 5, 6)))
    arguments = ("denoise", ".", "-r", "--save-mask", "masks", "--skip-existing")
    assert run(*arguments).out.endswith("3 written, 0 skipped, 0 failed\n")
    names = ["photo.jpg.mask.png", "photo.png.mask.png", "stack.npy.mask.npy"]
    assert sorted(path.name for path in Path("masks").iterdir()) == names
    Path("masks", names[0]).unlink()
    Path("photo.clean.jpg").write_bytes(b"earlier")
    assert run(*arguments).out.endswith("1 written, 2 skipped, 0 failed\n")
    assert (Path("masks", names[0]).exists(), Path("photo.clean.jpg").read_bytes()) == (True, b"earlier")


def test_a_report_lists_failures_too_and_is_replaced_only_when_asked(run, specks):
    arguments = ("denoise", "photo.png", "specks.png", "missing.png", "--report", "r.html")
    assert run(*arguments).status == 1
    page = Path("r.html").read_text("utf-8")
    assert page.index(">specks.png<") < page.index(">photo.png<") < page.index("Cannot read missing.png")
    assert "r.html already exists" in run(*arguments, "-o", "other").err
    assert not Path("other").exists()
    assert run(*arguments[:2], *arguments[-2:], "--overwrite").status == 0
    assert "specks.png" not in Path("r.html").read_text("utf-8")


def test_a_method_that_finds_no_impulses_still_gets_a_report(run):
    assert run("denoise", "photo.png", "--method", "sparse", "--sigma", "3", "--report", "r.html").status == 0
    assert "flagged and replaced" not in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("terminal", [False, True])
def test_a_file_name_is_shown_and_never_obeyed(run, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    result = run("denoise", "[red]:smile:\x1b]0;x\a.png")
    assert r"[red]:smile:\x1b]0;x\x07.png" in result.err
    assert ("left" in result.err) == terminal


@pytest.mark.parametrize(("command", "function"), [("denoise", "denoise"), ("add-noise", "add_noise")])
def test_every_option_has_a_flag(run, command, function):
    options = set(inspect.signature(getattr(unspeck, function)).parameters) - {"image", "progress"}
    text = run(command, "--help").out
    assert [option for option in options if f"--{option.replace('_', '-')} " not in text] == []


def test_help_loads_no_heavy_library():
    script = "import sys; from unspeck.cli import app\ntry: app(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "add-noise" in loaded
    assert not {"numpy", "rich", "PIL", "torch"} & set(loaded.split())
