import numpy as np
import pytest

import unspeck


def ramp(low, high):
    return np.linspace(low, high, 256).round().astype(np.uint8)[None].repeat(256, 0)


@pytest.mark.parametrize("clean", [ramp(130, 170), ramp(90, 140)], ids=["bright", "dark"])
@pytest.mark.parametrize("seed", range(2))
def test_strong_grain_that_is_clipped_is_not_taken_for_impulses(clean, seed):
    noisy = unspeck.add_noise(clean, sigma=50, seed=seed)
    report = unspeck.estimate_noise(noisy)
    assert report.impulse_values == ()
    assert report.sigma == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize("density", [0.005, 0.03])
def test_salt_among_clipped_grain_is_still_found(density):
    noisy = unspeck.add_noise(ramp(40, 240), sigma=25, density=density, values=(255,), seed=0)
    assert unspeck.estimate_noise(noisy).impulse_values == (255,)
