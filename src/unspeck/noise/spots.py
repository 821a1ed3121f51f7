"""Finds the values that impulses favour.

Picture values follow their neighbours, and impulses do not. So the density of impulses at a value is how
often that value turns up where nothing around suggests it.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import PATCH, PATCHES, Flags, Survey
from unspeck.noise.profile import Spot

BINS = 256
BINS_PER_CLASS = 8
PROMINENCE = 4  # over the rate at which other values stray
FEWEST_STRAYS = 4
FEWEST_WITNESSES = 150
SPARSEST_JITTERED = 0.004
WIDEST = 48
DENSE_TWIN = 0.1
TWIN_RATIO = 1.4
COMMON = 0.03  # as a share of the samples
SPARED = 0.25  # the share of the witnesses, beyond chance, in patches without any such dot
PULSE_QUARTILE = 1.0  # in interquartile ranges
FAR = np.float32(1e30)  # arithmetic with it is faster than assignment through a mask
FEW_LEVELS = 16  # in such a frame only the very next values are alike

GAUGED = 8192  # so many samples give a share or a quantile closely enough
OFF_THE_EDGE = np.pad(np.ones((PATCH - 2, PATCH - 2), bool), 1)

Range = tuple[float, float]
ByRange = dict[Range, float]


@dataclass(frozen=True)
class _Planes:
    values: NDArray[np.float32]
    known: Flags
    ringed: Flags  # of the inner samples, those that are known and have eight neighbours in their patch
    levels: NDArray[np.float32]
    graded: bool
    bin_width: float
    background: float  # the rate at which a typical bin strays


def find_spots(survey: Survey) -> tuple[Spot, ...]:
    levels, counts = survey.histogram
    if len(levels) < 2:
        return ()
    values, known = survey.values.reshape(-1, PATCH, PATCH), ~survey.unknown.reshape(-1, PATCH, PATCH)
    if len(values) > 2 * PATCHES:
        values, known = values[::2].copy(), known[::2].copy()
    low, high = levels[np.searchsorted(np.cumsum(counts), np.array([0.0005, 0.9995]) * counts.sum())]
    width = max(np.ceil((high - low) / (BINS - 1) / survey.step - 0.01), 1) * survey.step
    bins = np.clip((values - low + survey.step / 2) / width, 0, BINS - 1).astype(np.uint8)
    ringed = _inner(known & OFF_THE_EDGE)
    rates, strays = _stray_rates(bins, ringed)
    background = float(np.quantile(rates[: int(bins.max()) + 1], 0.3))
    rate_of_others = background * (len(levels) > FEW_LEVELS)
    planes = _Planes(values, known, ringed, levels, survey.graded, width, rate_of_others)

    candidates = _candidates(planes, rates, _inner(values)[strays], _inner(bins)[strays], counts)
    shares = {each: float(counts[_within(levels, each)].sum() / counts.sum()) for each in candidates}
    densities, informative = {}, known.copy()
    for candidate in sorted(candidates, key=shares.__getitem__, reverse=True):
        inside = _within(values, candidate)
        if (density := _density(planes, candidate, inside, informative)) is None:
            density = _density_beside_every_sample(planes, inside)
        dominant = all(shares[candidate] > 1.3 * shares[other] for other in candidates if other != candidate)
        # A flat frame's own level does not follow its neighbours either, but then nothing else does.
        may_be_level = dominant and max(density, min(shares[candidate], background * BINS)) > 0.25
        if density and not (may_be_level and _is_all_noise(planes, candidate, inside, candidates)):
            densities[candidate] = float(density)
            informative &= ~inside
    densities = _without_flat_colours(planes, densities, informative)
    densities |= _hidden_twin(planes, densities, shares, informative)
    margin = spot_margin(survey.step)
    return tuple(Spot(low - margin, high + margin, each) for (low, high), each in sorted(densities.items()))


def spot_margin(step: float) -> float:
    """How far a spot reaches past its values: never as far as the next one."""
    return max(min(step, 1 / BINS) / 2, 1e-6)


def _without_flat_colours(planes: _Planes, found: ByRange, informative: Flags) -> ByRange:
    """A flat colour seems to stray where it lies among impulses that were found only after it."""
    kept = dict(found)
    for candidate in list(found)[:-1]:
        inside = _within(planes.values, candidate)
        if _density(planes, candidate, inside, informative) == 0:
            del kept[candidate]
            informative = informative | (inside & planes.known)
    return kept


def _hidden_twin(planes: _Planes, found: ByRange, shares: ByRange, informative: Flags) -> ByRange:
    """Pepper on a dark picture, or salt on a white page, passes for the picture until its twin is known."""
    twin = max(found.values(), default=0.0)
    for candidate, share in shares.items():
        if twin > DENSE_TWIN and share > twin / TWIN_RATIO and candidate not in found:
            inside = _within(planes.values, candidate)
            if density := _density(planes, candidate, inside, informative, twin):
                return {candidate: min(density, twin)}
    return {}


def _stray_rates(bins: NDArray[np.uint8], ringed: Flags) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """For each bin, the share that it takes of the samples with no neighbour near it; and their places."""
    own = np.uint32(1) << (bins // BINS_PER_CLASS).astype(np.uint32)
    nearby = reduce(np.bitwise_or, _neighbours(own | own << 1 | own >> 1))
    nearby |= ~ringed * np.uint32(2**32 - 1)
    strays = np.flatnonzero(nearby & _inner(own) == 0)
    some = _gauge(nearby, len(nearby)).copy()
    chances = [np.count_nonzero(some & np.uint32(1 << each) == 0) for each in range(BINS // BINS_PER_CLASS)]
    found = np.bincount(_inner(bins)[strays], minlength=BINS)
    witnesses = np.repeat(chances, BINS_PER_CLASS) * len(nearby) / len(some)
    return found / np.maximum(witnesses, FEWEST_WITNESSES), strays


def _candidates(
    planes: _Planes, rates: NDArray, stray_values: NDArray, stray_bins: NDArray, counts: NDArray
) -> list[Range]:
    candidates = []
    for first, last in _plateaus(
        rates, max(PROMINENCE * planes.background, FEWEST_STRAYS / np.count_nonzero(planes.known))
    ):
        members = np.sort(stray_values[_within(stray_bins, (first, last))])
        middle = float(members[len(members) // 2])
        if np.mean(members == middle) > 0.8:
            candidates.append((middle, middle))
        elif last > first:
            candidates.append((float(members[0]), float(members[-1])))
    # A value that is nearly everywhere, or far from the rest, leaves no mark on the binned rates.
    commonest = np.argpartition(counts, -2)[-2:]
    commonest = commonest[counts[commonest] > COMMON * counts.sum()]
    for index in (0, -1, *commonest):
        value = float(planes.levels[index])
        if counts[index] >= FEWEST_STRAYS and not any(low <= value <= high for low, high in candidates):
            candidates.append((value, value))
    return candidates


def _plateaus(rates: NDArray[np.float64], floor: float) -> list[tuple[int, int]]:
    """The few highest runs of bins that stand well above the bins on both sides."""
    remaining, runs = rates.copy(), []
    for _ in range(4):
        peak = int(remaining.argmax())
        if remaining[peak] <= floor:
            break
        # Jitter that is clipped piles up in one bin, so the plateau's height is read beside the peak.
        height = max(remaining[max(peak - 2, 0) : peak].sum(), remaining[peak + 1 : peak + 3].sum()) / 2
        edge = max(0.6 * floor, 0.35 * height, 0.03 * remaining[peak])
        first = last = peak
        while first > 0 and remaining[first - 1] > edge:
            first -= 1
        while last < BINS - 1 and remaining[last + 1] > edge:
            last += 1
        beside = max(rates[max(first - 5, 0) : first].sum(), rates[last + 1 : last + 6].sum()) / 5
        sheer = np.median(rates[first : last + 1]) > 0.8 * PROMINENCE * beside
        runs.append((first, last) if sheer and last - first < WIDEST else (peak, peak))
        remaining[first : last + 1] = 0
    return runs


def _density(
    planes: _Planes, candidate: Range, inside: Flags, informative: Flags, twin: float = 0.0
) -> float | None:
    """The candidate's density as impulses: 0 if picture or grain explains it, None if too few can tell.

    Given the density of a `twin`, it need only be about as dense as that.
    """
    offsets = np.abs(planes.values - np.float32(np.mean(candidate)))
    gaps = (offsets + ~informative * FAR) * ~inside
    ring = _neighbours(gaps)
    for neighbours in (ring, [ring[side] for side in (1, 3, 4, 6)]):  # dense impulses leave few whole rings
        nearest = reduce(np.minimum, neighbours)
        usable = planes.ringed & (nearest > 0) & (nearest < FAR)
        if np.count_nonzero(usable) > 6 * FEWEST_WITNESSES:
            break
    if np.count_nonzero(usable) < min(FEWEST_WITNESSES, len(inside) * int(OFF_THE_EDGE.sum()) // 4):
        return None

    witnesses = _witnesses(nearest, usable, _inner(inside))
    if (found := np.count_nonzero(witnesses & _inner(inside))) < FEWEST_STRAYS:
        return 0.0
    if not planes.graded and _keep_to_some_patches(witnesses, _inner(inside)):
        return 0.0
    rivals = _inner(gaps).take(np.flatnonzero(witnesses))
    density = float(found / len(rivals))
    if twin:
        return density if twin / TWIN_RATIO < density < twin * TWIN_RATIO else 0.0
    return density if density > _explained(planes, candidate, rivals) else 0.0


def _keep_to_some_patches(witnesses: Flags, inside: Flags) -> bool:
    """A drawing's own dots lie in its busy parts, while impulses fall on the plain ones too."""
    patches = (np.flatnonzero(witnesses) + PATCH + 1) // PATCH**2
    chances, found = np.bincount(patches), np.bincount(patches, inside[witnesses])
    spared_by_chance = np.exp(-chances * found.sum() / chances.sum())
    return bool(np.average((found == 0) - spared_by_chance, weights=chances) > SPARED)


