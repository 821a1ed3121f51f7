"""Arrays too large for memory, which are read or computed only where they are looked at."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

Shape = tuple[int, ...]
Region = tuple[slice, ...]
"""A start and a stop for every axis."""
type Array = Any
"""A NumPy array, or one that only acts like it."""

BLOCK_SAMPLES = 2**22


@dataclass(frozen=True, eq=False)
class LazyArray(NDArrayOperatorsMixin):
    """Slices, transposes, operators and ufuncs stay lazy. Any other NumPy function reads all of it."""

    shape: Shape
    dtype: np.dtype
    read: Callable[[Region], NDArray]
    """Called from several threads. What it returns is never written to."""
    chunks: Shape
    """To read less than this at a time costs as much."""
    mask: LazyArray | None = None
    """As in a masked array, but for the public functions only: views do not keep it."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> LazyArray:
        return self.transpose(range(self.ndim)[::-1])

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.array(self.read(whole(self.shape)), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Array:
        if method == "__call__" and not options:
            return mapped(ufunc, *inputs)
        return getattr(ufunc, method)(*map(loaded, inputs), **options)

    def __getitem__(self, key: Any) -> LazyArray:
        key = key if isinstance(key, tuple) else (key,)
        gap = next((at for at, each in enumerate(key) if each is Ellipsis), len(key))
        missing = self.ndim - sum(each is not None and each is not Ellipsis for each in key)
        key, axes = (*key[:gap], *[slice(None)] * missing, *key[gap + 1 :]), iter(range(self.ndim))
        picks: list[int | range | None] = []
        shape, chunks = [], []
        for each in key:
            axis = None if each is None else next(axes)
            picks.append(pick := None if axis is None else range(self.shape[axis])[each])
            if not isinstance(pick, int):
                shape.append(1 if pick is None else len(pick))
                chunks.append(1 if axis is None else min(self.chunks[axis], shape[-1]))
        return LazyArray(tuple(shape), self.dtype, lambda region: self._picked(picks, region), tuple(chunks))

    def _picked(self, picks: Sequence[int | range | None], region: Region) -> NDArray:
        spans, bounds = iter(region), []
        within: list[Any] = []
        for pick in picks:
            if isinstance(pick, int):
                bounds.append(slice(pick, pick + 1))
                within.append(0)
            elif pick is None:
                next(spans)
                within.append(None)
            else:
                part = pick[next(spans)]
                bounds.append(slice(min(part[0], part[-1]), max(part[0], part[-1]) + 1))
                within.append(slice(None, None, part.step))
        return self.read(tuple(bounds))[*within, ...]

    def transpose(self, axes: Any) -> LazyArray:
        order = [int(axis) for axis in axes]

        def read(region: Region) -> NDArray:
            return self.read(tuple(region[order.index(axis)] for axis in range(self.ndim))).transpose(order)

        shape, chunks = (tuple(each[axis] for axis in order) for each in (self.shape, self.chunks))
        return LazyArray(shape, self.dtype, read, chunks)

    def swapaxes(self, first: int, second: int) -> LazyArray:
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def squeeze(self) -> LazyArray:
        return self[tuple(0 if size == 1 else slice(None) for size in self.shape)]

    def reshape(self, *shape: Any) -> LazyArray:
        """Meant for regrouping frames: the axes that change are read one index at a time."""
        wanted = np.broadcast_to(False, self.shape).reshape(*shape).shape
        old, new = self.squeeze(), tuple(size for size in wanted if size != 1)
        agreeing = zip(old.shape[::-1], new[::-1], strict=False)
        kept = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], agreeing)))
        old_lead, lead = old.shape[: old.ndim - kept], len(new) - kept

        def read(region: Region) -> NDArray:
            part = np.empty(extent(region), self.dtype)
            for index, place in zip(np.ndindex(part.shape[:lead]), places(region[:lead]), strict=True):
                origin = np.unravel_index(np.ravel_multi_index(place, new[:lead]), old_lead)
                part[index] = loaded(old[*origin, *region[lead:]])
            return part

        chunks = (*[1] * lead, *old.chunks[len(old_lead) :])
        regrouped = LazyArray(new, self.dtype, read, chunks) if lead else old
        return regrouped[tuple(None if size == 1 else slice(None) for size in wanted)]

    def astype(self, dtype: DTypeLike, copy: bool = True) -> LazyArray:
        return mapped(lambda part: part.astype(dtype, copy=False), self)


def assembled(
    shape: Shape, dtype: np.dtype, cell: Shape, read_part: Callable[[Region], NDArray]
) -> LazyArray:
    """From a function that is asked only for regions within one cell of a grid."""

    def read(region: Region) -> NDArray:
        values = np.empty(extent(region), dtype)
        for part in grid(region, cell):
            values[relative(part, region)] = read_part(part)
        return values

    return LazyArray(shape, dtype, read, tuple(map(min, cell, shape, strict=False)))


def as_lazy(array: Array) -> LazyArray:
    return (
        array if is_lazy(array) else LazyArray(array.shape, array.dtype, array.__getitem__, (1,) * array.ndim)
    )


def is_lazy(array: object) -> bool:
    return isinstance(array, LazyArray)


