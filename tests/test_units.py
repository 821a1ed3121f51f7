import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspeck import UnspeckError
from unspeck.units import Units, cast

INTEGERS = st.sampled_from(["i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8"]).map(np.dtype)


@given(dtype=INTEGERS, value=st.floats(allow_nan=False))
def test_casting_to_integers_saturates_and_never_wraps(dtype, value):
    limits = np.iinfo(dtype)
    expected = min(max(value, limits.min), limits.max)
    assert int(cast(np.array([value]), dtype)[0]) == pytest.approx(expected, abs=0.5, rel=1e-15)


@given(source=INTEGERS, target=INTEGERS)
def test_casting_between_integers_saturates(source, target):
    own, limits = np.iinfo(source), np.iinfo(target)
    result = cast(np.array([own.min, own.max], source), target)
    assert result.tolist() == [max(own.min, limits.min), min(own.max, limits.max)]


def test_nan_is_not_turned_into_an_integer():
    with pytest.raises(UnspeckError, match="NaN"):
        cast(np.array([np.nan]), np.dtype("u1"))


@given(fraction=st.floats(0, 1), corner=st.tuples(st.integers(0, 10**5), st.integers(0, 10**5)))
def test_rounding_keeps_local_means(fraction, corner):
    rounded = Units(7, 1).restore(np.full((1, 16, 16), fraction, np.float32), np.dtype("u1"), corner)
    assert rounded.mean() == pytest.approx(7 + fraction, abs=0.03)
    assert set(rounded.ravel()) <= {7, 8}


@given(dtype=st.sampled_from(["u1", "i2", "u2", "i4"]), seed=st.integers(0, 99))
def test_whole_numbers_survive_the_round_trip(dtype, seed):
    pixels = np.random.default_rng(seed).integers(0, 250, (1, 9, 9)).astype(dtype)
    units = Units.of(pixels)
    np.testing.assert_array_equal(units.restore(units.normalise(pixels), pixels.dtype, (0, 0)), pixels)
