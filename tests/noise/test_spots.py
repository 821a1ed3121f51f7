import numpy as np
import pytest
from skimage import data

import unspeck

DETAIL = data.camera()[100:228, 200:328]


def on_a_page(level):
    page = np.full((384, 384), level, np.uint8)
    page[-128:, -128:] = DETAIL
    return page


def found_in(clean, **noise):
    return unspeck.estimate_noise(unspeck.add_noise(clean, seed=0, **noise))


@pytest.mark.parametrize("density", [0.4, 0.5, 0.6])
@pytest.mark.parametrize("level", [33, 128, 200])
def test_a_flat_colour_among_dense_impulses_is_not_one_of_their_values(level, density):
    report = found_in(on_a_page(level), density=density, values=(0, 255))
    assert report.impulse_values == (0, 255)
    assert report.impulse_density == pytest.approx(density, abs=0.02)


@pytest.mark.parametrize(
    ("clean", "noise"),
    [
        (on_a_page(255), {"density": 0.7}),
        (on_a_page(0), {"density": 0.7}),
        (on_a_page(255), {"density": 0.4, "sigma": 10}),
        (data.hubble_deep_field()[:384, :384, 1], {"density": 0.4, "sigma": 30}),
        (data.hubble_deep_field()[:384, :384, 1], {"density": 0.92}),
    ],
    ids=["white page", "black page", "grainy white page", "grainy night", "night"],
)
def test_salt_on_white_and_pepper_on_black_are_found(clean, noise):
    assert found_in(clean, values=(0, 255), **noise).impulse_values == (0, 255)


@pytest.mark.parametrize("density", [0.15, 0.4])
@pytest.mark.parametrize("level", [0, 255])
def test_a_page_with_one_kind_of_impulse_is_not_taken_for_the_other(level, density):
    assert found_in(on_a_page(level), density=density, values=(255 - level,)).impulse_values == (255 - level,)
