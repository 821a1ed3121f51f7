"""Frames whose real content looks like noise: graphics, dithers, finished photographs and bias frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unspeck.frames import PATCH, Survey

QUIET_SIDE = 9
MOST_DITHER_LEVELS = 8  # with more, a dither's dots are too faint to pass for impulses
FEWEST_DOTTED_PATCHES = 8
LEFT_BY_POOLING = 0.65  # of a dither's energy, at most; all of white noise's is left


def is_clean_graphic(survey: Survey) -> bool:
    """Whether most detail lies among exactly flat areas, and no stray dot lies in those.

    Noise would fall on the flat areas as on the rest.
    """
    values = survey.values
    steps = (values[..., 1:, 1:] != values[..., 1:, :-1]) | (values[..., 1:, 1:] != values[..., :-1, 1:])
    steps = steps.any(1)
    detailed = steps.any((1, 2))
    mixed = detailed & (steps.mean((1, 2)) < 0.7)
    if mixed.sum() < 0.35 * detailed.sum():
        return False
    nearby = steps.view(np.uint8)
    for axis in (1, 2):
        nearby = sliding_window_view(nearby, QUIET_SIDE, axis).sum(-1, dtype=np.uint8)
    # Where a grainy picture meets a flat border, the detail is solid and not drawn in strokes.
    if np.count_nonzero(mixed & (nearby.max((1, 2)) < QUIET_SIDE**2 - 2)) < 0.35 * detailed.sum():
        return False
    # A lone dot makes three steps, all within the 2×2 block at the centre of a quiet window.
    reach = QUIET_SIDE // 2
    here, right, below = (steps[:, reach + r :, reach + c :] for r, c in ((0, 0), (0, 1), (1, 0)))
    rows, columns = nearby.shape[1:]
    dots = (nearby == 3) & here[:, :rows, :columns] & right[:, :rows, :columns] & below[:, :rows, :columns]
    quiet = np.count_nonzero(nearby == 0)
    return bool(quiet > 0.05 * nearby.size and dots.sum() <= 2e-5 * quiet)


def is_clean_dither(survey: Survey) -> bool:
    """Whether a few levels are mixed so evenly that their dots cancel in small blocks, and none strays."""
    levels = survey.histogram[0]
    if not 2 < len(levels) <= MOST_DITHER_LEVELS:
        return False
    ranks = np.searchsorted(levels, survey.values[~survey.unknown.any((2, 3))])
    dotted = ranks[np.count_nonzero(np.diff(ranks), (1, 2)) > 2 * PATCH]
    dotted = dotted[_mixed_energy(dotted, 1) > 0]
    if len(dotted) < FEWEST_DOTTED_PATCHES:
        return False
    left = np.stack([_mixed_energy(dotted, side) for side in (2, 4)]) / _mixed_energy(dotted, 1)
    # The picture's edges add to what is left, so the plainer patches decide.
    return bool(np.quantile(left, 0.3, 1).min() < LEFT_BY_POOLING) and _share_of_strays(ranks) < 1e-4


def _mixed_energy(patches: NDArray, side: int) -> NDArray:
    """Of the second differences between blocks, which slopes do not reach."""
    blocks = patches.reshape(-1, PATCH // side, side, PATCH // side, side).sum((2, 4)) / side
    return np.square(np.diff(np.diff(blocks, axis=1), axis=2)).mean((1, 2))


def _share_of_strays(ranks: NDArray) -> float:
    """The samples that lie two levels or more beyond all their neighbours."""
    windows = sliding_window_view(ranks, (3, 3), (1, 2)).reshape(-1, 9)
    centres, rings = windows[:, 4], np.delete(windows, 4, 1)
    return float(np.mean((centres > rings.max(1) + 1) | (centres < rings.min(1) - 1)))


def is_finished_photograph(survey: Survey) -> bool:
    """Whether the frame has 8 bits' worth of levels, in whatever units, and spreads over many of them."""
    return 90 * survey.step < 1 and is_eight_bit(survey)


def is_flat_but_for_rounding(survey: Survey) -> bool:
    """Whether nearly all samples lie on three neighbouring levels, as in a quiet sensor's bias frame."""
    levels, counts = survey.histogram
    near = np.abs(levels) < 1.5 * survey.step
    drawn = len(levels) > 3 and not survey.graded
    return not drawn and bool(np.count_nonzero(near) == 3 and counts[near].sum() > 0.99 * counts.sum())


def is_eight_bit(survey: Survey) -> bool:
    return float(np.ptp(survey.histogram[0])) < 256 * survey.step
