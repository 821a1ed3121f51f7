"""JPEG compression of planes in 0-255."""

from io import BytesIO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from unspeck.noise.simulate import Planes


def through_jpeg(planes: Planes, rng: Generator) -> Planes:
    """Compressed on a grid that starts anywhere, as a crop's does."""
    top, left = map(int, rng.integers(16, size=2))
    pixels = np.pad(
        np.clip(np.rint(planes), 0, 255).astype(np.uint8), ((0, 0), (top, 0), (left, 0)), "reflect"
    )
    # 75 is libjpeg's default, and pictures for the web go well below it.
    quality = int(rng.choice([75, rng.integers(70, 99), rng.integers(40, 70)], p=[0.25, 0.55, 0.2]))
    subsampling = str(rng.choice(["4:2:0", "4:2:0", "4:2:2", "4:4:4"]))
    picture = Image.fromarray(pixels.transpose(1, 2, 0).squeeze())
    return as_saved(picture, quality, subsampling)[:, top:, left:].astype(np.float32)


def as_saved(picture: Image.Image, quality: int, subsampling: str) -> NDArray[np.uint8]:
    picture.save(file := BytesIO(), "JPEG", quality=quality, subsampling=subsampling)
    return np.atleast_3d(np.asarray(Image.open(file))).transpose(2, 0, 1)
