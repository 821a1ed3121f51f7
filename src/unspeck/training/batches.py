"""Seeded batches of noisy crops, drawn ahead by workers when a GPU would otherwise wait."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from unspeck.training.mix import Mix, Sample, draw_sample
from unspeck.training.pictures import Pictures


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
        on_gpu = device.type == "cuda"
        workers = max((os.cpu_count() or 1) - 1, 1) if on_gpu else 0
        for batch in DataLoader(
            self, None, sampler=range(first, 2**62), num_workers=workers, pin_memory=on_gpu
        ):
            yield on_device(batch, device)


@dataclass(frozen=True)
class Batches(BatchSource):
    pictures: Pictures
    mix: Mix
    channels: int
    crop: int
    size: int
    seed: int

    def draw(self, number: int, rng: Generator) -> Sample:
        return draw_sample(self.pictures, self.mix, self.channels, self.crop, rng)


def on_device(batch: Any, device: torch.device) -> Any:
    return type(batch)(*(field.to(device, non_blocking=True) for field in batch))
