"""Measures a frame's grain: the meter reads each patch, and one law is fitted to the readings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey, one_in
from unspeck.noise.content import has_flat_block
from unspeck.noise.profile import Grain
from unspeck.noise.unevenness import Unevenness, measure_unevenness
from unspeck.runtime.sessions import Network, Networks

SHOT_SHARES = np.concatenate([np.linspace(0, 0.9, 10), 1 - np.geomspace(0.06, 1e-3, 8)])
# Each is the share of the largest variance that follows the level, the share of the range over which it
# does not yet, and whether it grows towards the dark. A tone curve makes such a knee.
LAWS = np.array(
    [(share, 0, False) for share in SHOT_SHARES]
    + [(share, 0, True) for share in SHOT_SHARES[2:]]
    + [(share, knee, True) for share in SHOT_SHARES[6:13] for knee in (0.3, 0.55)]
)
SHOT_EVIDENCE = 0.8  # a law that follows the level must cut the misfit to this share
FALL_EVIDENCE = 0.7  # the same, for one that grows towards the dark, which is rarer
KNEE_EVIDENCE = 0.85  # and a knee must cut it further
SURE = 0.07  # a reading's likely error, as a share of it
ENOUGH_SURE = 50  # after so many such readings, the other half of the patches would add little
LEAST_ERROR = 0.02  # the same, however sure the meter is
LARGEST_LEAK = 0.15  # as a power of the doubt
LEAK_BY_CHANCE = 1.5  # in standard errors
LEAST_CORRELATION = 0.06
MEDIAN_COLOUR_STEP = 0.6745 * 8**0.5  # in sigmas: that of a sum of eight independent samples
COLOURLESS = 0.3  # as a share of it


class GrainReading(NamedTuple):
    """In normalised units."""

    grains: tuple[Grain, ...]  # a law for each channel
    sigmas: list[float]  # for each channel, at its mean level
    sigma: float  # over all of them
    doubt: float  # the likely error of the surest readings, as a share of them
    unevenness: Unevenness | None  # if the place explains the grain better than the laws do


def measure_grain(survey: Survey, doubt: NDArray[np.float32], networks: Networks) -> GrainReading:
    low, high = survey.limits
    clipped = (survey.values >= high).astype(np.float32) - (survey.values <= low)
    readings = _read(networks.for_role("meter"), patches=survey.values, doubt=doubt, clipped=clipped)
    trusted = doubt < 0.5
    counts, totals = trusted.sum((2, 3)), (survey.values * trusted).sum((2, 3))
    levels = totals / np.maximum(counts, 1)
    usable = (counts >= 24) & (readings[..., 3] > 1e-7) & (np.abs(clipped).mean((2, 3)) < 0.97)
    grains = []
    for channel, used in enumerate(usable.T):
        used[:] = _without_flat_areas(used, survey.values[:, channel], readings[:, channel])
        grains.append(
            _fit(levels[used, channel], readings[used, channel], low, high) if used.any() else Grain()
        )
    if any(each.gain > 0 for each in grains):  # the channels are inverted together or not at all
        grains = [each.without_fall(0) for each in grains]

    means = totals.sum(0) / np.maximum(counts.sum(0), 1)
    at_means = [each.sigma_at(mean) for each, mean in zip(grains, means, strict=True)]
    sigma, used = float(np.sqrt(np.mean(np.square(at_means)))), usable.all(1)
    by_law = np.mean(
        [[*map(each.sigma_at, own)] for each, own in zip(grains, levels[used].T, strict=True)], 0
    )
    sigmas, errors = readings[used, :, :2].mean(1).T
    unevenness = measure_unevenness(survey.centres[used], sigmas, errors, by_law, sigma)
    least_doubt = float(np.quantile(errors / np.maximum(sigmas, 1e-12), 0.1)) if used.any() else 0.0
    return GrainReading(tuple(grains), at_means, sigma, least_doubt, unevenness)


def is_colourless(survey: Survey, sigma: float) -> bool:
    """Whether the channels share their white grain, as in a tinted print."""
    if survey.values.shape[1] == 1:
        return False
    red, green, blue = np.diff(np.diff(survey.thinned(4).values, axis=2), axis=3).swapaxes(0, 1)
    grainy = (red != 0) & (green != 0) & (blue != 0)
    if not grainy.any():
        return False
    colour = np.median(np.abs(np.stack([red - green, blue - green])[:, grainy]), 1).max()
    return bool(colour < COLOURLESS * MEDIAN_COLOUR_STEP * sigma)


def _read(meter: Network, **inputs: NDArray) -> NDArray[np.float32]:
    """As (patches, channels, 4). A patch that is not read counts as flat."""
    count, channels = inputs["patches"].shape[:2]
    readings = np.zeros((count, channels, 4), np.float32)
    first = one_in(2, count) if count > 2 * ENOUGH_SURE else np.ones(count, bool)
    wanted = np.repeat(first[:, None], channels, 1)
    for _ in range(2):
        if wanted.any():
            readings[wanted] = meter.run_in_batches(
                **{name: x[wanted][:, None] for name, x in inputs.items()}
            )
        wanted = ~first[:, None] & ((readings[..., 1] < SURE * readings[..., 0]).sum(0) < ENOUGH_SURE)
    return readings


def _without_flat_areas(usable: Flags, patches: NDArray, readings: NDArray) -> Flags:
    """Borders, padding and blown highlights are flat however noisy the rest is.

    In a clean picture the rest is texture, which the meter reads with much less confidence.
    """
    edges = np.stack([patches[:, 0], patches[:, -1], patches[..., 0], patches[..., -1]], 1)
    flat = has_flat_block(patches) | (np.ptp(edges, 2) == 0).any(1)
    sigmas, errors = readings[usable & ~flat, :2].T
    return usable & ~flat if np.count_nonzero(errors < SURE * sigmas) > max(len(sigmas) / 4, 1) else usable


def _fit(levels: NDArray, readings: NDArray, low: float, high: float) -> Grain:
    sigmas, errors, correlations, _ = readings.astype(np.float64).T
    darkest, reach = float(levels.min()), max(float(np.ptp(levels)), 1e-9)
    brightness = (levels - darkest) / reach
    sigmas = _without_texture(np.maximum(sigmas, 1e-12), errors, brightness)
    shares, knees, falls = LAWS.T
    loudness = np.where(falls[:, None], 1 - brightness, brightness)
    growth = np.maximum(loudness - knees[:, None], 0) / (1 - knees[:, None])
    scales, misfits, weights = _fit_scales(sigmas, errors, np.sqrt(1 - shares[:, None] * (1 - growth)))
    misfits /= np.where(falls, FALL_EVIDENCE, SHOT_EVIDENCE) ** (shares > 0) * KNEE_EVIDENCE ** (knees > 0)
    best = int(misfits.argmin()) if len(levels) >= 12 else 0
    correlation = float(np.clip(np.average(correlations, weights=weights[best]), 0, 0.95))
    correlation *= correlation > LEAST_CORRELATION
    (share, knee, fall), loudest = LAWS[best], scales[best] ** 2
    variance, gain, origin = loudest * (1 - share), loudest * share / (reach * (1 - knee)), darkest
    if fall:
        gain, origin = -gain, darkest + reach * (1 - knee)
    if gain and not knee:  # single pixels lie beyond the quietest patch, so carry the law on past it
        origin, variance = origin - 0.75 * variance / gain, 0.25 * variance
    return Grain(float(variance), float(gain), float(origin), correlation, low, high)


def _without_texture(sigmas: NDArray, errors: NDArray, brightness: NDArray) -> NDArray:
    """Where a frame's readings rise with the meter's doubt, its texture has leaked into them."""
    shares = errors / sigmas
    doubts, weights = np.log(shares / shares.min()), 1 / np.hypot(shares, LEAST_ERROR)
    terms = np.column_stack([doubts, np.vander(brightness, 3)]) * weights[:, None]  # shot noise is no leak
    covariance = np.linalg.inv(terms.T @ terms + 1e-3 * np.eye(4))
    leak = covariance[0] @ terms.T @ (weights * np.log(sigmas / sigmas.max()))
    leak -= LEAK_BY_CHANCE * np.sqrt(covariance[0, 0])
    return sigmas * np.exp(-np.clip(leak, 0, LARGEST_LEAK) * doubts)


def _fit_scales(sigmas: NDArray, errors: NDArray, shapes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For each shape: its multiple nearest the readings, its misfit, and the weight of each reading."""
    ratios = sigmas / shapes
    scales = np.quantile(ratios, 0.5, 1, weights=np.sqrt(shapes / errors), method="inverted_cdf")
    for _ in range(4):
        fitted = scales[:, None] * shapes
        spread = errors**2 + (LEAST_ERROR * fitted) ** 2
        weights = shapes**2 / (spread + (sigmas - fitted) ** 2 / 4)
        scales = np.average(ratios, 1, weights)
    return scales, np.log1p((sigmas - scales[:, None] * shapes) ** 2 / errors**2 / 4).mean(1), weights
