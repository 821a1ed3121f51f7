"""Runs a network only around the few samples that need it."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

CELL = 8
WINDOWS_PER_RUN = 128
FEW_CELLS = 0.08


def are_few(marks: NDArray[np.bool_]) -> bool:
    """Whether running around the marks in these patches costs less than running over them all."""
    return len(_marked_cells(marks.reshape(1, -1, marks.shape[-1]))[0]) * CELL**2 < FEW_CELLS * marks.size


def _marked_cells(marks: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and column of each cell of (channels, rows, columns) that holds a mark."""
    columns = marks.shape[-1]
    marked = np.flatnonzero(marks.any(0))
    return np.divmod(np.unique(marked // columns // CELL * columns + marked % columns // CELL), columns)


def run_around(
    run: Callable[..., NDArray], marks: NDArray[np.bool_], result: NDArray, **inputs: NDArray
) -> None:
    """Writes into each marked cell of `result` what `run` makes of that cell and the eight around it.

    Each array is (channels, rows, columns), with sides that are multiples of CELL.
    """
    down, across = _marked_cells(marks)
    if not down.size:
        return
    channels, rows, columns = result.shape
    cells = result.reshape(channels, rows // CELL, CELL, columns // CELL, CELL).transpose(1, 3, 0, 2, 4)
    windows = {name: _windows(planes) for name, planes in inputs.items()}
    for first in range(0, len(down), WINDOWS_PER_RUN):
        at = down[first : first + WINDOWS_PER_RUN], across[first : first + WINDOWS_PER_RUN]
        cells[at] = run(**{name: each[at] for name, each in windows.items()})[..., CELL:-CELL, CELL:-CELL]


def _windows(planes: NDArray) -> NDArray:
    padded = np.pad(planes, ((0, 0), (CELL, CELL), (CELL, CELL)), "reflect")
    windows = sliding_window_view(padded, (3 * CELL, 3 * CELL), (1, 2))
    return windows[:, ::CELL, ::CELL].transpose(1, 2, 0, 3, 4)
