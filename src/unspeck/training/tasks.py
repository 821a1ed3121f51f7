"""For each network of the default method: what it trains on, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.detector import Detector
from unspeck.training.filters import local_mean
from unspeck.training.meter import Meter
from unspeck.training.mix import GrainShares, ImpulseShares, Mix, Sample
from unspeck.training.restorer import Restorer
from unspeck.training.sieve import Sieve

Doubt = Callable[[Sample], Tensor]
"""Gives each sample of a batch its chance of being an impulse."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    role: str
    mix: Mix
    share: float  # of the time, when all networks are trained
    channels: int = 1
    crop: int = 56
    batch: int = 8
    rate: float = 5e-3
    alignment: int = 8
    receptive_field: int = 0
    parent: str | None = None  # the role whose weights give a head start

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def inputs(self, batch: Sample, doubt: Doubt) -> dict[str, Tensor]:
        """The network's arguments, under the names that they have in the exported graph."""

    @abstractmethod
    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        """One for each crop."""

    def score(self, losses: Tensor) -> float:
        """In decibels; higher is better."""
        return float(-10 / torch.log(torch.tensor(10.0)) * losses.mean())


class Detection(Task):
    def network(self) -> nn.Module:
        return Detector()

    def inputs(self, batch: Sample, doubt: Doubt) -> dict[str, Tensor]:
        return detector_inputs(batch)

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        entropy = F.binary_cross_entropy_with_logits(output, batch.bad, reduction="none").mean((1, 2, 3))
        # Otherwise the crops with the most impulses would drown those with few.
        return entropy * (batch.unlisted + 0.03).rsqrt()

    def score(self, losses: Tensor) -> float:
        return super().score(losses.mean().log())


class Sifting(Detection):
    def network(self) -> nn.Module:
        return Sieve()

    def inputs(self, batch: Sample, doubt: Doubt) -> dict[str, Tensor]:
        return {"image": batch.noisy, "spots": batch.spots, "grain": batch.measured_grain[:, 0]}

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        variance, gain = batch.grain[..., :2, None, None].unbind(2)
        sigma = (variance + gain * batch.clean).sqrt() + 1e-3
        # A mistake costs by what it leaves behind or erases, and erased signal costs more.
        left = (batch.noisy - batch.clean).abs() / sigma
        erased = (batch.clean - local_mean(batch.clean, 2)).abs() / sigma
        weight = torch.where(batch.bad > 0, (left / 5).clamp(max=3), 2 + (2 * erased).clamp(max=20))
        return F.binary_cross_entropy_with_logits(output, batch.bad, weight, reduction="none").mean((1, 2, 3))


class Metering(Task):
    def network(self) -> nn.Module:
        return Meter()

    def inputs(self, batch: Sample, doubt: Doubt) -> dict[str, Tensor]:
        low, high = batch.grain[..., 4:, None, None].unbind(2)
        clipped = (batch.noisy >= high).float() - (batch.noisy <= low).float()
        return {"patches": batch.noisy, "doubt": doubt(batch), "clipped": clipped}

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        variance, gain, _, true_correlation = batch.grain[:, 0, :4].unbind(1)
        true_sigma = (variance + gain * batch.clean.mean((1, 2, 3))).sqrt()
        sigma, error, correlation, roughness = output.unbind(1)
        laplace = (sigma - true_sigma).abs() / error + (error / roughness).log()
        visible = (true_sigma / roughness).clamp(max=1)
        return (laplace.clamp(max=20) + 4 * visible * (correlation - true_correlation).abs()) * (
            roughness > 1e-3
        )


