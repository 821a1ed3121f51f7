"""Runs a restorer only around the few samples that need it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unspeck.frames import Flags
from unspeck.runtime.sessions import Network

CELL = 8
WINDOWS_PER_RUN = 128


def restore_around(restorer: Network, image: NDArray, doubt: NDArray, impulses: Flags) -> NDArray[np.float32]:
    """Restores each cell that holds an impulse from the cells around it. Sides are multiples of CELL."""
    restored = image.copy()
    channels, rows, columns = image.shape
    cells = restored.reshape(channels, rows // CELL, CELL, columns // CELL, CELL).transpose(1, 3, 0, 2, 4)
    marked = np.flatnonzero(impulses.any(0))
    wanted = np.unique(marked // columns // CELL * columns + marked % columns // CELL)
    if not wanted.size:
        return restored
    image_windows, doubt_windows = _windows(image), _windows(doubt)
    for first in range(0, len(wanted), WINDOWS_PER_RUN):
        at = np.divmod(wanted[first : first + WINDOWS_PER_RUN], columns)
        cells[at] = restorer.run(image=image_windows[at], doubt=doubt_windows[at])[
            ..., CELL:-CELL, CELL:-CELL
        ]
    return restored


def _windows(planes: NDArray) -> NDArray:
    padded = np.pad(planes, ((0, 0), (CELL, CELL), (CELL, CELL)), "reflect")
    return sliding_window_view(padded, (3 * CELL, 3 * CELL), (1, 2))[:, ::CELL, ::CELL].transpose(
        1, 2, 0, 3, 4
    )
