"""The network that fills impulses and removes grain."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import UNet
from unspeck.training.filters import local_mean, neighbour_mean, weighted_mean

WIDTHS = (48, 64, 96)
SURE = 0.03  # a doubt this close to 0 or 1 counts as certain


class Restorer(nn.Module):
    """Has no biases and subtracts a local mean, so its result follows any change of scale or offset."""

    def __init__(
        self, channels: int, removes_grain: bool, removes_blobs: bool = False, reconsiders: bool = False
    ) -> None:
        """One that `reconsiders` can also keep more or less of a doubtful sample than the detector says."""
        super().__init__()
        inputs = (6 if removes_grain else 3) * channels + removes_blobs
        self.unet = UNet(inputs, (3 if reconsiders else 1) * channels, WIDTHS)
        self.channels, self.reconsiders = channels, reconsiders

    def forward(
        self, image: Tensor, doubt: Tensor, grain: Tensor | None = None, blobs: Tensor | None = None
    ) -> Tensor:
        """`doubt` is each sample's chance of being an impulse, and `grain` is `Grain.vector()` by channel.

        `blobs` is 1 for a frame whose impulses were smeared by demosaicing or JPEG, and else 0.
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
            # With no biases, the mask can only steer features that it matches in size.
            activity = 3 * weighted_mean(detail.abs(), weight, 4)
            features = [picture, keep.sqrt() * detail, lost * activity]
            if grain is not None:
                features += _grain_features(image, picture + mean, keep, grain)
            if blobs is not None:
                features.append(blobs[:, None, None, None] * (activity + detail.abs()).mean(1, keepdim=True))
        correction = self.unet(torch.cat(features, 1))
        if self.reconsiders:
            correction, gate, expected = correction.split(self.channels, 1)
            change_of_mind = torch.tanh(2 * gate / (activity + 1e-9)) * (keep * lost).sqrt()
            picture = picture + change_of_mind * (detail - expected)
        return picture + mean + (correction if grain is not None else correction * lost.sqrt())


def trust(doubt: Tensor) -> Tensor:
    """How much of a sample to keep: nothing of a near-certain impulse, whose size may be huge."""
    return ((1 - SURE - doubt) * (1 / (1 - 2 * SURE))).clamp(0, 1)


def _grain_features(image: Tensor, picture: Tensor, keep: Tensor, grain: Tensor) -> list[Tensor]:
    variance, gain, origin, correlation, low, high = grain[..., None, None].unbind(2)
    sigma = (variance + gain * F.relu(local_mean(picture, 2) - origin)).sqrt()
    clipped = (image >= high).float() - (image <= low).float()
    return [sigma, sigma * correlation, sigma * clipped * keep]
