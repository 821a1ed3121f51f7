"""A huge picture of which only some pieces are at hand: those that its survey reads, or one tile."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unspeck import lazy
from unspeck.errors import UnspeckError
from unspeck.lazy import LazyArray, Region, Shape
from unspeck.stacks import Stack


@dataclass(frozen=True, eq=False)
class Piece:
    """Part of a picture, with its place there."""

    region: Region
    stack: Stack

    def cut(self, regions: Iterable[Region]) -> list[Piece]:
        """Copies of what it holds of these."""
        inside = filter(None, (lazy.shared(region, self.region) for region in regions))
        return [Piece(each, self.stack[lazy.relative(each, self.region)].map(np.copy)) for each in inside]


@lru_cache(4)
def surveyed_regions(shape: Shape, mosaic: bool) -> tuple[Region, ...]:
    """Noted while a blank picture is surveyed, so that they cannot drift from those that a survey reads."""
    regions = []

    def read(region: Region) -> NDArray:
        regions.append(region)
        return np.zeros(lazy.extent(region), np.uint8)

    Stack(LazyArray(shape, np.dtype(np.uint8), read, shape), mosaic=mosaic).surveys()
    return tuple(regions)


def patchwork(shape: Shape, pieces: Sequence[Piece]) -> Stack:
    """A whole picture, which can be read only where there are pieces."""

    def read(field: int, dtype: np.dtype, region: Region) -> NDArray:
        part, known = np.empty(lazy.extent(region), dtype), np.zeros(lazy.extent(region), bool)
        for piece in pieces:
            if common := lazy.shared(region, piece.region):
                source: Any = piece.stack.arrays[field]
                part[lazy.relative(common, region)] = source[lazy.relative(common, piece.region)]
                known[lazy.relative(common, region)] = True
        if not known.all():
            raise UnspeckError("The model sees further than the tiles of a Dask array overlap.")
        return part

    arrays = [
        None if each is None else LazyArray(shape, each.dtype, partial(read, field, each.dtype), shape)
        for field, each in enumerate(pieces[0].stack.arrays)
    ]
    return Stack.from_arrays(arrays, pieces[0].stack.mosaic)
