"""NumPy's own array files."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.io.formats import NPY
from unspeck.io.image import ImageFile, Layer, WriteRequest
from unspeck.io.limits import check_size


def read(path: Path) -> ImageFile:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    if mapped.ndim < 2 or mapped.size == 0:
        raise UnspeckError(f"an array of shape {mapped.shape} is not an image")
    colour = mapped.ndim > 2 and mapped.shape[-1] in (3, 4)
    check_size(mapped.size // (mapped.shape[-1] if colour else 1))
    layer = Layer(np.array(mapped), channel_axis=-1 if colour else None, axes_declared=False)
    return ImageFile(path, NPY, (layer,))


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    np.save(stream, layer.pixels if layer.alpha is None else layer.interleaved(), allow_pickle=False)
    return [] if layer.alpha is None else ["Alpha was written as the last channel."]
