"""Image files in and out, with their metadata. Knows nothing of denoising."""

from unspeck.io.access import (
    check_creatable,
    check_writable,
    exact_suffix,
    in_memory,
    new_image,
    opened,
    read,
    write,
    write_bytes,
)
from unspeck.io.atomic import atomic_output
from unspeck.io.folders import images_below
from unspeck.io.formats import NUMBERS, ZARR, Format, format_named_by, has_image_suffix, is_zarr, split_name
from unspeck.io.image import ImageFile, Layer, Metadata, Timing, differences, full_scale
from unspeck.io.limits import MAX_PIXELS
from unspeck.io.orientation import exif_for, orientation_of, turned, turned_back, upright

__all__ = [
    "MAX_PIXELS",
    "NUMBERS",
    "ZARR",
    "Format",
    "ImageFile",
    "Layer",
    "Metadata",
    "Timing",
    "atomic_output",
    "check_creatable",
    "check_writable",
    "differences",
    "exact_suffix",
    "exif_for",
    "format_named_by",
    "full_scale",
    "has_image_suffix",
    "images_below",
    "in_memory",
    "is_zarr",
    "new_image",
    "opened",
    "orientation_of",
    "read",
    "split_name",
    "turned",
    "turned_back",
    "upright",
    "write",
    "write_bytes",
]
