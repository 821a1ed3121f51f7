"""Specks on a black-and-white frame, judged by a network that knows print and by the frame's own patterns.

The patterns count as in the discrete universal denoiser of Weissman, Ordentlich, Seroussi, Verdú and
Weinberger (2005): one that specks alone would make about as often as it is seen is a speck. Areas crowded
with dots are judged apart, and by their patterns alone, since they may be a dithered picture.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.profile import Impulses, Spot
from unspeck.runtime.sessions import Network
from unspeck.runtime.windows import are_few, run_around

REACH = 1
RING = tuple(offset for offset in product((-1, 0, 1), repeat=2) if any(offset))
ALL_LIGHT = 2 ** len(RING) - 1
ONE_SIDE_LIGHT = np.array([1 << bit for bit, offset in enumerate(RING) if not all(offset)])
FEWEST_WITNESSES = 200
FEWEST_PAIRS = 8  # that chance would make, before their absence means anything
BY_CHANCE = 1.5  # three standard errors, in the square root of a count
MOST_SPECKS = 0.4
RATE_FLOOR = 1e-6  # added to the rates that the network is told, since it takes their logarithms
SUSPECT = -2.0  # a logit from the frame's patterns, below which the network seldom finds a speck
OWN_SAY = 0.3  # the weight of the frame's patterns, beside the network's 1
AREA_SIDE, CORE_SIDE = 17, 5


@dataclass(frozen=True, eq=False)
class Specks:
    impulses: Impulses
    tones: tuple[float, float]
    usual_dots: float  # as a share of the pixels, in the frame's quiet parts
    rates: NDArray  # there, the chances that a dark pixel looks light and a light one dark
    logits: NDArray[np.float32]  # of a speck, by [crowded, its ring's pattern, whether it looks light]
    few_suspects: bool

    def is_light(self, planes: NDArray[np.float32]) -> Flags:
        return planes > np.mean(self.tones)

    def among(self, light: Flags, finder: Network) -> Flags:
        """For (channels, rows, columns)."""

        def find(light: Flags) -> NDArray[np.float32]:
            planes = light.reshape(-1, 1, *light.shape[-2:])
            told = np.tile(self.rates + RATE_FLOOR, (len(planes), 1))
            return finder.run(light=planes, rates=told).reshape(light.shape)

        patterns = _patterns(light)
        crowded = _crowded(_dots(light, patterns), self.usual_dots)
        own = self.logits[crowded.view(np.uint8), patterns, light.view(np.uint8)]
        if self.few_suspects:
            learnt = own.copy()
            run_around(find, (own > SUSPECT) & ~crowded, learnt, light=light)
        else:
            learnt = find(light)
        return np.where(crowded, own, learnt + OWN_SAY * own) > 0


def measure_specks(survey: Survey) -> Specks:
    dark, bright = survey.histogram[0].tolist()
    light = survey.values == bright
    patterns, usable = _patterns(light), np.zeros(light.shape, bool)
    inner = np.s_[..., REACH:-REACH, REACH:-REACH]
    usable[inner] = _patterns(survey.unknown)[inner] == 0
    dots = _dots(light, patterns)
    usual_dots = float(np.quantile(dots.mean((2, 3))[~survey.unknown.all((2, 3))], 0.3))
    crowded, cases = _crowded(dots, usual_dots), 2 * patterns.astype(np.intp) + light

    rates, tables, densities = [], [], np.zeros(2)
    for is_crowded in (False, True):
        seen = np.bincount(cases[usable & (crowded == is_crowded)], minlength=2 << len(RING)).reshape(-1, 2)
        dithered = _dots_keep_apart(seen)
        spared = is_crowded if dithered is None else dithered
        rates.append(np.zeros(2) if spared else _speck_rates(seen))
        table, specks = _speck_logits(seen, *rates[-1])
        tables.append(table)
        densities += specks / max(np.count_nonzero(usable), 1)
    spots = tuple(
        Spot(tone, tone, each) for tone, each in zip((dark, bright), densities.tolist(), strict=True) if each
    )
    suspects = (tables[0].ravel()[cases] > SUSPECT) & usable & ~crowded
    return Specks(Impulses(spots), (dark, bright), usual_dots, rates[0], np.stack(tables), are_few(suspects))


def _speck_rates(seen: NDArray) -> NDArray:
    """The chances that a dark pixel looks light and a light one dark, from those unlike all their ring.

    A halftone has such dots too. But specks fall within every pattern alike, so each sets a bound.
    """
    lone = [
        odd / (odd + usual) if odd + usual >= FEWEST_WITNESSES else None
        for usual, odd in (seen[0], seen[ALL_LIGHT, ::-1])
    ]
    rates = [next((rate for rate in (own, *lone) if rate is not None), 0.0) for own in lone]
    bounds = (np.sqrt(seen[:, ::-1] + 1) + BY_CHANCE) ** 2 / (seen.sum(1, keepdims=True) + 1)
    return np.minimum(rates, bounds.min(0, initial=MOST_SPECKS))


def _dots_keep_apart(seen: NDArray) -> bool | None:
    """Those of a dither do, while a speck is as likely beside another. None if there are too few to tell."""
    pairs, by_chance = 0, 0.0
    for on_dark in (seen, seen[::-1, ::-1]):
        beside_one = on_dark[ONE_SIDE_LIGHT].sum(0)
        pairs += beside_one[1]
        by_chance += beside_one.sum() * on_dark[0, 1] / max(on_dark[0].sum(), 1)
    return None if max(pairs, by_chance) < FEWEST_PAIRS else bool(pairs < 0.6 * by_chance)


def _speck_logits(seen: NDArray, lightened: float, darkened: float) -> tuple[NDArray[np.float32], NDArray]:
    """For each of the cases `seen`; and how many dark and light specks are there."""
    channel = np.array([[1 - lightened, lightened], [darkened, 1 - darkened]])  # [meant, seen]
    # Rare patterns lean to what most of their ring is.
    light_share = np.bitwise_count(np.arange(len(seen))) / len(RING)
    counts = np.maximum(seen @ np.linalg.inv(channel), 0)
    meant = counts + 0.5 * np.stack([1 - light_share, light_share], 1) + 0.01
    flipped, kept = meant[:, ::-1] * (darkened, lightened), meant * channel.diagonal()
    with np.errstate(divide="ignore"):  # where there is no such speck
        return np.log(flipped / kept, dtype=np.float32), counts.sum(0)[::-1] * (darkened, lightened)


def _dots(light: Flags, patterns: NDArray[np.uint8]) -> Flags:
    """The pixels that are unlike all their ring."""
    return patterns == ~light * np.uint8(ALL_LIGHT)


def _crowded(dots: Flags, usual_share: float) -> Flags:
    """Where far more dots lie around than chance would gather. The nearest would bias the patterns there."""
    from scipy import ndimage

    area, core = (
        side**2 * ndimage.uniform_filter(dots.view(np.uint8), side, np.float32, "constant", axes=(-2, -1))
        for side in (AREA_SIDE, CORE_SIDE)
    )
    usual = usual_share * (AREA_SIDE**2 - CORE_SIDE**2)
    return area - core > usual + 5 * usual**0.5 + 3.5


def _patterns(flags: Flags) -> NDArray[np.uint8]:
    """A bit for each neighbour."""
    rows, columns = flags.shape[-2:]
    padded = np.pad(flags, [(0, 0)] * (flags.ndim - 2) + [(REACH, REACH)] * 2, "reflect").view(np.uint8)
    patterns = np.zeros(flags.shape, np.uint8)
    for bit, (down, right) in enumerate(RING):
        patterns |= padded[..., REACH + down :, REACH + right :][..., :rows, :columns] << bit
    return patterns
