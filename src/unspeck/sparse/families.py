"""Several bases: each family of patches, such as edges of one direction, has its own principal components.

A family is a Gaussian whose scale is free, so a patch belongs to the same one at any contrast.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from unspeck.sparse.coding import principal_components, unit_rows
from unspeck.sparse.windows import AREA, BLOCK, Floats, energy, times

COUNT = 32
ROUNDS = 20
RANK = 16
LEAST_SHARE = 0.002  # of a patch's energy, allowed in every direction


@dataclass(frozen=True, eq=False)
class Families:
    bases: Floats  # (families, AREA - 1, AREA): orthonormal rows without a mean, strongest first
    spectra: Floats  # (families, AREA - 1): each row's share of a patch's energy

    def misfit(self, patches: Floats) -> Floats:
        """−2 ln p(x | family) = n ln(xᵀΣ⁻¹x) + ln |Σ| + a constant, as (patches, families).

        The patches have no mean. Σ is taken as even past its first RANK directions, to save work.
        """
        leading = [energy(times(patches, each).reshape(len(patches), -1, RANK)) for each in self._leading]
        distances = energy(patches)[:, None] / self._variances[:, -1] - np.hstack(leading)
        return (AREA - 1) * np.log(np.maximum(distances, 0) + 1e-6) + np.log(self._variances).sum(1)

    @cached_property
    def _variances(self) -> Floats:
        variances = self.spectra + LEAST_SHARE
        variances[:, RANK:] = variances[:, RANK:].mean(1, keepdims=True)
        return variances

    @cached_property
    def _leading(self) -> list[Floats]:
        """F for each family, side by side in blocks, such that Σ⁻¹ = I / (the last variance) − FFᵀ."""
        scales = np.sqrt(np.maximum(1 / self._variances[:, -1:] - 1 / self._variances[:, :RANK], 0))
        rows = (self.bases[:, :RANK] * scales[..., None]).reshape(-1, AREA)
        return [rows[first : first + BLOCK].T.copy() for first in range(0, len(rows), BLOCK)]


def learn_families(patches: Floats, rng: Generator, count: int = COUNT) -> Families:
    """Sorts patches without a mean into the families that fit them best, and refits those, in turns."""
    patches = unit_rows(rng.permutation(patches))
    seeds = patches[rng.integers(len(patches), size=count)]
    some = patches[: max(len(patches) // 4, 500 * count)]  # enough to find the families roughly
    families = _fit(some, np.abs(some @ seeds.T).argmax(1), count)
    for rounds_left in range(ROUNDS, 0, -1):
        used = some if rounds_left > 4 else patches
        chunks = np.array_split(used, len(used) // 4096 + 1)
        families = _fit(used, np.concatenate([families.misfit(each).argmin(1) for each in chunks]), count)
    return families


def _fit(patches: Floats, labels: np.ndarray, count: int) -> Families:
    prior = patches.T @ patches * (AREA / len(patches))  # steadies a family with few members
    scatters = np.stack([(members := patches[labels == each]).T @ members + prior for each in range(count)])
    spectra, bases = principal_components(scatters)
    return Families(bases.astype(np.float32), (spectra / spectra.sum(1, keepdims=True)).astype(np.float32))
