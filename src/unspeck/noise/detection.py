"""Measures a frame's impulses, and sets the detector up for them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.content import photon_ceiling
from unspeck.noise.profile import RAREST, Impulses
from unspeck.noise.spots import find_spots
from unspeck.runtime.sessions import network_for
from unspeck.units import Units

FIRST_GUESS = 0.004
TRIAL_PLANES = 36
LEAST_RATE = 2e-5
UNKNOWN_INTENSITY = 100.0


@dataclass(frozen=True)
class Detection:
    """The detector with what it is told of one frame."""

    impulses: Impulses
    span: float
    ceiling: float  # nothing at or below it is an impulse
    model: Path | None
    caution: float = 0.0  # taken from the logits where impulses are rarer than the detector can be told

    def doubt(self, planes: NDArray[np.float32], unknown: Flags | None) -> NDArray[np.float32]:
        """Each sample's chance of being an impulse, for any stack of planes."""
        spots = self.impulses.spot_map(planes, self.span)
        if unknown is not None:
            spots[unknown] = UNKNOWN_INTENSITY
        detector = network_for("detector", self.model)
        images, maps = (each.reshape(-1, 1, *planes.shape[-2:]) for each in (planes / self.span, spots))
        batch = max(2**16 // images[0].size, 1)
        logits = np.empty_like(images)
        for first in range(0, len(images), batch):
            part = slice(first, first + batch)
            rates = np.tile(self.impulses.rates(), (len(images[part]), 1))
            logits[part] = detector.run(image=images[part], spots=maps[part], rates=rates)
        logits = logits.reshape(planes.shape)
        if self.caution:
            logits -= np.float32(self.caution) * (spots == 0)
        doubt = 0.5 + 0.5 * np.tanh(0.5 * logits)
        if self.ceiling > -np.inf:
            doubt[planes <= self.ceiling] = 0
        if unknown is not None:
            doubt[unknown] = 1
        return doubt

    @property
    def threshold(self) -> float:
        """Among many impulses, a doubtful sample is worth replacing; among few, it is more likely real."""
        return float(np.interp(self.impulses.density, [0.002, 0.03, 0.15], [0.5, 0.3, 0.08]))


def measure_impulses(survey: Survey, model: Path | None) -> tuple[Detection, NDArray[np.float32]]:
    """The detector for this frame, and its doubt of the survey's samples.

    The rates of impulses outside the spots come from expectation-maximisation: detect, count, detect again.
    """
    ceiling = photon_ceiling(survey)
    spots = tuple(spot for spot in find_spots(survey) if spot.high > ceiling)
    impulses = Impulses(spots, FIRST_GUESS, FIRST_GUESS)
    ordinary = ~survey.unknown & (impulses.spot_map(survey.values) == 0)
    others = survey.values[ordinary]
    span = 1.05 * Units.of(others).span if others.size and np.ptp(others) else 1.0
    detection = Detection(impulses, span, ceiling, model)

    values, unknown, ordinary = (
        each.reshape(-1, *each.shape[2:]) for each in (survey.values, survey.unknown, ordinary)
    )
    trial = np.unique(np.linspace(0, len(values) - 1, TRIAL_PLANES).astype(int))
    for _ in range(3):
        doubt = detection.doubt(values[trial], unknown[trial])
        before, detection = detection, _recounted(detection, values[trial], doubt, ordinary[trial])
        if abs(detection.impulses.density - before.impulses.density) < 0.025:
            break
    doubt = detection.doubt(values, unknown)
    detection = _recounted(detection, values, doubt, ordinary)
    return _with_caution(detection, doubt[ordinary]), doubt.reshape(survey.values.shape)


def _recounted(detection: Detection, planes: NDArray, doubt: NDArray, ordinary: Flags) -> Detection:
    blame, trust = doubt * ordinary, 1.0001 - doubt
    blocks = (len(planes), planes.shape[1] // 4, 4, planes.shape[2] // 4, 4)
    total, weight = (
        each.reshape(blocks).sum(2).sum(3)[:, :, None, :, None] for each in (planes * trust, trust)
    )
    brighter = (planes.reshape(blocks) > total / weight).reshape(planes.shape)
    bright, either = float((blame * brighter).mean()), float(blame.mean())
    return replace(
        detection, impulses=replace(detection.impulses, bright=bright, dark=max(either - bright, 0))
    )


def _with_caution(detection: Detection, doubt: NDArray[np.float32]) -> Detection:
    """Carries the count on below the lowest rate that the detector can be told."""
    impulses = detection.impulses
    rate = impulses.bright + impulses.dark
    if not 0 < rate < 2 * RAREST:
        return detection
    suspects = doubt[doubt > 0.01].astype(np.float64)
    lower = rate
    for _ in range(20):
        odds = suspects * lower / (2 * RAREST)
        lower = max(float((odds / (odds + 1 - suspects)).sum()) / doubt.size, LEAST_RATE)
    share = min(lower / rate, 1)
    impulses = replace(impulses, bright=impulses.bright * share, dark=impulses.dark * share)
    return replace(detection, impulses=impulses, caution=max(float(np.log(2 * RAREST / lower)), 0))
