"""The network that tells whether a patch's noise has been through a camera or JPEG."""

import torch
from torch import Tensor, nn

from unspeck.training.filters import compress, local_mean
from unspeck.training.meter import WIDTH, patch_features


class CameraMeter(nn.Module):
    """Sees all three colours, since blotches of colour tell a camera's grain from a fine texture."""

    def __init__(self) -> None:
        super().__init__()
        self.features = patch_features(5)
        self.readout = nn.Sequential(nn.Conv2d(2 * WIDTH, WIDTH, 1), nn.ReLU(), nn.Conv2d(WIDTH, 4, 1))

    def forward(self, patches: Tensor) -> Tensor:
        """For each patch: the logit of camera grain, its log sigma, the logit of a blob, the correlation.

        Patches and sigmas are in 8-bit levels.
        """
        red, green, blue = (patches - patches.mean((2, 3), keepdim=True)).split(1, 1)
        luma = 0.3 * red + 0.59 * green + 0.11 * blue
        detail = luma - local_mean(luma, 2)
        chroma = torch.cat([red - luma, blue - luma], 1)
        inputs = compress(torch.cat([0.7 * detail, 0.06 * detail, 0.15 * luma, 0.5 * chroma], 1))
        features = self.features(
            inputs.contiguous(memory_format=torch.channels_last) if self.training else inputs
        )
        pooled = torch.cat([features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)], 1)
        return 2 * self.readout(pooled).float().flatten(1)
