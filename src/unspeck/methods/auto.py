"""The default method: measure the frame, detect impulses, restore."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.frames import Survey, Tile
from unspeck.lines import DeadLines
from unspeck.methods.contract import Repair, Treatment
from unspeck.methods.holes import bridge_holes
from unspeck.methods.photons import PHOTON_REACH, keep_totals
from unspeck.methods.two_tone import TwoToneTreatment
from unspeck.noise.content import photon_ceiling
from unspeck.noise.detection import Detection
from unspeck.noise.estimate import Measurement, measure
from unspeck.noise.profile import Grain
from unspeck.noise.sifting import Sifting
from unspeck.noise.specks import Specks
from unspeck.options import Options
from unspeck.runtime.model_file import file_for
from unspeck.runtime.sessions import Network, load_network
from unspeck.runtime.windows import run_around

ROLES = ("detector", "sieve", "meter", "grain-grey", "grain-colour", "fill-grey", "fill-colour")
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
    if measured.detection is None and grains is None and not options.has_mask:
        return None
    counts_photons = grains is not None and photon_ceiling(survey) > -np.inf
    channels = survey.values.shape[1]
    return AutoTreatment(
        measured.detection, survey.dead_lines, grains, survey.limits, counts_photons, channels, options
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
        if self.options.goal == "detect_impulses" and self.options.polarity == "both":
            return Repair(image, impulses, everywhere=False)
        restored = self._restore(image, doubt, impulses)
        np.clip(restored, np.minimum(image, self.limits[0]), np.maximum(image, self.limits[1]), out=restored)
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
        if self.grains:
            grain = np.stack([grain.vector() for grain in self.grains])
            return self._restorer.run(image=image[None], doubt=doubt[None], grain=grain[None])[0]
        if self._impulses_are_few or not impulses.any():
            restored = image.copy()
            run_around(self._restorer.run, impulses, restored, image=image, doubt=doubt)
            return restored
        return self._restorer.run(image=image[None], doubt=doubt[None])[0]

    @property
    def _impulses_are_few(self) -> bool:
        density = self.detection.impulses.density if self.detection else 0
        return not self.grains and not self.options.has_mask and density * self.channels < FEW_IMPULSES

    @property
    def _restorer(self) -> Network:
        role = f"{'grain' if self.grains else 'fill'}-{'colour' if self.channels == 3 else 'grey'}"
        return self.options.networks.for_role(role)

    @property
    def halo(self) -> int:
        return self._restorer.card.receptive_field + PHOTON_REACH * self.counts_photons

    @property
    def alignment(self) -> int:
        return self._restorer.card.alignment
