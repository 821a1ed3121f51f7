"""Uses each crop more than once, since drawing one can cost more than learning from it."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import torch
from torch import Tensor

ECHO_DELAY = 20  # in batches
ECHO_TURNS = (7, 1, 6)
POOL_BYTES = 2**31
FEWEST_BATCHES = 8


def echoed(batches: Iterator[Any]) -> Iterator[Any]:
    """Each batch comes again later, mirrored in each of several ways."""
    recent: deque[Any] = deque(maxlen=len(ECHO_TURNS) * ECHO_DELAY + 1)
    for batch in batches:
        yield batch
        recent.appendleft(batch)
        for age, turn in zip(range(ECHO_DELAY, len(recent), ECHO_DELAY), ECHO_TURNS, strict=False):
            yield turned(recent[age], turn)


def replayed(fresh: Iterator[Any], prepare: Callable[[Any], Any]) -> Iterator[Any]:
    """Batches of recent crops, so that a GPU never waits. `prepare` brings a fresh batch onto it."""
    pool = _Pool(prepare(next(fresh)))
    while pool.added < FEWEST_BATCHES:
        pool.add(prepare(next(fresh)))
    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(next, fresh)
        for turn in count():
            if coming.done():
                batch, coming = coming.result(), fetcher.submit(next, fresh)
                pool.add(prepare(batch))
            yield turned(pool.draw(), turn)


def turned(batch: Any, turn: int) -> Any:
    """One of the eight ways to turn and mirror the batch's pictures."""
    mirrored_axes = [axis for axis, bit in ((2, 1), (3, 2)) if turn & bit]

    def turn_one(pictures: Tensor) -> Tensor:
        return (pictures.mT if turn & 4 else pictures).flip(mirrored_axes)

    return type(batch)(*(turn_one(field) if field.ndim == 4 else field for field in batch))


class _Pool:
    """The latest batches."""

    def __init__(self, first: Any) -> None:
        self._kind, self._size, self.added = type(first), len(first[0]), 0
        self._capacity = max(POOL_BYTES // sum(field.nbytes for field in first), FEWEST_BATCHES)
        self._fields = [field.new_empty(self._capacity, *field.shape) for field in first]
        self.add(first)

    def add(self, batch: Any) -> None:
        for stored, field in zip(self._fields, batch, strict=True):
            stored[self.added % self._capacity] = field
        self.added += 1

    def draw(self) -> Any:
        crops = min(self.added, self._capacity) * self._size
        chosen = torch.randint(crops, (self._size,), device=self._fields[0].device)
        return self._kind(*(stored.flatten(0, 1).index_select(0, chosen) for stored in self._fields))
