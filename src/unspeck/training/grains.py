"""The kinds of grain that the networks train on. Everything here is in 0-255."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from unspeck.noise.profile import Grain
from unspeck.noise.simulate import Noise, Planes, add_grain
from unspeck.training.scenes import log_uniform

SIGMAS = (5, 63)

Grainy = tuple[Planes, list[Grain]]
"""A noisy crop, and the grain of each channel."""


def with_grain(
    clean: Planes, kind: str, faint: bool, rng: Generator, sigmas: tuple[float, float] = SIGMAS
) -> Grainy:
    """`sigmas` is the range of grain that is neither faint nor smeared."""
    if kind == "none":
        return clean, [Grain()] * len(clean)
    if kind == "smeared":
        return _smeared(clean, rng)
    least, most = sigmas
    sigma = log_uniform(rng, 0.2, 8) if faint else least + (most - least) * rng.random() ** 1.5
    if kind == "shot":
        return _through_sensor(clean, sigma, rng)
    return add_grain(clean, Noise(sigma=sigma), rng), [Grain(sigma**2)] * len(clean)


def _through_sensor(clean: Planes, sigma: float, rng: Generator) -> Grainy:
    read_share = rng.choice([0, rng.random() ** 2, 0.02 * rng.random()], p=[0.2, 0.55, 0.25])
    sigma *= 1.5 if rng.random() < 0.1 else 0.6
    # A detector adds a pedestal, so the darkest level may hold hardly any light.
    origin = float(clean.min()) * (1 - rng.random() ** 3) * (rng.random() < 0.6)
    light = np.maximum(clean - origin, 0)
    gain = sigma**2 * (1 - read_share) / max(float(light.mean()), 10)
    grain = Grain(sigma**2 * read_share, gain, origin)
    residue = _photons(light, gain, rng) - light
    residue = add_grain(residue, Noise(sigma=grain.variance**0.5), rng)
    if rng.random() < 0.45:  # a scanning detector lags along its lines, and a scintillator spreads both ways
        for axis in [(1,), (2,), (2,), (1, 2)][rng.integers(4)]:
            lag = rng.uniform(0.03, 0.45) * rng.uniform(0.4, 1)
            residue = (residue + lag * np.roll(residue, 1, axis)) / np.float32(np.hypot(1, lag))
        grain = replace(grain, correlation=neighbour_correlation(residue))
    return clean + residue, [grain] * len(clean)


def _photons(light: Planes, gain: float, rng: Generator) -> Planes:
    """With a variance of `gain` times the light. A multiplier makes each photon's pulse a random size."""
    if rng.random() < 0.6:
        return add_grain(light, Noise(gain=gain), rng)
    evenness = log_uniform(rng, 1, 8)
    pulse = gain / (1 + 1 / evenness)
    return rng.gamma(evenness * rng.poisson(light / pulse), pulse / evenness).astype(np.float32)


def _smeared(clean: Planes, rng: Generator) -> Grainy:
    """Grain as resampling leaves it: spread over neighbours, and more so in colour."""
    sigma = log_uniform(rng, 1.5, 25)
    luma = Noise(sigma=sigma, correlation=rng.uniform(0.1, 0.8), channel_correlation=rng.random() ** 0.5)
    chroma = Noise(sigma=sigma * max(rng.uniform(-0.6, 0.9), 0), correlation=rng.uniform(0.7, 0.95))
    noisy = add_grain(add_grain(clean, luma, rng), chroma, rng)
    return noisy, [
        Grain(float(np.mean(each**2)), correlation=neighbour_correlation(each)) for each in noisy - clean
    ]


def resampled(clean: Planes, grainy: Grainy, rng: Generator) -> tuple[Planes, Grainy]:
    """A crop and its white grain as an editor, registration or a slow detector leaves them."""
    resample = (_enlargement, _movement, _lag, _spread)[rng.choice(4, p=[0.3, 0.3, 0.26, 0.14])](
        clean.shape[-1], rng
    )

    def of_each(planes: Planes) -> Planes:
        return np.stack([resample(plane.astype(np.float32)) for plane in planes])

    noisy, grains = grainy
    spread = of_each(rng.standard_normal((4, *clean.shape[1:]), np.float32))
    kept, correlation = float(spread.std()), neighbour_correlation(spread)
    grains = [replace(grain.scaled(kept), correlation=correlation) for grain in grains]
    return of_each(clean), (of_each(noisy), grains)


def _enlargement(size: int, rng: Generator) -> Callable[[Planes], Planes]:
    kernels = Image.Resampling
    kernel = (kernels.NEAREST, kernels.BILINEAR, kernels.BICUBIC, kernels.LANCZOS)[rng.integers(4)]
    start, side = int(rng.integers(2)), size / (2 if rng.random() < 0.35 else log_uniform(rng, 1.1, 3))
    box = (start, start, start + side, start + side)
    return lambda plane: np.asarray(Image.fromarray(plane).resize((size, size), kernel, box))


def _movement(size: int, rng: Generator) -> Callable[[Planes], Planes]:
    angle = log_uniform(rng, 0.01, 0.8) * rng.choice([-1, 0, 1])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    offset = size / 2 * (1 - turn.sum(1)) + rng.uniform(-0.5, 0.5, 2)
    order = int(rng.choice([1, 1, 3]))
    return partial(ndimage.affine_transform, matrix=turn, offset=offset, order=order, mode="mirror")


def _lag(size: int, rng: Generator) -> Callable[[Planes], Planes]:
    """An amplifier's fading memory along a scan line, or a running mean."""
    fading = rng.random() < 0.7
    weights = rng.uniform(0.25, 0.72) ** np.arange(9) if fading else np.ones(rng.integers(2, 5))
    weights, axis = weights[:: rng.choice([-1, 1])] / weights.sum(), int(rng.integers(2))
    return partial(ndimage.convolve1d, weights=weights, axis=axis, mode="mirror")


def _spread(size: int, rng: Generator) -> Callable[[Planes], Planes]:
    """As by a scintillator."""
    return partial(ndimage.gaussian_filter, sigma=rng.uniform(0.45, 1), mode="mirror")


def neighbour_correlation(residue: Planes) -> float:
    """The mean of that along rows and that along columns."""
    products = np.mean(residue[..., 1:] * residue[..., :-1]) + np.mean(
        residue[..., 1:, :] * residue[..., :-1, :]
    )
    return max(float(products / (2 * np.mean(residue**2) + 1e-9)), 0)
