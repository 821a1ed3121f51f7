"""Reads a folder of clean pictures, and holds some back."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unspeck import io
from unspeck.arrays import Layout
from unspeck.errors import UnspeckError

SMALLEST_SIDE = 64
HELD_BACK = 20  # one file in this many
MOST_FILES = 4000
MOST_PIXELS = 600_000_000
FRAMES_PER_FILE = 8


def read_pictures(folder: Path, warn: Callable[[str], None]) -> tuple[list[NDArray], list[NDArray]]:
    """Training and validation pictures, each (1 or 3, rows, columns) in 0-255.

    The split follows the sorted file names and not the seed, so that a resumed run holds the same ones back.
    """
    paths = io.images_below(folder)
    paths = paths[:: len(paths) // MOST_FILES + 1]
    files = []
    for path in paths:
        try:
            files.append(list(_pictures(path, MOST_PIXELS // len(paths))))
        except UnspeckError as error:
            warn(f"Left out: {error}")
    files = [pictures for pictures in files if pictures]
    if len(files) < 2:
        raise UnspeckError(
            f"Training needs at least two images of {SMALLEST_SIDE}×{SMALLEST_SIDE} or more, "
            f"and {folder} holds {len(files)}."
        )
    training = [picture for index, pictures in enumerate(files) if index % HELD_BACK for picture in pictures]
    return training, [picture for pictures in files[::HELD_BACK] for picture in pictures]


def _pictures(path: Path, most_pixels: int) -> Iterator[NDArray]:
    layer = io.read(path).main_layer
    frames = list(Layout.of(layer.pixels.shape, layer.channel_axis).frames(layer.pixels))
    frames = frames[:: len(frames) // FRAMES_PER_FILE + 1]
    side = max(int((most_pixels / len(frames)) ** 0.5), SMALLEST_SIDE)
    for frame in frames:
        top, left = (max(size - side, 0) // 2 for size in frame.shape[1:])
        centre = frame[:, top : top + side, left : left + side]
        if min(centre.shape[1:]) < SMALLEST_SIDE:
            raise UnspeckError(f"{path} is smaller than {SMALLEST_SIDE}×{SMALLEST_SIDE}.")
        yield centre.copy() if centre.dtype == np.uint8 else _stretched(centre, path)


def _stretched(frame: NDArray, path: Path) -> NDArray[np.float16]:
    values = frame.astype(np.float64)
    finite = np.isfinite(values)
    low, middle, high = np.percentile(values[finite], [0, 50, 99.99]) if finite.any() else (0, 0, 0)
    if high == low:
        raise UnspeckError(f"{path} is blank.")
    return np.clip((np.where(finite, values, middle) - low) * 255 / (high - low), 0, 255).astype(np.float16)
