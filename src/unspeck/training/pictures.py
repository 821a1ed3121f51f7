"""Clean crops to train on: the user's pictures at three sizes, and generated scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.transform import downscale_local_mean

from unspeck.noise.simulate import Planes
from unspeck.training import scenes
from unspeck.training.jpeg import as_saved

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
GLOWING = 0.3  # the share of scientific scenes that are made from photographs
COMPOSITES = 0.6  # the share of those in colour whose channels show unrelated things
SCENES_KEPT = 48
SCENE_RENEWAL = 0.08  # drawing a scene costs far more than cropping one


@dataclass(frozen=True)
class Crop:
    pixels: Planes  # 0-255
    scientific: bool


class Pictures:
    """Draws crops from photographs, given as (1 or 3, rows, columns) in 0-255, and from scenes."""

    def __init__(self, photographs: Sequence[NDArray]) -> None:
        large = [photo for photo in photographs if min(photo.shape[1:]) >= 2 * scenes.SIZE]
        published = [_as_published(photo) for photo in large if len(photo) == 3 and photo.dtype == np.uint8]
        self._photographs = [*photographs, *photographs, *map(_halve, large), *published]
        self._scenes: dict[scenes.Scene, list[Planes]] = {}

    def crop(self, rng: Generator, channels: int, size: int, graphics: float, science: float) -> Crop:
        """One crop; `graphics` and `science` are the chances of those kinds of scene."""
        draw = rng.random()
        if draw < science and channels > 1 and rng.random() < COMPOSITES:
            dyes = [self.crop(rng, 1, size, graphics=0, science=1).pixels for _ in range(channels)]
            return Crop(np.concatenate(dyes), scientific=True)
        if draw < GLOWING * science:
            pixels = _glowing(
                _window(self._photographs[rng.integers(len(self._photographs))], size, rng), rng
            )
        elif draw < graphics + science:
            family = scenes.SCIENCE if draw < science else scenes.GRAPHICS
            pixels = self.scene(family[rng.integers(len(family))], size, rng)
        else:
            # Flat sky teaches little, so take the busier of two crops most of the time.
            photos = rng.integers(len(self._photographs), size=rng.choice([1, 2, 2]))
            pixels = max((_window(self._photographs[index], size, rng) for index in photos), key=_detail)
        if channels == 1 and len(pixels) == 3:
            pixels = np.tensordot(LUMA, pixels, 1)[None]
        pixels = np.broadcast_to(pixels, (channels, size, size))
        if rng.random() < 0.5:
            pixels = pixels.transpose(0, 2, 1)
        flipped = pixels[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
        return Crop(np.ascontiguousarray(flipped), scientific=draw < science)

    def scene(self, make: scenes.Scene, size: int, rng: Generator) -> Planes:
        return _window(self._recent_scene(make, rng), size, rng)

    def _recent_scene(self, make: scenes.Scene, rng: Generator) -> Planes:
        kept = self._scenes.setdefault(make, [])
        if len(kept) < SCENES_KEPT or rng.random() < SCENE_RENEWAL:
            kept.append(make(rng).astype(np.float32))
            del kept[:-SCENES_KEPT]
            return kept[-1]
        return kept[rng.integers(len(kept))]


def sharpen(pixels: Planes, rng: Generator) -> Planes:
    """An unsharp mask, after which fine texture looks much more like grain."""
    width = rng.uniform(0.5, 1.3)
    detail = pixels - ndimage.gaussian_filter(pixels, (0, width, width))
    return np.clip(pixels + np.float32(rng.uniform(0.4, 1.8)) * detail, 0, 255)


def blow_out(pixels: Planes, rng: Generator) -> Planes:
    """Shifts the levels until much of the picture is clipped to black or to white."""
    edge = np.float32(np.quantile(pixels, rng.uniform(0.1, 0.9)))
    return np.clip(pixels - edge + 255 * int(rng.integers(2)), 0, 255)


def _glowing(pixels: Planes, rng: Generator) -> Planes:
    """Blurred, bright structure on a dark ground, as fluorescence is, but with a photograph's variety."""
    width = rng.uniform(0.8, 1.5)
    lit = np.maximum(pixels - np.quantile(pixels, rng.uniform(0, 0.8)), 0) ** rng.uniform(0.7, 1.3)
    lit = ndimage.gaussian_filter(lit, (0, width, width))
    return lit * (scenes.log_uniform(rng, 20, 220) / (lit.max() + 3)) + np.float32(rng.uniform(0, 15))


def _halve(photo: NDArray) -> NDArray:
    rows, columns = (size - size % 2 for size in photo.shape[1:])
    return downscale_local_mean(photo[:, :rows, :columns].astype(np.float32), (1, 2, 2)).astype(np.float16)


def _as_published(photo: NDArray) -> NDArray:
    """Most photographs have been scaled down, and saved with their colour at half size."""
    picture = Image.fromarray(photo.transpose(1, 2, 0))
    smaller = picture.resize((picture.width * 2 // 3, picture.height * 2 // 3), Image.Resampling.LANCZOS)
    return as_saved(smaller, 96, "4:2:0")


def _window(picture: NDArray, size: int, rng: Generator) -> Planes:
    top, left = (rng.integers(max(extent - size, 0) + 1) for extent in picture.shape[1:])
    window = picture[:, top : top + size, left : left + size].astype(np.float32)
    lacking = [(0, 0), *((0, size - extent) for extent in window.shape[1:])]
    return window if window.shape[1:] == (size, size) else np.pad(window, lacking, "reflect")


def _detail(pixels: Planes) -> float:
    return float(np.abs(np.diff(pixels[0, ::4])).mean())
