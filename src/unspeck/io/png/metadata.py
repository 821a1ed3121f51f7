"""PNG chunks to portable metadata, and back."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from unspeck.io.image import EXIF_PREFIX, Metadata, Timing
from unspeck.io.png.chunks import Chunk, find

_XMP_KEYWORD = b"XML:com.adobe.xmp\0"
_RAW_EXIF_KEYWORDS = (b"Raw profile type exif", b"Raw profile type APP1")
_METRES_PER_INCH = 0.0254
_MAX_INFLATED_BYTES = 1 << 26
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_PORTABLE_OR_STRUCTURAL = (b"iCCP", b"eXIf", b"PLTE", b"tRNS", b"hIST")


def from_chunks(chunks: Sequence[Chunk], timing: Timing | None) -> Metadata:
    profile, density = find(chunks, b"iCCP"), find(chunks, b"pHYs")
    exif, xmp, dpi = find(chunks, b"eXIf"), None, None
    others: list[str] = []
    for chunk in chunks:
        if chunk.kind in _TEXT and chunk.data.startswith(_XMP_KEYWORD):
            with _named_if_malformed("XMP", others):
                xmp = _text(chunk)
        elif chunk.kind in _TEXT and chunk.data.startswith(_RAW_EXIF_KEYWORDS) and exif is None:
            # ImageMagick's and GIMP's way: a name, a length, then hexadecimal.
            with _named_if_malformed("EXIF", others):
                exif = bytes.fromhex(_text(chunk).split(maxsplit=2)[2].decode())
        elif chunk.kind in _TEXT:
            others.append("PNG text")
        elif chunk.data is density and density.endswith(b"\1"):
            across, down = struct.unpack(">IIx", density)
            dpi = (across * _METRES_PER_INCH, down * _METRES_PER_INCH) if across and down else None
        elif chunk.kind not in _PORTABLE_OR_STRUCTURAL:
            others.append(chunk_name(chunk))
    icc = None
    with _named_if_malformed("ICC profile", others):
        icc = None if profile is None else _inflated(profile.partition(b"\0")[2][1:])
    return Metadata(icc, exif and exif.removeprefix(EXIF_PREFIX), xmp, dpi, timing, tuple(others))


def to_chunks(metadata: Metadata) -> list[Chunk]:
    chunks = []
    if metadata.icc:
        chunks.append(Chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)))
    if metadata.exif:
        chunks.append(Chunk(b"eXIf", metadata.exif))
    if metadata.xmp:
        chunks.append(Chunk(b"iTXt", _XMP_KEYWORD + bytes(4) + metadata.xmp))
    if metadata.dpi:
        per_metre = (round(dots / _METRES_PER_INCH) for dots in metadata.dpi)
        chunks.append(Chunk(b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    return chunks


def chunk_name(chunk: Chunk) -> str:
    return f"PNG chunk {chunk.kind.decode('latin-1')}"


@contextmanager
def _named_if_malformed(name: str, others: list[str]) -> Iterator[None]:
    """Viewers pass over such a chunk, and only a conversion needs what it holds."""
    try:
        yield
    except zlib.error, ValueError, IndexError:
        others.append(f"malformed {name}")


def _text(chunk: Chunk) -> bytes:
    body = chunk.data.partition(b"\0")[2]
    if chunk.kind == b"iTXt":
        text = body[2:].split(b"\0", 2)[2]
        return _inflated(text) if body[0] else text
    return _inflated(body[1:]) if chunk.kind == b"zTXt" else body


def _inflated(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_INFLATED_BYTES)
