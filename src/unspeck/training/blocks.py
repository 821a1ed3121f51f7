"""The layers that the networks share."""

from collections.abc import Sequence
from itertools import cycle, islice, pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Kernel = tuple[int, int]

POINT, SQUARE = (1, 1), (3, 3)
ROW_AND_COLUMN = ((1, 3), (3, 1))  # at one cost, many thin blocks learn more than a few square ones


class Residual(nn.Module):
    """x + conv(ReLU(conv(x))), which starts as the identity."""

    def __init__(
        self, width: int, bias: bool = False, first: Kernel = SQUARE, second: Kernel = POINT
    ) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, first, padding=(first[0] // 2, first[1] // 2), bias=bias)
        self.second = nn.Conv2d(width, width, second, padding=(second[0] // 2, second[1] // 2), bias=False)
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
        depths: Sequence[int],
        bias: bool,
        kernels: Sequence[Kernel] = ROW_AND_COLUMN,
    ) -> None:
        """`depths` counts the blocks of each level. They take the `kernels` in turn."""
        super().__init__()
        *upper, bottom = (
            nn.Sequential(*(Residual(width, bias, kernel) for kernel in islice(cycle(kernels), depth)))
            for width, depth in zip(widths, depths, strict=True)
        )
        self.head = nn.Conv2d(inputs, widths[0], 4, stride=2, padding=1, bias=bias)
        self.encoders = nn.ModuleList(level[: len(level) // 2] for level in upper)
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2, bias=False) for a, b in pairwise(widths))
        self.bottom = bottom
        self.ups = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(widths))
        self.doublers = nn.ModuleList(nn.Upsample(scale_factor=2.0) for _ in upper)
        self.decoders = nn.ModuleList(level[len(level) // 2 :] for level in upper)
        self.tail = nn.Conv2d(widths[0], 4 * outputs, 1, bias=bias)
        nn.init.zeros_(self.tail.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = self.head(x.contiguous(memory_format=torch.channels_last) if self.training else x)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(x))
            x = down(skips[-1])
        x = self.bottom(x)
        for up, doubler, decoder in reversed(list(zip(self.ups, self.doublers, self.decoders, strict=True))):
            x = decoder(doubler(up(x)) + skips.pop())
        return F.pixel_shuffle(self.tail(x), 2).float()
