"""The Netpbm family: PBM, PGM, PPM, PAM and PFM, plain or binary."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from netpbmfile import NetpbmFile

from unspeck.errors import UnspeckError
from unspeck.io.conversion import not_carried
from unspeck.io.formats import PNM
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest, full_scale
from unspeck.io.limits import check_size

_BINARY_OF = {"P1": "P4", "P2": "P5", "P3": "P6"}
_BLACK_IS_ONE = ("P1", "P4")
_FLOAT = ("Pf", "PF")
_KINDS_BY_SUFFIX = {".pbm": ("P4",), ".pgm": ("P4", "P5"), ".ppm": ("P4", "P5", "P6"), ".pfm": _FLOAT}


@dataclass(frozen=True)
class _Details:
    magic: str = ""
    comments: str = ""
    tuple_type: str = ""
    scale: float = 1.0


def read(path: Path) -> ImageFile:
    with NetpbmFile(path) as file:
        check_size(file.width * file.height, file.depth)
        if file.frames > 1:
            raise UnspeckError("it holds several images in a row; split it first, with pamsplit for instance")
        if file.magicnumber in _FLOAT:  # netpbmfile takes first samples that look like spaces for header
            latest_start = path.stat().st_size - 4 * file.width * file.height * file.depth
            file.dataoffset = max(min(file.dataoffset, latest_start), len(file.header.rstrip()) + 1)
        samples = np.atleast_3d(file.asarray())
    samples = samples.astype(samples.dtype.newbyteorder("="))
    if file.magicnumber in _BLACK_IS_ONE:
        samples = ~samples
    elif file.magicnumber in _FLOAT:
        samples = samples[::-1]
    layer = Layer.from_interleaved(samples, has_alpha=file.tupltype.endswith("_ALPHA"))
    narrower = samples.dtype.kind == "u" and file.maxval < full_scale(samples.dtype)
    layer = replace(layer, maximum=file.maxval if narrower else None, cmyk=file.tupltype.startswith("CMYK"))
    comments = "".join(f"{comment}\n" for comment in re.findall(r"#[^\r\n]*", file.header))
    details = _Details(file.magicnumber, comments, file.tupltype, file.scale or 1.0)
    return ImageFile(
        path, PNM, (layer,), Metadata(others=("PNM comments",) if comments else ()), details=details
    )


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    (layer,) = image.layers
    details = image.details if isinstance(image.details, _Details) else _Details()
    magic = _magic(layer, details.magic, Path(request.name).suffix.lower(), image.path.suffix.lower())
    height, width = layer.plane_shape
    samples = layer.interleaved()
    if magic in _FLOAT:
        stream.write(f"{magic}\n{width} {height}\n{-details.scale}\n".encode())
        stream.write(samples[::-1].astype("<f4").tobytes())
        return not_carried("PNM comments") if details.comments else []
    maximum = layer.maximum or full_scale(samples.dtype)
    if magic == "P7":
        kind = ("RGB" if layer.channels == 3 else "GRAYSCALE") + ("" if layer.alpha is None else "_ALPHA")
        kind = details.tuple_type if details.magic == "P7" and details.tuple_type else kind
        depth = layer.channels + (layer.alpha is not None)
        size = f"WIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {maximum}\nTUPLTYPE {kind}\nENDHDR"
    elif magic in _BLACK_IS_ONE:
        size, samples = f"{width} {height}", ~samples
    else:
        size = f"{width} {height}\n{maximum}"
    stream.write(f"{magic}\n{details.comments}{size}\n".encode())
    if magic in _BINARY_OF:
        np.savetxt(stream, samples.reshape(height * width, -1), fmt="%d")
    elif magic == "P4":
        stream.write(np.packbits(samples, axis=-1).tobytes())
    else:
        stream.write(samples.astype("u1" if maximum < 256 else ">u2").tobytes())
    return []


def _magic(layer: Layer, source_magic: str, suffix: str, source_suffix: str) -> str:
    """Choose the simplest member of the family that holds the layer; a plain file stays plain."""
    colour, kind = layer.channels > 1, layer.pixels.dtype.kind
    needs_pam = layer.alpha is not None or layer.channels not in (1, 3)
    if kind == "f" and needs_pam:
        raise UnspeckError("PFM cannot hold alpha or further channels; write a .tif file instead")
    if kind == "f":
        magic = "PF" if colour else "Pf"
    elif needs_pam or suffix == ".pam" or (source_magic == "P7" and suffix == source_suffix):
        magic = "P7"
    else:
        magic = "P6" if colour else "P4" if kind == "b" else "P5"
    if _BINARY_OF.get(source_magic, source_magic) == magic and suffix == source_suffix:
        return source_magic
    if magic not in _KINDS_BY_SUFFIX.get(suffix, (magic,)):
        raise UnspeckError(
            f"a {suffix} file cannot hold this depth, colour or alpha; write a .pnm file instead"
        )
    return magic
