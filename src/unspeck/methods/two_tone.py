"""The default method's treatment of a black-and-white frame, which stays black and white."""

from dataclasses import dataclass

import numpy as np

from unspeck.frames import Tile
from unspeck.methods.contract import Repair
from unspeck.methods.holes import NETWORK_REACH, bridge_holes
from unspeck.noise.specks import Specks


@dataclass(frozen=True)
class TwoToneTreatment:
    specks: Specks

    halo = 4 * NETWORK_REACH
    alignment = 1

    def apply(self, tile: Tile) -> Repair:
        looks_light = self.specks.is_light(bridge_holes(tile)[0])
        light = self.specks.restored(looks_light)
        tones = np.array(self.specks.tones, np.float32)
        return Repair(np.where(light, tones[1], tones[0]), light != looks_light, everywhere=False)
