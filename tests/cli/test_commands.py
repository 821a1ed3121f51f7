"""The commands as a user runs them, with the shipped networks."""

import inspect
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import unspeck
from unspeck.cli import main


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ramp = np.add.outer(np.arange(48), np.arange(64)).astype(np.uint8) + 70
    Image.fromarray(ramp).save("photo.png")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unspeck", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run


def test_add_noise_then_denoise_then_compare(run):
    assert run("add-noise", "photo.png", "--density", "0.2", "--values", "0,255", "--seed", "1").status == 0
    assert run("denoise", "photo.noisy.png") == Result(0, "photo.noisy.png -> photo.noisy.clean.png\n", "")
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
