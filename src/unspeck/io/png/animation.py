"""The frames of an animated PNG: composed into whole pictures, and stored as such."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from unspeck.io.image import Timing, full_scale
from unspeck.io.png.chunks import Chunk, Header

_CONTROL = struct.Struct(">IIIIIHHBB")
_CLEAR, _RESTORE = 1, 2


@dataclass(frozen=True)
class Frame:
    width: int
    height: int
    left: int = 0
    top: int = 0
    delay_numerator: int = 0
    delay_denominator: int = 0
    disposal: int = _CLEAR
    blends: int = 0
    is_poster: bool = False
    data: list[bytes] = field(default_factory=list)

    @property
    def milliseconds(self) -> float:
        return 1000 * self.delay_numerator / (self.delay_denominator or 100)


def frames_of(header: Header, chunks: Sequence[Chunk]) -> list[Frame]:
    frames: list[Frame] = []
    for chunk in chunks:
        if chunk.kind == b"fcTL":
            frames.append(Frame(*_CONTROL.unpack(chunk.data)[1:]))
        elif chunk.kind in (b"IDAT", b"fdAT"):
            if not frames:
                frames.append(Frame(header.width, header.height, is_poster=True))
            frames[-1].data.append(chunk.data if chunk.kind == b"IDAT" else chunk.data[4:])
    return frames


def composed(header: Header, frames: Sequence[Frame], decode: Callable[[Frame], np.ndarray]) -> np.ndarray:
    """Return what a viewer shows at each frame, with alpha as the last channel."""
    pictures: list[np.ndarray] = []
    canvas = None
    for frame in frames:
        patch = decode(frame)
        if patch.shape[-1] in (1, 3):
            opaque = np.full(patch.shape[:2], full_scale(patch.dtype), patch.dtype)
            patch = np.dstack([patch, opaque])
        if canvas is None:
            canvas = np.zeros((header.height, header.width, patch.shape[-1]), patch.dtype)
        region = np.s_[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
        picture = canvas.copy()
        picture[region] = _over(patch, canvas[region]) if frame.blends else patch
        pictures.append(picture)
        if frame.disposal != _RESTORE:
            canvas[region] = 0 if frame.disposal == _CLEAR else picture[region]
    return np.stack(pictures)


def animation_chunks(
    header: Header, frames: Sequence[bytes], timing: Timing, has_poster: bool
) -> list[Chunk]:
    """Store compressed frames that each cover the whole canvas."""
    chunks = [Chunk(b"acTL", struct.pack(">II", len(frames) - has_poster, timing.plays))]
    sequence = iter(range(2 * len(frames)))
    for index, (data, milliseconds) in enumerate(zip(frames, timing.milliseconds, strict=True)):
        if index or not has_poster:
            delay = Fraction(milliseconds / 1000).limit_denominator(int(65535 / max(1, milliseconds / 1000)))
            fields = (header.width, header.height, 0, 0, delay.numerator, delay.denominator, 0, 0)
            chunks.append(Chunk(b"fcTL", _CONTROL.pack(next(sequence), *fields)))
        chunks.append(
            Chunk(b"fdAT", next(sequence).to_bytes(4, "big") + data) if index else Chunk(b"IDAT", data)
        )
    return chunks


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    opaque = full_scale(top.dtype)
    top_share = top[..., -1:] / opaque
    bottom_share = bottom[..., -1:] / opaque * (1 - top_share)
    total = top_share + bottom_share
    colour = (top[..., :-1] * top_share + bottom[..., :-1] * bottom_share) / np.where(total > 0, total, 1)
    return np.rint(np.dstack([colour, total * opaque])).astype(top.dtype)
