"""Running jobs: read, compute and write, with a bad file stopping no other."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Literal

import numpy as np

from unspeck import io
from unspeck.errors import UnspeckError
from unspeck.files.failures import failure_of
from unspeck.files.masks import mask_image
from unspeck.files.planning import Job
from unspeck.files.tasks import Edit, Task
from unspeck.report.review import Review

_WRITES_IN_FLIGHT = 2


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

    @property
    def layers(self) -> list[io.Layer]:
        return [self.image.layers[position] for position in self.chosen]


def run_job(job: Job, task: Task) -> Outcome:
    """Do one file from start to end. Its arguments and result can be pickled."""
    return _store(_compute(_load(job, task), task), task)


def run_batch(jobs: Sequence[Job], task: Task) -> Iterator[Outcome]:
    """Yield each job's outcome in order, reading the next file and writing the last while one is computed."""
    if not jobs:
        return
    writes: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(_WRITES_IN_FLIGHT) as writer:
        reading = reader.submit(_load, jobs[0], task)
        for following in (*jobs[1:], None):
            loaded = reading.result()
            if following:
                reading = reader.submit(_load, following, task)
            writes.append(writer.submit(_store, _compute(loaded, task), task))
            while writes and (writes[0].done() or len(writes) > _WRITES_IN_FLIGHT or not following):
                yield writes.popleft().result()


def _load(job: Job, task: Task) -> _Loaded | Outcome:
    existing = tuple(path for path in job.outputs if os.path.lexists(path) and not job.overwrite)
    if existing and not job.skip_existing:
        exists = f"{existing[0]} already exists; --overwrite replaces it and --skip-existing passes it over."
        return _failed(job, UnspeckError(exists))
    if existing == job.outputs:
        return Outcome(job.source, job.target, "skipped", mask_target=job.mask_target)
    try:
        image, chosen = task.selection.apply(io.read(job.source))
        notes = () if chosen else ("It holds no dataset to work on by default, so it is left as it is.",)
        target_format = io.format_named_by(job.target)
        if task.selection.datasets and target_format and not target_format.several_layers:
            notes = ("Only the chosen dataset was written.",) if len(chosen) < len(image.layers) else ()
            image = replace(image, layers=tuple(image.layers[position] for position in chosen))
            chosen = list(range(len(chosen)))
        io.check_writable(image, job.target, lossless=task.exact, dtype=task.dtype)
        job = job if chosen else replace(job, mask_target=None)
        loaded = _Loaded(job, image, chosen, notes, existing)
        if job.mask_target:
            blank = [(layer, np.zeros(layer.pixels.shape, bool)) for layer in loaded.layers]
            io.check_writable(mask_image(image, blank, job.mask_target), job.mask_target)
        return loaded
    except Exception as error:
        return _failed(job, error)


def _compute(loaded: _Loaded | Outcome, task: Task) -> tuple[_Loaded, Edit] | Outcome:
    if isinstance(loaded, Outcome):
        return loaded
    try:
        return loaded, task.edit(loaded.image, loaded.chosen)
    except Exception as error:
        return _failed(loaded.job, error)


def _store(computed: tuple[_Loaded, Edit] | Outcome, task: Task) -> Outcome:
    if isinstance(computed, Outcome):
        return computed
    loaded, edit = computed
    job = loaded.job
    try:
        pairs = zip(loaded.layers, (edit.image.layers[position] for position in loaded.chosen), strict=True)
        changes = [_changed(before, after) for before, after in pairs]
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
        return _failed(job, error)
    pixels, changed = sum(each.size for each in changes), sum(int(np.count_nonzero(each)) for each in changes)
    return Outcome(
        job.source, job.target, "written", pixels, changed, notes, None, job.mask_target, edit.review
    )


def _changed(before: io.Layer, after: io.Layer) -> np.ndarray:
    changed = io.differences(before.pixels, after.pixels)
    if before.channel_axis is None:
        return changed
    return reduce(np.logical_or, np.moveaxis(changed, before.channel_axis, 0))  # far quicker than any()


def _failed(job: Job, error: Exception) -> Outcome:
    return Outcome(job.source, job.target, "failed", error=failure_of(job.source, error))
