"""A lazy array gives what NumPy gives, and reads no more than it must."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from unspeck import lazy

SHAPES = npst.array_shapes(min_dims=2, max_dims=4, max_side=6)


def numbered(shape, reads=None):
    array = np.arange(math.prod(shape)).reshape(shape)

    def read(region):
        if reads is not None:
            reads.append(array[region].size)
        return array[region]

    return array, lazy.LazyArray(shape, array.dtype, read, (1,) * len(shape))


@settings(max_examples=150)
@given(SHAPES, st.data())
def test_views_of_views_equal_numpys(shape, data):
    array, view = numbered(shape)
    for _ in range(2):
        order = data.draw(st.permutations(range(array.ndim)))
        array, view = array.transpose(order), view.transpose(order)
        key = data.draw(npst.basic_indices(array.shape, min_dims=1, allow_newaxis=True))
        array, view = array[key], view[key]
        assert view.shape == array.shape
        if not array.size:
            return
        np.testing.assert_array_equal(np.asarray(view), array, strict=True)


@given(st.sampled_from([(12, 4, 5), (2, 6, 4, 5), (3, 1, 4, 4, 5, 1), (-1, 5), (4, 3, 20)]), st.data())
def test_any_part_of_a_reshaped_array_equals_numpys(shape, data):
    array, view = numbered((1, 4, 3, 4, 5))
    key = data.draw(npst.basic_indices(array.reshape(shape).shape, min_dims=1))
    if array.reshape(shape)[key].size:
        np.testing.assert_array_equal(np.asarray(view.reshape(shape)[key]), array.reshape(shape)[key])


def test_operators_read_only_what_is_looked_at():
    reads = []
    array, view = numbered((50, 4, 5), reads)
    marks = lazy.any_along((np.minimum(view, 70) % 7 == 0) | (view > array[0] + 990), 1)
    assert not reads
    expected = ((np.minimum(array, 70) % 7 == 0) | (array > array[0] + 990)).any(1)
    np.testing.assert_array_equal(np.asarray(marks[2]), expected[2])
    assert max(reads) == 20


@given(SHAPES, st.integers(1, 80), st.data())
def test_blocks_cover_an_array_once_in_whole_chunks(shape, samples, data):
    chunks = tuple(data.draw(st.integers(1, 4)) for _ in shape)
    visits = np.zeros(shape, int)
    for region in lazy.grid(lazy.whole(shape), lazy.grown(chunks, shape, samples)):
        visits[region] += 1
        assert visits[region].size <= max(samples, math.prod(chunks))
        assert not any(span.start % chunk for span, chunk in zip(region, chunks, strict=True))
    assert (visits == 1).all()


@given(SHAPES, st.integers(1, 80))
def test_blocks_without_chunks_come_in_the_order_of_a_file(shape, samples):
    array, _ = numbered(shape)
    regions = lazy.grid(lazy.whole(shape), lazy.grown((1,) * len(shape), shape, samples))
    np.testing.assert_array_equal(np.concatenate([array[each].ravel() for each in regions]), array.ravel())
