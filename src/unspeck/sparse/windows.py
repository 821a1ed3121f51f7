"""Overlapping windows: cutting a picture into them, transforming them, and averaging them back."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Estimator = Callable[[Floats], tuple[Floats, Floats]]
"""From windows as (planes, count, AREA) to estimates of some planes, and a weight for each of those."""

SIDE = 8
AREA = SIDE * SIDE
BLOCK = 64  # BLAS keeps a product of this size on the calling thread, and the engine already uses every core
WINDOWS_AT_ONCE = 2048  # so that the working arrays stay in the cache
EVEN = np.ones(SIDE, np.float32)


def average_windows(planes: Floats, estimate: Estimator, stride: int = 1, taper: Floats = EVEN) -> Floats:
    """Estimates every `stride`th window, and gives each pixel the weighted mean of those that cover it."""
    margin = SIDE - stride
    padded = np.pad(planes, [(0, 0), (margin, margin), (margin, margin)], "symmetric")
    windows = sliding_window_view(padded, (SIDE, SIDE), (1, 2))[:, ::stride, ::stride]
    rows, columns = windows.shape[1:3]
    band = max(WINDOWS_AT_ONCE // columns, 1)
    sums, weights = np.zeros_like(padded), np.zeros(windows.shape[:3], np.float32)
    for top in range(0, rows, band):
        estimates, trust = estimate(windows[:, top : top + band].reshape(len(planes), -1, AREA))
        kept = len(estimates)
        weights[:kept, top : top + band] = trust.reshape(kept, -1, columns)
        estimates *= trust[..., None]
        _overlap(estimates.reshape(kept, -1, columns, SIDE, SIDE), sums[:kept, top * stride :], stride, taper)
    totals = np.zeros_like(sums[:kept])
    _overlap(weights[:kept, :, :, None, None], totals, stride, taper)
    inside = np.s_[:kept, margin:-margin, margin:-margin]
    return sums[inside] / totals[inside]


def _overlap(windows: Floats, sums: Floats, stride: int, taper: Floats) -> None:
    """Adds (planes, rows, columns, SIDE, SIDE) into place; last axes of one stand for even windows."""
    planes, rows, columns, height, width = windows.shape
    windows = np.ascontiguousarray(windows.transpose(3, 4, 0, 1, 2))
    strips = np.zeros((height, planes, rows, sums.shape[2]), np.float32)
    for offset, factor in enumerate(taper):
        strips[..., offset : offset + columns * stride : stride] += windows[:, offset % width] * factor
    for offset, factor in enumerate(taper):
        sums[:, offset : offset + rows * stride : stride] += strips[offset % height] * factor


def times(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, a block at a time."""
    flat, matrix = rows.reshape(-1, rows.shape[-1]), np.ascontiguousarray(matrix)
    product = np.empty((len(flat), matrix.shape[1]), np.float32)
    whole = len(flat) - len(flat) % BLOCK
    blocks = flat[:whole].reshape(-1, BLOCK, flat.shape[1])
    np.matmul(blocks, matrix, out=product[:whole].reshape(-1, BLOCK, matrix.shape[1]))
    np.matmul(flat[whole:], matrix, out=product[whole:])
    return product.reshape(*rows.shape[:-1], matrix.shape[1])


def energy(rows: Floats) -> Floats:
    return np.einsum("...i,...i->...", rows, rows)