def fits_in_memory(samples: int) -> bool:
    """Whether so many may be held at once, to keep a picture or a page in one piece."""
    return samples <= 2 * BLOCK_SAMPLES


def loaded(array: Array) -> Array:
    """In memory if it was lazy; anything else as it is."""
    return np.asarray(array) if is_lazy(array) else array


def mapped(function: Callable[..., NDArray], *operands: Any) -> Array:
    """Applies a function of single samples, lazily if an operand is lazy. The first such gives the chunks."""
    first = next(filter(is_lazy, operands), None)
    if first is None:
        return function(*operands)

    def parts(take: Callable[[Array], NDArray]) -> list[Any]:
        return [take(broadcast(each, first.shape)) if np.ndim(each) else each for each in operands]

    def read(region: Region) -> NDArray:
        return function(*parts(lambda each: loaded(each[region])))

    with np.errstate(all="ignore"):
        dtype = function(*parts(lambda each: np.ones(1, each.dtype))).dtype
    return LazyArray(first.shape, dtype, read, first.chunks)


def mapped_pixels(function: Callable[..., NDArray], *operands: Array) -> Array:
    """Like `mapped`, for a function that needs all of the last axis and may change its length."""
    first = next(filter(is_lazy, operands), None)
    if first is None:
        return function(*operands)

    def read(region: Region) -> NDArray:
        return function(*(loaded(each[region[:-1]]) for each in operands))[..., region[-1]]

    trial = function(*(np.ones((1, each.shape[-1]), each.dtype) for each in operands))
    length = trial.shape[-1]
    return LazyArray((*first.shape[:-1], length), trial.dtype, read, (*first.chunks[:-1], length))


def broadcast(array: Array, shape: Shape) -> Array:
    if not is_lazy(array):
        return np.broadcast_to(array, shape)
    if array.shape == shape:
        return array
    array = array[(None,) * (len(shape) - array.ndim)]
    repeated = [own != size for own, size in zip(array.shape, shape, strict=True)]

    def read(region: Region) -> NDArray:
        once = tuple(slice(0, 1) if each else span for each, span in zip(repeated, region, strict=True))
        return np.broadcast_to(array.read(once), extent(region))

    chunks = tuple(np.where(repeated, shape, array.chunks).tolist())
    return LazyArray(shape, array.dtype, read, chunks)


def with_axis(array: Array, axis: int) -> Array:
    """A view with a new axis of length one."""
    return array[*[slice(None)] * (axis % (array.ndim + 1)), None]


def any_along(flags: Array, axis: int) -> Array:
    return mapped_pixels(lambda part: part.any(-1, keepdims=True), np.moveaxis(flags, axis, -1))[..., 0]


def anywhere(function: Callable[..., NDArray], *arrays: Array) -> bool:
    """Whether a function of single samples is true of any, found a block at a time."""
    return any(function(*parts).any() for parts in parts_of(*arrays))


def parts_of(*arrays: Array) -> Iterator[list[NDArray]]:
    """Matching blocks of arrays of one shape, cut to suit the first."""
    for region in blocks(arrays[0].shape, arrays[0].chunks if is_lazy(arrays[0]) else None):
        yield [loaded(each[region]) for each in arrays]


def blocks(shape: Shape, chunks: Shape | None = None) -> Iterator[Region]:
    """Regions of whole chunks that fit in memory. Without chunks they follow each other in C order."""
    return grid(whole(shape), grown(chunks or (1,) * len(shape), shape, BLOCK_SAMPLES))


def grown(chunks: Shape, shape: Shape, samples: int) -> Shape:
    """The largest multiple of a chunk within `samples`, grown from the last axis backwards."""
    block = [min(chunk, size) for chunk, size in zip(chunks, shape, strict=True)]
    for axis in reversed(range(len(shape))):
        block[axis] = min(block[axis] * max(samples // math.prod(block), 1), shape[axis])
        if block[axis] < shape[axis]:
            break
    return tuple(block)


def grid(region: Region, cell: Shape) -> Iterator[Region]:
    """The parts into which a grid that starts at zero cuts a region."""

    def spans(span: slice, step: int) -> list[slice]:
        starts = range(span.start // step * step, span.stop, step)
        return [slice(max(start, span.start), min(start + step, span.stop)) for start in starts]

    return itertools.product(*map(spans, region, cell, strict=True))


def places(region: Region) -> Iterator[tuple[int, ...]]:
    """The index of each sample in a region."""
    return itertools.product(*(range(span.start, span.stop) for span in region))


def whole(shape: Shape) -> Region:
    return tuple(slice(0, size) for size in shape)


def extent(region: Region) -> Shape:
    return tuple(span.stop - span.start for span in region)


def shared(first: Region, second: Region) -> Region | None:
    pairs = zip(first, second, strict=True)
    common = tuple(slice(max(one.start, other.start), min(one.stop, other.stop)) for one, other in pairs)
    return common if all(span.start < span.stop for span in common) else None


def relative(region: Region, outer: Region) -> Region:
    """A region as counted from the corner of another."""
    pairs = zip(region, outer, strict=True)
    return tuple(slice(span.start - base.start, span.stop - base.start) for span, base in pairs)
