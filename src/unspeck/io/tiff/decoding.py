"""A stack of pages as a lazy array, which decodes only the strips or tiles that are looked at."""

import threading

import numpy as np
from tifffile import TiffPageSeries

from unspeck import lazy
from unspeck.io.limits import check_size
from unspeck.io.samples import Samples
from unspeck.io.tiff.segments import segment_shape
from unspeck.lazy import LazyArray, Region


def lazy_samples(series: TiffPageSeries) -> LazyArray:
    """What `series.asarray()` returns. The file must stay open."""
    key, file = series.keyframe, series.keyframe.parent
    if series.dataoffset is not None:
        stored = Samples(
            file.filehandle, series.dataoffset, series.shape, series.dtype.newbyteorder(file.byteorder)
        )
        return stored.lazily().astype(series.dtype)

    pages, lock = list(series.pages), threading.Lock()
    shape, cell = (len(pages), *key.shaped), (1, 1, *segment_shape(key), key.shaped[-1])
    counts = [-(-size // step) for size, step in zip(shape[1:], cell[1:], strict=True)]
    check_size(int(np.prod(np.minimum(cell, shape)[:-1])), cell[-1])

    def decoded(region: Region) -> np.ndarray:
        number, *place = (span.start // step for span, step in zip(region, cell, strict=True))
        page, index = pages[number], int(np.ravel_multi_index(place, counts))
        assert page is not None
        offset, count = page.dataoffsets[index], page.databytecounts[index]
        if not (offset and count):  # a sparse file leaves out what is empty
            return np.full(lazy.extent(region), key.nodata, series.dtype)
        with lock:
            file.filehandle.seek(offset)
            data = file.filehandle.read(count)
        segment, _, _ = key.decode(data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
        assert segment is not None
        within = (
            slice(span.start % step, (span.stop - 1) % step + 1)
            for span, step in zip(region, cell, strict=True)
        )
        return segment[None, None][tuple(within)]

    return lazy.assembled(shape, series.dtype, cell, decoded).reshape(series.shape)
