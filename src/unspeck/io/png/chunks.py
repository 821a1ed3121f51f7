"""The chunks that a PNG file is made of."""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass

from unspeck.errors import UnspeckError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6
HEADER_END = len(SIGNATURE) + 25


@dataclass(frozen=True)
class Chunk:
    kind: bytes
    data: bytes


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    depth: int
    colour_type: int
    interlace: int = 0

    @classmethod
    def of(cls, file: bytes) -> Header:
        return cls(*struct.unpack_from(">16xIIBBxxB", file))

    def chunk(self) -> Chunk:
        return Chunk(b"IHDR", struct.pack(">IIBBxxB", *astuple(self)))


@dataclass(frozen=True)
class Details:
    header: Header
    chunks: tuple[Chunk, ...]
    """Every chunk but the header, the pixels and the animation's."""
    has_poster: bool = False
    """The first frame is for viewers that cannot animate, and is no part of the animation."""


def find(chunks: Iterable[Chunk], kind: bytes) -> bytes | None:
    return next((chunk.data for chunk in chunks if chunk.kind == kind), None)


def split(file: bytes) -> Iterator[Chunk]:
    """Yield the chunks between the header and the end marker."""
    position = HEADER_END
    while position + 12 <= len(file):
        length, kind = struct.unpack_from(">I4s", file, position)
        if kind == b"IEND":
            return
        end = position + 8 + length
        if end + 4 > len(file):
            break
        chunk = Chunk(kind, file[position + 8 : end])
        if kind[:1].isupper() and _checksum(chunk) != file[end : end + 4]:
            raise UnspeckError("its pixel data is damaged (wrong checksum)")
        yield chunk
        position = end + 4
    raise UnspeckError("the file is truncated")


def join(header: Header, chunks: Iterable[Chunk]) -> bytes:
    return b"".join(pieces(header, chunks))


def pieces(header: Header, chunks: Iterable[Chunk]) -> Iterator[bytes]:
    yield SIGNATURE
    for chunk in itertools.chain([header.chunk()], chunks, [Chunk(b"IEND", b"")]):
        yield from (struct.pack(">I4s", len(chunk.data), chunk.kind), chunk.data, _checksum(chunk))


def _checksum(chunk: Chunk) -> bytes:
    return zlib.crc32(chunk.data, zlib.crc32(chunk.kind)).to_bytes(4, "big")
