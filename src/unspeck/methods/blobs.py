"""Tells the blobs that the camera restorer removed from the grain that it removed with them."""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags
from unspeck.noise.camera import CameraNoise

RING_REACH = 7  # JPEG spreads an impulse over its 8×8 block
CORE_LEVELS, CORE_SIGMAS = 20, 4.5
RING_LEVELS, RING_SIGMAS = 1.0, 2.0


def blobs_removed(image: NDArray[np.float32], restored: NDArray[np.float32], noise: CameraNoise) -> Flags:
    """Whole pixels of (channels, rows, columns): large changes, and the smaller ones that ring them."""
    from scipy import ndimage

    change = np.abs(restored - image).max(0)
    cores = change > max(CORE_LEVELS * noise.level, CORE_SIGMAS * noise.sigma)
    rings = change > max(RING_LEVELS * noise.level, RING_SIGMAS * noise.sigma * noise.plain)
    return np.broadcast_to(rings & ndimage.maximum_filter(cores, 2 * RING_REACH + 1), image.shape).copy()
