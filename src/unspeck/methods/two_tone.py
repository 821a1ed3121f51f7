"""The default method's treatment of a black-and-white frame, which stays black and white."""

from dataclasses import dataclass

import numpy as np

from unspeck.frames import Tile
from unspeck.methods.contract import Repair
from unspeck.methods.holes import bridge_holes
from unspeck.noise.specks import Specks
from unspeck.runtime.sessions import Network, Networks


@dataclass(frozen=True)
class TwoToneTreatment:
    specks: Specks
    networks: Networks

    def apply(self, tile: Tile) -> Repair:
        looks_light = self.specks.is_light(bridge_holes(tile)[0])
        found = self.specks.among(looks_light, self._finder)
        tones = np.array(self.specks.tones, np.float32)
        return Repair(np.where(looks_light ^ found, tones[1], tones[0]), found, everywhere=False)

    @property
    def halo(self) -> int:
        return self._finder.card.receptive_field

    @property
    def alignment(self) -> int:
        return self._finder.card.alignment

    @property
    def _finder(self) -> Network:
        return self.networks.for_role("specks")
