"""Shang's cost for a sparse code, and its gradients. Each row of `data` and `codes` is one patch.

The paper's equations were not at hand: this is a reconstruction from its prose. The kurtosis is normalised by
the variance, because without that the cost has no lower bound.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def reconstruction_error(data: NDArray, atoms: NDArray, codes: NDArray) -> float:
    """½⟨‖x − As‖²⟩, where the rows of `atoms` are the columns of A."""
    residual = codes @ atoms - data
    return float(_mean_product(residual, residual).sum() / 2)


def kurtosis(codes: NDArray) -> NDArray:
    """kurt(sᵢ) = ⟨sᵢ⁴⟩ / ⟨sᵢ²⟩² − 3."""
    squares = codes * codes
    return _mean_product(squares, squares) / _mean_product(codes, codes) ** 2 - 3


def variance_penalty(codes: NDArray) -> float:
    """Σ ln²(⟨sᵢ²⟩ / σₜ²), with σₜ = 1 as the data are white."""
    return float(np.sum(np.log(_mean_product(codes, codes)) ** 2))


@dataclass(frozen=True)
class Cost:
    """J = reconstruction error − λ₁ Σ|kurt(sᵢ)| + λ₂ · variance penalty."""

    sparseness: float = 1e-3  # λ₁
    fixed_variance: float = 0.1  # λ₂

    def value(self, data: NDArray, atoms: NDArray, codes: NDArray) -> float:
        return (
            reconstruction_error(data, atoms, codes)
            - self.sparseness * float(np.abs(kurtosis(codes)).sum())
            + self.fixed_variance * variance_penalty(codes)
        )

    def code_gradient(self, data: NDArray, atoms: NDArray, codes: NDArray) -> NDArray:
        """∂J/∂S."""
        variance, excess = _mean_product(codes, codes), kurtosis(codes)
        pull = 4 * self.sparseness * np.sign(excess)
        linear = (pull * (excess + 3) + 4 * self.fixed_variance * np.log(variance)) / variance
        cubic = pull / variance**2
        return ((codes @ atoms - data) @ atoms.T + codes * (linear - cubic * codes * codes)) / len(data)

    def atom_gradient(self, data: NDArray, atoms: NDArray, codes: NDArray) -> NDArray:
        """∂J/∂A."""
        return codes.T @ (codes @ atoms - data) / len(data)


def _mean_product(left: NDArray, right: NDArray) -> NDArray:
    return np.einsum("ni,ni->i", left, right) / len(left)
