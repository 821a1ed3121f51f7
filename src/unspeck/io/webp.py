"""WebP. Pillow codes each frame; the container is built here, so that no frame is merged or cropped."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageSequence
from PIL.WebPImagePlugin import WebPImageFile

from unspeck.errors import UnspeckError
from unspeck.io.formats import WEBP
from unspeck.io.image import EXIF_PREFIX, ImageFile, Layer, Metadata, Timing, WriteRequest
from unspeck.io.limits import check_size

_MAX_SIDE = 16383
_FRAME_HEADER_BYTES = 16
_REPLACE_CANVAS = b"\x02"
_BITSTREAM = (b"ALPH", b"VP8 ", b"VP8L")
_KNOWN = (*_BITSTREAM, b"VP8X", b"ICCP", b"ANIM", b"ANMF", b"EXIF", b"XMP ")


@dataclass(frozen=True)
class _Details:
    background: bytes = bytes(4)
    unknown_chunks: bytes = b""
    exif: bytes | None = None
    """As it was stored: some programs add JPEG's prefix."""


def read(path: Path) -> ImageFile:
    file = path.read_bytes()
    if file[12:16] == b"VP8X":  # the decoder allocates the canvas as it opens the file
        check_size((int.from_bytes(file[24:27], "little") + 1) * (int.from_bytes(file[27:30], "little") + 1))
    frames, milliseconds = [], []
    with WebPImageFile(io.BytesIO(file)) as picture:
        check_size(picture.width * picture.height * picture.n_frames)
        for frame in ImageSequence.Iterator(picture):
            frames.append(np.asarray(frame))
            milliseconds.append(frame.info["duration"])
    animated = len(frames) > 1
    layer = Layer.from_interleaved(
        np.stack(frames) if animated else frames[0], has_alpha=picture.mode == "RGBA"
    )
    chunks = list(_chunks(file[12 : 8 + int.from_bytes(file[4:8], "little")]))
    in_frames = [
        each for kind, data in chunks if kind == b"ANMF" for each in _chunks(data[_FRAME_HEADER_BYTES:])
    ]
    found = dict(chunks + in_frames)
    unknown = b"".join(_chunk(kind, data) for kind, data in chunks if kind not in _KNOWN)
    metadata = Metadata(
        icc=found.get(b"ICCP"),
        exif=found[b"EXIF"].removeprefix(EXIF_PREFIX) if b"EXIF" in found else None,
        xmp=found.get(b"XMP "),
        timing=Timing(tuple(milliseconds), picture.info["loop"]) if animated else None,
        others=("private WebP chunks",) if unknown else (),
    )
    details = _Details(found.get(b"ANIM", bytes(4))[:4], unknown, found.get(b"EXIF"))
    return ImageFile(path, WEBP, (layer,), metadata, lossy=b"VP8L" not in found, details=details)


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,), metadata = image.layers, image.metadata
    height, width = layer.plane_shape[-2:]
    if max(height, width) > _MAX_SIDE:
        raise UnspeckError(f"WebP cannot hold more than {_MAX_SIDE} pixels on a side")
    details = image.details if isinstance(image.details, _Details) else _Details()
    lossy = image.format is WEBP and image.lossy and not request.lossless
    size = _three_bytes(width - 1) + _three_bytes(height - 1)
    if timing := metadata.timing:
        body = _chunk(b"ANIM", details.background + struct.pack("<H", min(timing.plays, 65535)))
        for frame, milliseconds in zip(layer.interleaved(), timing.milliseconds, strict=True):
            header = bytes(6) + size + _three_bytes(round(milliseconds)) + _REPLACE_CANVAS
            body += _chunk(b"ANMF", header + _bitstream(frame, lossy))
    else:
        body = _bitstream(layer.interleaved(), lossy)
    # A grey profile on what is now RGB would be invalid.
    icc = metadata.icc if layer.channels == 3 else None
    features = {32: icc, 16: layer.alpha is not None, 8: metadata.exif, 4: metadata.xmp, 2: timing}
    flags = sum(bit for bit, present in features.items() if present)
    parts = [_chunk(b"VP8X", struct.pack("<I", flags) + size), _chunk(b"ICCP", icc), body]
    parts += [
        _chunk(b"EXIF", details.exif or metadata.exif),
        _chunk(b"XMP ", metadata.xmp),
        details.unknown_chunks,
    ]
    stream.write(_chunk(b"RIFF", b"WEBP" + b"".join(parts)))
    return ["Not carried over: grey ICC profile."] if metadata.icc and not icc else []


def _bitstream(frame: np.ndarray, lossy: bool) -> bytes:
    """Code one frame. A lossy file does not record its quality, so only the highest is surely no lower."""
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "WEBP", lossless=not lossy, quality=100 if lossy else 50, exact=True)
    return b"".join(
        _chunk(kind, data) for kind, data in _chunks(buffer.getvalue()[12:]) if kind in _BITSTREAM
    )


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + length % 2


def _chunk(kind: bytes, data: bytes | None) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2) if data else b""


def _three_bytes(number: int) -> bytes:
    return number.to_bytes(3, "little")
