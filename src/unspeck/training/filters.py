"""Fixed filters that the networks share, in the forms that ONNX Runtime runs fastest."""

import torch
import torch.nn.functional as F
from torch import Tensor


def local_mean(x: Tensor, cell: int) -> Tensor:
    """A smooth mean over about three cells each way."""
    coarse = F.avg_pool2d(F.avg_pool2d(x, cell), 3, 1, 1, count_include_pad=False)
    return F.interpolate(coarse, scale_factor=float(cell), mode="bilinear")


def weighted_mean(x: Tensor, weight: Tensor, cell: int) -> Tensor:
    """`local_mean` of the samples that have weight."""
    total, count = (F.avg_pool2d(F.avg_pool2d(each, cell), 3, 1, 1) for each in (x * weight, weight))
    return F.interpolate(total / (count + 1e-12), scale_factor=float(cell), mode="bilinear")


def neighbour_mean(x: Tensor, weight: Tensor) -> Tensor:
    """Each sample's estimate from its neighbours with weight. Where none has any, it tends to zero."""

    def gather(values: Tensor) -> Tensor:
        padded = F.pad(values, (1, 1, 1, 1))
        beside = padded[..., :-2] + padded[..., 2:]
        stacked = padded[..., 1:-1] + 0.15 * beside
        wider = F.avg_pool2d(F.avg_pool2d(values, 2), 3, 1, 1)
        ring = beside[..., 1:-1, :] + stacked[..., :-2, :] + stacked[..., 2:, :]
        return ring + F.interpolate(0.1 * wider, scale_factor=2.0)

    return gather(x * weight) / (gather(weight) + 1e-4)


def mean_of_channels(x: Tensor) -> Tensor:
    """ONNX Runtime's own mean is several times slower."""
    first, *others = x.split(1, 1)
    return sum(others, first) * (1 / (1 + len(others))) if others else x


def compress(x: Tensor) -> Tensor:
    """Linear near zero and logarithmic beyond, since impulses can stand thousands of times above the rest."""
    size = x.abs() + 1e-6
    return x / size * (size + 1).log()


def median_of_three(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return torch.maximum(torch.minimum(a, b), torch.minimum(torch.maximum(a, b), c))


def median_of_nine(padded: Tensor) -> Tensor:
    """Sorts each column of three once, and shares it between the three windows that hold it."""

    def across(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return x[..., :-2], x[..., 1:-1], x[..., 2:]

    above, level, below = padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :]
    lesser, greater = torch.minimum(above, level), torch.maximum(above, level)
    lows, highs = across(torch.minimum(lesser, below)), across(torch.maximum(greater, below))
    middles = across(torch.maximum(lesser, torch.minimum(greater, below)))
    return median_of_three(
        torch.maximum(torch.maximum(lows[0], lows[1]), lows[2]),
        median_of_three(*middles),
        torch.minimum(torch.minimum(highs[0], highs[1]), highs[2]),
    )


def least_curvature(padded: Tensor) -> Tensor:
    """The smallest second difference of four directions: small on a line or an edge, large on a point."""
    twice = 2 * padded[..., 1:-1, 1:-1]
    across = (padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:] - twice).abs()
    down = (padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] - twice).abs()
    falling = (padded[..., :-2, :-2] + padded[..., 2:, 2:] - twice).abs()
    rising = (padded[..., :-2, 2:] + padded[..., 2:, :-2] - twice).abs()
    return torch.minimum(torch.minimum(across, down), torch.minimum(falling, rising))
