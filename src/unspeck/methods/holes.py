"""Stand-in values for unknown samples, so that filters see no false edge at a gap."""

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Tile

NETWORK_REACH = 6  # how deep into a hole the restorers fill well


def bridge_holes(tile: Tile) -> tuple[NDArray[np.float32], Flags | None]:
    """The tile with unknown samples set from known ones, and those of them that a network should fill."""
    if tile.unknown is None:
        return tile.values, None
    from scipy import ndimage

    values, shallow = tile.values.copy(), tile.unknown.copy()
    for plane, unknown, gaps in zip(values, tile.unknown, shallow, strict=True):
        if unknown.all() or not unknown.any():
            continue
        depth, nearest = ndimage.distance_transform_edt(unknown, return_indices=True)
        plane[unknown] = plane[nearest[0][unknown], nearest[1][unknown]]
        if (deep := depth > NETWORK_REACH).any():
            plane[deep] = ndimage.uniform_filter(ndimage.uniform_filter(plane, 11), 11)[deep]
            gaps &= ~deep
    return values, shallow
