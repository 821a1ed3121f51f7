"""Between the numbers that a FITS file stores and the physical values that they stand for."""

from dataclasses import dataclass

import numpy as np
from astropy.io import fits

from unspeck.io.image import avoiding


@dataclass(frozen=True)
class Scaling:
    """BSCALE, BZERO and BLANK. Astropy would turn blanks into floats and rescale on writing."""

    scale: float
    zero: float
    blank: int | None

    @classmethod
    def of(cls, header: fits.Header) -> Scaling:
        blank = header.get("BLANK")
        valid = header["BITPIX"] > 0 and isinstance(blank, int)
        return cls(header.get("BSCALE", 1), header.get("BZERO", 0), blank if valid else None)

    def physical(self, stored: np.ndarray) -> np.ndarray:
        stored = stored.astype(stored.dtype.newbyteorder("="))
        if (self.scale, self.zero) == (1, 0):
            return stored
        if self.scale == 1 and stored.dtype.kind != "f" and self.zero == sign_offset(stored.dtype):
            return other_sign(stored)
        values = stored.astype(np.float64) * self.scale + self.zero
        return values if self.blank is None else np.where(stored == self.blank, np.nan, values)

    def nodata(self, stored_dtype: np.dtype) -> int | None:
        """The physical value of blank pixels, unless that is NaN or there can be none."""
        if self.blank is None or not np.iinfo(stored_dtype).min <= self.blank <= np.iinfo(stored_dtype).max:
            return None
        value = self.physical(np.array([self.blank], stored_dtype))
        return None if value.dtype.kind == "f" else int(value[0])

    def stored(self, physical: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Invert `physical`. Values that still equal those of `before` keep their stored numbers."""
        if physical.dtype.kind != "f":
            return physical if physical.dtype.kind == before.dtype.kind else other_sign(physical)
        if (self.scale, self.zero) == (1, 0):
            return physical
        changed = (physical != self.physical(before)) & ~np.isnan(physical)
        values = (physical[changed] - self.zero) / self.scale
        if before.dtype.kind != "f":
            limits = np.iinfo(before.dtype)
            values = np.clip(np.rint(values), limits.min, np.nextafter(limits.max + 1.0, 0))
        stored = before.copy()
        stored[changed] = values
        return stored if self.blank is None else avoiding(stored, self.blank, towards=before)


def sign_offset(stored_dtype: np.dtype) -> int:
    """The BZERO by which FITS expresses the integer type of the other signedness."""
    return 2 ** (8 * stored_dtype.itemsize - 1) * (1 if stored_dtype.kind == "i" else -1)


def other_sign(integers: np.ndarray) -> np.ndarray:
    size = integers.dtype.itemsize
    bits = integers.astype(integers.dtype.newbyteorder("=")).view(f"u{size}") ^ (1 << 8 * size - 1)
    return bits if integers.dtype.kind == "i" else bits.view(f"i{size}")
