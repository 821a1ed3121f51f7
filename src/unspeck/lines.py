"""Finds dead rows and columns, which only the whole length of a frame tells from a thin dark line."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BANDS = 6
BAND = 12
SHORTEST = 32
WIDEST_STUCK = 3
NEARLY_ALL = 0.92
DITHER_PERIOD = 4  # an ordered dither has constant lines too, between lines that repeat so
DEPTH = 5  # in typical steps between neighbours
SHEERNESS = 0.15  # optics blur a real line, so its flanks are darkened by more than this share of its depth


@dataclass(frozen=True)
class DeadLines:
    rows: tuple[int, ...] = ()
    columns: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.rows or self.columns)

    @classmethod
    def of(cls, pixels: NDArray) -> DeadLines:
        """Of a (channels, rows, columns) frame. A colour image is past the sensor: its lines were drawn."""
        rows, columns = pixels.shape[1:]
        if min(rows, columns) < SHORTEST:
            return cls()
        upright = np.concatenate([pixels[:, band] for band in _bands(rows)], 1)
        if (upright[1:] != upright[0]).any():
            return cls()
        turned = np.concatenate([pixels[0, :, band].T for band in _bands(columns)])
        return cls(_dead_columns(turned), _dead_columns(upright[0]))

    def marks(self, corner: tuple[int, int], shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The dead pixels of the part of the frame that starts at `corner`."""
        down, across = (
            np.isin(start + np.arange(size), dead)
            for start, size, dead in zip(corner, shape[-2:], (self.rows, self.columns), strict=True)
        )
        return np.broadcast_to(down[:, None] | across, shape)


def _bands(size: int) -> list[slice]:
    starts = np.linspace(0, size - BAND, min(BANDS, size // BAND)).astype(int).tolist()
    return [slice(start, start + BAND) for start in starts]


def _dead_columns(samples: NDArray) -> tuple[int, ...]:
    values = samples.astype(np.result_type(samples.dtype, np.float32))
    values[np.isinf(values)] = np.nan
    repeats = (values[1:] == values[:-1]).mean(0)
    # Beside a dead column the sensor still shows grain. Beside a ruled line, the page is as flat as the line.
    patterned = (values[DITHER_PERIOD:] == values[:-DITHER_PERIOD]).mean(0) > 0.6
    live = (repeats < 0.5) & ~patterned & ~np.isnan(values).any(0)
    if not live.any():
        return ()
    dead = np.zeros(len(live), bool)
    for width in range(1, WIDEST_STUCK + 1):
        found = live[1 : -width - 2] & live[width + 2 : -1]
        inside = [slice(2 + offset, offset - width - 1) for offset in range(width)]
        stuck = np.all([repeats[each] > NEARLY_ALL for each in inside], 0)
        found &= stuck | _sunken(values, inside) if width < WIDEST_STUCK else stuck
        for each in inside:
            dead[each] |= found
    return tuple(np.flatnonzero(dead).tolist())


def _sunken(values: NDArray, inside: list[slice]) -> NDArray[np.bool_]:
    """Whether columns lie far below both flanks along their whole length, with sheer sides."""
    width = len(inside)
    far_left, left = values[:, : -width - 3], values[:, 1 : -width - 2]
    right, far_right = values[:, width + 2 : -1], values[:, width + 3 :]
    columns: list[NDArray] = [values[:, each] for each in inside]  # inline, it stalls mypy
    depths = np.minimum(left, right) - np.maximum.reduce(columns)
    sunken = (depths > 0).mean(0) > NEARLY_ALL
    if not sunken.any():
        return sunken
    depth = np.median(depths[:, sunken], 0)
    for flank, beyond in ((left, far_left), (right, far_right)):
        steps = beyond[:, sunken] - flank[:, sunken]
        clear = (DEPTH * np.median(np.abs(steps), 0) < depth) & (np.median(steps, 0) < SHEERNESS * depth)
        sunken[sunken], depth = clear, depth[clear]
    return sunken
