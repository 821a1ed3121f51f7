"""A TIFF file to one layer for each stack of pages."""

import struct
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import COMPRESSION, RESUNIT, TiffFile, TiffPage

from unspeck.errors import UnspeckError
from unspeck.io.formats import TIFF
from unspeck.io.image import EXIF_PREFIX, ImageFile, Metadata
from unspeck.io.limits import check_size, is_worth_streaming
from unspeck.io.tiff import tags
from unspeck.io.tiff.stacks import Stack, opened, stacks_of

_LOSSY = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.JPEG_2000_LOSSY)
_INCHES_PER_UNIT: dict[int, float] = {RESUNIT.INCH: 1.0, RESUNIT.CENTIMETER: 1 / 2.54}


def read(path: Path) -> ImageFile:
    with opened(path) as file:
        stacks = stacks_of(file)
        if not stacks:
            raise UnspeckError("it holds no image; it may be truncated")
        channels = max(stack.page.samplesperpixel for stack in stacks)
        check_size(sum(stack.series.size // stack.page.samplesperpixel for stack in stacks), channels)
        return _image(path, file, stacks, lazily=False)


def read_lazily(path: Path, files: ExitStack) -> ImageFile | None:
    file = files.enter_context(opened(path))
    stacks = stacks_of(file)
    if not is_worth_streaming(sum(stack.series.nbytes for stack in stacks)):
        return None
    if not all(stack.can_stream for stack in stacks):
        return None
    return replace(_image(path, file, stacks, lazily=True), details=file)


def _image(path: Path, file: TiffFile, stacks: list[Stack], *, lazily: bool) -> ImageFile:
    _check_whole(file, stacks)
    for stack in stacks:
        stack.check_supported()
    layers = tuple(stack.layer(number, lazily=lazily) for number, stack in enumerate(stacks))
    lossy = any(stack.page.compression in _LOSSY for stack in stacks)
    return ImageFile(path, TIFF, layers, metadata_of(file, stacks), lossy)


def metadata_of(file: TiffFile, stacks: list[Stack]) -> Metadata:
    page = stacks[0].page
    inches = _INCHES_PER_UNIT.get(page.resolutionunit)
    across, down = page.resolution
    dpi = (
        (across / inches, down / inches)
        if inches and tags.X_RESOLUTION in page.tags and across and down
        else None
    )
    xmp = tags.raw_value(page, tags.XMP) if tags.XMP in page.tags else None
    kinds = {"OME metadata": file.is_ome, "ImageJ metadata": file.is_imagej, "geo tags": file.is_geotiff}
    others = [name for name, present in kinds.items() if present]
    others += [f"TIFF tag {tag.name}" for tag in page.tags if tag.code not in tags.ACCOUNTED_FOR]
    if sum(len(stack.series) for stack in stacks) < len(file.pages) or any(stack.reduced for stack in stacks):
        others.append("previews, overviews and mask pages")
    if page.description and not (file.is_ome or file.is_imagej or file.is_shaped):
        others.append("TIFF description")
    try:
        exif = exif_of(file, page)
    except ValueError, TypeError, struct.error:  # only a conversion needs it, so the file is still usable
        exif = None
        others.append("malformed EXIF")
    return Metadata(page.iccprofile, exif, xmp, dpi, others=tuple(others))


def _check_whole(file: TiffFile, stacks: list[Stack]) -> None:
    """tifffile only logs a broken chain of pages or a short stack, and returns what it could read."""
    handle = file.filehandle
    handle.seek(file.pages.next_page_offset or 0)
    (following,) = struct.unpack(file.tiff.offsetformat, handle.read(file.tiff.offsetsize))
    ends = (
        offset + count
        for stack in stacks
        for page in stack.pages
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    # ImageJ lists only the first page of a stack past 4 GB, so its header is the only witness.
    promised = (file.imagej_metadata or {}).get("images", 1) if len(file.pages) == 1 else 1
    first = file.pages.first
    short_stack = (
        promised > 1 and first.is_final and first.dataoffsets[0] + promised * first.nbytes > handle.size
    )
    if following or max(ends, default=0) > handle.size or short_stack:
        raise UnspeckError("the file is truncated")


def exif_of(file: TiffFile, page: TiffPage) -> bytes | None:
    """Gather the tags that other formats keep in an EXIF block."""
    present = [code for code in (*tags.DESCRIPTIVE, *tags.EXIF_POINTERS) if code in page.tags]
    if not present:
        return None
    exif = Image.Exif()
    with Path(file.filehandle.path).open("rb") as stream:
        entries = _entries(file, stream, page.offset)
        for code in present:
            is_pointer = code in tags.EXIF_POINTERS
            if code in entries:
                exif[code] = _entries(file, stream, entries[code]) if is_pointer else entries[code]
    return exif.tobytes().removeprefix(EXIF_PREFIX)


def _entries(file: TiffFile, stream: BinaryIO, offset: int) -> dict[int, Any]:
    """Read a directory as Pillow's values, leaving out the one entry that is an offset into this file."""
    # Pillow recognises BigTIFF only from a little-endian header, but takes the byte order separately.
    header = b"II+\0" + bytes(12) if file.is_bigtiff else b"II*\0" + bytes(4)
    directory = ImageFileDirectory_v2(header, prefix=b"II" if file.byteorder == "<" else b"MM")
    stream.seek(offset)
    directory.load(stream)
    return {code: directory[code] for code in directory if code != ExifTags.IFD.Interop}
