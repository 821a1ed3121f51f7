"""Tag numbers, and editing the directory of a page that is already written."""

import struct
from collections.abc import Sequence
from typing import BinaryIO

from tifffile import DATATYPE, TIFF, TiffFormat, TiffPage

BITS_PER_SAMPLE, COMPRESSION, PHOTOMETRIC, FILL_ORDER, DESCRIPTION = 258, 259, 262, 266, 270
STRIP_OFFSETS, SAMPLES_PER_PIXEL, STRIP_BYTE_COUNTS, X_RESOLUTION, PLANAR = 273, 277, 279, 282, 284
PREDICTOR, TILE_OFFSETS, TILE_BYTE_COUNTS, XMP, ICC, GDAL_NODATA = 317, 324, 325, 700, 34675, 42113
RESOLUTION = (X_RESOLUTION, 283, 296)
SAMPLE_RANGE = (280, 281, 340, 341)
OF_PALETTE = (320, 339, *SAMPLE_RANGE)
OF_CODEC = (292, 293, 347, *range(512, 522), 529, 530, 531, 532, 50674)
"""Options of the fax, JPEG and LERC codecs."""
DESCRIPTIVE = (269, 271, 272, 274, 305, 306, 315, 33432)
"""Document name, make, model, orientation, software, date, artist and copyright."""
EXIF_POINTERS = (34665, 34853)
STRUCTURAL = frozenset({*TIFF.TAG_FILTERED, *OF_PALETTE, *OF_CODEC, 254, 255, 297})
ACCOUNTED_FOR = STRUCTURAL | {*DESCRIPTIVE, *RESOLUTION, DESCRIPTION, XMP, ICC}


def raw_value(page: TiffPage, code: int) -> bytes:
    tag, handle = page.tags[code], page.parent.filehandle
    handle.seek(tag.valueoffset)
    return bytes(handle.read(tag.valuebytecount))


def append(stream: BinaryIO, data: bytes) -> int:
    """Add data at the end of the file, on a word boundary, and return where."""
    stream.write(bytes(stream.seek(0, 2) % 2))
    offset = stream.tell()
    stream.write(data)
    return offset


class Directory:
    """A page's entries. It is saved where it lay, so that no link to it changes; it cannot grow."""

    def __init__(self, stream: BinaryIO, layout: TiffFormat, offset: int) -> None:
        self._stream, self._layout, self._offset = stream, layout, offset
        stream.seek(offset)
        (self._capacity,) = struct.unpack(layout.tagnoformat, stream.read(layout.tagnosize))
        self._entries = [stream.read(layout.tagsize) for _ in range(self._capacity)]
        self._link = stream.read(layout.offsetsize)

    def drop(self, *codes: int) -> None:
        self._entries = [entry for entry in self._entries if self._code(entry) not in codes]

    def take(self, other: Directory, codes: Sequence[int]) -> None:
        """Copy entries from another directory of the same file."""
        self.drop(*codes)
        self._entries += [entry for entry in other._entries if self._code(entry) in codes]

    def set_shorts(self, code: int, *values: int) -> None:
        self._set_numbers(code, DATATYPE.SHORT, values)

    def set_offsets(self, code: int, values: Sequence[int]) -> None:
        self._set_numbers(code, DATATYPE.LONG8 if self._layout.is_bigtiff else DATATYPE.LONG, values)

    def set_text(self, code: int, text: bytes) -> None:
        self._set(code, DATATYPE.ASCII, len(text), text)

    def save(self) -> None:
        assert len(self._entries) <= self._capacity
        self._stream.seek(self._offset)
        self._stream.write(struct.pack(self._layout.tagnoformat, len(self._entries)))
        self._stream.write(b"".join(sorted(self._entries, key=self._code)) + self._link)

    def _set_numbers(self, code: int, kind: DATATYPE, values: Sequence[int]) -> None:
        packing = f"{self._layout.byteorder}{len(values)}{TIFF.DATA_FORMATS[kind][-1]}"
        self._set(code, kind, len(values), struct.pack(packing, *values))

    def _set(self, code: int, kind: DATATYPE, count: int, value: bytes) -> None:
        layout = self._layout
        if len(value) > layout.offsetsize:
            value = struct.pack(layout.offsetformat, append(self._stream, value))
        entry = struct.pack(layout.tagformat1, code, kind) + struct.pack(layout.tagformat2, count, value)
        codes = [self._code(each) for each in self._entries]
        if code in codes:  # only the first: a second description, as ImageJ's beside OME's, stays
            self._entries[codes.index(code)] = entry
        else:
            self._entries.append(entry)

    def _code(self, entry: bytes) -> int:
        return int(struct.unpack_from(self._layout.tagformat1, entry)[0])
