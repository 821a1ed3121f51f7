"""The one noise simulator behind training, tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from unspeck.arrays import Layout
from unspeck.errors import UnspeckError
from unspeck.units import cast

Planes = NDArray[np.floating]
"""Samples as (channels, rows, columns)."""


@dataclass(frozen=True)
class Noise:
    """What to add to a frame. Levels are in the frame's own units, and shares are of its samples."""

    sigma: float = 0.0
    gain: float = 0.0  # units per photon; 0 means no shot noise
    correlation: float = 0.0  # of the Gaussian noise, between neighbouring pixels
    channel_correlation: float = 0.0
    density: float = 0.0
    values: tuple[float, ...] | None = None  # None means anywhere in the frame's range
    jitter: float = 0.0
    whole_pixels: bool = False
    hot: float = 0.0
    dead: float = 0.0
    tracks: int = 0
    height: float | None = None  # median of what a hot pixel or track adds; None means half the range
    spread: float = 1.2  # of the logarithm of hot pixels' heights
    clustering: float = 0.2  # the chance that a defect spreads to a neighbour

    def __post_init__(self) -> None:
        for name in ("sigma", "gain", "jitter", "tracks"):
            if not 0 <= getattr(self, name) < np.inf:
                raise UnspeckError(f"{name} must be zero or more, not {getattr(self, name)}.")
        for name in ("density", "hot", "dead"):
            if not 0 <= getattr(self, name) <= 1:
                raise UnspeckError(f"{name} must be a share from 0 to 1, not {getattr(self, name)}.")
        if not 0 <= self.correlation <= 0.95:
            raise UnspeckError(f"correlation must be from 0 to 0.95, not {self.correlation}.")
        if self.values is not None and not (self.values and np.isfinite(self.values).all()):
            raise UnspeckError("values must hold at least one number, all of them finite.")


def corrupt(image: NDArray, layout: Layout, noise: Noise, seed: int | None, dtype: np.dtype) -> NDArray:
    """A noisy copy of a whole image. NaN and infinity stay."""
    if seed is not None and seed < 0:
        raise UnspeckError(f"seed must be zero or more, not {seed}.")
    rng = np.random.default_rng(seed)
    noisy = image.astype(np.result_type(image.dtype, np.float32))
    finite = noisy[np.isfinite(noisy)]
    span = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    span = {np.dtype(np.uint8): (0.0, 255.0), np.dtype(bool): (0.0, 1.0)}.get(image.dtype, span)
    for frame in layout.frames(noisy):
        spoilt, _ = add_impulses(add_grain(frame, noise, rng), noise, rng, span, image.dtype.kind != "f")
        np.copyto(frame, spoilt, where=np.isfinite(frame))
    return cast(noisy, dtype)


def add_grain(clean: Planes, noise: Noise, rng: np.random.Generator) -> Planes:
    """Shot noise, then Gaussian noise, not clipped."""
    noisy = clean.copy()
    if noise.gain:
        light = np.maximum(np.nan_to_num(clean, posinf=0), 0)
        noisy += noise.gain * rng.poisson(light / noise.gain) - light
    if noise.sigma:
        noisy += noise.sigma * _unit_grain(clean.shape, noise, rng)
    return noisy


def add_impulses(
    frame: Planes, noise: Noise, rng: np.random.Generator, span: tuple[float, float], whole_numbers: bool
) -> tuple[Planes, NDArray[np.bool_]]:
    """The frame with impulses and sensor defects, and where they are. `span` is the frame's range."""
    noisy, hit = frame.copy(), np.zeros(frame.shape, bool)
    shape = (1, *frame.shape[1:]) if noise.whole_pixels else frame.shape

    def uniform(low: float, high: float) -> NDArray:
        if whole_numbers:
            return np.floor(rng.uniform(np.ceil(low), np.floor(high) + 1, shape))
        return rng.uniform(low, high, shape)

    if noise.hot or noise.tracks:
        heights = _hot_pixels(shape, noise.hot, noise, rng)
        for _ in range(noise.tracks):
            _draw_track(heights[rng.integers(len(heights))], rng)
        noisy += heights * (noise.height or (span[1] - span[0]) / 2)
        hit |= heights > 0
    if noise.dead:
        dead = _hot_pixels(shape, noise.dead, noise, rng) > 0
        np.copyto(noisy, span[0], where=dead)
        hit |= dead
    if noise.density:
        replaced = rng.random(shape) < noise.density
        if noise.values is None:
            impulses = uniform(*span)
        else:
            impulses = rng.choice(noise.values, shape) + uniform(-noise.jitter, noise.jitter)
        np.copyto(noisy, impulses, where=replaced)
        hit |= replaced
    return noisy, hit


