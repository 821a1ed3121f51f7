"""One step of training, and the same recorded as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from unspeck.training.optimiser import Optimisers

STEPS_BEFORE_RECORDING = 3  # in which kernels are chosen and the optimisers make their state


class Stepper:
    def __init__(
        self,
        network: nn.Module,
        loss_of: Callable[[Any], Tensor],
        optimisers: Optimisers,
        largest_norm: float,
    ) -> None:
        self._network, self._loss_of = network, loss_of
        self._optimisers, self._largest_norm = optimisers, largest_norm

    def step(self, batch: Any, rate: float) -> Tensor:
        """Returns the loss."""
        self._optimisers.set_rate(rate)
        return self._learn(batch)

    def _learn(self, batch: Any) -> Tensor:
        self._network.zero_grad()
        loss = self._loss_of(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), self._largest_norm)
        self._optimisers.step()
        return loss.detach()


class RecordedStepper(Stepper):
    """Launches a step's hundreds of small kernels at once, so that the GPU does not wait for Python."""

    _steps = 0

    def step(self, batch: Any, rate: float) -> Tensor:
        self._optimisers.set_rate(rate)
        self._steps += 1
        if self._steps <= STEPS_BEFORE_RECORDING:
            return self._rehearse(batch)
        if self._steps == STEPS_BEFORE_RECORDING + 1:
            self._record(batch)
        for place, field in zip(self._batch, batch, strict=True):
            place.copy_(field)
        self._graph.replay()
        return self._loss

    def _rehearse(self, batch: Any) -> Tensor:
        """On a stream of its own, as recording requires."""
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            loss = self._learn(_contiguous_copy(batch))
        torch.cuda.synchronize()
        return loss

    def _record(self, batch: Any) -> None:
        self._batch, self._graph = _contiguous_copy(batch), torch.cuda.CUDAGraph()
        self._network.zero_grad()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):  # others pin memory meanwhile
            self._loss = self._learn(self._batch)


def _contiguous_copy(batch: Any) -> Any:
    return type(batch)(*(field.clone(memory_format=torch.contiguous_format) for field in batch))