@dataclass(frozen=True, kw_only=True)
class Restoration(Task):
    removes_grain: bool
    receptive_field: int = 48  # what lies beyond counts for under 1e-4 of the range

    def network(self) -> nn.Module:
        return Restorer(self.channels, self.removes_grain)

    def inputs(self, batch: Sample, doubt: Doubt) -> dict[str, Tensor]:
        inputs = {"image": batch.noisy, "doubt": doubt(batch)}
        return inputs | {"grain": batch.grain} if self.removes_grain else inputs

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        wanted = batch.clean if self.removes_grain else torch.lerp(batch.noisy, batch.clean, batch.bad)
        # The logarithm balances weak noise against strong; the floor keeps easy crops from taking over.
        return (((output - wanted) ** 2).mean((1, 2, 3)) / batch.typical_error + 0.5).log()


def detector_inputs(batch: Sample) -> dict[str, Tensor]:
    """Each channel as a crop of its own."""
    image = batch.noisy / batch.span[:, None, None, None]
    return {
        "image": image.flatten(0, 1)[:, None],
        "spots": batch.spots.flatten(0, 1)[:, None],
        "rates": batch.rates.repeat_interleave(image.shape[1], 0),
    }


def doubt_from(detector: nn.Module | None) -> Doubt:
    """Restorers learn from the detector's own mistakes. Without one, they are given the truth."""

    @torch.no_grad()
    def doubt(batch: Sample) -> Tensor:
        unknown = (batch.known == 0) & batch.bad.flatten(1).any(1)
        result = batch.bad.clone()
        if detector is not None and unknown.any():
            logits = detector(**detector_inputs(Sample(*(field[unknown] for field in batch))))
            result[unknown] = logits.sigmoid().view(-1, *result.shape[1:])
        return result

    return doubt


_DETECTOR_MIX = Mix(
    GrainShares(58, 27, 10, 5), ImpulseShares(18, 9, 13, 38, 7, 15, 0), sparse=0.15, graphics=0.1, untold=0.25
)
_SIEVE_MIX = Mix(
    GrainShares(0, 55, 45, 0),
    ImpulseShares(17, 6, 1, 6, 0, 70, 0),
    sparse=1,
    science=0.3,
    sensor_science=0.7,
    dense_hot=0,
)
_METER_MIX = Mix(
    GrainShares(20, 40, 18, 22), ImpulseShares(60, 17, 4, 10, 4, 5, 0), sparse=0.1, faint=0.3, compressed=0.5
)
_FILL_MIX = Mix(
    GrainShares(97, 3, 0, 0),
    ImpulseShares(0, 55, 10, 26, 2, 4, 3),
    sparse=0.03,
    science=0.02,
    sensor_science=0.8,
)
_GRAIN_IMPULSES = ImpulseShares(64, 17, 2, 5, 6, 5, 1)

TASKS: dict[str, Task] = {
    task.role: task
    for task in (
        Detection(
            role="detector",
            mix=_DETECTOR_MIX,
            share=0.14,
            crop=48,
            batch=12,
            rate=7e-3,
            alignment=4,
            receptive_field=32,
        ),
        Sifting(
            role="sieve",
            mix=_SIEVE_MIX,
            share=0.1,
            crop=48,
            batch=12,
            rate=7e-3,
            alignment=4,
            receptive_field=32,
        ),
        Metering(role="meter", mix=_METER_MIX, share=0.05, crop=32, batch=32, alignment=4),
        Restoration(
            role="grain-grey",
            mix=Mix(GrainShares(0, 76, 18, 6), _GRAIN_IMPULSES, sparse=0.1, science=0.03),
            share=0.3,
            removes_grain=True,
        ),
        Restoration(role="fill-grey", mix=_FILL_MIX, share=0.24, removes_grain=False, parent="grain-grey"),
        Restoration(
            role="grain-colour",
            mix=Mix(GrainShares(0, 70, 10, 20), _GRAIN_IMPULSES, sparse=0.1, science=0.02),
            share=0.17,
            channels=3,
            removes_grain=True,
            parent="grain-grey",
        ),
        Restoration(
            role="fill-colour", mix=_FILL_MIX, share=0.1, channels=3, removes_grain=False, parent="fill-grey"
        ),
    )
}
