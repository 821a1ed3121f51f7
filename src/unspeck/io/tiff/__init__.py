"""TIFF, with its ImageJ, OME and GeoTIFF kinds."""

from typing import BinaryIO

from unspeck.io.formats import TIFF
from unspeck.io.image import ImageFile, WriteRequest
from unspeck.io.tiff.fresh import write_converted, write_retyped
from unspeck.io.tiff.patching import write_patched
from unspeck.io.tiff.reading import read
from unspeck.io.tiff.stacks import opened, stacks_of

__all__ = ["read", "write"]


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    if image.format is not TIFF:
        return write_converted(image, stream)
    with opened(image.path) as file:
        stacks = stacks_of(file)
        pairs = [(stacks[layer.number], layer) for layer in image.layers]
        if all(layer.pixels.dtype == stack.layer_dtype for stack, layer in pairs):
            return write_patched(file, pairs, stream, request.name)
        return write_retyped(file, pairs, stream, request.name)
