"""A PNG file to pixels in its own depth."""

from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from unspeck.io.formats import PNG
from unspeck.io.image import ImageFile, Layer, Timing, full_scale
from unspeck.io.limits import check_size
from unspeck.io.png import animation, metadata
from unspeck.io.png.chunks import GREY, HEADER_END, PALETTE, Chunk, Details, Header, find, join, split

_PIXEL_CHUNKS = (b"IDAT", b"acTL", b"fcTL", b"fdAT")
_BLACK_AND_WHITE = (b"\0\0\0\xff\xff\xff", b"\xff\xff\xff\0\0\0")


def read(path: Path) -> ImageFile:
    with path.open("rb") as stream:
        head = stream.read(HEADER_END)
        header = Header.of(head)
        check_size(header.width * header.height)
        chunks = list(split(head + stream.read()))
    others = tuple(chunk for chunk in chunks if chunk.kind not in _PIXEL_CHUNKS)
    colours = [chunk for chunk in others if chunk.kind in (b"PLTE", b"tRNS")]
    frames = animation.frames_of(header, chunks)
    control = find(chunks, b"acTL")

    def decode(frame: animation.Frame) -> np.ndarray:
        size = replace(header, width=frame.width, height=frame.height)
        still = join(size, [*colours, *(Chunk(b"IDAT", part) for part in frame.data)])
        return np.atleast_3d(imagecodecs.png_decode(still))

    if control is None or len(frames) == 1:
        layer, timing = _still_layer(decode(frames[0]), header, colours), None
    else:
        check_size(header.width * header.height * len(frames))
        layer = Layer.from_interleaved(animation.composed(header, frames, decode), has_alpha=True)
        declares_alpha = header.colour_type > PALETTE or find(colours, b"tRNS") is not None
        if not declares_alpha and np.all(layer.alpha == full_scale(layer.pixels.dtype)):
            layer = replace(layer, alpha=None)
        timing = Timing(tuple(frame.milliseconds for frame in frames), int.from_bytes(control[4:], "big"))
    details = Details(header, others, frames[0].is_poster)
    return ImageFile(path, PNG, (layer,), metadata.from_chunks(others, timing), details=details)


def _still_layer(samples: np.ndarray, header: Header, colours: list[Chunk]) -> Layer:
    has_alpha = samples.shape[-1] in (2, 4)
    if header.colour_type == PALETTE and find(colours, b"PLTE") in _BLACK_AND_WHITE and not has_alpha:
        return Layer(samples[..., 0] > 0)
    if header.colour_type != GREY or header.depth >= 8:
        return Layer.from_interleaved(samples, has_alpha=has_alpha)
    # libpng stretches small depths to a byte.
    maximum = 2**header.depth - 1
    if maximum == 1:
        return Layer.from_interleaved(samples > 0, has_alpha=has_alpha)
    return replace(Layer.from_interleaved(samples // (255 // maximum), has_alpha=has_alpha), maximum=maximum)
