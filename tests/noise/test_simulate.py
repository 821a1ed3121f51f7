import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unspeck
from unspeck import UnspeckError

GREY = np.full((200, 200), 128, np.uint8)


def test_a_seed_repeats_the_noise():
    first, again, other = (unspeck.add_noise(GREY, sigma=5, density=0.1, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.mean(first != other) > 0.8


@given(density=st.floats(0, 1), jitter=st.integers(0, 10))
def test_impulses_have_the_density_and_values_asked_for(density, jitter):
    noisy = unspeck.add_noise(GREY, density=density, values=(16, 239), jitter=jitter, seed=0).astype(int)
    for value in (16, 239):
        assert np.mean(np.abs(noisy - value) <= jitter) == pytest.approx(density / 2, abs=0.01)
    assert np.mean(noisy != 128) == pytest.approx(density, abs=0.01)


def test_random_impulses_take_every_8_bit_value():
    assert len(np.unique(unspeck.add_noise(GREY, density=0.5, seed=0))) == 256


def test_floats_are_not_clipped_and_integers_do_not_wrap():
    assert unspeck.add_noise(GREY * 0.0, sigma=20, seed=0).std() == pytest.approx(20, rel=0.02)
    assert unspeck.add_noise(GREY * 0, sigma=20, seed=0).max() < 120


def test_shot_noise_grows_with_the_level():
    assert unspeck.add_noise(GREY * 4.0, gain=3, seed=0).var() == pytest.approx(3 * 512, rel=0.03)


def test_correlated_grain_keeps_its_sigma():
    grain = unspeck.add_noise(GREY * 0.0, sigma=1, correlation=0.6, seed=0)
    assert grain.std() == pytest.approx(1, abs=0.03)
    assert np.mean(grain[1:] * grain[:-1]) == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize(("whole_pixels", "together"), [(True, 0.3), (False, 0.3**3)])
def test_impulses_hit_channels_apart_or_together(whole_pixels, together):
    noisy = unspeck.add_noise(np.dstack([GREY] * 3), density=0.3, values=0, whole_pixels=whole_pixels, seed=0)
    assert (noisy == 0).all(-1).mean() == pytest.approx(together, abs=0.01)


@pytest.mark.parametrize("options", [{"sigma": -1}, {"density": 20}, {"values": ()}, {"seed": -1}])
def test_impossible_noise_is_refused(options):
    with pytest.raises(UnspeckError, match=next(iter(options))):
        unspeck.add_noise(GREY, **options)
