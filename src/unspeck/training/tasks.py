"""For each kind of network in the default method: what it is given, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.frames import PATCH
from unspeck.noise.detection import DETECTORS
from unspeck.training.batches import NoiseMix, on_device
from unspeck.training.camera_meter import CameraMeter
from unspeck.training.camera_mix import CameraSample
from unspeck.training.detector import Detector
from unspeck.training.filters import local_mean, median_of_nine
from unspeck.training.meter import Meter
from unspeck.training.mix import Sample
from unspeck.training.pages import PageSample
from unspeck.training.restorer import FULL, Restorer, Shape
from unspeck.training.sieve import Sieve
from unspeck.training.speck_finder import SpeckFinder

RESTORER_REACH = 48  # what lies beyond counts for under 1e-4 of the range
NEGATIVE_EVERY = 7  # of the meter's crops; in a negative, single photons are dark


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    role: str
    mix: NoiseMix
    share: float  # of the time, when all networks are trained
    channels: int = 1
    crop: int = 80
    gpu_crop: int = 128  # less of a large crop is border
    batch: int = 10
    rate: float = 7e-3
    alignment: int = 8
    receptive_field: int = 0
    parent: str | None = None  # the role whose weights give a head start
    heeds_detector: ClassVar[bool] = False

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def inputs(self, batch: Any) -> dict[str, Tensor]:
        """The network's arguments, under the names that they have in the exported graph."""

    @abstractmethod
    def losses(self, output: Tensor, batch: Any) -> Tensor:
        """One for each crop."""

    def score(self, losses: Tensor) -> float:
        """In decibels; higher is better."""
        return float(-10 / torch.log(torch.tensor(10.0)) * losses.mean())


@dataclass(frozen=True, kw_only=True)
class Detection(Task):
    crop: int = 48
    gpu_crop: int = 64
    batch: int = 24
    alignment: int = 4
    receptive_field: int = 32
    light: bool = False

    def network(self) -> nn.Module:
        return Detector(self.channels, self.light)

    def inputs(self, batch: Sample) -> dict[str, Tensor]:
        return _detector_inputs(batch)

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        entropy = F.binary_cross_entropy_with_logits(output, batch.bad, _stakes(batch), reduction="none")
        # Otherwise the crops with the most impulses would drown those with few.
        return entropy.mean((1, 2, 3)) * (batch.unlisted + 0.03).rsqrt()

    def score(self, losses: Tensor) -> float:
        return super().score(losses.mean().log())


class Sifting(Detection):
    def network(self) -> nn.Module:
        return Sieve()

    def inputs(self, batch: Sample) -> dict[str, Tensor]:
        return {"image": batch.noisy, "spots": batch.spots, "grain": batch.measured_grain[:, 0]}

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        sigma = _true_variance(batch).sqrt() + 1e-3
        # A mistake costs by what it leaves behind or erases, and erased signal costs more.
        left = (batch.noisy - batch.clean).abs() / sigma
        erased = (batch.clean - local_mean(batch.clean, 2)).abs() / sigma
        weight = torch.where(batch.bad > 0, (left / 5).clamp(max=3), 2 + (2 * erased).clamp(max=20))
        return F.binary_cross_entropy_with_logits(output, batch.bad, weight, reduction="none").mean((1, 2, 3))


class SpeckFinding(Task):
    def network(self) -> nn.Module:
        return SpeckFinder()

    def inputs(self, batch: PageSample) -> dict[str, Tensor]:
        return {"light": batch.light, "rates": batch.rates}

    def losses(self, output: Tensor, batch: PageSample) -> Tensor:
        entropy = F.binary_cross_entropy_with_logits(output, batch.bad, reduction="none").mean((1, 2, 3))
        return (entropy / batch.rates.mean(1) + 0.3).log()


class Metering(Task):
    heeds_detector = True

    def network(self) -> nn.Module:
        return Meter()

    def inputs(self, batch: Sample) -> dict[str, Tensor]:
        low, high = batch.grain[..., 4:, None, None].unbind(2)
        clipped = (batch.noisy >= high).float() - (batch.noisy <= low).float()
        signs = torch.ones_like(low)
        signs[::NEGATIVE_EVERY] = -1
        return {"patches": signs * batch.noisy, "doubt": batch.doubt, "clipped": signs * clipped}

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        true_sigma, true_correlation = _true_variance(batch).mean((1, 2, 3)).sqrt(), batch.grain[:, 0, 3]
        sigma, error, correlation, roughness = output.unbind(1)
        laplace = (sigma - true_sigma).abs() / error + (error / roughness).log()
        visible = (true_sigma / roughness).clamp(max=1)
        return (laplace.clamp(max=20) + 4 * visible * (correlation - true_correlation).abs()) * (
            roughness > 1e-3
        )


