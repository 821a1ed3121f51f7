"""The network that reads the grain of one small patch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import Residual
from unspeck.training.filters import compress, neighbour_mean
from unspeck.training.restorer import trust

WIDTH = 32


def patch_features(inputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, WIDTH, 4, stride=2, padding=1),
        nn.ReLU(),
        Residual(WIDTH, bias=True),
        nn.Conv2d(WIDTH, WIDTH, 2, stride=2),
        Residual(WIDTH, bias=True),
        Residual(WIDTH, bias=True),
    )


class Meter(nn.Module):
    """Learns where in a patch the picture is plain enough for the grain to show, and averages there."""

    def __init__(self) -> None:
        super().__init__()
        self.features = patch_features(4)
        self.attention = nn.Conv2d(WIDTH, 1, 1, bias=False)
        self.readout = nn.Sequential(nn.Conv2d(2 * WIDTH, WIDTH, 1), nn.ReLU(), nn.Conv2d(WIDTH, 3, 1))

    def forward(self, patches: Tensor, doubt: Tensor, clipped: Tensor) -> Tensor:
        """For each patch: sigma, its likely error, the correlation of neighbours, and the patch's roughness.

        `clipped` is 1 at the frame's upper limit and -1 at its lower one.
        """
        keep = trust(doubt)
        weight = keep * keep

        def mean(x: Tensor) -> Tensor:
            return (x * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-6)

        centred = patches - mean(patches)
        around = neighbour_mean(centred, weight)
        detail = keep * (centred - around)
        roughness = mean(detail.abs()) + 1e-9
        picture = (around + detail) / (4 * roughness)
        inputs = torch.cat(
            [2 * compress(detail / (2 * roughness)), 2 * compress(picture), 1 - keep, clipped], 1
        )
        features = self.features(
            inputs.contiguous(memory_format=torch.channels_last) if self.training else inputs
        )
        attention = self.attention(features).flatten(2).softmax(2)
        pooled = torch.cat([(features.flatten(2) * attention).sum(2), features.mean((2, 3))], 1)
        ratio, log_error, correlation = self.readout(pooled[..., None, None]).float().flatten(1).split(1, 1)
        roughness = roughness.flatten(1)
        error = F.softplus(log_error - 1) + 0.01
        return torch.cat([(ratio + 1) * roughness, error * roughness, correlation, roughness], 1)
