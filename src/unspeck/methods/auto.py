"""The default method: measure the frame, detect impulses, restore."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.frames import Survey, Tile
from unspeck.lines import DeadLines
from unspeck.methods.contract import Repair
from unspeck.methods.holes import bridge_holes
from unspeck.methods.windows import restore_around
from unspeck.noise.detection import Detection
from unspeck.noise.estimate import Measurement, measure
from unspeck.noise.profile import Grain
from unspeck.options import Options
from unspeck.runtime.model_file import file_for
from unspeck.runtime.sessions import Network, load_network, network_for

ROLES = ("detector", "meter", "grain-grey", "grain-colour", "fill-grey", "fill-colour")
FEW_IMPULSES = 1e-3  # below this density, restoring around each costs less than restoring the frame


def check(options: Options) -> None:
    model = options.model
    if model is None:
        return
    if model.is_dir():
        if not any(file_for(role, model).exists() for role in ROLES):
            raise UnspeckError(f"The folder {model} holds no model for the default method.")
        for role in ROLES:  # so that a broken file stops a batch before it starts
            network_for(role, model)
    elif (role := load_network(model).card.role) not in ROLES:
        raise UnspeckError(f"{model} is a {role} model, which the default method does not use.")


def prepare(survey: Survey, options: Options) -> "AutoTreatment | None":
    measured = measure(survey, options.model, with_grain=options.removes_grain)
    grains = grain_to_remove(measured, survey, options)
    if measured.detection is None and grains is None and not options.has_mask:
        return None
    channels = survey.values.shape[1]
    return AutoTreatment(measured.detection, survey.dead_lines, grains, survey.limits, channels, options)


def grain_to_remove(measured: Measurement, survey: Survey, options: Options) -> tuple[Grain, ...] | None:
    if not options.removes_grain:
        return None
    boost = max(options.strength, 1)
    if options.sigma is not None:
        variance, (low, high) = (options.sigma / survey.units.span * boost) ** 2, survey.limits
        return tuple(Grain(variance, 0, 0, grain.correlation, low, high) for grain in measured.grains)
    share = _share_that_is_noise(measured, survey)
    return tuple(grain.scaled(share * boost) for grain in measured.grains) if share else None


def _share_that_is_noise(measured: Measurement, survey: Survey) -> float:
    """A finished 8-bit photograph has a fine texture of a few levels that its owner takes for the picture."""
    if measured.sigma < 1e-5 or measured.detection is None:
        return 0.0
    steps_in_range = 1 / survey.step
    if not 40 < steps_in_range < 300:
        return float(measured.sigma > 0.25 * survey.step)
    levels = measured.sigma / survey.step
    # Smeared grain is a camera's, and shows far more than its size suggests.
    if measured.correlation > 0.3 and levels > 1.5 and measured.detection.impulses.density < 0.01:
        return 1.0
    if levels < (1.5 if measured.detection.impulses.density < 0.01 else 4.8):
        return 0.0
    return float(np.interp(levels, [2, 4.2, 4.8], [2, 2, 4.8]) / levels) if 2 < levels < 4.8 else 1.0


@dataclass(frozen=True)
class AutoTreatment:
    detection: Detection | None
    dead_lines: DeadLines
    grains: tuple[Grain, ...] | None
    limits: tuple[float, float]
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
            return restore_around(self._restorer, image, doubt, impulses)
        return self._restorer.run(image=image[None], doubt=doubt[None])[0]

    @property
    def _impulses_are_few(self) -> bool:
        density = self.detection.impulses.density if self.detection else 0
        return not self.grains and not self.options.has_mask and density * self.channels < FEW_IMPULSES

    @property
    def _restorer(self) -> Network:
        role = f"{'grain' if self.grains else 'fill'}-{'colour' if self.channels == 3 else 'grey'}"
        return network_for(role, self.options.model)

    @property
    def halo(self) -> int:
        return self._restorer.card.receptive_field

    @property
    def alignment(self) -> int:
        return self._restorer.card.alignment
