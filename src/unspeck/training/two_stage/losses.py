"""The paper's losses. Each gives one for each crop; their mean over a batch is the paper's L."""

import math
from dataclasses import dataclass

from torch import Tensor

from unspeck.errors import UnspeckError


@dataclass(frozen=True)
class Penalty:
    """Clean pixels weigh `alpha`, and noise pixels `alpha + beta`."""

    alpha: float = 1.1
    beta: float = -0.1

    def __post_init__(self) -> None:
        if not (0 < self.alpha < math.inf and 0 < self.alpha + self.beta < math.inf):
            raise UnspeckError(
                "alpha and alpha + beta weigh clean and noisy pixels, so both must be above 0, "
                f"not {self.alpha:g} and {self.alpha + self.beta:g}."
            )


def frobenius_loss(output: Tensor, wanted: Tensor) -> Tensor:
    """Equation 5."""
    return ((output - wanted) ** 2).sum((1, 2, 3)) / 2


def asymmetric_loss(output: Tensor, noise_map: Tensor, penalty: Penalty) -> Tensor:
    """Equation 6."""
    return pixel_loss(output, noise_map, penalty).sum((1, 2, 3)) / 2


def pixel_loss(output: Tensor, noise_map: Tensor, penalty: Penalty) -> Tensor:
    """Equation 7."""
    return (output - noise_map) ** 2 * (penalty.alpha + penalty.beta * noise_map)
