"""Seeded batches of noisy crops, drawn ahead by workers when a GPU would otherwise wait."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from unspeck.training.mix import Mix, Sample, draw_sample
from unspeck.training.pictures import Pictures


@dataclass(frozen=True)
class Batches(Dataset):
    pictures: Pictures
    mix: Mix
    channels: int
    crop: int
    size: int
    seed: int

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.seed, index])
        samples = [
            draw_sample(self.pictures, self.mix, self.channels, self.crop, rng) for _ in range(self.size)
        ]
        return Sample(*(torch.from_numpy(np.stack(field)) for field in zip(*samples, strict=True)))

    def stream(self, first: int, device: torch.device) -> Iterator[Sample]:
        on_gpu = device.type == "cuda"
        workers = max((os.cpu_count() or 1) - 1, 1) if on_gpu else 0
        for batch in DataLoader(
            self, None, sampler=range(first, 2**62), num_workers=workers, pin_memory=on_gpu
        ):
            yield on_device(batch, device)


def on_device(batch: Sample, device: torch.device) -> Sample:
    return Sample(*(field.to(device, non_blocking=True) for field in batch))
