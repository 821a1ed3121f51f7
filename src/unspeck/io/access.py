"""Reading and writing any format, with every failure turned into one sentence."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from unspeck.errors import UnspeckError
from unspeck.io.atomic import atomic_folder, atomic_output, copy_folder, make_folder
from unspeck.io.conversion import check_fit, convert
from unspeck.io.formats import (
    FORMAT_NAMES,
    JPEG,
    NPY,
    NUMBERS,
    ZARR,
    Format,
    format_named_by,
    identify,
    is_zarr,
    split_name,
)
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest
from unspeck.io.limits import check_size, without_pillows_limit
from unspeck.lazy import Array, Region, is_lazy, loaded

_DAMAGED = "it is damaged, cut short or of an unsupported kind"


def read(path: str | os.PathLike[str]) -> ImageFile:
    """Decode an image file.

    Examples
    --------
    >>> pixels = read("photo.png").pixels  # doctest: +SKIP
    """
    with ExitStack() as files:
        return in_memory(_read(Path(path), files, lazily=False))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[ImageFile]:
    """Like `read`, but the pixels of a file that can be streamed are lazy, until the block ends."""
    with ExitStack() as files:
        yield _read(Path(path), files, lazily=True)


def in_memory(image: ImageFile, positions: Iterable[int] | None = None) -> ImageFile:
    """Decode the lazy layers, or those at `positions`, within the size limit."""
    wanted = image.layers if positions is None else [image.layers[position] for position in positions]
    with _explained(f"Cannot read {image.path}", _DAMAGED):
        _check_fits_in_memory(wanted)
    layers = (
        replace(layer, pixels=loaded(layer.pixels), alpha=loaded(layer.alpha)) if layer in wanted else layer
        for layer in image.layers
    )
    return replace(image, layers=tuple(layers))


def write(
    image: ImageFile,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    lossless: bool = False,
    history: str = "",
) -> tuple[str, ...]:
    """Write an image in the format that the suffix names, and return notes on what was not kept.

    `lossless` asks for exact pixels in formats that offer both kinds of compression. `history` is a line
    for formats that record their processing. The file that `image` was read from is never replaced.
    """
    path = Path(path)
    with _writing(path):
        target = _target_format(image, path, lossless)
        _check_replaceable(image, path, target)
        output: Any = (atomic_folder if target is ZARR else atomic_output)(path, overwrite=overwrite)
        same_packing = _packing(path) == _packing(image.path)
        if target is image.format and same_packing and not any(layer.edited for layer in image.layers):
            with output as destination:
                _copy(image, destination)
            return ()
        image, notes = convert(image if _can_stream(image, path, target) else in_memory(image), target)
        if lossless and target is JPEG:
            notes.append("JPEG coding changes every pixel a little; a .png or .tif file would be exact.")
        with output as destination:
            notes += target.codec.write(image, destination, WriteRequest(path.name, history, lossless))
        return tuple(dict.fromkeys(notes))


def new_image(layers: Iterable[Layer], metadata: Metadata | None = None) -> ImageFile:
    """An image that came from no file, for `write`."""
    fresh = tuple(replace(layer, number=number, edited=True) for number, layer in enumerate(layers))
    return ImageFile(Path(), NPY, fresh, metadata or Metadata())


def write_bytes(data: bytes, path: Path, *, overwrite: bool = False) -> None:
    with _writing(path), atomic_output(path, overwrite=overwrite) as stream:
        stream.write(data)


def check_creatable(path: Path) -> None:
    """Make the folder of a file that is written after long work, and find out now if it takes files."""
    with _writing(path):
        make_folder(path.parent)
        tempfile.TemporaryFile(dir=path.parent).close()


def check_writable(image: ImageFile, path: Path, *, lossless: bool = False, dtype: str | None = None) -> None:
    """Refuse now a conversion that `write` would refuse after the work."""
    with _writing(path):
        target = _target_format(image, path, lossless)
        check_fit(image, target, dtype)
        _check_replaceable(image, path, target)
        if not _can_stream(image, path, target):
            _check_fits_in_memory(image.layers)


def exact_suffix(path: Path) -> str:
    """The suffix under which a file's pixels can be written exactly: its own, unless it is a JPEG."""
    with _reading(path):
        if identify(path) is not JPEG:
            return split_name(path)[1]
        return ".tif" if JPEG.codec.is_cmyk(path) else ".png"


