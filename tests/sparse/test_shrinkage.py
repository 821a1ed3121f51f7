"""The shrinkage rules, against the densities that they come from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from unspeck.sparse.shrinkage import (
    LAPLACE_PEAK,
    Densities,
    maximum_likelihood,
    mildly_sparse,
    strongly_sparse,
)


def most_likely(noisy, penalty):
    candidates = np.linspace(0, noisy, 20001)
    return candidates[np.argmin((candidates - noisy) ** 2 / 2 + penalty(np.abs(candidates)))]


@pytest.mark.parametrize("peak", [0.8, 1.0, 2.0])
@pytest.mark.parametrize(("noisy", "deviation"), [(0.2, 1), (5, 1), (-7, 0.5), (4, 3)])
def test_the_strong_rule_finds_the_most_likely_value(peak, noisy, deviation):
    def width(alpha):
        return np.sqrt(alpha * (alpha + 1) / 2)

    alpha = brentq(lambda alpha: (alpha + 2) / (2 * width(alpha)) - peak, 1e-3, 1e3)
    expected = most_likely(noisy, lambda size: (alpha + 3) * np.log(width(alpha) + size / deviation))
    assert strongly_sparse(np.array(noisy), deviation, peak) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("noisy", [0.1, 1.0, -4.0])
def test_the_mild_rule_finds_the_most_likely_value(noisy):
    def penalty(size):
        return 0.3 * size**2 / 2 + 0.4 * size

    sizes = np.linspace(0, 20, 20001)
    density = np.exp(-penalty(sizes)) / np.trapezoid(np.exp(-penalty(sizes)), sizes)
    mean_size, variance = (np.trapezoid(density * sizes**power, sizes) for power in (1, 2))
    deviation = np.sqrt(variance)
    shrunk = mildly_sparse(np.array(noisy), deviation, deviation * density[0] / 2, mean_size / deviation)
    assert shrunk == pytest.approx(most_likely(noisy, penalty), abs=1e-3)


@given(peak=st.floats(0, 5), mean_size=st.floats(0.05, 1), deviation=st.floats(0.1, 1e6))
def test_any_density_shrinks_towards_zero_and_keeps_the_order(peak, mean_size, deviation):
    noisy = np.linspace(-30, 30, 121, dtype=np.float32)[:, None]
    densities = Densities(np.float32([peak]), np.float32([mean_size]))
    shrunk = maximum_likelihood(noisy, densities, np.float32([[deviation]]))
    assert (np.abs(shrunk) <= np.abs(noisy)).all()
    assert (np.diff(shrunk, axis=0) >= 0).all()
    np.testing.assert_array_equal(shrunk, -shrunk[::-1])


def test_fitting_tells_mild_from_strong_components():
    normal = np.random.default_rng(0).normal(size=(2, 50_000))
    fitted = Densities.fit(np.stack([7 * normal[0], normal[0] * normal[1]], 1))
    assert fitted.peak[0] == pytest.approx(1 / np.sqrt(2 * np.pi), abs=0.02)
    assert fitted.peak[1] > LAPLACE_PEAK
    np.testing.assert_allclose(fitted.mean_size, [np.sqrt(2 / np.pi), 2 / np.pi], atol=0.01)
