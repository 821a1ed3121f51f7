"""Grain whose strength follows the place in the frame, as after a flat field or in a mosaic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Planes

FEWEST_READINGS = 24
SURE = 0.1  # a reading's likely error, as a share of it
LEAST_ERROR = 0.03
SURER = 0.95  # loud readings must have at most this share of the quiet ones' doubt
REACH = 0.6  # of a reading, in the typical distances between them
EVIDENCE = 0.5  # the neighbours' readings must cut the level law's misfit to this share
SPREADS = (1.35, 4.0)  # of loud parts over quiet ones; less may be texture, and more is no grain of one frame


@dataclass(frozen=True, eq=False)
class Unevenness:
    """A smooth surface through the meter's readings."""

    centres: NDArray  # (readings, 2), in the frame
    reach: float  # in pixels
    scales: NDArray  # each reading over the frame's mean sigma
    weights: NDArray

    def scale_map(self, corner: tuple[int, int], shape: tuple[int, ...]) -> Planes:
        """For the part of the frame that starts at `corner`."""
        down, across = (
            _nearness((start + np.arange(size)[:, None] - centres) / self.reach)
            for start, size, centres in zip(corner, shape[-2:], self.centres.T, strict=True)
        )
        down *= self.weights
        return ((down * self.scales) @ across.T / (down @ across.T)).astype(np.float32)


def measure_unevenness(
    centres: NDArray, sigmas: NDArray, errors: NDArray, by_law: NDArray, mean_sigma: float
) -> Unevenness | None:
    """`by_law` is each patch's sigma according to its level."""
    sure = errors < SURE * sigmas
    if np.count_nonzero(sure) < FEWEST_READINGS:
        return None
    centres, sigmas, by_law = centres[sure], sigmas[sure].astype(float), by_law[sure]
    doubts = errors[sure] / sigmas
    if _loud_with_texture(sigmas, doubts):
        return None
    spreads = np.hypot(doubts, LEAST_ERROR)
    offsets = centres[:, None] - centres
    reach = REACH * float(np.median(np.sort(np.abs(offsets).max(2), 1)[:, 1:4]))
    others = _nearness(offsets / reach).prod(2) * spreads**-2
    np.fill_diagonal(others, 0)
    by_place = others @ sigmas / others.sum(1)

    def misfit(expected: NDArray) -> float:
        return float(np.log1p(((sigmas - expected) / (spreads * sigmas)) ** 2 / 4).mean())

    quiet, loud = np.quantile(by_place, [0.05, 0.95]).tolist()
    if not SPREADS[0] < loud / quiet < SPREADS[1] or misfit(by_place) > EVIDENCE * misfit(by_law):
        return None
    return Unevenness(centres, reach, sigmas / mean_sigma, spreads**-2)


def _loud_with_texture(sigmas: NDArray, doubts: NDArray) -> bool:
    """The meter is surer of stronger grain, and less sure where grass or gravel adds to it."""
    quiet, loud = np.quantile(sigmas, [0.25, 0.8])
    return bool(np.median(doubts[sigmas >= loud]) > SURER * np.median(doubts[sigmas <= quiet]))


def _nearness(offsets: NDArray) -> NDArray:
    """Its long tail gives a place far from every reading a value too."""
    return (1 + offsets**2 / 6) ** -3.5
