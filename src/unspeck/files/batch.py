"""Running jobs: read, compute and write, with a bad file stopping no other."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np

from unspeck import io, lazy
from unspeck.errors import UnspeckError
from unspeck.files.failures import failure_of
from unspeck.files.masks import mask_image
from unspeck.files.planning import Job
from unspeck.files.tasks import Edit, Task
from unspeck.files.workspace import Workspace
from unspeck.report.review import Review

Advance = Callable[[Path, float], object]
"""Is told a streamed source, and a further share of its work that is done."""

_NOTHING_CHOSEN = "It holds no dataset to work on by default, so it is left as it is."
_WRITES_IN_FLIGHT = 2
_LARGEST_OVERLAPPED = 2**27  # in bytes; with larger files, overlap would multiply the memory or scratch space


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path
    status: Literal["written", "skipped", "failed"]
    pixels: int | None = None
    changed_pixels: int | None = None
    """How many pixels the task changed, before any lossy encoding."""
    notes: tuple[str, ...] = ()
    error: str | None = None
    mask_target: Path | None = None
    review: Review | None = None


@dataclass(frozen=True)
class _Loaded:
    job: Job
    image: io.ImageFile
    chosen: list[int]
    notes: tuple[str, ...]
    existing: tuple[Path, ...]
    """Outputs that a resumed batch leaves as they are."""
    files: ExitStack
    """What stays open until the job is stored."""

    @property
    def is_large(self) -> bool:
        return sum(layer.pixels.nbytes for layer in self.image.layers) > _LARGEST_OVERLAPPED

    def close(self) -> None:
        with suppress(OSError):  # a scratch file on a full disk fails once more
            self.files.close()

    @property
    def layers(self) -> list[io.Layer]:
        return [self.image.layers[position] for position in self.chosen]


def run_job(job: Job, task: Task, advance: Advance | None = None) -> Outcome:
    """Do one file from start to end. Its arguments and result can be pickled."""
    return _store(_compute(_load(job, task), task, advance), task)


def run_batch(jobs: Sequence[Job], task: Task, advance: Advance | None = None) -> Iterator[Outcome]:
    """Yield each job's outcome in order, reading the next file and writing the last while one is computed."""
    writes: deque[Future[Outcome]] = deque()
    reading: Future[_Loaded | Outcome] | None = None
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(_WRITES_IN_FLIGHT) as writer:
        for job, following in zip_longest(jobs, jobs[1:]):
            loaded = reading.result() if reading else _load(job, task)
            alone = isinstance(loaded, _Loaded) and loaded.is_large
            reading = reader.submit(_load, following, task) if following and not alone else None
            writes.append(writer.submit(_store, _compute(loaded, task, advance), task))
            del loaded  # or it would stay in memory while the next is read
            while writes and (writes[0].done() or len(writes) > _WRITES_IN_FLIGHT or not reading):
                yield writes.popleft().result()


def settled_by_existing_outputs(job: Job) -> Outcome | None:
    """The outcome of a job that must not start, or need not."""
    existing = _existing(job)
    if existing and not job.skip_existing:
        exists = f"{existing[0]} already exists; --overwrite replaces it and --skip-existing passes it over."
        return failed(job, UnspeckError(exists))
    if existing == job.outputs:
        return Outcome(job.source, job.target, "skipped", mask_target=job.mask_target)
    return None


def failed(job: Job, error: Exception) -> Outcome:
    return Outcome(job.source, job.target, "failed", error=failure_of(job.source, error))


def _existing(job: Job) -> tuple[Path, ...]:
    return tuple(path for path in job.outputs if os.path.lexists(path) and not job.overwrite)


