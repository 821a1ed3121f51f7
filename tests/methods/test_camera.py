"""Noise that has been through demosaicing or JPEG."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import unspeck

COLOUR = data.chelsea()[20:212, 100:356]
GREY = data.camera()[64:256, 160:416]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors, dtype=float)))


def as_jpeg(image, quality):
    Image.fromarray(image).save(saved := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(saved))


def demosaiced(mosaic):
    """RGGB, by bilinear interpolation."""
    sites = (np.indices(mosaic.shape) % 2).sum(0)[..., None] == np.arange(3)
    tent, cross = np.outer([1, 2, 1], [1, 2, 1]) / 4, np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
    planes = [
        ndimage.convolve(mosaic * sites[..., channel], kernel, mode="mirror")
        for channel, kernel in enumerate((tent, cross, tent))
    ]
    return np.clip(np.rint(np.dstack(planes)), 0, 255).astype(np.uint8)


def mosaic_of(image):
    sites = (np.indices(image.shape[:2]) % 2).sum(0)
    return np.take_along_axis(image, sites[..., None], 2)[..., 0].astype(float)


@pytest.mark.parametrize("clean_up", [unspeck.denoise, unspeck.remove_impulses])
def test_hot_pixels_go_after_demosaicing_with_no_ring(clean_up):
    mosaic = mosaic_of(COLOUR)
    hot = np.random.default_rng(0).random(mosaic.shape) < 1e-3
    clean, spoilt = demosaiced(mosaic), demosaiced(np.where(hot, 255, mosaic))
    result = clean_up(spoilt)
    blobs = ndimage.binary_dilation(hot, np.ones((3, 3)))
    rings = ndimage.binary_dilation(blobs, iterations=2) & ~blobs
    errors = result - clean.astype(float)
    assert rms(errors[blobs]) < 0.2 * rms((spoilt - clean.astype(float))[blobs])
    assert rms(errors[rings]) < 0.1 * rms((spoilt - clean.astype(float))[blobs])
    far = ~ndimage.maximum_filter(hot, 21)
    assert clean_up is unspeck.denoise or np.mean(errors[far] != 0) < 0.01


@pytest.mark.parametrize("quality", [75, 95])
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_impulses_go_after_jpeg_with_their_rings(clean, quality):
    spoilt = as_jpeg(
        unspeck.add_noise(clean, density=0.005, values=(0, 255), whole_pixels=True, seed=0), quality
    )
    before, after, unspoilt = (
        rms(each - clean.astype(float)) ** 2
        for each in (spoilt, unspeck.denoise(spoilt), as_jpeg(clean, quality))
    )
    assert after - unspoilt < 0.1 * (before - unspoilt)


def test_blobs_are_reported_and_their_map_is_what_changes():
    spoilt = as_jpeg(unspeck.add_noise(GREY, density=0.001, values=(255,), seed=0), 85)
    report = unspeck.estimate_noise(spoilt)
    assert report.impulse_density == pytest.approx(0.001, rel=0.6)
    assert report.bright_share > 0.7
    changed, found = unspeck.remove_impulses(spoilt) != spoilt, unspeck.detect_impulses(spoilt)
    assert not (changed & ~found).any()
    assert 0 < found.mean() < 0.15


@pytest.mark.parametrize("quality", [75, 95])
@pytest.mark.parametrize("sigma", [6, 15])
def test_grain_goes_after_demosaicing_and_jpeg(sigma, quality):
    soft = np.asarray(Image.fromarray(data.astronaut()[30:158, 160:288]).resize((256, 256), Image.BICUBIC))
    mosaic = mosaic_of(soft)
    clean = demosaiced(mosaic).astype(float)
    noisy = as_jpeg(demosaiced(unspeck.add_noise(mosaic, sigma=sigma, seed=0)), quality)
    assert rms(unspeck.denoise(noisy) - clean) < 0.8 * rms(noisy - clean)
    assert unspeck.estimate_noise(noisy).correlation > 0.2


@pytest.mark.parametrize("quality", [80, 95, None])
@pytest.mark.parametrize("colours", ["white", "one dye each"])
def test_stars_and_puncta_in_colour_keep_their_light(colours, quality):
    rng = np.random.default_rng(0)
    centres = rng.uniform(4, 188, (60, 2))
    rows, columns = np.mgrid[:192, :192]
    stars = np.stack(
        [np.exp(-0.5 * (np.hypot(rows - r, columns - c) * 2.355 / 2.5) ** 2) for r, c in centres]
    )
    tints = np.ones((60, 3)) if colours == "white" else np.eye(3)[rng.integers(3, size=60)]
    scene = 20 + np.einsum("src,sk->rck", stars, tints * rng.uniform(60, 200, (60, 1)))
    noisy = unspeck.add_noise(scene, sigma=3, seed=0, dtype=np.uint8)
    result = unspeck.denoise(as_jpeg(noisy, quality) if quality else noisy)
    kept, light = ((stars.sum(0) * (each.sum(2, dtype=float) - 60)).sum() for each in (result, scene))
    assert kept == pytest.approx(light, rel=0.1 if quality else 0.03)


def test_tiles_do_not_show_among_blobs():
    spoilt = as_jpeg(unspeck.add_noise(data.camera()[:320], density=0.002, values=(0, 255), seed=0), 85)
    whole, tiled = (unspeck.denoise(spoilt, threads=threads).astype(int) for threads in (1, 4))
    assert np.abs(whole - tiled).max() <= 1


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_strong_grain_goes_from_under_coarse_jpeg(clean):
    spoilt = as_jpeg(unspeck.add_noise(clean, sigma=22, seed=0), 50)[3:, 5:]
    errors = [each - clean[3:, 5:].astype(float) for each in (spoilt, unspeck.denoise(spoilt))]
    assert rms(errors[1]) < 0.7 * rms(errors[0])


@pytest.mark.parametrize("name", ["grass", "gravel"])
def test_a_texture_stays_under_coarse_jpeg(name):
    picture = as_jpeg(getattr(data, name)()[:256, :256], 50)
    assert rms(unspeck.denoise(picture) - picture.astype(float)) < 2
