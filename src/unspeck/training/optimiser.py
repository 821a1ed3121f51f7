"""Muon (Jordan et al. 2024) for the hidden kernels and Adam for the rest, or plain Adam or SGD."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

MOMENTUM = 0.92
WEIGHT_DECAY = 0.03
ADAM_RATE_SHARE = 0.2
SGD_MOMENTUM = 0.9

OptimiserName = Literal["muon", "adam", "sgd"]


@dataclass(frozen=True)
class StepCuts:
    """A schedule that cuts the rate tenfold at even intervals, with no warm-up, clipping or averaging."""

    interval: float  # in steps

    def share(self, steps_done: int) -> float:
        return 0.1 ** (steps_done // self.interval)


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum.

    PyTorch's own takes no kernels and works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, kernels: Iterable[Tensor], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                direction = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
                kernel.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(direction.view_as(kernel), alpha=group["lr"])


class Optimisers:
    """The optimisers of one network, each with its part of the weights and its share of the rate."""

    def __init__(self, network: nn.Module, name: OptimiserName = "muon") -> None:
        self._rate_shares: dict[torch.optim.Optimizer, float]
        if name == "muon":
            self._rate_shares = _muon_and_adam(network)
        elif name == "adam":  # equation 4 of the two-stage paper
            self._rate_shares = {torch.optim.Adam(network.parameters()): 1.0}
        else:  # its equations 2 and 3
            self._rate_shares = {torch.optim.SGD(network.parameters(), momentum=SGD_MOMENTUM): 1.0}

    def step(self, rate: float) -> None:
        for optimiser, share in self._rate_shares.items():
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()


def _muon_and_adam(network: nn.Module) -> dict[torch.optim.Optimizer, float]:
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    for name, weight in network.named_parameters():
        is_end = "head" in name or "tail" in name or weight.ndim < 2 or len(weight) < 8
        (rest if is_end else hidden).append(weight)
    return {Muon(hidden, 0): 1.0, torch.optim.Adam(rest, betas=(0.9, 0.99)): ADAM_RATE_SHARE}


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
