"""TIFF, with its ImageJ, OME and GeoTIFF kinds."""

from contextlib import nullcontext
from typing import BinaryIO

from tifffile import TiffFile

from unspeck.io.formats import TIFF
from unspeck.io.image import ImageFile, WriteRequest
from unspeck.io.tiff.fresh import write_converted, write_retyped
from unspeck.io.tiff.patching import write_patched
from unspeck.io.tiff.reading import read, read_lazily
from unspeck.io.tiff.stacks import opened, stacks_of

__all__ = ["read", "read_lazily", "write"]


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    if image.format is not TIFF:
        return write_converted(image, stream)
    # A streamed file is still open, and a second list of its pages would cost as much memory again.
    with nullcontext(image.details) if isinstance(image.details, TiffFile) else opened(image.path) as file:
        stacks = stacks_of(file)
        pairs = [(stacks[layer.number], layer) for layer in image.layers]
        if all(layer.pixels.dtype == stack.layer_dtype for stack, layer in pairs):
            return write_patched(file, pairs, stream, request.name)
        return write_retyped(file, pairs, stream, request.name)