def _read(path: Path, files: ExitStack, *, lazily: bool) -> ImageFile:
    with _reading(path):
        kind = identify(path)
        streams = kind.streams == "always" or (kind.streams == "if large" and lazily)
        image: ImageFile = (streams and kind.codec.read_lazily(path, files)) or kind.codec.read(path)
        for layer in image.layers:
            if layer.pixels.dtype.name not in NUMBERS:
                raise UnspeckError(
                    f"its values are {layer.pixels.dtype.name}, not real numbers of up to 64 bits"
                )
    layers = (
        replace(layer, pixels=_explaining(layer.pixels, path), alpha=_explaining(layer.alpha, path))
        for layer in image.layers
    )
    return replace(image, layers=tuple(layers))


def _explaining(array: Array, path: Path) -> Array:
    """Damage in a streamed file shows only when that part is read."""

    def read(region: Region) -> Array:
        with _explained(f"Cannot read {path}", _DAMAGED):
            return array.read(region)

    return replace(array, read=read) if is_lazy(array) else array


def _check_fits_in_memory(layers: Iterable[Layer]) -> None:
    if streamed := [layer for layer in layers if is_lazy(layer.pixels)]:
        pixels = sum(math.prod(layer.plane_shape) for layer in streamed)
        check_size(pixels, max(layer.channels for layer in streamed))


def _can_stream(image: ImageFile, path: Path, target: Format) -> bool:
    compresses_fits = _packing(path) == ".fz" and target is not image.format
    return target.streams != "never" and not compresses_fits


def _check_replaceable(image: ImageFile, path: Path, target: Format) -> None:
    if path.exists() and path.samefile(image.path):
        raise UnspeckError("it is the input, which is never replaced")
    if image.format is ZARR and image.path.resolve() in path.resolve().parents:
        raise UnspeckError("it lies inside the input, which is never changed")
    if target is ZARR and path.is_dir():
        if image.path.name and path.resolve() in image.path.resolve().parents:
            raise UnspeckError("it holds the input, which is never replaced")
        if not is_zarr(path) and any(path.iterdir()):
            raise UnspeckError("it is a folder that holds no Zarr data, which is never replaced")


def _copy(image: ImageFile, destination: Any) -> None:
    if image.format is ZARR:
        copy_folder(image.path, destination)
        return
    with image.path.open("rb") as source:
        shutil.copyfileobj(source, destination)


def _target_format(image: ImageFile, path: Path, lossless: bool) -> Format:
    named = format_named_by(path)
    only_labelled = named is None and path.stem == image.path.name  # "scan" becomes "scan.clean"
    same_suffix = only_labelled or path.suffix.lower() == image.path.suffix.lower()
    # A file under a wrong or unknown suffix keeps its real format, unless that would cost exactness.
    if same_suffix and not (lossless and image.format is JPEG and named):
        return image.format
    if named is None:
        raise UnspeckError(f"its suffix names none of the formats {FORMAT_NAMES}")
    return named


def _packing(path: Path) -> str:
    """The suffix, where it selects a variant of a format and so rules out a plain copy."""
    suffix = path.suffix.lower()
    return suffix if suffix in (".gz", ".fz", ".pbm", ".pgm", ".ppm", ".pam", ".pfm") else ""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with _explained(f"Cannot read {path}", _DAMAGED), without_pillows_limit():
        yield


def _writing(path: Path) -> AbstractContextManager[None]:
    return _explained(f"Cannot write {path}", "the encoder failed")


@contextmanager
def _explained(action: str, unexpected: str) -> Iterator[None]:
    try:
        yield
    except UnspeckError as error:
        if str(error).startswith("Cannot "):  # from a lazy array, which was read in the course of it
            raise
        raise UnspeckError(f"{action}: {error}.") from error
    except MemoryError as error:
        raise UnspeckError(f"{action}: there is not enough memory.") from error
    except Exception as error:  # the codecs raise every kind of exception on a bad file
        if isinstance(error, OSError) and error.strerror:
            raise UnspeckError(f"{action}: {error.strerror[0].lower()}{error.strerror[1:]}.") from error
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise UnspeckError(f"{action}: {unexpected} ({detail}).") from error
