"""Pictures that were converted, tinted, padded, inverted or resampled after they met their noise."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import unspeck

GREY = data.camera()[64:288, 160:384]
COLOUR = data.astronaut()[32:224, 128:320]


def as_colour(grey):
    return np.dstack([grey] * 3)


@pytest.mark.parametrize("noise", [{"sigma": 20}, {"density": 0.1}, {"sigma": 5, "hot": 0.002}])
@pytest.mark.parametrize("function", [unspeck.denoise, unspeck.remove_impulses, unspeck.detect_impulses])
def test_grey_that_is_stored_as_colour_gets_the_result_of_grey(noise, function):
    noisy = unspeck.add_noise(GREY, seed=0, **noise)
    noisy[:, 100] = 0
    stored, expected = function(as_colour(noisy)), as_colour(function(noisy))
    assert np.mean(stored != expected) < 0.002


def test_a_coloured_label_that_the_survey_misses_keeps_its_colour():
    noisy = as_colour(unspeck.add_noise(np.tile(GREY, (3, 3)), sigma=20, seed=0))
    noisy[36:54, 100:200] = (200, 40, 40)
    result = unspeck.denoise(noisy)
    np.testing.assert_allclose(result[40:50, 104:196].mean((0, 1)), (200, 40, 40), atol=2)
    assert np.ptp(result[60:], 2).max() == 0


def test_a_mask_on_one_of_three_equal_channels_changes_only_that_sample():
    noisy, mask = as_colour(np.tile(GREY, (3, 3))), np.zeros((672, 672, 3), bool)
    noisy[45, 45, 1], mask[45, 45, 1] = 255, True
    result = unspeck.remove_impulses(noisy, mask=mask)
    np.testing.assert_array_equal((result != noisy)[:100, :100], mask[:100, :100])
    assert abs(int(result[45, 45, 1]) - GREY[45, 45]) < 15


def test_grain_that_the_channels_share_goes_as_well_as_from_grey():
    grain = np.random.default_rng(0).normal(0, 20, COLOUR.shape[:2])[..., None]
    noisy = np.clip(np.rint(COLOUR + grain), 0, 255).astype(np.uint8)
    assert psnr(COLOUR, unspeck.denoise(noisy)) > 30.5


@pytest.mark.parametrize("noise", [{"density": 0.1}, {"density": 0.1, "values": (0, 255)}])
def test_wide_padding_does_not_hide_impulses(noise):
    clean = data.moon()[128:256, 128:384]
    result = unspeck.denoise(np.pad(unspeck.add_noise(clean, seed=0, **noise), ((80, 80), (0, 0))))
    assert psnr(clean[2:-2], result[82:-82]) > 40
    assert result[:76].max() == 0


def test_sharp_clusters_of_impulses_are_not_taken_for_a_cameras_blobs():
    clusters = (np.random.default_rng(0).random((96, 96)) < 0.02).repeat(2, 0).repeat(2, 1)
    assert psnr(COLOUR, unspeck.denoise(np.where(clusters[..., None], np.uint8(255), COLOUR))) > 35


@pytest.mark.parametrize("margin", [30, 60, 90])
def test_a_white_mount_does_not_make_a_grainy_picture_a_clean_graphic(margin):
    clean = data.camera()[::2, ::2]
    result = unspeck.denoise(np.pad(unspeck.add_noise(clean, sigma=15, seed=0), margin, constant_values=255))
    assert psnr(clean, result[margin:-margin, margin:-margin]) > 30


def test_a_negative_of_shot_noise_is_cleaned_as_well_as_its_positive():
    clean = GREY.astype(np.float32)
    noisy = unspeck.add_noise(clean, gain=4, sigma=3, seed=0)
    report = unspeck.estimate_noise(255 - noisy)
    assert report.gain == pytest.approx(-4, rel=0.25)
    assert "stronger in the dark" in str(report)
    positive, negative = unspeck.denoise(noisy), 255 - unspeck.denoise(255 - noisy)
    assert psnr(clean, negative, data_range=255) > psnr(clean, positive, data_range=255) - 0.15


def test_grain_goes_from_shadows_that_a_tone_curve_lifted():
    def lifted(picture):
        return np.rint(255 * np.sqrt(picture / 255)).astype(np.uint8)

    assert psnr(lifted(GREY), unspeck.denoise(lifted(unspeck.add_noise(GREY, sigma=8, seed=0)))) > 32


def flat_fielded(clean):
    """Its grain is three times as strong in the corners as in the middle."""
    rows, columns = np.ogrid[-1 : 1 : len(clean) * 1j, -1 : 1 : clean.shape[1] * 1j]
    grain = np.random.default_rng(0).normal(0, 6, clean.shape) * (1 + rows**2 + columns**2)
    return (clean + grain).astype(np.float32)


def test_grain_goes_from_the_corners_after_a_flat_field():
    clean = data.cell()[100:420, 100:420]
    noisy = flat_fielded(clean)
    errors = unspeck.denoise(noisy) - clean
    assert errors[:48, :48].std() < 3
    assert not unspeck.detect_impulses(noisy).any()


@pytest.mark.parametrize("sigma", [6, 10, 15])
def test_grass_is_not_taken_for_stronger_grain(sigma):
    clean = data.camera()[::2, ::2]
    noisy = unspeck.add_noise(clean, sigma=sigma, seed=0)
    assert psnr(clean, unspeck.denoise(noisy)) > psnr(clean, unspeck.denoise(noisy, sigma=sigma)) - 0.2


def test_smeared_texture_stays_exact_between_impulses():
    textured = unspeck.add_noise(GREY, sigma=7, correlation=0.5, seed=0)
    noisy = unspeck.add_noise(textured, density=0.1, values=(0, 255), seed=1)
    assert np.mean((unspeck.denoise(noisy) == noisy)[noisy == textured]) > 0.99


def test_tiles_do_not_show_in_uneven_grain():
    noisy = flat_fielded(data.cell()[100:420, 100:420])
    np.testing.assert_allclose(
        unspeck.denoise(noisy, threads=3), unspeck.denoise(noisy, threads=1), atol=0.03
    )


@pytest.mark.parametrize(
    "resample",
    [
        lambda picture: Image.fromarray(picture).resize((448, 448), Image.Resampling.NEAREST),
        lambda picture: Image.fromarray(picture).resize((400, 400), Image.Resampling.BICUBIC),
        lambda picture: Image.fromarray(picture).rotate(7, Image.Resampling.BILINEAR),
    ],
    ids=["doubled", "enlarged", "turned"],
)
def test_grain_goes_after_resampling(resample):
    clean, noisy = (np.asarray(resample(each)) for each in (GREY, unspeck.add_noise(GREY, sigma=20, seed=0)))
    assert psnr(clean, unspeck.denoise(noisy)) > psnr(clean, noisy) + 4


def test_the_sparse_method_takes_equal_channels_as_grey():
    noisy = unspeck.add_noise(GREY, sigma=20, seed=0)
    stored, grey = (unspeck.denoise(each, method="sparse", sigma=20) for each in (as_colour(noisy), noisy))
    np.testing.assert_array_equal(stored, as_colour(grey))


def test_grain_goes_that_a_slow_detector_drew_out_along_its_lines():
    grain = ndimage.uniform_filter1d(np.random.default_rng(0).normal(0, 40, GREY.shape), 3)
    noisy = (GREY + grain).astype(np.float32)
    assert psnr(GREY, unspeck.denoise(noisy), data_range=255) > psnr(GREY, noisy, data_range=255) + 4
