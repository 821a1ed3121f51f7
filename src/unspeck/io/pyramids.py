"""The smaller levels of a pyramid, which would still show the old pixels unless they were made again."""

import math

import numpy as np

from unspeck import lazy
from unspeck.errors import UnspeckError
from unspeck.io.image import Layer
from unspeck.lazy import LazyArray, Region, Shape


def shrunk(layer: Layer, shape: Shape) -> LazyArray:
    """The mean of the pixels that each new one covers."""
    pixels, absent = layer.pixels, layer.absent()
    if len(shape) != pixels.ndim or any(np.greater(shape, pixels.shape)):
        raise UnspeckError(f"its pyramid level of shape {shape} is no reduction of {pixels.shape}")
    # Averaging would mix nodata and hidden colours into the picture.
    averages = absent is None or not lazy.anywhere(np.asarray, absent)
    edges = [_edges(full, small) for full, small in zip(pixels.shape, shape, strict=True)]
    cell = lazy.grown((1,) * len(shape), shape, lazy.BLOCK_SAMPLES * math.prod(shape) // pixels.size)

    def reduced(region: Region) -> np.ndarray:
        bounds = [each[span.start : span.stop + 1] for each, span in zip(edges, region, strict=True)]
        values = np.asarray(pixels[tuple(slice(int(each[0]), int(each[-1])) for each in bounds)])
        for axis, each in enumerate(bounds):
            starts, counts = each[:-1] - each[0], np.diff(each)
            if not averages:
                values = values.take(starts + counts // 2, axis)
            elif counts.max() > 1:
                sums = np.add.reduceat(values, starts, axis, float)
                values = sums / counts.reshape(-1, *[1] * (len(shape) - axis - 1))
        return np.rint(values) if values.dtype.kind == "f" and pixels.dtype.kind != "f" else values

    return lazy.assembled(shape, pixels.dtype, cell, reduced)


def _edges(full: int, small: int) -> np.ndarray:
    """Levels are mostly made with a whole factor, whose last pixel is short or whose remainder is dropped."""
    factor = round(full / small)
    if small in (full // factor, -(-full // factor)):
        return np.minimum(np.arange(small + 1) * factor, full)
    return np.arange(small + 1) * full // small
