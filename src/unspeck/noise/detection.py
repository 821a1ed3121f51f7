"""Measures a frame's impulses, and sets the detector up for them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.photons import possible_photons
from unspeck.noise.profile import RAREST, Impulses, Spot
from unspeck.noise.rates import bright_share, checked_by_far_values, rate_if_even, rate_in_plain_places
from unspeck.noise.spots import find_spots, spot_margin
from unspeck.runtime.sessions import Networks
from unspeck.units import Units

DETECTORS = ("detector", "detector-light", "detector-colour")
FEWEST_STEPS = 150  # in the detector's range, so that it takes no rounding for an impulse
FEWEST_PIXELS = 150  # in a smaller frame, a few dots could be the picture
MANY = 0.03
EXACT_WIDTH = 1.5 / 256  # of a spot that holds one 8-bit level
TRIAL_PLANES = 64
GLANCE_PLANES = 20
SWAMPING = 0.01  # a density of impulses
WIDEST_SPAN = 4  # in ranges of the picture
LEAST_RATE = 2e-5
UNKNOWN_INTENSITY = 100.0
EVEN_ENOUGH = 0.25  # two counts that differ by more show impulses that are not spread evenly


@dataclass(frozen=True)
class Detection:
    """The detector with what it is told of one frame."""

    impulses: Impulses
    span: float
    ceiling: float  # at or below it, only the favoured values are impulses
    networks: Networks
    caution: float = 0.0  # taken from the logits where impulses are rarer than the detector can be told

    def doubt(self, planes: NDArray[np.float32], unknown: Flags | None) -> NDArray[np.float32]:
        """Each sample's chance of being an impulse, for (..., channels, rows, columns)."""
        spots = self.impulses.spot_map(planes, self.span)
        if unknown is not None:
            spots[unknown] = UNKNOWN_INTENSITY
        images, maps = (each.reshape(-1, *planes.shape[-3:]) for each in (planes / self.span, spots))
        rates = np.tile(self.impulses.rates(), (len(images), 1))
        detector = self.networks.for_role(detector_role(self.impulses, planes.shape[-3]))
        logits = detector.run_in_batches(image=images, spots=maps, rates=rates).reshape(planes.shape)
        if self.caution:
            logits -= np.float32(self.caution) * (spots == 0)
        doubt = 0.5 + 0.5 * np.tanh(0.5 * logits)
        if self.ceiling > -np.inf:
            doubt[(planes <= self.ceiling) & (spots == 0)] = 0
        if unknown is not None:
            doubt[unknown] = 1
        return doubt

    def doubt_by_plane(self, planes: NDArray[np.float32], unknown: Flags) -> NDArray[np.float32]:
        """For (planes, rows, columns), each by itself."""
        return self.doubt(planes[:, None], unknown[:, None])[:, 0]

    def without_grain(self) -> Detection:
        """Where a frame holds some impulses of any value, it pays to doubt more than the detector does."""
        rate = self.impulses.bright + self.impulses.dark
        boldness = np.interp(rate, [1e-4, 4e-4, 0.07, 0.3], [0, 1, 1, 0])
        boldness *= np.interp(self.impulses.dark / (rate or 1), [0.1, 0.25], [0, 1])  # stars are all bright
        return replace(self, caution=self.caution - float(boldness))

    @property
    def threshold(self) -> float:
        """Among many impulses, a doubtful sample is worth replacing; among few, it is more likely real."""
        return float(np.interp(self.impulses.density, [0.002, 0.03, 0.15], [0.5, 0.3, 0.08]))


def detector_role(impulses: Impulses, channels: int, unit: float = 1.0) -> str:
    """Many impulses at exact values, among few others, are easy to find. `unit` is the frame's range."""
    exact = sum(spot.density for spot in impulses.spots if spot.high - spot.low < EXACT_WIDTH * unit)
    easy = impulses.counted and exact >= MANY and impulses.density - exact <= 3 * RAREST
    return "detector-colour" if channels == 3 else "detector-light" if easy else "detector"


def untold_detector(survey: Survey, networks: Networks) -> Detection:
    """Told the frame's range and favoured values, but not yet how many other impulses it has."""
    impulses = Impulses(find_spots(survey) if survey.pixel_count >= FEWEST_PIXELS else (), counted=False)
    others = survey.values[~survey.unknown & (impulses.spot_map(survey.values) == 0)]
    span = 1.05 * Units.of(others).span if others.size and np.ptp(others) else 1.0
    if survey.graded:
        span = max(span, FEWEST_STEPS * survey.step)
    photons = possible_photons(survey)
    return Detection(impulses, span, photons.ceiling if photons else -np.inf, networks)


def density_at_a_glance(detection: Detection, survey: Survey) -> float:
    """A lower bound, or 0 if hardly any patch of the survey holds an impulse."""
    if detection.impulses.density > RAREST:
        return detection.impulses.density
    values, unknown = (_spread_planes(each, GLANCE_PLANES) for each in (survey.values, survey.unknown))
    plain = int(np.count_nonzero((detection.doubt_by_plane(values, unknown) > 0.9) & ~unknown))
    return plain / values.size if plain > 1 else 0.0


