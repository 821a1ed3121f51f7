"""Seeded batches of noisy crops, drawn ahead by workers when a GPU would otherwise wait."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from unspeck.runtime.threads import available_cores
from unspeck.training.pictures import Pictures


class NoiseMix(Protocol):
    def draw(self, pictures: Pictures, channels: int, size: int, rng: Generator) -> Any:
        """One noisy crop, as a named tuple of arrays."""


class BatchSource(Dataset, ABC):
    """A batch is a named tuple of tensors, with the fields of the samples that `draw` gives."""

    size: int
    seed: int

    @abstractmethod
    def draw(self, number: int, rng: Generator) -> Any:
        """`number` counts the samples from the start of training."""

    def __getitem__(self, index: int) -> Any:
        rng = np.random.default_rng([self.seed, index])
        samples = [self.draw(index * self.size + place, rng) for place in range(self.size)]
        return type(samples[0])(*(torch.from_numpy(np.stack(field)) for field in zip(*samples, strict=True)))

    def stream(self, first: int, device: torch.device) -> Iterator[Any]:
        """In order, and still in the processor's memory."""
        loader = partial(DataLoader, self, None, sampler=range(first, 2**62))
        if device.type != "cuda":
            return iter(loader())
        start = "fork" if sys.platform == "linux" else None  # so that the workers share the pictures
        workers = max(available_cores() - 1, 1)
        return iter(loader(num_workers=workers, pin_memory=True, multiprocessing_context=start))


@dataclass(frozen=True)
class Batches(BatchSource):
    pictures: Pictures
    mix: NoiseMix
    channels: int
    crop: int
    size: int
    seed: int

    def draw(self, number: int, rng: Generator) -> Any:
        return self.mix.draw(self.pictures, self.channels, self.crop, rng)


def on_device(batch: Any, device: torch.device) -> Any:
    return type(batch)(*(field.to(device, non_blocking=True) for field in batch))
