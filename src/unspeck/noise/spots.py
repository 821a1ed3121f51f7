"""Finds the values that impulses favour.

Picture values follow their neighbours, and impulses do not. So the density of impulses at a value is how
often that value turns up where nothing around suggests it.
"""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.profile import Spot

BINS = 256
BINS_PER_CLASS = 8
PROMINENCE = 4  # over the rate at which all values stray
FEWEST_STRAYS = 4
SPARSEST_JITTERED = 0.004
FEWEST_WITNESSES = 150


def find_spots(survey: Survey) -> tuple[Spot, ...]:
    levels, counts = survey.histogram
    if len(levels) < 2:
        return ()
    values, known = (each.reshape(-1, *each.shape[2:]) for each in (survey.values, ~survey.unknown))
    low, high = levels[np.searchsorted(np.cumsum(counts), np.array([0.0005, 0.9995]) * counts.sum())]
    width = max(np.ceil((high - low) / (BINS - 1) / survey.step - 0.01), 1) * survey.step
    bins = np.clip((values - low + survey.step / 2) / width, 0, BINS - 1).astype(np.uint8)
    rates, strays = _stray_rates(bins, known)
    background = float(np.median(rates[np.bincount(bins[known], minlength=BINS) > 0])) * (len(levels) > 16)

    candidates = []
    for first, last in _plateaus(rates, max(PROMINENCE * background, FEWEST_STRAYS / known.sum())):
        members = _inner(values)[strays & (_inner(bins) >= first) & (_inner(bins) <= last)]
        middle = np.sort(members)[len(members) // 2]
        if np.mean(members == middle) > 0.8:
            candidates.append((middle, middle))
        elif last > first:
            candidates.append((members.min(), members.max()))
    # A value that is nearly everywhere, or far from the rest, leaves no mark on the binned rates.
    for value in {levels[0], levels[-1], *levels[np.argsort(counts)[-2:]]}:
        if not any(start <= value <= stop for start, stop in candidates):
            candidates.append((value, value))

    spots = []
    margin = max(min(survey.step, width, 1 / BINS) / 2, 1e-6)
    surroundings = sum(_neighbours(np.clip(values, low, high)))
    for start, stop in sorted(candidates):
        density = _density((values >= start) & (values <= stop), known, surroundings - 8 * start)
        least = PROMINENCE * background if start == stop else SPARSEST_JITTERED
        if density > least:
            spots.append(Spot(float(start) - margin, float(stop) + margin, density))
    return tuple(spots)


def _stray_rates(bins: NDArray[np.uint8], known: Flags) -> tuple[NDArray[np.float64], Flags]:
    """For each bin, the share that it takes of the samples with no neighbour near it; and those strays."""
    classes = bins // BINS_PER_CLASS
    own = np.uint32(1) << classes.astype(np.uint32)
    nearby = np.bitwise_or.reduce(_neighbours(own | own << 1 | own >> 1))[_inner(known)]
    strays = _inner(known).copy()
    strays[_inner(known)] = nearby & _inner(own)[_inner(known)] == 0
    chances = [np.count_nonzero(nearby & np.uint32(1 << each) == 0) for each in range(BINS // BINS_PER_CLASS)]
    found = np.bincount(_inner(bins)[strays], minlength=BINS)
    return found / np.maximum(np.repeat(chances, BINS_PER_CLASS), FEWEST_WITNESSES), strays


def _plateaus(rates: NDArray[np.float64], floor: float) -> list[tuple[int, int]]:
    """The few highest runs of bins that stand well above the bins on both sides."""
    rates, runs = rates.copy(), []
    for _ in range(4):
        first = last = peak = int(rates.argmax())
        if rates[peak] <= floor:
            break
        while first > 0 and rates[first - 1] > _edge(rates[first : last + 1], floor):
            first -= 1
        while last < BINS - 1 and rates[last + 1] > _edge(rates[first : last + 1], floor):
            last += 1
        beside = max(rates[max(first - 5, 0) : first].sum(), rates[last + 1 : last + 6].sum()) / 5
        if rates[first : last + 1].mean() > PROMINENCE * beside or first == last:
            runs.append((first, last))
        rates[first : last + 1] = 0
    return runs


def _edge(run: NDArray[np.float64], floor: float) -> float:
    return max(0.6 * floor, 0.04 * float(run.min()))


def _density(inside: Flags, known: Flags, offset: NDArray[np.float32]) -> float:
    """The share of samples inside a spot, among those whose surroundings point most firmly elsewhere."""
    usable = _inner(known)
    company = sum(_neighbours(inside.view(np.uint8)))[usable]  # type: ignore[index]
    centres, distance = _inner(inside)[usable], np.abs(offset[usable])
    enough = min(FEWEST_WITNESSES, len(centres) // 4)
    most_company = int(np.searchsorted(np.cumsum(np.bincount(company)), enough))
    witnesses = company <= most_company
    if not witnesses.any():
        return 0.0
    if most_company:
        # The value is everywhere. If it is an impulse, it is as common here as anywhere else.
        density = float(centres[witnesses].mean())
        return float(centres.mean()) if density > 0.85 * centres.mean() and centres.mean() < 0.975 else 0.0
    share = min(max(0.3, 3000 / witnesses.sum()), 1)
    witnesses &= distance >= np.quantile(distance[witnesses], 1 - share)
    found = np.count_nonzero(centres[witnesses])
    return found / np.count_nonzero(witnesses) if found >= FEWEST_STRAYS else 0.0


def _inner(planes: NDArray) -> NDArray:
    return planes[:, 1:-1, 1:-1]


def _neighbours(planes: NDArray) -> list[NDArray]:
    rows, columns = planes.shape[1:]
    offsets = [offset for offset in np.ndindex(3, 3) if offset != (1, 1)]
    return [planes[:, top : top + rows - 2, left : left + columns - 2] for top, left in offsets]
