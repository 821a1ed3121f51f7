"""Writing a new TIFF: from another format, or from a TIFF whose sample type changes."""

import math
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags
from tifffile import DATATYPE, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffWriter

from unspeck import lazy
from unspeck.errors import UnspeckError
from unspeck.io.conversion import not_carried
from unspeck.io.image import ImageFile, Layer
from unspeck.io.orientation import parsed_exif
from unspeck.io.tiff import ome, tags
from unspeck.io.tiff.reading import exif_of
from unspeck.io.tiff.stacks import Stack
from unspeck.lazy import Array, Shape

Tag = tuple[int, int, int | None, Any, bool]

_NEEDS_BIGTIFF = 2**32 - 2**26
_TILE = (512, 512)
_RETYPED_AS: dict[int, str] = {
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.YCBCR: "rgb",
    PHOTOMETRIC.SEPARATED: "separated",
}
_EXIF_TAGS = (*tags.DESCRIPTIVE, *tags.EXIF_POINTERS)
_RESERVED: list[Tag] = [(65520 + index, DATATYPE.SHORT, 1, 0, True) for index in range(len(_EXIF_TAGS))]
"""Entries that hold room in the first directory for EXIF, which tifffile does not write."""


def write_converted(image: ImageFile, stream: BinaryIO) -> list[str]:
    metadata = image.metadata
    with TiffWriter(stream, bigtiff=_is_big(image.layers), byteorder="<", ome=False) as writer:
        for index, layer in enumerate(image.layers):
            extra = list(_RESERVED) if metadata.exif and not index else []
            if metadata.xmp:
                extra.append((tags.XMP, DATATYPE.BYTE, None, metadata.xmp, True))
            if layer.nodata is not None:
                extra.append((tags.GDAL_NODATA, DATATYPE.ASCII, None, str(layer.nodata), False))
            photometric = "separated" if layer.cmyk else "rgb" if layer.channels == 3 else "minisblack"
            bands = layer.channels - 1 if photometric == "minisblack" else 0
            alphas = [] if layer.alpha is None else [EXTRASAMPLE.UNASSALPHA]
            samples = layer.interleaved()
            interleaved = layer.channels + len(alphas) > 1
            if samples.dtype == bool and interleaved:
                samples = samples * np.uint8(255)
            # A depth such as 12 bits is declared, which tifffile does only without compression.
            bits = (
                layer.maximum.bit_length()
                if layer.maximum and not layer.maximum & layer.maximum + 1
                else None
            )
            samples = samples if interleaved else samples.reshape(layer.plane_shape)
            page_shape = (1, 1, *layer.plane_shape[-2:], layer.channels + len(alphas))
            writer.write(
                **_fed(samples, page_shape, None),
                photometric=photometric,
                planarconfig="contig" if interleaved else None,
                extrasamples=[EXTRASAMPLE.UNSPECIFIED] * bands + alphas or None,
                # With its own shape metadata, tifffile takes a width of 1 for no axis.
                metadata=None if layer.plane_shape[-1] == 1 and not interleaved else {},
                bitspersample=bits,
                compression=None if bits else "zlib",
                iccprofile=metadata.icc,
                resolution=metadata.dpi,
                resolutionunit="inch" if metadata.dpi else None,
                software=False,
                extratags=extra,
            )
    return _add_exif(stream, metadata.exif)


def write_retyped(file: TiffFile, pairs: list[tuple[Stack, Layer]], stream: BinaryIO, name: str) -> list[str]:
    if any(stack.is_palette for stack, _ in pairs):
        raise UnspeckError("a palette TIFF cannot take another dtype; convert it to RGB first")
    layers = tuple(layer for _, layer in pairs)
    pages = [(page, samples) for stack, layer in pairs for page, samples in _by_page(stack, layer)]
    pages.sort(key=lambda pair: pair[0].treeindex)
    exif = exif_of(file, pages[0][0])
    big = file.is_bigtiff or _is_big(layers)
    with TiffWriter(stream, bigtiff=big, byteorder=file.byteorder, ome=False, shaped=False) as writer:
        for index, (page, samples) in enumerate(pages):
            description = tags.raw_value(page, tags.DESCRIPTION) if tags.DESCRIPTION in page.tags else None
            if description and page.is_ome:
                description = ome.retyped(
                    ome.renamed(description, name), [each.pixels.dtype for each in layers]
                )
            writer.write(
                **_fed(samples, page.shaped, page.tile, may_tile=not file.is_imagej),
                photometric=_RETYPED_AS.get(page.photometric, "minisblack"),
                planarconfig=page.planarconfig if page.samplesperpixel > 1 else None,
                extrasamples=page.extrasamples or None,
                volumetric=page.is_volumetric,
                compression=None if page.compression == 1 or file.is_imagej else "zlib",
                description=description,
                resolution=page.resolution,
                resolutionunit=page.resolutionunit,
                software=False,
                metadata=None,
                extratags=_carried_tags(page) + (_RESERVED if exif and not index else []),
            )
    dropped = sum(len(stack.series) for stack, _ in pairs) < len(file.pages) or any(
        stack.reduced for stack, _ in pairs
    )
    lost = ["previews, overviews and mask pages"] if dropped else []
    lost += ["colour map"] if pages[0][0].colormap is not None else []
    return not_carried(*lost) + _add_exif(stream, exif)


