"""The few frames that stand for a long stack. No others are read."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unspeck import streaming
from unspeck.array_types import is_dask
from unspeck.arrays import Layout
from unspeck.frames import Survey
from unspeck.lazy import Array, Shape
from unspeck.noise.defects import FRAMES_COMPARED, spread_frames
from unspeck.stacks import Stack

FRAMES_ESTIMATED = 9


def sampled_surveys(stack: Stack) -> Iterator[Survey]:
    """Of each frame of the sampled pictures."""
    survey = streaming.surveys
    if is_dask(stack.pixels):
        from unspeck.chunked import surveys as survey
    for place in _spread_places(stack.pixels.shape[:-3], FRAMES_ESTIMATED):
        yield from survey(stack[place])


def compared_frames(array: Array, layout: Layout, most: int = FRAMES_COMPARED) -> NDArray:
    """In memory, as (frames, channels, rows, columns)."""
    axis = layout.channel_axis
    planar = array[..., None, :, :] if axis is None else np.moveaxis(array, axis, -3)
    return np.asarray(np.stack([planar[place] for place in _spread_places(planar.shape[:-3], most)]))


def _spread_places(shape: Shape, most: int) -> list[tuple[int, ...]]:
    numbers = spread_frames(math.prod(shape), most)
    return [tuple(map(int, np.unravel_index(number, shape))) for number in numbers]
