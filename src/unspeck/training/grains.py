"""The kinds of grain that the networks train on. Everything here is in 0-255."""

from dataclasses import replace

import imagecodecs
import numpy as np
from numpy.random import Generator

from unspeck.noise.profile import Grain
from unspeck.noise.simulate import Noise, Planes, add_grain
from unspeck.training.scenes import log_uniform

Grainy = tuple[Planes, list[Grain]]
"""A noisy crop, and the grain of each channel."""


def with_grain(clean: Planes, kind: str, faint: bool, rng: Generator) -> Grainy:
    if kind == "none":
        return clean, [Grain()] * len(clean)
    if kind == "camera":
        return _through_camera(clean, rng)
    sigma = log_uniform(rng, 0.3, 8) if faint else 5 + 58 * rng.random() ** 1.5
    if kind == "shot":
        return _through_sensor(clean, sigma, rng)
    return add_grain(clean, Noise(sigma=sigma), rng), [Grain(sigma**2)] * len(clean)


def through_jpeg(planes: Planes, rng: Generator) -> Planes:
    """Compressed on a grid that starts anywhere, as a crop's does."""
    top, left = rng.integers(8, size=2)
    pixels = np.pad(
        np.clip(np.rint(planes), 0, 255).astype(np.uint8), ((0, 0), (top, 0), (left, 0)), "reflect"
    )
    jpeg = imagecodecs.jpeg8_encode(
        pixels.transpose(1, 2, 0).squeeze().copy(), level=int(rng.integers(70, 99))
    )
    return np.atleast_3d(imagecodecs.jpeg8_decode(jpeg)).transpose(2, 0, 1)[:, top:, left:].astype(np.float32)


def _through_sensor(clean: Planes, sigma: float, rng: Generator) -> Grainy:
    read_share = rng.choice([0, rng.random() ** 2], p=[0.25, 0.75])
    sigma *= 1.5 if rng.random() < 0.1 else 0.6
    gain = sigma**2 * (1 - read_share) / max(float(clean.mean()), 10)
    noise = Noise(sigma=sigma * read_share**0.5, gain=gain)
    noisy, grain = add_grain(clean, noise, rng), Grain(noise.sigma**2, gain)
    if rng.random() < 0.45:  # a scanning detector lags along its lines, and a scintillator spreads both ways
        residue = noisy - clean
        for axis in [(1,), (2,), (2,), (1, 2)][rng.integers(4)]:
            lag = rng.uniform(0.05, 0.45)
            residue = (residue + lag * np.roll(residue, 1, axis)) / np.float32(np.hypot(1, lag))
        noisy, grain = clean + residue, replace(grain, correlation=_correlation(residue))
    return noisy, [grain] * len(clean)


def _through_camera(clean: Planes, rng: Generator) -> Grainy:
    """Grain as demosaicing and JPEG leave it: smeared over neighbours, and more so in colour."""
    sigma = log_uniform(rng, 1.5, 16)
    luma = Noise(sigma=sigma, correlation=rng.uniform(0.15, 0.8), channel_correlation=rng.uniform(0.5, 1))
    chroma = Noise(sigma=sigma * rng.uniform(0, 0.9), correlation=rng.uniform(0.7, 0.95))
    noisy = add_grain(add_grain(clean, luma, rng), chroma, rng)
    if rng.random() < 0.65:
        noisy = through_jpeg(noisy, rng)
    most = luma.sigma**2 + chroma.sigma**2  # what compression takes from the picture is not grain
    residues = noisy - clean
    return noisy, [
        Grain(min(float(np.mean(each**2)), most), correlation=_correlation(each)) for each in residues
    ]


def _correlation(residue: Planes) -> float:
    """The mean of that along rows and that along columns."""
    products = np.mean(residue[..., 1:] * residue[..., :-1]) + np.mean(
        residue[..., 1:, :] * residue[..., :-1, :]
    )
    return max(float(products / (2 * np.mean(residue**2) + 1e-9)), 0)
