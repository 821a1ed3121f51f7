"""The default method: measure the frame, detect impulses, restore."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.frames import Survey, Tile
from unspeck.lines import DeadLines
from unspeck.methods.blobs import RING_REACH, blobs_removed
from unspeck.methods.contract import Repair, Treatment
from unspeck.methods.holes import bridge_holes
from unspeck.methods.photons import PHOTON_REACH, keep_totals
from unspeck.methods.two_tone import TwoToneTreatment
from unspeck.noise.camera import CameraNoise
from unspeck.noise.detection import MANY, Detection
from unspeck.noise.estimate import Measurement, measure
from unspeck.noise.profile import Grain, Impulses
from unspeck.noise.sifting import Sifting
from unspeck.noise.specks import Specks
from unspeck.options import Options
from unspeck.runtime.model_file import file_for
from unspeck.runtime.sessions import Network, load_network
from unspeck.runtime.windows import run_around

ROLES = (
    *("detector", "sieve", "meter", "camera-meter"),
    *("grain-grey", "fill-grey", "mixed-grey", "random-grey", "grain-colour", "fill-colour", "camera"),
)
MANY_AT_ANY_VALUE = 0.015
FEW_IMPULSES = 1e-3  # below this density, restoring around each costs less than restoring the frame


def check(options: Options) -> None:
    model = options.model
    if model is None:
        return
    if model.is_dir():
        if not any(file_for(role, model).exists() for role in ROLES):
            raise UnspeckError(f"The folder {model} holds no model for the default method.")
        for role in ROLES:  # so that a broken file stops a batch before it starts
            options.networks.for_role(role)
    elif (role := load_network(model).card.role) not in ROLES:
        raise UnspeckError(f"{model} is a {role} model, which the default method does not use.")


def prepare(survey: Survey, options: Options) -> Treatment | None:
    measured = measure(survey, options.networks)
    if isinstance(measured.detection, Specks):
        return TwoToneTreatment(measured.detection)
    grains = grain_to_remove(measured, survey, options)
    camera = measured.camera if measured.camera and (grains or measured.camera.blobs.density) else None
    if not (measured.detection or grains or camera or options.has_mask):
        return None
    return AutoTreatment(
        detection=measured.detection,
        dead_lines=survey.dead_lines,
        grains=grains,
        camera=camera,
        limits=survey.limits,
        counts_photons=bool(grains) and not camera and survey.photon_ceiling > -np.inf,
        channels=survey.values.shape[1],
        options=options,
    )


def grain_to_remove(measured: Measurement, survey: Survey, options: Options) -> tuple[Grain, ...] | None:
    if not options.removes_grain:
        return None
    boost = max(options.strength, 1)
    if options.sigma is not None:
        variance, (low, high) = (options.sigma / survey.units.span * boost) ** 2, survey.limits
        return tuple(Grain(variance, 0, 0, grain.correlation, low, high) for grain in measured.grains)
    share = measured.noise_share
    return tuple(grain.scaled(share * boost) for grain in measured.grains) if share else None


@dataclass(frozen=True)
class AutoTreatment:
    detection: Detection | Sifting | None
    dead_lines: DeadLines
    grains: tuple[Grain, ...] | None
    camera: CameraNoise | None
    limits: tuple[float, float]
    counts_photons: bool
    channels: int
    options: Options

    def apply(self, tile: Tile) -> Repair:
        image, gaps = bridge_holes(self._without_dead_lines(tile))
        if self.detection:
            doubt = self.detection.doubt(image, gaps)
            impulses = doubt > self.detection.threshold
        else:
            impulses = np.zeros(image.shape, bool) if gaps is None else gaps
            doubt = impulses.astype(np.float32)
        if self.options.goal == "detect_impulses" and self.options.polarity == "both" and not self.camera:
            return Repair(image, impulses, everywhere=False)
        restored = self._restore(image, doubt, impulses)
        np.clip(restored, np.minimum(image, self.limits[0]), np.maximum(image, self.limits[1]), out=restored)
        if self.camera and self.camera.blobs.density:
            impulses = impulses | blobs_removed(np.where(impulses, restored, image), restored, self.camera)
        if self.counts_photons:
            restored = keep_totals(restored, np.where(impulses, restored, image), self.limits[0])
        if self.grains and self.options.strength < 1:
            restored = np.where(impulses, restored, image + self.options.strength * (restored - image))
        return Repair(restored, impulses, everywhere=self.grains is not None)

    def _without_dead_lines(self, tile: Tile) -> Tile:
        if not self.dead_lines:
            return tile
        dead = self.dead_lines.marks(tile.corner, tile.values.shape)
        return replace(tile, unknown=dead if tile.unknown is None else dead | tile.unknown)

    def _restore(self, image: NDArray, doubt: NDArray, impulses: NDArray) -> NDArray[np.float32]:
        if self.camera:
            return self._restore_camera(image, impulses, self.camera)
        if self.grains:
            grain = np.stack([grain.vector() for grain in self.grains])
            return self._restorer.run(image=image[None], doubt=doubt[None], grain=grain[None])[0]
        if self._impulses_are_few or not impulses.any():
            restored = image.copy()
            run_around(self._fill, impulses, restored, image=image, doubt=doubt)
            return restored
        return self._fill(image[None], doubt[None])[0]

    def _fill(self, image: NDArray, doubt: NDArray) -> NDArray[np.float32]:
        sifting = self.detection
        if isinstance(sifting, Sifting) and not sifting.sharp_picture:
            return sifting.expanded(self._restorer.run(image=sifting.compressed(image), doubt=doubt))
        return self._restorer.run(image=image, doubt=doubt)

    def _restore_camera(self, image: NDArray, impulses: NDArray, noise: CameraNoise) -> NDArray[np.float32]:
        """The network takes three channels, and must be told of grain even where only the blobs are to go."""
        grains = self.grains or (Grain(noise.sigma**2 * noise.plain, 0, 0, 0, *self.limits),)
        shape = (1, 3, *image.shape[1:])
        restored = self._restorer.run(
            image=np.broadcast_to(image, shape),
            doubt=np.broadcast_to(impulses, shape),
            grain=np.broadcast_to([replace(each, correlation=0).vector() for each in grains], (1, 3, 6)),
            blobs=np.array([noise.blobs.density > 0]),
        )[0]
        return restored if self.channels == 3 else restored.mean(0, keepdims=True)

    @property
    def _impulses_are_few(self) -> bool:
        density = self.detection.impulses.density if self.detection else 0
        return not self.grains and not self.options.has_mask and density * self.channels < FEW_IMPULSES

    @property
    def _restorer(self) -> Network:
        return self.options.networks.for_role(self._role)

    @property
    def _role(self) -> str:
        """Only one restorer meets a frame, so specialists cost no time."""
        impulses = self.detection.impulses if self.detection else Impulses()
        if self.camera:
            return "camera"
        if self.channels == 3:
            return "grain-colour" if self.grains else "fill-colour"
        if self.grains:
            return "grain-grey" if impulses.density < MANY else "mixed-grey"
        return "fill-grey" if impulses.bright + impulses.dark < MANY_AT_ANY_VALUE else "random-grey"

    @property
    def halo(self) -> int:
        beyond = (
            RING_REACH * bool(self.camera and self.camera.blobs.density) + PHOTON_REACH * self.counts_photons
        )
        return self._restorer.card.receptive_field + beyond

    @property
    def alignment(self) -> int:
        return self._restorer.card.alignment
