"""What is wrong with a file, and what the default method would do about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

import unspeck
from unspeck import io
from unspeck.arrays import Layout
from unspeck.engine import plan_survey
from unspeck.files.failures import failure_of
from unspeck.files.signals import Signal
from unspeck.files.tasks import Clean
from unspeck.frames import Survey, Tile
from unspeck.noise.report import NoiseReport
from unspeck.options import Options
from unspeck.sampling import sampled_surveys
from unspeck.stacks import Stack

Treatment = Literal["none", "impulses", "impulses and grain"]
_BY_EXTENT = get_args(Treatment)


@dataclass(frozen=True)
class Diagnosis:
    """Of one dataset of a file."""

    number: int
    name: str
    shape: tuple[int, ...]
    dtype: str
    noise: NoiseReport
    treatment: Treatment
    """What `denoise` would remove, from the frame that needs most."""


@dataclass(frozen=True)
class Inspection:
    source: Path
    datasets: tuple[Diagnosis, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None


def inspect_file(source: Path, task: Clean) -> Inspection:
    """Measure a sample of each dataset that `task` would clean. A failure is returned, not raised."""
    try:
        with io.opened(source) as opened:
            image, chosen = task.selection.apply(opened)
            spares_grain = task.spares_grain(image)
            options = Options("remove_impulses" if spares_grain else "denoise", model=task.model)
            datasets = tuple(_diagnosis(Signal.of(image.layers[at], task.bayer), options) for at in chosen)
    except Exception as error:
        return Inspection(source, error=failure_of(source, error))
    if not datasets:
        return Inspection(source, notes=("It holds no dataset to work on by default; --dataset picks one.",))
    spared = "Its variance planes stay true only if the grain stays; denoise --with-grain removes it anyway."
    return Inspection(source, datasets, (spared,) if spares_grain else ())


def _diagnosis(signal: Signal, options: Options) -> Diagnosis:
    layer = signal.layer
    noise = unspeck.estimate_noise(
        signal.values, bayer=signal.bayer, channel_axis=signal.channel_axis, model=options.model
    )
    stack = Stack.of(signal.values, Layout.of(signal.values.shape, signal.channel_axis, signal.bayer))
    treatment = max((_treatment(each, options) for each in sampled_surveys(stack)), key=_BY_EXTENT.index)
    return Diagnosis(layer.number, layer.name, layer.pixels.shape, layer.pixels.dtype.name, noise, treatment)


def _treatment(survey: Survey, options: Options) -> Treatment:
    """Asks the method's own plan, tried on a blank tile, so that this cannot drift from `denoise`."""
    plan = plan_survey(survey, options)
    if plan is None:
        return "none"
    side = 4 * plan.treatment.alignment
    blank = Tile(np.zeros((survey.values.shape[1], side, side), np.float32), None)
    return "impulses and grain" if plan.treatment.apply(blank).everywhere else "impulses"
