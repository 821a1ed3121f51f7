"""The restorer for a frame of few photons."""

from dataclasses import dataclass

import numpy as np

from unspeck.frames import Flags, Planes
from unspeck.methods.restorers import GrainRestorer
from unspeck.noise.photons import Photons

DIM = (1.5, 0.4)  # below each of these photons a pixel, the frame is also restored at half the size
CHANCE = 0.03  # in photons: the variance of a network's own ripples, as a share of the light
DARK = 0.02  # in photons
TOTALS_REACH = 40  # in the largest bins


@dataclass(frozen=True)
class PhotonRestorer(GrainRestorer):
    """Dim parts come from binned copies, whose grain is of a strength that the networks know."""

    photons: Photons

    @property
    def _largest_bin(self) -> int:
        return 2 ** sum(self.photons.mean < each for each in DIM)

    @property
    def reach(self) -> int:
        return super().reach * self._largest_bin

    @property
    def alignment(self) -> int:
        return super().alignment * self._largest_bin

    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        restored = super().restore(image, doubt, impulses)
        counted = np.where(impulses, restored, image)
        light = self._with_binned(self.photons.counts(restored), counted, 2)
        reach = TOTALS_REACH * self._largest_bin
        return self.photons.values(_with_totals(light, self.photons.counts(counted), reach))

    def _with_binned(self, light: Planes, counted: Planes, side: int) -> Planes:
        """`light` is in photons. It keeps only what stands out of the result for bins of `side`."""
        from scipy import ndimage

        if side > self._largest_bin:
            return light
        channels, rows, columns = counted.shape
        binned = counted.reshape(channels, rows // 2, 2, columns // 2, 2).mean((2, 4))
        restored = self._run(binned, np.zeros_like(binned), [each.scaled(1 / side) for each in self.grains])
        coarse = self._with_binned(self.photons.counts(restored), binned, 2 * side)
        coarse = np.stack([ndimage.zoom(each, 2, mode="reflect", grid_mode=True) for each in coarse])
        detail = light - coarse
        energy, level = (ndimage.gaussian_filter(each, (0, 2, 2)) for each in (detail**2, coarse.clip(0)))
        return coarse + detail * energy / (energy + CHANCE * (2 / side) ** 2 * (level + DARK))


def _with_totals(light: Planes, counted: Planes, reach: int) -> Planes:
    """Shares out the photons that are missing around each pixel, in proportion to the light."""
    from scipy import ndimage

    def gathered(planes: Planes) -> Planes:
        for _ in range(2):
            planes = ndimage.uniform_filter(planes, reach // 2 + 1, axes=(1, 2))
        return planes

    # The trace gives photons somewhere to go where the network left no light.
    light = np.maximum(light, 0) + np.float32(1e-4)
    return light * np.maximum(1 + gathered((counted - light) / np.maximum(gathered(light), 1e-4)), 0)
