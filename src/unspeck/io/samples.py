"""Uncompressed samples in a file, read and written a block at a time.

A memory map would do, but it keeps what it has touched resident, and a full disk kills its process.
"""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from unspeck import lazy
from unspeck.errors import UnspeckError
from unspeck.lazy import Array, LazyArray, Region, Shape

_PAGE_BYTES = 4096  # reading less saves nothing


@dataclass(frozen=True, eq=False)
class Samples:
    """An array in C order, from `offset` on."""

    stream: Any
    offset: int
    shape: Shape
    dtype: np.dtype
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def lazily(self) -> LazyArray:
        chunks = lazy.grown((1,) * len(self.shape), self.shape, _PAGE_BYTES // self.dtype.itemsize)
        return LazyArray(self.shape, self.dtype, self.read, chunks)

    def read(self, region: Region) -> np.ndarray:
        axis = self._run_axis(region, _PAGE_BYTES)
        runs = np.empty(lazy.extent(region[: axis + 1]) + self.shape[axis + 1 :], self.dtype)
        with self._lock:
            for run in self._sought(region, axis, runs):
                if self.stream.readinto(run) != len(run):
                    raise UnspeckError("the file is truncated")
        return runs[*[slice(None)] * (axis + 1), *region[axis + 1 :]]

    def write(self, region: Region, values: np.ndarray) -> None:
        with self._lock:
            for run in self._sought(
                region, self._run_axis(region, 0), np.ascontiguousarray(values, self.dtype)
            ):
                self.stream.write(run)

    def _run_axis(self, region: Region, slack: int) -> int:
        """The first axis along which the region lies in one piece, or in steps of at most `slack` bytes."""
        return next(
            axis
            for axis in range(len(self.shape))
            if lazy.extent(region[axis + 1 :]) == self.shape[axis + 1 :] or self._strides[axis] <= slack
        )

    def _sought(self, region: Region, axis: int, runs: np.ndarray) -> Iterator[memoryview]:
        """The bytes of each run, with the stream at its place."""
        steps = (
            np.arange(span.start, span.stop) * stride
            for span, stride in zip(region[:axis], self._strides, strict=False)
        )
        starts = np.ravel(self.offset + region[axis].start * self._strides[axis] + sum(np.ix_(*steps)))
        for start, run in zip(starts.tolist(), runs.view(np.uint8).reshape(len(starts), -1), strict=True):
            self.stream.seek(start)
            yield run.data

    @property
    def _strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(self.shape))]


def bytes_of(array: Array, dtype: np.dtype) -> Iterator[memoryview]:
    """Its samples in C order, a block at a time."""
    for region in lazy.blocks(array.shape):
        yield np.ascontiguousarray(array[region], dtype).view(np.uint8).reshape(-1).data


def copied_bytes(source: BinaryIO, count: int) -> Iterator[bytes]:
    """The next `count` bytes, or as many as there are."""
    while piece := source.read(min(count, lazy.BLOCK_SAMPLES)):
        count -= len(piece)
        yield piece
