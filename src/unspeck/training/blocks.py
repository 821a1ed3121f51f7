"""The layers that the networks share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Residual(nn.Module):
    """x + conv(ReLU(conv(x))), which starts as the identity."""

    def __init__(self, width: int, bias: bool = False, second_kernel: int = 3) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=bias)
        self.second = nn.Conv2d(width, width, second_kernel, padding=second_kernel // 2, bias=False)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.relu(self.first(x), inplace=True))


class UNet(nn.Module):
    """A U-Net of residual blocks whose top level is at half size, and whose output starts at zero."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: Sequence[int],
        bottom_blocks: int = 1,
        bias: bool = False,
        second_kernel: int = 3,
    ) -> None:
        super().__init__()

        def block(width: int) -> Residual:
            return Residual(width, bias, second_kernel)

        self.head = nn.Conv2d(inputs, widths[0], 4, stride=2, padding=1, bias=bias)
        self.encoders = nn.ModuleList(block(width) for width in widths[:-1])
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2, bias=False) for a, b in pairwise(widths))
        self.bottom = nn.Sequential(*(block(widths[-1]) for _ in range(bottom_blocks)))
        self.ups = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(widths))
        self.decoders = nn.ModuleList(block(width) for width in widths[:-1])
        self.tail = nn.Conv2d(widths[0], 4 * outputs, second_kernel, padding=second_kernel // 2, bias=bias)
        nn.init.zeros_(self.tail.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = self.head(x.contiguous(memory_format=torch.channels_last) if self.training else x)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(x))
            x = down(skips[-1])
        x = self.bottom(x)
        for up, decoder in zip(reversed(self.ups), reversed(self.decoders), strict=True):
            x = decoder(skips.pop() + F.interpolate(up(x), scale_factor=2.0))
        return F.pixel_shuffle(self.tail(x), 2).float()
