"""The paper's learning: whiten the patches, start from FastICA, and descend the cost."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

from unspeck.sparse.cost import Cost

ICA_ROUNDS = 100
SHORTEST_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Code:
    """Of whitened patches x: their codes are s = filters · x, and x ≈ s · atoms."""

    filters: NDArray
    atoms: NDArray  # rows of unit length


def principal_components(covariances: NDArray) -> tuple[NDArray, NDArray]:
    """Variances, strongest first, and their directions as rows. The direction of the mean is left out."""
    meanless = helmert(covariances.shape[-1])
    variances, directions = np.linalg.eigh(meanless @ covariances @ meanless.T)
    return np.maximum(variances[..., ::-1], 0), directions.mT[..., ::-1, :] @ meanless


def whitening(patches: NDArray) -> NDArray:
    """The rows that take patches without a mean to uncorrelated components of variance one."""
    variances, directions = principal_components(patches.T.astype(np.float64) @ patches / len(patches))
    floor = 1e-6 * variances[0]  # smooth or enlarged pictures leave some directions all but empty
    return (directions / np.sqrt(np.maximum(variances, floor))[:, None]).astype(patches.dtype)


def fastica_start(white: NDArray, seed: int) -> Code:
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    # On photographs a few components wander for ever; the descent goes on from wherever they are.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ica = FastICA(whiten=False, max_iter=ICA_ROUNDS, random_state=seed % 2**32).fit(white)
    return Code(ica.components_, ica.components_)


def descend(white: NDArray, code: Code, cost: Cost) -> Iterator[tuple[Code, float]]:
    """Alternates steps on S and on A, and yields each result with its cost until none is lower.

    S is kept a linear function of the data. Left free, it raises its kurtosis by inflating one sample of each
    component, which says nothing about the basis.
    """
    codes = white @ code.filters.T
    value, step = cost.value(white, code.atoms, codes), 1.0
    yield code, value
    while True:
        slope = cost.code_gradient(white, code.atoms, codes).T @ white
        while step >= SHORTEST_STEP:
            filters = code.filters - step * slope
            codes = white @ filters.T
            atoms = unit_rows(code.atoms - step * cost.atom_gradient(white, code.atoms, codes))
            if (tried := cost.value(white, atoms, codes)) < value:
                break
            step /= 2
        else:
            return
        code, value, step = Code(filters, atoms), tried, min(step * 1.2, 1.0)
        yield code, value


def orthogonalised(filters: NDArray) -> NDArray:
    """W ← (WWᵀ)^−½ W, the nearest orthonormal rows. White noise stays white under them."""
    left, _, right = np.linalg.svd(filters.astype(np.float64), full_matrices=False)
    return (left @ right).astype(np.float32)


def unit_rows(rows: NDArray) -> NDArray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
