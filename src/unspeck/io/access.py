"""Reading and writing any format, with every failure turned into one sentence."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from unspeck.errors import UnspeckError
from unspeck.io.atomic import atomic_output, make_folder
from unspeck.io.conversion import check_fit, convert
from unspeck.io.formats import FORMAT_NAMES, JPEG, NPY, NUMBERS, Format, format_named_by, identify, split_name
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest
from unspeck.io.limits import without_pillows_limit


def read(path: str | os.PathLike[str]) -> ImageFile:
    """Decode an image file.

    Examples
    --------
    >>> pixels = read("photo.png").pixels  # doctest: +SKIP
    """
    path = Path(path)
    with _reading(path):
        image: ImageFile = identify(path).codec.read(path)
        for layer in image.layers:
            if layer.pixels.dtype.name not in NUMBERS:
                raise UnspeckError(
                    f"its values are {layer.pixels.dtype.name}, not real numbers of up to 64 bits"
                )
        return image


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
        if path.exists() and path.samefile(image.path):
            raise UnspeckError("it is the input, which is never replaced")
        target = _target_format(image, path, lossless)
        same_packing = _packing(path) == _packing(image.path)
        if target is image.format and same_packing and not any(layer.edited for layer in image.layers):
            with atomic_output(path, overwrite=overwrite) as stream, image.path.open("rb") as source:
                shutil.copyfileobj(source, stream)
            return ()
        image, notes = convert(image, target)
        if lossless and target is JPEG:
            notes.append("JPEG coding changes every pixel a little; a .png or .tif file would be exact.")
        with atomic_output(path, overwrite=overwrite) as stream:
            notes += target.codec.write(image, stream, WriteRequest(path.name, history, lossless))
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
        check_fit(image, _target_format(image, path, lossless), dtype)


def exact_suffix(path: Path) -> str:
    """The suffix under which a file's pixels can be written exactly: its own, unless it is a JPEG."""
    with _reading(path):
        if identify(path) is not JPEG:
            return split_name(path)[1]
        return ".tif" if JPEG.codec.is_cmyk(path) else ".png"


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
    unexpected = "it is damaged, cut short or of an unsupported kind"
    with _explained(f"Cannot read {path}", unexpected), without_pillows_limit():
        yield


def _writing(path: Path) -> AbstractContextManager[None]:
    return _explained(f"Cannot write {path}", "the encoder failed")


@contextmanager
def _explained(action: str, unexpected: str) -> Iterator[None]:
    try:
        yield
    except UnspeckError as error:
        raise UnspeckError(f"{action}: {error}.") from error
    except MemoryError as error:
        raise UnspeckError(f"{action}: there is not enough memory.") from error
    except Exception as error:  # the codecs raise every kind of exception on a bad file
        if isinstance(error, OSError) and error.strerror:
            raise UnspeckError(f"{action}: {error.strerror[0].lower()}{error.strerror[1:]}.") from error
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise UnspeckError(f"{action}: {unexpected} ({detail}).") from error
