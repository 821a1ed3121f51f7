"""Image files in and out, with their metadata. Knows nothing of denoising."""

from unspeck.io.access import check_writable, exact_suffix, read, write
from unspeck.io.atomic import atomic_output
from unspeck.io.formats import NUMBERS, format_named_by, has_image_suffix, split_name
from unspeck.io.image import ImageFile, Layer, Metadata, Timing, differences, full_scale
from unspeck.io.limits import MAX_PIXELS
from unspeck.io.orientation import upright

__all__ = [
    "MAX_PIXELS",
    "NUMBERS",
    "ImageFile",
    "Layer",
    "Metadata",
    "Timing",
    "atomic_output",
    "check_writable",
    "differences",
    "exact_suffix",
    "format_named_by",
    "full_scale",
    "has_image_suffix",
    "read",
    "split_name",
    "upright",
    "write",
]
