"""Sigma without a network, from the principal components of weakly textured windows (Liu et al.)."""

import numpy as np
from scipy.special import gammaincinv, ndtri

from unspeck.frames import Survey
from unspeck.sparse.coding import principal_components
from unspeck.sparse.windows import AREA, SIDE, Floats, energy

ROUNDS = 3
FEWEST_WINDOWS = 2 * AREA
CONFIDENCE = 0.999  # that a window of pure noise counts as weakly textured
LOWEST_QUARTER = 0.65  # of a semicircle has its mean this many radii below the centre


def distinct_share(survey: Survey) -> float:
    """Of a survey's samples. In a small frame its patches overlap, and are filled out with reflections."""
    return min(survey.pixel_count / survey.values[:, 0].size, 1)


def estimate_sigma(windows: Floats, distinct: float) -> float:
    """From one channel's windows, as (count, AREA), of which the share `distinct` repeat no others."""
    squares = windows.reshape(-1, SIDE, SIDE)
    if len(windows) * distinct < FEWEST_WINDOWS:
        return _median_detail(squares)
    differences = SIDE * (SIDE - 2)
    down, across = squares[:, 2:] - squares[:, :-2], squares[:, :, 2:] - squares[:, :, :-2]
    texture = sum(energy(each.reshape(-1, differences)) for each in (down, across)) / (2 * differences)
    # In pure noise, texture / 2σ² is about gamma-distributed with a mean of one.
    shape = differences / 2
    ceiling = 2 * gammaincinv(shape, CONFIDENCE) / shape
    sigma = _noise_floor(windows, distinct)
    for _ in range(ROUNDS):
        weak = texture < ceiling * sigma**2
        if np.count_nonzero(weak) * distinct < FEWEST_WINDOWS:
            break
        sigma = _noise_floor(windows[weak], distinct)
    return sigma


def _noise_floor(windows: Floats, distinct: float) -> float:
    """From the quarter of the principal deviations where the picture is faintest.

    Those of pure noise spread about σ in a semicircle of radius σ√(dimensions / count), which is allowed for.
    """
    precise = windows.astype(np.float64)
    deviations = np.sqrt(principal_components(precise.T @ precise / len(windows))[0])
    radius = np.sqrt(len(deviations) / (len(windows) * distinct))
    return float(deviations[-AREA // 4 :].mean() / (1 - LOWEST_QUARTER * radius))


def _median_detail(squares: Floats) -> float:
    """Donoho's estimate, from the finest diagonal Haar coefficients."""
    detail = np.diff(np.diff(squares, axis=1), axis=2) / 2
    return float(np.median(np.abs(detail)) / ndtri(0.75)) if detail.size else 0.0
