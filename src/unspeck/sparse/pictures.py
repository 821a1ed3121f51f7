"""Reads as much of a folder of clean images as a basis can use, however large the folder is."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unspeck import io
from unspeck.arrays import Layout
from unspeck.errors import UnspeckError

MOST_PICTURES = 80
MOST_PIXELS = 300_000_000  # decoding more would take longer than the learning
FRAMES_PER_FILE = 10


def grey_pictures(
    folder: Path, seed: int, warn: Callable[[str], None], ignored: Collection[Path] = ()
) -> Iterator[NDArray]:
    """The brightness of images drawn at random, each in its own units, with NaN where it has no data."""
    paths = [path for path in io.images_below(folder) if path.resolve() not in ignored]
    if not paths:
        raise UnspeckError(f"{folder} holds no images.")
    pictures = pixels = 0
    for index in np.random.default_rng(seed).permutation(len(paths)):
        try:
            layer = io.read(paths[index]).main_layer
        except UnspeckError as error:
            warn(f"Left out: {error}")
            continue
        for picture in _brightness(layer):
            yield picture
            pictures += 1
        pixels += layer.pixels.size // layer.channels
        if pictures >= MOST_PICTURES or pixels >= MOST_PIXELS:
            return


def _brightness(layer: io.Layer) -> Iterator[NDArray]:
    absent = layer.absent()
    pixels = layer.pixels if absent is None else np.where(absent, np.float32(np.nan), layer.pixels)
    frames = list(Layout.of(pixels.shape, layer.channel_axis).frames(pixels))
    for frame in frames[:: -(-len(frames) // FRAMES_PER_FILE)]:
        with np.errstate(over="ignore", invalid="ignore"):
            brightness = frame.mean(0, np.result_type(frame.dtype, np.float32))
        yield brightness
