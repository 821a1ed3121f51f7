"""A file's layer as the array functions take it."""

from dataclasses import dataclass

import numpy as np

from unspeck import io


@dataclass(frozen=True, eq=False)
class Signal:
    layer: io.Layer
    values: np.ndarray
    """Masked where the file holds no signal."""
    channel_axis: int | None
    bayer: str | None

    @classmethod
    def of(cls, layer: io.Layer, bayer: str | None = None) -> "Signal":
        values, axis = masked(layer), layer.channel_axis
        if axis is not None and _is_grey(layer):  # or it would cost more, and could come back tinted
            return cls(layer, values.take(0, axis), None, bayer)
        return cls(layer, values, axis, bayer or (layer.bayer if axis is None else None))

    def narrowed(self, marks: np.ndarray) -> np.ndarray:
        """From the layer's shape to that of `values`."""
        return marks if marks.shape == self.values.shape else np.asarray(marks.any(self.layer.channel_axis))

    def widened(self, result: np.ndarray) -> np.ndarray:
        """From the shape of `values` to the layer's."""
        result = np.ma.getdata(result)
        return result if result.shape == self.layer.pixels.shape else self.layer.per_sample(result).copy()


def masked(layer: io.Layer) -> np.ndarray:
    absent = layer.absent()
    return layer.pixels if absent is None else np.ma.MaskedArray(layer.pixels, absent)


def _is_grey(layer: io.Layer) -> bool:
    if layer.channel_axis is None or layer.channels != 3:
        return False
    planes = np.moveaxis(layer.pixels, layer.channel_axis, 0)
    # A few pixels settle it for nearly every colour image.
    return all(
        np.array_equal(red, green) and np.array_equal(red, blue)
        for red, green, blue in (planes[..., ::16, ::16], planes)
    )
