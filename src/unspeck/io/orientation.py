"""Turning pixels the way that a viewer shows them."""

import struct
from dataclasses import replace

import numpy as np
from PIL import ExifTags, Image

from unspeck.io.image import EXIF_PREFIX, ImageFile, Layer

_TRANSPOSED = (5, 6, 7, 8)
_UPSIDE_DOWN = (3, 4, 7, 8)
_MIRRORED = (2, 3, 6, 7)


def parsed_exif(exif: bytes) -> Image.Exif | None:
    """None if it is malformed."""
    parsed = Image.Exif()
    try:
        parsed.load(exif)
    except SyntaxError, ValueError, struct.error:
        return None
    return parsed


def orientation_of(image: ImageFile) -> int:
    """EXIF's orientation, from 1 to 8. Like a viewer, this takes what it cannot read for upright."""
    exif = parsed_exif(image.metadata.exif or b"")
    orientation = exif.get(ExifTags.Base.Orientation) if exif else None
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def exif_for(orientation: int) -> bytes | None:
    """A block that holds nothing else, or none for an upright image."""
    if orientation == 1:
        return None
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes().removeprefix(EXIF_PREFIX)


def upright(image: ImageFile) -> ImageFile:
    """Apply the EXIF orientation to the pixels. The metadata is left as it is."""
    orientation = orientation_of(image)
    return replace(image, layers=tuple(_turned_layer(layer, orientation) for layer in image.layers))


def _turned_layer(layer: Layer, orientation: int) -> Layer:
    alpha = None if layer.alpha is None else turned(layer.alpha, orientation)
    if layer.channel_axis is None:
        return replace(layer, pixels=turned(layer.pixels, orientation), alpha=alpha)
    planes = turned(np.moveaxis(layer.pixels, layer.channel_axis, 0), orientation)
    return replace(layer, pixels=np.moveaxis(planes, 0, layer.channel_axis), alpha=alpha)


def turned(planes: np.ndarray, orientation: int) -> np.ndarray:
    """The last two axes, from how they are stored to how they are shown."""
    if orientation in _TRANSPOSED:
        planes = planes.swapaxes(-1, -2)
    if orientation in _UPSIDE_DOWN:
        planes = planes[..., ::-1, :]
    return planes[..., ::-1] if orientation in _MIRRORED else planes


def turned_back(planes: np.ndarray, orientation: int) -> np.ndarray:
    """Only the two quarter turns are not their own inverses."""
    return turned(planes, {6: 8, 8: 6}.get(orientation, orientation))
