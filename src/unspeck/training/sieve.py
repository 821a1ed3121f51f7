"""The network that finds rare defects in a grainy frame, and tells them from stars and fine lines."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import SQUARE, UNet
from unspeck.training.filters import compress, least_curvature, local_mean, median_of_nine

SIGNIFICANT = 5.2  # in sigmas; grain alone gets there a few times in ten million samples


class Sieve(nn.Module):
    """Works on one channel, in sigmas of its grain.

    It sees logarithms of the height above the background. In those, whatever came through a lens is gently
    curved however bright it is, and a defect is not.
    """

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(7, 1, widths=(32, 32), depths=(2, 1), bias=True, kernels=[SQUARE])

    def forward(self, image: Tensor, spots: Tensor, grain: Tensor) -> Tensor:
        """Logits. `spots` is `Impulses.spot_map()`, and `grain` is `Grain.vector()`."""
        with torch.autocast(image.device.type, enabled=False):
            variance, gain, origin = grain[:, :3, None, None].split(1, 1)

            def per_sigma(level: Tensor) -> Tensor:
                return (variance + gain * F.relu(level - origin)).rsqrt()

            padded = _reflected(image)
            median, background = median_of_nine(padded), _background(image)
            unit, background_unit = per_sigma(median), per_sigma(background)
            off_median, height = image - median, image - background
            sharpness = compress(off_median * unit)
            favoured = (spots * 1e6).clamp(max=1)
            features = [
                compress(height * background_unit),
                compress((median - background) * background_unit),
                sharpness,
                (least_curvature(padded) * unit + 1).log(),
                (off_median * unit * 0.25).clamp(-3, 3),
                3 * local_mean(sharpness.abs(), 4) - 1.5,
                favoured + 0.7 * (spots * 10 + 1).log(),
            ]
            # Sigma halfway up allows for the long bright tail of shot noise.
            significance = height.abs() * per_sigma(background + 0.5 * height)
            most = 4 * (F.max_pool2d(significance, 3, 1, 1) - SIGNIFICANT) + 100 * favoured
        return torch.minimum(4 * self.unet(torch.cat(features, 1)) - 4, most)


def _background(image: Tensor) -> Tensor:
    """Medians of medians over about 12 pixels, which stars and tracks barely move."""
    for _ in range(2):
        image = median_of_nine(_reflected(F.avg_pool2d(image, 2)))
    return F.interpolate(image, scale_factor=4.0, mode="bilinear")


def _reflected(image: Tensor) -> Tensor:
    return F.pad(image, (1, 1, 1, 1), mode="reflect")
