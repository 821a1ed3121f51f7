"""NumPy's own array files."""

import math
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy_format

from unspeck.errors import UnspeckError
from unspeck.io.formats import NPY
from unspeck.io.image import ImageFile, Layer, WriteRequest
from unspeck.io.limits import check_size


def read(path: Path) -> ImageFile:
    with path.open("rb") as stream:
        is_first_version = npy_format.read_magic(stream) == (1, 0)
        read_header = (
            npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
        )
        shape, _, _ = read_header(stream)
    if len(shape) < 2 or 0 in shape:
        raise UnspeckError(f"an array of shape {shape} is not an image")
    colour = len(shape) > 2 and shape[-1] in (1, 3, 4)  # (rows, columns, 1) is no stack of single columns
    check_size(math.prod(shape[:-1] if colour else shape))
    layer = Layer(np.load(path, allow_pickle=False), channel_axis=-1 if colour else None, axes_declared=False)
    return ImageFile(path, NPY, (layer,))


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    np.save(stream, layer.pixels if layer.alpha is None else layer.interleaved(), allow_pickle=False)
    return [] if layer.alpha is None else ["Alpha was written as the last channel."]
