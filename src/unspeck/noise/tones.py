"""Pictures that were reduced to a few tones, whose own dots look like impulses."""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import PATCH, Survey, centres_and_rings

MOST_TONES = 8  # with more, the dots are too faint to pass for impulses
MOST_STRAYS = 1e-4
FEWEST_DOTTED_PATCHES = 8
LEFT_BY_POOLING = 0.65  # of a dither's energy, at most; all of white noise's is left


def is_clean_in_few_tones(survey: Survey) -> bool:
    """Whether a frame is dithered or posterised, and no dot lies two tones beyond all its neighbours."""
    levels = survey.histogram[0]
    if not 2 < len(levels) <= MOST_TONES:
        return False
    ranks = np.searchsorted(levels, survey.values[~survey.unknown.any((2, 3))])
    if not ranks.size:
        return False
    centres, rings = centres_and_rings(ranks)
    if np.mean((centres > rings.max(0) + 1) | (centres < rings.min(0) - 1)) > MOST_STRAYS:
        return False
    return _is_dithered(ranks) or (not survey.holds_counts and _tones_form_areas(ranks))


def _tones_form_areas(ranks: NDArray) -> bool:
    """Whether each comes in runs more often than chance has it, and than impulses ever do."""
    for rank in np.unique(ranks):
        area = ranks == rank
        followed = np.count_nonzero(area[..., 1:] & area[..., :-1]) / np.count_nonzero(area)
        if area.mean() < 0.5 and followed < area.mean() + 0.1:
            return False
    return True


def _is_dithered(ranks: NDArray) -> bool:
    """Whether the tones are mixed so evenly that their dots cancel in small blocks."""
    dotted = ranks[(np.count_nonzero(np.diff(ranks), (1, 2)) > 2 * PATCH) & (_mixed_energy(ranks, 1) > 0)]
    if len(dotted) < FEWEST_DOTTED_PATCHES:
        return False
    left = np.stack([_mixed_energy(dotted, side) for side in (2, 4)]) / _mixed_energy(dotted, 1)
    # The picture's edges add to what is left, so the plainer patches decide.
    return bool(np.quantile(left, 0.3, 1).min() < LEFT_BY_POOLING)


def _mixed_energy(patches: NDArray, side: int) -> NDArray:
    """Of the second differences between blocks, which slopes do not reach."""
    blocks = patches.reshape(-1, PATCH // side, side, PATCH // side, side).sum((2, 4)) / side
    return np.square(np.diff(np.diff(blocks, axis=1), axis=2)).mean((1, 2))
