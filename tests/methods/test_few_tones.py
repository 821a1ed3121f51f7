"""Dithers, posterised pictures and drawings under the default method."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import unspeck


def diffused(picture, levels):
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.linspace(0, 255, levels).repeat(3).astype(np.uint8).tobytes())
    return np.asarray(Image.fromarray(picture).convert("RGB").quantize(palette=palette).convert("L"))


def ordered(picture, levels):
    order = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
    rows, columns = np.indices(picture.shape) % 4
    ranks = np.floor(picture / 255 * (levels - 1) + (order[rows, columns] + 0.5) / 16)
    return (ranks * 255 / (levels - 1)).astype(np.uint8)


@pytest.mark.parametrize("name", ["camera", "brick", "text"])
@pytest.mark.parametrize("dither", [diffused, ordered])
@pytest.mark.parametrize("levels", [3, 4])
def test_a_picture_dithered_to_a_few_greys_is_unchanged(name, dither, levels):
    picture = dither(getattr(data, name)(), levels)
    np.testing.assert_array_equal(unspeck.denoise(picture), picture)


@pytest.mark.parametrize(("name", "levels"), [("coins", 3), ("camera", 3), ("text", 4), ("brick", 8)])
def test_a_posterised_picture_is_unchanged(name, levels):
    step = 255 / (levels - 1)
    picture = (np.rint(getattr(data, name)() / step) * step).astype(np.uint8)
    np.testing.assert_array_equal(unspeck.denoise(picture), picture)


def test_the_sparse_method_leaves_a_dither_too():
    picture = diffused(data.camera(), 4)
    np.testing.assert_array_equal(unspeck.denoise(picture, method="sparse"), picture)


def disc(outside, inside):
    rows, columns = np.ogrid[:256, :256]
    return np.where(np.hypot(rows - 100, columns - 120) > 60, outside, inside).astype(np.uint8)


@pytest.mark.parametrize("tones", [(0, 255), (255, 0)])
@pytest.mark.parametrize("density", [0.05, 0.15])
def test_impulses_that_show_on_only_one_tone_go(tones, density):
    clean = disc(*tones)
    noisy = unspeck.add_noise(clean, density=density, values=tones[:1], seed=0)
    assert np.sum(unspeck.denoise(noisy) != clean) < 0.15 * np.sum(noisy != clean)


@pytest.mark.parametrize("tones", [(50, 200), (64, 128), (200, 30), (128, 128)])
@pytest.mark.parametrize("density", [0.002, 0.05, 0.3])
def test_both_salt_and_pepper_leave_a_drawing_of_one_or_two_greys(tones, density):
    clean = disc(*tones)
    noisy = unspeck.add_noise(clean, density=density, values=(0, 255), seed=0)
    wrong = np.abs(unspeck.denoise(noisy) - clean.astype(int)) > 20
    assert wrong.sum() < 0.03 * np.sum(noisy != clean)


def test_the_tones_of_a_dotted_drawing_are_not_values_that_impulses_favour():
    clean = np.where(data.camera() > 127, 200, 50).astype(np.uint8)
    noisy = unspeck.add_noise(clean, density=0.3, values=(0, 255), seed=0)
    assert unspeck.estimate_noise(noisy).impulse_values == (0, 255)
