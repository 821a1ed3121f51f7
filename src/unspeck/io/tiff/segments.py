"""A page's samples to compressed strips or tiles, cut as the page was."""

import io
import itertools
from collections.abc import Iterator

import imagecodecs
import numpy as np
from PIL import Image
from tifffile import COMPRESSION, PREDICTOR, TIFF, TiffFile, TiffPage

from unspeck.lazy import Array, fits_in_memory, loaded

_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
_LOSSLESS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)


def compression_for(page: TiffPage, *, to_colour: bool) -> COMPRESSION:
    """The page's own compression where that is surely lossless and can be written."""
    if page.compression in _FAX and not to_colour:
        return COMPRESSION.CCITTFAX4
    return COMPRESSION(page.compression) if page.compression in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE


def segment_shape(page: TiffPage) -> tuple[int, int, int]:
    """The depth, rows and columns of a strip or tile."""
    if page.is_tiled:
        return page.tiledepth, page.tilelength, page.tilewidth
    return 1, page.rowsperstrip, page.imagewidth


def encoded(
    samples: Array, page: TiffPage, compression: COMPRESSION, predictor: int, bits: int
) -> Iterator[bytes]:
    """Encode samples shaped (planes, depth, rows, columns, interleaved samples)."""
    samples = loaded(samples) if fits_in_memory(samples.size) else samples
    samples = samples.astype(samples.dtype.newbyteorder(page.parent.byteorder), copy=False)
    for piece in _pieces(samples, page):
        if compression == COMPRESSION.CCITTFAX4:
            yield _fax(piece[..., 0])
            continue
        if predictor != PREDICTOR.NONE:
            piece = TIFF.PREDICTORS[predictor](piece, axis=-2)
        rows = _packed(piece.reshape(len(piece), -1), bits)
        yield bytes(rows if compression == COMPRESSION.NONE else TIFF.COMPRESSORS[compression](rows))


def _pieces(samples: Array, page: TiffPage) -> Iterator[np.ndarray]:
    size = segment_shape(page)
    starts = [range(0, length, step) for length, step in zip(samples.shape[1:4], size, strict=True)]
    for plane, z, y, x in itertools.product(range(len(samples)), *starts):
        piece = samples[plane, z : z + size[0], y : y + size[1], x : x + size[2]]
        if page.is_tiled:  # tiles are always whole; only the last strip may be short
            piece = np.pad(
                piece,
                [(0, full - has) for full, has in zip((*size, piece.shape[3]), piece.shape, strict=True)],
            )
        yield np.ascontiguousarray(piece, samples.dtype).reshape(-1, *piece.shape[2:])


def _packed(rows: np.ndarray, bits: int) -> np.ndarray:
    """Return each row as bytes."""
    if rows.dtype == bool:
        return np.packbits(rows, axis=-1)
    if bits == 8 * rows.dtype.itemsize:
        return rows.view(np.uint8)
    native = rows.astype(rows.dtype.newbyteorder("="))
    packed = imagecodecs.packints_encode(native, bits, runlen=rows.shape[1])
    return np.frombuffer(packed, np.uint8).reshape(len(rows), -1)


def _fax(rows: np.ndarray) -> bytes:
    """Only Pillow has a Group 4 encoder; take the one strip out of its file."""
    buffer = io.BytesIO()
    Image.fromarray(rows).save(buffer, "TIFF", compression="group4", strip_size=rows.size)
    buffer.seek(0)
    with TiffFile(buffer) as file:
        (offset,), (count,) = file.pages.first.dataoffsets, file.pages.first.databytecounts
    return buffer.getvalue()[offset : offset + count]
