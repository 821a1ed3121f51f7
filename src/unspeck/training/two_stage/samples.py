"""Crops under salt and pepper, as each of the paper's networks sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.methods.two_stage import GreyScale, black_out
from unspeck.noise.simulate import Noise, add_impulses
from unspeck.training.batches import BatchSource
from unspeck.training.pictures import Pictures

DENSITIES = (0.05, 0.5)
PEPPER, SALT = (0, 40), (215, 255)
NEARLY_CLEAN = 0.08  # the chance of a density below the range, so that clean pictures are left alone
JITTERED = 0.1


class Example(NamedTuple):
    """One crop, or a batch of them, with 0 for black and 1 for white."""

    clean: NDArray
    noisy: NDArray
    noise_map: NDArray
    dotted: NDArray


@dataclass(frozen=True)
class SaltAndPepper:
    """The noise to train on. What is left out is drawn anew for each crop."""

    density: float | None = None
    values: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.density is not None and not 0 < self.density < 1:
            raise UnspeckError(f"density must be a share between 0 and 1, not {self.density}.")
        if self.values and not (len(self.values) == 2 and all(each in range(256) for each in self.values)):
            raise UnspeckError("values must be two whole numbers from 0 to 255, such as 16,239.")

    def spoil(self, picture: NDArray, rng: Generator) -> Example:
        """`picture` is in 0-255."""
        clean = np.rint(picture).clip(0, 255)
        density = self.density or (
            DENSITIES[0] * rng.random() ** 3 if rng.random() < NEARLY_CLEAN else rng.uniform(*DENSITIES)
        )
        values = self.values or tuple(int(rng.integers(low, high + 1)) for low, high in (PEPPER, SALT))
        jitter = 0 if self.values or rng.random() > JITTERED else int(rng.integers(1, 9))
        noisy, hit = add_impulses(
            clean, Noise(density=density, values=values, jitter=jitter), rng, (0, 255), True
        )
        noisy = noisy.clip(0, 255)
        scale = GreyScale(0, 255) if self.values else _some_frame_scale(noisy, values, rng)
        clean, noisy = (scale.onto(each.astype(np.float32)) for each in (clean, noisy))
        return Example(clean, noisy, hit.astype(np.float32), black_out(noisy, hit))


@dataclass(frozen=True)
class Examples(BatchSource):
    """An epoch is one crop from each of `sources`, in an order of its own."""

    sources: Sequence[Pictures]
    noise: SaltAndPepper
    graphics: float
    crop: int
    size: int
    seed: int

    def draw(self, number: int, rng: Generator) -> Example:
        epoch, place = divmod(number, len(self.sources))
        order = np.random.default_rng([self.seed, epoch, 1]).permutation(len(self.sources))
        source = self.sources[int(order[place])]
        return self.noise.spoil(source.crop(rng, 1, self.crop, self.graphics, 0).pixels, rng)


def _some_frame_scale(noisy: NDArray, values: Sequence[float], rng: Generator) -> GreyScale:
    """The stretch that the method might give the crop's frame, whose picture may reach past the impulses."""
    pepper, salt = values
    beyond = rng.uniform(-1, 1, 2).clip(0)
    black, white = pepper * (1 - beyond[0]), salt + (255 - salt) * beyond[1]
    return GreyScale(float(min(black, noisy.min())), float(max(white, noisy.max())))
