"""A FITS file to one layer for each image unit."""

import gzip
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from astropy.io import fits

from unspeck.errors import UnspeckError
from unspeck.io.fits.scaling import Scaling
from unspeck.io.formats import FITS
from unspeck.io.image import ImageFile, Layer, Metadata
from unspeck.io.limits import check_size, is_worth_streaming
from unspeck.io.roles import role_named
from unspeck.io.samples import Samples
from unspeck.lazy import Array, LazyArray, mapped


def plain_bytes(path: Path) -> BinaryIO:
    with path.open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(path)) if gzipped else path.open("rb")


@contextmanager
def stored_units(path: Path) -> Iterator[fits.HDUList]:
    with plain_bytes(path) as stream, fits.open(stream, do_not_scale_image_data=True, memmap=False) as units:
        yield units


def read(path: Path) -> ImageFile:
    with stored_units(path) as units:
        check_size(sum(math.prod(unit.shape) for unit in units if _is_image(unit)))
        return _image(path, units, lambda unit: unit.data)


def read_lazily(path: Path, files: ExitStack) -> ImageFile | None:
    """Only plain files: gzip cannot be read out of order, and astropy compresses tiles only all at once."""
    stream = files.enter_context(plain_bytes(path))
    if isinstance(stream, gzip.GzipFile) or not is_worth_streaming(path.stat().st_size):
        return None
    with stored_units(path) as units:
        if any(isinstance(unit, fits.CompImageHDU) for unit in units):
            return None
        return _image(path, units, lambda unit: lazy_samples(unit, stream))


def lazy_samples(unit: fits.ImageHDU, stream: BinaryIO) -> LazyArray:
    """The stored numbers of a unit that is not compressed."""
    dtype = np.dtype(fits.BITPIX2DTYPE[unit.header["BITPIX"]]).newbyteorder(">")
    return Samples(stream, unit.fileinfo()["datLoc"], unit.shape, dtype).lazily()


def _image(path: Path, units: fits.HDUList, samples_of: Callable[[fits.ImageHDU], Array]) -> ImageFile:
    images = {number: unit for number, unit in enumerate(units) if _is_image(unit)}
    _check_whole(path, units)
    layers = tuple(_layer(unit, samples_of(unit), number, units[0].header) for number, unit in images.items())
    if not layers and not any(unit.is_image and unit.shape for unit in units):
        raise UnspeckError("it holds no image, only tables or headers")
    has_more = any(unit.size for number, unit in enumerate(units) if number not in images)
    others = ("FITS headers", "FITS tables and 1-D data") if has_more else ("FITS headers",)
    return ImageFile(path, FITS, layers, Metadata(others=others))


def _is_image(unit: fits.ImageHDU) -> bool:
    return unit.is_image and len(unit.shape) >= 2 and all(unit.shape)


def _check_whole(path: Path, units: fits.HDUList) -> None:
    """Astropy only warns of a short file, and skips a unit whose header is cut."""
    last = units[-1].fileinfo()
    with plain_bytes(path) as stream:
        size = stream.seek(0, 2)
        stream.seek(last["datLoc"] + last["datSpan"])
        # Some cameras leave out the last block's padding.
        stored_size = last["datSpan"] if isinstance(units[-1], fits.CompImageHDU) else units[-1].size
        if size < last["datLoc"] + stored_size or stream.read(8) == b"XTENSION":
            raise UnspeckError("the file is truncated")


def _layer(unit: fits.ImageHDU, stored: Array, number: int, primary: fits.Header) -> Layer:
    scaling = Scaling.of(unit.header)
    return Layer(
        mapped(scaling.physical, stored),
        axes_declared=False,
        nodata=scaling.nodata(stored.dtype),
        bayer=_bayer(unit.header if "BAYERPAT" in unit.header else primary, stored.shape),
        name=unit.name,
        number=number,
        role=role_named(unit.name),
    )


def _bayer(header: fits.Header, shape: tuple[int, ...]) -> str | None:
    pattern = _text(header, "BAYERPAT").upper()
    if pattern in ("TRUE", "VALID"):  # a mosaic in an unnamed order, whose sites are kept apart all the same
        pattern = "RGGB"
    # Programs often leave the card in place when they demosaic into three planes.
    if pattern not in ("RGGB", "BGGR", "GRBG", "GBRG") or shape[:-2] == (3,):
        return None
    texts = (_text(header, key) for key in ("YBAYROFF", "XBAYROFF"))
    offsets = [int(float(text)) if re.fullmatch(r"-?\d+\.?\d*", text) else 0 for text in texts]
    return "".join(np.roll(np.reshape(list(pattern), (2, 2)), offsets, axis=(0, 1)).flat)


def _text(header: fits.Header, keyword: str) -> str:
    try:
        return str(header.get(keyword, "")).strip()
    except fits.VerifyError:  # a value without its quotes
        header.cards[keyword].verify("silentfix")
        return str(header[keyword]).strip()
