"""Between a frame's own numbers and the float32, of about unit range, that methods work in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unspeck.errors import UnspeckError

_FARTHEST = 1e7  # in ranges; beyond it float32 sums would overflow or drown the picture
_PLASTIC = 1.324717957244746  # its powers spread rounding thresholds evenly over a plane


@dataclass(frozen=True)
class Units:
    origin: float
    span: float

    @classmethod
    def of(cls, samples: NDArray) -> Units:
        """From finite samples, unmoved by a few outliers."""
        if samples.size == 0:
            return cls(0.0, 1.0)
        ordered = np.sort(samples.astype(np.result_type(samples.dtype, np.float32)), axis=None)
        low, middle, high = (float(ordered[int(share * ordered.size)]) for share in (0.002, 0.5, 0.998))
        return cls(middle, high - low or float(ordered[-1]) - float(ordered[0]) or abs(middle) or 1.0)

    def normalise(self, pixels: NDArray) -> NDArray[np.float32]:
        working = np.result_type(pixels.dtype, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.subtract(pixels, self.origin, dtype=working, order="C")
            values /= self.span
        return np.clip(values, -_FARTHEST, _FARTHEST, out=values).astype(np.float32, copy=False)

    def restore(self, values: NDArray[np.float32], dtype: np.dtype, corner: tuple[int, int]) -> NDArray:
        """Back to `dtype`. `corner` is where these values start in their frame."""
        pixels = np.multiply(values, self.span, dtype=np.result_type(dtype, np.float32))
        pixels += self.origin
        if dtype.kind in "iu":
            pixels += _dither(values.shape[-2:], corner)
        return cast(pixels, dtype)


def cast(pixels: NDArray, dtype: np.dtype) -> NDArray:
    """A copy in `dtype`, rounded and clipped where that is an integer type."""
    if dtype.kind == "f" or np.can_cast(pixels.dtype, dtype):
        return pixels.astype(dtype)
    if dtype.kind == "b":
        return pixels > 0.5
    limits = np.iinfo(dtype)
    if pixels.dtype.kind != "f":
        return np.clip(pixels, limits.min, limits.max).astype(dtype)
    if np.isnan(pixels).any():
        raise UnspeckError(f"The image holds NaN, which {dtype} cannot hold.")
    rounded = np.rint(pixels, dtype=np.result_type(pixels.dtype, dtype, np.float32))
    highest = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return np.clip(rounded, limits.min, highest, out=rounded).astype(dtype)


def _dither(shape: tuple[int, ...], corner: tuple[int, int]) -> NDArray[np.float32]:
    """Offsets within ±0.5, so that rounding keeps local means. They depend on place alone, not on tiling."""
    down, across = (
        ((start + np.arange(size)) / _PLASTIC**power % 1).astype(np.float32)
        for start, size, power in zip(corner, shape, (1, 2), strict=True)
    )
    offsets = down[:, None] + across
    offsets -= np.rint(offsets)
    return offsets * np.float32(0.9998)  # so that a whole number stays itself
