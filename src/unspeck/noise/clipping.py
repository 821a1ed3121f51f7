"""Tells the pile that clipped grain leaves at an end of the range from salt or pepper."""

import math

import numpy as np

from unspeck.frames import Survey
from unspeck.noise.profile import Grain, Spot

DENSEST = 0.06  # no pile passes for more
FARTHEST_SHARE = 0.25  # of the patches; there a pile is smallest, and impulses as many as anywhere
LEEWAY = 2.0  # since sigma reads low while the pile counts as impulses


def is_clipped_grain(spot: Spot, survey: Survey, grains: tuple[Grain, ...]) -> bool:
    limits = [limit for limit in survey.limits if spot.low <= limit <= spot.high]
    if not limits or spot.density > DENSEST:
        return False
    levels = np.median(survey.values, (2, 3))
    expected = np.array(
        [_tail(grain, level, limits[0]) for row in levels for grain, level in zip(grains, row, strict=True)]
    )
    found = spot.holds(survey.values).mean((2, 3)).ravel()
    farthest = expected <= np.quantile(expected, FARTHEST_SHARE)
    return bool(found[farthest].sum() < LEEWAY * expected[farthest].sum())


def _tail(grain: Grain, level: float, limit: float) -> float:
    """The share of the samples around `level` that lie past `limit`."""
    sigma = grain.sigma_at(level)
    return math.erfc(abs(limit - level) / sigma / math.sqrt(2)) / 2 if sigma else 0.0
