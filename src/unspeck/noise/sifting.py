"""Finds rare defects in a frame whose grain is known, which gives a yardstick that a photograph lacks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.detection import Detection, bright_share
from unspeck.noise.profile import Grain, Impulses
from unspeck.runtime.sessions import Networks

CAUTION = 1.0  # taken from the logits, since defects are rarer in use than in training
RIM_CAUTION = -1.0  # beside a defect, its faint rim would spoil the fill


@dataclass(frozen=True)
class Sifting:
    """The sieve with what it is told of one frame."""

    impulses: Impulses
    span: float
    grains: tuple[Grain, ...]
    networks: Networks

    threshold = 0.5

    def doubt(self, planes: NDArray[np.float32], unknown: Flags | None) -> NDArray[np.float32]:
        """0 or 1 for each sample of (..., channels, rows, columns): a part of a huge hit would still show."""
        images = planes.reshape(-1, 1, *planes.shape[-2:])
        grain = np.tile([each.vector() for each in self.grains], (len(images) // len(self.grains), 1))
        logits = self.networks.for_role("sieve").run_in_batches(
            image=images, spots=self.impulses.spot_map(images, self.span), grain=grain
        )
        logits = logits.reshape(planes.shape)
        found = _beside(logits > CAUTION) & (logits > RIM_CAUTION)
        return (found if unknown is None else found | unknown).astype(np.float32)


def _beside(flags: Flags) -> Flags:
    """The flagged samples and their eight neighbours."""
    for axis in (-1, -2):
        lines, flags = flags.swapaxes(axis, 0), flags.copy()
        grown = flags.swapaxes(axis, 0)
        grown[1:] |= lines[:-1]
        grown[:-1] |= lines[1:]
    return flags


def sifting_for(survey: Survey, detection: Detection, grains: tuple[Grain, ...]) -> Sifting:
    # A plain frame does not show its gain, but whole counts bring at least one photon's noise each.
    grains = tuple(each if each.gain else replace(each, gain=survey.step, origin=0.0) for each in grains)
    sifting = Sifting(detection.impulses, detection.span, grains, detection.networks)
    found = (
        sifting.doubt(survey.values, None)
        * ~survey.unknown
        * (detection.impulses.spot_map(survey.values) == 0)
    )
    rate = float(found.sum()) / np.count_nonzero(~survey.unknown)
    bright = bright_share(*(each.reshape(-1, *each.shape[2:]) for each in (survey.values, found)))
    return replace(
        sifting, impulses=replace(detection.impulses, bright=rate * bright, dark=rate * (1 - bright))
    )
