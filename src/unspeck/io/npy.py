"""NumPy's own array files."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy_format

from unspeck.errors import UnspeckError
from unspeck.io.formats import NPY
from unspeck.io.image import ImageFile, Layer, WriteRequest
from unspeck.io.limits import check_size, is_worth_streaming
from unspeck.io.samples import Samples, bytes_of


def read(path: Path) -> ImageFile:
    with path.open("rb") as stream:
        check_size(math.prod(_lazy_layer(stream).plane_shape))
    return ImageFile(path, NPY, (Layer.of_array(np.load(path, allow_pickle=False)),))


def read_lazily(path: Path, files: ExitStack) -> ImageFile | None:
    stream = files.enter_context(path.open("rb"))
    layer = _lazy_layer(stream)
    if not is_worth_streaming(layer.pixels.nbytes) or layer.pixels.dtype.hasobject:
        return None
    if stream.tell() + layer.pixels.nbytes > path.stat().st_size:
        raise UnspeckError("the file is truncated")
    return ImageFile(path, NPY, (layer,))


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    samples = layer.pixels if layer.alpha is None else layer.interleaved()
    header = {
        "descr": npy_format.dtype_to_descr(samples.dtype),
        "fortran_order": False,
        "shape": samples.shape,
    }
    npy_format.write_array_header_1_0(stream, header)
    stream.writelines(bytes_of(samples, samples.dtype))
    return [] if layer.alpha is None else ["Alpha was written as the last channel."]


def _lazy_layer(stream: BinaryIO) -> Layer:
    is_first_version = npy_format.read_magic(stream) == (1, 0)
    read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if len(shape) < 2 or 0 in shape:
        raise UnspeckError(f"an array of shape {shape} is not an image")
    samples = Samples(stream, stream.tell(), shape[::-1] if is_fortran else shape, dtype).lazily()
    return Layer.of_array(samples.T if is_fortran else samples)
