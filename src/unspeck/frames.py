"""A frame, and the two ways in which methods see it: a sample of the whole, and one tile at a time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unspeck.lines import DeadLines
from unspeck.units import Units

Flags = NDArray[np.bool_]
Planes = NDArray[np.float32]
Window = tuple[slice, slice]

PATCH = 32
PATCHES = 144
LEAST_BIAS = 8  # in steps
FEWEST_SHADES = 8  # steps in a range that unevenly spaced levels must cover, to be shades


@dataclass(frozen=True)
class Tile:
    """Part of a frame in normalised units, as (channels, rows, columns)."""

    values: NDArray[np.float32]  # zero where unknown
    unknown: Flags | None  # NaN, infinite, masked or marked bad; None if there is none
    corner: tuple[int, int] = (0, 0)  # in the frame


@dataclass(frozen=True)
class Survey:
    """Patches spread evenly over a frame, in normalised units, as (patches, channels, PATCH, PATCH)."""

    values: NDArray[np.float32]  # zero where unknown
    unknown: Flags
    centres: NDArray  # (patches, 2), in the frame
    units: Units
    pixel_count: int  # of the whole frame
    dead_lines: DeadLines  # their samples are among the unknown

    def thinned(self, group: int) -> Survey:
        """One patch from each `group`, unless the frame is small."""
        if len(self.values) < 0.75 * PATCHES:
            return self
        return self.part(one_in(group, len(self.values)))

    def part(self, chosen: Flags) -> Survey:
        return replace(
            self, values=self.values[chosen], unknown=self.unknown[chosen], centres=self.centres[chosen]
        )

    def without_equal_channels(self) -> Survey:
        """One channel, if this is a grey picture that is stored as colour."""
        values, unknown = self.values[:, :1], self.unknown[:, :1]
        if self.values.shape[1] == 1 or (self.values != values).any() or (self.unknown != unknown).any():
            return self
        return replace(self, values=values.copy(), unknown=unknown.copy())

    @cached_property
    def histogram(self) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        """The distinct known values in order, and how often each occurs."""
        return np.unique(self.values[~self.unknown], return_counts=True)

    @cached_property
    def step(self) -> float:
        """The gap between neighbouring values: one count in integer data, and tiny in continuous data."""
        gaps = np.diff(self.histogram[0])
        return float(np.quantile(gaps, 0.2, method="lower")) if gaps.size else 1.0

    @cached_property
    def graded(self) -> bool:
        """Whether neighbouring values are shades of each other, unlike a drawing's tones and its dots."""
        if len(levels := self.histogram[0]) > FEWEST_SHADES + 1:
            return True
        gaps = np.diff(levels) / self.step
        even_gaps = np.count_nonzero(np.abs(gaps - 1) < 0.05)
        if len(gaps) < 3:
            return len(gaps) == 2 and self.holds_counts
        return bool(self.holds_counts or even_gaps >= 3 or gaps.sum() > FEWEST_SHADES)

    @property
    def holds_counts(self) -> bool:
        """Whether a step is one count, or a scaled one: those sit on a bias, while tones start near black."""
        bias = self.histogram[0][0] + self.units.origin / self.units.span
        return bool(np.isclose(self.step * self.units.span, 1) or bias > LEAST_BIAS * self.step)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The values at which the frame seems clipped, or infinities."""
        levels, counts = self.histogram
        piled_up = counts >= max(3, 1e-4 * counts.sum())
        return (
            float(levels[0]) if piled_up[:1].any() else -np.inf,
            float(levels[-1]) if piled_up[-1:].any() else np.inf,
        )


@dataclass(frozen=True)
class Frame:
    """One or three channels that are treated together. Each array is (channels, rows, columns)."""

    pixels: NDArray
    bad: Flags | None = None  # to be filled
    absent: Flags | None = None  # no data: never used and never changed
    protected: Flags | None = None

    def survey(self) -> Survey:
        windows = patch_windows(*self.pixels.shape[1:])
        pixels = np.stack([self.pixels[:, *window] for window in windows])
        unknown = _not_finite(pixels)
        for flags in self._flags_of_unknown:
            unknown |= np.stack([flags[:, *window] for window in windows])
        if dead_lines := DeadLines.of(self.pixels):
            for patch, (rows, columns) in zip(unknown, windows, strict=True):
                patch |= dead_lines.marks((rows.start, columns.start), patch.shape)
        units = Units.of(pixels[~unknown])
        values = np.where(unknown, np.float32(0), units.normalise(pixels))
        padding = [(0, 0), (0, 0), *((0, PATCH - size) for size in pixels.shape[2:])]
        pixel_count = self.pixels.shape[1] * self.pixels.shape[2]
        values, unknown = np.pad(values, padding, "reflect"), np.pad(unknown, padding, "reflect")
        centres = np.array([(rows.start, columns.start) for rows, columns in windows]) + (PATCH - 1) / 2
        return Survey(values, unknown, centres, units, pixel_count, dead_lines)

    def tile(self, window: Window, units: Units) -> Tile:
        pixels = np.asarray(self.pixels[:, *window])
        values, unknown = units.normalise(pixels), _not_finite(pixels)
        for flags in self._flags_of_unknown:
            unknown |= flags[:, *window]
        corner = window[0].start, window[1].start
        if not unknown.any():
            return Tile(values, None, corner)
        values[unknown] = 0
        return Tile(values, unknown, corner)

    @property
    def _flags_of_unknown(self) -> list[Flags]:
        return [flags for flags in (self.bad, self.absent) if flags is not None]


def one_in(group: int, count: int) -> Flags:
    """Chosen with no period for a scene to match."""
    numbers, places = np.divmod(np.arange(count), group)
    return places == np.bitwise_count(numbers) % group


def centres_and_rings(patches: NDArray) -> tuple[NDArray, NDArray]:
    """The inner samples, and their eight neighbours along a new first axis."""
    shifted = [patches[..., top:, left:][..., : PATCH - 2, : PATCH - 2] for top, left in np.ndindex(3, 3)]
    return shifted.pop(4), np.stack(shifted)


def _not_finite(pixels: NDArray) -> Flags:
    return ~np.isfinite(pixels) if pixels.dtype.kind == "f" else np.zeros(pixels.shape, bool)


def patch_windows(rows: int, columns: int) -> list[Window]:
    """An even grid of about PATCHES patches, or fewer where those cover the frame."""
    most_down, most_across = -(-rows // PATCH), -(-columns // PATCH)
    down = int(np.clip(round((PATCHES * rows / columns) ** 0.5), 1, min(most_down, PATCHES)))
    across = min(PATCHES // down, most_across)
    down = min(PATCHES // across, most_down)
    tops = np.linspace(0, max(rows - PATCH, 0), down).astype(int).tolist()
    lefts = np.linspace(0, max(columns - PATCH, 0), across).astype(int).tolist()
    return [(slice(top, top + PATCH), slice(left, left + PATCH)) for top in tops for left in lefts]
