"""Fitting an image into a format: what is refused, what is adapted and what is named as lost."""

import math
from dataclasses import replace

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.io.formats import PNM, TIFF, Format
from unspeck.io.image import ImageFile, Layer, full_scale
from unspeck.io.orientation import upright
from unspeck.lazy import mapped

_METADATA_NAMES = {"icc": "ICC profile", "exif": "EXIF", "xmp": "XMP", "dpi": "DPI", "timing": "frame timing"}


def not_carried(*names: str) -> list[str]:
    return [f"Not carried over: {', '.join(dict.fromkeys(names))}."] if names else []


def check_fit(image: ImageFile, target: Format, dtype: str | None = None) -> None:
    """Refuse a target that would lose depth, alpha, channels or frames."""
    losses = [_loss(layer, image, target, np.dtype(dtype or layer.pixels.dtype)) for layer in image.layers]
    if target is not image.format and not image.layers:
        raise UnspeckError("the input holds no image of two or more dimensions to convert")
    if len(image.layers) > 1 and not target.several_layers:
        losses.append(f"{len(image.layers)} separate images")
    for loss in filter(None, losses):
        raise UnspeckError(f"{target.name} cannot hold {loss}; write a .tif file instead")


def convert(image: ImageFile, target: Format) -> tuple[ImageFile, list[str]]:
    """Return the image as the target's writer takes it, and notes on what stays behind."""
    check_fit(image, target)
    if target is image.format:
        return replace(image, layers=tuple(_in_stored_dtype(layer, target) for layer in image.layers)), []
    if "exif" not in target.carries:
        image = upright(image)
    lost = [
        name
        for field, name in _METADATA_NAMES.items()
        if getattr(image.metadata, field) is not None and field not in target.carries
    ]
    if not target.several_layers and any(layer.nodata is not None for layer in image.layers):
        lost.append("nodata value")
    notes = not_carried(*lost, *image.metadata.others)
    layers = [_channels_last(layer, target) for layer in image.layers]
    if target is not TIFF:
        layers = [_straight_alpha(layer) for layer in layers]
    if not target.scientific and target is not PNM and layers[0].maximum is not None:
        notes.append(f"Values from 0 to {layers[0].maximum} were stretched to {target.name}'s full range.")
        layers = [_stretched(layers[0], layers[0].pixels.dtype)]
    stored = tuple(_in_stored_dtype(layer, target) for layer in layers)
    return replace(image, layers=stored, details=None), notes


def _loss(layer: Layer, image: ImageFile, target: Format, dtype: np.dtype) -> str | None:
    frames = math.prod(layer.plane_shape[:-2])
    animated = target.frames == "animation" and image.metadata.timing is not None
    if _stored_dtype(dtype, target) is None:
        return f"{dtype.name} samples without loss of depth"
    if layer.alpha is not None and not target.alpha:
        return "the alpha channel"
    if layer.cmyk and not target.cmyk:
        return "CMYK colour"
    if target is image.format:
        return None
    if layer.channels not in (1, 3) and not layer.cmyk and not target.scientific:
        return f"{layer.channels} colour channels"
    if frames > 1 and target.frames != "any" and not animated:
        return f"a stack of {frames} frames"
    return None


def _stored_dtype(dtype: np.dtype, target: Format) -> np.dtype | None:
    # Picture formats would show integers as floats in another range, so those are no substitute.
    kinds = "bu" if dtype.kind in "biu" and not target.scientific else "buif"
    candidates = (np.dtype(name) for name in target.dtypes)
    return next((each for each in candidates if each.kind in kinds and np.can_cast(dtype, each)), None)


def _in_stored_dtype(layer: Layer, target: Format) -> Layer:
    stored = _stored_dtype(layer.pixels.dtype, target)
    if stored is None or stored.name == layer.pixels.dtype.name:
        return layer
    if layer.pixels.dtype == bool and not target.scientific:
        return _stretched(layer, stored)
    return replace(layer, pixels=layer.pixels.astype(stored))


def _channels_last(layer: Layer, target: Format) -> Layer:
    """Put channels last and, for picture formats, drop axes of length one."""
    if layer.channel_axis is not None:
        layer = replace(layer, pixels=np.moveaxis(layer.pixels, layer.channel_axis, -1), channel_axis=-1)
    if target.scientific:
        return layer
    plane = (*(length for length in layer.plane_shape[:-2] if length > 1), *layer.plane_shape[-2:])
    colour = layer.channels > 1
    layer = replace(
        layer,
        pixels=layer.pixels.reshape((*plane, layer.channels) if colour else plane),
        channel_axis=-1 if colour else None,
        alpha=None if layer.alpha is None else layer.alpha.reshape(plane),
    )
    only_plain_grey_is_bilevel = layer.pixels.dtype == bool and (colour or layer.alpha is not None)
    return _stretched(layer, np.dtype("uint8")) if only_plain_grey_is_bilevel else layer


def _stretched(layer: Layer, dtype: np.dtype) -> Layer:
    factor = full_scale(dtype) / (layer.maximum or full_scale(layer.pixels.dtype))
    alpha = None if layer.alpha is None else np.rint(layer.alpha * factor).astype(dtype)
    return replace(layer, pixels=np.rint(layer.pixels * factor).astype(dtype), alpha=alpha, maximum=None)


def _straight_alpha(layer: Layer) -> Layer:
    if layer.alpha is None or not layer.premultiplied:
        return layer
    dtype = layer.pixels.dtype
    white = layer.maximum or full_scale(dtype)
    colour = layer.pixels * layer.per_sample(white / mapped(np.where, layer.alpha == 0, white, layer.alpha))
    if dtype.kind != "f":
        colour = np.minimum(np.rint(colour), white)
    return replace(layer, pixels=colour.astype(dtype), premultiplied=False)
