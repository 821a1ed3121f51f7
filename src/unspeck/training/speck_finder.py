"""The network that finds the specks on a black-and-white page."""

import torch
from torch import Tensor, nn

from unspeck.training.blocks import UNet


class SpeckFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(3, 1, widths=(32, 32), depths=(4, 4), bias=True)

    def forward(self, light: Tensor, rates: Tensor) -> Tensor:
        """Each pixel's logit of being a speck."""
        with torch.autocast(light.device.type, enabled=False):
            lightened, darkened = rates.log()[..., None, None].split(1, 1)
            prior = darkened + light * (lightened - darkened)
            tone = 2 * light - 1
            features = [tone, 0.3 * prior + 1.5, tone * (0.3 * prior + 1.5)]
        return 4 * self.unet(torch.cat(features, 1)) + prior
