"""The shipped stages. Each sees what the paper's sees, but fixed filters spare it most of the learning."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unspeck.training.blocks import POINT
from unspeck.training.filters import compress, median_of_nine
from unspeck.training.restorer import FULL, Restorer
from unspeck.training.two_stage.networks import NoiseMapper

CELL = 8
CELLS = 9  # each way, in one histogram
RIVALS = (-2, -1, 1, 2)
RARE = 5e-4


class CompactMapper(NoiseMapper):
    """Is told how common each pixel's value is nearby, and how far pixels of that value stand out there."""

    alignment = CELL

    def __init__(self) -> None:
        super().__init__(width=16, blocks=3, inputs=8, second=POINT)
        self.reach += CELL * (CELLS // 2 + 1)

    def features(self, image: Tensor) -> Tensor:
        with torch.autocast(image.device.type, enabled=False):
            off_median = compress(64 * (image - median_of_nine(F.pad(image, (1, 1, 1, 1), mode="reflect"))))
            # Not 0.5: stretched 8-bit values often fall there, and float error would pick their level.
            levels = (255 * image + 0.499).long()
            share, stray = (_Histogram(levels, each) for each in (torch.ones_like(image), off_median.abs()))
            features = [super().features(image), off_median]
            for count, total in ((share.own, stray.own), (share.beside(), stray.beside())):
                features += [0.7 * (count + RARE).log() + 3, total / (count + RARE) - 1]
            # Pepper has one value, so black shadows are innocent where another dark value stands out more.
            features += [3 * each.own / (each.peak() + RARE) - 1 for each in (share, stray)]
            return torch.cat(features, 1)


class CompactRestorer(Restorer):
    """A grey filler like the default method's, which reads its mask from the black dots."""

    alignment = 8
    reach = 80

    def __init__(self) -> None:
        super().__init__(channels=1, shape=FULL, removes_grain=False)

    def forward(self, image: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(image, (image == 0).float())


class _Histogram:
    """The weight that each level has in the cells around a pixel."""

    def __init__(self, levels: Tensor, weights: Tensor) -> None:
        margin = max(RIVALS)
        self.dark = levels < 128
        self.bins, weights = F.pixel_unshuffle(levels + margin, CELL), F.pixel_unshuffle(weights, CELL)
        empty = torch.zeros_like(weights[:, :1]).repeat(1, 256 + 2 * margin, 1, 1)
        self.totals = empty.scatter_add(1, self.bins, weights / CELL**2)
        for rows, columns in ((CELLS, 1), (1, CELLS)):
            padding = rows // 2, columns // 2
            self.totals = F.avg_pool2d(self.totals, (rows, columns), 1, padding, count_include_pad=False)
        self.own = self._at(0)

    def beside(self) -> Tensor:
        return torch.stack([self._at(step) for step in RIVALS]).mean(0)

    def peak(self) -> Tensor:
        """The greatest among the dark levels for a dark pixel, and among the bright ones for a bright one."""
        halves = self.totals[:, : 128 + max(RIVALS)], self.totals[:, 128 + max(RIVALS) :]
        dark, bright = (
            F.interpolate(each.amax(1, keepdim=True), scale_factor=float(CELL)) for each in halves
        )
        return torch.where(self.dark, dark, bright)

    def _at(self, step: int) -> Tensor:
        return F.pixel_shuffle(self.totals.gather(1, self.bins + step), CELL)
