"""Scores the default method, blind, on photon counts and on grain with a few impulses."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from quality import psnr, read_set
from scipy import ndimage
from tables import table

import unspeck

WIDTHS = (0.6, 1, 1.5, 2, 3, 5, 8)

Spoiler = Callable[[NDArray, int], NDArray]
"""From a clean image and a seed to a noisy one, in the same units."""


def photons(peak: float, multiplied: bool = False) -> Spoiler:
    def spoil(clean: NDArray, seed: int) -> NDArray:
        rng = np.random.default_rng(seed)
        counts = rng.poisson(clean * (peak / 255))
        return (rng.normal(rng.gamma(counts), 0.15) if multiplied else counts) * (255 / peak)

    return spoil


def grain_and_impulses(density: float) -> Spoiler:
    return lambda clean, seed: unspeck.add_noise(clean, sigma=10, density=density, seed=seed)


ROWS = {
    **{f"Photon counts, {peak} at white": photons(peak) for peak in (0.1, 1, 4, 30)},
    "1 at white, in pulses of exponential height, with read noise 0.15": photons(1, multiplied=True),
    **{f"`density={density}, sigma=10`": grain_and_impulses(density) for density in (0.002, 0.02)},
}


def best_filter(noisy: NDArray, clean: NDArray) -> float:
    starts = noisy.astype(float), ndimage.median_filter(noisy, 3).astype(float)
    return max(psnr(ndimage.gaussian_filter(each, width), clean) for each in starts for width in WIDTHS)


def low_light(data: Path) -> str:
    images = read_set(data, "set12")

    def scores(spoil: Spoiler) -> list[str]:
        pairs = [(spoil(clean, seed), clean) for seed, clean in enumerate(images)]
        each = [(psnr(unspeck.denoise(noisy), clean), best_filter(noisy, clean)) for noisy, clean in pairs]
        return [f"{mean:.2f}" for mean in np.mean(each, 0)]

    rows = ((label, *scores(spoil)) for label, spoil in ROWS.items())
    return table(("Noise on Set12", "`denoise`", "The best filter"), rows)
