"""What a file holds, in terms that no format owns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.io.formats import Format
from unspeck.lazy import Array, anywhere, broadcast, is_lazy, mapped, mapped_pixels, with_axis

EXIF_PREFIX = b"Exif\0\0"  # which JPEG and Pillow put before the TIFF structure

Role = Literal["image", "uncertainty", "quality", "candidate", "other"]
"""A candidate is one of several datasets that could each be the image."""


@dataclass(frozen=True, eq=False)
class Layer:
    """One array of a file: a picture, a stack, a TIFF series or a FITS extension."""

    pixels: Array
    """Frames first, then rows and columns, as stored: not rotated, and without alpha. Lazy if streamed."""
    channel_axis: int | None = None
    axes_declared: bool = True
    """False where the file does not say which axis holds channels."""
    axes: str = ""
    """A letter for each axis of `pixels`, where the file names them."""
    alpha: Array | None = None
    """Shaped like `pixels` without the channel axis."""
    premultiplied: bool = False
    cmyk: bool = False
    maximum: int | None = None
    """The largest sample that the file can store, where that is less than the dtype's."""
    nodata: float | None = None
    bayer: str | None = None
    name: str = ""
    number: int = 0
    role: Role = "image"
    edited: bool = False

    @classmethod
    def of_array(cls, pixels: Array) -> Layer:
        """For a format that does not say what the axes mean."""
        has_channels = pixels.ndim > 2 and pixels.shape[-1] in (1, 3, 4)
        return cls(pixels, channel_axis=-1 if has_channels else None, axes_declared=False)

    @property
    def channels(self) -> int:
        return 1 if self.channel_axis is None else self.pixels.shape[self.channel_axis]

    @property
    def plane_shape(self) -> tuple[int, ...]:
        """The shape of `pixels` without the channel axis."""
        if self.channel_axis is None:
            return self.pixels.shape
        return np.moveaxis(self.pixels, self.channel_axis, -1).shape[:-1]

    def per_sample(self, plane: Array) -> Array:
        """Repeat an array of `plane_shape` over the channels, without copying it."""
        if self.channel_axis is not None:
            plane = with_axis(plane, self.channel_axis)
        return broadcast(plane, self.pixels.shape)

    def absent(self) -> Array | None:
        """Mark the samples that hold no signal: nodata, and colour that is fully transparent."""
        marks = None if self.nodata is None else self.pixels == self.nodata
        if self.alpha is not None:
            hidden = self.per_sample(self.alpha == 0)
            marks = hidden if marks is None else marks | hidden
        return marks if marks is not None and (is_lazy(marks) or marks.any()) else None

    def with_pixels(self, pixels: Array) -> Layer:
        """Return this layer with new values, kept within what its file can store."""
        layer = self if pixels.dtype == self.pixels.dtype else self._retyped(pixels.dtype)
        if layer.maximum is not None:
            pixels = np.minimum(pixels, layer.maximum)
        if layer.premultiplied and layer.alpha is not None and pixels.dtype.kind == "u":
            pixels = np.minimum(pixels, np.maximum(layer.per_sample(layer.alpha), layer.pixels))
        if layer.nodata is not None:
            pixels = mapped(avoiding, pixels, layer.nodata, layer.pixels)
        absent = self.absent()
        if absent is not None:
            pixels = mapped(np.where, absent, layer.pixels, pixels)
        edited = layer.edited or anywhere(differences, layer.pixels, pixels)
        return replace(layer, pixels=pixels, edited=edited)

    def _retyped(self, dtype: np.dtype) -> Layer:
        alpha = self.alpha

        def retyped(values: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore", over="ignore"):
                return values.astype(dtype)

        if self.nodata is not None and retyped(np.array(self.nodata)).item() != self.nodata:
            raise UnspeckError(f"Its nodata value, {self.nodata}, does not fit in {dtype.name}.")
        pixels = mapped(retyped, self.pixels)
        if alpha is not None:
            opacity = alpha * (full_scale(dtype) / (self.maximum or full_scale(alpha.dtype)))
            alpha = (opacity if dtype.kind == "f" else np.rint(opacity)).astype(dtype)
        return replace(self, pixels=pixels, alpha=alpha, maximum=None, edited=True)

    def interleaved(self) -> Array:
        """Return the samples with channels last and alpha after them; plain grey gets no such axis."""
        colour = self.pixels if self.channel_axis is None else np.moveaxis(self.pixels, self.channel_axis, -1)
        if self.alpha is None:
            return colour
        parts = colour.reshape(*self.alpha.shape, -1), self.alpha[..., None]
        return mapped_pixels(lambda *each: np.concatenate(each, axis=-1), *parts)

    @classmethod
    def from_interleaved(cls, samples: np.ndarray, *, has_alpha: bool) -> Layer:
        """Split samples whose last axis holds the channels, with alpha last among them."""
        alpha = samples[..., -1] if has_alpha else None
        colour = samples[..., :-1] if has_alpha else samples
        if colour.shape[-1] == 1:
            return cls(colour[..., 0], alpha=alpha)
        return cls(colour, channel_axis=-1, alpha=alpha)


@dataclass(frozen=True)
class Timing:
    milliseconds: tuple[float, ...]
    plays: int
    """How often the animation runs; 0 is for ever."""


@dataclass(frozen=True)
class Metadata:
    """What can move from one format to another, and the names of what cannot."""

    icc: bytes | None = None
    exif: bytes | None = None
    """A TIFF structure, without `EXIF_PREFIX`."""
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    timing: Timing | None = None
    others: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ImageFile:
    path: Path
    format: Format
    layers: tuple[Layer, ...]
    metadata: Metadata = field(default_factory=Metadata)
    lossy: bool = False
    details: object = None
    """Whatever the format's own writer needs to keep the rest of the file."""

    @property
    def main_layer(self) -> Layer:
        for layer in self.layers:
            if layer.role in ("image", "candidate"):
                return layer
        raise UnspeckError(f"{self.path} holds no image of two or more dimensions.")

    @property
    def pixels(self) -> np.ndarray:
        return self.main_layer.pixels


@dataclass(frozen=True)
class WriteRequest:
    """What a format's writer is told besides the image."""

    name: str
    """The final file name; the stream is a temporary file."""
    history: str
    lossless: bool


def full_scale(dtype: np.dtype) -> int:
    """The value of white, and of opaque."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def differences(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Mark the samples that differ. NaN equals NaN."""
    differ = before != after
    return differ & ~(np.isnan(before) & np.isnan(after)) if before.dtype.kind == "f" else differ


def avoiding(values: np.ndarray, reserved: float, towards: np.ndarray) -> np.ndarray:
    """Move values that landed on a reserved one a step back towards where they came from."""
    landed = (values == reserved) & (towards != reserved)
    if not landed.any():
        return values
    moved, origin = values.copy(), towards[landed]
    if values.dtype.kind == "f":
        moved[landed] = np.nextafter(values[landed], origin)
    else:
        moved[landed] = np.clip(
            origin, values[landed] - (origin < reserved), values[landed] + (origin > reserved)
        )
    return moved
