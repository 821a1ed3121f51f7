"""What a camera makes of its sensor's noise, by demosaicing, smoothing and JPEG. Everything is in 0-255."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from unspeck.noise.simulate import Noise, Planes, add_grain, add_impulses
from unspeck.training.jpeg import through_jpeg
from unspeck.training.pictures import LUMA
from unspeck.training.scenes import log_uniform

_TENT = np.outer([1, 2, 1], [1, 2, 1]).astype(np.float32) / 4
_CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4


class Exposure(NamedTuple):
    pixels: Planes
    sigma: float  # of the grain, before compression
    blobs: Planes  # what hot pixels and impulses added, before compression


def expose(clean: Planes, grainy: bool, blobs: bool, rng: Generator) -> Exposure:
    """A grey or colour crop as a camera would have saved it."""
    grey = len(clean) == 1
    gamma = rng.choice([1, 2.2], p=[0.25, 0.75])
    sites = _bayer_sites(clean.shape, rng)
    sigma, noisy, compressed = 0.0, clean, rng.random() < (0.8 if grainy else 0.5)
    if grainy and rng.random() < 0.2:  # plain grain, in a picture that was then resampled or saved as JPEG
        sigma, correlation = log_uniform(rng, 3, 35), rng.uniform(0.3, 0.8) * (rng.random() < 0.3)
        noisy = add_grain(clean, Noise(sigma=sigma, correlation=correlation), rng)
        compressed |= not correlation
    elif grainy:
        raw = _demosaiced_grain(clean, sites, gamma, rng)
        grain = _spared_at_edges(_smoothed(raw, rng), raw, clean, rng)
        grain = np.tensordot(LUMA, grain, 1)[None] if grey else grain
        sigma = log_uniform(rng, 2, 7) if rng.random() < 0.7 else log_uniform(rng, 5, 20)
        noisy = clean + grain * (sigma / (grain.std() + 1e-6))
    spoilt = noisy = np.clip(noisy, 0, 255)
    if blobs and not grey and rng.random() < 0.4:
        spoilt = _with_hot_sites(noisy, sites, gamma, rng)
    elif blobs:
        spoilt, compressed = _with_impulses(noisy, rng), True
    return Exposure(through_jpeg(spoilt, rng) if compressed else np.rint(spoilt), sigma, spoilt - noisy)


def _bayer_sites(shape: tuple[int, ...], rng: Generator) -> Planes:
    rows, columns = (np.arange(size) + rng.integers(2) for size in shape[1:])
    return (rows[:, None] % 2 + columns % 2 == np.arange(3)[:, None, None]).astype(np.float32)


def _demosaiced(mosaic: NDArray, sites: Planes, rng: Generator) -> Planes:
    """Bilinear, or with the colours borrowing one another's detail as better methods do."""
    red, green, blue = (
        ndimage.convolve(plane, kernel, mode="mirror")
        for plane, kernel in zip(mosaic * sites, (_TENT, _CROSS, _TENT), strict=True)
    )
    planes = np.stack([red, green, blue])
    if rng.random() < 0.35:
        return planes
    detail = (sites * (planes - ndimage.uniform_filter(planes, (1, 3, 3)))).sum(0)
    return planes + np.float32(rng.uniform(0.5, 1.5)) * (1 - sites) * detail


def _demosaiced_grain(clean: Planes, sites: Planes, gamma: float, rng: Generator) -> Planes:
    light = (np.maximum(clean, 0) / 255 + 0.04) ** gamma
    white_balance = np.array([rng.uniform(1.2, 2.4), 1, rng.uniform(1.2, 2.6)], np.float32)[:, None, None]
    variance = white_balance * light + white_balance**2 * log_uniform(rng, 1e-3, 0.05)
    grain = _demosaiced(np.sqrt(variance) * rng.standard_normal(sites.shape, np.float32), sites, rng)
    grain += np.float32(rng.uniform(0, 0.8)) * (grain - grain.mean(0))  # the colour matrix
    return grain * light ** ((1 / gamma - 1) * rng.uniform(0.5, 1))  # a tone curve's toe spares the shadows


def _smoothed(grain: Planes, rng: Generator) -> Planes:
    """A camera's own noise reduction takes the finest grain, and leaves blotches of colour."""
    if rng.random() < 0.2:
        return grain
    luma = np.tensordot(LUMA, grain, 1)
    chroma, width = grain - luma, rng.uniform(0.6, 3.5)
    luma = ndimage.gaussian_filter(luma, rng.uniform(0, 0.9))
    fine_share = rng.uniform(0.12, 1) if rng.random() < 0.7 else rng.uniform(1, 1.8)  # or it sharpens
    luma += (fine_share - 1) * (luma - ndimage.gaussian_filter(luma, log_uniform(rng, 1, 4), mode="wrap"))
    chroma = ndimage.gaussian_filter(chroma, (0, width, width), mode="wrap")
    return luma + chroma * (log_uniform(rng, 0.25, 1.3) * luma.std() / (chroma.std() + 1e-9))


def _spared_at_edges(smoothed: Planes, raw: Planes, clean: Planes, rng: Generator) -> Planes:
    """That noise reduction holds back where there is detail, so more grain is left there."""
    if rng.random() < 0.4:
        return smoothed
    slope = ndimage.gaussian_gradient_magnitude(clean.mean(0), rng.uniform(0.8, 2))
    spared = rng.uniform(0.2, 1) * slope / (slope + log_uniform(rng, 1, 8))
    return smoothed + spared * (raw - smoothed)


def _with_hot_sites(picture: Planes, sites: Planes, gamma: float, rng: Generator) -> Planes:
    light = (picture / 255) ** gamma
    hot = rng.random(picture.shape[1:]) < log_uniform(rng, 4e-4, 0.01)
    heights = 1 if rng.random() < 0.5 else rng.lognormal(-1, 1, hot.shape)
    unclipped = np.minimum(heights, 1 - light)
    added = _demosaiced(hot * unclipped, sites, rng)
    return (255 * np.clip(light + added, 0, 1) ** (1 / gamma)).astype(np.float32)


def _with_impulses(picture: Planes, rng: Generator) -> Planes:
    values = [(0.0, 255.0), (255.0,), (rng.uniform(0, 40), rng.uniform(215, 255)), None]
    noise = Noise(
        density=log_uniform(rng, 5e-4, 0.2),
        values=values[rng.choice(4, p=[0.5, 0.1, 0.2, 0.2])],
        whole_pixels=rng.random() < 0.5,
    )
    return add_impulses(picture, noise, rng, (0, 255), True)[0]
