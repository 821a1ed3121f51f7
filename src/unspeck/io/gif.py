"""GIF. Frames are read as a viewer composes them, and written whole, in the colours that the file had."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image, ImageSequence
from scipy.spatial import KDTree

from unspeck.errors import UnspeckError
from unspeck.io.formats import GIF
from unspeck.io.image import ImageFile, Layer, Metadata, Timing, WriteRequest
from unspeck.io.limits import check_size

_TABLE_SIZE = 256
_HEADER_BYTES = 13
_KEEP, _CLEAR = 1, 2
_LOOP_EXTENSION = b"!\xff\x0bNETSCAPE2.0"
_TRANSPARENT = -1
"""Colours are handled as 0xRRGGBB integers, and this is no colour."""


@dataclass(frozen=True, eq=False)
class _Details:
    screen: bytes
    """The background index and the pixels' aspect ratio."""
    palette: np.ndarray
    extensions: bytes
    """Comments, XMP, ICC and other applications' blocks."""
    original: Layer


def read(path: Path) -> ImageFile:
    file = path.read_bytes()
    width, height = struct.unpack_from("<HH", file, 6)
    check_size(width * height)
    extensions, frame_count = _blocks(file)
    check_size(width * height * frame_count)
    frames, milliseconds = [], []
    with GifImagePlugin.GifImageFile(io.BytesIO(file)) as picture:
        repeats = picture.info.get("loop")
        for frame in ImageSequence.Iterator(picture):
            frames.append(np.asarray(frame.convert("RGBA")))
            milliseconds.append(frame.info.get("duration", 0))
    samples = np.stack(frames) if len(frames) > 1 else frames[0]
    has_alpha = bool((samples[..., 3] == 0).any())
    layer = Layer.from_interleaved(samples if has_alpha else samples[..., :3], has_alpha=has_alpha)
    plays = 1 if repeats is None else repeats and repeats + 1
    metadata = Metadata(
        timing=Timing(tuple(milliseconds), plays) if len(frames) > 1 else None,
        others=("GIF comments and extensions",) if extensions else (),
    )
    table = np.frombuffer(file, np.uint8, _table_bytes(file[10]), _HEADER_BYTES).reshape(-1, 3)
    return ImageFile(
        path, GIF, (layer,), metadata, details=_Details(file[11:13], _packed(table), extensions, layer)
    )


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    frames = _colour_frames(layer)
    details = image.details if isinstance(image.details, _Details) else _details_for_new(layer, frames)
    originals = _colour_frames(details.original)
    timing = image.metadata.timing or Timing((0,), 1)
    height, width = frames.shape[1:]
    stream.write(b"GIF89a" + struct.pack("<HHB", width, height, 0xF7) + details.screen)
    stream.write(_table(details.palette))
    if timing.plays != 1:
        stream.write(_LOOP_EXTENSION + struct.pack("<BBHB", 3, 1, min(max(timing.plays - 1, 0), 65535), 0))
    stream.write(details.extensions)
    shown = np.full((height, width), _TRANSPARENT)
    for index, (frame, milliseconds) in enumerate(zip(frames, timing.milliseconds, strict=True)):
        palette, free = _palette_for(originals, index, details.palette)
        indices, shown = _indexed(frame, palette, free, shown)
        following = frames[(index + 1) % len(frames)]
        must_clear = ((following == _TRANSPARENT) & (frame != _TRANSPARENT)).any()
        # Viewers clear to transparent only under a frame that declares a transparent index.
        declares = free is not None and (layer.alpha is not None or (indices == free).any())
        picture = Image.fromarray(indices)
        picture.putpalette(_table(palette))
        stream.writelines(
            GifImagePlugin.getdata(
                picture,
                duration=round(milliseconds, -1),
                disposal=_CLEAR if must_clear else _KEEP,
                transparency=free if declares else None,
                include_color_table=palette is not details.palette,
            )
        )
        if must_clear:
            shown = np.full_like(shown, _TRANSPARENT)
    stream.write(b";")
    return []


