"""Frames of a few photons a pixel. Their grain is too coarse for the meter, but Poisson's law gives it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import PATCH, Planes, Survey
from unspeck.noise.profile import Grain

MOST_IN_A_DOT = 12.5  # a brighter dot may be a defect
FEWEST_EMPTY = 0.01  # as a share of the samples
FEW, MANY = (2, 3, 4), 20  # photons in a pair of neighbours
LEEWAY = 0.2
ALIKE = 0.1  # as a share of the variance; a quarter of bright pairs are this close by chance
FEWEST_PAIRS = 30

FEWEST_PATCHES = 16
CLASS_EDGES = (0.1, 0.35, 0.65, 0.88)  # of the patches by brightness; the lit part is often small
MOST_PULSES = 3.0  # in a pixel; the meter reads brighter frames well
LEAST_CONTRAST = 5.0  # between bright and dim patches, in the standard errors of their means
LEAST_RISE = 1.4  # of their variance
MOST_BEND = 0.12  # as a share of the variance
CHANCE = 5  # in the errors of a count, which uneven pulses about double
FLOOR_ERROR = 0.04  # as a share of the mean light
WHITENESS = (0.92, 1.25)  # the variance between farther samples, over that between neighbours
SKEWS = (0.72, 2.0)  # as a share of that of even pulses


@dataclass(frozen=True)
class Photons:
    """In the survey's normalised units."""

    floor: float  # the level of no light
    size: float  # of one photon
    mean: float  # photons in a pixel

    @property
    def ceiling(self) -> float:
        """The level up to which bright dots are single photons."""
        return self.floor + MOST_IN_A_DOT * self.size

    @property
    def grain(self) -> Grain:
        return Grain(0.0, self.size, self.floor)

    @property
    def cautious_grain(self) -> Grain:
        """For finding defects, which the dark sky would otherwise make of every star."""
        return Grain(self.size**2 * max(self.mean, 1), self.size, self.floor + self.size * max(self.mean, 1))

    @property
    def sigma(self) -> float:
        return self.size * self.mean**0.5

    def counts(self, values: Planes) -> Planes:
        return (values - np.float32(self.floor)) / np.float32(self.size)

    def values(self, counts: Planes) -> Planes:
        return np.float32(self.floor) + np.float32(self.size) * counts


def measure_photons(survey: Survey) -> Photons | None:
    photons = possible_photons(survey)
    return photons if photons and _obeys_poisson(photons, survey) else _pulses(survey)


def possible_photons(survey: Survey) -> Photons | None:
    """If the histogram is that of a few photons a pixel, even after a flat field."""
    levels, counts = survey.histogram
    if len(levels) < 3 or counts[0] < FEWEST_EMPTY * counts.sum():
        return None
    heights, lit = levels[1:] - levels[0], counts[1:]
    single = heights < 1.5 * np.quantile(heights, 0.05, weights=lit, method="inverted_cdf")
    size = float(np.average(heights[single], weights=lit[single]))
    photons = (levels - levels[0]) / size
    dim = photons < MOST_IN_A_DOT
    if counts[dim].sum() <= 0.9 * counts[:-1].sum():  # the top level may be salt
        return None
    photons, counts = photons[dim], counts[dim]
    none, one, two = np.bincount(np.rint(photons).astype(int), counts, 3)[:3]
    whole = all(counts[np.abs(photons - n) < 0.3].sum() > 0.9 * near for n, near in ((1, one), (2, two)))
    # In Poisson's law this ratio is a half, and an uneven scene raises it.
    if not (whole and 0.2 < none / one * two / one < 20 and none > 0.3 * one):
        return None
    return Photons(float(levels[0]), size, float(np.average(photons, weights=counts)))


def _obeys_poisson(photons: Photons, survey: Survey) -> bool:
    """Whether neighbours share their photons as tossed coins would, which holds in any light.

    A dark picture that is merely rounded or clipped has the same histogram.
    """
    counts = np.rint(photons.counts(survey.values))
    known = ~(survey.unknown[..., 1:] | survey.unknown[..., :-1])
    left, right = counts[..., :-1][known], counts[..., 1:][known]
    totals = left + right
    spreads = np.square(left - right) / np.maximum(totals, 1)  # whose mean is 1
    bright = spreads[totals >= MANY]
    if len(bright) >= FEWEST_PAIRS and np.mean(bright < ALIKE) > 0.25 + LEEWAY:
        return False
    dim = (spreads[totals == each] for each in FEW)
    return all(abs(np.sum(each - 1)) <= LEEWAY * len(each) + 3 * len(each) ** 0.5 for each in dim)


def _pulses(survey: Survey) -> Photons | None:
    """Photons that a multiplier, read noise or a flat field has given uneven heights.

    They look like impulses, but they gather where the light is, so that the variance follows the mean.
    """
    patches = survey.values[~survey.unknown.any((2, 3))]
    levels, counts = survey.histogram
    if len(patches) < FEWEST_PATCHES or len(levels) < 3:
        return None
    patches = np.clip(patches, -2, 2)  # so that hot and dead pixels count for little
    means, variances = patches.mean((1, 2)), _variances(patches, 1)
    classes = np.split(np.argsort(means), (len(means) * np.array(CLASS_EDGES)).astype(int))
    level, variance = np.array([(np.median(means[each]), np.median(variances[each])) for each in classes]).T
    contrast, error = level[-1] - level[0], variance.mean() ** 0.5 / PATCH
    if variance[-1] <= LEAST_RISE * variance[0] or contrast <= LEAST_CONTRAST * error:
        return None
    size = float((variance[-1] - variance[0]) / contrast)
    floor = float(level[0] - variance[0] / size)
    photons = Photons(floor, size, (float(means.mean()) - floor) / size)
    by_chance = CHANCE * size * np.sqrt(variance / [len(each) for each in classes]) / PATCH
    bends = np.abs(size * (level - floor) - variance) - by_chance
    if not 0 < photons.mean <= MOST_PULSES or (bends > MOST_BEND * variance).any():
        return None
    # Pepper and clipped grain also pile up at the lowest level, but light does not start there.
    if counts[0] > FEWEST_EMPTY * counts.sum() and abs(floor - levels[0]) > FLOOR_ERROR * size * photons.mean:
        return None
    brighter = np.concatenate(classes[-2:])
    lit, variances = patches[brighter], np.maximum(variances[brighter], 1e-20)
    whiteness = np.median(_variances(lit, 3) / variances)
    skew = np.median(np.mean(np.diff(lit, 2) ** 3, (1, 2)) / (-6 * size * variances))
    return photons if WHITENESS[0] < whiteness < WHITENESS[1] and SKEWS[0] < skew < SKEWS[1] else None


def _variances(patches: NDArray, distance: int) -> NDArray:
    return np.square(patches[..., distance:] - patches[..., :-distance]).mean((1, 2)) / 2
