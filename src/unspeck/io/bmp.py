"""Windows bitmaps."""

import struct
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from unspeck.io.conversion import not_carried
from unspeck.io.formats import BMP
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest
from unspeck.io.limits import check_size

_INCHES_PER_METRE = 1 / 0.0254
_DENSITY_AT = 38
_COLOUR_SPACE_AT = 70
_HEADER_WITH_COLOUR_SPACE = 108


def read(path: Path) -> ImageFile:
    with BmpImageFile(path) as picture:
        check_size(picture.width * picture.height)
        samples = np.atleast_3d(np.asarray(picture.convert("RGB") if picture.mode == "P" else picture))
    if samples.dtype == bool:
        samples = samples.view(np.uint8) > 0  # Pillow stores True as 255
    with path.open("rb") as stream:
        head = stream.read(_COLOUR_SPACE_AT + 4)
    has_colour_space = int.from_bytes(head[14:18], "little") >= _HEADER_WITH_COLOUR_SPACE
    has_profile = has_colour_space and head[_COLOUR_SPACE_AT:][::-1] in (b"MBED", b"LINK")
    dpi = picture.info.get("dpi", (0, 0))
    metadata = Metadata(dpi=dpi if all(dpi) else None, others=("ICC profile",) if has_profile else ())
    return ImageFile(
        path, BMP, (Layer.from_interleaved(samples, has_alpha=picture.mode == "RGBA"),), metadata
    )


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    picture = Image.fromarray(layer.interleaved())
    if layer.alpha is None:
        picture.save(stream, "BMP")
    else:  # Pillow's header would not declare the alpha channel
        stream.write(imagecodecs.bmp_encode(np.asarray(picture.convert("RGBA"))))
    stream.seek(_DENSITY_AT)
    stream.write(
        struct.pack("<ii", *(round(dots * _INCHES_PER_METRE) for dots in image.metadata.dpi or (0, 0)))
    )
    return not_carried(*image.metadata.others) if image.format is BMP else []