def _unit_grain(shape: tuple[int, ...], noise: Noise, rng: np.random.Generator) -> Planes:
    grain = rng.standard_normal(shape, np.float32)
    if noise.channel_correlation:
        shared = rng.standard_normal(shape[1:], np.float32)
        grain = (1 - noise.channel_correlation) ** 0.5 * grain + noise.channel_correlation**0.5 * shared
    if noise.correlation:
        kernel = _kernel_with_correlation(noise.correlation)
        for axis in (1, 2):
            grain = ndimage.convolve1d(grain, kernel, axis, mode="wrap")
    return grain


def _kernel_with_correlation(correlation: float) -> NDArray[np.float64]:
    """The sampled Gaussian of unit energy that gives white noise this correlation between neighbours."""
    widths = np.geomspace(0.2, 2.4, 48)[:, None]
    kernels = np.exp(-0.5 * (np.arange(-7, 8) / widths) ** 2)
    reached = (kernels[:, 1:] * kernels[:, :-1]).sum(1) / (kernels**2).sum(1)
    kernel = np.exp(-0.5 * (np.arange(-7, 8) / np.interp(correlation, reached, widths[:, 0])) ** 2)
    return kernel / np.linalg.norm(kernel)


def _hot_pixels(shape: tuple[int, ...], share: float, noise: Noise, rng: np.random.Generator) -> Planes:
    """Heavy-tailed heights with a median of 1, some in pairs and blocks."""
    heights = np.zeros(shape, np.float32)
    count = rng.binomial(heights.size, share / (1 + noise.clustering) ** 2)
    channel, row, column = (rng.integers(size, size=count) for size in shape)
    height = rng.lognormal(0, noise.spread, count)
    tall, wide = rng.random((2, count)) < noise.clustering
    for down, right, covered in ((1, 1, tall & wide), (1, 0, tall), (0, 1, wide), (0, 0, slice(None))):
        at = channel[covered], (row[covered] + down) % shape[1], (column[covered] + right) % shape[2]
        heights[at] = (height * rng.uniform(0.4, 1.4, count))[covered]
    return heights


def _draw_track(heights: Planes, rng: np.random.Generator) -> None:
    """A cosmic ray: a thin, slightly bent line whose charge is uneven and diffuses a little."""
    steps = int(4 * np.exp(rng.uniform(np.log(1.5), np.log(45))))
    heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.08 * rng.random() ** 2, steps))
    path = np.cumsum([np.sin(heading), np.cos(heading)], axis=1) / 4 + rng.uniform(0, heights.shape)[:, None]
    charge = rng.lognormal(0, 0.8) * rng.lognormal(0, 0.7 * rng.random() ** 1.5, steps) / 2
    # It diffuses more from deep in the silicon, so a track widens towards one end.
    diffusion = np.linspace(rng.uniform(0.05, 0.55), rng.uniform(0.05, 0.55), steps)[:, None]
    reached = np.floor(path).astype(int)[..., None] + np.arange(-2, 3)
    from_path = reached - path[..., None]
    down, across = special.ndtr((from_path + 1) / diffusion) - special.ndtr(from_path / diffusion)
    shares = down[:, :, None] * across[:, None]
    row, column = np.broadcast_arrays(reached[0][:, :, None], reached[1][:, None])
    hit = (
        (shares > 0.004) & (row >= 0) & (row < heights.shape[0]) & (column >= 0) & (column < heights.shape[1])
    )
    np.add.at(heights, (row[hit], column[hit]), (charge[:, None, None] * shares)[hit])
