"""The shipped stages. Each sees what the paper's sees, but fixed filters spare it most of the learning."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unspeck.training.filters import compress, median_of_nine
from unspeck.training.restorer import Restorer
from unspeck.training.two_stage.networks import NoiseMapper

CELL = 8
CELLS = 5  # each way, in one histogram
RIVALS = (-2, -1, 1, 2)


class CompactMapper(NoiseMapper):
    """Is told how common each pixel's value is nearby, and how far pixels of that value stand out there."""

    alignment = CELL

    def __init__(self) -> None:
        super().__init__(width=16, blocks=3, inputs=6, second_kernel=1)
        self.reach += CELL * (CELLS // 2 + 1)

    def features(self, image: Tensor) -> Tensor:
        with torch.autocast(image.device.type, enabled=False):
            off_median = compress(64 * (image - median_of_nine(F.pad(image, (1, 1, 1, 1), mode="reflect"))))
            # Not 0.5: stretched 8-bit values often fall there, and float error would pick their level.
            levels = (255 * image + 0.499).long()
            features = [super().features(image), off_median]
            shares, strays = (_by_level(levels, each) for each in (torch.ones_like(image), off_median.abs()))
            for share, stray in zip(shares, strays, strict=True):
                features += [0.7 * (share + 5e-4).log() + 3, stray / (share + 5e-4) - 1]
            return torch.cat(features, 1)


class CompactRestorer(Restorer):
    """The default method's grey filler, which reads its mask from the black dots."""

    alignment = 8
    reach = 72

    def __init__(self) -> None:
        super().__init__(channels=1, removes_grain=False)

    def forward(self, image: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(image, (image == 0).float())


def _by_level(levels: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """A local histogram of `weights`, read at each pixel's own level and at the levels beside it."""
    margin = max(RIVALS)
    bins, weights = F.pixel_unshuffle(levels + margin, CELL), F.pixel_unshuffle(weights, CELL)
    empty = torch.zeros_like(weights[:, :1]).repeat(1, 256 + 2 * margin, 1, 1)
    histogram = empty.scatter_add(1, bins, weights / CELL**2)
    histogram = F.avg_pool2d(histogram, CELLS, 1, CELLS // 2, count_include_pad=False)
    beside = torch.stack([histogram.gather(1, bins + step) for step in RIVALS]).mean(0)
    return F.pixel_shuffle(histogram.gather(1, bins), CELL), F.pixel_shuffle(beside, CELL)
