"""Rules that shrink noisy components. Components are in units of sigma, so the noise has variance one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unspeck.sparse.windows import Floats

LAPLACE_PEAK = 0.5**0.5
PEAK_WIDTH = 0.3  # in standard deviations; a narrower count sees only the flat areas of the pictures
THRESHOLD = 3.1


@dataclass(frozen=True, eq=False)
class Densities:
    """The shape of each component's density, whatever its standard deviation d."""

    peak: Floats  # d·p(0)
    mean_size: Floats  # E|s| / d

    @classmethod
    def fit(cls, components: NDArray) -> Densities:
        sizes = np.abs(components) / np.sqrt(np.mean(components**2, 0))
        peak = np.mean(sizes < PEAK_WIDTH, 0) / (2 * PEAK_WIDTH)
        return cls(peak.astype(np.float32), sizes.mean(0).astype(np.float32))


def maximum_likelihood(noisy: Floats, densities: Densities, deviation: Floats) -> Floats:
    """The published rule: each component is shrunk by the model that fits its density."""
    shrunk = strongly_sparse(noisy, deviation, np.maximum(densities.peak, LAPLACE_PEAK + 1e-3))
    if (mild := densities.peak < LAPLACE_PEAK).any():
        shrunk[..., mild] = mildly_sparse(
            noisy[..., mild], deviation[..., mild], densities.peak[mild], densities.mean_size[mild]
        )
    return shrunk


def mildly_sparse(noisy: NDArray, deviation: NDArray, peak: NDArray, mean_size: NDArray) -> NDArray:
    """g(u) = sign(u) max(0, |u| − b) / (1 + a), for p ∝ exp(−as²/2 − b|s|)."""
    slope = np.clip((2 * peak - mean_size) / np.maximum(1 - mean_size**2, 1e-6), 0, 1 / mean_size)
    a, b = (1 - slope * mean_size) / deviation**2, slope / deviation
    return np.sign(noisy) * np.maximum(np.abs(noisy) - b, 0) / (1 + a)


def strongly_sparse(noisy: NDArray, deviation: NDArray, peak: NDArray) -> NDArray:
    """g(u) = sign(u) max(0, (|u| − cd)/2 + ½√((|u| + cd)² − 4(α + 3))), for p ∝ (c + |s|/d)^−(α + 3)."""
    k = peak**2
    alpha = (2 - k + np.sqrt(k * (k + 4))) / (2 * k - 1)
    cd = np.sqrt(alpha * (alpha + 1) / 2) * deviation
    size = np.abs(noisy)
    radicand = (size + cd) ** 2 - 4 * (alpha + 3)
    # The same root, in a form that does not cancel where cd is large.
    loss = 2 * (alpha + 3) / (size + cd + np.sqrt(np.maximum(radicand, 0)))
    return np.copysign(np.maximum(size - loss, 0) * (radicand > 0), noisy)


def threshold_gain(noisy: Floats) -> Floats:
    """u⁸ / (u⁸ + t⁸): a hard threshold without its jump, which a rounding error could trip."""
    ratio = np.minimum(noisy * noisy * THRESHOLD**-2, 100)
    ratio *= ratio
    ratio *= ratio
    return ratio / (ratio + 1)


def wiener_gain(variance: Floats) -> Floats:
    """v / (v + 1), for a component whose own variance is v."""
    return variance / (variance + 1)
