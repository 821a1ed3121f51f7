"""The default method: measure the frame, detect impulses, restore."""

from dataclasses import dataclass, replace

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.frames import Flags, Planes, Survey, Tile
from unspeck.lines import DeadLines
from unspeck.methods.contract import Repair, Treatment
from unspeck.methods.holes import bridge_holes
from unspeck.methods.restorers import BlobRestorer, Restorer
from unspeck.methods.routing import restorer_for
from unspeck.methods.two_tone import TwoToneTreatment
from unspeck.noise.detection import DETECTORS, Detection
from unspeck.noise.estimate import Measurement, measure
from unspeck.noise.profile import Grain
from unspeck.noise.sifting import Sifting
from unspeck.noise.specks import Specks
from unspeck.noise.unevenness import Unevenness
from unspeck.options import Options
from unspeck.runtime.model_file import file_for
from unspeck.runtime.sessions import load_network

ROLES = (
    *DETECTORS,
    *("sieve", "specks", "meter", "camera-meter"),
    *("grain-grey", "sensor-grey", "fill-grey", "star-grey", "dense-grey", "random-grey", "mixed-grey"),
    *("grain-colour", "mixed-colour", "fill-colour", "camera"),
)
LARGEST_UNSEEN = 2.8  # in 8-bit levels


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
        return TwoToneTreatment(measured.detection, options.networks)
    grains = grain_to_remove(measured, survey, options)
    restorer = restorer_for(measured, grains, options)
    if not (measured.detection or grains or options.has_mask or isinstance(restorer, BlobRestorer)):
        return None
    return AutoTreatment(
        detection=measured.detection,
        restorer=restorer,
        dead_lines=survey.dead_lines,
        limits=survey.limits,
        removes_grain=bool(grains),
        largest_change=_largest_change(measured, options),
        unevenness=measured.unevenness if grains and options.sigma is None else None,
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


def _largest_change(measured: Measurement, options: Options) -> float | None:
    """The camera restorer heeds a low sigma too little to be held back by that alone."""
    insists = options.sigma is not None or options.strength > 1
    if measured.camera and not measured.camera.plain and not insists:
        return LARGEST_UNSEEN * measured.camera.level
    return None


@dataclass(frozen=True)
class AutoTreatment:
    detection: Detection | Sifting | None
    restorer: Restorer
    dead_lines: DeadLines
    limits: tuple[float, float]
    removes_grain: bool
    largest_change: float | None  # where the grain may be the picture's own
    unevenness: Unevenness | None
    options: Options

    def apply(self, tile: Tile) -> Repair:
        image, gaps = bridge_holes(self._without_dead_lines(tile))
        doubt, impulses = self._detect(image, gaps)
        only_the_map = self.options.goal == "detect_impulses" and self.options.polarity == "both"
        if only_the_map and not isinstance(self.restorer, BlobRestorer):
            return Repair(image, impulses, everywhere=False)
        if self.unevenness:  # the networks take one law, so the picture is scaled until its grain is even
            scale = self.unevenness.scale_map(tile.corner, image.shape)
            restored = self.restorer.restore(image / scale, doubt, impulses) * scale
        else:
            restored = self.restorer.restore(image, doubt, impulses)
        np.clip(restored, np.minimum(image, self.limits[0]), np.maximum(image, self.limits[1]), out=restored)
        if isinstance(self.restorer, BlobRestorer):
            impulses = impulses | self.restorer.blobs(np.where(impulses, restored, image), restored)
        if self.removes_grain and (self.options.strength < 1 or self.largest_change):
            restored = np.where(impulses, restored, image + self._tempered(restored - image))
        return Repair(restored, impulses, everywhere=self.removes_grain)

    def _detect(self, image: Planes, gaps: Flags | None) -> tuple[Planes, Flags]:
        if self.detection:
            doubt = self.detection.doubt(image, gaps)
            return doubt, doubt > self.detection.threshold
        impulses = np.zeros(image.shape, bool) if gaps is None else gaps
        return impulses.astype(np.float32), impulses

    def _tempered(self, change: Planes) -> Planes:
        if self.largest_change:
            change = np.tanh(change / np.float32(self.largest_change)) * np.float32(self.largest_change)
        return change * np.float32(min(self.options.strength, 1))

    def _without_dead_lines(self, tile: Tile) -> Tile:
        if not self.dead_lines:
            return tile
        dead = self.dead_lines.marks(tile.corner, tile.values.shape)
        return replace(tile, unknown=dead if tile.unknown is None else dead | tile.unknown)

    @property
    def halo(self) -> int:
        return self.restorer.reach

    @property
    def alignment(self) -> int:
        return self.restorer.alignment
