"""The network that fills impulses and removes grain."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import UNet
from unspeck.training.filters import local_mean, mean_of_channels, neighbour_mean, weighted_mean

SURE = 0.03  # a doubt this close to 0 or 1 counts as certain


class Shape(NamedTuple):
    """By level, from the top."""

    blocks: tuple[int, int, int]
    widths: tuple[int, int, int] = (32, 64, 96)


FULL, LIGHT = Shape((14, 6, 4)), Shape((8, 4, 2))


class Restorer(nn.Module):
    """Its result follows any change of scale or offset.

    It subtracts a local mean. One that removes grain has no biases, and a filler divides by local contrast.
    """

    def __init__(self, channels: int, shape: Shape, removes_grain: bool, reconsiders: bool = False) -> None:
        """One that `reconsiders` can also keep more or less of a doubtful sample than the detector says."""
        super().__init__()
        inputs = 5 * channels + 1 if removes_grain else 3 * channels  # past 16, the first layer costs double
        outputs = (3 if reconsiders else 1) * channels
        self.unet = UNet(inputs, outputs, shape.widths, shape.blocks, bias=not removes_grain)
        self.channels, self.shape, self.reconsiders = channels, shape, reconsiders

    def forward(
        self, image: Tensor, doubt: Tensor, grain: Tensor | None = None, blobs: Tensor | None = None
    ) -> Tensor:
        """`doubt` is each sample's chance of being an impulse, and `grain` is `Grain.vector()` by channel.

        `blobs` is 1 for a frame whose impulses were smeared by demosaicing or JPEG, and else 0. It is
        told in place of the grain's correlation.
        """
        with torch.autocast(image.device.type, enabled=False):
            keep = trust(doubt)
            weight = keep * keep
            mean = weighted_mean(image, weight, 8)
            centred = image - mean
            around = neighbour_mean(centred, weight)
            detail = centred - around
            kept_detail, lost = keep * detail, 1 - keep
            picture = around + kept_detail
            if self.channels > 1:  # a lost sample borrows the detail of its pixel's other channels
                borrowed = kept_detail.sum(1, keepdim=True) / (keep.sum(1, keepdim=True) + 0.2)
                picture = picture + lost * borrowed
            activity = 3 * weighted_mean(detail.abs(), weight, 4)
            if grain is None:
                contrast = local_mean(mean_of_channels(picture.abs()), 4) + 0.3 * mean_of_channels(activity)
                unit = 1 / (contrast + 1e-9)
                features = [picture * unit, keep.sqrt() * detail * unit, lost]
            else:
                # With no biases, the mask can only steer features that it matches in size.
                features = [picture, keep.sqrt() * detail, lost * activity]
                sigma, clipped, correlation = _grain_features(image, picture + mean, grain)
                smear = sigma * correlation
                if blobs is not None:
                    smear = blobs[:, None, None, None] * (activity + detail.abs())
                features += [sigma, sigma * clipped * keep, mean_of_channels(smear)]
        correction = self.unet(torch.cat(features, 1))
        if grain is None:
            correction = correction * contrast
        if self.reconsiders:
            correction, gate, expected = correction.split(self.channels, 1)
            change_of_mind = torch.tanh(2 * gate / (activity + 1e-9)) * (keep * lost).sqrt()
            picture = picture + change_of_mind * (detail - expected)
        return picture + mean + (correction if grain is not None else correction * lost.sqrt())


def trust(doubt: Tensor) -> Tensor:
    """How much of a sample to keep: nothing of a near-certain impulse, whose size may be huge."""
    return ((1 - SURE - doubt) * (1 / (1 - 2 * SURE))).clamp(0, 1)


def _grain_features(image: Tensor, picture: Tensor, grain: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    variance, gain, origin, correlation, low, high = grain[..., None, None].unbind(2)
    sigma = (variance + gain * F.relu(local_mean(picture, 2) - origin)).sqrt()
    return sigma, (image >= high).float() - (image <= low).float(), correlation
