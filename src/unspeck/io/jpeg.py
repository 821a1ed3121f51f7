"""JPEG. Pillow codes the pixels; the metadata segments and appended pictures are carried as they are."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, JpegImagePlugin, TiffImagePlugin
from PIL.JpegImagePlugin import JpegImageFile

from unspeck import lazy
from unspeck.errors import UnspeckError
from unspeck.io.conversion import not_carried
from unspeck.io.formats import JPEG
from unspeck.io.image import EXIF_PREFIX, ImageFile, Layer, Metadata, WriteRequest
from unspeck.io.limits import check_size

_LOWEST_QUALITY = 95
_APP0, _APP2, _PHOTOSHOP, _ADOBE, _COMMENT, _END = 0xE0, 0xE2, 0xED, 0xEE, 0xFE, 0xD9
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_PORTABLE_PREFIXES = (b"JFIF", b"Adobe", b"ICC_PROFILE", EXIF_PREFIX, b"http://ns.adobe.com/xap/1.0/")
_SEGMENT_CAPACITY = 65_500
_PICTURE_LIST_TAG = 0xB002


@dataclass(frozen=True)
class _Parts:
    metadata: tuple[bytes, ...]
    """Application and comment segments, each with its marker and length."""
    trailer: bytes
    """What follows the picture: previews, depth and gain maps, or a video."""


@dataclass(frozen=True)
class _Details:
    parts: _Parts
    file_size: int
    finest_steps: tuple[int, ...]
    subsampling: int
    progressive: bool


def is_cmyk(path: Path) -> bool:
    with JpegImageFile(path) as picture:
        return picture.mode == "CMYK"


def read(path: Path) -> ImageFile:
    with JpegImageFile(path) as picture:
        check_size(picture.width * picture.height)
        if not picture.quantization:
            raise UnspeckError("it is a lossless JPEG; convert it to PNG or TIFF first")
        file = path.read_bytes()
        parts = _split(file)
        pixels = _pixels_of(picture)
        info = picture.info
        details = _Details(
            parts,
            len(file),
            tuple(np.min(list(picture.quantization.values()), axis=0).tolist()),
            max(0, JpegImagePlugin.get_sampling(picture)),
            "progressive" in info,
        )
    layer = Layer(pixels, channel_axis=-1 if pixels.ndim == 3 else None, cmyk=picture.mode == "CMYK")
    exif = info["exif"].removeprefix(EXIF_PREFIX) if "exif" in info else None
    # Without a unit in the JFIF segment Pillow falls back on EXIF, and on 72 where that has none.
    has_dpi = info.get("jfif_unit") or info.get("dpi", (72, 72)) != (72, 72)
    dpi = (float(info["dpi"][0]), float(info["dpi"][1])) if has_dpi else None
    metadata = Metadata(info.get("icc_profile"), exif, info.get("xmp"), dpi, others=_other_names(parts))
    return ImageFile(path, JPEG, (layer,), metadata, lossy=True, details=details)


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    mode = "CMYK" if layer.cmyk else "RGB" if layer.channels == 3 else "L"
    height, width = layer.plane_shape
    picture = Image.frombytes(mode, (width, height), np.ascontiguousarray(layer.pixels).data)
    if not isinstance(image.details, _Details):
        return _write_new(picture, image.metadata, stream)
    details = image.details
    steps = np.minimum(details.finest_steps, _steps_at_lowest_quality()).tolist()
    new = _without_metadata(
        _encoded(picture, qtables=[steps], subsampling=details.subsampling, progressive=details.progressive)
    )
    segments = [_with_colour_coding(segment, mode) for segment in details.parts.metadata]
    size = 2 + sum(map(len, segments)) + len(new)
    stream.write(b"\xff\xd8")
    for segment in segments:
        is_picture_list = segment[1] == _APP2 and segment[4:8] == b"MPF\0"
        stream.write(_relocated(segment, stream.tell(), size, details) if is_picture_list else segment)
    stream.writelines((new, details.parts.trailer))
    return []


def _pixels_of(picture: Image.Image) -> np.ndarray:
    """In bands, since Pillow would hand over the whole through two more copies of it."""
    width, height = picture.size
    pixels = np.empty((height, width, len(picture.getbands())), np.uint8)
    for rows, _ in lazy.blocks((height, width), (1, width)):
        pixels[rows] = np.atleast_3d(np.asarray(picture.crop((0, rows.start, width, rows.stop))))
    return pixels[..., 0] if pixels.shape[-1] == 1 else pixels


def _write_new(picture: Image.Image, metadata: Metadata, stream: BinaryIO) -> list[str]:
    exif, xmp = metadata.exif or b"", metadata.xmp or b""
    too_long = [name for name, data in (("EXIF", exif), ("XMP", xmp)) if len(data) > _SEGMENT_CAPACITY]
    picture.save(
        stream,
        "JPEG",
        quality=_LOWEST_QUALITY,
        subsampling=0,
        icc_profile=metadata.icc,
        exif=EXIF_PREFIX + exif if exif and "EXIF" not in too_long else b"",
        xmp=b"" if "XMP" in too_long else xmp,
        dpi=metadata.dpi or (0, 0),
    )
    return not_carried(*too_long)


def _with_colour_coding(segment: bytes, mode: str) -> bytes:
    """Adobe's segment says how colours are coded: Pillow writes RGB as YCbCr, and the rest as it is."""
    is_adobe = segment[1] == _ADOBE and segment[4:9] == b"Adobe"
    return segment[:15] + bytes([mode == "RGB"]) + segment[16:] if is_adobe else segment


