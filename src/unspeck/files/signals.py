"""A file's layer as the array functions take it."""

from dataclasses import dataclass, replace

import numpy as np

from unspeck import io
from unspeck.lazy import Array, any_along, anywhere, as_lazy, is_lazy, loaded


@dataclass(frozen=True, eq=False)
class Signal:
    layer: io.Layer
    values: Array
    """Masked where the file holds no signal."""
    channel_axis: int | None
    bayer: str | None

    @classmethod
    def of(cls, layer: io.Layer, bayer: str | None = None) -> Signal:
        pixels, absent, axis = layer.pixels, layer.absent(), layer.channel_axis
        if axis is not None and _is_grey(layer):  # or it would cost more, and could come back tinted
            pixels, absent = (
                None if each is None else np.moveaxis(each, axis, 0)[0] for each in (pixels, absent)
            )
            return cls(layer, masked(pixels, absent), None, bayer)
        return cls(layer, masked(pixels, absent), axis, bayer or (layer.bayer if axis is None else None))

    def narrowed(self, marks: Array) -> Array:
        """From the layer's shape to that of `values`."""
        if self.layer.channel_axis is not None and marks.shape != self.values.shape:
            # Lazily, since one frame's marks are repeated along a stack of any length.
            marks = any_along(as_lazy(marks), self.layer.channel_axis)
        return marks if is_lazy(self.values) else loaded(marks)

    def widened(self, result: Array) -> Array:
        """From the shape of `values` to the layer's."""
        result = result if is_lazy(result) else np.ma.getdata(result)
        if result.shape == self.layer.pixels.shape:
            return result
        return self.layer.per_sample(result) if is_lazy(result) else self.layer.per_sample(result).copy()


def masked(pixels: Array, absent: Array | None) -> Array:
    if absent is None:
        return pixels
    return replace(pixels, mask=absent) if is_lazy(pixels) else np.ma.MaskedArray(pixels, absent)


def _is_grey(layer: io.Layer) -> bool:
    if layer.channel_axis is None or layer.channels != 3:
        return False
    planes = np.moveaxis(layer.pixels, layer.channel_axis, 0)
    return not anywhere(lambda red, green, blue: (red != green) | (red != blue), *planes)
