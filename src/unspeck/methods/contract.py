"""What every method provides: it measures a frame once, then treats each tile alike."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey, Tile
from unspeck.options import Options


@dataclass(frozen=True)
class Repair:
    """A treated tile. It also holds a value for each unknown sample."""

    values: NDArray[np.float32]
    impulses: Flags
    everywhere: bool  # whether other samples than the impulses change too


class Treatment(Protocol):
    """Can be pickled, and called from several threads."""

    @property
    def halo(self) -> int:
        """How many pixels of context a result needs."""

    @property
    def alignment(self) -> int:
        """Tiles start on, and are padded to, multiples of this."""

    def apply(self, tile: Tile) -> Repair: ...


class Method(Protocol):
    """A module of `unspeck.methods`."""

    def check(self, options: Options) -> None:
        """Refuses options that the method cannot honour."""

    def prepare(self, survey: Survey, options: Options) -> Treatment | None:
        """None means that the frame needs nothing."""