@dataclass(frozen=True, kw_only=True)
class Restoration(Task):
    removes_grain: bool
    shape: Shape = FULL
    reconsiders: bool = False
    told_roughly: bool = False  # of the grain, as where it is hard to measure
    receptive_field: int = RESTORER_REACH
    heeds_detector = True

    def network(self) -> nn.Module:
        return Restorer(self.channels, self.shape, self.removes_grain, self.reconsiders)

    def inputs(self, batch: Sample) -> dict[str, Tensor]:
        inputs = {"image": batch.noisy, "doubt": batch.doubt}
        grain = batch.measured_grain if self.told_roughly else batch.grain
        return inputs | {"grain": grain} if self.removes_grain else inputs

    def losses(self, output: Tensor, batch: Sample) -> Tensor:
        wanted = batch.clean if self.removes_grain else torch.lerp(batch.noisy, batch.clean, batch.bad)
        return _log_errors(output, wanted, batch.typical_error)


class CameraMetering(Task):
    """Each crop gives four patches, since simulating a camera costs more than this network does."""

    def network(self) -> nn.Module:
        return CameraMeter()

    def inputs(self, batch: CameraSample) -> dict[str, Tensor]:
        patches = batch.noisy.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        return {"patches": patches.permute(0, 2, 3, 1, 4, 5).flatten(0, 2)}

    def losses(self, output: Tensor, batch: CameraSample) -> Tensor:
        grain, log_sigma, blob, correlation = output.view(len(batch.sigma), -1, 4).unbind(2)
        sigma, heights = batch.sigma[:, None].expand_as(grain), F.max_pool2d(batch.blob_heights, PATCH)
        grainy, heights = (sigma > 0).float(), heights.flatten(1)
        # A faint blob is neither here nor there, and a false alarm costs more than a miss.
        weight = (heights > 40) + 3.0 * (heights == 0)
        return (
            F.binary_cross_entropy_with_logits(grain, grainy, reduction="none")
            + grainy * (log_sigma - (sigma + 1e-3).log()).abs()
            + grainy * (correlation - batch.correlation[:, None]).abs()
            + F.binary_cross_entropy_with_logits(blob, (heights > 0).float(), weight, reduction="none")
        ).mean(1)


@dataclass(frozen=True, kw_only=True)
class CameraRestoration(Task):
    receptive_field: int = RESTORER_REACH

    def network(self) -> nn.Module:
        return Restorer(self.channels, FULL, removes_grain=True)

    def inputs(self, batch: CameraSample) -> dict[str, Tensor]:
        return {"image": batch.noisy, "doubt": batch.bad, "grain": batch.grain, "blobs": batch.has_blobs}

    def losses(self, output: Tensor, batch: CameraSample) -> Tensor:
        return _log_errors(output, batch.clean, batch.typical_error)


def _log_errors(output: Tensor, wanted: Tensor, typical: Tensor) -> Tensor:
    """The logarithm balances weak noise against strong; the floor keeps easy crops from taking over."""
    return (((output - wanted) ** 2).mean((1, 2, 3)) / typical + 0.5).log()


def _stakes(batch: Sample) -> Tensor:
    """What a mistake about each sample would cost. It follows from the input alone, so the odds stay true."""
    image = _detector_inputs(batch)["image"]
    off_median = image - median_of_nine(F.pad(image, (1, 1, 1, 1), mode="reflect"))
    return 0.4 + (15 * off_median.abs()).clamp(max=6)


def _true_variance(batch: Sample) -> Tensor:
    variance, gain, origin = batch.grain[..., :3, None, None].unbind(2)
    return variance + gain * F.relu(batch.clean - origin)


def _detector_inputs(batch: Sample) -> dict[str, Tensor]:
    image = batch.noisy / batch.span[:, None, None, None]
    return {"image": image, "spots": batch.spots, "rates": batch.rates}


@torch.no_grad()
def with_doubt(drawn: Sample, detectors: Mapping[str, nn.Module], device: torch.device) -> Sample:
    """Restorers learn from the detectors' own mistakes. A crop whose detector is not given keeps `bad`.

    The crops are chosen before the batch goes to `device`, since reading from a GPU stalls it.
    """
    batch, spoilt = on_device(drawn, device), drawn.bad.flatten(1).amax(1) > 0
    doubt = batch.bad.clone()
    for role, detector in detectors.items():
        (chosen,) = torch.where(spoilt & (drawn.detector == DETECTORS.index(role)))
        if len(chosen):
            chosen = chosen.to(device, non_blocking=True)
            some = Sample(*(field.index_select(0, chosen) for field in batch))
            with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # or each size is timed anew
                doubt.index_copy_(0, chosen, detector(**_detector_inputs(some)).sigmoid())
    return batch._replace(doubt=doubt)
