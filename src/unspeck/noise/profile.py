"""What is known of a frame's noise, and the form in which the networks are told it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

RAREST = 1e-3
"""The lowest rate of impulses that the detector tells apart from none."""

_UNTOLD = 3.0  # no real rate comes near it
_NO_LIMIT = 1e30


@dataclass(frozen=True)
class Grain:
    """One channel's grain: its variance is `variance + max(gain * (level - origin), 0)`.

    A negative gain is grain that grows towards the dark, as in a negative or after a tone curve.
    """

    variance: float = 0.0
    gain: float = 0.0
    origin: float = 0.0
    correlation: float = 0.0  # between neighbouring pixels
    low: float = -np.inf  # where the grain is clipped
    high: float = np.inf

    def sigma_at(self, level: float) -> float:
        return float(np.sqrt(self.variance + max(self.gain * (level - self.origin), 0)))

    def scaled(self, factor: float) -> Grain:
        """The same grain with its sigma multiplied."""
        variance, gain = self.variance * factor**2, self.gain * factor**2
        return Grain(variance, gain, self.origin, self.correlation, self.low, self.high)

    def inverted(self) -> Grain:
        """That of the picture multiplied by -1."""
        return Grain(self.variance, -self.gain, -self.origin, self.correlation, -self.high, -self.low)

    def without_fall(self, level: float) -> Grain:
        """For what knows only grain that grows with the level: any other is taken as it is at `level`."""
        return replace(self, variance=self.sigma_at(level) ** 2, gain=0.0) if self.gain < 0 else self

    def vector(self) -> NDArray[np.float32]:
        limits = np.clip([self.low, self.high], -_NO_LIMIT, _NO_LIMIT)
        return np.array([self.variance, self.gain, self.origin, self.correlation, *limits], np.float32)


@dataclass(frozen=True)
class Spot:
    """A narrow range of values that impulses take, and the share of samples that they replace."""

    low: float
    high: float
    density: float

    def holds(self, values: NDArray) -> NDArray[np.bool_]:
        return (values >= self.low) & (values <= self.high)


@dataclass(frozen=True)
class Impulses:
    """Impulses at favoured values, and the shares of those at any other value."""

    spots: tuple[Spot, ...] = ()
    bright: float = 0.0
    dark: float = 0.0
    counted: bool = True  # False leaves the detector to judge those shares from each neighbourhood

    @property
    def density(self) -> float:
        return sum(spot.density for spot in self.spots) + self.bright + self.dark

    def spot_map(self, pixels: NDArray, span: float = 1.0) -> NDArray[np.float32]:
        """For each sample, the probability density of an impulse at its value, with `span` as the unit."""
        intensity = np.zeros(pixels.shape, np.float32)
        for spot in self.spots:
            width = max((spot.high - spot.low) / span, 1 / 256)
            intensity += spot.holds(pixels) * np.float32(spot.density / width)
        return intensity

    def rates(self) -> NDArray[np.float32]:
        rates = (self.bright, self.dark) if self.counted else (_UNTOLD, _UNTOLD)
        return np.maximum(rates, RAREST).astype(np.float32)
