"""The treatment of a grey picture that is stored as three equal channels."""

from dataclasses import dataclass

import numpy as np

from unspeck.frames import Tile
from unspeck.methods.contract import Repair, Treatment


@dataclass(frozen=True)
class ThroughGrey:
    """Any colour that the survey missed, such as a label's, keeps its distance from grey."""

    grey: Treatment

    def apply(self, tile: Tile) -> Repair:
        unknown = np.zeros(tile.values.shape, bool) if tile.unknown is None else tile.unknown
        blank = unknown.all(0, keepdims=True)
        plane = np.where(blank, 0, tile.values.max(0, keepdims=True, initial=-np.inf, where=~unknown))
        repair = self.grey.apply(Tile(plane, blank if blank.any() else None, tile.corner))
        impulses = repair.impulses | unknown
        return Repair(repair.values + (tile.values - plane) * ~impulses, impulses, repair.everywhere)

    @property
    def halo(self) -> int:
        return self.grey.halo

    @property
    def alignment(self) -> int:
        return self.grey.alignment
