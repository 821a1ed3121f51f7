"""What a stack shows of its sensor that no single frame can."""

import numpy as np
from numpy.typing import NDArray

FRAMES_COMPARED = 25
NEIGHBOURHOOD = 9
FALSE_ALARMS = 0.02  # expected in a whole frame


def spread_frames(count: int, most: int = FRAMES_COMPARED) -> list[int]:
    """Up to `most` frame numbers, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).astype(int)).tolist()


def middle_frames(stack: NDArray) -> NDArray:
    """Each pixel's median, in which passing hits leave no trace. An even count of frames has two."""
    return np.sort(stack, axis=0)[(len(stack) - 1) // 2 : len(stack) // 2 + 1]


def stuck_pixels(stack: NDArray) -> NDArray[np.bool_]:
    """The pixels of a (frames, rows, columns) stack that never change, where that cannot be chance."""
    from scipy import ndimage

    intervals = len(stack) - 1
    repeats = (stack[1:] == stack[:-1]).sum(0, np.float32)
    still = repeats == intervals
    # Clipping holds real pixels still too, such as the core of a saturated star.
    suspects = still & (stack[0] > np.fmin.reduce(stack, None)) & (stack[0] < np.fmax.reduce(stack, None))
    if not suspects.any():
        return suspects

    def nearby(values: NDArray) -> NDArray:
        return NEIGHBOURHOOD**2 * ndimage.uniform_filter(values.astype(np.float32), NEIGHBOURHOOD)[suspects]

    changing = nearby(~still)
    chance = (nearby(repeats * ~still) + 1) / (changing * intervals + 1)
    # A still neighbourhood is a still scene; and the margin is for grain that differs from pixel to pixel.
    improbable = np.minimum(2 * chance, 1) ** intervals * still.size < FALSE_ALARMS
    suspects[suspects] = improbable & (changing > 0.6 * NEIGHBOURHOOD**2)
    return suspects
