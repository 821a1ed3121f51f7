"""Specks on a black-and-white frame, judged by the frame's own patterns.

This is the discrete universal denoiser of Weissman, Ordentlich, Seroussi, Verdú and Weinberger (2005). A
pattern that specks alone would make about as often as it is seen is a speck; a full stop is far commoner.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Survey
from unspeck.noise.profile import Impulses, Spot

REACH = 1
RING = tuple(offset for offset in product((-1, 0, 1), repeat=2) if any(offset))
FEWEST_WITNESSES = 200


@dataclass(frozen=True, eq=False)
class Specks:
    impulses: Impulses
    tones: tuple[float, float]
    meant: Flags  # whether a pixel is really light, by [its ring's pattern, whether it looks light]

    def is_light(self, planes: NDArray[np.float32]) -> Flags:
        return planes > np.mean(self.tones)

    def restored(self, light: Flags) -> Flags:
        return self.meant[_patterns(light), light.view(np.uint8)]


def measure_specks(survey: Survey) -> Specks:
    dark, bright = survey.histogram[0].tolist()
    light = survey.values == bright
    inner = np.s_[..., REACH:-REACH, REACH:-REACH]
    cases = (2 * _patterns(light).astype(np.intp) + light)[inner][_patterns(survey.unknown)[inner] == 0]
    seen = np.bincount(cases, minlength=2 << len(RING)).reshape(-1, 2).astype(float)

    # A pixel that differs from all its ring is a speck, so those give the rate of each kind.
    rates = [
        odd / (odd + usual) if odd + usual >= FEWEST_WITNESSES else None
        for usual, odd in (seen[0], seen[-1, ::-1])
    ]
    lightened, darkened = (min(0.4, next((r for r in (own, *rates) if r is not None), 0.0)) for own in rates)
    channel = np.array([[1 - lightened, lightened], [darkened, 1 - darkened]])  # [meant, seen]
    # Rare patterns lean to what most of their ring is.
    light_share = np.bitwise_count(np.arange(len(seen))) / len(RING)
    meant = (
        np.maximum(seen @ np.linalg.inv(channel), 0)
        + 0.5 * np.stack([1 - light_share, light_share], 1)
        + 0.01
    )
    chances = meant[:, :, None] * channel

    shares = meant.sum(0) / meant.sum()
    kinds = ((dark, darkened * shares[1]), (bright, lightened * shares[0]))
    spots = tuple(Spot(tone, tone, float(density)) for tone, density in kinds if density)
    return Specks(Impulses(spots), (dark, bright), chances[:, 1] > chances[:, 0])


def _patterns(flags: Flags) -> NDArray[np.uint8]:
    """A bit for each neighbour."""
    rows, columns = flags.shape[-2:]
    padded = np.pad(flags, [(0, 0)] * (flags.ndim - 2) + [(REACH, REACH)] * 2, "reflect").view(np.uint8)
    patterns = np.zeros(flags.shape, np.uint8)
    for bit, (down, right) in enumerate(RING):
        patterns |= padded[..., REACH + down :, REACH + right :][..., :rows, :columns] << bit
    return patterns
