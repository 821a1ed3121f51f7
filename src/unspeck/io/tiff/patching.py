"""Writing a TIFF as a copy of its source with only the pixel data replaced.

Every tag and private block stays where it was, so that offsets which no library knows of stay true.
"""

import shutil
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tifffile import (
    COMPRESSION,
    FILLORDER,
    PHOTOMETRIC,
    PLANARCONFIG,
    PREDICTOR,
    TiffFile,
    TiffFrame,
    TiffPage,
)

from unspeck.errors import UnspeckError
from unspeck.io.image import Layer
from unspeck.io.pyramids import shrunk
from unspeck.io.samples import bytes_of
from unspeck.io.tiff import ome, segments, tags
from unspeck.io.tiff.stacks import Stack
from unspeck.lazy import Array, is_lazy

_CLASSIC_LIMIT = 2**32 - 2**24
_CLOUD_LAYOUT_INTACT, _CLOUD_LAYOUT_BROKEN = (
    b"KNOWN_INCOMPATIBLE_EDITION=NO\n ",
    b"KNOWN_INCOMPATIBLE_EDITION=YES\n",
)


def write_patched(file: TiffFile, pairs: list[tuple[Stack, Layer]], stream: BinaryIO, name: str) -> list[str]:
    with Path(file.filehandle.path).open("rb") as source:
        shutil.copyfileobj(source, stream)
    notes = []
    for stack, layer in pairs:
        if layer.edited:
            notes += _replace_stack(stack, layer, stream)
            for level in map(Stack, stack.reduced):
                old = level.layer(layer.number, lazily=is_lazy(layer.pixels) and level.can_stream)
                _replace_stack(level, replace(old, pixels=shrunk(layer, old.pixels.shape)), stream)
    return notes + _rename_in_ome(file, stream, name) + _unmark_cloud_layout(stream)


def _replace_stack(stack: Stack, layer: Layer, stream: BinaryIO) -> list[str]:
    stored, key = stack.stored(layer), stack.page
    if stack.series.dataoffset is not None and not stack.is_palette:
        stream.seek(stack.series.dataoffset)
        stream.writelines(bytes_of(stored, stored.dtype.newbyteorder(key.parent.byteorder)))
        return []
    by_page = stored.reshape(len(stack.pages), *key.shaped[:-1], -1)
    compression = segments.compression_for(key, to_colour=stack.is_palette)
    for page, samples in zip(stack.pages, by_page, strict=True):
        _replace_page(page, samples, compression, stack.is_palette, stream)
    if compression == key.compression:
        return []
    return [f"Compression changed from {COMPRESSION(key.compression).name} to lossless {compression.name}."]


def _replace_page(
    page: TiffPage | TiffFrame,
    samples: Array,
    compression: COMPRESSION,
    to_colour: bool,
    stream: BinaryIO,
) -> None:
    key = page.keyframe
    assert key is not None
    directory = tags.Directory(stream, key.parent.tiff, page.offset)
    if key.fillorder != FILLORDER.MSB2LSB:
        directory.drop(tags.FILL_ORDER)
    bits, predictor = key.bitspersample, key.predictor
    if compression != key.compression or compression == COMPRESSION.CCITTFAX4:
        directory.drop(*tags.OF_CODEC, tags.PREDICTOR)
        directory.set_shorts(tags.COMPRESSION, compression)
        predictor = PREDICTOR.NONE
    if to_colour:
        bits = 8 * samples.dtype.itemsize
        directory.drop(*tags.OF_PALETTE)
        if tags.PLANAR in key.tags:
            directory.set_shorts(tags.PLANAR, PLANARCONFIG.CONTIG)
        directory.set_shorts(tags.SAMPLES_PER_PIXEL, 3)
        directory.set_shorts(tags.BITS_PER_SAMPLE, bits, bits, bits)
    if to_colour or key.photometric == PHOTOMETRIC.YCBCR:
        directory.set_shorts(tags.PHOTOMETRIC, PHOTOMETRIC.RGB)
    offsets, counts = _place(segments.encoded(samples, key, compression, predictor, bits), page, stream)
    if not key.parent.is_bigtiff and stream.seek(0, 2) > _CLASSIC_LIMIT:
        raise UnspeckError("the result is too large for a classic TIFF; convert the input to BigTIFF first")
    directory.set_offsets(tags.TILE_OFFSETS if key.is_tiled else tags.STRIP_OFFSETS, offsets)
    directory.set_offsets(tags.TILE_BYTE_COUNTS if key.is_tiled else tags.STRIP_BYTE_COUNTS, counts)
    directory.save()


def _place(
    pieces: Iterable[bytes], page: TiffPage | TiffFrame, stream: BinaryIO
) -> tuple[list[int], list[int]]:
    """Put new segments where the old ones lay, and those that do not fit at the end."""
    gaps: deque[range] = deque()
    for offset, count in sorted(set(zip(page.dataoffsets, page.databytecounts, strict=True))):
        stream.seek(offset)
        stream.write(bytes(count))
        start = gaps.pop().start if gaps and gaps[-1].stop == offset else offset
        gaps.append(range(start, offset + count))
    offsets, counts = [], []
    for piece in pieces:
        if gaps and len(piece) > len(gaps[0]):
            gaps.rotate(-1)
        if gaps and len(piece) <= len(gaps[0]):
            offsets.append(stream.seek(gaps[0].start))
            stream.write(piece)
            gaps[0] = gaps[0][len(piece) :]
        else:
            offsets.append(tags.append(stream, piece))
        counts.append(len(piece))
    return offsets, counts


def _rename_in_ome(file: TiffFile, stream: BinaryIO, name: str) -> list[str]:
    first = file.pages.first
    if not first.is_ome:
        return []
    xml = tags.raw_value(first, tags.DESCRIPTION)
    if (renamed := ome.renamed(xml, name)) != xml:
        directory = tags.Directory(stream, file.tiff, first.offset)
        directory.set_text(tags.DESCRIPTION, renamed)
        directory.save()
    if ome.is_part_of_a_set(xml) and name != file.filename:
        return ["Its OME metadata names other files of a set; to link the results, write them to a folder."]
    return []


def _unmark_cloud_layout(stream: BinaryIO) -> list[str]:
    """GDAL asks whoever edits a cloud-optimised GeoTIFF to say so in its header."""
    stream.seek(0)
    position = stream.read(512).find(_CLOUD_LAYOUT_INTACT)
    if position < 0:
        return []
    stream.seek(position)
    stream.write(_CLOUD_LAYOUT_BROKEN)
    return ["The tiles are no longer in cloud-optimised order; gdal_translate -of COG restores it."]
