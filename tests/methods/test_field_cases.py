"""Faults that users of other tools have met, which the default method must not have."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

import unspeck

PHOTO = data.camera()[64:256, 160:352]


def psnr(result, reference):
    return 10 * np.log10(255**2 / max(np.mean((result.astype(float) - reference) ** 2), 1e-9))


def sensor(scene, seed=0):
    return unspeck.add_noise(np.asarray(scene, np.float32), gain=1, sigma=5, seed=seed)


def flat(shape=(128, 128)):
    return np.random.default_rng(0).normal(5000, 40, shape).astype(np.uint16)


def page(size, mode="L"):
    image = Image.new(mode, (420, 300), "white")
    draw = ImageDraw.Draw(image)
    for top in range(20, 280, 2 * size):
        draw.text(
            (20, top),
            f"Item {top}: i.e. . . . . . . . 3.14, 0.5; 2.71",
            "black",
            ImageFont.load_default(size),
        )
    return np.asarray(image)


@pytest.mark.parametrize("fwhm", [2, 3, 4])
def test_tracks_go_and_stars_keep_their_flux(fwhm):
    rng = np.random.default_rng(fwhm)
    centres = np.mgrid[16:192:32, 16:192:32].reshape(2, -1).T + rng.uniform(0, 1, (36, 2))
    rows, columns = np.mgrid[:192, :192]
    distances = np.stack([np.hypot(rows - row, columns - column) for row, column in centres])
    peaks = np.geomspace(100, 10_000, 36)[:, None, None]
    unhit = sensor(200 + (peaks * np.exp(-0.5 * (distances * 2.355 / fwhm) ** 2)).sum(0))
    hit = unhit.copy()
    hit[32, 20:45] += rng.uniform(500, 3000, 25)
    hit[np.arange(60, 70), np.arange(92, 102)] += rng.uniform(500, 3000, 10)
    result = unspeck.remove_impulses(hit)
    assert np.abs(result - unhit)[hit != unhit].max() < 100
    fluxes = [((distances <= 1.5 * fwhm) * (each - 200)).sum((1, 2)) for each in (result, unhit)]
    np.testing.assert_allclose(*fluxes, rtol=0.01)


def test_hits_go_and_spectral_lines_stay():
    offsets = np.arange(160) - np.array([[30], [70.5], [120.2]])
    spectrum = 100 + np.array([800, 4000, 20_000]) @ np.exp(-0.5 * (offsets * 2.355 / 2) ** 2)
    unhit = sensor(np.tile(spectrum, (128, 1)))
    hit = unhit.copy()
    hit[[10, 50, 90], [50, 95, 140]] += 3000
    result = unspeck.remove_impulses(hit)
    assert np.abs(result - unhit)[hit != unhit].max() < 60
    np.testing.assert_array_equal(result[:, spectrum > 200], unhit[:, spectrum > 200])


def test_dark_polarity_makes_no_pixel_darker():
    image = flat()
    image[::16, ::16], image[8::16, 8::16] = 30_000, 0
    result = unspeck.remove_impulses(image, polarity="dark")
    assert (result >= image).all()
    assert result.min() > 4500


def test_a_chart_of_saturated_colours_is_unchanged():
    colours = 255 * np.random.default_rng(0).integers(2, size=(8, 8, 3), dtype=np.uint8)
    chart = colours.repeat(20, 0).repeat(20, 1)
    chart[::40], chart[:, 7::30] = 0, (255, 0, 0)
    np.testing.assert_array_equal(unspeck.denoise(chart), chart)


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_a_screenshot_with_thin_text_is_unchanged(mode):
    np.testing.assert_array_equal(unspeck.denoise(page(10, mode)), page(10, mode))


def test_specks_leave_a_1_bit_page_and_punctuation_stays():
    clean = page(24, "1")
    speckled = clean ^ (np.random.default_rng(0).random(clean.shape) < 0.02)
    result = unspeck.denoise(speckled)
    assert result.dtype == bool
    far_from_ink = ndimage.minimum_filter(clean, 5)
    assert np.mean(~result[far_from_ink]) < 0.03 * np.mean(~speckled[far_from_ink])
    marks, count = ndimage.label(~clean, np.ones((3, 3)))
    sizes, kept = (ndimage.sum(~each, marks, range(1, count + 1)) for each in (clean, result))
    assert (kept >= sizes / 2)[sizes >= 4].all()  # a smaller mark is what two specks side by side look like


@pytest.mark.parametrize("inverted", [False, True])
def test_specks_that_touch_print_or_one_another_go_too(inverted):
    grey = Image.fromarray(page(24)).resize((840, 600), Image.Resampling.BICUBIC)
    clean = (np.asarray(grey) > 128) ^ inverted
    speckled = clean ^ (np.random.default_rng(0).random(clean.shape) < 0.03)
    wrong = unspeck.denoise(speckled) != clean
    blank = ndimage.minimum_filter(clean ^ inverted, 7)
    assert wrong[blank].mean() < 3e-5
    assert wrong[~blank].mean() < 0.0053


@pytest.mark.parametrize("density", [0.0005, 0.03])
@pytest.mark.parametrize("colour", [False, True])
def test_tiles_do_not_show_on_a_speckled_page(density, colour):
    clean = np.tile(page(24, "1"), (2, 1))[:597, :413]
    clean = np.dstack([clean] * 3) if colour else clean
    speckled = clean ^ (np.random.default_rng(0).random(clean.shape) < density)
    whole, tiled = (unspeck.denoise(speckled, threads=threads) for threads in (1, 6))
    np.testing.assert_array_equal(whole, tiled)
    assert np.sum(whole != clean) < 0.2 * np.sum(speckled != clean)


def dithered(picture):
    return np.asarray(Image.fromarray(picture).convert("1"))


@pytest.mark.parametrize("name", ["camera", "moon", "coins"])
def test_a_dithered_picture_keeps_its_dots(name):
    picture = dithered(getattr(data, name)())
    assert np.mean(unspeck.denoise(picture) != picture) < 0.001


def test_specks_leave_a_page_and_its_dithered_picture_stays():
    clean = np.tile(page(24, "1"), (3, 3))
    clean[:192, :192] = dithered(PHOTO)
    speckled = clean ^ (np.random.default_rng(0).random(clean.shape) < 0.002)
    result = unspeck.denoise(speckled)
    assert np.mean(result[:192, :192] != speckled[:192, :192]) < 0.005
    assert np.sum(result[200:] != clean[200:]) < 0.2 * np.sum(speckled[200:] != clean[200:])


def test_a_dirty_margin_is_not_taken_for_a_dither():
    clean = np.tile(page(24, "1"), (3, 3))
    chance = np.where(np.arange(clean.shape[1]) < 250, 0.05, 0.002)
    speckled = clean & (np.random.default_rng(0).random(clean.shape) > chance)
    assert np.sum(unspeck.denoise(speckled) != clean) < 0.3 * np.sum(speckled != clean)


def test_only_the_five_dead_pixels_of_a_flat_change():
    image = flat((256, 256))
    image[[3, 77, 130, 200, 250], [100, 8, 131, 40, 222]] = 0
    np.testing.assert_array_equal(unspeck.remove_impulses(image) != image, image == 0)


def test_nothing_appears_in_an_empty_half():
    scene = np.full((128, 256), 100.0)
    scene[:, :128] += 40 * np.sin(np.add.outer(0.4 * np.arange(128), np.arange(128)))
    empty = unspeck.denoise(unspeck.add_noise(scene, sigma=20, seed=0))[:, 140:]
    assert empty.std() < 2
    assert np.abs(empty - 100).max() < 10


def test_a_noisy_constant_keeps_its_mean():
    noisy = unspeck.add_noise(np.full((128, 128, 3), (33, 25, 23), np.uint8), sigma=6, seed=0)
    np.testing.assert_allclose(unspeck.denoise(noisy).mean((0, 1)), (33, 25, 23), atol=0.25)


@pytest.mark.parametrize("mean", [0.02, 0.1, 0.5, 2])
def test_single_photons_are_not_impulses_and_their_total_is_kept(mean):
    counts = np.random.default_rng(0).poisson(mean, (256, 256)).astype(np.uint16)
    assert unspeck.detect_impulses(counts).mean() < 1e-4
    assert unspeck.denoise(counts).mean() == pytest.approx(counts.mean(), rel=0.02)


def test_areas_that_really_are_black_or_white_stay():
    clean = PHOTO.copy()
    clean[:70, :70], clean[-70:, -70:] = 0, 255
    result = unspeck.denoise(unspeck.add_noise(clean, density=0.2, values=(0, 255), seed=0))
    assert np.mean(result[:66, :66] <= 2) > 0.995
    assert np.mean(result[-66:, -66:] >= 253) > 0.995
    assert psnr(result, clean) > 32


def test_a_black_area_stays_black_under_very_dense_impulses():
    clean = PHOTO.copy()
    clean[:100, :100] = 0
    result = unspeck.denoise(unspeck.add_noise(clean, density=0.88, values=(0, 255), seed=0))
    assert result[:90, :90].mean() < 12


def test_spikes_in_the_corners_and_outer_rows_go():
    image = flat((125, 131))
    image[[0, 0, -1, -1, 0, 1, 2, -2, -3, 60], [0, -1, 0, -1, 30, 50, 70, 40, 80, -1]] = 20_000
    assert unspeck.remove_impulses(image).max() < 5300


def test_dead_pairs_blocks_and_columns_are_filled():
    good = flat()
    image = good.copy()
    image[20, 20:22] = image[40:42, 30] = image[70:72, 50:52] = image[:, 100] = 0
    result = unspeck.remove_impulses(image)
    np.testing.assert_array_equal(result != image, image == 0)
    assert np.abs(result.astype(int) - 5000).max() < 250


def test_no_colour_site_of_a_mosaic_is_taken_for_an_impulse():
    mosaic = sensor(np.tile([[3000, 900], [900, 200]], (64, 64)))
    mosaic[41, 41] = 3000  # a blue site, as bright as the red ones around it
    changed = unspeck.remove_impulses(mosaic, bayer="RGGB") != mosaic
    assert np.argwhere(changed).tolist() == [[41, 41]]


@pytest.mark.parametrize("sigma", [0.16, 0.2, 0.25, 0.3, 0.6, 1, 2, 8])
def test_a_bias_frame_of_few_levels_has_no_impulses(sigma):
    frame = np.rint(np.random.default_rng(0).normal(500, sigma, (160, 160))).astype(np.uint16)
    assert not unspeck.detect_impulses(frame).any()
    frame[80, 80] += 100
    assert np.argwhere(unspeck.detect_impulses(frame)).tolist() == [[80, 80]]


@pytest.mark.parametrize(("dtype", "sigma"), [(np.uint8, 1.8), (np.uint8, 6), (np.float32, 2)])
def test_a_wire_in_a_photograph_is_no_cosmic_ray(dtype, sigma):
    scene = data.camera()[::2, ::2].copy()
    wire = np.arange(130, 160), np.arange(25, 55)
    scene[wire] += np.linspace(150, 60, 30).astype(np.uint8)
    noisy = unspeck.add_noise(scene.astype(dtype), sigma=sigma, seed=0)
    assert not unspeck.detect_impulses(noisy)[wire].any()


def test_many_hot_pixels_of_every_height_leave_a_16_bit_picture():
    rng = np.random.default_rng(0)
    dark = rng.normal(0, 5, PHOTO.shape) + rng.lognormal(5, 1.5, PHOTO.shape) * (
        rng.random(PHOTO.shape) < 0.15
    )
    noisy = np.clip(PHOTO * 16.0 + 100 + dark, 0, 65535).astype(np.uint16)
    assert psnr((unspeck.denoise(noisy) - 100.0) / 16, PHOTO) > 33
    assert unspeck.estimate_noise(noisy).polarity == "bright"


def test_a_hit_beside_a_bright_star_is_filled_with_sky():
    rows, columns = np.mgrid[:128, :128]
    unhit = sensor(200 + 30_000 * np.exp(-0.5 * (np.hypot(rows - 64, columns - 64) * 2.355 / 3) ** 2))
    hit = unhit.copy()
    hit[70, 55:75] += 3000
    assert np.abs(unspeck.remove_impulses(hit) - unhit).max() < 60


@pytest.mark.parametrize("height", [300, 1000])
def test_the_corners_of_bright_shapes_are_not_cosmic_rays(height):
    rows, columns = np.mgrid[:256, :256] % 64
    squares, diamonds = (rows > 20) & (columns > 20), np.abs(rows - 32) + np.abs(columns - 32) < 20
    scene = 1000 + height * np.hstack([squares, diamonds])
    noisy = unspeck.add_noise(scene.astype(np.uint16), sigma=10, seed=0)
    assert unspeck.detect_impulses(noisy).mean() < 1e-4


@pytest.mark.parametrize(
    "noise", [{"hot": 0.002}, {"density": 0.002, "values": (255,)}, {"density": 0.005}], ids=str
)
def test_narrow_stars_stay_among_impulses_in_eight_bits(noise):
    points = np.zeros((256, 256))
    points[12::20, 12::20] = np.random.default_rng(0).uniform(150, 1000, (13, 13))
    stars = unspeck.add_noise(ndimage.gaussian_filter(points, 0.85) + 20, sigma=6, seed=0, dtype=np.uint8)
    noisy = unspeck.add_noise(stars, seed=1, **noise)
    found = unspeck.detect_impulses(noisy)
    assert found[(points > 0) & (noisy == stars)].mean() < 0.02
    assert found[noisy > stars + 60.0].mean() > 0.95