def _details_for_new(layer: Layer, frames: np.ndarray) -> _Details:
    if layer.alpha is not None and not np.isin(layer.alpha, (0, 255)).all():
        raise UnspeckError("GIF cannot hold partly transparent alpha; write a .png file instead")
    if any(len(np.unique(frame)) > _TABLE_SIZE for frame in frames):
        raise UnspeckError(f"GIF cannot hold more than {_TABLE_SIZE} colours; write a .png file instead")
    return _Details(bytes(2), np.setdiff1d(frames[0], _TRANSPARENT), b"", layer)


def _palette_for(originals: np.ndarray, index: int, shared: np.ndarray) -> tuple[np.ndarray, int | None]:
    """Choose a frame's colours, and an index that its original leaves free to mean transparent."""
    original = originals[index]
    colours = np.setdiff1d(original, _TRANSPARENT)
    needs_free = bool((original == _TRANSPARENT).any())
    if len(shared) and np.isin(colours, shared).all():
        _, first_uses = np.unique(shared, return_index=True)
        unused = np.setdiff1d(np.arange(_TABLE_SIZE), first_uses[np.isin(shared[first_uses], colours)])
        if len(unused) or not needs_free:
            return shared, int(unused[-1]) if len(unused) else None
    if len(colours) + needs_free > _TABLE_SIZE:
        # Earlier frames' palettes show through, so this frame needs only the colours that it adds.
        added, counts = np.unique(
            original[(original != originals[index - 1]) & (original >= 0)], return_counts=True
        )
        colours = added[np.argsort(-counts)[: _TABLE_SIZE - 1]]
    return colours, len(colours) if len(colours) < _TABLE_SIZE else None


def _indexed(
    frame: np.ndarray, palette: np.ndarray, free: int | None, shown: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Map a frame to its nearest palette entries; return them and what the viewer then shows."""
    see_through = frame == _TRANSPARENT
    usable = np.array([entry for entry in range(len(palette)) if entry != free], np.uint8)
    if not len(usable):
        return np.full(frame.shape, free, np.uint8), shown
    colours, inverse = np.unique(frame, return_inverse=True)
    distances, nearest = KDTree(_unpacked(palette[usable])).query(_unpacked(colours))
    indices = usable[nearest][inverse].reshape(frame.shape)
    painted = palette[indices]
    if free is None:
        return indices, painted
    shown_distance = np.linalg.norm(_unpacked(shown) - _unpacked(frame), axis=-1)
    see_through |= (shown != _TRANSPARENT) & (shown_distance < distances[inverse].reshape(frame.shape))
    indices[see_through] = free
    return indices, np.where(see_through, shown, painted)


def _colour_frames(layer: Layer) -> np.ndarray:
    colours = _packed(layer.pixels) if layer.channels == 3 else layer.pixels.astype(np.int32) * 0x010101
    if layer.alpha is not None:
        colours[layer.alpha == 0] = _TRANSPARENT
    return colours.reshape(-1, *layer.plane_shape[-2:])


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _unpacked(colours: np.ndarray) -> np.ndarray:
    return colours[..., None] >> np.array([16, 8, 0]) & 0xFF


def _table(palette: np.ndarray) -> bytes:
    return _unpacked(palette).astype(np.uint8).tobytes().ljust(3 * _TABLE_SIZE, b"\0")


def _table_bytes(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0


def _blocks(file: bytes) -> tuple[bytes, int]:
    """Return the extension blocks that do not steer the animation, and the number of frames."""
    extensions, frames = [], 0
    position = _HEADER_BYTES + _table_bytes(file[10])
    while file[position : position + 1] in (b"!", b","):
        start = position
        is_frame = file[position] == ord(",")
        position += 11 + _table_bytes(file[position + 9]) if is_frame else 2
        while position < len(file) and file[position]:
            position += file[position] + 1
        position += 1
        if position > len(file):
            raise UnspeckError("the file is truncated")
        block = file[start:position]
        frames += is_frame
        if not is_frame and not block.startswith((b"!\xf9", _LOOP_EXTENSION)):
            extensions.append(block)
    return b"".join(extensions), frames
