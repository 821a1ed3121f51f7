"""Runs a method over frames, tile by tile on all cores, and writes the results in the caller's numbers."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Flags, Frame, Tile
from unspeck.methods import method_named
from unspeck.methods.contract import Repair, Treatment
from unspeck.options import Options
from unspeck.runtime.tiling import Cut, cut_frame
from unspeck.units import Units

Progress = Callable[[int, int], object]

LARGEST_TILE = 800_000
SMALLEST_TILE = 30_000
PIXELS_IN_FLIGHT = 3_200_000  # bounds memory on machines with many cores


@dataclass(frozen=True)
class Plan:
    """All that was measured on a frame, so that any part of it can be treated by itself."""

    treatment: Treatment
    units: Units
    options: Options


def plan_frame(frame: Frame, options: Options) -> Plan | None:
    survey = frame.survey()
    treatment = method_named(options.method).prepare(survey, options)
    return None if treatment is None else Plan(treatment, survey.units, options)


def treat_cut(frame: Frame, plan: Plan, cut: Cut, output: NDArray) -> None:
    """Writes into `output`, which starts as that part of the frame (or, for detection, as all false)."""
    tile = frame.tile(cut.read, plan.units)
    repair = _apply_padded(plan.treatment, tile)
    before, values = tile.values[:, *cut.crop], repair.values[:, *cut.crop]
    impulses = repair.impulses[:, *cut.crop]
    changed = np.ones_like(impulses) if repair.everywhere else impulses.copy()
    if plan.options.polarity != "both":
        allowed = values < before if plan.options.polarity == "bright" else values > before
        changed &= allowed | ~impulses
    if tile.unknown is not None:
        changed &= ~tile.unknown[:, *cut.crop]
    _obey_flags(changed, frame, cut)
    if plan.options.goal == "detect_impulses":
        output[...] = changed
    elif changed.any():
        corner = cut.paste[0].start, cut.paste[1].start
        np.copyto(output, plan.units.restore(values, output.dtype, corner), where=changed)


def treat_frames(
    frames: Sequence[Frame], outputs: Sequence[NDArray], options: Options, progress: Progress | None
) -> None:
    """`progress` is told the pixels done and their total."""
    method_named(options.method).check(options)
    workers = available_cores()
    total, done = sum(frame.pixels[0].size for frame in frames), 0

    def finish(job: tuple[Frame, Plan | None, Cut, NDArray]) -> int:
        frame, plan, cut, output = job
        if plan is not None:
            treat_cut(frame, plan, cut, output[:, *cut.paste])
        return output[0][cut.paste].size

    with ThreadPoolExecutor(workers) as pool:
        for first in range(0, len(frames), workers):
            group = frames[first : first + workers]
            plans = pool.map(lambda frame: plan_frame(frame, options), group)
            jobs = [
                (frame, plan, cut, output)
                for frame, plan, output in zip(group, plans, outputs[first : first + workers], strict=True)
                for cut in cuts_for(frame, plan, workers)
            ]
            for pixels in pool.map(finish, jobs):
                done += pixels
                if progress:
                    progress(done, total)


def cuts_for(frame: Frame, plan: Plan | None, workers: int) -> list[Cut]:
    rows, columns = frame.pixels.shape[1:]
    if plan is None:
        return cut_frame(rows, columns, 1, 0, 1)
    largest = max(min(LARGEST_TILE, PIXELS_IN_FLIGHT // workers), 4 * SMALLEST_TILE)
    rounds = math.ceil(rows * columns / largest / workers)
    count = min(rounds * workers, max(rows * columns // SMALLEST_TILE, 1))
    return cut_frame(rows, columns, count, plan.treatment.halo, plan.treatment.alignment)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _apply_padded(treatment: Treatment, tile: Tile) -> Repair:
    padding = [(0, 0), *((0, -size % treatment.alignment) for size in tile.values.shape[1:])]
    if any(after for _, after in padding):
        unknown = None if tile.unknown is None else np.pad(tile.unknown, padding, "reflect")
        tile = replace(tile, values=np.pad(tile.values, padding, "reflect"), unknown=unknown)
    return treatment.apply(tile)


def _obey_flags(changed: Flags, frame: Frame, cut: Cut) -> None:
    if frame.bad is not None:
        changed |= frame.bad[:, *cut.paste]
    for untouchable in (frame.absent, frame.protected):
        if untouchable is not None:
            changed &= ~untouchable[:, *cut.paste]
