"""The network that gives each sample its odds of being an impulse."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import UNet
from unspeck.training.filters import (
    compress,
    least_curvature,
    mean_of_channels,
    median_of_nine,
    median_of_three,
    neighbour_mean,
    weighted_mean,
)


class Detector(nn.Module):
    """Works in units of the frame's range, and is told what the whole frame shows."""

    def __init__(self, channels: int, light: bool = False) -> None:
        super().__init__()
        self.grey = channels == 1
        widths = 16 if light else 32, 32
        self.unet = UNet(8 if self.grey else 16, channels, widths, depths=(4, 4), bias=True)

    def forward(self, image: Tensor, spots: Tensor, rates: Tensor) -> Tensor:
        """Logits. `spots` is `Impulses.spot_map()`, and `rates` is `Impulses.rates()`."""
        with torch.autocast(image.device.type, enabled=False):
            padded = F.pad(image, (1, 1, 1, 1), mode="reflect")
            off_median = image - median_of_nine(padded)
            weight = (1 - 1e6 * spots).clamp(min=0.01)
            centred = image - weighted_mean(image, weight, 4)
            off_neighbours = centred - neighbour_mean(centred, weight)
            activity = _activity(off_median, weight)
            unit = 1 / activity
            bright, dark = rates.log()[..., None, None].split(1, 1)
            brighter = (0.5 + 1e6 * off_median).clamp(0, 1)
            favour, rate = 0.7 * (spots * 10 + 1).log(), 0.4 * (dark + (bright - dark) * brighter) + 1.5
            features = [compress(each * unit) for each in (off_median, off_neighbours, centred)]
            if self.grey:
                features += [favour, rate, 0.7 * activity.log() + 3]
                features += [(least_curvature(padded) * unit + 1).log(), (4 * centred).clamp(-3, 3)]
            else:  # inputs past 16 cost double
                # A picture's detail is nearly the same in each channel, however busy it is.
                tint = off_median - median_of_three(*off_median.split(1, 1))
                tint = compress(tint * (0.5 / _activity(tint, weight)))
                features += [favour + rate, tint, 0.7 * activity.log() + 3]
        return 4 * self.unet(torch.cat(features, 1))


def _activity(detail: Tensor, weight: Tensor) -> Tensor:
    """Square roots keep a few huge impulses from hiding the small ones beside them."""
    root = mean_of_channels(weighted_mean(detail.abs().sqrt(), weight, 4))
    return root * root + 1e-3
