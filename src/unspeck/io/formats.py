"""The table of formats: how each is recognised and what it can hold."""

import importlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Literal

from unspeck.errors import UnspeckError

INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", ""))
NUMBERS = ("bool", *INTEGERS, "float16", "float32", "float64")
PORTABLE = frozenset({"icc", "exif", "xmp", "dpi", "timing"})


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression for the first bytes."""
    dtypes: tuple[str, ...]
    alpha: bool = True
    cmyk: bool = False
    frames: Literal["none", "animation", "any"] = "none"
    scientific: bool = False
    """Holds any number of channels, as values rather than as fractions of white."""
    several_layers: bool = False
    streams: Literal["never", "if large", "always"] = "never"
    """Whether its layers are lazy. Those that always are hold a tree of named datasets."""
    carries: frozenset[str] = frozenset()
    """The fields of `Metadata` that it has a place for."""

    @property
    def codec(self) -> ModuleType:
        """The module with its readers and `write`; loaded late, as each brings its own library."""
        return importlib.import_module(f"unspeck.io.{self.name.lower()}")


PNG = Format(
    "PNG", (".png", ".apng"), rb"\x89PNG", ("bool", "uint8", "uint16"), frames="animation", carries=PORTABLE
)
JPEG = Format(
    "JPEG",
    (".jpg", ".jpeg", ".jpe", ".jfif"),
    rb"\xff\xd8\xff",
    ("uint8",),
    alpha=False,
    cmyk=True,
    carries=PORTABLE - {"timing"},
)
WEBP = Format(
    "WebP", (".webp",), rb"RIFF....WEBP", ("uint8",), frames="animation", carries=PORTABLE - {"dpi"}
)
GIF = Format("GIF", (".gif",), rb"GIF8[79]a", ("uint8",), frames="animation", carries=frozenset({"timing"}))
BMP = Format("BMP", (".bmp",), rb"BM", ("bool", "uint8"), carries=frozenset({"dpi"}))
PNM = Format(
    "PNM",
    (".pnm", ".pbm", ".pgm", ".ppm", ".pam", ".pfm"),
    rb"P[1-7fF][\s#]",
    ("bool", "uint8", "uint16", "float32"),
)
TIFF = Format(
    "TIFF",
    (".tif", ".tiff", ".btf", ".tf8", ".ome.tif", ".ome.tiff", ".ome.btf"),
    rb"II[*+]\x00|MM\x00[*+]",
    NUMBERS,
    cmyk=True,
    frames="any",
    scientific=True,
    several_layers=True,
    streams="if large",
    carries=PORTABLE - {"timing"},
)
FITS = Format(
    "FITS",
    (".fz", *(stem + packing for stem in (".fits", ".fit", ".fts") for packing in ("", ".fz", ".gz"))),
    rb"SIMPLE  =|\x1f\x8b",
    (*INTEGERS, "float32", "float64"),
    alpha=False,
    frames="any",
    scientific=True,
    several_layers=True,
    streams="if large",
)
NPY = Format(
    "NPY", (".npy",), rb"\x93NUMPY", NUMBERS, cmyk=True, frames="any", scientific=True, streams="if large"
)
HDF5 = Format(
    "HDF5",
    (".h5", ".hdf5", ".hdf", ".nxs"),
    rb"(.{512})?\x89HDF\r\n",
    NUMBERS,
    alpha=False,
    cmyk=True,
    frames="any",
    scientific=True,
    several_layers=True,
    streams="always",
)
ZARR = replace(HDF5, name="Zarr", suffixes=(".zarr", ".ome.zarr"), signature=rb"(?!)")  # a folder has none
FORMATS = (PNG, JPEG, WEBP, GIF, BMP, PNM, TIFF, FITS, NPY, HDF5, ZARR)
FORMAT_NAMES = ", ".join(each.name for each in FORMATS)


@dataclass(frozen=True)
class Foreign:
    """A kind of image that another program must convert first."""

    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    advice: str


_RAW_SUFFIXES = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .mrw .nef .nrw .orf .pef .raf .rw2 .sr2 .srw .x3f"
FOREIGN = (
    Foreign(
        "a camera RAW file",
        tuple(_RAW_SUFFIXES.split()),
        rb"II\*\x00....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|IIU\x00",
        "to 16-bit TIFF first, with darktable or RawTherapee for instance",
    ),
    Foreign(
        "a HEIC or AVIF file",
        (".heic", ".heif", ".hif", ".avif"),
        rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
        "to PNG or TIFF first, with ImageMagick for instance",
    ),
    Foreign("a DICOM file", (".dcm", ".dicom"), rb".{128}DICM", "to TIFF first, with Fiji for instance"),
)

_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
_FOREIGN_SUFFIXES = {suffix for each in FOREIGN for suffix in each.suffixes}


def split_name(path: Path) -> tuple[str, str]:
    """Split a file name into stem and suffix; ".ome.tif" and ".fits.fz" count as one suffix."""
    double = "".join(path.suffixes[-2:])
    suffix = double if double.lower() in _BY_SUFFIX else path.suffix
    return path.name.removesuffix(suffix), suffix


def format_named_by(path: Path) -> Format | None:
    return _BY_SUFFIX.get(split_name(path)[1].lower())


def has_image_suffix(path: Path) -> bool:
    return format_named_by(path) is not None or path.suffix.lower() in _FOREIGN_SUFFIXES


def is_zarr(path: Path) -> bool:
    """Whether a folder is one image. Never raises."""
    return any(os.path.lexists(path / name) for name in ("zarr.json", ".zarray", ".zgroup"))


def identify(path: Path) -> Format:
    """Tell the format from the content, since suffixes are often wrong."""
    if is_zarr(path):
        return ZARR
    with path.open("rb") as stream:
        head = stream.read(520)
    # Most RAW files start like a TIFF, so only their suffix gives them away.
    for foreign in FOREIGN:
        if path.suffix.lower() in foreign.suffixes or re.match(foreign.signature, head, re.DOTALL):
            raise UnspeckError(f"it is {foreign.name}; convert it {foreign.advice}")
    for each in FORMATS:
        if re.match(each.signature, head, re.DOTALL):
            return each
    raise UnspeckError(f"it is in none of the formats {FORMAT_NAMES}" if head else "the file is empty")
