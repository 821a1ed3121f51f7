"""Image files as `mask` and `protect` arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unspeck import io
from unspeck.errors import UnspeckError


@dataclass(frozen=True, eq=False)
class MaskFile:
    """An image whose pixels are marked where they are neither zero nor fully transparent."""

    image: io.ImageFile

    @classmethod
    def read(cls, path: Path) -> "MaskFile":
        return cls(io.read(path))

    def marks_for(self, layer: io.Layer, position: int, count: int) -> np.ndarray:
        """Return the marks for one of `count` layers. A file with as many layers has one for each."""
        own = self.image.layers[position] if len(self.image.layers) == count else self.image.main_layer
        # Lossy compression leaves ripples around every mark.
        marks = own.pixels > io.full_scale(own.pixels.dtype) / 2 if self.image.lossy else own.pixels != 0
        if own.alpha is not None:
            marks = marks & own.per_sample(own.alpha != 0)
        if marks.shape == layer.pixels.shape:
            return marks
        if own.channel_axis is not None:
            marks = marks.any(axis=own.channel_axis)
        if marks.shape not in (layer.plane_shape, layer.plane_shape[-2:]):
            raise UnspeckError(
                f"{self.image.path} has shape {marks.shape}, but the image has {layer.plane_shape}."
            )
        return layer.per_sample(np.broadcast_to(marks, layer.plane_shape))
