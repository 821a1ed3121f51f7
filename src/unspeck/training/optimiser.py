"""Muon (Jordan et al. 2024) for the hidden kernels and Adam for the rest, or plain Adam or SGD."""

from collections import defaultdict
from collections.abc import Sequence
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
    """Steps along the orthogonalised momentum, for all kernels of one size at once.

    PyTorch's own takes no kernels and always works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, kernels: Sequence[Tensor], lr: Tensor) -> None:
        groups = defaultdict(list)
        for kernel in kernels:
            groups[len(kernel), kernel.numel()].append(kernel)
        super().__init__([{"params": group} for group in groups.values()], {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Channels last is how kernels lie in memory.
            kernels = [kernel.movedim(1, -1) for kernel in group["params"]]
            gradients = torch.stack([kernel.grad.movedim(1, -1).flatten(1) for kernel in group["params"]])
            gradients.nan_to_num_(0, 0, 0)
            momentum = self.state[group["params"][0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - MOMENTUM)
            moves = _orthogonalised(gradients.lerp_(momentum, MOMENTUM)).mul_(group["lr"])
            kept = 1 - WEIGHT_DECAY * group["lr"]
            for kernel, move in zip(kernels, moves, strict=True):
                kernel.mul_(kept).sub_(move.view_as(kernel))


class Optimisers:
    """The optimisers of one network, each with its part of the weights and its share of the rate."""

    def __init__(self, network: nn.Module, name: OptimiserName = "muon") -> None:
        weights = dict(network.named_parameters())
        device = next(network.parameters()).device
        hidden = [key for key in weights if name == "muon" and _is_hidden(key, weights[key])]
        self._rest = [weight for key, weight in weights.items() if key not in hidden]
        # The rates are tensors, so that a recorded step reads them anew.
        self._rate, self._rate_of_rest = (torch.zeros((), device=device) for _ in range(2))
        self._share_of_rest = ADAM_RATE_SHARE if hidden else 1.0
        self._optimisers: list[torch.optim.Optimizer] = [
            _optimiser_of_rest(name, self._rest, self._rate_of_rest, on_gpu=device.type == "cuda")
        ]
        if hidden:
            self._optimisers.append(Muon([weights[key] for key in hidden], self._rate))

    def set_rate(self, rate: float) -> None:
        self._rate.fill_(rate)
        self._rate_of_rest.fill_(rate * self._share_of_rest)

    def step(self) -> None:
        """Gradients that are not finite count as zero."""
        for weight in self._rest:
            weight.grad.nan_to_num_(0, 0, 0)  # type: ignore[union-attr]
        for optimiser in self._optimisers:
            optimiser.step()


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _is_hidden(name: str, weight: Tensor) -> bool:
    return not ("head" in name or "tail" in name or weight.ndim < 2 or len(weight) < 8)


def _optimiser_of_rest(
    name: OptimiserName, weights: Sequence[Tensor], rate: Tensor, on_gpu: bool
) -> torch.optim.Optimizer:
    if name == "sgd":  # equations 2 and 3 of the two-stage paper
        return torch.optim.SGD(weights, rate, SGD_MOMENTUM, fused=on_gpu)
    betas = (0.9, 0.999 if name == "adam" else 0.99)  # its equation 4
    return torch.optim.Adam(weights, rate, betas, capturable=on_gpu)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    if has_fast_bfloat16(matrices.device):
        matrices = matrices.bfloat16()
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices.float()