def _fed(samples: Array, page_shape: Shape, tile: Shape | None, *, may_tile: bool = True) -> dict[str, Any]:
    """tifffile's keywords for the data. Lazy samples go a page at a time, or a tile if a page is too much.

    `page_shape` is (planes, depth, rows, columns, interleaved samples).
    """
    if not lazy.is_lazy(samples) or lazy.fits_in_memory(samples.size):
        return {"data": lazy.loaded(samples), "tile": tile}
    if tile is None and may_tile and not lazy.fits_in_memory(math.prod(page_shape)):
        tile = _TILE
    pages = samples.reshape(-1, *page_shape)
    cell = (1, 1, 1, 1, *tile)[-5:] if tile else (1, *page_shape[:-1])
    parts = (np.asarray(pages[region]) for region in lazy.grid(lazy.whole(pages.shape[:-1]), cell))
    pieces = (part.reshape(part.shape[-len(tile) - 1 :]) if tile else part[0] for part in parts)
    return {"data": pieces, "shape": samples.shape, "dtype": samples.dtype, "tile": tile}


def _is_big(layers: tuple[Layer, ...]) -> bool:
    return (
        sum(layer.pixels.nbytes + (0 if layer.alpha is None else layer.alpha.nbytes) for layer in layers)
        > _NEEDS_BIGTIFF
    )


def _by_page(stack: Stack, layer: Layer) -> list[tuple[TiffPage, Array]]:
    samples = stack.stored(layer, as_viewed=True).reshape(-1, *stack.page.shape)
    if stack.series.kind == "imagej" or stack.series.is_truncated:  # ImageJ reads the planes as one block
        return [(stack.page, samples)]
    return [(page.aspage(), plane) for page, plane in zip(stack.pages, samples, strict=True)]


def _carried_tags(page: TiffPage) -> list[Tag]:
    skipped = tags.STRUCTURAL | {*tags.RESOLUTION, tags.DESCRIPTION}
    rationals = (DATATYPE.RATIONAL, DATATYPE.SRATIONAL)
    return [
        (
            tag.code,
            tag.dtype,
            tag.count,
            tag.value if tag.dtype in rationals else tags.raw_value(page, tag.code),
            True,
        )
        for tag in page.tags
        if tag.code not in skipped and tag.dtype not in (DATATYPE.IFD, DATATYPE.IFD8)
    ]


def _add_exif(stream: BinaryIO, exif: bytes | None) -> list[str]:
    """Append the EXIF block, and move its top entries into the room reserved on the first page."""
    if not exif:
        return []
    stream.seek(0)
    with TiffFile(stream) as file:
        layout, first_page = file.tiff, file.pages.first.offset
    directory = tags.Directory(stream, layout, first_page)
    directory.drop(*(code for code, *_ in _RESERVED))
    block = parsed_exif(exif)
    if block is None:
        directory.save()
        return not_carried("malformed EXIF")
    for pointer in tags.EXIF_POINTERS:  # Pillow reads these lazily, in the block's own byte order
        block.get_ifd(pointer)
    if ExifTags.IFD.Interop in block.get_ifd(ExifTags.IFD.Exif):
        block.get_ifd(ExifTags.IFD.Interop)
    lost = [
        ExifTags.TAGS.get(code, str(code))
        for code in block
        if code not in tags.ACCOUNTED_FOR - {tags.DESCRIPTION}
    ]
    if layout.is_bigtiff:
        directory.set_shorts(ExifTags.Base.Orientation, block.get(ExifTags.Base.Orientation, 1))
        lost = ["other than orientation"]
    else:
        values = {code: block[code] for code in block}
        block.endian = layout.byteorder
        block.update(values)
        offset = tags.append(stream, b"")
        stream.write(block.tobytes(offset)[len(b"Exif\0\0II*\0\0\0\0\0") :])
        directory.take(tags.Directory(stream, layout, offset), _EXIF_TAGS)
    directory.save()
    return not_carried(*(f"EXIF {name}" for name in lost))