def _encoded(picture: Image.Image, **options: object) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", **options)
    return buffer.getvalue()


def _without_metadata(file: bytes) -> memoryview:
    """Of a file that Pillow made, whose own segments all come first."""
    start = 2
    while file[start + 1] >= _APP0:
        start += 2 + int.from_bytes(file[start + 2 : start + 4], "big")
    return memoryview(file)[start:]


def _steps_at_lowest_quality() -> list[int]:
    sample = _encoded(Image.new("L", (1, 1)), quality=_LOWEST_QUALITY)
    return JpegImageFile(io.BytesIO(sample)).quantization[0]


def _split(file: bytes) -> _Parts:
    metadata: list[bytes] = []
    position = 2
    while marker := _MARKER.search(file, position):
        start, kind = marker.start(), file[marker.start() + 1]
        if kind == _END:
            return _Parts(tuple(metadata), file[marker.end() :])
        position = marker.end() + int.from_bytes(file[start + 2 : start + 4], "big")
        if kind >= _APP0:
            metadata.append(file[start:position])
    raise UnspeckError("the file is truncated")


def _other_names(parts: _Parts) -> tuple[str, ...]:
    names = {_COMMENT: "JPEG comment", _PHOTOSHOP: "IPTC and Photoshop data"}
    others = [
        names.get(segment[1], f"JPEG segment APP{segment[1] - _APP0}")
        for segment in parts.metadata
        if not segment[4:].startswith(_PORTABLE_PREFIXES)
    ]
    return (*others, "appended pictures or video") if parts.trailer.strip(b"\0\xff\r\n") else tuple(others)


def _relocated(segment: bytes, position: int, size: int, details: _Details) -> bytes:
    """Update the multi-picture list, whose offsets count from its own header, to the new size."""
    header_at = 8
    body = io.BytesIO(segment[header_at:])
    directory = TiffImagePlugin.ImageFileDirectory_v2(body.read(8))
    body.seek(directory.next)
    directory.load(body)
    if _PICTURE_LIST_TAG not in directory:
        return segment
    earlier = details.parts.metadata[: details.parts.metadata.index(segment)]
    old_distance = details.file_size - len(details.parts.trailer) - 2 - sum(map(len, earlier))
    shift = size - position - old_distance
    entry = struct.Struct(("<" if directory.prefix == b"II" else ">") + "IIIHH")
    entries = directory[_PICTURE_LIST_TAG]
    moved = b"".join(
        entry.pack(kind, length if offset else size, offset and offset + shift, *links)
        for kind, length, offset, *links in entry.iter_unpack(entries)
    )
    return segment.replace(entries, moved)
