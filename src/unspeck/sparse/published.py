"""The paper's denoiser: transform each window, shrink by maximum likelihood, and average the windows."""

from dataclasses import dataclass

import numpy as np

from unspeck.sparse.shrinkage import Densities, maximum_likelihood
from unspeck.sparse.windows import SIDE, Floats, average_windows, times

LEAST_VARIANCE = 0.01  # of a component that the noise all but hides


@dataclass(frozen=True, eq=False)
class PublishedShrinkage:
    """Denoises (channels, rows, columns), in units of sigma."""

    filters: Floats
    densities: Densities
    deviations: Floats  # of the clean components, as (channels, 1, components)

    reach = SIDE - 1

    @classmethod
    def fitted(cls, filters: Floats, densities: Densities, windows: Floats) -> PublishedShrinkage:
        """Takes the densities' shapes as learned, and their widths from noisy (channels, count, AREA)."""
        variances = np.sum(times(windows, filters.T) ** 2, 1, keepdims=True) / max(windows.shape[1], 1)
        return cls(filters, densities, np.sqrt(np.maximum(variances - 1, LEAST_VARIANCE)))

    def __call__(self, planes: Floats) -> Floats:
        return average_windows(planes, self._shrink)

    def _shrink(self, windows: Floats) -> tuple[Floats, Floats]:
        shrunk = maximum_likelihood(times(windows, self.filters.T), self.densities, self.deviations)
        estimates = times(shrunk, self.filters) + windows.mean(-1, keepdims=True)
        return estimates, np.ones(windows.shape[:2], np.float32)