def _density_beside_every_sample(planes: _Planes, inside: Flags) -> float:
    share = np.count_nonzero(inside) / np.count_nonzero(planes.known)
    return share if 0.25 < share < 0.975 and not _clusters(planes.known & ~inside) else 0.0


def _witnesses(nearest: NDArray, usable: Flags, inside: Flags) -> Flags:
    """The samples whose neighbours are farthest from a spot: fewer, while that makes the spot rarer."""
    chosen, count = usable, int(np.count_nonzero(usable))
    some = np.sort(_gauge(nearest, count)[_gauge(usable, count)])
    for share in (0.3, 0.08, 0.02, 0.005):
        if share * count < FEWEST_WITNESSES:
            break
        farther = usable & (nearest >= some[int((1 - share) * len(some))])
        expected = np.count_nonzero(inside & chosen) / np.count_nonzero(chosen) * np.count_nonzero(farther)
        if share == 0.3 or np.count_nonzero(inside & farther) < expected - 2.5 * expected**0.5:
            chosen = farther
    return chosen


def _explained(planes: _Planes, candidate: Range, rivals: NDArray) -> float:
    """The density that the values next to a candidate would account for. `rivals` are distances from it."""
    others = rivals[(rivals > 0) & (rivals < FAR)]
    if width := candidate[1] - candidate[0]:
        rim = max(width / 4, planes.bin_width)
        beside = np.count_nonzero(others < width / 2 + 1.01 * rim) / len(rivals)
        return max(SPARSEST_JITTERED, beside * (width + planes.bin_width) / rim)
    if not planes.graded or not others.size:
        return 0.0
    if len(planes.levels) <= FEW_LEVELS:
        return 2 * np.count_nonzero(others < 1.5 * planes.bin_width) / len(rivals)
    beside = np.count_nonzero(others < 3.5 * planes.bin_width) / 4 / len(rivals)
    explained = PROMINENCE * max(planes.background, beside)
    if candidate[0] in planes.levels[[0, -1]]:  # clipping piles the whole tail of the grain up here
        reach = np.median(others) / 4
        tail = np.count_nonzero(others <= reach) / len(rivals) - planes.background * reach / planes.bin_width
        explained = max(explained, min(9 * tail, 250 * beside))
    return explained


