"""Layers to a FITS file: into the units that they came from, or into new ones."""

import gzip
import io
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
from astropy.io import fits

from unspeck.io.fits.headers import CHECKSUMS, add_history, parsed, sealed
from unspeck.io.fits.reading import lazy_samples, plain_bytes, stored_units
from unspeck.io.fits.scaling import Scaling, other_sign, sign_offset
from unspeck.io.formats import FITS
from unspeck.io.image import ImageFile, Layer, WriteRequest
from unspeck.io.samples import bytes_of, copied_bytes
from unspeck.lazy import Array, is_lazy, mapped

Pieces = Iterator[bytes | memoryview]

_BLOCK = 2880


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    suffix = Path(request.name).suffix.lower()
    # No name and no time in the gzip header: they would be the temporary file's.
    packed = gzip.GzipFile("", "wb", 6, stream, mtime=0) if suffix == ".gz" else nullcontext(stream)
    compress = suffix == ".fz" and image.path.suffix.lower() != ".fz"
    with packed as output:
        if image.format is not FITS:
            output.writelines(_new_units(image, request.history, compress))
            return []
        notes = ["The units keep the compression that they had; run fpack to change it."] if compress else []
        output.writelines(_updated_units(image, request.history, notes))
    return notes


def _new_units(image: ImageFile, history: str, compress: bool) -> Pieces:
    if compress:
        yield fits.PrimaryHDU().header.tostring().encode()
    for index, layer in enumerate(image.layers):
        pixels = layer.pixels if layer.channel_axis is None else np.moveaxis(layer.pixels, -1, -3)
        kind = fits.ImageHDU if index or compress else fits.PrimaryHDU
        header = kind(np.broadcast_to(np.uint8(0), pixels.shape)).header
        stored = _retyped(pixels, layer.nodata, header)
        add_history(header, history)
        if compress:
            yield _compressed_unit(header, stored, "GZIP_2", None)
        else:
            yield from _plain_unit(header, stored, [])


def _updated_units(image: ImageFile, history: str, notes: list[str]) -> Pieces:
    edited = {layer.number: layer for layer in image.layers if layer.edited}
    with stored_units(image.path) as units, plain_bytes(image.path) as source:
        for number, unit in enumerate(units):
            place = unit.fileinfo()
            source.seek(place["hdrLoc"])
            header_bytes = source.read(place["datLoc"] - place["hdrLoc"])
            if number in edited:
                compressed = isinstance(unit, fits.CompImageHDU)
                header = unit.header.copy() if compressed else parsed(header_bytes)
                if compressed and "CHECKSUM" in parsed(header_bytes):
                    header["CHECKSUM"] = ""  # the table had one, so the new table gets one
                add_history(header, history)
                before = lazy_samples(unit, source) if is_lazy(edited[number].pixels) else unit.data
                yield from _edited_unit(unit, header, before, edited[number], notes)
                continue
            if number == 0 and edited:
                header = parsed(header_bytes)
                add_history(header, history)
                header_bytes = sealed(header, copied_bytes(source, place["datSpan"]), notes)
                source.seek(place["datLoc"])
            yield header_bytes
            yield from copied_bytes(source, place["datSpan"])
        source.seek(place["datLoc"] + place["datSpan"])
        yield source.read()


def _edited_unit(
    unit: fits.ImageHDU, header: fits.Header, before: Array, layer: Layer, notes: list[str]
) -> Pieces:
    scaling = Scaling.of(header)
    if scaling.physical(np.zeros(1, before.dtype)).dtype == layer.pixels.dtype:
        stored = mapped(scaling.stored, layer.pixels, before)
    else:
        stored = _retyped(layer.pixels, layer.nodata, header)
    if isinstance(unit, fits.CompImageHDU):
        yield _compressed_unit(header, stored, unit.compression_type, unit.tile_shape)
    else:
        yield from _plain_unit(header, stored, notes)


def _retyped(pixels: Array, nodata: float | None, header: fits.Header) -> Array:
    """Describe a new type in the header, and return the numbers to store."""
    for keyword in ("BSCALE", "BZERO", "BLANK"):
        header.remove(keyword, ignore_missing=True)
    dtype = pixels.dtype
    header["BITPIX"] = 8 * dtype.itemsize * (-1 if dtype.kind == "f" else 1)
    if dtype.kind == "f":
        return pixels if nodata is None else mapped(np.where, pixels == nodata, np.nan, pixels)
    zero = 0
    if (dtype.kind == "u") != (dtype.itemsize == 1):  # FITS has unsigned bytes and signed words only
        pixels = mapped(other_sign, pixels)
        header["BSCALE"], header["BZERO"] = 1, (zero := sign_offset(pixels.dtype))
    if nodata is not None:
        header["BLANK"] = int(nodata) - zero
    return pixels


def _plain_unit(header: fits.Header, stored: Array, notes: list[str]) -> Pieces:
    dtype = stored.dtype.newbyteorder(">")
    yield sealed(header, bytes_of(stored, dtype), notes)
    yield from bytes_of(stored, dtype)
    yield bytes(-stored.nbytes % _BLOCK)


def _compressed_unit(
    header: fits.Header, stored: np.ndarray, method: str, tile_shape: tuple[int, ...] | None
) -> bytes:
    """Compress without loss. Floats are quantised by every method but gzip at level 0."""
    exact_with_any_method = stored.dtype.kind != "f" and stored.dtype.itemsize <= 4
    had_checksum = any(keyword in header for keyword in CHECKSUMS)
    for keyword in CHECKSUMS:
        header.remove(keyword, ignore_missing=True)
    unit = fits.CompImageHDU(
        stored,
        header,
        compression_type=method if exact_with_any_method or method == "GZIP_1" else "GZIP_2",
        tile_shape=tile_shape,
        quantize_level=0,
        do_not_scale_image_data=True,
    )
    for keyword in ("BSCALE", "BZERO"):  # astropy drops them when it is given data
        if keyword in header:
            unit.header[keyword] = header[keyword], header.comments[keyword]
    buffer = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(buffer, output_verify="ignore", checksum=had_checksum)
    return buffer.getvalue()[_BLOCK:]
