"""Scratch files, in which the lazy arrays of a streamed file are computed once."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unspeck import io, lazy
from unspeck.arrays import Layout
from unspeck.errors import UnspeckError
from unspeck.io.samples import Samples
from unspeck.lazy import Array
from unspeck.streaming import suits_streaming


@dataclass(frozen=True)
class Workspace:
    folder: Path
    """The output's, since the system's temporary folder often lies in memory."""
    files: ExitStack
    advance: Callable[[float], object] | None = None
    """Is told each share of the file's work as it is done."""
    output_bytes: int = 0
    """What must stay free for the output, where that is known."""

    def kept(self, array: Array, channel_axis: int | None, share: float = 0) -> Array:
        """Computes a lazy array, which is `share` of the work. The result is cheap to read in any order."""
        if not lazy.is_lazy(array):
            return array
        planar = array if channel_axis is None else np.moveaxis(array, channel_axis, -3)
        with self._explained():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._check_room(planar.nbytes)
            # It has no name, so even a kill leaves nothing behind.
            stream = self.files.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
        scratch = Samples(stream, 0, planar.shape, planar.dtype)
        for region in lazy.blocks(planar.shape, planar.chunks):
            values = np.asarray(planar[region])
            with self._explained():
                scratch.write(region, values)
                stream.flush()
            if self.advance:
                self.advance(share * values.size / planar.size)
        stored: Array = scratch.lazily()
        return stored if channel_axis is None else np.moveaxis(stored, -3, channel_axis)

    def staged(self, layer: io.Layer) -> io.Layer:
        """Decodes a layer in the order that suits its file, if that does not suit the engine."""
        pixels, axis = layer.pixels, layer.channel_axis
        if not lazy.is_lazy(pixels) or suits_streaming(Layout.of(pixels.shape, axis).stacked(pixels)):
            return layer
        return replace(layer, pixels=self.kept(pixels, axis), alpha=self.kept(layer.alpha, None))

    def _check_room(self, scratch_bytes: int) -> None:
        """Now, and not after hours of work. Some network drives report no space at all."""
        needed, free = scratch_bytes + self.output_bytes, shutil.disk_usage(self.folder).free
        if 0 < free < needed:
            raise UnspeckError(
                f"It needs {needed / 1e6:,.0f} MB in {self.folder.absolute()} for scratch and output, "
                f"and {free / 1e6:,.0f} MB are free."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise UnspeckError(
                f"Cannot write a scratch file in {self.folder.absolute()}: {cause}."
            ) from error
