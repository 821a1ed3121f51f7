"""The default method's last stage. Only one restorer meets a frame, so specialists cost no time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unspeck.frames import Flags, Planes
from unspeck.noise.camera import CameraNoise
from unspeck.noise.detection import MANY
from unspeck.noise.estimate import Measurement
from unspeck.noise.profile import Grain, Impulses
from unspeck.noise.sifting import Sifting
from unspeck.options import Options
from unspeck.runtime.sessions import Network, Networks
from unspeck.runtime.windows import run_around

MANY_AT_ANY_VALUE = 0.015
DENSE = 0.4
FEW_IMPULSES = 1e-3  # below this density, restoring around each costs less than restoring the frame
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


def restorer_for(measured: Measurement, grains: tuple[Grain, ...] | None, options: Options) -> Restorer:
    """`grains` is the grain that is to go."""
    impulses, camera, networks = measured.impulses, measured.camera, options.networks
    channels = len(measured.grains)
    if camera and camera.blobs.density:  # it must be told of plain grain even where that is to stay
        told = grains or tuple(each.scaled(camera.plain) for each in measured.grains)
        return BlobRestorer("camera", networks, told, camera)
    if camera and grains:
        return CameraRestorer("camera", networks, grains, camera)
    few = not options.has_mask and impulses.density * channels < FEW_IMPULSES
    if grains and measured.colourless:
        filler = Filler("fill-colour", networks, few, None)
        return ColourlessGrainRestorer("grain-grey", networks, grains[1:2], filler)
    if grains:
        role = (
            _colour_grain_role(impulses, grains) if channels == 3 else _grey_grain_role(measured, grains[0])
        )
        return GrainRestorer(role, networks, grains)
    detection = measured.detection
    starry = detection if isinstance(detection, Sifting) and not detection.sharp_picture else None
    role = "fill-colour" if channels == 3 else "star-grey" if starry else _grey_filler_role(impulses)
    return Filler(role, networks, few, starry)


def _colour_grain_role(impulses: Impulses, told: tuple[Grain, ...]) -> str:
    white = not any(each.gain or each.correlation for each in told)
    return "grain-colour" if white and impulses.density < MANY else "mixed-colour"


def _grey_grain_role(measured: Measurement, told: Grain) -> str:
    """The sensor's restorer partly judges the grain for itself, so it cannot be asked for more or less."""
    if measured.impulses.density >= MANY:
        return "mixed-grey"
    return "sensor-grey" if (told.gain or told.correlation) and told in measured.grains else "grain-grey"


def _grey_filler_role(impulses: Impulses) -> str:
    if impulses.bright + impulses.dark >= MANY_AT_ANY_VALUE:
        return "random-grey"
    return "dense-grey" if impulses.density >= DENSE else "fill-grey"
