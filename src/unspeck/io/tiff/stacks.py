"""The stacks of pages in a TIFF file, and how their stored samples map to a layer and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from unspeck.errors import UnspeckError
from unspeck.io.image import Layer
from unspeck.io.tiff.decoding import lazy_samples
from unspeck.io.tiff.tags import GDAL_NODATA
from unspeck.lazy import Array, mapped_pixels

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_UNNAMED_AXES = set("QI")
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_UNDERSTOOD = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
)


@contextmanager
def opened(path: Path) -> Iterator[TiffFile]:
    """Open a file by itself. One of a multi-file set is read as plain pages, not with its siblings'."""
    with TiffFile(path, _multifile=False, is_mmstack=False, is_ndtiff=False) as file:
        if not file.is_ome or all(
            None not in series.pages and series.kind == "ome" for series in file.series
        ):
            yield file
            return
    with TiffFile(path, is_ome=False, is_imagej=False, is_mmstack=False, is_ndtiff=False) as file:
        yield file


def stacks_of(file: TiffFile) -> list[Stack]:
    """List the pictures. Thumbnails and transparency masks are none, and pyramid levels belong to theirs."""
    stacks = []
    for series in file.series:
        base, *smaller = series.levels
        # tifffile also takes unrelated pages of half the size for levels.
        reduced = tuple(level for level in smaller if level.keyframe.is_reduced or level.keyframe.is_subifd)
        stacks.append(Stack(base, reduced))
        stacks += [Stack(level) for level in smaller if not any(level is each for each in reduced)]
    stacks = [stack for stack in stacks if not stack.page.is_mask]
    return [stack for stack in stacks if not stack.page.is_reduced] or stacks


