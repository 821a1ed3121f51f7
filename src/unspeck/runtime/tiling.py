"""Where to cut a frame. Geometry only."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

TALLNESS = 3  # restorers work down a tile in strips, and those of a narrow one fit the cache

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Cut:
    read: Window  # from the frame, halo included
    crop: Window  # from what was read
    paste: Window  # into the frame


def cut_frame(rows: int, columns: int, count: int, halo: int, alignment: int) -> list[Cut]:
    """About `count` tiles of equal size that start on multiples of `alignment`, with little halo."""
    divisors = (n for n in range(1, count + 1) if count % n == 0)
    down = min(divisors, key=lambda n: TALLNESS * n * columns + count // n * rows)
    return [
        cut_around((slice(*vertical), slice(*horizontal)), rows, columns, halo, alignment)
        for vertical, horizontal in product(
            _spans(rows, down, alignment), _spans(columns, count // down, alignment)
        )
    ]


def cut_around(paste: Window, rows: int, columns: int, halo: int, alignment: int) -> Cut:
    """What must be read to get `paste` right."""

    def widened(span: slice, size: int) -> slice:
        start, stop = (span.start - halo) // alignment, math.ceil((span.stop + halo) / alignment)
        return slice(max(start * alignment, 0), min(stop * alignment, size))

    def within(span: slice, read: slice) -> slice:
        return slice(span.start - read.start, span.stop - read.start)

    read = widened(paste[0], rows), widened(paste[1], columns)
    return Cut(read, (within(paste[0], read[0]), within(paste[1], read[1])), paste)


def _spans(size: int, count: int, alignment: int) -> list[tuple[int, int]]:
    edges = {round(size * index / count / alignment) * alignment for index in range(count)}
    return list(pairwise(sorted({min(edge, size) for edge in edges} | {size})))
