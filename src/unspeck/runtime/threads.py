"""Spreads work over the processor's cores. No pool outlives its call, so a fork finds none to break."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

Spread = Callable[..., Iterator[Any]]

_granted: ContextVar[tuple[int, Spread]] = ContextVar("granted threads", default=(1, map))


def available_cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def spread_over(count: int) -> Iterator[Spread]:
    """Yields a `map` whose calls see the caller's context variables."""
    if count == 1:
        yield map
        return
    context, pool = copy_context(), ThreadPoolExecutor(count)
    try:
        yield lambda function, items: pool.map(lambda item: context.copy().run(function, item), items)
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every tile


@contextmanager
def granting(count: int) -> Iterator[None]:
    """Lets the work within use this many threads, where there is no other work for them."""
    with spread_over(count) as spread:
        token = _granted.set((count, spread))
        try:
            yield
        finally:
            _granted.reset(token)


def granted_threads() -> tuple[int, Spread]:
    """How many, and a `map` over them."""
    return _granted.get()
