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

DOUBTED_PER_PLAIN = 10
TRIAL_PLANES = 64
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
    """The detector for this frame, and its doubt of the survey's samples."""
    ceiling = photon_ceiling(survey)
    impulses = Impulses(tuple(spot for spot in find_spots(survey) if spot.high > ceiling), counted=False)
    values, unknown = (each.reshape(-1, *each.shape[2:]) for each in (survey.values, survey.unknown))
    ordinary = ~unknown & (impulses.spot_map(values) == 0)
    others = values[ordinary]
    span = 1.05 * Units.of(others).span if others.size and np.ptp(others) else 1.0
    detection = Detection(impulses, span, ceiling, model)

    trial = np.unique(np.linspace(0, len(values) - 1, TRIAL_PLANES).astype(int))
    untold = detection.doubt(values[trial], unknown[trial]) * ordinary[trial]
    rate, bright = _rate_in_plain_places(untold), _bright_share(values[trial], untold)
    detection = replace(detection, impulses=Impulses(impulses.spots, rate * bright, rate * (1 - bright)))

    doubt = detection.doubt(values, unknown)
    known = max(np.count_nonzero(~unknown), 1)
    spots = tuple(
        replace(spot, density=float(doubt[~unknown & spot.holds(values)].sum()) / known)
        for spot in impulses.spots
    )
    detection = replace(detection, impulses=replace(detection.impulses, spots=spots))
    return _with_caution(detection, doubt[ordinary], known), doubt.reshape(survey.values.shape)


def _rate_in_plain_places(doubt: NDArray[np.float32]) -> float:
    """Impulses fall everywhere alike, so the patches where the detector is surest give their rate best."""
    weights = (np.mean(doubt * (1 - doubt), (1, 2)) + 0.002) ** -1
    rate = float(np.average(doubt.mean((1, 2)), weights=weights))
    # Strong grain makes every sample a little doubtful, but none of them plainly an impulse.
    return min(rate, DOUBTED_PER_PLAIN * float(np.average((doubt > 0.9).mean((1, 2)), weights=weights)))


def _bright_share(planes: NDArray, doubt: NDArray) -> float:
    trust, blame = 1.0001 - doubt, doubt * doubt
    blocks = (len(planes), planes.shape[1] // 4, 4, planes.shape[2] // 4, 4)
    total, weight = (
        each.reshape(blocks).sum(2).sum(3)[:, :, None, :, None] for each in (planes * trust, trust)
    )
    brighter = (planes.reshape(blocks) > total / weight).reshape(planes.shape)
    return float((blame[brighter].sum() + 0.5) / (blame.sum() + 1))


def _with_caution(detection: Detection, doubt: NDArray[np.float32], samples: int) -> Detection:
    """Counts rare impulses by expectation-maximisation, below the lowest rate that the detector can be told."""
    impulses = detection.impulses
    told = float(impulses.rates().sum())
    if impulses.bright + impulses.dark > 3 * RAREST:
        return detection
    suspects, rate = doubt[doubt > 0.02].astype(np.float64), told
    for _ in range(20):
        odds = suspects * rate / told
        rate = max(float((odds / (odds + 1 - suspects)).sum()) / samples, LEAST_RATE)
    bright = (impulses.bright + 1e-9) / (impulses.bright + impulses.dark + 2e-9)
    impulses = replace(impulses, bright=rate * bright, dark=rate * (1 - bright))
    return replace(detection, impulses=impulses, caution=max(float(np.log(told / rate)), 0))
