"""The paper's networks, as published. Each takes one channel, with 0 for black and 1 for white."""

from collections.abc import Sequence
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from unspeck.training.blocks import SQUARE, Kernel, Residual


class NoiseMapper(nn.Module):
    """Stage one: a residual CNN whose output is near 1 on noise and near 0 elsewhere."""

    alignment = 1

    def __init__(self, width: int = 64, blocks: int = 8, inputs: int = 1, second: Kernel = SQUARE) -> None:
        super().__init__()
        self.head = nn.Conv2d(inputs, width, 3, padding=1)
        self.body = nn.Sequential(*(Residual(width, True, second=second) for _ in range(blocks)))
        self.tail = nn.Conv2d(width, 1, 3, padding=1)
        self.reach = 2 + blocks * (1 + max(second) // 2)

    def features(self, image: Tensor) -> Tensor:
        return 4 * image - 2

    def forward(self, image: Tensor) -> Tensor:
        return self.tail(self.body(F.relu(self.head(self.features(image))))).float().sigmoid()


class DRUNet(nn.Module):
    """Stage two, and the one-stage baseline: Zhang et al.'s network without its noise-level input."""

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512), blocks: int = 4) -> None:
        super().__init__()

        def level(width: int) -> list[nn.Module]:
            return [Residual(width, second=SQUARE) for _ in range(blocks)]

        self.head = nn.Conv2d(1, widths[0], 3, padding=1, bias=False)
        self.downs = nn.ModuleList(
            nn.Sequential(*level(a), nn.Conv2d(a, b, 2, 2, bias=False)) for a, b in pairwise(widths)
        )
        self.bottom = nn.Sequential(*level(widths[-1]))
        self.ups = nn.ModuleList(
            nn.Sequential(nn.ConvTranspose2d(b, a, 2, 2, bias=False), *level(a)) for a, b in pairwise(widths)
        )
        self.tail = nn.Conv2d(widths[0], 1, 3, padding=1, bias=False)
        self.alignment = 2 ** (len(widths) - 1)
        self.reach = 2 + (4 * blocks + 1) * (self.alignment - 1) + 2 * blocks * self.alignment

    def forward(self, image: Tensor) -> Tensor:
        skips = [self.head(image)]
        for down in self.downs:
            skips.append(down(skips[-1]))
        x = self.bottom(skips[-1])
        for up in reversed(self.ups):
            x = up(x + skips.pop())
        return self.tail(x + skips.pop()).float()
