"""A plane's values before and after, counted for a chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unspeck.report.plane import Plane

_BINS = 256
_MARGIN = 0.15


@dataclass(frozen=True, eq=False)
class Histogram:
    """Values beyond the first and last edge are counted in the end bins."""

    edges: np.ndarray
    before: np.ndarray
    after: np.ndarray
    whole_numbers: bool

    def position(self, value: float) -> float:
        """From 0 at the first edge to 1 at the last."""
        return float((value - self.edges[0]) / (self.edges[-1] - self.edges[0]))

    def heights(self, counts: np.ndarray) -> np.ndarray:
        """From 0 to 1, on a logarithmic scale, so that rare impulses show."""
        return np.log1p(counts) / np.log1p(max(self.before.max(), self.after.max(), 1))

    @property
    def ends(self) -> tuple[float, float]:
        inset = 0.5 * self.whole_numbers
        return float(self.edges[0] + inset), float(self.edges[-1] - inset)


def histogram_of(plane: Plane, impulse_values: Sequence[float]) -> Histogram:
    low, high = plane.stretch
    margin = 0 if plane.is_shown_as_stored else _MARGIN * (high - low)
    low, high = min([low - margin, *impulse_values]), max([high + margin, *impulse_values])
    whole_numbers = plane.before.dtype.kind != "f"
    if whole_numbers:  # each bin holds as many integers, or the chart would be combed
        low = max(math.floor(low), 0) if plane.before.dtype.kind == "u" else math.floor(low)
        width = math.ceil((high - low + 1) / _BINS)
        edges = low - 0.5 + width * np.arange(math.ceil((high - low + 1) / width) + 1.0)
    else:
        edges = np.linspace(low, high, _BINS + 1)
    counts = np.zeros((2, len(edges) - 1), np.int64)
    for band in plane.bands():
        known = band.known
        for total, values in zip(counts, (band.before, band.after), strict=True):
            within = values[known].astype(float).clip(edges[0], edges[-1])
            total += np.histogram(within, edges)[0]
    return Histogram(edges, counts[0], counts[1], whole_numbers)
