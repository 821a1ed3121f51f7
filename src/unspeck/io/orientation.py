"""Turning pixels the way that a viewer shows them."""

from dataclasses import replace

import numpy as np
from PIL import ExifTags, Image

from unspeck.io.image import ImageFile, Layer

_TRANSPOSED = (5, 6, 7, 8)
_UPSIDE_DOWN = (3, 4, 7, 8)
_MIRRORED = (2, 3, 6, 7)


def parsed_exif(exif: bytes) -> Image.Exif:
    parsed = Image.Exif()
    parsed.load(exif)
    return parsed


def upright(image: ImageFile) -> ImageFile:
    """Apply the EXIF orientation to the pixels. The metadata is left as it is."""
    if image.metadata.exif is None:
        return image
    orientation = parsed_exif(image.metadata.exif).get(ExifTags.Base.Orientation, 1)
    return replace(image, layers=tuple(_turned_layer(layer, orientation) for layer in image.layers))


def _turned_layer(layer: Layer, orientation: int) -> Layer:
    alpha = None if layer.alpha is None else _turned(layer.alpha, orientation)
    if layer.channel_axis is None:
        return replace(layer, pixels=_turned(layer.pixels, orientation), alpha=alpha)
    planes = _turned(np.moveaxis(layer.pixels, layer.channel_axis, 0), orientation)
    return replace(layer, pixels=np.moveaxis(planes, 0, layer.channel_axis), alpha=alpha)


def _turned(planes: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _TRANSPOSED:
        planes = planes.swapaxes(-1, -2)
    if orientation in _UPSIDE_DOWN:
        planes = planes[..., ::-1, :]
    return planes[..., ::-1] if orientation in _MIRRORED else planes
