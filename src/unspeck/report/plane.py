"""One picture before and after, and the scales on which it is drawn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unspeck import io

_SAMPLED_PIXELS = 250_000
_BAND_PIXELS = 1_000_000
_STRETCH_SHARES = (0.005, 0.995)


@dataclass(frozen=True, eq=False)
class Plane:
    """Each array is (channels, rows, columns), with one channel, three for RGB or four for CMYK."""

    before: np.ndarray
    after: np.ndarray
    flags: np.ndarray
    absent: np.ndarray
    maximum: int | None = None
    """The file's white, where that is less than the dtype's."""

    def part(self, rows: slice, columns: slice = slice(None)) -> Plane:
        arrays = (self.before, self.after, self.flags, self.absent)
        before, after, flags, absent = (each[:, rows, columns] for each in arrays)
        return replace(self, before=before, after=after, flags=flags, absent=absent)

    def bands(self, multiple: int = 1) -> Iterator[Plane]:
        """A few rows at a time, so that a large picture is never copied whole as floats."""
        rows, columns = self.before.shape[1:]
        height = math.ceil(_BAND_PIXELS / columns / multiple) * multiple
        return (self.part(slice(top, top + height)) for top in range(0, rows, height))

    @cached_property
    def sample(self) -> Plane:
        # An odd step meets every site of a Bayer mosaic.
        every = slice(None, None, math.isqrt(self.before[0].size // _SAMPLED_PIXELS) | 1)
        return self.part(every, every)

    @property
    def known(self) -> np.ndarray:
        return ~self.absent & np.isfinite(self.before) & np.isfinite(self.after)

    @property
    def flagged_pixels(self) -> np.ndarray:
        return np.logical_or.reduce(self.flags)

    @property
    def removed(self) -> np.ndarray:
        removed = np.zeros(self.before.shape)
        return np.subtract(self.before, self.after, out=removed, where=self.known, dtype=float)

    @property
    def is_shown_as_stored(self) -> bool:
        return self.before.dtype in (np.uint8, bool)

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """The values drawn black and white on both sides. Impulses have no say in them."""
        if self.is_shown_as_stored:
            return 0.0, float(self.maximum or io.full_scale(self.before.dtype))
        sample = self.sample
        values = np.where(sample.flags, sample.after, sample.before)[sample.known].astype(float)
        if not values.size:
            return 0.0, 1.0
        for low, high in (np.quantile(values, _STRETCH_SHARES), (values.min(), values.max())):
            if low < high:
                return float(low), float(high)
        margin = abs(float(low)) / 2 or 1.0
        return float(low) - margin, float(low) + margin

    @cached_property
    def change(self) -> float:
        span = self.stretch[1] - self.stretch[0]
        squares = sum(float(np.square(band.removed / span).sum()) for band in self.bands())
        return math.sqrt(squares / self.before.size)

    @cached_property
    def removed_reach(self) -> float:
        """Set by the grain if any went, since lost structure would hide there; impulses then saturate."""
        amounts = np.abs(self.sample.removed)
        for among, share in ((~self.sample.flags, 0.99), (self.sample.flags, 0.5)):
            if (chosen := amounts[among & (amounts > 0)]).size:
                return float(np.quantile(chosen, share))
        return (self.stretch[1] - self.stretch[0]) / 4
