"""Treats a lazy stack as its result is read: whole pictures where they fit in memory, else tiles."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from unspeck import lazy
from unspeck.engine import Plan, plan_survey, treat_stack, treat_window
from unspeck.excerpts import Piece, patchwork, surveyed_regions
from unspeck.frames import Survey
from unspeck.lazy import LazyArray, Region, Shape
from unspeck.options import Options
from unspeck.stacks import Stack

_PICTURES_PLANNED = 16


def treated(stack: Stack, options: Options, dtype: np.dtype) -> LazyArray:
    """Nothing is kept, so each part should be read once, in blocks of the result's chunks."""
    shape, options = stack.pixels.shape, replace(options, spares_memory=True)

    def read_pictures(region: Region) -> NDArray:
        channels, rows, columns = region[-3:]
        return treat_stack(stack[region[:-3]].map(lazy.loaded), options, dtype)[..., channels, rows, columns]

    @lru_cache(_PICTURES_PLANNED)
    def plans_for(place: tuple[int, ...]) -> list[Plan | None]:
        return [plan_survey(survey, options) for survey in surveys(stack[place])]

    def read_tiles(region: Region) -> NDArray:
        *leading, channels, rows, columns = region
        tiles = [
            treat_window(stack[place], plans_for(place), (rows, columns), options, dtype)[channels]
            for place in lazy.places(tuple(leading))
        ]
        return np.reshape(tiles, lazy.extent(region))

    if _pictures_fit(shape):
        return LazyArray(shape, dtype, read_pictures, (*stack.pixels.chunks[:-3], *shape[-3:]))
    side = math.isqrt(lazy.BLOCK_SAMPLES // shape[-3])
    return LazyArray(shape, dtype, read_tiles, (*[1] * (len(shape) - 3), shape[-3], side, side))


def surveys(picture: Stack) -> list[Survey]:
    """Of one picture, in memory or lazy."""
    shape = picture.pixels.shape
    if not lazy.is_lazy(picture.pixels) or _pictures_fit(shape):
        return picture.map(lazy.loaded).surveys()
    # Patch by patch, a wide strip or a large chunk would be decoded a hundred times.
    wanted, pieces = surveyed_regions(shape, picture.mosaic), []
    for block in lazy.blocks(shape, picture.pixels.chunks):
        if any(lazy.shared(block, region) for region in wanted):
            pieces += Piece(block, picture[block].map(lazy.loaded)).cut(wanted)
    return patchwork(shape, pieces).surveys()


def suits_streaming(pixels: LazyArray) -> bool:
    """Whether stacked pixels are chunked so that `treated` neither holds much nor decodes much twice."""
    pictures = math.prod(pixels.chunks[:-3])
    if _pictures_fit(pixels.shape):
        return lazy.fits_in_memory(pictures * math.prod(pixels.shape[-3:]))
    is_compact = max(pixels.chunks[-2:]) <= 2 * math.isqrt(lazy.BLOCK_SAMPLES)
    return pictures == 1 and is_compact and math.prod(pixels.chunks) <= lazy.BLOCK_SAMPLES // 4


def _pictures_fit(shape: Shape) -> bool:
    return lazy.fits_in_memory(math.prod(shape[-3:]))
