"""An image and its per-pixel options in the one arrangement that the engine takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from unspeck.array_types import is_dask, split_mask
from unspeck.arrays import Layout, frames_of
from unspeck.frames import Frame, Survey
from unspeck.lazy import Array


@dataclass(frozen=True, eq=False)
class Stack:
    """Pictures, with each array as (..., 1 or 3, rows, columns). The flags are those of `Frame`."""

    pixels: Array
    bad: Array | None = None
    absent: Array | None = None
    protected: Array | None = None
    mosaic: bool = False

    @classmethod
    def of(
        cls, image: Array, layout: Layout, mask: Array | None = None, protect: Array | None = None
    ) -> Stack:
        """From an image that may be masked, and the options as the public functions take them."""

        def spread(name: str, flags: Array | None) -> Array | None:
            if flags is not None and is_dask(flags) != is_dask(image):
                flags = np.asarray(flags, like=image if is_dask(image) else None)
            return layout.spread(name, flags)

        pixels, absent = split_mask(image)
        stack = cls(pixels, spread("mask", mask), absent, spread("protect", protect), layout.mosaic)
        return stack.map(layout.stacked)

    @classmethod
    def from_arrays(cls, arrays: Iterable[Array | None], mosaic: bool) -> Stack:
        pixels, bad, absent, protected = arrays
        return cls(pixels, bad, absent, protected, mosaic)

    @property
    def arrays(self) -> tuple[Array | None, ...]:
        return self.pixels, self.bad, self.absent, self.protected

    def map(self, function: Callable[[Array], Array]) -> Stack:
        return self.from_arrays(
            (None if each is None else function(each) for each in self.arrays), self.mosaic
        )

    def __getitem__(self, key: object) -> Stack:
        return self.map(lambda each: each[key])

    def frames(self) -> list[Frame]:
        pixels = list(frames_of(self.pixels, self.mosaic))
        flags = (
            [None] * len(pixels) if each is None else frames_of(each, self.mosaic) for each in self.arrays[1:]
        )
        return [Frame(*fields) for fields in zip(pixels, *flags, strict=True)]

    def surveys(self) -> list[Survey]:
        return [frame.survey() for frame in self.frames()]
