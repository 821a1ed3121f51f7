"""Image files as `mask` and `protect` arrays, and flags as such files."""

import math
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unspeck import io
from unspeck.errors import UnspeckError
from unspeck.lazy import Array, any_along, anywhere, broadcast

_SUFFIXES = {"PNG": ".png", "TIFF": ".tif", "FITS": ".fits", "NPY": ".npy"}
_BY_CHANNEL = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:unspeck="urn:unspeck:" unspeck:Marks="channels"/>'
    b"</rdf:RDF></x:xmpmeta>"
)
"""Tells a saved mask, where red marks the red channel, from a painted one, where it marks the pixel."""


@dataclass(frozen=True, eq=False)
class MaskFile:
    """An image whose pixels are marked where they are neither zero nor fully transparent."""

    image: io.ImageFile

    @classmethod
    def read(cls, path: Path) -> MaskFile:
        files = ExitStack()
        mask = cls(files.enter_context(io.opened(path)))
        weakref.finalize(mask, files.close)  # the mask of a streamed stack is streamed too
        return mask

    def marks_for(self, layer: io.Layer, position: int, count: int, orientation: int = 1) -> Array:
        """Return the marks for one of `count` layers, from a file whose EXIF gives `orientation`."""
        own = self._layer_for(position, count)
        marks, axis = self._marks(own), layer.channel_axis
        if axis is not None and marks.size == layer.pixels.size and self._marks_channels(own):
            own_axis = -3 if own.channel_axis is None else own.channel_axis  # as FITS holds colour
            moved = np.moveaxis(marks, own_axis, axis) if marks.ndim > 2 else marks
            for candidate in (marks, moved) if self.image.format.name == "NPY" else (moved, marks):
                if candidate.squeeze().shape == layer.pixels.squeeze().shape:
                    return candidate.reshape(layer.pixels.shape)
        if own.channel_axis is not None and marks.shape != layer.plane_shape:
            marks = any_along(marks, own.channel_axis)
        # A mask that fits only when turned was drawn on the picture as a viewer shows it.
        for candidate in (marks, io.turned_back(marks, orientation)):
            if candidate.shape[-2:] == layer.plane_shape[-2:]:
                if candidate.size == math.prod(layer.plane_shape):
                    return layer.per_sample(candidate.reshape(layer.plane_shape))
                if candidate.ndim == 2:
                    return layer.per_sample(broadcast(candidate, layer.plane_shape))
        raise UnspeckError(
            f"{self.image.path} has shape {marks.shape}, but the image has {layer.plane_shape}."
        )

    def doubts_about(self, image: io.ImageFile) -> tuple[str, ...]:
        """A note where the mask fits the image both as it is stored and as it is shown."""
        orientation = io.orientation_of(image)
        if orientation in (1, io.orientation_of(self.image)) or not image.layers:
            return ()
        pixels = np.broadcast_to(False, image.layers[0].plane_shape)
        if io.turned(pixels, orientation).shape != pixels.shape:
            return ()
        return (
            f"{self.image.path} was applied to the pixels as stored; viewers show them turned or mirrored.",
        )

    def _layer_for(self, position: int, count: int) -> io.Layer:
        """A file's quality planes are its mask. As many layers as are being cleaned go one to each."""
        layers = [layer for layer in self.image.layers if layer.role == "quality"] or self.image.layers
        if len(layers) not in (1, count):
            raise UnspeckError(f"{self.image.path} holds {len(layers)} masks for {count} datasets.")
        return layers[position % len(layers)]

    def _marks(self, own: io.Layer) -> Array:
        # Lossy compression leaves ripples around every mark.
        marks = own.pixels > io.full_scale(own.pixels.dtype) / 2 if self.image.lossy else own.pixels != 0
        if own.alpha is None:
            return marks
        visible = own.per_sample(own.alpha != 0)
        is_black_on_clear = anywhere(np.logical_not, visible) and not anywhere(np.logical_and, marks, visible)
        return visible if is_black_on_clear else marks & visible

    def _marks_channels(self, own: io.Layer) -> bool:
        could_be_painted = own.axes_declared and own.channels == 3
        return not could_be_painted or self.image.metadata.xmp == _BY_CHANNEL


def mask_suffix(source: Path) -> str:
    """A format that holds whatever the source's does, and opens in the same programs."""
    named = io.format_named_by(source)
    if named is None or named.streams == "always":
        return ".tif"
    return _SUFFIXES.get(named.name, ".png")


def mask_format(path: Path) -> io.Format:
    named = io.format_named_by(path)
    if named is None or named.name not in _SUFFIXES:
        raise UnspeckError(f"A mask is saved as {', '.join(_SUFFIXES.values())}, and {path} is none of them.")
    return named


def mask_image(source: io.ImageFile, flagged: Sequence[tuple[io.Layer, Array]], path: Path) -> io.ImageFile:
    """Layers' flags as an image for `path`: white where flagged, and turned in a viewer as the source is."""
    named = mask_format(path)
    layers = []
    for layer, flags in flagged:
        axis = layer.channel_axis
        if axis is not None and layer.channels != 3 and not named.scientific:
            flags, axis = any_along(flags, axis), None
        layers.append(io.Layer(flags * np.uint8(255), axis, name=layer.name))
    in_colour = any(layer.channels == 3 for layer in layers)
    metadata = io.Metadata(
        exif=io.exif_for(io.orientation_of(source)) if "exif" in named.carries else None,
        xmp=_BY_CHANNEL if in_colour else None,
        timing=source.metadata.timing,
    )
    return io.new_image(layers, metadata)
