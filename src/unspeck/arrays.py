"""From the caller's array, with whatever axes it has, to frames of one or three channels."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unspeck.array_types import is_dask
from unspeck.errors import UnspeckError
from unspeck.lazy import Array, broadcast, is_lazy, with_axis

ChannelAxis = int | Literal["auto"] | None
BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")


def as_image(image: Any) -> Array:
    """The array itself wherever possible, never a copy."""
    try:
        array = image if is_lazy(image) or is_dask(image) else np.asanyarray(image)
    except ValueError as error:
        raise UnspeckError("The image is not a rectangular array.") from error
    if array.dtype.kind == "c":
        raise UnspeckError("The image holds complex values: pass its magnitude, or each part by itself.")
    if array.dtype.kind not in "buif":
        raise UnspeckError(
            f"The image must be an array of numbers, not {type(image).__name__} of {array.dtype}."
        )
    if array.ndim < 2:
        raise UnspeckError(f"An image needs at least two axes, but this array has shape {array.shape}.")
    if np.isnan(array.size):
        raise UnspeckError("The Dask array's shape is not known: call its compute_chunk_sizes() first.")
    if array.size == 0:
        raise UnspeckError(f"The image is empty: its shape is {array.shape}.")
    return array


def output_dtype(image_dtype: np.dtype, dtype: DTypeLike | None) -> np.dtype:
    try:
        chosen = image_dtype if dtype is None else np.dtype(dtype)
    except TypeError as error:
        raise UnspeckError(f"{dtype!r} is not a NumPy dtype.") from error
    if chosen.kind not in "buif":
        raise UnspeckError(f"dtype must be an integer, float or bool type, not {chosen}.")
    return chosen


@dataclass(frozen=True)
class Layout:
    """What each axis of an image means."""

    shape: tuple[int, ...]
    channel_axis: int | None
    mosaic: bool = False

    @classmethod
    def of(cls, shape: tuple[int, ...], channel_axis: ChannelAxis, bayer: str | None = None) -> Layout:
        if bayer is not None and str(bayer).upper() not in BAYER_PATTERNS:
            raise UnspeckError(f"bayer must be one of {', '.join(BAYER_PATTERNS)}, not {bayer!r}.")
        if channel_axis == "auto":
            channel_axis = -1 if len(shape) > 2 and shape[-1] in (1, 3, 4) else None
        if channel_axis is None:
            return cls(shape, None, bayer is not None)
        if (
            not isinstance(channel_axis, Integral)
            or len(shape) < 3
            or not -len(shape) <= channel_axis < len(shape)
        ):
            raise UnspeckError(f"channel_axis={channel_axis!r} does not fit an image of shape {shape}.")
        if bayer is not None and shape[channel_axis] > 1:
            raise UnspeckError("bayer is for a raw mosaic, but this image already has channels.")
        return cls(shape, int(channel_axis) % len(shape), bayer is not None)

    @property
    def plane_axes(self) -> tuple[int, ...]:
        """Those of the rows and the columns."""
        return tuple(axis for axis in range(len(self.shape)) if axis != self.channel_axis)[-2:]

    def stacked(self, array: Array) -> Array:
        """A view as pictures, (..., 1 or 3, rows, columns). Other counts of channels are pictures too."""
        planes = array if self.channel_axis is None else np.moveaxis(array, self.channel_axis, -3)
        return planes if self._is_colour else planes[..., None, :, :]

    def unstacked(self, pictures: Array) -> Array:
        planes = pictures if self._is_colour else pictures[..., 0, :, :]
        return planes if self.channel_axis is None else np.moveaxis(planes, -3, self.channel_axis)

    def frames(self, array: NDArray) -> Iterator[NDArray]:
        """Views of an array of this shape, each (1 or 3, rows, columns) and each treated by itself."""
        return frames_of(self.stacked(array), self.mosaic)

    def spread(self, name: str, flags: Any) -> Array | None:
        """A per-pixel option as a view of the image's shape."""
        if flags is None:
            return None
        flags = flags if is_lazy(flags) or is_dask(flags) else np.asarray(flags)
        if flags.dtype.kind not in "buif":
            raise UnspeckError(f"{name} must be an array of true and false, not of {flags.dtype}.")
        flags = flags if flags.dtype == bool else flags.astype(bool)
        if flags.shape == self.shape:
            return flags
        pixels = tuple(size for axis, size in enumerate(self.shape) if axis != self.channel_axis)
        if flags.shape not in (pixels, pixels[-2:]):
            raise UnspeckError(
                f"{name} has shape {flags.shape}, which does not fit an image of shape {self.shape}."
            )
        flags = broadcast(flags, pixels)
        return (
            flags if self.channel_axis is None else broadcast(with_axis(flags, self.channel_axis), self.shape)
        )

    @property
    def _is_colour(self) -> bool:
        return self.channel_axis is not None and self.shape[self.channel_axis] == 3


def frames_of(pictures: Array, mosaic: bool) -> Iterator[Array]:
    """Each picture, or each of a mosaic's sites."""
    for index in np.ndindex(pictures.shape[:-3]):
        picture = pictures[index]
        sites = (picture[:, row::2, column::2] for row, column in np.ndindex(2, 2)) if mosaic else [picture]
        yield from (site for site in sites if site.size)