def _load(job: Job, task: Task) -> _Loaded | Outcome:
    if outcome := settled_by_existing_outputs(job):
        return outcome
    try:
        with ExitStack() as files:
            image, chosen = task.selection.apply(files.enter_context(io.opened(job.source)))
            notes: tuple[str, ...] = () if chosen else (_NOTHING_CHOSEN,)
            if _leaves_others_behind(image, job.target, task) and len(chosen) < len(image.layers):
                notes += ("Only the chosen dataset was written.",)
                image = replace(image, layers=tuple(image.layers[position] for position in chosen))
                chosen = list(range(len(chosen)))
            io.check_writable(image, job.target, lossless=task.exact, dtype=task.dtype)
            job = job if chosen else replace(job, mask_target=None)
            if job.mask_target:
                layers = (image.layers[position] for position in chosen)
                blank = [(each, lazy.as_lazy(np.broadcast_to(False, each.pixels.shape))) for each in layers]
                io.check_writable(mask_image(image, blank, job.mask_target), job.mask_target)
            return _Loaded(job, image, chosen, notes, _existing(job), files.pop_all())
    except Exception as error:
        return failed(job, error)


def _leaves_others_behind(image: io.ImageFile, target: Path, task: Task) -> bool:
    named = io.format_named_by(target)
    if named is None:
        return False
    leaves_a_tree = image.format.streams == "always" and named is not image.format
    return leaves_a_tree or bool(task.selection.datasets and not named.several_layers)


def _compute(
    loaded: _Loaded | Outcome, task: Task, advance: Advance | None
) -> tuple[_Loaded, Edit] | Outcome:
    if isinstance(loaded, Outcome):
        return loaded
    job = loaded.job
    try:
        is_copied = io.format_named_by(job.target) is loaded.image.format
        size = job.source.stat().st_size if is_copied else 0
        workspace = Workspace(job.target.parent, loaded.files, advance and partial(advance, job.source), size)
        return loaded, task.edit(loaded.image, loaded.chosen, workspace)
    except Exception as error:
        loaded.close()
        return failed(job, error)


def _store(computed: tuple[_Loaded, Edit] | Outcome, task: Task) -> Outcome:
    if isinstance(computed, Outcome):
        return computed
    loaded, edit = computed
    job = loaded.job
    try:
        pairs = zip(loaded.layers, (edit.image.layers[position] for position in loaded.chosen), strict=True)
        changed = sum(_changed_pixels(before, after) for before, after in pairs)
        notes = loaded.notes + edit.notes
        if job.target not in loaded.existing:
            notes += io.write(
                edit.image, job.target, overwrite=job.overwrite, lossless=task.exact, history=edit.history
            )
        if job.mask_target and job.mask_target not in loaded.existing:
            flagged = list(zip(loaded.layers, edit.flags, strict=True))
            mask = mask_image(loaded.image, flagged, job.mask_target)
            io.write(mask, job.mask_target, overwrite=job.overwrite)
    except Exception as error:
        return failed(job, error)
    finally:
        loaded.close()
    pixels = sum(math.prod(layer.plane_shape) for layer in loaded.layers)
    return Outcome(
        job.source, job.target, "written", pixels, changed, notes, None, job.mask_target, edit.review
    )


def _changed_pixels(before: io.Layer, after: io.Layer) -> int:
    axis = before.channel_axis
    old, new = (
        each[..., None] if axis is None else np.moveaxis(each, axis, -1)
        for each in (before.pixels, after.pixels)
    )
    *chunks, channels = old.chunks if lazy.is_lazy(old) else (*[1] * (old.ndim - 1), before.channels)
    block, count = lazy.grown(tuple(chunks), old.shape[:-1], lazy.BLOCK_SAMPLES // channels), 0
    for region in lazy.grid(lazy.whole(old.shape[:-1]), block):
        changed = np.zeros(lazy.extent(region), bool)
        for first in range(0, before.channels, channels):  # as many at a time as are stored together
            parts = (np.asarray(each[*region, first : first + channels]) for each in (old, new))
            changed |= reduce(np.logical_or, np.moveaxis(io.differences(*parts), -1, 0))  # quicker than any()
        count += int(np.count_nonzero(changed))
    return count
