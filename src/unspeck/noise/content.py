"""Frames whose real content looks like noise: graphics, finished photographs and bias frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unspeck.frames import PATCH, Flags, Survey, centres_and_rings

QUIET_SIDE = 9
FLAT_SIDE = 8
FAINTEST_DOT = 0.1  # of the frame's range


def is_clean_graphic(survey: Survey) -> bool:
    """Whether most detail lies among exactly flat areas, and no stray dot lies in those.

    Noise would fall on the flat areas as on the rest.
    """
    values = survey.values
    steps = (values[..., 1:, 1:] != values[..., 1:, :-1]) | (values[..., 1:, 1:] != values[..., :-1, 1:])
    steps = steps.any(1)
    middle = slice(QUIET_SIDE - 1, 1 - QUIET_SIDE)  # a thinner strip of a grainy picture would look drawn
    detailed = steps[:, middle, middle].any((1, 2))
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
    if quiet <= 0.05 * nearby.size or dots.sum() > 2e-5 * quiet:
        return False
    # Padding is quiet beside any noise, and so is white beside salt and black beside pepper.
    return bool(_strewn_with_dots(values[detailed]).sum() <= 0.25 * detailed.sum())


def without_padding(survey: Survey) -> Survey:
    """Flat areas count against impulses, but for borders that were added after plenty of them."""
    flat = has_flat_block(survey.values).all(1)
    if not 0.05 < flat.mean() < 0.9 or _strewn_with_dots(survey.values[~flat]).mean() < 0.7:
        return survey
    return survey.part(~flat)


def has_flat_block(patches: NDArray) -> Flags:
    """For each of (..., PATCH, PATCH). It must be large, since grain of under a count leaves small ones."""
    blocks = patches.reshape(*patches.shape[:-2], PATCH // FLAT_SIDE, FLAT_SIDE, -1, FLAT_SIDE)
    return (blocks == blocks[..., :1, :, :1]).all(-3).all(-1).any((-2, -1))


def _strewn_with_dots(patches: NDArray) -> Flags:
    """Lone dots in rows and columns next to each other, unlike those of text, a dotted line or a grid."""
    centres, rings = centres_and_rings(patches)
    low, high = rings.min(0), rings.max(0)
    dots = (np.maximum(centres - high, low - centres) > np.maximum(2 * (high - low), FAINTEST_DOT)).any(1)
    rows, columns = dots.any(2), dots.any(1)
    return np.minimum(*(np.count_nonzero(each[:, 1:] & each[:, :-1], 1) for each in (rows, columns))) >= 3


def is_finished_photograph(survey: Survey) -> bool:
    """Whether the frame has 8 bits' worth of levels, in whatever units, and spreads over many of them."""
    return 90 * survey.step < 1 and is_eight_bit(survey)


def is_flat_but_for_rounding(survey: Survey) -> bool:
    """Whether nearly all samples lie on three neighbouring levels, as in a quiet sensor's bias frame."""
    levels, counts = survey.histogram
    near = np.abs(levels) < 1.5 * survey.step
    return survey.graded and bool(np.count_nonzero(near) == 3 and counts[near].sum() > 0.99 * counts.sum())


def is_eight_bit(survey: Survey) -> bool:
    return float(np.ptp(survey.histogram[0])) < 256 * survey.step
