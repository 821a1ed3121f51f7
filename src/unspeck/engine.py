"""Runs a method over frames, tile by tile on all cores, and writes the results in the caller's numbers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from unspeck.arrays import frames_of
from unspeck.frames import Flags, Frame, Survey, Tile, Window
from unspeck.lazy import Array, relative
from unspeck.methods import method_named
from unspeck.methods.contract import Repair, Treatment
from unspeck.methods.through_grey import ThroughGrey
from unspeck.options import Options
from unspeck.runtime.threads import available_cores, granting, spread_over
from unspeck.runtime.tiling import Cut, cut_around, cut_frame
from unspeck.stacks import Stack
from unspeck.units import Units, cast

Progress = Callable[[int, int], object]

LARGEST_TILE = 800_000
SMALLEST_TILE = 30_000
PIXELS_IN_FLIGHT = 3_200_000  # bounds memory on machines with many cores
SPARING_PIXELS_IN_FLIGHT = 1_600_000  # the networks take some hundred bytes for each
HUGE_FRAME = 2**27  # in samples; it leaves the networks less room


@dataclass(frozen=True)
class Plan:
    """All that was measured on a frame, so that any part of it can be treated by itself."""

    treatment: Treatment
    units: Units
    options: Options


@dataclass(frozen=True, eq=False)
class _Job:
    frame: Frame
    plan: Plan | None
    cut: Cut
    output: NDArray

    def run(self) -> int:
        """Returns the pixels done."""
        if self.plan is not None:
            treat_cut(self.frame, self.plan, self.cut, self.output)
        return self.output[0].size


def plan_frame(frame: Frame, options: Options, threads: int = 1) -> Plan | None:
    with granting(threads):
        return plan_survey(frame.survey(), options)


def plan_survey(survey: Survey, options: Options) -> Plan | None:
    folded = survey.without_equal_channels()
    treatment = method_named(options.method).prepare(folded, options)
    if treatment is None:
        return None
    return Plan(treatment if folded is survey else ThroughGrey(treatment), survey.units, options)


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


def treat_stack(stack: Stack, options: Options, dtype: np.dtype, progress: Progress | None = None) -> NDArray:
    """`progress` is told the pixels done and their total."""
    output, workers = _untreated(stack.pixels, options, dtype), options.threads or available_cores()
    frames, outputs = stack.frames(), list(frames_of(output, stack.mosaic))
    total, done = sum(frame.pixels[0].size for frame in frames), 0
    with spread_over(workers) as spread:
        for first in range(0, len(frames), workers):
            group = slice(first, first + workers)
            plan = partial(plan_frame, options=options, threads=workers // len(frames[group]))
            plans = spread(plan, frames[group])
            for pixels in spread(_Job.run, _jobs(frames[group], plans, outputs[group], (0, 0), workers)):
                done += pixels
                if progress:
                    progress(done, total)
    return output


def treat_window(
    picture: Stack, plans: Sequence[Plan | None], window: Window, options: Options, dtype: np.dtype
) -> NDArray:
    """Part of a picture, which may be lazy, given a plan for each of its frames."""
    period, workers = 2 if picture.mosaic else 1, options.threads or available_cores()
    wide = tuple(  # so that a mosaic's part starts on the first site and holds all four
        slice(max(min(span.start, size - period), 0) // period * period, max(span.stop, span.start + period))
        for span, size in zip(window, picture.pixels.shape[1:], strict=True)
    )
    output = _untreated(picture.pixels[:, *wide], options, dtype)
    corner = wide[0].start // period, wide[1].start // period
    with spread_over(workers) as spread:
        list(
            spread(
                _Job.run, _jobs(picture.frames(), plans, frames_of(output, picture.mosaic), corner, workers)
            )
        )
    return output[:, *relative(window, wide)]


def _untreated(pixels: Array, options: Options, dtype: np.dtype) -> NDArray:
    pixels = np.asarray(pixels)
    return np.zeros_like(pixels, bool) if options.goal == "detect_impulses" else cast(pixels, dtype)


def _jobs(
    frames: Iterable[Frame],
    plans: Iterable[Plan | None],
    outputs: Iterable[NDArray],
    corner: tuple[int, int],
    workers: int,
) -> Iterator[_Job]:
    """Each output is the part of its frame that starts at `corner`."""
    for frame, plan, output in zip(frames, plans, outputs, strict=True):
        halo, alignment = (0, 1) if plan is None else (plan.treatment.halo, plan.treatment.alignment)
        count = 1 if plan is None else _tile_count(output, plan.options, workers)
        for part in cut_frame(output.shape[1], output.shape[2], count, 0, alignment):
            rows, columns = (
                slice(span.start + start, span.stop + start)
                for span, start in zip(part.paste, corner, strict=True)
            )
            cut = cut_around((rows, columns), frame.pixels.shape[1], frame.pixels.shape[2], halo, alignment)
            yield _Job(frame, plan, cut, output[:, *part.paste])


def _tile_count(output: NDArray, options: Options, workers: int) -> int:
    pixels, spares = output[0].size, options.spares_memory or output.size > HUGE_FRAME
    share = SPARING_PIXELS_IN_FLIGHT // max(workers, 2) if spares else PIXELS_IN_FLIGHT // workers
    largest = max(min(LARGEST_TILE, share), 4 * SMALLEST_TILE)
    rounds = math.ceil(pixels / largest / workers)
    return min(rounds * workers, max(pixels // SMALLEST_TILE, 1))


def _apply_padded(treatment: Treatment, tile: Tile) -> Repair:
    padding = [(0, 0), *((0, -size % treatment.alignment) for size in tile.values.shape[1:])]
    if any(after for _, after in padding):
        unknown = None if tile.unknown is None else np.pad(tile.unknown, padding, "symmetric")
        tile = replace(tile, values=np.pad(tile.values, padding, "symmetric"), unknown=unknown)
    return treatment.apply(tile)


def _obey_flags(changed: Flags, frame: Frame, cut: Cut) -> None:
    if frame.bad is not None:
        changed |= frame.bad[:, *cut.paste]
    for untouchable in (frame.absent, frame.protected):
        if untouchable is not None:
            changed &= ~untouchable[:, *cut.paste]