@dataclass(frozen=True, eq=False)
class Stack:
    series: TiffPageSeries
    reduced: tuple[TiffPageSeries, ...] = ()

    @property
    def page(self) -> TiffPage:
        return self.series.keyframe

    @property
    def pages(self) -> list[Any]:
        return list(self.series.pages)

    @property
    def is_palette(self) -> bool:
        """In ImageJ and OME files a colour map is only a way to display intensities."""
        file = self.page.parent
        return self.page.photometric == PHOTOMETRIC.PALETTE and not (file.imagej_metadata or file.is_ome)

    @cached_property
    def layer_dtype(self) -> np.dtype:
        if not self.is_palette:
            return np.dtype(self.series.dtype.name)
        widened_bytes = all((table % 256 == 0).all() or (table % 257 == 0).all() for table in self._tables)
        return np.dtype("uint8" if widened_bytes or self._tables[0].max() < 256 else "uint16")

    def check_supported(self) -> None:
        page = self.page
        decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEGS
        if page.photometric not in _UNDERSTOOD and not (decoded_to_rgb and page.planarconfig == 1):
            model = getattr(page.photometric, "name", page.photometric)
            raise UnspeckError(f"its colour model is {model}; convert it to grey, RGB or CMYK first")
        if isinstance(page.bitspersample, tuple) or (
            page.sampleformat != 1 and page.bitspersample not in (8, 16, 32, 64)
        ):
            raise UnspeckError(f"its sample format, of {page.bitspersample} bits, is not supported")
        if sum(kind in _ALPHAS for kind in page.extrasamples) > 1:
            raise UnspeckError("it has more than one alpha channel, which is not supported")
        if self.is_palette and (GDAL_NODATA in page.tags or page.samplesperpixel > 1):
            raise UnspeckError("it has a palette and also nodata or alpha; convert it to RGBA first")

    @property
    def can_stream(self) -> bool:
        return not self.is_palette and self.series.transform is None and None not in self.pages

    def layer(self, number: int, *, lazily: bool = False) -> Layer:
        stored: Array = lazy_samples(self.series) if lazily else self.series.asarray()
        samples = self._coloured(stored) if self.is_palette else stored
        samples = samples.transpose(self._order)
        alpha = None
        if (at := self._alpha_index) is not None:
            alpha, samples = samples[..., at], mapped_pixels(lambda each: np.delete(each, at, -1), samples)
        axes = "".join(self._axes[axis] for axis in self._order)
        has_channels = self._channel_axis is not None
        if alpha is not None and samples.shape[-1] == 1:
            samples, axes, has_channels = samples[..., 0], axes[:-1], False
        nodata = self._nodata()
        return Layer(
            self._inverted_if_needed(samples),
            channel_axis=-1 if has_channels else None,
            axes_declared=self._channel_axis is not None or not _UNNAMED_AXES & set(axes),
            axes=axes,
            alpha=alpha,
            premultiplied=EXTRASAMPLE.ASSOCALPHA in self.page.extrasamples,
            cmyk=self.page.photometric == PHOTOMETRIC.SEPARATED and samples.shape[-1] == 4,
            maximum=self._maximum,
            nodata=None if nodata is None else self._inverted_if_needed(nodata).item(),
            name=self.series.name or "",
            number=number,
        )

    def stored(self, layer: Layer, *, as_viewed: bool = False) -> Array:
        """Invert `layer`, but for a palette: its colours stay, as a last axis."""
        samples = layer.pixels if as_viewed else self._inverted_if_needed(layer.pixels)
        if layer.alpha is not None and (at := self._alpha_index) is not None:
            parts = samples.reshape(*layer.alpha.shape, -1), layer.alpha[..., None]
            samples = mapped_pixels(lambda colour, alpha: np.insert(colour, at, alpha[..., 0], -1), *parts)
        return samples.transpose(np.argsort(self._order))

    @cached_property
    def _axes(self) -> str:
        axes: str = self.series.axes
        if self.is_palette:
            return axes + "S"
        interleaved = self.page.axes.endswith("S") and axes.endswith("YXC")
        return axes[:-1] + "S" if interleaved else axes

    @property
    def _channel_axis(self) -> int | None:
        return next((self._axes.index(letter) for letter in "SC" if letter in self._axes), None)

    @property
    def _order(self) -> list[int]:
        """Frames, rows, columns, channels."""
        last = [self._axes.index(letter) for letter in "YX"] if set("YX") <= set(self._axes) else []
        last += [] if self._channel_axis is None else [self._channel_axis]
        return [axis for axis in range(len(self._axes)) if axis not in last] + last

    @property
    def _alpha_index(self) -> int | None:
        page = self.page
        if "S" not in self._axes:
            return None
        if page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4 and not page.extrasamples:
            return 3  # old writers leave it undeclared
        first = page.samplesperpixel - len(page.extrasamples)
        return next((first + at for at, kind in enumerate(page.extrasamples) if kind in _ALPHAS), None)

    @property
    def _maximum(self) -> int | None:
        dtype, bits = self.series.dtype, self.page.bitspersample
        return (
            2**bits - 1 if dtype.kind == "u" and bits < 8 * dtype.itemsize and not self.is_palette else None
        )

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        return [page.aspage().colormap for page in self.pages]

    def _coloured(self, indices: np.ndarray) -> np.ndarray:
        by_page = indices.reshape(len(self._tables), -1).astype(np.intp)
        shift = 8 if self.layer_dtype == np.uint8 and self._tables[0].max() > 255 else 0
        tables = [(table.T >> shift).astype(self.layer_dtype) for table in self._tables]
        return np.stack([table[page] for table, page in zip(tables, by_page, strict=True)]).reshape(
            *indices.shape, 3
        )

    def _inverted_if_needed(self, samples: Array) -> Array:
        if self.page.photometric != PHOTOMETRIC.MINISWHITE:
            return samples
        if samples.dtype.kind == "f":
            return -samples  # unlike 1 - x, this is exactly reversible
        return ~samples if self._maximum is None else self._maximum - samples

    def _nodata(self) -> np.ndarray | None:
        """Parse the tag here, since tifffile gives 0 for a value that it cannot cast."""
        text, dtype = self.page.tags.valueof(GDAL_NODATA), self.layer_dtype
        value = float(text.replace(",", ".")) if text else np.nan
        if np.isnan(value) or dtype.kind == "b":
            return None
        if dtype.kind == "f":  # the text is often the type's limit, rounded outwards
            return np.array(
                value if np.isinf(value) else np.clip(value, np.finfo(dtype).min, np.finfo(dtype).max), dtype
            )
        whole = int(text) if text.strip().lstrip("-").isdigit() else value
        fits = value.is_integer() and np.iinfo(dtype).min <= whole <= np.iinfo(dtype).max
        return np.array(whole, dtype) if fits else None
