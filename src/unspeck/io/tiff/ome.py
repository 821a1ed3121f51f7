"""The two edits that OME-XML needs. They are made in the text, so that the rest stays as it was written."""

import re
from xml.sax.saxutils import quoteattr

import numpy as np

_TYPE_NAMES = {"float32": "float", "float64": "double", "bool": "bit"}


def renamed(xml: bytes, name: str) -> bytes:
    """Point the file's references to itself at its new name, or readers would open the old file's pixels."""
    own = re.search(rb"<(?:\w+:)?OME\b[^>]*\sUUID=[\"']([^\"']+)", xml)
    if own is None:
        return xml
    reference = rb"""(\sFileName=)(?:"[^"]*"|'[^']*')(\s*>\s*""" + re.escape(own[1]) + rb")"
    quoted = quoteattr(name).encode(errors="replace")
    return re.sub(reference, lambda match: match[1] + quoted + match[2], xml)


def is_part_of_a_set(xml: bytes) -> bool:
    return len(set(re.findall(rb"""\sFileName=("[^"]*"|'[^']*')""", xml))) > 1 or b"BinaryOnly" in xml


def retyped(xml: bytes, dtypes: list[np.dtype]) -> bytes:
    """Declare each image's new sample type."""
    remaining = iter(dtypes)

    def edit(element: re.Match[bytes]) -> bytes:
        dtype = next(remaining, dtypes[-1])
        name = _TYPE_NAMES.get(dtype.name, dtype.name).encode()
        typed = re.sub(rb"""(\s(?:Pixel)?Type=["'])\w+""", lambda match: match[1] + name, element[0])
        return re.sub(rb"""\sSignificantBits=["']\d+["']""", b"", typed)

    return re.sub(rb"<(?:\w+:)?Pixels\b[^>]*>", edit, xml)
