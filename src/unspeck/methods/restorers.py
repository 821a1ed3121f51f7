"""The default method's last stage, in its kinds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unspeck.frames import Flags, Planes
from unspeck.noise.camera import CameraNoise
from unspeck.noise.profile import Grain
from unspeck.noise.sifting import Sifting
from unspeck.runtime.sessions import Network, Networks
from unspeck.runtime.windows import run_around

RING_REACH = 5  # JPEG spreads an impulse over its 8×8 block, but less far off
TEXTURE_REACH = 5
CORE_LEVELS, CORE_SIGMAS, CORE_TEXTURES = 20, 4.5, 3
RING_LEVELS, RING_SIGMAS = 1.0, 2.0


@dataclass(frozen=True)
class Restorer(ABC):
    role: str
    networks: Networks

    @property
    def network(self) -> Network:
        return self.networks.for_role(self.role)

    @property
    def reach(self) -> int:
        return self.network.card.receptive_field

    @property
    def alignment(self) -> int:
        return self.network.card.alignment

    @abstractmethod
    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        """Each is (channels, rows, columns)."""


@dataclass(frozen=True)
class Filler(Restorer):
    impulses_are_few: bool
    starry: Sifting | None  # of a frame with bright, narrow peaks

    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        if self.impulses_are_few or not impulses.any():
            restored = image.copy()
            run_around(self._fill, impulses, restored, image=image, doubt=doubt)
            return restored
        return self._fill(image[None], doubt[None])[0]

    def _fill(self, image: Planes, doubt: Planes) -> Planes:
        if self.starry:
            return self.starry.expanded(self.network.run(image=self.starry.compressed(image), doubt=doubt))
        return self.network.run(image=image, doubt=doubt)


@dataclass(frozen=True)
class GrainRestorer(Restorer):
    grains: tuple[Grain, ...]

    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        # The networks know only grain that grows with the level.
        if any(each.gain < 0 for each in self.grains):
            return -self._run(-image, doubt, [each.inverted() for each in self.grains])
        return self._run(image, doubt, self.grains)

    def _run(self, image: Planes, doubt: Planes, grains: Sequence[Grain]) -> Planes:
        grain = np.stack([each.vector() for each in grains])
        return self.network.run(image=image[None], doubt=doubt[None], grain=grain[None])[0]


@dataclass(frozen=True)
class ColourlessGrainRestorer(GrainRestorer):
    """Removes the one grain of three channels from their mean, and leaves their differences."""

    filler: Filler

    @property
    def reach(self) -> int:
        return super().reach + self.filler.reach

    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        filled = np.where(impulses, self.filler.restore(image, doubt, impulses), image)
        grey = filled.mean(0, keepdims=True)
        return filled + (super().restore(grey, doubt.min(0, keepdims=True), impulses) - grey)


@dataclass(frozen=True)
class CameraRestorer(GrainRestorer):
    noise: CameraNoise

    def restore(self, image: Planes, doubt: Planes, impulses: Flags) -> Planes:
        """The network takes three channels, sure impulses, and no correlation."""
        shape = (1, 3, *image.shape[1:])
        grain = [replace(each.without_fall(0), correlation=0).vector() for each in self.grains]
        restored = self.network.run(
            image=np.broadcast_to(image, shape),
            doubt=np.broadcast_to(impulses, shape),
            grain=np.broadcast_to(grain, (1, 3, len(grain[0]))),
            blobs=np.array([self.noise.blobs.density > 0]),
        )[0]
        return restored if len(image) == 3 else restored.mean(0, keepdims=True)


class BlobRestorer(CameraRestorer):
    """Blobs have no detector: they are where this restorer changes much."""

    @property
    def reach(self) -> int:
        return super().reach + RING_REACH + TEXTURE_REACH

    def blobs(self, image: Planes, restored: Planes) -> Flags:
        """Whole pixels, as (rows, columns): large changes, and the smaller ones that ring them."""
        from scipy import ndimage

        change, noise = np.abs(restored - image).max(0), self.noise
        grey = restored.mean(0)
        # In a busy place, a small change is more likely a glint than a blob.
        texture = ndimage.uniform_filter(
            np.abs(grey - ndimage.uniform_filter(grey, 3)), 2 * TEXTURE_REACH - 1
        )
        cores = change > max(CORE_LEVELS * noise.level, CORE_SIGMAS * noise.sigma) + CORE_TEXTURES * texture
        rings = change > max(RING_LEVELS * noise.level, RING_SIGMAS * noise.sigma * noise.plain)
        return rings & ndimage.maximum_filter(cores, 2 * RING_REACH + 1)
