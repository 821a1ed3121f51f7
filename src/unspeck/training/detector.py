"""The network that gives each sample its odds of being an impulse."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import UNet, compress, neighbour_mean, weighted_mean


class Detector(nn.Module):
    """Works on one channel, in units of the frame's range, and is told what the whole frame shows."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(8, 1, (32, 32), bottom_blocks=2, bias=True, second_kernel=1)

    def forward(self, image: Tensor, spots: Tensor, rates: Tensor) -> Tensor:
        """Logits. `spots` is `Impulses.spot_map()`, and `rates` is `Impulses.rates()`."""
        with torch.autocast(image.device.type, enabled=False):
            padded = F.pad(image, (1, 1, 1, 1), mode="reflect")
            off_median = image - _median_of_nine(padded)
            weight = (1 - 1e6 * spots).clamp(min=0.01)
            centred = image - weighted_mean(image, weight, 4)
            off_neighbours = centred - neighbour_mean(centred, weight)
            # Square roots keep a few huge impulses from hiding the small ones beside them.
            root = weighted_mean(off_median.abs().sqrt(), weight, 4)
            activity = root * root + 1e-3
            unit = 1 / activity
            bright, dark = rates.log()[..., None, None].split(1, 1)
            brighter = (0.5 + 1e6 * off_median).clamp(0, 1)
            features = [
                compress(off_median * unit),
                compress(off_neighbours * unit),
                (_least_curvature(padded) * unit + 1).log(),
                compress(centred * unit),
                (4 * centred).clamp(-3, 3),
                0.7 * (spots * 10 + 1).log(),
                0.4 * (dark + (bright - dark) * brighter) + 1.5,
                0.7 * activity.log() + 3,
            ]
        return 4 * self.unet(torch.cat(features, 1))


def _median_of_three(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return torch.maximum(torch.minimum(a, b), torch.minimum(torch.maximum(a, b), c))


def _median_of_nine(padded: Tensor) -> Tensor:
    """Sorts each column of three once, and shares it between the three windows that hold it."""

    def across(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return x[..., :-2], x[..., 1:-1], x[..., 2:]

    above, level, below = padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :]
    lesser, greater = torch.minimum(above, level), torch.maximum(above, level)
    lows, highs = across(torch.minimum(lesser, below)), across(torch.maximum(greater, below))
    middles = across(torch.maximum(lesser, torch.minimum(greater, below)))
    return _median_of_three(
        torch.maximum(torch.maximum(lows[0], lows[1]), lows[2]),
        _median_of_three(*middles),
        torch.minimum(torch.minimum(highs[0], highs[1]), highs[2]),
    )


def _least_curvature(padded: Tensor) -> Tensor:
    """The smallest second difference of four directions: small on a line or an edge, large on a point."""
    twice = 2 * padded[..., 1:-1, 1:-1]
    across = (padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:] - twice).abs()
    down = (padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] - twice).abs()
    falling = (padded[..., :-2, :-2] + padded[..., 2:, 2:] - twice).abs()
    rising = (padded[..., :-2, 2:] + padded[..., 2:, :-2] - twice).abs()
    return torch.minimum(torch.minimum(across, down), torch.minimum(falling, rising))
