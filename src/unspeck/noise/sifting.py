"""Finds rare defects in a frame whose grain is known, which gives a yardstick that a photograph lacks."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unspeck.frames import PATCH, Flags, Survey
from unspeck.noise.content import is_finished_photograph
from unspeck.noise.detection import Detection
from unspeck.noise.profile import Grain, Impulses
from unspeck.noise.rates import bright_share
from unspeck.runtime.sessions import Networks
from unspeck.runtime.windows import are_few, run_around

CAUTION = 1.0  # taken from the logits, since defects are rarer in use than in training
NEIGHBOUR_CAUTION = 0.5  # beside a plain defect
RIM_CAUTION = -1.4  # joined to a track or cluster
TRACK_STEPS = 6
FRINGE_CAUTION = -4.0  # above it, a sample beside a track would spoil the fill
DISTRUSTED = np.float32(0.98)  # such a sample is neither replaced nor used
PICTURE_CAUTION = 3.5
CROWD = 4e-4  # of plain dots, as a share of the samples
THIN_LINES = 5e-5  # as a share of the samples
SHARP = 4.7  # in sigmas from the mean of four neighbours; a defect has a sample at least this sharp
PICTURE_SHARP = 6.2  # among a photograph's own glints, no fainter one is taken for a defect
KNEE = 3  # in sigmas


@dataclass(frozen=True)
class Sifting:
    """The sieve with what it is told of one frame."""

    impulses: Impulses
    span: float
    grains: tuple[Grain, ...]
    networks: Networks
    sky: float  # a level near the darkest
    mostly_smooth: bool = False
    sharp_picture: bool = False  # in which a thin bright line is a wire or a whisker, and no cosmic ray
    crowded: bool = False  # with so many dots that a doubtful one is more likely a defect than a glint

    threshold = 0.99

    def doubt(self, planes: NDArray[np.float32], unknown: Flags | None) -> NDArray[np.float32]:
        """For (channels, rows, columns). It is all or nothing, since a part of a huge hit would show."""
        if self.mostly_smooth:
            logits = np.full(planes.shape, -np.inf, np.float32)
            for channel, marks in enumerate(_widened(self.sharp(planes))):
                sift = partial(self.logits, channels=channel)
                run_around(sift, marks[None], logits[channel, None], planes=planes[channel, None])
        else:
            logits = self.logits(planes, np.arange(len(planes)))
        found = self.defects(logits)
        doubt = DISTRUSTED * ((logits > FRINGE_CAUTION) & (count_nearby(found) > 1))
        doubt[found if unknown is None else found | unknown] = 1
        return doubt

    def compressed(self, planes: NDArray[np.float32]) -> NDArray[np.float32]:
        return logarithmic(planes, self.sky, self._knee)

    def expanded(self, planes: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.sinh(np.clip(planes, -40, 40), dtype=np.float32) * np.float32(self._knee) + np.float32(
            self.sky
        )

    @property
    def _knee(self) -> float:
        return KNEE * max(grain.sigma_at(self.sky) for grain in self.grains)

    def defects(self, logits: NDArray[np.float32]) -> Flags:
        plain = _lone_dots(logits) if self.sharp_picture and not self.crowded else logits > CAUTION
        found = (count_nearby(plain) > 0) & (logits > NEIGHBOUR_CAUTION)
        tracks, possible = found & (count_nearby(found) > 1), logits > RIM_CAUTION
        # Some stretches of a track look much like a real line.
        for _ in range(0 if self.sharp_picture or not tracks.any() else TRACK_STEPS):
            tracks = (count_nearby(tracks) > 0) & possible
        return found | tracks

    def logits(self, planes: NDArray[np.float32], channels: int | NDArray[np.intp]) -> NDArray[np.float32]:
        """For any stack of planes, and the channel of each."""
        images = planes.reshape(-1, 1, *planes.shape[-2:])
        grain = np.stack([each.vector() for each in self.grains])[np.broadcast_to(channels, len(images))]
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
        least = (PICTURE_SHARP if self.sharp_picture else SHARP) ** 2
        bound = np.minimum(around, planes)  # in place from here, since fresh memory costs more than the sums
        bound -= origin
        bound *= least * gain
        np.maximum(bound, 0, out=bound)
        bound += least * variance
        around -= planes
        sharp = np.square(around, out=around) > bound
        for spot in self.impulses.spots:
            sharp |= spot.holds(planes)
        return sharp


def sky_level(values: NDArray) -> float:
    return float(np.quantile(values, 0.2))


def logarithmic(planes: NDArray, sky: float, knee: float) -> NDArray:
    """Above the sky, so that a fill beside a bright star errs in proportion to its level."""
    return np.arcsinh((planes - sky) / knee)


def sifting_for(survey: Survey, detection: Detection, grains: tuple[Grain, ...]) -> Sifting:
    sky = sky_level(survey.values[::4])
    if any(each.gain < 0 for each in grains):
        darkest = float(np.median(survey.values[::4], (2, 3)).min())
        grains = tuple(each.without_fall(darkest) for each in grains)
    # A plain frame does not show its gain, but whole counts bring at least one photon's noise each.
    grains = tuple(each if each.gain else replace(each, gain=survey.step, origin=0.0) for each in grains)
    sharp_picture = is_finished_photograph(survey) or _has_thin_dark_lines(survey, grains)
    sifting = Sifting(
        detection.impulses, detection.span, grains, detection.networks, sky, sharp_picture=sharp_picture
    )
    sharp = sifting.sharp(survey.values)
    sifting = replace(sifting, mostly_smooth=are_few(_widened(sharp.reshape(1, -1, PATCH))))

    rate, bright = 0.0, 0.5
    if (suspect := sharp.any((2, 3))).any():
        patches, known = survey.values[suspect], ~survey.unknown[suspect]
        logits = sifting.logits(patches, np.nonzero(suspect)[1])
        dots = (logits > PICTURE_CAUTION) & known & (count_nearby(logits > CAUTION) == 1)
        sifting = replace(sifting, crowded=bool(dots.sum() > CROWD * survey.values.size))
        found = sifting.defects(logits)
        found &= known & (detection.impulses.spot_map(patches) == 0)
        rate = np.count_nonzero(found) / np.count_nonzero(~survey.unknown)
        bright = bright_share(patches, found.astype(np.float32))
    return replace(sifting, impulses=Impulses(detection.impulses.spots, rate * bright, rate * (1 - bright)))


def _lone_dots(logits: NDArray[np.float32]) -> Flags:
    """Plain defects from which no fainter line runs on."""
    dots = logits > PICTURE_CAUTION
    padded = np.pad(logits > FRINGE_CAUTION + 1, [(0, 0)] * (logits.ndim - 2) + [(4, 4)] * 2)
    around = sliding_window_view(padded, (9, 9), (-2, -1))[dots]
    dots[dots] = around.sum((1, 2)) - around[:, 3:6, 3:6].sum((1, 2)) < 3
    return dots


def _has_thin_dark_lines(survey: Survey, grains: tuple[Grain, ...]) -> bool:
    """Photographs do, while stars, spectra and fluorescence are bright detail that the optics blur."""
    dim = float(np.quantile(survey.values[::4], 0.75))  # above it, shot noise may be far more than measured
    least_depth = SHARP * np.array([each.sigma_at(dim) for each in grains], np.float32)[:, None, None]
    found = []
    for planes in (survey.values, survey.values.swapaxes(2, 3)):
        middle = planes[..., 1:-1]
        dark = (np.minimum(planes[..., :-2], planes[..., 2:]) - middle > least_depth) & (middle < dim)
        found.append(int(np.count_nonzero(dark[:, :, 1:] & dark[:, :, :-1])))
    return min(found) > THIN_LINES * survey.values.size  # both ways, which a bad column is not


def count_nearby(flags: Flags) -> NDArray[np.uint8]:
    """How many of each sample and its eight neighbours are flagged."""
    counts = flags.view(np.uint8)
    for axis in (-1, -2):
        lines, counts = counts.swapaxes(axis, 0), counts.copy()
        summed = counts.swapaxes(axis, 0)
        summed[1:] += lines[:-1]
        summed[:-1] += lines[1:]
    return counts


def _widened(flags: Flags) -> Flags:
    """By two samples, so that a defect's smooth end is sifted too."""
    return count_nearby(count_nearby(flags) > 0) > 0
