"""Keeps the flux of a frame of few photons, where a small bias is a large share of the light."""

import numpy as np
from numpy.typing import NDArray

WINDOW = 17
PHOTON_REACH = 4 * (WINDOW // 2)


def keep_totals(
    restored: NDArray[np.float32], counted: NDArray[np.float32], floor: float
) -> NDArray[np.float32]:
    """Shares out each pixel's photons over the pixels around it, in proportion to the restored picture."""
    from scipy import ndimage

    def gathered(planes: NDArray) -> NDArray:
        for _ in range(2):
            planes = ndimage.uniform_filter(planes, (1, WINDOW, WINDOW))
        return np.maximum(planes, 0)

    # The trace of light gives photons somewhere to go where the restorer left none.
    light = np.maximum(restored - floor, 0) + np.float32(1e-4)
    return floor + light * gathered((counted - floor) / gathered(light))
