"""How many impulses of no favoured value a survey holds, given the detector's doubt of it."""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import PATCH, Flags, Survey
from unspeck.noise.profile import RAREST

DOUBTED_PER_PLAIN = 10
FAR = 0.25  # of the frame's range


def rate_in_plain_places(doubt: NDArray[np.float32]) -> float:
    """Impulses fall everywhere alike, so the patches where the detector is surest give their rate best."""
    weights = (np.mean(doubt * (1 - doubt), (1, 2)) + 0.002) ** -1
    rate = float(np.average(doubt.mean((1, 2)), weights=weights))
    # Strong grain makes every sample a little doubtful, but none of them plainly an impulse.
    return min(rate, DOUBTED_PER_PLAIN * float(np.average((doubt > 0.9).mean((1, 2)), weights=weights)))


def checked_by_far_values(rate: float, survey: Survey, planes: NDArray, ordinary: Flags) -> float:
    """Random impulses reach the quarter of the range farthest from a patch's level; grain does not.

    The detector needs this check: it undercounts dense impulses, and takes clipped grain for sparse ones.
    """
    levels, counts = survey.histogram
    low, high = levels[0], levels[-1]
    dark = np.sum(planes - (low + high) / 2, (1, 2), keepdims=True, where=ordinary) < 0
    far = ordinary & np.where(dark, planes > high - (high - low) / 4, planes < low + (high - low) / 4)
    found = float(np.quantile(far.sum((1, 2)), 0.12))  # patches of high contrast hold more
    even_rate = 4 * (found + 1.17 * found**0.5) / planes[0].size  # less that quantile's bias
    if even_rate > rate:
        return min(even_rate, 2.5 * rate)
    # Hot pixels do not reach so far either, but their frames are seldom clipped.
    clipped = counts[[0, -1]].max() > 0.03 * counts.sum()
    return max(even_rate, RAREST) if clipped and even_rate < 0.7 * rate else rate


def rate_if_even(survey: Survey, doubt: NDArray[np.float32], ordinary: Flags) -> float:
    """The rate of impulses that take every value alike, from those too far from the picture to mistake."""
    low, high = survey.histogram[0][[0, -1]]
    blocks = (len(doubt), PATCH // 8, 8, PATCH // 8, 8)
    values, trust = (survey.values.reshape(blocks) - low) / (high - low), 1.0001 - doubt.reshape(blocks)
    levels = _block_sums(values * trust) / _block_sums(trust)
    offsets = np.abs(values - levels)
    found = _block_sums((offsets > FAR) & (trust < 0.5) & ordinary.reshape(blocks))
    room = np.maximum(levels - FAR, 0) + np.maximum(1 - FAR - levels, 0)
    chances = room * _block_sums(~survey.unknown.reshape(blocks))
    plainness = 1 / (np.average(offsets**2, (1, 2, 3, 4), trust) + 0.05**2)
    return float(plainness @ found.sum((1, 2, 3, 4)) / (plainness @ chances.sum((1, 2, 3, 4))))


def _block_sums(blocks: NDArray) -> NDArray:
    """For (planes, down, rows, across, columns). NumPy is slower over both axes at once."""
    return blocks.sum(2, keepdims=True).sum(4, keepdims=True)


def bright_share(planes: NDArray, doubt: NDArray) -> float:
    trust, blame = 1.0001 - doubt, doubt * doubt
    blocks = (len(planes), planes.shape[1] // 4, 4, planes.shape[2] // 4, 4)
    total, weight = (_block_sums(each.reshape(blocks)) for each in (planes * trust, trust))
    brighter = (planes.reshape(blocks) > total / weight).reshape(planes.shape)
    return float((blame[brighter].sum() + 0.5) / (blame.sum() + 1))
