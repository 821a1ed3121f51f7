import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from unspeck.lines import DeadLines


def flat(seed=0):
    return np.random.default_rng(seed).normal(1000, 20, (1, 90, 120))


@given(column=st.integers(2, 114), width=st.integers(1, 3), value=st.sampled_from([0, 1000, 65535]))
def test_stuck_lines_are_found_at_any_value(column, width, value):
    frame = flat().astype(np.uint16)
    frame[..., column : column + width] = value
    expected = tuple(range(column, column + width))
    assert DeadLines.of(frame) == DeadLines(columns=expected)
    assert DeadLines.of(frame.swapaxes(1, 2)) == DeadLines(rows=expected)


def test_a_line_that_reads_only_the_bias_is_found():
    frame = flat()
    frame[:, 40] = flat(1)[:, 40] / 5
    assert DeadLines.of(frame) == DeadLines(rows=(40,))


@pytest.mark.parametrize("height", [-600, 5000])
@pytest.mark.parametrize("centre", [60, 60.5])
def test_spectral_lines_are_not_dead(height, centre):
    line = height * np.exp(-0.5 * ((np.arange(120) - centre) / (2 / 2.355)) ** 2)
    assert not DeadLines.of(flat() + line)


def test_lines_ruled_on_a_page_are_not_dead():
    page = np.where(ndimage.gaussian_filter(flat(), 2) > 1003, 0, 255)
    page[..., 50] = 0
    assert not DeadLines.of(page)


def test_a_line_that_ends_is_not_dead():
    frame = flat()
    frame[:, :60, 50] = 0
    assert not DeadLines.of(frame)


def test_marks_follow_the_corner_of_a_tile():
    marks = DeadLines(rows=(11,), columns=(3, 22)).marks((10, 20), (1, 3, 4))
    assert marks[0].astype(int).tolist() == [[0, 0, 1, 0], [1, 1, 1, 1], [0, 0, 1, 0]]