def count_impulses(detection: Detection, survey: Survey) -> tuple[Detection, NDArray[np.float32]]:
    """The detector told all of this frame, and its doubt of the survey's samples."""
    countable, impulses = survey.pixel_count >= FEWEST_PIXELS, detection.impulses
    values, unknown = np.concatenate(survey.values), np.concatenate(survey.unknown)
    ordinary = ~unknown & (impulses.spot_map(values) == 0)

    # Where there are many at favoured values, the rate of the others hardly matters.
    trials = GLANCE_PLANES if impulses.density >= MANY else TRIAL_PLANES
    trial_values, trial_unknown, trial_ordinary = (
        _spread_planes(each, trials) for each in (values, unknown, ordinary)
    )
    untold = detection.doubt_by_plane(trial_values, trial_unknown) * trial_ordinary
    if untold.mean() > SWAMPING and (span := _span_under_impulses(trial_values, survey)) < detection.span / 2:
        # The untold detector would doubt the neighbours of such huge impulses too.
        tamed = np.where(trial_ordinary, np.arcsinh(trial_values / span) * span, trial_values)
        detection = replace(detection, span=span)
        untold = detection.doubt_by_plane(tamed, trial_unknown) * trial_ordinary
    rate, bright = countable * rate_in_plain_places(untold), bright_share(trial_values, untold)
    if rate > MANY and ordinary.any():
        rate = checked_by_far_values(rate, survey, values, ordinary)
    detection = replace(detection, impulses=Impulses(impulses.spots, rate * bright, rate * (1 - bright)))

    nothing_suspect = not impulses.spots and untold.max() < 0.3  # which saves a second pass
    doubt = unknown.astype(np.float32) if nothing_suspect else detection.doubt_by_plane(values, unknown)
    if rate > MANY and abs((even := rate_if_even(survey, doubt, ordinary)) - rate) < EVEN_ENOUGH * rate:
        detection = replace(detection, impulses=Impulses(impulses.spots, even * bright, even * (1 - bright)))
    others, known = values[ordinary], int(np.count_nonzero(~unknown)) or 1
    spots = tuple(_recounted(spot, survey, doubt[~unknown & spot.holds(values)]) for spot in impulses.spots)
    spots += _repeated_values(values[ordinary & (doubt > 0.5) & countable], others, known, survey.step)
    spots = tuple(sorted(spots, key=lambda spot: spot.low))
    detection = replace(detection, impulses=replace(detection.impulses, spots=spots))
    plain = _plainer_half(values) & ordinary
    return _with_caution(detection, countable * doubt[plain]), doubt.reshape(survey.values.shape)


def _span_under_impulses(planes: NDArray[np.float32], survey: Survey) -> float:
    """Impulses far beyond the picture stretch the frame's range, until the nearer ones seem small."""
    medians = np.median(planes.reshape(-1, 8), 1)
    picture = float(np.ptp(np.quantile(medians, [0.02, 0.98])))
    return max(WIDEST_SPAN * picture, FEWEST_STEPS * survey.step) if picture else np.inf


def _spread_planes(stack: NDArray, count: int) -> NDArray:
    planes = stack.reshape(-1, *stack.shape[-2:])
    return planes[np.unique(np.linspace(0, len(planes) - 1, count).astype(int))]


def _recounted(spot: Spot, survey: Survey, doubts: NDArray[np.float32]) -> Spot:
    """The detector counts best, but for the pile that clipped grain leaves at either end of the range."""
    levels, counts = survey.histogram
    density = float(doubts.sum() / counts.sum())
    beside = ~spot.holds(levels) & (levels > spot.low - 0.02) & (levels < spot.high + 0.02)
    piled_up = spot.holds(levels[[0, -1]]).any() and counts[beside].sum() > 0.005 * counts.sum()
    return replace(spot, density=min(density, 1.1 * spot.density) if piled_up else density)


def _repeated_values(suspects: NDArray, others: NDArray, samples: int, step: float) -> tuple[Spot, ...]:
    """Favoured values too rare for `find_spots`, which show as the same value in several suspects."""
    levels, counts = np.unique(suspects, return_counts=True)
    margin = spot_margin(step)
    return tuple(
        Spot(level - margin, level + margin, count / samples)
        for level, count in zip(levels.tolist(), counts.tolist(), strict=True)
        if count >= max(3, 0.2 * len(suspects)) and np.mean(others == level) < 0.05  # or it is the picture's
    )


def _plainer_half(planes: NDArray[np.float32]) -> Flags:
    """Glints in grass or on water pass for impulses, but impulses would fall on the plain patches too."""
    steps = np.abs(np.diff(planes[:, ::4], axis=2))
    roughness = np.minimum(steps[..., 2:], steps[..., :-2]).mean((1, 2))  # which a lone dot does not raise
    return (roughness <= np.median(roughness))[:, None, None]


def _with_caution(detection: Detection, doubt: NDArray[np.float32]) -> Detection:
    """Counts rare impulses by expectation-maximisation, below the lowest rate that can be told."""
    impulses = detection.impulses
    told = float(impulses.rates().sum())
    if impulses.bright + impulses.dark > 3 * RAREST and doubt.any():
        return detection
    suspects, rate = doubt[doubt > 0.02].astype(np.float64), told
    for _ in range(20):
        odds = suspects * rate / told
        rate = max(float((odds / (odds + 1 - suspects)).sum()) / max(doubt.size, 1), LEAST_RATE)
    bright = (impulses.bright + 1e-9) / (impulses.bright + impulses.dark + 2e-9)
    impulses = replace(impulses, bright=rate * bright, dark=rate * (1 - bright))
    return replace(detection, impulses=impulses, caution=max(float(np.log(told / rate)), 0))
