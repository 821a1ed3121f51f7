"""The options of the public functions, and what they say of bad input."""

import subprocess
import sys

import numpy as np
import pytest
from skimage import data

import unspeck
from unspeck import UnspeckError

CLEAN = data.camera()[64:192, 192:320] // 2 + 60
GRAINY = unspeck.add_noise(CLEAN, sigma=12, seed=0)
SPECKLED = unspeck.add_noise(CLEAN, density=0.1, values=(16, 239), seed=0)


def error(result):
    return float(np.sqrt(np.mean((result.astype(float) - CLEAN) ** 2)))


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros(9), {}, "two axes"),
        (np.zeros((4, 4), complex), {}, "complex"),
        ("photo.png", {}, "array of numbers"),
        ([[1, 2], [3]], {}, "rectangular"),
        (CLEAN, {"mask": np.zeros((3, 3))}, r"mask has shape \(3, 3\)"),
        (CLEAN, {"protect": np.zeros(128)}, "protect has shape"),
        (CLEAN, {"sigma": -1}, "sigma must be"),
        (CLEAN, {"sigma": float("nan")}, "sigma must be"),
        (CLEAN, {"strength": "high"}, "strength must be"),
        (CLEAN, {"polarity": "hot"}, "polarity must be"),
        (CLEAN, {"method": "median"}, "method must be one of 'auto'"),
        (CLEAN, {"channel_axis": 2}, "channel_axis=2"),
        (CLEAN, {"bayer": "RGB"}, "bayer must be"),
        (CLEAN, {"dtype": complex}, "dtype must be"),
        (CLEAN, {"model": "absent.onnx"}, "absent.onnx cannot be read"),
    ],
)
def test_bad_input_gets_one_sentence_with_its_cause(image, options, cause):
    with pytest.raises(UnspeckError, match=cause) as caught:
        unspeck.denoise(image, **options)
    assert "\n" not in str(caught.value)


def test_remove_impulses_changes_only_what_detect_impulses_marks():
    image = unspeck.add_noise(GRAINY, density=0.05, values=(0, 255), seed=1)
    marked, result = unspeck.detect_impulses(image), unspeck.remove_impulses(image)
    np.testing.assert_array_equal(result[~marked], image[~marked])
    assert np.mean(marked != (image != GRAINY)) < 0.002
    assert np.mean(result[marked] != image[marked]) > 0.99


@pytest.mark.parametrize(("polarity", "gone", "kept"), [("bright", 239, 16), ("dark", 16, 239)])
def test_polarity_spares_the_other_kind(polarity, gone, kept):
    result = unspeck.remove_impulses(SPECKLED, polarity=polarity)
    np.testing.assert_array_equal(result == kept, np.equal(SPECKLED, kept))
    assert not (result == gone).any()
    np.testing.assert_array_equal(unspeck.detect_impulses(SPECKLED, polarity=polarity), result != SPECKLED)


def test_strength_scales_grain_removal():
    removed = [np.std(unspeck.denoise(GRAINY, strength=s) - GRAINY.astype(float)) for s in (0, 0.5, 1, 2)]
    assert removed[0] == 0
    assert removed[1] == pytest.approx(removed[2] / 2, rel=0.05)
    assert removed[3] > removed[2]


def test_strength_zero_still_removes_impulses():
    np.testing.assert_array_equal(unspeck.denoise(SPECKLED, strength=0), unspeck.remove_impulses(SPECKLED))


def test_sigma_is_in_the_units_of_the_image():
    right, low = (unspeck.denoise(GRAINY * 100.0, sigma=sigma) / 100 for sigma in (1200, 12))
    assert error(right) < 6
    assert error(low) > 11


def test_masked_pixels_are_filled_unless_protected():
    mask, protect = np.zeros((2, *CLEAN.shape), bool)
    mask[5:8, 100:103] = mask[10, 120] = protect[10, 120] = True
    result = unspeck.remove_impulses(np.where(mask, np.nan, CLEAN), mask=mask, protect=protect)
    assert np.abs(result - CLEAN)[mask & ~protect].max() < 5
    assert np.isnan(result[10, 120])


def test_float_output_keeps_fractions_of_a_count():
    precise = unspeck.denoise(GRAINY, dtype=np.float32)
    assert np.mean(precise % 1 != 0) > 0.99
    assert np.abs(precise - unspeck.denoise(GRAINY)).max() < 1


def test_denoising_needs_no_pytorch_and_turns_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = """
import os, sys, numpy, unspeck
unspeck.denoise(numpy.random.default_rng(0).normal(size=(40, 40)))
print("onnxruntime" in sys.modules, "torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "True",
        "False",
        "1",
    ]
