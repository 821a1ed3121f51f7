"""Finds rare defects in a frame whose grain is known, which gives a yardstick that a photograph lacks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.detection import Detection, bright_share
from unspeck.noise.profile import Grain, Impulses
from unspeck.runtime.sessions import Networks
from unspeck.runtime.windows import CELL, marked_cells, run_around

CAUTION = 2.0  # taken from the logits, since defects are rarer in use than in training
RIM_CAUTION = -1.0  # beside a defect, its faint rim would spoil the fill
SHARP = 4.7  # in sigmas from the mean of four neighbours; a defect has a sample at least this sharp
FEW_CELLS = 0.08  # below this share of sharp cells, sifting around each costs less than sifting the frame


@dataclass(frozen=True)
class Sifting:
    """The sieve with what it is told of one frame."""

    impulses: Impulses
    span: float
    grains: tuple[Grain, ...]
    networks: Networks
    mostly_smooth: bool = False

    threshold = 0.5

    def doubt(self, planes: NDArray[np.float32], unknown: Flags | None) -> NDArray[np.float32]:
        """0 or 1 for each sample of (channels, rows, columns), since a part of a huge hit would show."""
        if self.mostly_smooth:
            logits = np.full(planes.shape, -np.inf, np.float32)
            run_around(self.logits, _beside(_beside(self.sharp(planes))), logits, planes=planes)
        else:
            logits = self.logits(planes)
        found = _defects(logits)
        return (found if unknown is None else found | unknown).astype(np.float32)

    def logits(self, planes: NDArray[np.float32]) -> NDArray[np.float32]:
        """For (..., channels, rows, columns)."""
        images = planes.reshape(-1, 1, *planes.shape[-2:])
        grain = np.tile([each.vector() for each in self.grains], (len(images) // len(self.grains), 1))
        spots = self.impulses.spot_map(images, self.span)
        sieve = self.networks.for_role("sieve")
        return sieve.run_in_batches(image=images, spots=spots, grain=grain).reshape(planes.shape)

    def sharp(self, planes: NDArray[np.float32]) -> Flags:
        """The samples of (..., channels, rows, columns) that grain alone would seldom make."""
        padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1)] * 2, "reflect")
        around = padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1]
        around += padded[..., 1:-1, :-2]
        around += padded[..., 1:-1, 2:]
        around *= 0.25
        variance, gain, origin = np.array([each.vector()[:3] for each in self.grains]).T[..., None, None]
        level = np.minimum(around, planes)
        sharp = np.square(planes - around) > SHARP**2 * (variance + gain * np.maximum(level - origin, 0))
        for spot in self.impulses.spots:
            sharp |= spot.holds(planes)
        return sharp


def sifting_for(survey: Survey, detection: Detection, grains: tuple[Grain, ...]) -> Sifting:
    # A plain frame does not show its gain, but whole counts bring at least one photon's noise each.
    grains = tuple(each if each.gain else replace(each, gain=survey.step, origin=0.0) for each in grains)
    sifting = Sifting(detection.impulses, detection.span, grains, detection.networks)
    sharp = sifting.sharp(survey.values)
    sharp_cells = len(marked_cells(_beside(_beside(np.hstack(list(sharp)))))[0])
    sifting = replace(sifting, mostly_smooth=sharp_cells * CELL**2 < FEW_CELLS * sharp[:, 0].size)

    rate, bright = 0.0, 0.5
    if (suspect := sharp.any((1, 2, 3))).any():
        patches, known = survey.values[suspect], ~survey.unknown[suspect]
        found = _defects(sifting.logits(patches)) & known & (detection.impulses.spot_map(patches) == 0)
        rate = np.count_nonzero(found) / np.count_nonzero(~survey.unknown)
        bright = bright_share(*(np.concatenate(each, dtype=np.float32) for each in (patches, found)))
    return replace(
        sifting, impulses=replace(detection.impulses, bright=rate * bright, dark=rate * (1 - bright))
    )


def _defects(logits: NDArray[np.float32]) -> Flags:
    return _beside(logits > CAUTION) & (logits > RIM_CAUTION)


def _beside(flags: Flags) -> Flags:
    """The flagged samples and their eight neighbours."""
    for axis in (-1, -2):
        lines, flags = flags.swapaxes(axis, 0), flags.copy()
        grown = flags.swapaxes(axis, 0)
        grown[1:] |= lines[:-1]
        grown[:-1] |= lines[1:]
    return flags
