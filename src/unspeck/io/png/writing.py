"""Pixels to a PNG file, among the chunks that they came with."""

import itertools
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np

from unspeck.errors import UnspeckError
from unspeck.io.conversion import not_carried
from unspeck.io.image import ImageFile, Layer, WriteRequest
from unspeck.io.png import metadata
from unspeck.io.png.animation import animation_chunks
from unspeck.io.png.chunks import GREY, GREY_ALPHA, PALETTE, RGB, Chunk, Details, Header, find, pieces, split

# The standard forbids copying an unknown chunk whose last letter is upper case once pixels have changed.
_KNOWN = b"cHRM gAMA iCCP sRGB cICP mDCV cLLI sPLT tIME pCAL sCAL sTER orNT".split()
_TIED_TO_COLOUR_TYPE = (b"PLTE", b"tRNS", b"hIST", b"bKGD", b"sBIT")


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    details = image.details if isinstance(image.details, Details) else None
    timing = image.metadata.timing if len(layer.plane_shape) == 3 else None
    if details and not timing:
        layer = _with_colour_key(layer, details)
    header = _header(layer)
    if header.depth < 8 and header.colour_type != GREY:
        raise UnspeckError("PNG cannot hold colour or alpha at one bit")
    chunks, lost = _kept_chunks(details, header) if details else (metadata.to_chunks(image.metadata), [])
    data: Iterable[Chunk]
    if timing:
        frames = [
            b"".join(each.data for each in _compressed(frame, header.depth)) for frame in layer.interleaved()
        ]
        data = animation_chunks(header, frames, timing, bool(details and details.has_poster))
    else:
        data = _compressed(layer.interleaved(), header.depth)
    stream.writelines(pieces(header, itertools.chain(chunks, data)))
    return not_carried(*lost)


def _header(layer: Layer) -> Header:
    height, width = layer.plane_shape[-2:]
    dtype = layer.pixels.dtype
    depth = 1 if dtype.kind == "b" else layer.maximum.bit_length() if layer.maximum else 8 * dtype.itemsize
    colour_type = (RGB if layer.channels == 3 else GREY) + (0 if layer.alpha is None else GREY_ALPHA)
    return Header(width, height, depth, colour_type)


def _with_colour_key(layer: Layer, details: Details) -> Layer:
    """Where one colour stood for transparent, let it do so again, and keep opaque pixels off it."""
    key = find(details.chunks, b"tRNS")
    same_depth = _header(layer).depth == details.header.depth
    if key is None or layer.alpha is None or details.header.colour_type == PALETTE or not same_depth:
        return layer
    samples = np.atleast_3d(layer.pixels).copy()
    landed = (samples == np.frombuffer(key, ">u2")).all(axis=-1) & (layer.alpha != 0)
    samples[landed, -1] ^= samples.dtype.type(1)
    return replace(layer, pixels=samples.reshape(layer.pixels.shape), alpha=None)


def _kept_chunks(details: Details, header: Header) -> tuple[list[Chunk], list[str]]:
    source = details.header
    same_type = (source.colour_type, source.depth) == (header.colour_type, header.depth)
    from_palette = source.colour_type == PALETTE and header.colour_type & RGB and header.depth == 8
    kept, lost = [], []
    for chunk in details.chunks:
        if (
            chunk.kind in _KNOWN
            or chunk.kind[3:].islower()
            or (same_type and chunk.kind in _TIED_TO_COLOUR_TYPE)
        ):
            kept.append(chunk)
        elif chunk.kind == b"bKGD" and from_palette:
            colour = (find(details.chunks, b"PLTE") or b"")[3 * chunk.data[0] :][:3]
            kept.append(Chunk(b"bKGD", struct.pack(">HHH", *colour)))
        elif chunk.kind == b"sBIT" and from_palette:
            kept.append(Chunk(b"sBIT", chunk.data + (b"" if header.colour_type == RGB else b"\x08")))
        elif chunk.kind not in (b"PLTE", b"tRNS"):
            lost.append(metadata.chunk_name(chunk))
    return kept, lost


def _compressed(samples: np.ndarray, depth: int) -> Iterator[Chunk]:
    if depth < 8:
        # Rows of packed samples are filtered exactly like rows of 8-bit grey.
        bits = np.unpackbits(samples.astype(np.uint8)[..., None], axis=-1)[..., -depth:]
        samples = np.packbits(bits.reshape(len(samples), -1), axis=-1)
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    # One filter and run-length matching suit photographs, and cost far less than the default search.
    options = imagecodecs.PNG
    file = imagecodecs.png_encode(samples, strategy=options.STRATEGY.RLE, filter=options.FILTER.PAETH)
    return (chunk for chunk in split(bytes(file)) if chunk.kind == b"IDAT")