def _clusters(flags: Flags) -> bool:
    return bool(np.mean(flags[:, 1:] & flags[:, :-1]) > 1.3 * flags.mean() ** 2)


def _is_all_noise(planes: _Planes, candidate: Range, inside: Flags, candidates: list[Range]) -> bool:
    """Whether the samples outside a candidate show neither a picture nor grain around some level."""
    outside = planes.known & ~inside
    rest = outside & ~np.any([_within(planes.values, each) for each in candidates], 0)
    if len(planes.levels) <= FEW_LEVELS or rest.sum() <= 0.1 * outside.sum():
        return not _is_picture(planes.values, outside)
    lower, upper = np.quantile(planes.values[rest], [0.25, 0.75]).tolist()
    scattered = upper - lower > 0.3 * float(planes.levels[-1] - planes.levels[0])
    pulses = 0 < lower - candidate[1] < PULSE_QUARTILE * (upper - lower)  # single photons on a black level
    return (scattered or pulses) and not _is_picture(planes.values, rest)


def _is_picture(values: NDArray, usable: Flags) -> bool:
    """Whether neighbours are more alike than samples far apart."""
    pairs = usable[..., 1:] & usable[..., :-1]
    left, right = values[..., :-1][pairs], values[..., 1:][pairs]
    return bool(np.abs(left - right).sum() < 0.7 * np.abs(left - np.roll(right, len(right) // 3)).sum())


def _within(values: NDArray, bounds: Range) -> Flags:
    return (values >= bounds[0]) & (values <= bounds[1])


def _gauge(samples: NDArray, wanted: int) -> NDArray:
    """An even choice that holds about GAUGED of the `wanted` samples. An odd stride visits every column."""
    return samples[:: wanted // GAUGED | 1]


def _inner(planes: NDArray) -> NDArray:
    """The patches end to end, since NumPy is slow on short rows. Their edges must then be left out."""
    return planes.ravel()[PATCH + 1 : -PATCH - 1]


def _neighbours(planes: NDArray) -> list[NDArray]:
    """The eight of each sample in `_inner`."""
    starts = [top * PATCH + left for top, left in np.ndindex(3, 3) if (top, left) != (1, 1)]
    return [planes.ravel()[start : start + planes.size - 2 * PATCH - 2] for start in starts]
