"""Measures a frame's grain: the meter reads each patch, and one law is fitted to the readings."""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.profile import Grain
from unspeck.runtime.sessions import Networks

SHOT_SHARES = np.concatenate([np.linspace(0, 0.9, 10), 1 - np.geomspace(0.06, 1e-3, 8)])
SHOT_EVIDENCE = 0.8  # a law that follows the level must cut the misfit to this share
SURE = 0.07  # a reading's likely error, as a share of it
LEAST_CORRELATION = 0.06


def measure_grain(survey: Survey, doubt: NDArray[np.float32], networks: Networks) -> tuple[Grain, ...]:
    """One for each channel, in normalised units."""
    low, high = survey.limits
    grains = []
    for patches, doubts in zip(survey.values.swapaxes(0, 1), doubt.swapaxes(0, 1), strict=True):
        trusted = doubts < 0.5
        counts = trusted.sum((1, 2))
        levels = np.sum(patches, (1, 2), where=trusted) / np.maximum(counts, 1)
        clipped = (patches >= high).astype(np.float32) - (patches <= low)
        readings = networks.for_role("meter").run(
            patches=patches[:, None], doubt=doubts[:, None], clipped=clipped[:, None]
        )
        usable = (counts >= 24) & (readings[:, 3] > 1e-7) & (np.abs(clipped).mean((1, 2)) < 0.97)
        usable = _without_flat_areas(usable, patches, readings)
        grains.append(_fit(levels[usable], readings[usable], low, high) if usable.any() else Grain())
    return tuple(grains)


def _without_flat_areas(usable: Flags, patches: NDArray, readings: NDArray) -> Flags:
    """Borders, padding and blown highlights are flat however noisy the rest is.

    In a clean picture the rest is texture, which the meter reads with much less confidence.
    """
    corner = patches[:, :-1, :-1]
    flat = ((corner == patches[:, 1:, :-1]) & (corner == patches[:, :-1, 1:])).mean((1, 2)) > 0.03
    sigmas, errors = readings[usable & ~flat, :2].T
    return usable & ~flat if np.count_nonzero(errors < SURE * sigmas) > max(len(sigmas) / 4, 1) else usable


def _fit(levels: NDArray, readings: NDArray, low: float, high: float) -> Grain:
    sigmas, errors, correlations, _ = readings.astype(np.float64).T
    sigmas = np.maximum(sigmas, 0)
    darkest, reach = float(levels.min()), max(float(np.ptp(levels)), 1e-9)
    shapes = np.sqrt(1 - SHOT_SHARES[:, None] * (1 - (levels - darkest) / reach))
    fits = [_fit_scale(sigmas, errors, shape) for shape in shapes]
    best = int(np.argmin([misfit for _, misfit, _ in fits]))
    if len(levels) < 12 or fits[best][1] > SHOT_EVIDENCE * fits[0][1]:
        best = 0
    scale, _, weights = fits[best]
    correlation = float(np.clip(np.average(correlations, weights=weights), 0, 0.95))
    correlation *= correlation > LEAST_CORRELATION
    variance, gain = scale**2 * (1 - SHOT_SHARES[best]), scale**2 * SHOT_SHARES[best] / reach
    if gain:  # single pixels are darker than the darkest patch, so carry the law on below it
        darkest, variance = darkest - 0.75 * variance / gain, 0.25 * variance
    return Grain(float(variance), float(gain), darkest, correlation, low, high)


def _fit_scale(sigmas: NDArray, errors: NDArray, shape: NDArray) -> tuple[float, float, NDArray]:
    """The multiple of `shape` nearest the readings, its misfit, and the weight of each reading."""
    scale = float(np.quantile(sigmas / shape, 0.5, weights=np.sqrt(shape / errors), method="inverted_cdf"))
    for _ in range(4):
        spread = errors**2 + (0.02 * scale * shape) ** 2
        misses = (sigmas - scale * shape) ** 2 / spread
        weights = shape**2 / spread / (1 + misses / 4)
        scale = float(np.average(sigmas / shape, weights=weights))
    return scale, float(np.log1p((sigmas - scale * shape) ** 2 / errors**2 / 4).mean()), weights
